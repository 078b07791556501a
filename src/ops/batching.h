/* Where each kernel's result has the batch, given where its operands do. That shows whether a batch
 * can be cut into micro-batches with no change to the results, and what their shapes are. */
#ifndef GX_OPS_BATCHING_H
#define GX_OPS_BATCHING_H

#include "ops/op.h"

/* The axis of `type` that holds the batch, perhaps as a factor of its size; -1 if none does. */
int gx_batch_axis(const gx_tensor_type *type, gx_batching batching);

/* One call, while the batch is followed through it. */
typedef struct {
    const gx_kernel_request *request;
    const gx_batching *operands;

    gx_batching result;
    bool mixes; /* one sample's result depends on others, so cutting the batch would change it */

    /* For each operand, and set only for one that all samples share and that yet has an axis as
     * long as the batch: that axis. It can be cut too if it is the same all along. */
    int *spread_axes;
} gx_batch_trail;

/* Sets the rest from the request and the operands. `spread_axes` start as -1. */
void gx_follow_batch(gx_batch_trail *trail);

#endif
