/* Our own convolutions, and their gradients. They are channels-last and have two axes. */
#ifndef GX_RUNTIME_CPU_KERNELS_CONV_H
#define GX_RUNTIME_CPU_KERNELS_CONV_H

#include "runtime/cpu/kernels/epilogue.h"
#include "runtime/cpu/kernels/window.h"

/* No size is 0. */
typedef struct {
    int64_t images;
    gx_window_axis down, across;
    int64_t groups;
    int64_t channels, filters; /* in each group */
    gx_cpu_finish finish;
    /* It gives another's input gradient. Input 1 is that one's weight, whose filters are this
     * one's channels and whose taps run the other way. Only Winograd's method takes such a one. */
    bool is_reversed;
} gx_conv;

static inline int64_t gx_conv_taps(const gx_conv *conv)
{
    return conv->down.kernel * conv->across.kernel;
}

/* Of the output, in all the images. */
static inline int64_t gx_conv_pixels(const gx_conv *conv)
{
    return conv->images * conv->down.output_size * conv->across.output_size;
}

/* Each window is the one pixel at its own place. */
bool gx_conv_is_pointwise(const gx_conv *conv);

/* A pixel of the output. */
typedef struct {
    int64_t image, row, column;
} gx_conv_place;

static inline gx_conv_place gx_conv_place_of(const gx_conv *conv, int64_t pixel)
{
    int64_t line = pixel / conv->across.output_size;
    return (gx_conv_place){line / conv->down.output_size, line % conv->down.output_size,
                           pixel % conv->across.output_size};
}

static inline void gx_conv_advance(const gx_conv *conv, gx_conv_place *at)
{
    if (++at->column == conv->across.output_size) {
        at->column = 0;
        at->row = at->row + 1 == conv->down.output_size ? 0 : at->row + 1;
        at->image += at->row == 0;
    }
}

/* Copies the windows of some pixels of the output into rows. `group` is a group's first channel. */
void gx_conv_unfold(const gx_cpu_loops *loops, const gx_conv *conv, const float *group,
                    gx_range pixels, float *rows);

/* The pixel at that place of an image of the input, or `outside`. */
static inline const float *gx_conv_pixel(const gx_conv *conv, const float *input, int64_t image,
                                         int64_t row, int64_t column, const float *outside)
{
    int64_t height = conv->down.input_size;
    int64_t width = conv->across.input_size;
    if (row < 0 || row >= height || column < 0 || column >= width) {
        return outside;
    }
    return input + ((image * height + row) * width + column) * conv->groups * conv->channels;
}

bool gx_conv_suits_depthwise(const gx_conv *conv);
gx_status gx_conv_plan_depthwise(gx_kernel *kernel, const gx_conv *conv, gx_error **error);
/* Of the weight. */
gx_status gx_conv_plan_depthwise_gradient(gx_kernel *kernel, const gx_conv *conv, gx_error **error);

/* The rest need the device's `products`. */
bool gx_conv_suits_winograd(const gx_conv *conv, bool fixed_weight);
gx_status gx_conv_plan_winograd(gx_kernel *kernel, const gx_conv *conv, gx_error **error);
/* Of the weight. It suits what Winograd's method suits with a weight that is not fixed. */
gx_status gx_conv_plan_winograd_gradient(gx_kernel *kernel, const gx_conv *conv, gx_error **error);

bool gx_conv_suits_unfolding(const gx_conv *conv);
gx_status gx_conv_plan_unfolded(gx_kernel *kernel, const gx_conv *conv, gx_error **error);

bool gx_conv_suits_folding(const gx_conv *conv);
gx_status gx_conv_plan_folded(gx_kernel *kernel, const gx_conv *conv, gx_error **error);

bool gx_conv_suits_weight_gradient(const gx_conv *conv);
gx_status gx_conv_plan_weight_gradient(gx_kernel *kernel, const gx_conv *conv, gx_error **error);

#endif
