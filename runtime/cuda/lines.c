/* Prepares the kernels of kernels/lines.cuh, and the loss that is built on them. */
#include "base/numbers.h"
#include "ops/params.h"
#include "runtime/cuda/axes.h"
#include "runtime/cuda/grid.h"
#include "runtime/cuda/ops.h"
#include "runtime/cuda/sums.h"

enum {
    LONGEST_FOR_A_THREAD = 8,
    LONGEST_FOR_A_WARP = 1024,
    /* From here, one thread to a line keeps a good part of a GPU busy. */
    MANY_LINES = 4096
};

/* A bit for each axis from `first` up to but not including `end`. */
static uint32_t axes_between(int first, int end)
{
    return (UINT32_C(1) << end) - (UINT32_C(1) << first);
}

/* Over the axes of a dense array that have a bit in `axes`. */
static gx_grid_walk walk_over(const gx_tensor_type *type, uint32_t axes)
{
    gx_walk walk = {0};
    for (int axis = 0; axis < type->rank; axis++) {
        if (axes >> axis & 1) {
            int64_t stride = gx_tensor_span(type, axis + 1, type->rank);
            gx_walk_push(&walk, (gx_walk_axis){type->dims[axis], {stride}});
        }
    }
    return gx_walk_length(&walk) > 0 ? gx_grid_walk_of(&walk) : (gx_grid_walk){.rank = 1};
}

/* Makes the walks count quads, if the lines are made of dense runs of whole ones. */
static bool take_quads(gx_line_arguments *lines)
{
    gx_grid_walk *steps = &lines->steps;
    if (steps->strides[0][0] != 1 || steps->sizes[0].value % GX_QUAD != 0) {
        return false;
    }
    steps->count /= GX_QUAD;
    steps->sizes[0] = gx_divisor_of(steps->sizes[0].value / GX_QUAD);
    for (int axis = 0; axis < GX_WALK_AXES; axis++) {
        steps->strides[0][axis] /= axis > 0 ? GX_QUAD : 1;
        lines->starts.strides[0][axis] /= GX_QUAD;
    }
    return true;
}

static int team_threads(const gx_line_arguments *lines, int most)
{
    /* Lines that lie side by side coalesce only if neighbouring threads take neighbouring lines. */
    bool side_by_side =
        lines->steps.strides[0][0] >= GX_WARP_THREADS && lines->starts.count >= MANY_LINES;
    if (side_by_side || lines->steps.count <= LONGEST_FOR_A_THREAD) {
        return 1;
    }
    return lines->steps.count <= LONGEST_FOR_A_WARP ? GX_WARP_THREADS : most;
}

/* Each line covers the axes that have a bit in `axes`. */
static gx_cuda_grid line_grid(gx_cuda_function function, const gx_tensor_type *input, uint32_t axes)
{
    gx_line_arguments lines = {.starts = walk_over(input, ~axes), .steps = walk_over(input, axes)};
    lines.divisor = lines.steps.count;
    bool is_running_sum = function == gx_cum_sum_id;
    int team = team_threads(&lines, is_running_sum ? GX_WARP_THREADS : GX_BLOCK_THREADS);
    lines.team_shift = __builtin_ctz((unsigned)team);
    bool in_quads = !is_running_sum && take_quads(&lines);
    return (gx_cuda_grid){
        .function = function,
        .variant = {gx_cuda_type_name(input->dtype), gx_cuda_width_name(in_quads ? GX_QUAD : 1)},
        .threads = lines.starts.count * team,
        .arguments.lines = lines,
    };
}

static gx_status add_softmax(gx_kernel *kernel, gx_cuda_function function,
                             const gx_kernel_request *request, gx_error **error)
{
    const gx_axis_params *params = request->params;
    gx_cuda_grid grid = line_grid(function, request->inputs, UINT32_C(1) << params->axis);
    return gx_cuda_add_grid(kernel, &grid, error);
}

gx_status gx_cuda_prepare_softmax(gx_kernel *kernel, const gx_kernel_request *request,
                                  gx_error **error)
{
    return add_softmax(kernel, gx_softmax_id, request, error);
}

gx_status gx_cuda_prepare_log_softmax(gx_kernel *kernel, const gx_kernel_request *request,
                                      gx_error **error)
{
    return add_softmax(kernel, gx_log_softmax_id, request, error);
}

gx_status gx_cuda_prepare_layer_norm(gx_kernel *kernel, const gx_kernel_request *request,
                                     gx_error **error)
{
    const gx_layer_norm_params *params = request->params;
    const gx_tensor_type *input = &request->inputs[0];
    gx_cuda_grid grid = line_grid(gx_layer_norm_id, input, axes_between(params->axis, input->rank));
    grid.arguments.lines.epsilon = params->epsilon;
    return gx_cuda_add_grid(kernel, &grid, error);
}

static gx_status add_reduction(gx_kernel *kernel, const gx_tensor_type *input,
                               gx_reduce_params params, gx_dtype result, gx_error **error)
{
    gx_cuda_grid grid = line_grid(gx_reduce_id, input, params.axes);
    grid.variant[2] = gx_cuda_type_name(result);
    if (!params.mean) {
        grid.arguments.lines.divisor = 1;
    }
    return gx_cuda_add_grid(kernel, &grid, error);
}

gx_status gx_cuda_prepare_reduce(gx_kernel *kernel, const gx_kernel_request *request,
                                 gx_error **error)
{
    const gx_reduce_params *params = request->params;
    return add_reduction(kernel, request->inputs, *params, request->output.dtype, error);
}

gx_status gx_cuda_prepare_global_average_pool(gx_kernel *kernel, const gx_kernel_request *request,
                                              gx_error **error)
{
    gx_tensor_type input = gx_cuda_stored_shape(request, &request->inputs[0]);
    uint32_t axes = request->channels_last ? axes_between(1, 3) : axes_between(2, input.rank);
    return add_reduction(kernel, &input, (gx_reduce_params){axes, true}, input.dtype, error);
}

gx_status gx_cuda_prepare_cum_sum(gx_kernel *kernel, const gx_kernel_request *request,
                                  gx_error **error)
{
    const gx_cum_sum_params *params = request->params;
    gx_cuda_grid grid = line_grid(gx_cum_sum_id, request->inputs, UINT32_C(1) << params->axis);
    grid.arguments.lines.exclusive = params->exclusive;
    grid.arguments.lines.reverse = params->reverse;
    return gx_cuda_add_grid(kernel, &grid, error);
}

gx_status gx_cuda_prepare_cross_entropy(gx_kernel *kernel, const gx_kernel_request *request,
                                        gx_error **error)
{
    const gx_loss_params *params = request->params;
    const gx_tensor_type *scores = &request->inputs[0];
    gx_cuda_grid grid = line_grid(gx_cross_entropy_id, scores, axes_between(1, 2));
    grid.variant[2] = gx_cuda_type_name(request->inputs[1].dtype);
    const gx_cross_entropy_arguments job = {
        .lines = grid.arguments.lines,
        .sums = gx_cuda_single_sum(),
        .classes = scores->dims[1],
        .ignored_label = params->ignores ? params->ignored_label : -1,
        .keeps_each = params->reduction == GX_LOSS_NONE,
        .is_mean = params->reduction == GX_LOSS_MEAN,
    };
    grid.arguments.cross_entropy = job;
    if (job.keeps_each) {
        return gx_cuda_add_grid(kernel, &grid, error);
    }
    return gx_cuda_add_sums(kernel, &grid, &grid.arguments.cross_entropy.sums,
                            gx_divide_up(grid.threads, GX_BLOCK_THREADS), error);
}
