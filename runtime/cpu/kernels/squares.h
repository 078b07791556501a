/* The squares into which Winograd's method cuts a convolution's output. */
#ifndef GX_RUNTIME_CPU_KERNELS_SQUARES_H
#define GX_RUNTIME_CPU_KERNELS_SQUARES_H

#include "runtime/cpu/kernels/conv.h"

/* Keeps the points of a square from all falling into one set of the cache. */
#define GX_SKEW_FLOATS INT64_C(16)

/* From one point to the next, where each has that many floats. */
static inline int64_t gx_point_stride(int64_t floats)
{
    return gx_round_up(floats, 2 * GX_SKEW_FLOATS) + GX_SKEW_FLOATS;
}

static inline int64_t gx_squares_along(const gx_window_axis *axis)
{
    return gx_divide_up(axis->output_size, GX_WINOGRAD_OUTPUTS);
}

static inline int64_t gx_count_squares(const gx_conv *conv)
{
    return conv->images * gx_squares_along(&conv->down) * gx_squares_along(&conv->across);
}

/* Its first pixel. */
static inline gx_conv_place gx_square_place(const gx_conv *conv, int64_t square)
{
    int64_t across = gx_squares_along(&conv->across);
    int64_t down = gx_squares_along(&conv->down);
    return (gx_conv_place){square / across / down, square / across % down * GX_WINOGRAD_OUTPUTS,
                           square % across * GX_WINOGRAD_OUTPUTS};
}

/* The pixels of the input that it reads. */
static inline void gx_square_inputs(const gx_conv *conv, const float *input, int64_t square,
                                    const float *zeros, const float *pixels[GX_WINOGRAD_POINTS])
{
    gx_conv_place at = gx_square_place(conv, square);
    int64_t top = gx_window_start(&conv->down, at.row);
    int64_t left = gx_window_start(&conv->across, at.column);
    for (int64_t row = 0; row < GX_WINOGRAD_INPUTS; row++) {
        for (int64_t column = 0; column < GX_WINOGRAD_INPUTS; column++) {
            *pixels++ = gx_conv_pixel(conv, input, at.image, top + row, left + column, zeros);
        }
    }
}

#endif
