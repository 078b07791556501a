/* Each kernel's gradient rule. */
#include "ops/gradients.h"

#include <string.h>

static const struct {
    const char *kernel;
    gx_gradient_rule *rule;
} rules[] = {
    {"formula", gx_formula_gradient},
    {"matmul", gx_matmul_gradient},
    {"gemm", gx_gemm_gradient},
    {"linear", gx_linear_gradient},
    {"conv", gx_conv_gradient},
    {"max_pool", gx_max_pool_gradient},
    {"average_pool", gx_average_pool_gradient},
    {"global_average_pool", gx_global_pool_gradient},
    {"lrn", gx_lrn_gradient},
    {"softmax", gx_softmax_gradient},
    {"log_softmax", gx_log_softmax_gradient},
    {"layer_normalization", gx_layer_norm_gradient},
    {"inverse_deviation", gx_inverse_deviation_gradient},
    {"reduce", gx_reduce_gradient},
    {"cum_sum", gx_cum_sum_gradient},
    {"softmax_cross_entropy_loss", gx_cross_entropy_gradient},
    {"mean_squared_error", gx_squared_error_gradient},
    {"reshape", gx_reshape_gradient},
    {"transpose", gx_transpose_gradient},
    {"concat", gx_concat_gradient},
    {"slice", gx_slice_gradient},
    {"pad", gx_pad_gradient},
    {"trilu", gx_trilu_gradient},
    {"gather", gx_gather_gradient},
    {"gather_elements", gx_gather_elements_gradient},
    {"gather_nd", gx_gather_nd_gradient},
};

gx_gradient_rule *gx_gradient_rule_of(const char *kernel)
{
    for (size_t i = 0; i < GX_COUNT_OF(rules); i++) {
        if (strcmp(rules[i].kernel, kernel) == 0) {
            return rules[i].rule;
        }
    }
    return NULL;
}
