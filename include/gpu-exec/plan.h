/* What the placer decided: where each node runs, the steps that make one iteration, and their
 * predicted times. A schedule never changes, and threads may share it. It borrows its graph and its
 * machine, which must outlive it. */
#ifndef GPU_EXEC_PLAN_H
#define GPU_EXEC_PLAN_H

#include "error.h"

#include <stdint.h>
#include <stdio.h>

GX_BEGIN_DECLARATIONS

typedef struct gx_schedule gx_schedule;

GX_API void gx_schedule_free(gx_schedule *schedule);

/* One step's time by simulation, and a time that no allowed placement beats. */
GX_API int64_t gx_schedule_predicted_ns(const gx_schedule *schedule);
GX_API int64_t gx_schedule_lower_bound_ns(const gx_schedule *schedule);

/* The name of the device that runs the graph's `node`th node. NULL for an input, a weight or a
 * constant, which are wherever they are read. */
GX_API const char *gx_schedule_device(const gx_schedule *schedule, size_t node);

/* What `gpu-exec place` shows. As YAML it is a placement file. */
GX_API gx_status gx_schedule_write(const gx_schedule *schedule, gx_format format, FILE *stream,
                                   gx_error **error);

/* These write a file atomically: a placement file, and the predicted timeline for Perfetto. */
GX_API gx_status gx_schedule_save(const gx_schedule *schedule, const char *path, gx_error **error);
GX_API gx_status gx_schedule_save_trace(const gx_schedule *schedule, const char *path,
                                        gx_error **error);

GX_END_DECLARATIONS

#endif
