/* Describing a convolution and perhaps its epilogue, or one of its gradients, to cuDNN. */
#ifndef GX_RUNTIME_CUDA_CONV_GRAPH_H
#define GX_RUNTIME_CUDA_CONV_GRAPH_H

#include "ops/request.h"
#include "runtime/cuda/descriptors.h"

/* The ids of the tensors that a variant pack gives addresses to. A graph without an epilogue has
 * the first three, and one without a residual the first four. */
enum {
    GX_CONV_FIRST_INPUT = 1,
    GX_CONV_SECOND_INPUT,
    GX_CONV_OUTPUT,
    GX_CONV_BIAS,
    GX_CONV_RESIDUAL
};

typedef enum {
    GX_CONV_ALONE,
    GX_CONV_WITH_EPILOGUE, /* for a request that has a bias, and no activation but a relu */
    GX_CONV_INPUT_GRADIENT,
    GX_CONV_WEIGHT_GRADIENT
} gx_conv_kind;

/* The graph belongs to `pool`. */
gx_status gx_cudnn_describe_conv(gx_descriptors *pool, cudnnHandle_t handle,
                                 const gx_kernel_request *request, gx_conv_kind kind,
                                 gx_descriptor *graph, gx_error **error);

#endif
