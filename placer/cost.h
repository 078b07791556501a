/* The cost model: how long an op takes on a device, from its work and the device's rates. */
#ifndef GX_PLACER_COST_H
#define GX_PLACER_COST_H

#include "plan/results.h"

typedef struct {
    int64_t launch_ns;
    int64_t work_ns;
    gx_limit limit; /* of the work: arithmetic or memory */

    /* The machine-file key of a rate that the op needs and the device lacks, or NULL. The times
     * then mean nothing. */
    const char *missing;
} gx_op_cost;

/* A roofline: launch + max(FLOPs / rate, bytes / bandwidth). Not for a node with stated times. */
gx_op_cost gx_cost_op(const gx_graph *graph, const gx_node *node, const gx_device *device,
                      bool tf32);

#endif
