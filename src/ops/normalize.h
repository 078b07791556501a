/* What passes need to know of a batch_normalization, to fold it or to train it. */
#ifndef GX_OPS_NORMALIZE_H
#define GX_OPS_NORMALIZE_H

#include "ops/op.h"

/* Its operands after x. Each is a vector of floats, not always of x's type. */
enum {
    GX_BATCH_NORM_SCALE = 1,
    GX_BATCH_NORM_BIAS,
    GX_BATCH_NORM_MEAN,
    GX_BATCH_NORM_VARIANCE,
    GX_BATCH_NORM_OPERANDS
};

extern const gx_op gx_op_batch_normalization;

typedef struct {
    gx_formula formula; /* outside training mode */
    float epsilon;
    double momentum; /* as in ONNX: the share of a running statistic that a step keeps */
} gx_batch_norm_params;

#endif
