/* Where each of a graph's values has the batch. */
#ifndef GX_PASSES_TRAINING_BATCHES_H
#define GX_PASSES_TRAINING_BATCHES_H

#include "ops/batching.h"

typedef struct {
    int64_t samples;     /* in one batch, by the first input that has one; 0 if none has */
    gx_batching *values; /* for each */
    bool *is_live;       /* for each node: an output depends on it */

    /* For each node, NULL or an axis for each input: where that input, which all samples share, is
     * as long as the batch and the same all along; else -1. */
    int **spread_axes;

    uint32_t mixer; /* the first node that may let one sample affect another; or GX_NONE */
    uint32_t loser; /* the first past which the batch cannot be followed; or GX_NONE */
} gx_batches;

gx_status gx_find_batches(gx_arena *arena, const gx_graph *graph, gx_batches *batches);

/* The size of the batch alone, and 1 if there is none. */
int64_t gx_graph_samples(const gx_graph *graph);

/* The type that a value has in a batch of `samples`. */
gx_tensor_type gx_rebatched(gx_tensor_type type, gx_batching batching, int64_t samples);

#endif
