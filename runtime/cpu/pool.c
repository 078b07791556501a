/* Pooling. An item is a plane: one channel of one sample.
 *
 * Each tap of the window is applied to the whole output plane in turn, so that the inner loop runs
 * along a row and never tests for padding. Every plane is treated as having three axes. */
#include "runtime/cpu/kernel.h"

#include "base/numbers.h"

#include <math.h>

enum {
    DEPTH,
    HEIGHT,
    WIDTH,
    AXES
};

typedef struct {
    int64_t input_size, output_size;
    int64_t kernel, stride, dilation;
    int64_t pad_before, pad_after;
} pool_axis;

typedef struct {
    pool_axis axes[AXES];
    float divisors[]; /* of an average, for each element of an output plane */
} pool_plan;

typedef struct {
    int64_t first;
    int64_t end;
} range;

/* Of `count` points that are `step` apart from `start`, those from `low` up to `high`. */
static range points_within(int64_t start, int64_t step, int64_t count, int64_t low, int64_t high)
{
    range within = {0, count};
    if (start < low) {
        within.first = gx_divide_up(low - start, step);
    }
    if (start + (count - 1) * step >= high) {
        within.end = start < high ? gx_divide_up(high - start, step) : 0;
    }
    return within;
}

/* The outputs for which one tap lands on the input, and where it lands for output 0. */
typedef struct {
    range outputs;
    int64_t start;
} tap_reach;

static tap_reach reach_of(const pool_axis *axis, int64_t tap)
{
    int64_t start = tap * axis->dilation - axis->pad_before;
    range outputs = points_within(start, axis->stride, axis->output_size, 0, axis->input_size);
    return (tap_reach){outputs, start};
}

static void apply_tap(const pool_axis *axes, const tap_reach *reach, gx_cpu_pool_loop *loop,
                      const float *x, float *y)
{
    range columns = reach[WIDTH].outputs;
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

static int64_t output_plane_size(const pool_axis *axes)
{
    return axes[DEPTH].output_size * axes[HEIGHT].output_size * axes[WIDTH].output_size;
}

/* Gives the output plane. */
static float *pool_plane(const gx_cpu_launch *launch, int64_t plane, gx_cpu_pool_loop *loop,
                         float initial)
{
    const pool_plan *plan = launch->kernel->plan;
    const pool_axis *axes = plan->axes;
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
        pool_plane(launch, plane, launch->kernel->loops->pool_max, -INFINITY);
    }
}

static void run_average_pool(const gx_cpu_launch *launch, int64_t first, int64_t end)
{
    const pool_plan *plan = launch->kernel->plan;
    int64_t size = output_plane_size(plan->axes);
    for (int64_t plane = first; plane < end; plane++) {
        float *y = pool_plane(launch, plane, launch->kernel->loops->pool_sum, 0);
        for (int64_t i = 0; i < size; i++) {
            y[i] /= plan->divisors[i];
        }
    }
}

static gx_status plan_pool(gx_kernel *kernel, gx_cpu_task *task, int64_t divisor_count)
{
    const gx_kernel_request *request = &kernel->request;
    const gx_pool_params *params = request->params;
    const gx_window *window = &params->window;
    GX_KEEP(kernel->plan, malloc(sizeof(pool_plan) + (size_t)divisor_count * sizeof(float)));
    pool_plan *plan = kernel->plan;
    for (int axis = 0; axis < AXES; axis++) {
        int own = axis - (AXES - window->rank);
        plan->axes[axis] = (pool_axis){1, 1, 1, 1, 1, 0, 0};
        if (own >= 0) {
            plan->axes[axis] = (pool_axis){
                .input_size = request->inputs[0].dims[2 + own],
                .output_size = request->output.dims[2 + own],
                .kernel = window->kernel[own],
                .stride = window->strides[own],
                .dilation = window->dilations[own],
                .pad_before = window->pads_before[own],
                .pad_after = window->pads_after[own],
            };
        }
    }
    kernel->task = task;
    kernel->item_count = gx_tensor_span(&request->output, 0, 2);
    return GX_OK;
}

gx_status gx_cpu_plan_max_pool(gx_kernel *kernel, gx_error **error)
{
    (void)error;
    return plan_pool(kernel, run_max_pool, 0);
}

static int64_t counted_taps(const pool_axis *axis, int64_t output, bool count_padding)
{
    int64_t low = count_padding ? -axis->pad_before : 0;
    int64_t high = axis->input_size + (count_padding ? axis->pad_after : 0);
    range taps = points_within(output * axis->stride - axis->pad_before, axis->dilation,
                               axis->kernel, low, high);
    return taps.end - taps.first;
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
    const gx_kernel_request *request = &kernel->request;
    const gx_pool_params *params = request->params;
    if (window_is_whole_plane(request, &params->window)) {
        return gx_cpu_plan_global_average_pool(kernel, error);
    }
    int64_t size = gx_tensor_span(&request->output, 2, request->output.rank);
    GX_TRY(plan_pool(kernel, run_average_pool, size));
    pool_plan *plan = kernel->plan;
    for (int64_t i = 0; i < size; i++) {
        int64_t rest = i;
        plan->divisors[i] = 1;
        for (int axis = AXES - 1; axis >= 0; axis--) {
            const pool_axis *along = &plan->axes[axis];
            plan->divisors[i] *=
                (float)counted_taps(along, rest % along->output_size, params->count_include_pad);
            rest /= along->output_size;
        }
    }
    return GX_OK;
}

static void run_global_average_pool(const gx_cpu_launch *launch, int64_t first, int64_t end)
{
    const gx_tensor_type *input = &launch->kernel->request.inputs[0];
    int64_t size = gx_tensor_span(input, 2, input->rank);
    const float *x = launch->inputs[0];
    float *y = launch->output;
    for (int64_t plane = first; plane < end; plane++) {
        y[plane] = (float)(launch->kernel->loops->sum(x + plane * size, size) / (double)size);
    }
}

gx_status gx_cpu_plan_global_average_pool(gx_kernel *kernel, gx_error **error)
{
    (void)error;
    kernel->task = run_global_average_pool;
    kernel->item_count = gx_tensor_elements(&kernel->request.output);
    return GX_OK;
}
