/* The reference kernels, by family. */
#ifndef GX_OPS_REFERENCE_KERNELS_H
#define GX_OPS_REFERENCE_KERNELS_H

#include "ops/params.h"
#include "ops/reference.h"

/* formula.c */
gx_reference_kernel gx_reference_formula;

/* Stores element `index` of a float product, whose `value` includes any bias, through the request's
 * epilogue. */
void gx_reference_finish(const gx_kernel_request *request, const void *const *inputs, void *output,
                         int64_t index, double value);

/* products.c */
gx_reference_kernel gx_reference_matmul, gx_reference_gemm, gx_reference_linear;

/* convolutions.c */
gx_reference_kernel gx_reference_conv, gx_reference_conv_input_gradient,
    gx_reference_conv_weight_gradient;

/* channels.c */
gx_reference_kernel gx_reference_channel_moments, gx_reference_channel_sums;

/* windows.c */
gx_reference_kernel gx_reference_max_pool, gx_reference_max_pool_indices, gx_reference_average_pool,
    gx_reference_global_average_pool, gx_reference_lrn, gx_reference_max_pool_gradient,
    gx_reference_average_pool_gradient;

/* lines.c */
gx_reference_kernel gx_reference_softmax, gx_reference_log_softmax,
    gx_reference_softmax_cross_entropy_loss, gx_reference_mean_squared_error,
    gx_reference_layer_normalization, gx_reference_inverse_deviation, gx_reference_reduce,
    gx_reference_cum_sum;

/* movement.c */
gx_reference_kernel gx_reference_reshape, gx_reference_concat, gx_reference_transpose,
    gx_reference_slice, gx_reference_gather, gx_reference_gather_elements, gx_reference_gather_nd,
    gx_reference_pad, gx_reference_trilu;

/* scatter.c and mask.c */
gx_reference_kernel gx_reference_scatter_add, gx_reference_random_mask;

#endif
