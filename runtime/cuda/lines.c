/* Prepares the kernels of kernels/lines.cuh, and those that are built on them. */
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
    MANY_LINES = 4096,
    /* A block to each of so few lines leaves a GPU idle, and for long if they are this long. */
    FEW_LINES = 512,
    LONG_LINE = 16384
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

/* Makes the walks count groups along axis 0 of `dense`, as far as it allows. Gives their width. */
static int take_groups(gx_grid_walk *dense, gx_grid_walk *other, gx_dtype dtype)
{
    if (dense->strides[0][0] != 1) {
        return 1;
    }
    int width = gx_cuda_width_for(gx_dtype_bytes(dtype), dense->sizes[0].value);
    dense->count /= width;
    dense->sizes[0] = gx_divisor_of(dense->sizes[0].value / width);
    for (int axis = 0; axis < GX_WALK_AXES; axis++) {
        dense->strides[0][axis] /= axis > 0 ? width : 1;
        other->strides[0][axis] /= width;
    }
    return width;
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
static gx_line_arguments lines_of(const gx_tensor_type *input, uint32_t axes)
{
    gx_line_arguments lines = {.starts = walk_over(input, ~axes), .steps = walk_over(input, axes)};
    lines.divisor = lines.steps.count;
    return lines;
}

static gx_cuda_grid grid_of(gx_cuda_function function, gx_dtype dtype, int width,
                            const gx_line_arguments *lines)
{
    return (gx_cuda_grid){
        .function = function,
        .variant = {gx_cuda_type_name(dtype), gx_cuda_width_name(width)},
        .threads = lines->starts.count << lines->team_shift,
        .arguments.lines = *lines,
    };
}

static gx_cuda_grid line_grid(gx_cuda_function function, const gx_tensor_type *input, uint32_t axes)
{
    gx_line_arguments lines = lines_of(input, axes);
    int team = team_threads(&lines, function == gx_cum_sum_id ? GX_WARP_THREADS : GX_BLOCK_THREADS);
    lines.team_shift = __builtin_ctz((unsigned)team);
    int width = take_groups(&lines.steps, &lines.starts, input->dtype);
    return grid_of(function, input->dtype, width, &lines);
}

/* Where a thread would take a whole line, it takes a group of neighbouring lines if it can. */
static gx_cuda_grid grid_along_axis(gx_cuda_function of_lines, gx_cuda_function of_columns,
                                    const gx_tensor_type *input, int axis)
{
    uint32_t axes = UINT32_C(1) << axis;
    gx_line_arguments lines = lines_of(input, axes);
    bool is_alone = team_threads(&lines, GX_BLOCK_THREADS) == 1;
    int width = is_alone ? take_groups(&lines.starts, &lines.steps, input->dtype) : 1;
    return width > 1 ? grid_of(of_columns, input->dtype, width, &lines)
                     : line_grid(of_lines, input, axes);
}

gx_status gx_cuda_prepare_softmax(gx_kernel *kernel, const gx_kernel_request *request,
                                  gx_error **error)
{
    const gx_axis_params *params = request->params;
    gx_cuda_grid grid =
        grid_along_axis(gx_softmax_id, gx_softmax_of_columns_id, request->inputs, params->axis);
    return gx_cuda_add_grid(kernel, &grid, error);
}

gx_status gx_cuda_prepare_log_softmax(gx_kernel *kernel, const gx_kernel_request *request,
                                      gx_error **error)
{
    const gx_axis_params *params = request->params;
    gx_cuda_grid grid = grid_along_axis(gx_log_softmax_id, gx_log_softmax_of_columns_id,
                                        request->inputs, params->axis);
    return gx_cuda_add_grid(kernel, &grid, error);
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

/* Sees the axes as kept, summed, kept and summed, if they change no more often than that. */
static bool view_as_channels(const gx_tensor_type *input, uint32_t summed,
                             gx_cuda_channel_view *view)
{
    *view = (gx_cuda_channel_view){input->dtype, 1, 1, 1, 1};
    int64_t *const sizes[] = {&view->inner, &view->channels, &view->outer, &view->batches};
    size_t at = 0;
    for (int axis = input->rank - 1; axis >= 0; axis--) {
        bool is_summed = summed >> axis & 1;
        at += input->dims[axis] != 1 && is_summed != (at % 2 == 0);
        if (at == GX_COUNT_OF(sizes)) {
            return false;
        }
        *sizes[at] *= input->dims[axis];
    }
    return true;
}

/* A team to each line would read with a stride, or leave most of the GPU idle. */
static bool suits_channels(const gx_cuda_channel_view *view)
{
    bool is_strided = view->inner == 1 && view->outer > 1;
    return is_strided ||
           (view->batches * view->channels < FEW_LINES && view->outer * view->inner > LONG_LINE);
}

static gx_status add_reduction(gx_kernel *kernel, const gx_tensor_type *input,
                               gx_reduce_params params, gx_dtype result, gx_error **error)
{
    gx_cuda_channel_view view;
    if (gx_dtype_is_float(input->dtype) && gx_tensor_elements(input) > 0 &&
        view_as_channels(input, params.axes, &view) && suits_channels(&view)) {
        return gx_cuda_add_channel_totals(kernel, view, params.mean, result, error);
    }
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
    gx_cuda_grid grid =
        grid_along_axis(gx_cum_sum_id, gx_cum_sum_of_columns_id, request->inputs, params->axis);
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
