/* A convolution in which each channel has one filter of its own. An item is a row of the output.
 *
 * The weight is packed as [taps, channels], and then one pixel of zeros for the padding. */
#include "runtime/cpu/kernels/conv.h"

#include <string.h>

enum {
    MOST_SOURCES = 512
};

static int64_t span_of(const gx_window_axis *axis)
{
    return (GX_CPU_DEPTHWISE_PIXELS - 1) * axis->stride + (axis->kernel - 1) * axis->dilation + 1;
}

bool gx_conv_suits_depthwise(const gx_conv *conv)
{
    return conv->channels == 1 && conv->filters == 1 && conv->across.stride <= MOST_SOURCES &&
           span_of(&conv->across) <= MOST_SOURCES / conv->down.kernel;
}

static void run_row(const gx_cpu_launch *launch, const gx_conv *conv, int64_t item)
{
    const gx_kernel *kernel = launch->kernel;
    const gx_window_axis *across = &conv->across;
    const float *zeros = gx_cpu_packed(launch) + gx_conv_taps(conv) * conv->groups;
    const float *sources[MOST_SOURCES];
    int64_t image = item / conv->down.output_size;
    int64_t top = gx_window_start(&conv->down, item % conv->down.output_size);
    gx_cpu_depthwise_run run = {
        .sources = sources,
        .rows = conv->down.kernel,
        .span = span_of(across),
        .kernel = across->kernel,
        .stride = across->stride,
        .dilation = across->dilation,
        .weights = gx_cpu_packed(launch),
        .bias = gx_cpu_bias(launch, 0),
        .channels = conv->groups,
    };
    for (int64_t column = 0; column < across->output_size; column += run.pixels) {
        int64_t left = gx_window_start(across, column);
        for (int64_t row = 0; row < run.rows; row++) {
            const float *line = gx_conv_pixel(conv, launch->inputs[0], image,
                                              top + row * conv->down.dilation, 0, NULL);
            uint64_t width = line ? (uint64_t)across->input_size : 0;
            for (int64_t i = 0; i < run.span; i++) {
                sources[row * run.span + i] =
                    (uint64_t)(left + i) < width ? line + (left + i) * run.channels : zeros;
            }
        }
        int64_t at = (item * across->output_size + column) * run.channels;
        run.pixels = gx_min(GX_CPU_DEPTHWISE_PIXELS, across->output_size - column);
        run.output = (float *)launch->output + at;
        kernel->loops->images->depthwise(&run);
        gx_cpu_finish_range(launch, &conv->finish, at, run.pixels * run.channels);
    }
}

static void run_depthwise(const gx_cpu_launch *launch, int64_t first, int64_t end)
{
    const gx_conv conv = *(const gx_conv *)launch->kernel->plan;
    for (int64_t item = first; item < end; item++) {
        run_row(launch, &conv, item);
    }
}

/* As one item. */
static void pack_taps(const gx_kernel *kernel, const void *weight, float *packed, int64_t first,
                      int64_t end)
{
    (void)first;
    (void)end;
    const gx_conv *conv = kernel->plan;
    int64_t taps = gx_conv_taps(conv);
    kernel->loops->images->transpose(weight, taps, packed, conv->groups, conv->groups, taps);
    memset(packed + taps * conv->groups, 0, (size_t)conv->groups * sizeof *packed);
}

gx_status gx_conv_plan_depthwise(gx_kernel *kernel, const gx_conv *conv, gx_error **error)
{
    gx_conv *plan;
    GX_NEW_PLAN(kernel, plan, 1);
    *plan = *conv;
    kernel->task = run_depthwise;
    kernel->item_count = conv->images * conv->down.output_size;
    return gx_cpu_plan_packing(kernel, pack_taps, 1, (gx_conv_taps(conv) + 1) * conv->groups,
                               error);
}
