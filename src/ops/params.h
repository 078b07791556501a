/* What each op's attributes come to once defaults, negative axes and automatic padding are
 * resolved. Kernels read these and never the attributes. An op that is not listed here has none.
 *
 * Operands are those of the ONNX operator in opset 20, and all have the output's type, except:
 *   linear   x [..., in], weight [out, in] and perhaps bias [out], giving [..., out].
 *   reshape  only the data: the shape is already in the output's type. */
#ifndef GX_OPS_PARAMS_H
#define GX_OPS_PARAMS_H

#include "ir/tensor.h"

enum {
    GX_MAX_SPATIAL_RANK = 3
};

/* gemm: alpha * A' B' + beta * C, where the optional C is broadcast to the output. */
typedef struct {
    float alpha;
    float beta;
    bool transpose_a;
    bool transpose_b;
} gx_gemm_params;

/* A window that slides over axes 2 and up of [N, C, ...]. Output i of an axis covers the inputs
 * i * stride - pad_before + k * dilation, for k below kernel. */
typedef struct {
    int rank; /* spatial axes, 1 to GX_MAX_SPATIAL_RANK */
    int64_t kernel[GX_MAX_SPATIAL_RANK];
    int64_t strides[GX_MAX_SPATIAL_RANK];
    int64_t dilations[GX_MAX_SPATIAL_RANK];
    int64_t pads_before[GX_MAX_SPATIAL_RANK];
    int64_t pads_after[GX_MAX_SPATIAL_RANK];
} gx_window;

/* conv: x [N, C, ...], weight [M, C / groups, ...] and perhaps bias [M]. */
typedef struct {
    gx_window window;
    int64_t groups;
} gx_conv_params;

/* max_pool and average_pool. Every window holds at least one input. With ceil_mode the last one may
 * reach past pads_after, and that overhang never counts towards an average. */
typedef struct {
    gx_window window;
    bool count_include_pad;
} gx_pool_params;

/* gelu */
typedef struct {
    bool tanh_approximation;
} gx_gelu_params;

/* softmax and concat */
typedef struct {
    int axis;
} gx_axis_params;

/* layer_normalization, over `axis` and all later ones. The scale and the optional bias each have
 * exactly as many elements as those axes together. */
typedef struct {
    int axis;
    float epsilon;
} gx_layer_norm_params;

/* transpose: output axis i is input axis perm[i]. */
typedef struct {
    int perm[GX_MAX_RANK];
} gx_transpose_params;

#endif
