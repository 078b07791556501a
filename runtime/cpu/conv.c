/* Convolution, by oneDNN. */
#include "runtime/cpu/kernel.h"

enum {
    /* Each weight must be used about this often to repay reordering it. */
    MIN_POSITIONS_TO_REORDER = 64
};

/* With an empty input every sum is empty. An item is a plane of the output. */
static void fill_with_bias(const gx_cpu_launch *launch, int64_t first, int64_t end)
{
    const gx_kernel_request *request = &launch->kernel->request;
    const float *bias = request->input_count > 2 ? launch->inputs[2] : NULL;
    int64_t size = gx_tensor_span(&request->output, 2, request->output.rank);
    float *y = launch->output;
    for (int64_t plane = first; plane < end; plane++) {
        float value = bias ? bias[plane % request->output.dims[1]] : 0;
        for (int64_t i = 0; i < size; i++) {
            y[plane * size + i] = value;
        }
    }
}

/* In our layout oneDNN unfolds the input and multiplies matrices. Its own blocked layouts are up to
 * twice as fast even after the reorders, and several times for a depthwise convolution. They lose
 * where there is nothing to unfold, and where the weights are large but little used. */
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
    return params->groups > 1 || (unfolds && positions >= MIN_POSITIONS_TO_REORDER);
}

/* oneDNN gives the groups an axis of their own. */
static gx_tensor_type grouped_weights(const gx_tensor_type *weights, int64_t groups)
{
    if (groups == 1) {
        return *weights;
    }
    gx_tensor_type grouped = {GX_F32, weights->rank + 1, {groups, weights->dims[0] / groups}};
    for (int axis = 1; axis < weights->rank; axis++) {
        grouped.dims[axis + 1] = weights->dims[axis];
    }
    return grouped;
}

gx_status gx_cpu_plan_conv(gx_kernel *kernel, gx_error **error)
{
    const gx_kernel_request *request = &kernel->request;
    const gx_conv_params *params = request->params;
    if (gx_tensor_elements(&request->inputs[0]) == 0) {
        kernel->task = fill_with_bias;
        kernel->item_count = gx_tensor_span(&request->output, 0, 2);
        return GX_OK;
    }
    bool reorder = reordering_pays(request, params);
    gx_tensor_type weights = grouped_weights(&request->inputs[1], params->groups);
    gx_onednn_problem problem = {
        .source = gx_onednn_dense(&request->inputs[0], reorder),
        .weights = gx_onednn_dense(&weights, reorder),
        .result = gx_onednn_dense(&request->output, reorder),
        .window = &params->window,
    };
    if (request->input_count > 2) {
        problem.bias = gx_onednn_dense(&request->inputs[2], false);
    }
    return gx_onednn_prepare(kernel->device, &problem, &kernel->onednn, error);
}
