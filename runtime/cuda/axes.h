/* Walks and divisors in the form that GPU kernels take them. */
#ifndef GX_RUNTIME_CUDA_AXES_H
#define GX_RUNTIME_CUDA_AXES_H

#include "runtime/cuda/kernels/arguments.h"
#include "runtime/walk.h"

/* The same steps, with the innermost axis as axis 0. */
gx_grid_walk gx_grid_walk_of(const gx_walk *walk);

/* `value` is not negative. Nothing may be divided by 0, which only keeps its value. */
gx_divisor gx_divisor_of(int64_t value);

#endif
