/* Choosing how a convolution or its gradient runs: in one of conv.h's ways, or by oneDNN. */
#include "runtime/cpu/kernels/conv.h"

#include <math.h>
#include <string.h>

enum {
    /* Each weight must be used about this often to repay reordering it. */
    MIN_POSITIONS_TO_REORDER = 64
};

/* For this task and the next, an item is an element of the output and the plan is its finish. */
static void finish_elements(const gx_cpu_launch *launch, int64_t first, int64_t end)
{
    gx_cpu_finish_range(launch, launch->kernel->plan, first, end - first);
}

/* With an empty input every sum is empty. */
static void fill_with_bias(const gx_cpu_launch *launch, int64_t first, int64_t end)
{
    const gx_kernel_request *request = launch->kernel->request;
    const gx_tensor_type *output = &request->output;
    const float *bias = gx_cpu_bias(launch, 0);
    int64_t run = request->channels_last ? 1 : gx_tensor_span(output, 2, output->rank);
    float *y = launch->output;
    for (int64_t i = first; i < end; i++) {
        y[i] = bias ? bias[i / run % output->dims[1]] : 0;
    }
    finish_elements(launch, first, end);
}

/* With channels first, oneDNN unfolds the input and multiplies matrices. Its own blocked layouts
 * are up to twice as fast even after the reorders, and several times for a depthwise convolution.
 * They lose where there is nothing to unfold, and where the weights are large, little used and not
 * fixed. */
static bool reordering_pays(const gx_kernel_request *request, const gx_conv_params *params)
{
    const gx_tensor_type *output = &request->output;
    const gx_window *window = &params->window;
    bool unfolds = false;
    for (int axis = 0; axis < window->rank; axis++) {
        unfolds = unfolds || window->kernel[axis] > 1 ||
                  output->dims[2 + axis] != request->inputs[0].dims[2 + axis];
    }
    int64_t positions = gx_tensor_elements(output) / output->dims[1];
    return params->groups > 1 ||
           (unfolds && (request->fixed_weight || positions >= MIN_POSITIONS_TO_REORDER));
}

static gx_onednn_array array_of(const gx_kernel_request *request, const gx_tensor_type *type,
                                bool may_reorder)
{
    gx_onednn_array array = gx_onednn_dense(type, may_reorder);
    if (request->channels_last) {
        array.strides[1] = 1;
        array.strides[2] = type->dims[3] * type->dims[1];
        array.strides[3] = type->dims[1];
    }
    return array;
}

/* oneDNN gives the groups an axis of their own. */
static gx_onednn_array with_groups(gx_onednn_array weights, int64_t groups)
{
    if (groups > 1) {
        for (int axis = weights.rank++; axis > 0; axis--) {
            weights.dims[axis] = weights.dims[axis - 1];
            weights.strides[axis] = weights.strides[axis - 1];
        }
        weights.dims[0] = groups;
        weights.dims[1] /= groups;
        weights.strides[0] *= weights.dims[1];
    }
    return weights;
}

static gx_status plan_elsewhere(gx_kernel *kernel, const gx_cpu_finish *finish, gx_error **error)
{
    const gx_kernel_request *request = kernel->request;
    const gx_conv_params *params = request->params;
    gx_cpu_finish *plan;
    GX_NEW_PLAN(kernel, plan, 1);
    *plan = *finish;
    bool is_empty = gx_tensor_elements(&request->inputs[0]) == 0;
    if (is_empty || request->epilogue.adds_residual || finish->clamps || finish->function) {
        kernel->task = is_empty ? fill_with_bias : finish_elements;
        kernel->item_count = gx_tensor_elements(&request->output);
    }
    if (is_empty) {
        return GX_OK;
    }
    bool reorder = !request->channels_last && reordering_pays(request, params);
    gx_onednn_array weights =
        array_of(request, &request->inputs[1], reorder || request->channels_last);
    gx_onednn_problem problem = {
        .source = array_of(request, &request->inputs[0], reorder),
        .weights = with_groups(weights, params->groups),
        .result = array_of(request, &request->output, reorder),
        .window = &params->window,
    };
    if (request->input_count > 2) {
        problem.bias = gx_onednn_dense(&request->inputs[2], false);
    }
    return gx_cpu_plan_onednn(kernel, &problem, error);
}

/* From the forward op's x and y, which have two spatial axes. */
static gx_conv conv_of(const gx_conv_params *params, const gx_tensor_type *x,
                       const gx_tensor_type *y)
{
    return (gx_conv){
        .images = y->dims[0],
        .down = gx_window_axis_of(&params->window, x, y, 0),
        .across = gx_window_axis_of(&params->window, x, y, 1),
        .groups = params->groups,
        .channels = x->dims[1] / params->groups,
        .filters = y->dims[1] / params->groups,
        .finish = {-INFINITY, INFINITY},
    };
}

gx_status gx_cpu_plan_conv(gx_kernel *kernel, gx_error **error)
{
    const gx_kernel_request *request = kernel->request;
    gx_cpu_finish finish;
    GX_TRY(gx_cpu_plan_activation(kernel, &finish, error));
    if (!request->channels_last || gx_tensor_elements(&request->inputs[0]) == 0) {
        return plan_elsewhere(kernel, &finish, error);
    }
    gx_conv conv = conv_of(request->params, &request->inputs[0], &request->output);
    conv.finish = finish;
    kernel->work = gx_cpu_work_of_sums(kernel, gx_conv_taps(&conv) * conv.channels);
    if (gx_conv_suits_depthwise(&conv)) {
        return gx_conv_plan_depthwise(kernel, &conv, error);
    }
    if (kernel->device->products && gx_conv_suits_winograd(&conv, request->fixed_weight)) {
        return gx_conv_plan_winograd(kernel, &conv, error);
    }
    if (kernel->device->products && gx_conv_suits_unfolding(&conv)) {
        return gx_conv_plan_unfolded(kernel, &conv, error);
    }
    return plan_elsewhere(kernel, &finish, error);
}

/* Gradients */

/* An item is an element of the output. */
static void fill_with_zeros(const gx_cpu_launch *launch, int64_t first, int64_t end)
{
    memset((float *)launch->output + first, 0, (size_t)(end - first) * sizeof(float));
}

static bool has_empty_input(const gx_kernel_request *request)
{
    return gx_tensor_elements(&request->inputs[0]) == 0 ||
           gx_tensor_elements(&request->inputs[1]) == 0;
}

static bool gradient_may_be_ours(const gx_kernel_request *request)
{
    return request->channels_last && !has_empty_input(request);
}

static gx_status plan_gradient_elsewhere(gx_kernel *kernel, gx_onednn_pass pass, gx_error **error)
{
    const gx_kernel_request *request = kernel->request;
    const gx_conv_params *params = request->params;
    if (has_empty_input(request)) {
        kernel->task = fill_with_zeros;
        kernel->item_count = gx_tensor_elements(&request->output);
        return GX_OK;
    }
    bool makes_weights = pass == GX_ONEDNN_WEIGHT_GRADIENT;
    gx_onednn_problem problem = {
        .source = array_of(request, &request->inputs[0], true),
        .weights = array_of(request, &request->inputs[1], true),
        .result = array_of(request, &request->output, true),
        .window = &params->window,
        .pass = pass,
    };
    gx_onednn_array *weights = makes_weights ? &problem.result : &problem.weights;
    *weights = with_groups(*weights, params->groups);
    return gx_cpu_plan_onednn(kernel, &problem, error);
}

/* For a stride of 1. The padding may come out negative. */
static gx_window_axis reversed_axis(gx_window_axis axis)
{
    int64_t reach = (axis.kernel - 1) * axis.dilation;
    return (gx_window_axis){axis.output_size,      axis.input_size, axis.kernel,
                            axis.stride,           axis.dilation,   reach - axis.pad_before,
                            reach - axis.pad_after};
}

static gx_conv reversed(const gx_conv *conv)
{
    return (gx_conv){conv->images,
                     reversed_axis(conv->down),
                     reversed_axis(conv->across),
                     conv->groups,
                     conv->filters,
                     conv->channels,
                     conv->finish,
                     .is_reversed = true};
}

gx_status gx_cpu_plan_conv_input_gradient(gx_kernel *kernel, gx_error **error)
{
    const gx_kernel_request *request = kernel->request;
    if (kernel->device->products && gradient_may_be_ours(request)) {
        gx_conv conv = conv_of(request->params, &request->output, &request->inputs[0]);
        gx_conv backwards = reversed(&conv);
        kernel->work = gx_cpu_work_of_sums(kernel, gx_conv_taps(&conv) * conv.filters);
        if (gx_conv_suits_winograd(&backwards, request->fixed_weight)) {
            return gx_conv_plan_winograd(kernel, &backwards, error);
        }
        if (gx_conv_suits_folding(&conv)) {
            return gx_conv_plan_folded(kernel, &conv, error);
        }
    }
    return plan_gradient_elsewhere(kernel, GX_ONEDNN_INPUT_GRADIENT, error);
}

gx_status gx_cpu_plan_conv_weight_gradient(gx_kernel *kernel, gx_error **error)
{
    const gx_kernel_request *request = kernel->request;
    if (gradient_may_be_ours(request)) {
        gx_conv conv = conv_of(request->params, &request->inputs[1], &request->inputs[0]);
        kernel->work = gx_cpu_work_of_sums(kernel, gx_conv_pixels(&conv));
        if (gx_conv_suits_depthwise(&conv)) {
            return gx_conv_plan_depthwise_gradient(kernel, &conv, error);
        }
        if (kernel->device->products && gx_conv_suits_winograd(&conv, false)) {
            return gx_conv_plan_winograd_gradient(kernel, &conv, error);
        }
        if (kernel->device->products && gx_conv_suits_weight_gradient(&conv)) {
            return gx_conv_plan_weight_gradient(kernel, &conv, error);
        }
    }
    return plan_gradient_elsewhere(kernel, GX_ONEDNN_WEIGHT_GRADIENT, error);
}
