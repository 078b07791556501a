/* What passes need to know of an opaque op, to train it. */
#ifndef GX_OPS_OPAQUE_H
#define GX_OPS_OPAQUE_H

#include "ops/op.h"

/* The params of one that states its backward cost, in the terms of a node's own; else NULL. */
typedef struct {
    const gx_named_amount *times;
    uint32_t time_count;
    double flops;
    int64_t moved_bytes;
} gx_backward_cost;

extern const gx_op gx_op_opaque;

#endif
