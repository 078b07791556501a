/* From the user's graph to the graph of one pass: one micro-batch of one replica, forward and, if
 * the graph trains, backward. It is an ordinary graph, which the other passes then optimize. */
#ifndef GX_PASSES_TRAINING_DERIVE_H
#define GX_PASSES_TRAINING_DERIVE_H

#include "ops/ensemble.h"
#include "ops/tape.h"
#include "passes/training/batches.h"

typedef struct {
    uint32_t replicas;
    uint32_t micro_batches;
    int64_t samples; /* in one micro-batch */

    /* Once the user's nodes are placed: for each that runs, a name for where. It takes the place of
     * the node's constraints as a hand placement, so that only what is together is fused. Else
     * NULL. */
    const char *const *places;
} gx_pass_shape;

/* The pass borrows the graph, and its graph is freed with gx_graph_free. The batch must be as
 * written if there is a `loser`. */
gx_status gx_derive_pass(const gx_graph *graph, const gx_batches *batches, gx_pass_shape shape,
                         gx_pass_graph *pass, gx_error **error);

/* The rest is for the files here. */
typedef struct {
    gx_tape tape;
    const gx_graph *graph; /* the user's */
    const gx_batches *batches;
    gx_pass_shape shape;
    gx_pass_graph *pass;
    uint32_t *values; /* in the pass, of each of the user's */
    gx_error **error;
} gx_deriver;

/* Adds the backward nodes, and a contribution for each part of each trained weight's gradient. */
gx_status gx_add_backward(gx_deriver *state);

/* Makes `addend` an output of the pass, and lists it. */
gx_status gx_contribute(gx_deriver *state, uint32_t weight, gx_view addend, double kept);

/* Multiplies what an opaque op takes by `factor`. Its weights stay as they are. */
gx_status gx_scale_opaque(gx_arena *arena, gx_node *node, double factor);

#endif
