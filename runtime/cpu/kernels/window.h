/* The axes of a window that slides over an image, for pools and convolutions. */
#ifndef GX_RUNTIME_CPU_KERNELS_WINDOW_H
#define GX_RUNTIME_CPU_KERNELS_WINDOW_H

#include "base/numbers.h"
#include "ops/params.h"
#include "runtime/cpu/kernels/range.h"

typedef struct {
    int64_t input_size, output_size;
    int64_t kernel, stride, dilation;
    int64_t pad_before, pad_after;
} gx_window_axis;

/* Of a window that slides over x and gives y. A negative `axis` gives one of size 1. */
static inline gx_window_axis gx_window_axis_of(const gx_window *window, const gx_tensor_type *x,
                                               const gx_tensor_type *y, int axis)
{
    if (axis < 0) {
        return (gx_window_axis){1, 1, 1, 1, 1, 0, 0};
    }
    return (gx_window_axis){
        .input_size = x->dims[2 + axis],
        .output_size = y->dims[2 + axis],
        .kernel = window->kernel[axis],
        .stride = window->strides[axis],
        .dilation = window->dilations[axis],
        .pad_before = window->pads_before[axis],
        .pad_after = window->pads_after[axis],
    };
}

/* Of `count` points that are `step` apart from `start`, those from `low` up to `high`. If there are
 * none, the range's end may be below its first. */
static inline gx_range gx_points_within(int64_t start, int64_t step, int64_t count, int64_t low,
                                        int64_t high)
{
    gx_range within = {0, count};
    if (start < low) {
        within.first = gx_divide_up(low - start, step);
    }
    if (start + (count - 1) * step >= high) {
        within.end = start < high ? gx_divide_up(high - start, step) : 0;
    }
    return within;
}

/* Where an output's first tap lands, which may be in the padding. */
static inline int64_t gx_window_start(const gx_window_axis *axis, int64_t output)
{
    return output * axis->stride - axis->pad_before;
}

/* The taps of one output that land on the input. */
static inline gx_range gx_window_taps(const gx_window_axis *axis, int64_t output)
{
    return gx_points_within(gx_window_start(axis, output), axis->dilation, axis->kernel, 0,
                            axis->input_size);
}

/* How many of one output's taps an average is divided by. */
static inline int64_t gx_window_counted_taps(const gx_window_axis *axis, int64_t output,
                                             bool count_padding)
{
    int64_t low = count_padding ? -axis->pad_before : 0;
    int64_t high = axis->input_size + (count_padding ? axis->pad_after : 0);
    gx_range taps =
        gx_points_within(gx_window_start(axis, output), axis->dilation, axis->kernel, low, high);
    return taps.end - taps.first;
}

#endif
