/* Each kernel's gradient, written as ordinary nodes. An op's gradient is that of the calls that
 * compute it, so an op that another's kernel runs needs no rule of its own. */
#ifndef GX_OPS_GRADIENTS_H
#define GX_OPS_GRADIENTS_H

#include "ops/tape.h"

/* One forward call, while its gradient is written. */
struct gx_backward {
    gx_tape *tape;
    const void *params;
    gx_work work;
    const gx_view *x; /* its operands */
    uint32_t count;
    gx_view y;  /* its result */
    gx_view dy; /* the loss's gradient with respect to that */

    /* For each operand. A rule sets dx, in any shape, where it is wanted and is not zero. */
    const bool *wanted;
    gx_view *dx;
};

/* Whether the call has that operand, and its gradient is wanted. */
static inline bool gx_wants(const gx_backward *call, uint32_t operand)
{
    return operand < call->count && call->wanted[operand];
}

/* NULL for a kernel that has no float result, or that only a backward pass uses. A rule that meets
 * a limit fails its tape with GX_INVALID. */
gx_gradient_rule *gx_gradient_rule_of(const char *kernel);

/* The rest is for the files in gradients/. */
gx_gradient_rule gx_formula_gradient;
gx_gradient_rule gx_matmul_gradient, gx_gemm_gradient, gx_linear_gradient;
gx_gradient_rule gx_conv_gradient, gx_max_pool_gradient, gx_average_pool_gradient,
    gx_global_pool_gradient, gx_lrn_gradient;
gx_gradient_rule gx_softmax_gradient, gx_log_softmax_gradient, gx_layer_norm_gradient,
    gx_inverse_deviation_gradient, gx_reduce_gradient, gx_cum_sum_gradient,
    gx_cross_entropy_gradient, gx_squared_error_gradient;
gx_gradient_rule gx_reshape_gradient, gx_transpose_gradient, gx_concat_gradient, gx_slice_gradient,
    gx_pad_gradient, gx_trilu_gradient, gx_gather_gradient, gx_gather_elements_gradient,
    gx_gather_nd_gradient;

#endif
