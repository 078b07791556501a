/* The arithmetic behind cuBLAS and cuDNN, on host memory. None of it needs the lock.
 *
 * Each output is summed in float in a fixed order. With `tf32`, inputs are first rounded to 10
 * mantissa bits, as on tensor cores. With a `beta` of 0 the output is not read. */
#ifndef GX_CUDA_DOUBLE_NUMERICS_H
#define GX_CUDA_DOUBLE_NUMERICS_H

#include "elements.h"

#include <stdbool.h>
#include <stdint.h>

/* Strides count elements. */
typedef struct dbl_matrix {
    float *data;
    int64_t row_stride;
    int64_t column_stride;
} dbl_matrix;

/* c (m by n) = alpha * a (m by k) * b (k by n) + beta * c */
typedef struct dbl_product {
    int64_t m, n, k;
    float alpha, beta;
    dbl_matrix a, b, c;
    bool tf32;
} dbl_product;

void dbl_multiply(const dbl_product *product);

enum {
    DBL_MAX_SPATIAL = 3,
    DBL_MAX_RANK = 2 + DBL_MAX_SPATIAL
};

/* The axes are batch (output channel, in a filter), channel, then the spatial ones. */
typedef struct dbl_tensor {
    int64_t rank;
    int64_t sizes[DBL_MAX_RANK];
    int64_t strides[DBL_MAX_RANK];
    int64_t id;
    int64_t alignment;
    bool is_virtual;
    dbl_type type;
    bool is_float; /* has one of those types */
} dbl_tensor;

/* The padding after each axis is implied by the size of the output. */
typedef struct dbl_window {
    int64_t strides[DBL_MAX_SPATIAL];
    int64_t dilations[DBL_MAX_SPATIAL];
    int64_t padding_before[DBL_MAX_SPATIAL];
    bool flips_filter;
} dbl_window;

/* Which of a convolution's tensors is computed. For a gradient, y is that of the result. */
typedef enum dbl_direction {
    DBL_FORWARD,
    DBL_INPUT_GRADIENT,
    DBL_FILTER_GRADIENT
} dbl_direction;

/* y = alpha * convolve(x, w) + beta * y, or likewise for a gradient. The channel counts of x and w
 * imply the groups. */
typedef struct dbl_convolution {
    dbl_direction direction;
    dbl_tensor x, w, y;
    dbl_window window;
    float alpha, beta;
    bool sums_in_f32;
    bool tensor_cores;
    bool tf32;
} dbl_convolution;

/* Writes only the tensor that is computed. */
void dbl_convolve(const dbl_convolution *convolution, float *x, float *w, float *y);

#endif
