/* Machines: devices, and the links between them. A machine never changes once made, and threads may
 * share it. gx_machine_discover, in runtime.h, gives the one that the program is running on. */
#ifndef GPU_EXEC_MACHINE_H
#define GPU_EXEC_MACHINE_H

#include "error.h"

#include <stdio.h>

GX_BEGIN_DECLARATIONS

typedef struct gx_machine gx_machine;

/* Reads a machine file. */
GX_API gx_status gx_machine_load(const char *path, gx_machine **machine, gx_error **error);

/* The same from memory; `name` stands for the file in errors. */
GX_API gx_status gx_machine_parse(const char *name, const char *text, size_t length,
                                  gx_machine **machine, gx_error **error);

GX_API void gx_machine_free(gx_machine *machine);

/* Sentences that the user should see, such as which devices stand in for GPUs; NULL past the last.
 */
GX_API const char *gx_machine_note(const gx_machine *machine, size_t index);

/* What `gpu-exec topo` shows. As YAML it is a machine file. */
GX_API gx_status gx_machine_write(const gx_machine *machine, gx_format format, FILE *stream,
                                  gx_error **error);

GX_END_DECLARATIONS

#endif
