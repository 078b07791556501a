/* Checkpoints: safetensors files with every weight under its own name and, for a graph that trains,
 * all else that the next step depends on. docs/training.md gives the names. */
#ifndef GX_DRIVER_CHECKPOINT_H
#define GX_DRIVER_CHECKPOINT_H

#include "driver/feed.h"
#include "io/safetensors.h"

/* Takes where training stands, and the optimizer's state, from a file that has them. */
gx_status gx_checkpoint_resume(gx_arena *arena, const gx_tensor_file *file, gx_feed *feed,
                               gx_strings *notes, gx_error **error);

/* Fails if the graph has a weight that a checkpoint could not hold. */
gx_status gx_checkpoint_check(const gx_graph *graph, gx_error **error);

/* Writes atomically what the session has after that many steps. Fails, and leaves the file alone,
 * if training has made a NaN. */
gx_status gx_checkpoint_save(const gx_feed *feed, const gx_plan *plan, gx_session *session,
                             uint64_t steps, const char *path, gx_error **error);

#endif
