/* Prepares the kernels of kernels/lookups.cuh. */
#include "base/numbers.h"
#include "ops/params.h"
#include "runtime/cuda/axes.h"
#include "runtime/cuda/grid.h"
#include "runtime/cuda/ops.h"

/* The indices choose along `job.depth` axes of the data, from `first_axis` on. */
static gx_status add_gather(gx_kernel *kernel, const gx_kernel_request *request, int first_axis,
                            gx_gather_arguments job, gx_error **error)
{
    const gx_tensor_type *data = &request->inputs[0];
    int64_t block_bytes =
        gx_tensor_span(data, first_axis + job.depth, data->rank) * gx_dtype_bytes(data->dtype);
    int64_t word_bytes = gx_min(block_bytes & -block_bytes, GX_WIDEST_WORD_BYTES);
    job.count = gx_tensor_bytes(&request->output) / word_bytes;
    job.block_words = gx_divisor_of(block_bytes / word_bytes);
    for (int i = 0; i < job.depth; i++) {
        job.sizes[i] = data->dims[first_axis + i];
    }
    gx_cuda_grid grid = {
        .function = gx_gather_id,
        .variant = {gx_cuda_word_name(word_bytes), gx_cuda_type_name(request->inputs[1].dtype)},
        .threads = job.count,
        .arguments.gather = job,
    };
    return gx_cuda_add_grid(kernel, &grid, error);
}

gx_status gx_cuda_prepare_gather(gx_kernel *kernel, const gx_kernel_request *request,
                                 gx_error **error)
{
    const gx_axis_params *params = request->params;
    gx_gather_arguments job = {
        .tuples = gx_divisor_of(gx_tensor_elements(&request->inputs[1])),
        .depth = 1,
    };
    return add_gather(kernel, request, params->axis, job, error);
}

gx_status gx_cuda_prepare_gather_nd(gx_kernel *kernel, const gx_kernel_request *request,
                                    gx_error **error)
{
    const gx_gather_nd_params *params = request->params;
    const gx_tensor_type *indices = &request->inputs[1];
    int64_t tuples = gx_tensor_span(indices, params->batch_rank, indices->rank - 1);
    gx_gather_arguments job = {
        .tuples = gx_divisor_of(tuples),
        .batch_stride = tuples,
        .depth = (int)indices->dims[indices->rank - 1],
    };
    return add_gather(kernel, request, params->batch_rank, job, error);
}

/* With a thread for each group of the output. */
static gx_cuda_grid group_grid(gx_cuda_function function, const gx_tensor_type *output, int width)
{
    return (gx_cuda_grid){
        .function = function,
        .variant = {gx_cuda_word_name(gx_dtype_bytes(output->dtype)), gx_cuda_width_name(width)},
        .threads = gx_tensor_elements(output) / width,
    };
}

gx_status gx_cuda_prepare_gather_elements(gx_kernel *kernel, const gx_kernel_request *request,
                                          gx_error **error)
{
    const gx_axis_params *params = request->params;
    const gx_tensor_type *data = &request->inputs[0];
    gx_walk walk = {0};
    for (int axis = 0; axis < data->rank; axis++) {
        int64_t stride = axis == params->axis ? 0 : gx_tensor_span(data, axis + 1, data->rank);
        gx_walk_push(&walk, (gx_walk_axis){request->output.dims[axis], {stride}});
    }
    const gx_gather_elements_arguments job = {
        .walk = gx_grid_walk_of(&walk),
        .axis_size = data->dims[params->axis],
        .axis_stride = gx_tensor_span(data, params->axis + 1, data->rank),
    };
    gx_dtype index_type = request->inputs[1].dtype;
    int width = gx_cuda_width_for(gx_max(gx_dtype_bytes(data->dtype), gx_dtype_bytes(index_type)),
                                  job.walk.sizes[0].value);
    gx_cuda_grid grid = group_grid(gx_gather_elements_id, &request->output, width);
    grid.variant[2] = gx_cuda_type_name(index_type);
    grid.arguments.gather_elements = job;
    return gx_cuda_add_grid(kernel, &grid, error);
}

typedef struct {
    gx_tensor_type input;
    gx_tensor_type output;
    gx_pad_params params;
} padding;

/* Makes the last axis count groups, if each is all padding or all in order from the input. Gives
 * their width. */
static int take_groups(padding *job)
{
    int last = job->output.rank - 1;
    if (last < 0) {
        return 1;
    }
    int64_t *inputs = &job->input.dims[last];
    int64_t *outputs = &job->output.dims[last];
    int64_t *before = &job->params.before[last];
    if (job->params.mode != GX_PAD_CONSTANT && (*before != 0 || *inputs != *outputs)) {
        return 1;
    }
    int width = gx_cuda_width_for(gx_dtype_bytes(job->output.dtype), *inputs | *outputs | *before);
    *inputs /= width;
    *outputs /= width;
    *before /= width;
    return width;
}

static gx_pad_axis describe_padding(const padding *job, int axis)
{
    const gx_pad_params *params = &job->params;
    const gx_tensor_type *input = &job->input;
    gx_pad_axis described = {
        .outputs = gx_divisor_of(job->output.dims[axis]),
        .inputs = input->dims[axis],
        .input_stride = gx_tensor_span(input, axis + 1, input->rank),
    };
    if (params->mode == GX_PAD_CONSTANT || params->mode == GX_PAD_EDGE) {
        described.shift = -gx_max(params->before[axis], -GX_SATURATED);
        return described;
    }
    int64_t period =
        params->mode == GX_PAD_WRAP ? described.inputs : gx_max(2 * described.inputs - 2, 1);
    described.period = gx_divisor_of(period);
    described.shift = period - params->before[axis] % period;
    return described;
}

gx_status gx_cuda_prepare_pad(gx_kernel *kernel, const gx_kernel_request *request, gx_error **error)
{
    static const gx_padding paddings[] = {
        [GX_PAD_CONSTANT] = GX_PADDING_CONSTANT,
        [GX_PAD_REFLECT] = GX_PADDING_PERIODIC,
        [GX_PAD_EDGE] = GX_PADDING_EDGE,
        [GX_PAD_WRAP] = GX_PADDING_PERIODIC,
    };
    const gx_pad_params *params = request->params;
    padding grouped = {request->inputs[0], request->output, *params};
    gx_cuda_grid grid = group_grid(gx_pad_id, &request->output, take_groups(&grouped));
    gx_pad_arguments *job = &grid.arguments.pad;
    *job = (gx_pad_arguments){.count = grid.threads, .padding = paddings[params->mode]};
    for (int axis = request->output.rank - 1; axis >= 0; axis--) {
        job->axes[job->rank++] = describe_padding(&grouped, axis);
    }
    return gx_cuda_add_grid(kernel, &grid, error);
}

gx_status gx_cuda_prepare_trilu(gx_kernel *kernel, const gx_kernel_request *request,
                                gx_error **error)
{
    const gx_trilu_params *params = request->params;
    const gx_tensor_type *output = &request->output;
    int64_t columns = output->dims[output->rank - 1];
    int width = gx_cuda_width_for(gx_dtype_bytes(output->dtype), columns);
    gx_cuda_grid grid = group_grid(gx_trilu_id, output, width);
    grid.arguments.trilu = (gx_trilu_arguments){
        .count = grid.threads,
        .rows = gx_divisor_of(output->dims[output->rank - 2]),
        .columns = gx_divisor_of(columns / width),
        .diagonal = params->diagonal,
        .upper = params->upper,
    };
    return gx_cuda_add_grid(kernel, &grid, error);
}
