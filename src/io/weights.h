/* Giving a graph's weights the tensors of a safetensors file, by name. */
#ifndef GX_IO_WEIGHTS_H
#define GX_IO_WEIGHTS_H

#include "io/safetensors.h"
#include "ir/draft.h"

/* What a checkpoint has besides weights has names that start with this. */
#define GX_TRAINING_PREFIX "train/"

/* Sets `found` for each weight that the file has, by the node's id. Notes, in `arena`, say what was
 * rounded and what either side has left over. It is an error if they have no name in common. */
gx_status gx_match_weights(gx_arena *arena, const gx_graph *graph, const gx_tensor_file *file,
                           gx_stored *found, gx_strings *notes, gx_error **error);

/* One tensor, which must suit `type`. `found` has no bytes if the file lacks it. */
gx_status gx_find_tensor(gx_arena *arena, const gx_tensor_file *file, const char *name,
                         const gx_tensor_type *type, gx_stored *found, gx_strings *notes,
                         gx_error **error);

/* Finishes a draft whose `weights` names a file. That also holds each constant with no `value`.
 * `graph_path` is NULL for a graph from memory. */
gx_status gx_draft_finish_with_weights(gx_draft *draft, const char *graph_path, gx_error **error);

#endif
