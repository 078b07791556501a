/* Prepares the kernels of kernels/windows.cuh and kernels/window_gradients.cuh. */
#include "ops/params.h"
#include "runtime/cuda/axes.h"
#include "runtime/cuda/grid.h"
#include "runtime/cuda/ops.h"

_Static_assert((int)GX_WINDOW_AXES >= (int)GX_MAX_SPATIAL_RANK, "the kernels must hold any window");

/* A forward op, whichever of its tensors is being worked out. */
typedef struct {
    const gx_window *window;
    const gx_tensor_type *x, *y;
    bool channels_last;
} sliding;

static void describe_window(const sliding *op, gx_window_axis *axes)
{
    const gx_window *window = op->window;
    int absent = GX_WINDOW_AXES - window->rank;
    for (int i = 0; i < absent; i++) {
        axes[i] = (gx_window_axis){
            .outputs = gx_divisor_of(1), .inputs = 1, .kernel = 1, .stride = 1, .dilation = 1};
    }
    for (int i = 0; i < window->rank; i++) {
        axes[absent + i] = (gx_window_axis){
            .outputs = gx_divisor_of(op->y->dims[2 + i]),
            .inputs = op->x->dims[2 + i],
            .kernel = window->kernel[i],
            .stride = window->strides[i],
            .dilation = window->dilations[i],
            .pad_before = window->pads_before[i],
            .pad_after = window->pads_after[i],
        };
    }
}

static gx_pool_arguments describe_outputs(const sliding *op)
{
    gx_pool_arguments outputs = {
        .count = gx_tensor_elements(op->y),
        .interleaved = gx_divisor_of(op->channels_last ? op->y->dims[1] : 1),
    };
    describe_window(op, outputs.axes);
    return outputs;
}

static gx_convolution_arguments describe_convolution(const sliding *op, int64_t groups)
{
    return (gx_convolution_arguments){
        .window = describe_outputs(op),
        .filters = gx_divisor_of(op->y->dims[1]),
        .group_filters = gx_divisor_of(op->y->dims[1] / groups),
        .channels = op->x->dims[1],
        .group_channels = op->x->dims[1] / groups,
        .channels_last = op->channels_last,
    };
}

/* With a thread for each element of the output. */
static gx_cuda_grid element_grid(gx_cuda_function function, const gx_tensor_type *output)
{
    return (gx_cuda_grid){
        .function = function,
        .variant = {gx_cuda_type_name(output->dtype)},
        .threads = gx_tensor_elements(output),
    };
}

/* Makes it a thread for each group, along an axis of that size. Gives their width. */
static int take_groups(gx_cuda_grid *grid, const gx_tensor_type *output, int64_t size)
{
    int width = gx_cuda_width_for(gx_dtype_bytes(output->dtype), size);
    grid->variant[1] = gx_cuda_width_name(width);
    grid->threads /= width;
    return width;
}

/* Only with the channels last do the windows of neighbouring outputs lie side by side. */
static void group_channels(gx_cuda_grid *grid, const gx_tensor_type *output,
                           gx_pool_arguments *pool)
{
    int width = take_groups(grid, output, pool->interleaved.value);
    pool->count /= width;
    pool->interleaved = gx_divisor_of(pool->interleaved.value / width);
}

gx_status gx_cuda_add_own_convolution(gx_kernel *kernel, const gx_kernel_request *request,
                                      gx_error **error)
{
    const gx_conv_params *params = request->params;
    const sliding op = {&params->window, request->inputs, &request->output, request->channels_last};
    gx_cuda_grid grid = element_grid(gx_convolution_id, &request->output);
    grid.arguments.convolution = describe_convolution(&op, params->groups);
    return gx_cuda_add_grid(kernel, &grid, error);
}

/* A pool is described as a convolution of one group. */
static gx_cuda_grid gradient_grid(gx_cuda_function function, const gx_kernel_request *request,
                                  const gx_window *window, int64_t groups)
{
    bool is_of_weight = function == gx_conv_weight_gradient_id;
    const sliding op = {window, is_of_weight ? &request->inputs[1] : &request->output,
                        request->inputs, request->channels_last};
    gx_cuda_grid grid = element_grid(function, &request->output);
    gx_window_gradient_arguments *job = &grid.arguments.window_gradient;
    *job = (gx_window_gradient_arguments){
        .count = grid.threads,
        .forward = describe_convolution(&op, groups),
        .interleaved = gx_divisor_of(op.channels_last ? op.x->dims[1] : 1),
        .images = op.y->dims[0],
        .output_pixels = gx_tensor_span(op.y, 2, op.y->rank),
        .taps = 1,
    };
    for (int i = 0; i < GX_WINDOW_AXES; i++) {
        const gx_window_axis *axis = &job->forward.window.axes[i];
        job->axes[i] = (gx_reader_axis){gx_divisor_of(axis->inputs), gx_divisor_of(axis->stride),
                                        gx_divisor_of(axis->dilation)};
        job->taps *= axis->kernel;
    }
    grid.threads *= is_of_weight ? GX_WARP_THREADS : 1;
    return grid;
}

gx_status gx_cuda_add_own_conv_gradient(gx_kernel *kernel, gx_cuda_function function,
                                        const gx_kernel_request *request, gx_error **error)
{
    const gx_conv_params *params = request->params;
    gx_cuda_grid grid = gradient_grid(function, request, &params->window, params->groups);
    return gx_cuda_add_grid(kernel, &grid, error);
}

static gx_status add_pool_gradient(gx_kernel *kernel, gx_cuda_function function,
                                   const gx_kernel_request *request, gx_error **error)
{
    const gx_pool_params *params = request->params;
    gx_cuda_grid grid = gradient_grid(function, request, &params->window, 1);
    gx_window_gradient_arguments *job = &grid.arguments.window_gradient;
    gx_pool_arguments *pool = &job->forward.window;
    pool->count_include_pad = params->count_include_pad;
    group_channels(&grid, &request->output, pool);
    job->count = grid.threads;
    job->interleaved = pool->interleaved;
    return gx_cuda_add_grid(kernel, &grid, error);
}

gx_status gx_cuda_prepare_max_pool_gradient(gx_kernel *kernel, const gx_kernel_request *request,
                                            gx_error **error)
{
    return add_pool_gradient(kernel, gx_max_pool_gradient_id, request, error);
}

gx_status gx_cuda_prepare_average_pool_gradient(gx_kernel *kernel, const gx_kernel_request *request,
                                                gx_error **error)
{
    return add_pool_gradient(kernel, gx_average_pool_gradient_id, request, error);
}

static gx_status add_pool(gx_kernel *kernel, gx_cuda_function function,
                          const gx_kernel_request *request, gx_error **error)
{
    const gx_pool_params *params = request->params;
    const sliding op = {&params->window, request->inputs, &request->output, request->channels_last};
    gx_cuda_grid grid = element_grid(function, &request->output);
    grid.arguments.pool = describe_outputs(&op);
    grid.arguments.pool.count_include_pad = params->count_include_pad;
    group_channels(&grid, &request->output, &grid.arguments.pool);
    return gx_cuda_add_grid(kernel, &grid, error);
}

gx_status gx_cuda_prepare_max_pool(gx_kernel *kernel, const gx_kernel_request *request,
                                   gx_error **error)
{
    return add_pool(kernel, gx_max_pool_id, request, error);
}

gx_status gx_cuda_prepare_average_pool(gx_kernel *kernel, const gx_kernel_request *request,
                                       gx_error **error)
{
    return add_pool(kernel, gx_average_pool_id, request, error);
}

gx_status gx_cuda_prepare_lrn(gx_kernel *kernel, const gx_kernel_request *request, gx_error **error)
{
    const gx_lrn_params *params = request->params;
    const gx_tensor_type *type = &request->output;
    int64_t stride = request->channels_last ? 1 : gx_tensor_span(type, 2, type->rank);
    gx_cuda_grid grid = element_grid(gx_lrn_id, type);
    int width = take_groups(&grid, type, stride);
    grid.arguments.lrn = (gx_lrn_arguments){
        .count = grid.threads,
        .channels = gx_divisor_of(type->dims[1]),
        .channel_stride = gx_divisor_of(stride / width),
        .channels_before = (params->size - 1) / 2,
        .channels_after = params->size / 2,
        .bias = params->bias,
        .scale = params->alpha / (float)params->size,
        .exponent = params->beta,
    };
    return gx_cuda_add_grid(kernel, &grid, error);
}
