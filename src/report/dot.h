/* Graphs for Graphviz. */
#ifndef GX_REPORT_DOT_H
#define GX_REPORT_DOT_H

#include "plan/results.h"

#include <stdio.h>

/* Writes `text` for the inside of a quoted label, where it then means nothing but itself. */
void gx_dot_write_text(FILE *stream, const char *text);

/* The user's graph, coloured by device. */
void gx_schedule_write_dot(const gx_schedule *schedule, FILE *stream);

#endif
