/* What every kernel file shares: loops over the grid, joins across a warp, and index arithmetic. */
#ifndef GX_RUNTIME_CUDA_KERNELS_COMMON_CUH
#define GX_RUNTIME_CUDA_KERNELS_COMMON_CUH

#include "arguments.h"

/* Without launch bounds, which make the assembler spill to fit one more block. A block of this size
 * fits with any number of registers. */
#define KERNEL extern "C" __global__ void
#define DEVICE static __device__ __forceinline__

DEVICE float infinity()
{
    return __int_as_float(0x7f800000);
}

DEVICE gx_index thread_in_grid()
{
    return gx_index(blockIdx.x) * GX_BLOCK_THREADS + threadIdx.x;
}

DEVICE gx_index threads_in_grid()
{
    return gx_index(gridDim.x) * GX_BLOCK_THREADS;
}

/* Shares out the indices below `count`, neighbours to neighbouring threads. Unrolling
 * would cost each thread a 64-bit division to count its turns, and most take one turn. */
template <class Body> DEVICE void for_each_index(gx_index count, Body body)
{
#pragma unroll 1
    for (gx_index index = thread_in_grid(); index < count; index += threads_in_grid()) {
        body(index);
    }
}

/* The same for warps. All the lanes of a warp call body(index, lane) together. */
template <class Body> DEVICE void for_each_warp_task(gx_index count, Body body)
{
    for_each_index(count * GX_WARP_THREADS, [&](gx_index thread) {
        body(thread / GX_WARP_THREADS, int(threadIdx.x % GX_WARP_THREADS));
    });
}

const unsigned whole_warp = 0xffffffffU;

struct plus {
    template <class Value> __device__ Value operator()(Value a, Value b) const
    {
        return a + b;
    }
};

/* Gives every lane the same result. */
template <class Value, class Join> DEVICE Value join_warp(Value value, Join join)
{
    for (int distance = GX_WARP_THREADS / 2; distance > 0; distance /= 2) {
        value = join(value, __shfl_xor_sync(whole_warp, value, distance));
    }
    return value;
}

/* Divides `index` in place, and gives the remainder. */
DEVICE gx_index split_off(gx_index &index, const gx_divisor &divisor)
{
    unsigned long long whole = index;
    index = gx_index((whole + __umul64hi(whole, divisor.multiplier)) >> divisor.shift);
    return gx_index(whole) - index * divisor.value;
}

struct offset_pair {
    gx_index first;
    gx_index second;
};

DEVICE offset_pair locate(const gx_grid_walk &walk, gx_index index)
{
    offset_pair offsets = {0, 0};
#pragma unroll
    for (int axis = 0; axis < GX_WALK_AXES; axis++) {
        bool is_last = axis + 1 == walk.rank;
        gx_index position = is_last ? index : split_off(index, walk.sizes[axis]);
        offsets.first += position * walk.strides[0][axis];
        offsets.second += position * walk.strides[1][axis];
        if (is_last) {
            break;
        }
    }
    return offsets;
}

#endif
