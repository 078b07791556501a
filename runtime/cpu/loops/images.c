/* Loops over images: pooling, depthwise convolution, and changing the layout. */
#include "base/numbers.h"
#include "runtime/cpu/loops/loops.h"
#include "runtime/cpu/loops/vector.h"

#include <math.h>

INLINED float max_keeping_nan(float so_far, float x)
{
    float most = x > so_far ? x : so_far;
    return isnan(x) ? x : most;
}

INLINED float plus(float so_far, float x)
{
    return so_far + x;
}

/* The usual strides get loops of their own, since only a known stride vectorises well. */
#define TAP_LOOP(name, combine)                                                                    \
    static void name(const float *x, int64_t stride, float *restrict y, int64_t count)             \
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

TAP_LOOP(max_tap, max_keeping_nan)
TAP_LOOP(sum_tap, plus)

enum {
    POOL_VECTORS = 4
};

/* `vectors` vectors of channels from `channel`, each of which has `count` lanes. */
INLINED void pool_channels(const gx_cpu_patch *patch, bool mean, float divisor, float *y,
                           int64_t channel, int vectors, int64_t count)
{
    vec results[POOL_VECTORS];
    UNROLLED
    for (int v = 0; v < vectors; v++) {
        results[v] = splat(mean ? 0 : -INFINITY);
    }
    for (int64_t row = 0; row < patch->rows; row++) {
        for (int64_t column = 0; column < patch->columns; column++) {
            const float *x =
                patch->first + row * patch->row_step + column * patch->column_step + channel;
            UNROLLED
            for (int v = 0; v < vectors; v++) {
                vec next = load_up_to(x + v * LANES, count);
                results[v] = mean ? results[v] + next : larger(next, results[v]);
            }
        }
    }
    UNROLLED
    for (int v = 0; v < vectors; v++) {
        store_up_to(y + channel + v * LANES, mean ? results[v] / divisor : results[v], count);
    }
}

INLINED void pool_patch(gx_cpu_patch patch, bool mean, float divisor, float *y, int64_t channels)
{
    int64_t channel = 0;
    for (; channel + POOL_VECTORS * LANES <= channels; channel += POOL_VECTORS * LANES) {
        pool_channels(&patch, mean, divisor, y, channel, POOL_VECTORS, LANES);
    }
    for (; channel < channels; channel += LANES) {
        pool_channels(&patch, mean, divisor, y, channel, 1, channels - channel);
    }
}

static void max_patch(const gx_cpu_patch *patch, float *y, int64_t channels)
{
    pool_patch(*patch, false, 1, y, channels);
}

static void mean_patch(const gx_cpu_patch *patch, float divisor, float *y, int64_t channels)
{
    pool_patch(*patch, true, divisor, y, channels);
}

enum {
    PIXELS = GX_CPU_DEPTHWISE_PIXELS,
    MOST_UNROLLED_TAPS = 5
};

/* One row of a window whose size and stride are constants, loading each input only once. */
INLINED void add_known_taps(vec *sums, const float *const *sources, const float *weights,
                            int64_t channels, int64_t channel, int kernel, int stride)
{
    vec taps[MOST_UNROLLED_TAPS];
    UNROLLED
    for (int tap = 0; tap < kernel; tap++) {
        taps[tap] = load(weights + tap * channels);
    }
    UNROLLED
    for (int column = 0; column < (PIXELS - 1) * stride + kernel; column++) {
        vec x = load(sources[column] + channel);
        UNROLLED
        for (int pixel = 0; pixel < PIXELS; pixel++) {
            int tap = column - pixel * stride;
            if (tap >= 0 && tap < kernel) {
                sums[pixel] += x * taps[tap];
            }
        }
    }
}

INLINED void add_any_taps(vec *sums, const gx_cpu_depthwise_run *run, const float *const *sources,
                          const float *weights, int64_t channel, int64_t count)
{
    for (int64_t tap = 0; tap < run->kernel; tap++) {
        vec weight = load_up_to(weights + tap * run->channels, count);
        UNROLLED
        for (int pixel = 0; pixel < PIXELS; pixel++) {
            const float *source = sources[pixel * run->stride + tap * run->dilation];
            sums[pixel] += load_up_to(source + channel, count) * weight;
        }
    }
}

/* A `kernel` of 0 takes the window from the run. */
INLINED void depthwise_channels(const gx_cpu_depthwise_run *run, int64_t channel, int64_t count,
                                int kernel, int stride)
{
    vec sums[PIXELS];
    vec bias = run->bias ? load_up_to(run->bias + channel, count) : splat(0);
    UNROLLED
    for (int pixel = 0; pixel < PIXELS; pixel++) {
        sums[pixel] = bias;
    }
    for (int64_t row = 0; row < run->rows; row++) {
        const float *const *sources = run->sources + row * run->span;
        const float *weights = run->weights + row * run->kernel * run->channels + channel;
        if (kernel) {
            add_known_taps(sums, sources, weights, run->channels, channel, kernel, stride);
        } else {
            add_any_taps(sums, run, sources, weights, channel, count);
        }
    }
    UNROLLED
    for (int pixel = 0; pixel < PIXELS; pixel++) {
        if (pixel < run->pixels) {
            store_up_to(run->output + pixel * run->channels + channel, sums[pixel], count);
        }
    }
}

/* A last vector that would be short overlaps the one before it. */
INLINED void depthwise_vectors(gx_cpu_depthwise_run run, int kernel, int stride)
{
    int64_t last = run.channels - LANES;
    for (int64_t channel = 0; channel < run.channels; channel += LANES) {
        depthwise_channels(&run, channel < last ? channel : last, LANES, kernel, stride);
    }
}

static void depthwise(const gx_cpu_depthwise_run *run)
{
    int64_t kernel = run->dilation == 1 ? run->kernel : 0;
    if (run->channels < LANES) {
        depthwise_channels(run, 0, run->channels, 0, 0);
    } else if (kernel == 3 && run->stride == 1) {
        depthwise_vectors(*run, 3, 1);
    } else if (kernel == 3 && run->stride == 2) {
        depthwise_vectors(*run, 3, 2);
    } else if (kernel == 5 && run->stride == 1) {
        depthwise_vectors(*run, 5, 1);
    } else if (kernel == 5 && run->stride == 2) {
        depthwise_vectors(*run, 5, 2);
    } else {
        depthwise_vectors(*run, 0, 0);
    }
}

typedef uint32_t quad __attribute__((vector_size(16)));

/* Up to four rows of four columns. With three rows it writes one element past each column's. */
INLINED void transpose_square(const char *from, int64_t from_bytes, char *to, int64_t to_bytes,
                              int rows)
{
    quad x[4] = {{0}};
    UNROLLED
    for (int row = 0; row < rows; row++) {
        memcpy(&x[row], from + row * from_bytes, sizeof(quad));
    }
    quad low_01 = {x[0][0], x[1][0], x[0][1], x[1][1]};
    quad low_23 = {x[2][0], x[3][0], x[2][1], x[3][1]};
    quad high_01 = {x[0][2], x[1][2], x[0][3], x[1][3]};
    quad high_23 = {x[2][2], x[3][2], x[2][3], x[3][3]};
    quad y[4] = {{low_01[0], low_01[1], low_23[0], low_23[1]},
                 {low_01[2], low_01[3], low_23[2], low_23[3]},
                 {high_01[0], high_01[1], high_23[0], high_23[1]},
                 {high_01[2], high_01[3], high_23[2], high_23[3]}};
    UNROLLED
    for (int column = 0; column < 4; column++) {
        memcpy(to + column * to_bytes, &y[column], sizeof(quad));
    }
}

/* Each round swaps the two off-diagonal quarters of every block of twice `distance` a side. */
INLINED void transpose_vectors(const char *from, int64_t from_bytes, char *to, int64_t to_bytes)
{
    vec x[LANES];
    UNROLLED
    for (int row = 0; row < LANES; row++) {
        memcpy(&x[row], from + row * from_bytes, sizeof(vec));
    }
    UNROLLED
    for (int round = 0; 1 << round < LANES; round++) {
        int distance = 1 << round;
        vec_mask is_left = (lane_numbers() & distance) == 0;
        UNROLLED
        for (int row = 0; row < LANES; row++) {
            if (!(row & distance)) {
                vec upper = x[row];
                vec lower = x[row + distance];
                x[row] = choose(is_left, upper, exchange(lower, distance));
                x[row + distance] = choose(is_left, exchange(upper, distance), lower);
            }
        }
    }
    UNROLLED
    for (int column = 0; column < LANES; column++) {
        memcpy(to + column * to_bytes, &x[column], sizeof(vec));
    }
}

/* The input is read in its own order, since it is the more likely to be far away. */
static void transpose_large(const char *x, int64_t from_stride, char *y, int64_t to_stride,
                            int64_t rows, int64_t columns)
{
    const int64_t size = sizeof(uint32_t);
    for (int64_t next_row = 0; next_row < rows; next_row += LANES) {
        int64_t row = gx_min(next_row, rows - LANES);
        for (int64_t next = 0; next < columns; next += LANES) {
            int64_t column = gx_min(next, columns - LANES);
            transpose_vectors(x + (row * from_stride + column) * size, from_stride * size,
                              y + (column * to_stride + row) * size, to_stride * size);
        }
    }
}

/* A last square that would be short overlaps the one before it. Three rows that lie densely in the
 * output are an image's colours, where the next pixel overwrites what a square writes too much. */
static void transpose(const void *from, int64_t from_stride, void *to, int64_t to_stride,
                      int64_t rows, int64_t columns)
{
    const int64_t size = sizeof(uint32_t);
    const char *x = from;
    char *y = to;
    int64_t done = 0;
    if (LANES > 4 && rows >= LANES && columns >= LANES) {
        transpose_large(x, from_stride, y, to_stride, rows, columns);
        return;
    }
    if (rows >= 4 && columns >= 4) {
        for (; done < columns; done += 4) {
            int64_t column = done < columns - 4 ? done : columns - 4;
            for (int64_t next = 0; next < rows; next += 4) {
                int64_t row = next < rows - 4 ? next : rows - 4;
                transpose_square(x + (row * from_stride + column) * size, from_stride * size,
                                 y + (column * to_stride + row) * size, to_stride * size, 4);
            }
        }
    } else if (rows == 3 && to_stride == 3) {
        for (; done + 4 < columns; done += 4) {
            transpose_square(x + done * size, from_stride * size, y + done * 3 * size, 3 * size, 3);
        }
    }
    for (int64_t row = 0; row < rows && done < columns; row++) {
        for (int64_t column = done; column < columns; column++) {
            memcpy(y + (column * to_stride + row) * size, x + (row * from_stride + column) * size,
                   sizeof(uint32_t));
        }
    }
}

const gx_cpu_image_loops LOOPS_NAMED(images) = {
    .max_tap = max_tap,
    .sum_tap = sum_tap,
    .max_patch = max_patch,
    .mean_patch = mean_patch,
    .depthwise = depthwise,
    .transpose = transpose,
};
