/* Limits on sizes and times, and arithmetic that cannot overflow. */
#ifndef GX_BASE_NUMBERS_H
#define GX_BASE_NUMBERS_H

#include <stdint.h>

/* The most that one size or one time may be: about 1 PiB, and 13 days. */
#define GX_MAX_BYTES (INT64_C(1) << 50)
#define GX_MAX_NS (INT64_C(1) << 50)

/* Sums stop here, so a total that is absurd stays absurd and never wraps round. */
#define GX_SATURATED (INT64_C(1) << 61)

static inline int64_t gx_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t gx_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* Both terms are from 0 to GX_SATURATED. */
static inline int64_t gx_sum(int64_t a, int64_t b)
{
    return gx_min(a + b, GX_SATURATED);
}

static inline int64_t gx_divide_up(int64_t value, int64_t divisor)
{
    return (value + divisor - 1) / divisor;
}

static inline int64_t gx_round_up(int64_t value, int64_t multiple)
{
    return gx_divide_up(value, multiple) * multiple;
}

/* Whole nanoseconds, rounded up. The slack keeps an exact quotient from gaining one. */
static inline int64_t gx_whole_ns(double ns)
{
    if (!(ns < (double)GX_SATURATED)) {
        return GX_SATURATED;
    }
    int64_t whole = (int64_t)ns;
    return whole + (ns - (double)whole > 1e-3);
}

#endif
