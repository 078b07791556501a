/* One call of a kernel: what every back end, and the reference, is asked to compute. */
#ifndef GX_OPS_REQUEST_H
#define GX_OPS_REQUEST_H

#include "ir/graph.h"
#include "ops/formula.h"

/* What a matmul, gemm, linear or conv does to its result before it is stored:
 * activation(result + bias + residual). Only float products have one. */
typedef struct {
    bool adds_residual;           /* one more operand, with the output's type and layout */
    const gx_formula *activation; /* of one operand, with every term of its type; or NULL */
} gx_epilogue;

/* It outlives the kernel. The output has at least one element; an input may have none. Buffers are
 * aligned to 256 bytes, inputs may be the same buffer, and the output overlaps none of them and
 * holds garbage. But a formula's output may be the very bytes of an operand of its own type and
 * shape, which is how weights are updated. */
typedef struct gx_kernel_request {
    const char *op;               /* the kernel's name; ops/params.h lists them */
    const void *params;           /* likewise */
    const gx_tensor_type *inputs; /* `input_count` of them, and then any residual */
    uint32_t input_count;
    gx_tensor_type output;

    gx_epilogue epilogue;

    /* For conv, max_pool, average_pool, their gradients, global_average_pool, lrn, channel_moments
     * and channel_sums on four axes. The types still read [N, C, H, W], but every operand or output
     * of four axes, a convolution's weight included, lies in memory as [N, H, W, C]. */
    bool channels_last;

    /* Input 1 is a weight that no step changes, so a back end may keep it in a form of its own. */
    bool fixed_weight;
} gx_kernel_request;

static inline uint32_t gx_request_operand_count(const gx_kernel_request *request)
{
    return request->input_count + request->epilogue.adds_residual;
}

/* The call that makes one of a node's outputs, from the first `input_count` of the node's inputs.
 * Only for a node that computes and whose values all have types. What the request points to lives
 * in `arena` or in the graph. */
gx_status gx_request_of_node(gx_arena *arena, const gx_graph *graph, const gx_node *node,
                             uint32_t port, gx_kernel_request *request);

#endif
