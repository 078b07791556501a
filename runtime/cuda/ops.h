/* How each op is prepared. module.c lists them by name. */
#ifndef GX_RUNTIME_CUDA_OPS_H
#define GX_RUNTIME_CUDA_OPS_H

#include "runtime/cuda/kernel.h"

/* elementwise.c */
gx_cuda_preparer gx_cuda_prepare_add, gx_cuda_prepare_sub, gx_cuda_prepare_mul, gx_cuda_prepare_div,
    gx_cuda_prepare_relu, gx_cuda_prepare_gelu, gx_cuda_prepare_tanh, gx_cuda_prepare_sigmoid;

/* lines.c */
gx_cuda_preparer gx_cuda_prepare_softmax, gx_cuda_prepare_layer_norm,
    gx_cuda_prepare_global_average_pool;

/* windows.c */
gx_cuda_preparer gx_cuda_prepare_max_pool, gx_cuda_prepare_average_pool;

/* layout.c */
gx_cuda_preparer gx_cuda_prepare_reshape, gx_cuda_prepare_concat, gx_cuda_prepare_transpose;

/* matmul.c */
gx_cuda_preparer gx_cuda_prepare_matmul, gx_cuda_prepare_gemm, gx_cuda_prepare_linear;

/* conv.c */
gx_cuda_preparer gx_cuda_prepare_conv;

/* A product or a convolution has its bias, if any, as its third input. */
enum {
    GX_CUDA_BIAS_INPUT = 2
};

/* These append output = scale * bias, and output += bias, with the bias broadcast. */
gx_status gx_cuda_add_bias_fill(gx_kernel *kernel, const gx_tensor_type *output,
                                const gx_tensor_type *bias, float scale, gx_error **error);
gx_status gx_cuda_add_bias_sum(gx_kernel *kernel, const gx_tensor_type *output,
                               const gx_tensor_type *bias, gx_error **error);

#endif
