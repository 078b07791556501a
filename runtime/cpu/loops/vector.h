/* Vectors of floats, as wide as the instruction set that a file is compiled for. */
#ifndef GX_RUNTIME_CPU_LOOPS_VECTOR_H
#define GX_RUNTIME_CPU_LOOPS_VECTOR_H

#include <stdint.h>
#include <string.h>

/* Vectors stay in registers only where calls are inlined and short loops are unrolled. With a
 * sanitizer's checks in every copy, that takes minutes to compile. */
#ifdef __SANITIZE_ADDRESS__
#define INLINED static inline
#define UNROLLED
#else
#define INLINED static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 24")
#endif

/* Each of these defines LANES, REGISTERS, LOOPS_NAMED, the type `vec`, and:
 *
 *   load_first, store_first   touch only `count` floats, from 1 to LANES - 1; other lanes load as 0
 *   at_least, at_most         give `x` if it or the bound is NaN
 *   choose                    picks lanes by what comparing vectors gives, a `vec_mask`
 *   square_root
 *   exchange                  lane i takes lane i ^ distance, which is a power of two */
#if defined(__AVX512F__)
#include "runtime/cpu/loops/vector_avx512.h"
#elif defined(__AVX2__)
#include "runtime/cpu/loops/vector_avx2.h"
#else
#include "runtime/cpu/loops/vector_baseline.h"
#endif

typedef uint32_t vec_bits __attribute__((vector_size(sizeof(vec))));

INLINED vec splat(float x)
{
    return x - (vec){0};
}

INLINED vec load(const float *from)
{
    vec x;
    memcpy(&x, from, sizeof x);
    return x;
}

INLINED void store(float *to, vec x)
{
    memcpy(to, &x, sizeof x);
}

/* These two touch `count` floats, or a whole vector if that is less. Other lanes load as 0. */
INLINED vec load_up_to(const float *from, int64_t count)
{
    return count >= LANES ? load(from) : load_first(from, count);
}

INLINED void store_up_to(float *to, vec x, int64_t count)
{
    if (count >= LANES) {
        store(to, x);
    } else {
        store_first(to, x, count);
    }
}

INLINED vec_mask lane_numbers(void)
{
    static const int32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    vec_mask lanes;
    memcpy(&lanes, numbers, sizeof lanes);
    return lanes;
}

INLINED vec_mask first_lanes(int64_t count)
{
    return lane_numbers() < (int32_t)count;
}

INLINED vec zero_where(vec_mask where, vec x)
{
    return (vec)(~where & (vec_mask)x);
}

INLINED vec_mask is_nan(vec x)
{
    return x != x; /* NOLINT(misc-redundant-expression): only NaN differs from itself */
}

/* These two give NaN if either is. A lane of all ones is a NaN. */
INLINED vec larger(vec a, vec b)
{
    return (vec)((vec_mask)at_least(a, b) | is_nan(a));
}

INLINED vec smaller(vec a, vec b)
{
    return (vec)((vec_mask)at_most(a, b) | is_nan(a));
}

INLINED vec magnitude(vec x)
{
    return (vec)((vec_bits)x & 0x7fffffffU);
}

/* `size` is not negative. */
INLINED vec with_sign_of(vec x, vec size)
{
    return (vec)((vec_bits)size | ((vec_bits)x & 0x80000000U));
}

/* These two put their result in every lane. */
INLINED vec sum_of_lanes(vec x)
{
    UNROLLED
    for (int distance = LANES / 2; distance > 0; distance /= 2) {
        x += exchange(x, distance);
    }
    return x;
}

INLINED vec largest_lane(vec x)
{
    UNROLLED
    for (int distance = LANES / 2; distance > 0; distance /= 2) {
        x = at_least(exchange(x, distance), x);
    }
    return x;
}

#endif
