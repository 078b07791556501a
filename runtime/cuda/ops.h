/* How each op is prepared. module.c lists them by name. */
#ifndef GX_RUNTIME_CUDA_OPS_H
#define GX_RUNTIME_CUDA_OPS_H

#include "runtime/cuda/formula_program.h"
#include "runtime/cuda/kernel.h"

/* One of the request's types, with its axes in the order that they have in memory. */
static inline gx_tensor_type gx_cuda_stored_shape(const gx_kernel_request *request,
                                                  const gx_tensor_type *type)
{
    const int64_t *dims = type->dims;
    return request->channels_last && type->rank == 4
               ? (gx_tensor_type){type->dtype, 4, {dims[0], dims[2], dims[3], dims[1]}}
               : *type;
}

/* formula.c */
gx_cuda_preparer gx_cuda_prepare_formula;
gx_status gx_cuda_add_formula(gx_kernel *kernel, const gx_cuda_formula *job, gx_error **error);

/* lines.c */
gx_cuda_preparer gx_cuda_prepare_softmax, gx_cuda_prepare_log_softmax, gx_cuda_prepare_layer_norm,
    gx_cuda_prepare_reduce, gx_cuda_prepare_global_average_pool, gx_cuda_prepare_cum_sum,
    gx_cuda_prepare_cross_entropy;

/* sums.c */
gx_cuda_preparer gx_cuda_prepare_channel_moments, gx_cuda_prepare_channel_sums,
    gx_cuda_prepare_mean_squared_error;

/* windows.c */
gx_cuda_preparer gx_cuda_prepare_max_pool, gx_cuda_prepare_average_pool, gx_cuda_prepare_lrn,
    gx_cuda_prepare_max_pool_gradient, gx_cuda_prepare_average_pool_gradient;
/* Slow, and for any convolution. It leaves the bias and the rest of the epilogue. */
gx_cuda_preparer gx_cuda_add_own_convolution;
/* Likewise for the gradient that `function` computes. */
gx_status gx_cuda_add_own_conv_gradient(gx_kernel *kernel, gx_cuda_function function,
                                        const gx_kernel_request *request, gx_error **error);

/* layout.c */
gx_cuda_preparer gx_cuda_prepare_reshape, gx_cuda_prepare_concat, gx_cuda_prepare_transpose,
    gx_cuda_prepare_slice;

/* lookups.c */
gx_cuda_preparer gx_cuda_prepare_gather, gx_cuda_prepare_gather_elements, gx_cuda_prepare_gather_nd,
    gx_cuda_prepare_pad, gx_cuda_prepare_trilu;

/* matmul.c */
gx_cuda_preparer gx_cuda_prepare_matmul, gx_cuda_prepare_gemm, gx_cuda_prepare_linear;

/* conv.c */
gx_cuda_preparer gx_cuda_prepare_conv, gx_cuda_prepare_conv_input_gradient,
    gx_cuda_prepare_conv_weight_gradient;

/* scatter.c and mask.c */
gx_cuda_preparer gx_cuda_prepare_scatter_add, gx_cuda_prepare_random_mask;

#endif
