/* channel_moments and channel_sums, in one pass and in double precision.
 *
 * Moments are summed about each channel's first element. That lies within sqrt(count) deviations of
 * the mean, so what cancels afterwards is far less than a double has to spare.
 *
 * Where a pixel's channels are neighbours, an item is a slice of the pixels, with sums of its own.
 * Otherwise it is a channel, and there is one slice. The common bytes hold doubles: the origins,
 * and then [slice, 2, channel]. */
#include "runtime/cpu/kernel.h"

#include <math.h>
#include <string.h>

enum {
    MIN_SLICE_PIXELS = 16
};

/* x is [runs, channels, run_length]. */
typedef struct {
    int64_t runs, channels, run_length;
    int64_t slices;
    bool has_dy;
} channels_plan;

static const float *x_of(const gx_cpu_launch *launch)
{
    const channels_plan *plan = launch->kernel->plan;
    return launch->inputs[plan->has_dy ? 1 : 0];
}

static gx_status choose_origins(const gx_cpu_launch *launch, gx_error **error)
{
    (void)error;
    const channels_plan *plan = launch->kernel->plan;
    double *origins = launch->common;
    for (int64_t channel = 0; channel < plan->channels; channel++) {
        if (plan->has_dy) {
            origins[channel] = ((const float *)launch->inputs[2])[channel];
        } else {
            float first = x_of(launch)[channel * plan->run_length];
            origins[channel] = isfinite(first) ? first : 0;
        }
    }
    return GX_OK;
}

/* From element `at` of the operands, which is in that channel. */
static gx_cpu_channel_terms terms_of(const gx_cpu_launch *launch, int64_t slice, int64_t channel,
                                     int64_t at)
{
    const channels_plan *plan = launch->kernel->plan;
    double *origins = (double *)launch->common + channel;
    double *plain = origins + (1 + 2 * slice) * plan->channels;
    const float *dy = plan->has_dy ? (const float *)launch->inputs[0] + at : NULL;
    return (gx_cpu_channel_terms){x_of(launch) + at, dy, origins, plain, plain + plan->channels};
}

static void sum_slices(const gx_cpu_launch *launch, int64_t first, int64_t end)
{
    const channels_plan *plan = launch->kernel->plan;
    for (int64_t slice = first; slice < end; slice++) {
        int64_t pixel = plan->runs * slice / plan->slices;
        int64_t pixels = plan->runs * (slice + 1) / plan->slices - pixel;
        gx_cpu_channel_terms terms = terms_of(launch, slice, 0, pixel * plan->channels);
        memset(terms.plain, 0, 2 * (size_t)plan->channels * sizeof(double));
        launch->kernel->loops->training->sum_pixels(&terms, pixels, plan->channels);
    }
}

static void sum_channels(const gx_cpu_launch *launch, int64_t first, int64_t end)
{
    const channels_plan *plan = launch->kernel->plan;
    for (int64_t run = 0; run < plan->runs; run++) {
        for (int64_t channel = first; channel < end; channel++) {
            gx_cpu_channel_terms terms =
                terms_of(launch, 0, channel, (run * plan->channels + channel) * plan->run_length);
            if (run == 0) {
                *terms.plain = *terms.products = 0;
            }
            launch->kernel->loops->training->sum_plane(&terms, plan->run_length);
        }
    }
}

/* As one item. */
static void join_slices(const gx_cpu_launch *launch, int64_t first, int64_t end)
{
    (void)first;
    (void)end;
    const channels_plan *plan = launch->kernel->plan;
    gx_cpu_channel_terms total = terms_of(launch, 0, 0, 0);
    for (int64_t slice = 1; slice < plan->slices; slice++) {
        const double *sums = terms_of(launch, slice, 0, 0).plain;
        for (int64_t i = 0; i < 2 * plan->channels; i++) {
            total.plain[i] += sums[i];
        }
    }
    float *output = launch->output;
    double count = (double)(plan->runs * plan->run_length);
    for (int64_t channel = 0; channel < plan->channels; channel++) {
        double plain = total.plain[channel];
        double products = total.products[channel];
        if (!plan->has_dy) {
            double shift = plain / count;
            double variance = products / count - shift * shift;
            plain = total.origins[channel] + shift;
            products = variance < 0 ? 0 : variance;
        }
        output[channel] = (float)plain;
        output[plan->channels + channel] = (float)products;
    }
}

static gx_status plan_channels(gx_kernel *kernel, bool has_dy, gx_error **error)
{
    const gx_tensor_type *x = &kernel->request->inputs[0];
    if (gx_tensor_elements(x) == 0) {
        return gx_cpu_plan_by_reference(kernel, error);
    }
    channels_plan *plan;
    GX_NEW_PLAN(kernel, plan, 1);
    plan->has_dy = has_dy;
    plan->channels = x->dims[1];
    plan->run_length = kernel->request->channels_last ? 1 : gx_tensor_span(x, 2, x->rank);
    plan->runs = gx_tensor_elements(x) / (plan->channels * plan->run_length);
    if (plan->run_length == 1) {
        plan->slices =
            gx_min(kernel->device->thread_count, gx_divide_up(plan->runs, MIN_SLICE_PIXELS));
        kernel->task = sum_slices;
        kernel->item_count = plan->slices;
    } else {
        plan->slices = 1;
        kernel->task = sum_channels;
        kernel->item_count = plan->channels;
    }
    kernel->prelude = choose_origins;
    kernel->after = (gx_cpu_phase){join_slices, 1};
    kernel->common_bytes = (1 + 2 * plan->slices) * plan->channels * (int64_t)sizeof(double);
    return GX_OK;
}

gx_status gx_cpu_plan_channel_moments(gx_kernel *kernel, gx_error **error)
{
    return plan_channels(kernel, false, error);
}

gx_status gx_cpu_plan_channel_sums(gx_kernel *kernel, gx_error **error)
{
    return plan_channels(kernel, true, error);
}
