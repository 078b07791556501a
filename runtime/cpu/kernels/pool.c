/* Pooling. With channels last, an item is a row of the output, and loops run along the channels.
 *
 * Otherwise an item is a plane: one channel of one sample. Each tap of the window is applied to the
 * whole output plane in turn, so that the inner loop runs along a row and never tests for padding.
 * Every plane is treated as having three axes. */
#include "runtime/cpu/kernel.h"

#include "runtime/cpu/kernels/window.h"

#include <math.h>

enum {
    DEPTH,
    HEIGHT,
    WIDTH,
    AXES
};

typedef struct {
    gx_window_axis axes[AXES];
    float divisors[]; /* of an average, for each element of an output plane */
} pool_plan;

/* The outputs for which one tap lands on the input, and where it lands for output 0. */
typedef struct {
    gx_range outputs;
    int64_t start;
} tap_reach;

static tap_reach reach_of(const gx_window_axis *axis, int64_t tap)
{
    int64_t start = tap * axis->dilation - axis->pad_before;
    gx_range outputs =
        gx_points_within(start, axis->stride, axis->output_size, 0, axis->input_size);
    return (tap_reach){outputs, start};
}

static void apply_tap(const gx_window_axis *axes, const tap_reach *reach, gx_cpu_tap_loop *loop,
                      const float *x, float *y)
{
    gx_range columns = reach[WIDTH].outputs;
    if (columns.first >= columns.end) {
        return;
    }
    int64_t from_column = reach[WIDTH].start + columns.first * axes[WIDTH].stride;
    for (int64_t d = reach[DEPTH].outputs.first; d < reach[DEPTH].outputs.end; d++) {
        int64_t from_d = reach[DEPTH].start + d * axes[DEPTH].stride;
        for (int64_t h = reach[HEIGHT].outputs.first; h < reach[HEIGHT].outputs.end; h++) {
            int64_t from_h = reach[HEIGHT].start + h * axes[HEIGHT].stride;
            int64_t from_row = from_d * axes[HEIGHT].input_size + from_h;
            int64_t to_row = d * axes[HEIGHT].output_size + h;
            loop(x + from_row * axes[WIDTH].input_size + from_column, axes[WIDTH].stride,
                 y + to_row * axes[WIDTH].output_size + columns.first, columns.end - columns.first);
        }
    }
}

static int64_t output_plane_size(const gx_window_axis *axes)
{
    return axes[DEPTH].output_size * axes[HEIGHT].output_size * axes[WIDTH].output_size;
}

/* Gives the output plane. */
static float *pool_plane(const gx_cpu_launch *launch, int64_t plane, gx_cpu_tap_loop *loop,
                         float initial)
{
    const pool_plan *plan = launch->kernel->plan;
    const gx_window_axis *axes = plan->axes;
    int64_t input_size = axes[DEPTH].input_size * axes[HEIGHT].input_size * axes[WIDTH].input_size;
    int64_t output_size = output_plane_size(axes);
    const float *x = (const float *)launch->inputs[0] + plane * input_size;
    float *y = (float *)launch->output + plane * output_size;
    for (int64_t i = 0; i < output_size; i++) {
        y[i] = initial;
    }
    tap_reach reach[AXES];
    for (int64_t d = 0; d < axes[DEPTH].kernel; d++) {
        reach[DEPTH] = reach_of(&axes[DEPTH], d);
        for (int64_t h = 0; h < axes[HEIGHT].kernel; h++) {
            reach[HEIGHT] = reach_of(&axes[HEIGHT], h);
            for (int64_t w = 0; w < axes[WIDTH].kernel; w++) {
                reach[WIDTH] = reach_of(&axes[WIDTH], w);
                apply_tap(axes, reach, loop, x, y);
            }
        }
    }
    return y;
}

static void run_max_pool(const gx_cpu_launch *launch, int64_t first, int64_t end)
{
    for (int64_t plane = first; plane < end; plane++) {
        pool_plane(launch, plane, launch->kernel->loops->images->max_tap, -INFINITY);
    }
}

static void run_average_pool(const gx_cpu_launch *launch, int64_t first, int64_t end)
{
    const pool_plan *plan = launch->kernel->plan;
    int64_t size = output_plane_size(plan->axes);
    for (int64_t plane = first; plane < end; plane++) {
        float *y = pool_plane(launch, plane, launch->kernel->loops->images->sum_tap, 0);
        for (int64_t i = 0; i < size; i++) {
            y[i] /= plan->divisors[i];
        }
    }
}

static void pool_rows(const gx_cpu_launch *launch, int64_t first, int64_t end, bool averages)
{
    const pool_plan *plan = launch->kernel->plan;
    const gx_cpu_image_loops *loops = launch->kernel->loops->images;
    const gx_window_axis *down = &plan->axes[HEIGHT];
    const gx_window_axis *across = &plan->axes[WIDTH];
    int64_t channels = launch->kernel->request->output.dims[1];
    int64_t line = across->input_size * channels;
    for (int64_t item = first; item < end; item++) {
        int64_t row = item % down->output_size;
        gx_range rows = gx_window_taps(down, row);
        int64_t top = item / down->output_size * down->input_size + gx_window_start(down, row) +
                      rows.first * down->dilation;
        for (int64_t column = 0; column < across->output_size; column++) {
            gx_range columns = gx_window_taps(across, column);
            int64_t left = gx_window_start(across, column) + columns.first * across->dilation;
            gx_cpu_patch patch = {(const float *)launch->inputs[0] + top * line + left * channels,
                                  rows.end - rows.first, line * down->dilation,
                                  columns.end - columns.first, channels * across->dilation};
            float *y = (float *)launch->output + (item * across->output_size + column) * channels;
            if (averages) {
                loops->mean_patch(&patch, plan->divisors[row * across->output_size + column], y,
                                  channels);
            } else {
                loops->max_patch(&patch, y, channels);
            }
        }
    }
}

static void run_max_rows(const gx_cpu_launch *launch, int64_t first, int64_t end)
{
    pool_rows(launch, first, end, false);
}

static void run_average_rows(const gx_cpu_launch *launch, int64_t first, int64_t end)
{
    pool_rows(launch, first, end, true);
}

static gx_status plan_pool(gx_kernel *kernel, gx_cpu_task *task, int64_t divisor_count)
{
    const gx_kernel_request *request = kernel->request;
    const gx_pool_params *params = request->params;
    const gx_window *window = &params->window;
    GX_KEEP(kernel->plan, malloc(sizeof(pool_plan) + (size_t)divisor_count * sizeof(float)));
    pool_plan *plan = kernel->plan;
    for (int axis = 0; axis < AXES; axis++) {
        plan->axes[axis] = gx_window_axis_of(window, &request->inputs[0], &request->output,
                                             axis - (AXES - window->rank));
    }
    kernel->task = task;
    kernel->item_count =
        request->output.dims[0] * request->output.dims[request->channels_last ? 2 : 1];
    return GX_OK;
}

gx_status gx_cpu_plan_max_pool(gx_kernel *kernel, gx_error **error)
{
    (void)error;
    return plan_pool(kernel, kernel->request->channels_last ? run_max_rows : run_max_pool, 0);
}

static bool window_is_whole_plane(const gx_kernel_request *request, const gx_window *window)
{
    for (int axis = 0; axis < window->rank; axis++) {
        if (window->kernel[axis] != request->inputs[0].dims[2 + axis] ||
            request->output.dims[2 + axis] != 1 || window->dilations[axis] != 1 ||
            window->pads_before[axis] != 0) {
            return false;
        }
    }
    return true;
}

gx_status gx_cpu_plan_average_pool(gx_kernel *kernel, gx_error **error)
{
    const gx_kernel_request *request = kernel->request;
    const gx_pool_params *params = request->params;
    if (window_is_whole_plane(request, &params->window)) {
        return gx_cpu_plan_global_average_pool(kernel, error);
    }
    int64_t size = gx_tensor_span(&request->output, 2, request->output.rank);
    GX_TRY(plan_pool(kernel, request->channels_last ? run_average_rows : run_average_pool, size));
    pool_plan *plan = kernel->plan;
    for (int64_t i = 0; i < size; i++) {
        int64_t rest = i;
        plan->divisors[i] = 1;
        for (int axis = AXES - 1; axis >= 0; axis--) {
            const gx_window_axis *along = &plan->axes[axis];
            plan->divisors[i] *= (float)gx_window_counted_taps(along, rest % along->output_size,
                                                               params->count_include_pad);
            rest /= along->output_size;
        }
    }
    return GX_OK;
}
