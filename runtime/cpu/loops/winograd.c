/* Winograd's transforms. */
#include "runtime/cpu/loops/products.h"

#include "base/numbers.h"
#include "runtime/cpu/loops/vector.h"

#define NEAR GX_WINOGRAD_NEAR
#define FAR GX_WINOGRAD_FAR

enum {
    TAPS = GX_WINOGRAD_TAPS,
    IN = GX_WINOGRAD_INPUTS,
    OUT = GX_WINOGRAD_OUTPUTS
};

/* Along one axis. The points are in the order 0, NEAR, -NEAR, FAR, -FAR, infinity. */
INLINED void spread(const vec x[IN], vec points[IN])
{
    const float product = NEAR * NEAR * FAR * FAR;
    const float sum = NEAR * NEAR + FAR * FAR;
    vec near_even = x[4] - FAR * FAR * x[2];
    vec near_odd = x[3] - FAR * FAR * x[1];
    vec far_even = x[4] - NEAR * NEAR * x[2];
    vec far_odd = x[3] - NEAR * NEAR * x[1];
    points[0] = x[4] - sum * x[2] + product * x[0];
    points[1] = near_even + NEAR * near_odd;
    points[2] = near_even - NEAR * near_odd;
    points[3] = far_even + FAR * far_odd;
    points[4] = far_even - FAR * far_odd;
    points[5] = x[5] - sum * x[3] + product * x[1];
}

INLINED void collect(const vec points[IN], vec y[OUT])
{
    vec near_even = points[1] + points[2];
    vec near_odd = points[1] - points[2];
    vec far_even = points[3] + points[4];
    vec far_odd = points[3] - points[4];
    y[0] = points[0] + near_even + far_even;
    y[1] = NEAR * near_odd + FAR * far_odd;
    y[2] = NEAR * NEAR * near_even + FAR * FAR * far_even;
    y[3] = points[5] + NEAR * NEAR * NEAR * near_odd + FAR * FAR * FAR * far_odd;
}

INLINED void square_to_points(const float *const *pixels, int64_t channel, int64_t count,
                              float *points, int64_t stride)
{
    vec half[IN][IN];
    vec line[IN];
    vec result[IN];
    for (int row = 0; row < IN; row++) {
        UNROLLED
        for (int i = 0; i < IN; i++) {
            line[i] = load_up_to(pixels[row * IN + i] + channel, count);
        }
        spread(line, half[row]);
    }
    for (int column = 0; column < IN; column++) {
        UNROLLED
        for (int i = 0; i < IN; i++) {
            line[i] = half[i][column];
        }
        spread(line, result);
        UNROLLED
        for (int i = 0; i < IN; i++) {
            store(points + (i * IN + column) * stride, result[i]);
        }
    }
}

/* A last vector that would be short overlaps the one before it. */
static void to_points(const float *const pixels[GX_WINOGRAD_POINTS], int64_t channels,
                      float *points, int64_t stride)
{
    for (int64_t next = 0; next < channels; next += LANES) {
        int64_t channel = gx_min(next, channels - LANES);
        square_to_points(pixels, channel, LANES, points + channel, stride);
    }
}

INLINED void square_from_points(const float *points, int64_t stride, const gx_cpu_square *square,
                                int64_t channel, int64_t count)
{
    vec half[IN][OUT];
    vec line[IN];
    vec result[OUT];
    for (int column = 0; column < IN; column++) {
        UNROLLED
        for (int i = 0; i < IN; i++) {
            line[i] = load(points + (i * IN + column) * stride + channel);
        }
        collect(line, half[column]);
    }
    vec bias = square->bias ? load_up_to(square->bias + channel, count) : splat(0);
    vec lowest = splat(square->finish->lowest);
    vec highest = splat(square->finish->highest);
    for (int64_t row = 0; row < square->rows; row++) {
        UNROLLED
        for (int i = 0; i < IN; i++) {
            line[i] = half[i][row];
        }
        collect(line, result);
        UNROLLED
        for (int column = 0; column < OUT; column++) {
            if (column < square->columns) {
                int64_t at = row * square->row_step + column * square->column_step + channel;
                vec y = result[column] + bias;
                y = square->residual ? y + load_up_to(square->residual + at, count) : y;
                store_up_to(square->first + at, at_most(highest, at_least(lowest, y)), count);
            }
        }
    }
}

static void from_points(const float *points, int64_t stride, const gx_cpu_square *given)
{
    gx_cpu_square square = *given;
    int64_t channel = 0;
    for (; channel + LANES <= square.channels; channel += LANES) {
        square_from_points(points, stride, &square, channel, LANES);
    }
    if (channel < square.channels) {
        square_from_points(points, stride, &square, channel, square.channels - channel);
    }
    for (int64_t row = 0; square.finish->function && row < square.rows; row++) {
        for (int64_t column = 0; column < square.columns; column++) {
            float *y = square.first + row * square.row_step + column * square.column_step;
            square.finish->function(y, y, y, y, square.channels);
        }
    }
}

#define END_SCALE (1 / (NEAR * NEAR * FAR * FAR))
#define NEAR_SCALE (1 / (2 * NEAR * NEAR * (NEAR * NEAR - FAR * FAR)))
#define FAR_SCALE (1 / (2 * FAR * FAR * (FAR * FAR - NEAR * NEAR)))

INLINED void spread_taps(const vec taps[TAPS], vec points[IN])
{
    vec near_even = taps[0] + NEAR * NEAR * taps[2];
    vec far_even = taps[0] + FAR * FAR * taps[2];
    points[0] = taps[0] * END_SCALE;
    points[1] = (near_even + NEAR * taps[1]) * NEAR_SCALE;
    points[2] = (near_even - NEAR * taps[1]) * NEAR_SCALE;
    points[3] = (far_even + FAR * taps[1]) * FAR_SCALE;
    points[4] = (far_even - FAR * taps[1]) * FAR_SCALE;
    points[5] = taps[2];
}

static void weights_to_points(const float *taps, int64_t depth, float *points, int64_t stride)
{
    int64_t floats = depth * GX_CPU_PANEL;
    for (int64_t at = 0; at < floats; at += LANES) {
        vec half[TAPS][IN];
        vec line[TAPS];
        vec result[IN];
        for (int row = 0; row < TAPS; row++) {
            UNROLLED
            for (int i = 0; i < TAPS; i++) {
                line[i] = load(taps + (row * TAPS + i) * floats + at);
            }
            spread_taps(line, half[row]);
        }
        for (int column = 0; column < IN; column++) {
            UNROLLED
            for (int i = 0; i < TAPS; i++) {
                line[i] = half[i][column];
            }
            spread_taps(line, result);
            UNROLLED
            for (int i = 0; i < IN; i++) {
                store(points + (i * IN + column) * stride + at, result[i]);
            }
        }
    }
}

/* A weight's gradient */

static void to_panels(const float *const pixels[GX_WINOGRAD_POINTS], int64_t channels,
                      float *points, int64_t stride, int64_t depth)
{
    for (int64_t channel = 0; channel < channels; channel += LANES) {
        int64_t within = channel % GX_CPU_PANEL;
        float *row = points + (channel - within) * depth + within;
        if (channel + LANES <= channels) {
            square_to_points(pixels, channel, LANES, row, stride);
        } else {
            square_to_points(pixels, channel, channels - channel, row, stride);
        }
    }
}

/* The transpose of `collect`. */
INLINED void spread_outputs(const vec y[OUT], vec points[IN])
{
    vec near_even = y[0] + NEAR * NEAR * y[2];
    vec near_odd = y[1] + NEAR * NEAR * y[3];
    vec far_even = y[0] + FAR * FAR * y[2];
    vec far_odd = y[1] + FAR * FAR * y[3];
    points[0] = y[0];
    points[1] = near_even + NEAR * near_odd;
    points[2] = near_even - NEAR * near_odd;
    points[3] = far_even + FAR * far_odd;
    points[4] = far_even - FAR * far_odd;
    points[5] = y[3];
}

static void outputs_to_points(const float *const pixels[OUT * OUT], int64_t channels, float *points,
                              int64_t stride)
{
    for (int64_t channel = 0; channel < channels; channel += LANES) {
        vec half[OUT][IN];
        vec line[OUT];
        vec result[IN];
        for (int row = 0; row < OUT; row++) {
            UNROLLED
            for (int i = 0; i < OUT; i++) {
                line[i] = load_up_to(pixels[row * OUT + i] + channel, channels - channel);
            }
            spread_outputs(line, half[row]);
        }
        for (int column = 0; column < IN; column++) {
            UNROLLED
            for (int i = 0; i < OUT; i++) {
                line[i] = half[i][column];
            }
            spread_outputs(line, result);
            UNROLLED
            for (int i = 0; i < IN; i++) {
                store(points + (i * IN + column) * stride + channel, result[i]);
            }
        }
    }
}

/* The transpose of `spread_taps`. */
INLINED void collect_taps(const vec points[IN], vec taps[TAPS])
{
    vec near_even = (points[1] + points[2]) * NEAR_SCALE;
    vec far_even = (points[3] + points[4]) * FAR_SCALE;
    taps[0] = points[0] * END_SCALE + near_even + far_even;
    taps[1] =
        (points[1] - points[2]) * (NEAR * NEAR_SCALE) + (points[3] - points[4]) * (FAR * FAR_SCALE);
    taps[2] = points[5] + NEAR * NEAR * near_even + FAR * FAR * far_even;
}

static void points_to_weights(const float *points, int64_t stride, const gx_cpu_taps *given)
{
    const gx_cpu_taps taps = *given;
    for (int64_t channel = 0; channel < taps.channels; channel += LANES) {
        int64_t count = taps.channels - channel;
        vec half[IN][TAPS];
        vec line[IN];
        vec result[TAPS];
        for (int column = 0; column < IN; column++) {
            UNROLLED
            for (int i = 0; i < IN; i++) {
                line[i] = load(points + (i * IN + column) * stride + channel);
            }
            collect_taps(line, half[column]);
        }
        for (int row = 0; row < TAPS; row++) {
            UNROLLED
            for (int i = 0; i < IN; i++) {
                line[i] = half[i][row];
            }
            collect_taps(line, result);
            UNROLLED
            for (int i = 0; i < TAPS; i++) {
                float *sums = taps.first + (row * TAPS + i) * taps.tap_step + channel;
                vec sum = taps.accumulates ? result[i] + load_up_to(sums, count) : result[i];
                store_up_to(sums, sum, count);
            }
        }
    }
}

const gx_cpu_winograd_loops LOOPS_NAMED(winograd) = {
    .to_points = to_points,
    .from_points = from_points,
    .weights_to_points = weights_to_points,
    .to_panels = to_panels,
    .outputs_to_points = outputs_to_points,
    .points_to_weights = points_to_weights,
};
