/* Finding a reference kernel by its name. */
#include "ops/reference/kernels.h"

#include "base/arena.h"

#include <string.h>

static const struct {
    const char *name;
    gx_reference_kernel *run;
} kernels[] = {
    {"formula", gx_reference_formula},
    {"matmul", gx_reference_matmul},
    {"gemm", gx_reference_gemm},
    {"linear", gx_reference_linear},
    {"conv", gx_reference_conv},
    {"max_pool", gx_reference_max_pool},
    {"max_pool_indices", gx_reference_max_pool_indices},
    {"average_pool", gx_reference_average_pool},
    {"global_average_pool", gx_reference_global_average_pool},
    {"lrn", gx_reference_lrn},
    {"softmax", gx_reference_softmax},
    {"log_softmax", gx_reference_log_softmax},
    {"softmax_cross_entropy_loss", gx_reference_softmax_cross_entropy_loss},
    {"layer_normalization", gx_reference_layer_normalization},
    {"inverse_deviation", gx_reference_inverse_deviation},
    {"reduce", gx_reference_reduce},
    {"cum_sum", gx_reference_cum_sum},
    {"reshape", gx_reference_reshape},
    {"concat", gx_reference_concat},
    {"transpose", gx_reference_transpose},
    {"slice", gx_reference_slice},
    {"gather", gx_reference_gather},
    {"gather_elements", gx_reference_gather_elements},
    {"gather_nd", gx_reference_gather_nd},
    {"pad", gx_reference_pad},
    {"trilu", gx_reference_trilu},
    {"conv_input_gradient", gx_reference_conv_input_gradient},
    {"conv_weight_gradient", gx_reference_conv_weight_gradient},
    {"max_pool_gradient", gx_reference_max_pool_gradient},
    {"average_pool_gradient", gx_reference_average_pool_gradient},
    {"channel_moments", gx_reference_channel_moments},
    {"channel_sums", gx_reference_channel_sums},
    {"scatter_add", gx_reference_scatter_add},
    {"random_mask", gx_reference_random_mask},
    {"mean_squared_error", gx_reference_mean_squared_error},
};

gx_reference_kernel *gx_reference_find(const char *name)
{
    for (size_t i = 0; i < GX_COUNT_OF(kernels); i++) {
        if (strcmp(kernels[i].name, name) == 0) {
            return kernels[i].run;
        }
    }
    return NULL;
}
