/* Inner loops, written so that the compiler vectorises them without reordering any sum.
 *
 * libm's functions would stop it, so exp and its relatives are polynomials here. They are good to a
 * few parts in 10^7, and all keep NaN. GX_LOOPS names the table that this compilation defines. */
#include "runtime/cpu/loops.h"

#include <math.h>
#include <string.h>

/* A call that is left in a loop keeps it scalar. */
#define INLINED static inline __attribute__((always_inline))

enum {
    /* Independent partial results in a reduction: several vectors' worth, to hide latency. */
    LANES = 32
};

/* For x <= 0, as 2^n * e^r with |r| <= ln(2) / 2. Results too small to be normal become 0. */
INLINED float exp_of_negative(float x)
{
    const float lowest = -87;
    const float ln2_high = 0x1.62ep-1F; /* short, so that n times it is exact */
    const float ln2_low = (float)(M_LN2 - 0x1.62ep-1);
    /* Adding this rounds to a whole number, and leaves that plus a float's exponent bias in the
     * lowest bits. */
    const float rounder = 0x1.8p23F + 127;

    float rounded = x * (float)M_LOG2E + rounder;
    float n = rounded - rounder;
    float r = x - n * ln2_high - n * ln2_low;
    float series = 1.0F / 120 + r * (1.0F / 720 + r * (1.0F / 5040));
    series = 1 + r * (1 + r * (0.5F + r * (1.0F / 6 + r * (1.0F / 24 + r * series))));

    uint32_t bits;
    float power;
    memcpy(&bits, &rounded, sizeof bits);
    bits <<= 23;
    memcpy(&power, &bits, sizeof power);
    float result = series * power;
    return x < lowest ? 0 : result;
}

INLINED float relu_of(float x)
{
    return x < 0 ? 0 : x;
}

INLINED float sigmoid_of(float x)
{
    float e = exp_of_negative(-fabsf(x));
    return (x < 0 ? e : 1) / (1 + e);
}

/* Near 0, where 1 - e would cancel, the Taylor series takes over. */
INLINED float tanh_of(float x)
{
    float e = exp_of_negative(-2 * fabsf(x));
    float far = copysignf((1 - e) / (1 + e), x);
    float s = x * x;
    float near =
        x * (1 + s * (-1.0F / 3 + s * (2.0F / 15 + s * (-17.0F / 315 + s * (62.0F / 2835)))));
    return fabsf(x) < 0.25F ? near : far;
}

/* erfc is formula 7.1.26 of Abramowitz and Stegun. */
INLINED float gelu_by_erf_of(float x)
{
    float z = fabsf(x) * (float)M_SQRT1_2;
    float t = 1 / (1 + 0.3275911F * z);
    float series = 1.421413741F + t * (-1.453152027F + t * 1.061405429F);
    series = t * (0.254829592F + t * (-0.284496736F + t * series));
    float tail = 0.5F * series * exp_of_negative(-z * z);
    return x * (x < 0 ? tail : 1 - tail);
}

/* (1 + tanh(u)) / 2 is sigmoid(2u). */
INLINED float gelu_by_tanh_of(float x)
{
    const float twice_root_2_over_pi = (float)(M_2_SQRTPI * M_SQRT2);
    return x * sigmoid_of(twice_root_2_over_pi * x * (1 + 0.044715F * x * x));
}

#define UNARY_LOOP(name)                                                                           \
    static void name##_loop(const float *x, float *restrict y, int64_t count)                      \
    {                                                                                              \
        for (int64_t i = 0; i < count; i++) {                                                      \
            y[i] = name##_of(x[i]);                                                                \
        }                                                                                          \
    }

UNARY_LOOP(relu)
UNARY_LOOP(sigmoid)
UNARY_LOOP(tanh)
UNARY_LOOP(gelu_by_erf)
UNARY_LOOP(gelu_by_tanh)

#define BINARY_LOOP(name, sign)                                                                    \
    static void name##_loop(const float *a, const float *b, const int64_t steps[2],                \
                            float *restrict y, int64_t count)                                      \
    {                                                                                              \
        if (steps[0] == 0) {                                                                       \
            for (int64_t i = 0; i < count; i++) {                                                  \
                y[i] = a[0] sign b[i];                                                             \
            }                                                                                      \
        } else if (steps[1] == 0) {                                                                \
            for (int64_t i = 0; i < count; i++) {                                                  \
                y[i] = a[i] sign b[0];                                                             \
            }                                                                                      \
        } else {                                                                                   \
            for (int64_t i = 0; i < count; i++) {                                                  \
                y[i] = a[i] sign b[i];                                                             \
            }                                                                                      \
        }                                                                                          \
    }

BINARY_LOOP(add, +)
BINARY_LOOP(subtract, -)
BINARY_LOOP(multiply, *)
BINARY_LOOP(divide, /)

INLINED float max_keeping_nan(float so_far, float x)
{
    float larger = x > so_far ? x : so_far;
    return isnan(x) ? x : larger;
}

INLINED float plus(float so_far, float x)
{
    return so_far + x;
}

/* The usual strides get loops of their own, since only a known stride vectorises well. */
#define POOL_LOOP(name, combine)                                                                   \
    static void name##_loop(const float *x, int64_t stride, float *restrict y, int64_t count)      \
    {                                                                                              \
        if (stride == 1) {                                                                         \
            for (int64_t i = 0; i < count; i++) {                                                  \
                y[i] = combine(y[i], x[i]);                                                        \
            }                                                                                      \
        } else if (stride == 2) {                                                                  \
            for (int64_t i = 0; i < count; i++) {                                                  \
                y[i] = combine(y[i], x[i * 2]);                                                    \
            }                                                                                      \
        } else {                                                                                   \
            for (int64_t i = 0; i < count; i++) {                                                  \
                y[i] = combine(y[i], x[i * stride]);                                               \
            }                                                                                      \
        }                                                                                          \
    }

POOL_LOOP(pool_max, max_keeping_nan)
POOL_LOOP(pool_sum, plus)

/* The sum of (x - origin) to the power of 1 or 2. */
INLINED double sum_of_powers(const float *x, int64_t count, double origin, int power)
{
    double sum = 0;
    int64_t i = 0;
    if (count >= LANES) {
        double lanes[LANES] = {0};
        for (; i + LANES <= count; i += LANES) {
            for (int lane = 0; lane < LANES; lane++) {
                double term = x[i + lane] - origin;
                lanes[lane] += power == 2 ? term * term : term;
            }
        }
        for (int lane = 0; lane < LANES; lane += 4) {
            sum += (lanes[lane] + lanes[lane + 1]) + (lanes[lane + 2] + lanes[lane + 3]);
        }
    }
    for (; i < count; i++) {
        double term = x[i] - origin;
        sum += power == 2 ? term * term : term;
    }
    return sum;
}

static double sum_loop(const float *x, int64_t count)
{
    return sum_of_powers(x, count, 0, 1);
}

/* Skips NaN, which reaches a softmax's result through its sum. */
static float largest(const float *x, int64_t count)
{
    float most = -INFINITY;
    int64_t i = 0;
    if (count >= LANES) {
        float lanes[LANES];
        memcpy(lanes, x, sizeof lanes);
        for (; i + LANES <= count; i += LANES) {
            for (int lane = 0; lane < LANES; lane++) {
                lanes[lane] = x[i + lane] > lanes[lane] ? x[i + lane] : lanes[lane];
            }
        }
        for (int lane = 0; lane < LANES; lane++) {
            most = lanes[lane] > most ? lanes[lane] : most;
        }
    }
    for (; i < count; i++) {
        most = x[i] > most ? x[i] : most;
    }
    return most;
}

static void softmax_row(const float *x, float *restrict y, int64_t count)
{
    float most = largest(x, count);
    for (int64_t i = 0; i < count; i++) {
        y[i] = exp_of_negative(x[i] - most);
    }
    float scale = (float)(1 / sum_loop(y, count));
    for (int64_t i = 0; i < count; i++) {
        y[i] *= scale;
    }
}

static void softmax_columns(const float *x, float *restrict y, int64_t rows, int64_t stride,
                            int64_t columns)
{
    float most[GX_CPU_MAX_SOFTMAX_COLUMNS];
    double sums[GX_CPU_MAX_SOFTMAX_COLUMNS] = {0};
    float scales[GX_CPU_MAX_SOFTMAX_COLUMNS];
    memcpy(most, x, (size_t)columns * sizeof *most);
    for (int64_t row = 1; row < rows; row++) {
        pool_max_loop(x + row * stride, 1, most, columns);
    }
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t i = 0; i < columns; i++) {
            float e = exp_of_negative(x[row * stride + i] - most[i]);
            y[row * stride + i] = e;
            sums[i] += e;
        }
    }
    for (int64_t i = 0; i < columns; i++) {
        scales[i] = (float)(1 / sums[i]);
    }
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t i = 0; i < columns; i++) {
            y[row * stride + i] *= scales[i];
        }
    }
}

static void normalize_row(const float *x, const float *scale, const float *bias, float epsilon,
                          float *restrict y, int64_t count)
{
    double mean = sum_loop(x, count) / (double)count;
    double variance = sum_of_powers(x, count, mean, 2) / (double)count;
    float spread = (float)(1 / sqrt(variance + epsilon));
    /* In two parts, so that a large mean loses nothing by being a float. */
    float mean_high = (float)mean;
    float mean_low = (float)(mean - mean_high);
    for (int64_t i = 0; i < count; i++) {
        y[i] = (x[i] - mean_high - mean_low) * spread * scale[i];
    }
    if (bias) {
        pool_sum_loop(bias, 1, y, count);
    }
}

const gx_cpu_loops GX_LOOPS = {
    .add = add_loop,
    .subtract = subtract_loop,
    .multiply = multiply_loop,
    .divide = divide_loop,
    .relu = relu_loop,
    .gelu_by_erf = gelu_by_erf_loop,
    .gelu_by_tanh = gelu_by_tanh_loop,
    .tanh = tanh_loop,
    .sigmoid = sigmoid_loop,
    .pool_max = pool_max_loop,
    .pool_sum = pool_sum_loop,
    .sum = sum_loop,
    .softmax_row = softmax_row,
    .softmax_columns = softmax_columns,
    .normalize_row = normalize_row,
};
