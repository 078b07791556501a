/* The element types as they lie in memory, and as they are computed with. NVIDIA's own 16-bit types
 * are left out: NVRTC has no path to their headers, which also take long to compile. */
#ifndef GX_RUNTIME_CUDA_KERNELS_TYPES_CUH
#define GX_RUNTIME_CUDA_KERNELS_TYPES_CUH

#include "common.cuh"

typedef float f32;
typedef int i32;
typedef long long i64;

struct f16 {
    unsigned short bits;
};

struct bf16 {
    unsigned short bits;
};

struct flag {
    unsigned char byte;
};

/* Signed overflow is undefined, so integers are added and multiplied as these. */
typedef unsigned long long wrapping;

/* For data that is only moved, by its size in bytes. */
typedef unsigned char word1;
typedef unsigned short word2;
typedef unsigned int word4;
typedef unsigned long long word8;
typedef uint4 word16;

DEVICE float widen(f32 value)
{
    return value;
}

DEVICE i32 widen(i32 value)
{
    return value;
}

DEVICE i64 widen(i64 value)
{
    return value;
}

DEVICE float widen(f16 value)
{
    float result;
    asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(value.bits));
    return result;
}

DEVICE float widen(bf16 value)
{
    return __uint_as_float(unsigned(value.bits) << 16);
}

DEVICE bool widen(flag value)
{
    return value.byte != 0;
}

/* What a T is computed in. */
template <class T> using wide = decltype(widen(T()));

/* Rounds to nearest even. */
template <class T> __device__ __forceinline__ T narrow(wide<T> value)
{
    return T{value};
}

template <> __device__ __forceinline__ f16 narrow<f16>(float value)
{
    f16 result;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result.bits) : "f"(value));
    return result;
}

/* By hand, because only GPUs from Ampere on have an instruction for it. */
template <> __device__ __forceinline__ bf16 narrow<bf16>(float value)
{
    const unsigned quiet_nan = 0x7fc0;
    unsigned bits = __float_as_uint(value);
    unsigned rounded = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    return {static_cast<unsigned short>(isnan(value) ? quiet_nan : rounded)};
}

/* Floats are summed as f32, and integers in 64 bits. */
DEVICE float summand(float value)
{
    return value;
}

template <class Whole> DEVICE wrapping summand(Whole value)
{
    return wrapping(value);
}

/* Neighbouring elements, aligned so that they take as few accesses as they can. */
template <class T, int width>
struct alignas(sizeof(T) * width < 16 ? sizeof(T) * width : 16) group {
    T items[width];
};

/* Unrolled, so that arrays which `body` indexes by lane stay in registers. */
template <int width, class Body> DEVICE void for_each_lane(Body body)
{
#pragma unroll
    for (int lane = 0; lane < width; lane++) {
        body(lane);
    }
}

/* The group of item(0), item(1) and so on. */
template <class T, int width, class Item> DEVICE group<T, width> group_of(Item item)
{
    group<T, width> made;
    for_each_lane<width>([&](int lane) { made.items[lane] = item(lane); });
    return made;
}

/* The same, from values that are yet to be rounded to T. */
template <class T, int width, class Value> DEVICE group<T, width> narrow_group(Value value)
{
    return group_of<T, width>([&](int lane) { return narrow<T>(value(lane)); });
}

#endif
