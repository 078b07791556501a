/* The cost model. */
#include "placer/cost.h"

#include "base/numbers.h"
#include "ops/op.h"

static bool is_known(gx_figure figure)
{
    return figure.source != GX_SOURCE_UNKNOWN;
}

static double time_ns(double amount, gx_figure per_second)
{
    return amount > 0 ? amount * 1e9 / per_second.value : 0;
}

gx_op_cost gx_cost_op(const gx_graph *graph, const gx_node *node, const gx_device *device,
                      bool tf32)
{
    const gx_tensor_type *type = graph->values.items[node->first_output].type;
    bool uses_tf32 =
        tf32 && node->op->fan_in && type->dtype == GX_F32 && is_known(device->tf32_flops_per_s);
    gx_figure rate = uses_tf32 ? device->tf32_flops_per_s : device->flops_per_s;
    if (node->work.flops > 0 && !is_known(rate)) {
        return (gx_op_cost){.missing = "flops"};
    }
    if (node->work.moved_bytes > 0 && !is_known(device->memory_bytes_per_s)) {
        return (gx_op_cost){.missing = "memory_bandwidth"};
    }
    double arithmetic_ns = time_ns(node->work.flops, rate);
    double memory_ns = time_ns((double)node->work.moved_bytes, device->memory_bytes_per_s);
    return (gx_op_cost){
        .launch_ns = gx_whole_ns(device->launch_ns.value),
        .work_ns = gx_whole_ns(memory_ns > arithmetic_ns ? memory_ns : arithmetic_ns),
        .limit = memory_ns > arithmetic_ns ? GX_LIMIT_MEMORY : GX_LIMIT_COMPUTE,
    };
}
