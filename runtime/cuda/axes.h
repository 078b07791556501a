/* Nested loops over two arrays at once, in as few axes as will do. */
#ifndef GX_RUNTIME_CUDA_AXES_H
#define GX_RUNTIME_CUDA_AXES_H

#include "ir/tensor.h"
#include "runtime/cuda/kernels/arguments.h"

typedef struct {
    int64_t size;
    int64_t strides[2];
} gx_axis;

/* Starts zeroed. The first axis moves fastest, and none has size 1. */
typedef struct {
    int count;
    gx_axis items[GX_WALK_AXES];
} gx_axes;

/* Adds an axis outside the rest, merged with the last where both arrays simply continue. */
void gx_axes_add(gx_axes *axes, gx_axis axis);

/* Removes an axis and gives it. Where there is none at `position`, gives one of size 1. */
gx_axis gx_axes_take(gx_axes *axes, int position);

/* The axes of `result`, with the strides of two operands that are broadcast to it. */
gx_axes gx_axes_of_broadcast(const gx_tensor_type *result, const gx_tensor_type *first,
                             const gx_tensor_type *second);

gx_walk gx_axes_walk(const gx_axes *axes);

/* `value` is above 0. */
gx_divisor gx_divisor_of(int64_t value);

#endif
