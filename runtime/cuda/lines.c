/* Prepares the kernels of kernels/lines.cu. */
#include "ops/params.h"
#include "runtime/cuda/axes.h"
#include "runtime/cuda/grid.h"
#include "runtime/cuda/ops.h"

enum {
    LONGEST_FOR_A_THREAD = 8,
    LONGEST_FOR_A_WARP = 1024,
    /* From here, one thread to a line keeps a good part of a GPU busy. */
    MANY_LINES = 4096
};

static int team_threads(const gx_line_arguments *lines)
{
    /* Lines that lie side by side coalesce only if neighbouring threads take neighbouring lines. */
    bool side_by_side = lines->stride.value >= GX_WARP_THREADS && lines->count >= MANY_LINES;
    if (side_by_side || lines->length <= LONGEST_FOR_A_THREAD) {
        return 1;
    }
    return lines->length <= LONGEST_FOR_A_WARP ? GX_WARP_THREADS : GX_BLOCK_THREADS;
}

/* Each line covers the axes from `first` up to but not including `end`. */
static gx_cuda_grid line_grid(gx_cuda_function function, const gx_tensor_type *input, int first,
                              int end)
{
    int64_t length = gx_tensor_span(input, first, end);
    int64_t stride = gx_tensor_span(input, end, input->rank);
    gx_line_arguments lines = {
        .count = gx_tensor_span(input, 0, first) * stride,
        .length = length,
        .stride = gx_divisor_of(stride),
        .quads = stride == 1 && length % GX_QUAD == 0 ? length / GX_QUAD : 0,
    };
    int team = team_threads(&lines);
    lines.team_shift = __builtin_ctz((unsigned)team);
    return (gx_cuda_grid){
        .function = function,
        .threads = lines.count * team,
        .arguments.lines = lines,
    };
}

gx_status gx_cuda_prepare_softmax(gx_kernel *kernel, const gx_kernel_request *request,
                                  gx_error **error)
{
    const gx_axis_params *params = request->params;
    gx_cuda_grid grid = line_grid(gx_softmax_id, request->inputs, params->axis, params->axis + 1);
    return gx_cuda_add_grid(kernel, &grid, error);
}

gx_status gx_cuda_prepare_layer_norm(gx_kernel *kernel, const gx_kernel_request *request,
                                     gx_error **error)
{
    const gx_layer_norm_params *params = request->params;
    const gx_tensor_type *input = &request->inputs[0];
    gx_cuda_grid grid = line_grid(gx_layer_norm_id, input, params->axis, input->rank);
    grid.arguments.lines.epsilon = params->epsilon;
    return gx_cuda_add_grid(kernel, &grid, error);
}

gx_status gx_cuda_prepare_global_average_pool(gx_kernel *kernel, const gx_kernel_request *request,
                                              gx_error **error)
{
    const gx_tensor_type *input = &request->inputs[0];
    gx_cuda_grid grid = line_grid(gx_mean_id, input, 2, input->rank);
    return gx_cuda_add_grid(kernel, &grid, error);
}
