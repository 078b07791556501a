/* A convolution's windows as the rows of a matrix. */
#include "runtime/cpu/kernels/conv.h"

#include <string.h>

static bool reads_each_pixel_once(const gx_window_axis *axis)
{
    return axis->kernel == 1 && axis->stride == 1 && axis->pad_before == 0 &&
           axis->output_size == axis->input_size;
}

bool gx_conv_is_pointwise(const gx_conv *conv)
{
    return reads_each_pixel_once(&conv->down) && reads_each_pixel_once(&conv->across);
}

/* Gives the end of what it wrote. */
static float *unfold_window(const gx_cpu_row_loops *loops, const gx_conv *conv, const float *group,
                            int64_t image, int64_t top, int64_t left, float *to)
{
    const gx_window_axis *down = &conv->down;
    const gx_window_axis *across = &conv->across;
    int64_t pixel_step = conv->groups * conv->channels;
    int64_t row_step = across->input_size * pixel_step * down->dilation;
    int64_t run = across->kernel * conv->channels;
    const float *corner = gx_conv_pixel(conv, group, image, top, left, NULL);
    if (corner && conv->groups == 1 && across->dilation == 1 &&
        top + (down->kernel - 1) * down->dilation < down->input_size &&
        left + across->kernel <= across->input_size) {
        loops->copy_runs(corner, row_step, down->kernel, run, to);
        return to + down->kernel * run;
    }
    for (int64_t row = 0; row < down->kernel; row++) {
        for (int64_t tap = 0; tap < across->kernel; tap++, to += conv->channels) {
            const float *pixel = gx_conv_pixel(conv, group, image, top + row * down->dilation,
                                               left + tap * across->dilation, NULL);
            if (pixel) {
                memcpy(to, pixel, (size_t)conv->channels * sizeof *to);
            } else {
                memset(to, 0, (size_t)conv->channels * sizeof *to);
            }
        }
    }
    return to;
}

void gx_conv_unfold(const gx_cpu_loops *loops, const gx_conv *conv, const float *group,
                    gx_range pixels, float *rows)
{
    gx_conv_place at = gx_conv_place_of(conv, pixels.first);
    for (int64_t i = pixels.first; i < pixels.end; i++, gx_conv_advance(conv, &at)) {
        rows =
            unfold_window(loops->rows, conv, group, at.image, gx_window_start(&conv->down, at.row),
                          gx_window_start(&conv->across, at.column), rows);
    }
}
