/* The gradients of pools. Each window adds to the pixels that it covers, in loops that run along
 * the channels. Windows overlap, so an item is a band of channels of one whole sample.
 *
 * With channels first, the band is turned into channels last in the scratch memory, and its
 * gradient is turned back. Every image is treated as having three axes. */
#include "runtime/cpu/kernel.h"

#include "runtime/cpu/kernels/window.h"

#include <string.h>

enum {
    DEPTH,
    HEIGHT,
    WIDTH,
    AXES
};

enum {
    /* A cache line, and the widest vector. */
    BAND_MULTIPLE = 16
};

typedef struct {
    gx_window_axis axes[AXES];
    int64_t input_pixels, output_pixels; /* of one sample of the forward op */
    int64_t channels, band_channels;
    int64_t most_taps;
    bool is_max;
} gradient_plan;

/* Channels last, with `stride` floats from one pixel to the next. Only a max pool has x. */
typedef struct {
    const float *dy, *x;
    float *dx;
    int64_t channels, stride;
} band;

/* The scratch memory holds a window's offsets, and then the bands that were turned. */
static gx_cpu_window_taps list_taps(const gx_cpu_launch *launch, const band *part,
                                    const int64_t output[AXES])
{
    const gx_window_axis *axes = ((const gradient_plan *)launch->kernel->plan)->axes;
    gx_range taps[AXES];
    int64_t steps[AXES];
    int64_t corner = 0;
    int64_t stride = part->stride;
    for (int axis = AXES - 1; axis >= 0; axis--) {
        taps[axis] = gx_window_taps(&axes[axis], output[axis]);
        steps[axis] = axes[axis].dilation * stride;
        corner += gx_window_start(&axes[axis], output[axis]) * stride;
        stride *= axes[axis].input_size;
    }
    int64_t *offsets = launch->scratch;
    int64_t count = 0;
    for (int64_t d = taps[DEPTH].first; d < taps[DEPTH].end; d++) {
        for (int64_t h = taps[HEIGHT].first; h < taps[HEIGHT].end; h++) {
            for (int64_t w = taps[WIDTH].first; w < taps[WIDTH].end; w++) {
                offsets[count++] = corner + d * steps[DEPTH] + h * steps[HEIGHT] + w * steps[WIDTH];
            }
        }
    }
    return (gx_cpu_window_taps){offsets, count, part->channels};
}

static void give_window(const gx_cpu_launch *launch, const band *part, const int64_t output[AXES],
                        const float *dy)
{
    const gx_kernel *kernel = launch->kernel;
    const gradient_plan *plan = kernel->plan;
    gx_cpu_window_taps window = list_taps(launch, part, output);
    if (plan->is_max) {
        kernel->loops->training->give_to_maxima(&window, part->x, dy, part->dx);
        return;
    }
    const gx_pool_params *params = kernel->request->params;
    float divisor = 1;
    for (int axis = 0; axis < AXES; axis++) {
        divisor *= (float)gx_window_counted_taps(&plan->axes[axis], output[axis],
                                                 params->count_include_pad);
    }
    kernel->loops->training->give_to_all(&window, divisor, dy, part->dx);
}

static void clear_band(const gradient_plan *plan, const band *part)
{
    bool is_dense = part->channels == part->stride;
    int64_t run = part->channels * (is_dense ? plan->input_pixels : 1);
    for (int64_t pixel = 0; pixel < (is_dense ? 1 : plan->input_pixels); pixel++) {
        memset(part->dx + pixel * part->stride, 0, (size_t)run * sizeof(float));
    }
}

static void run_band(const gx_cpu_launch *launch, const band *part)
{
    const gradient_plan *plan = launch->kernel->plan;
    clear_band(plan, part);
    int64_t output[AXES] = {0};
    for (int64_t pixel = 0; pixel < plan->output_pixels; pixel++) {
        give_window(launch, part, output, part->dy + pixel * part->stride);
        for (int axis = AXES - 1; axis >= 0 && ++output[axis] == plan->axes[axis].output_size;
             axis--) {
            output[axis] = 0;
        }
    }
}

static void run_turned_band(const gx_cpu_launch *launch, const band *planes)
{
    const gradient_plan *plan = launch->kernel->plan;
    const gx_cpu_image_loops *loops = launch->kernel->loops->images;
    int64_t channels = planes->channels;
    float *dy = (float *)((int64_t *)launch->scratch + plan->most_taps);
    float *dx = dy + channels * plan->output_pixels;
    float *x = dx + channels * plan->input_pixels;
    loops->transpose(planes->dy, plan->output_pixels, dy, channels, channels, plan->output_pixels);
    if (plan->is_max) {
        loops->transpose(planes->x, plan->input_pixels, x, channels, channels, plan->input_pixels);
    }
    run_band(launch, &(band){dy, x, dx, channels, channels});
    loops->transpose(dx, channels, planes->dx, plan->input_pixels, plan->input_pixels, channels);
}

static void run_gradient(const gx_cpu_launch *launch, int64_t first, int64_t end)
{
    const gradient_plan *plan = launch->kernel->plan;
    bool last = launch->kernel->request->channels_last;
    int64_t bands = gx_divide_up(plan->channels, plan->band_channels);
    for (int64_t item = first; item < end; item++) {
        int64_t channel = item % bands * plan->band_channels;
        int64_t planes_before = item / bands * plan->channels + (last ? 0 : channel);
        int64_t in_dx = planes_before * plan->input_pixels + (last ? channel : 0);
        int64_t in_dy = planes_before * plan->output_pixels + (last ? channel : 0);
        band part = {
            .dy = (const float *)launch->inputs[0] + in_dy,
            .x = plan->is_max ? (const float *)launch->inputs[1] + in_dx : NULL,
            .dx = (float *)launch->output + in_dx,
            .channels = gx_min(plan->band_channels, plan->channels - channel),
            .stride = plan->channels,
        };
        (last ? run_band : run_turned_band)(launch, &part);
    }
}

/* With channels last, the widest that leave every thread an item. */
static int64_t choose_band_channels(const gx_kernel *kernel)
{
    const gx_tensor_type *x = &kernel->request->output;
    int64_t bands = gx_divide_up(kernel->device->thread_count, x->dims[0]);
    int64_t wanted = kernel->request->channels_last ? gx_divide_up(x->dims[1], bands) : 1;
    return gx_min(gx_round_up(wanted, BAND_MULTIPLE), x->dims[1]);
}

static gx_status plan_gradient(gx_kernel *kernel, bool is_max, gx_error **error)
{
    const gx_kernel_request *request = kernel->request;
    const gx_window *window = &((const gx_pool_params *)request->params)->window;
    const gx_tensor_type *x = &request->output;
    const gx_tensor_type *y = &request->inputs[0];
    if (gx_tensor_elements(y) == 0) {
        return gx_cpu_plan_by_reference(kernel, error);
    }
    gradient_plan *plan;
    GX_NEW_PLAN(kernel, plan, 1);
    *plan = (gradient_plan){
        .input_pixels = gx_tensor_span(x, 2, x->rank),
        .output_pixels = gx_tensor_span(y, 2, y->rank),
        .channels = x->dims[1],
        .band_channels = choose_band_channels(kernel),
        .most_taps = 1,
        .is_max = is_max,
    };
    for (int axis = 0; axis < AXES; axis++) {
        plan->axes[axis] = gx_window_axis_of(window, x, y, axis - (AXES - window->rank));
        plan->most_taps *= gx_min(plan->axes[axis].kernel, plan->axes[axis].input_size);
    }
    /* So that what follows the offsets starts a cache line. */
    plan->most_taps = gx_round_up(plan->most_taps, BAND_MULTIPLE);
    int64_t turned_pixels = plan->output_pixels + (is_max ? 2 : 1) * plan->input_pixels;
    int64_t turned_floats = request->channels_last ? 0 : turned_pixels * plan->band_channels;
    kernel->scratch_bytes =
        plan->most_taps * (int64_t)sizeof(int64_t) + turned_floats * (int64_t)sizeof(float);
    kernel->task = run_gradient;
    kernel->item_count = x->dims[0] * gx_divide_up(plan->channels, plan->band_channels);
    return GX_OK;
}

gx_status gx_cpu_plan_max_pool_gradient(gx_kernel *kernel, gx_error **error)
{
    return plan_gradient(kernel, true, error);
}

gx_status gx_cpu_plan_average_pool_gradient(gx_kernel *kernel, gx_error **error)
{
    return plan_gradient(kernel, false, error);
}
