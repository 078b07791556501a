/* A depthwise convolution's weight gradient. An item is a slice of the rows of dy, whose sums are
 * made in the scratch memory as [taps, channels]. */
#include "runtime/cpu/kernels/conv.h"

#include "runtime/cpu/kernels/slices.h"

#include <string.h>

enum {
    /* A row of this many stays in the first cache for all its taps. */
    BAND_CHANNELS = 64
};

/* Some channels of a row of dy, and of the row of x that one row of the taps reads. */
static void add_taps(const gx_cpu_launch *launch, const float *dy, const float *x, float *sums,
                     int64_t channels)
{
    const gx_conv *conv = launch->kernel->plan;
    const gx_window_axis *across = &conv->across;
    for (int64_t tap = 0; tap < across->kernel; tap++) {
        int64_t start = tap * across->dilation - across->pad_before;
        gx_range columns =
            gx_points_within(start, across->stride, across->output_size, 0, across->input_size);
        if (columns.first < columns.end) {
            gx_cpu_pixel_pairs pairs = {
                .dy = dy + columns.first * conv->groups,
                .dy_step = conv->groups,
                .x = x + (start + columns.first * across->stride) * conv->groups,
                .x_step = across->stride * conv->groups,
                .count = columns.end - columns.first,
            };
            launch->kernel->loops->training->add_products(&pairs, sums + tap * conv->groups,
                                                          channels);
        }
    }
}

static void add_row(const gx_cpu_launch *launch, int64_t line)
{
    const gx_conv *conv = launch->kernel->plan;
    int64_t image = line / conv->down.output_size;
    int64_t top = gx_window_start(&conv->down, line % conv->down.output_size);
    gx_range taps = gx_window_taps(&conv->down, line % conv->down.output_size);
    const float *dy =
        (const float *)launch->inputs[0] + line * conv->across.output_size * conv->groups;
    for (int64_t channel = 0; channel < conv->groups; channel += BAND_CHANNELS) {
        for (int64_t tap = taps.first; tap < taps.end; tap++) {
            const float *x = gx_conv_pixel(conv, launch->inputs[1], image,
                                           top + tap * conv->down.dilation, 0, NULL);
            float *sums = (float *)launch->scratch + tap * conv->across.kernel * conv->groups;
            add_taps(launch, dy + channel, x + channel, sums + channel,
                     gx_min(BAND_CHANNELS, conv->groups - channel));
        }
    }
}

static void run_gradient(const gx_cpu_launch *launch, int64_t first, int64_t end)
{
    const gx_kernel *kernel = launch->kernel;
    const gx_conv *conv = kernel->plan;
    int64_t lines = conv->images * conv->down.output_size;
    int64_t taps = gx_conv_taps(conv);
    for (int64_t slice = first; slice < end; slice++) {
        memset(launch->scratch, 0, (size_t)kernel->scratch_bytes);
        for (int64_t line = lines * slice / kernel->slice_count;
             line < lines * (slice + 1) / kernel->slice_count; line++) {
            add_row(launch, line);
        }
        kernel->loops->images->transpose(launch->scratch, conv->groups,
                                         gx_cpu_slice_sums(launch, slice), taps, taps,
                                         conv->groups);
    }
}

gx_status gx_conv_plan_depthwise_gradient(gx_kernel *kernel, const gx_conv *conv, gx_error **error)
{
    (void)error;
    gx_conv *plan;
    GX_NEW_PLAN(kernel, plan, 1);
    *plan = *conv;
    gx_cpu_plan_slices(kernel, conv->images * conv->down.output_size, 1);
    kernel->task = run_gradient;
    kernel->item_count = kernel->slice_count;
    kernel->scratch_bytes = gx_tensor_bytes(&kernel->request->output);
    return GX_OK;
}
