/* YAML output. */
#ifndef GX_REPORT_YAML_H
#define GX_REPORT_YAML_H

#include <stdio.h>

/* Writes `text` as a scalar that reads back the same anywhere, in quotes only if it needs them. */
void gx_yaml_write_text(FILE *stream, const char *text);

#endif
