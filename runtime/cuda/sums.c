/* Prepares the sums over channels, which take the whole GPU however few the channels are. */
#include "runtime/cuda/sums.h"

#include "base/numbers.h"
#include "ops/params.h"
#include "runtime/cuda/axes.h"
#include "runtime/cuda/ops.h"

#include <math.h>

enum {
    /* As many as a multiprocessor holds at once. */
    BLOCKS_PER_MULTIPROCESSOR = 8,
    /* With fewer steps to a thread, joining the parts costs more than cutting saves. */
    LEAST_STEPS = 8,
    /* Parts are few, so a narrow tile of them leaves more threads to each channel. */
    WIDEST_TILE_OF_PARTS = 4
};

/* Columns that are `run` groups wide. Only narrow ones need neighbours in a warp to coalesce. */
static gx_sum_arguments lay_out(int64_t columns, int64_t steps, int64_t run, int widest_tile)
{
    int shift = 0;
    while (run == 1 && 1 << shift < gx_min(columns, widest_tile)) {
        shift++;
    }
    return (gx_sum_arguments){
        .channels = columns,
        .columns = columns,
        .batch_columns = gx_divisor_of(columns),
        .column_channels = 1,
        .steps = steps,
        .run = gx_divisor_of(run),
        .across_shift = shift,
        .tiles = gx_divisor_of(gx_divide_up(columns, INT64_C(1) << shift)),
    };
}

gx_sum_arguments gx_cuda_single_sum(void)
{
    return lay_out(1, 0, 1, 1);
}

static gx_sum_arguments describe_joining(const gx_sum_arguments *cut)
{
    gx_sum_arguments joining = lay_out(cut->channels, cut->parts, 1, WIDEST_TILE_OF_PARTS);
    joining.parts = 1;
    joining.joins_parts = true;
    joining.channel_stride = cut->channel_stride;
    joining.scale = cut->scale;
    return joining;
}

gx_status gx_cuda_add_sums(gx_kernel *kernel, gx_cuda_grid *grid, gx_sum_arguments *sums,
                           int64_t most_parts, gx_error **error)
{
    const gx_backend_device *device = kernel->device;
    int64_t part_bytes = sums->channels * GX_SUM_PART_BYTES;
    int64_t blocks = (int64_t)device->multiprocessors * BLOCKS_PER_MULTIPROCESSOR;
    int64_t parts = gx_min(blocks / sums->tiles.value, most_parts);
    sums->parts = gx_max(gx_min(parts, (int64_t)device->workspace_limit_bytes / part_bytes), 1);
    grid->threads = sums->tiles.value * sums->parts * GX_BLOCK_THREADS;
    grid->workspace_bytes = sums->parts > 1 ? (size_t)(sums->parts * part_bytes) : 0;
    GX_TRY(gx_cuda_add_grid(kernel, grid, error));
    if (sums->parts == 1) {
        return GX_OK;
    }
    *sums = describe_joining(sums);
    grid->threads = sums->tiles.value * GX_BLOCK_THREADS;
    return gx_cuda_add_grid(kernel, grid, error);
}

/* `result` is the last argument of the function's template, or NULL. */
static gx_status add_channel_sums(gx_kernel *kernel, gx_cuda_function function, const char *result,
                                  gx_cuda_channel_view view, double scale, gx_error **error)
{
    bool is_side_by_side = view.inner == 1;
    int width =
        gx_cuda_width_for(gx_dtype_bytes(view.dtype), is_side_by_side ? view.channels : view.inner);
    int column_channels = is_side_by_side ? width : 1;
    int64_t batch_columns = view.channels / column_channels;
    int64_t run = is_side_by_side ? 1 : view.inner / width;
    int64_t steps = view.outer * run;
    int widest_tile = steps < LEAST_STEPS ? GX_BLOCK_THREADS : GX_WARP_THREADS;
    gx_cuda_grid grid = {
        .function = function,
        .variant = {gx_cuda_type_name(view.dtype), gx_cuda_width_name(width), result},
        .arguments.sums = lay_out(view.batches * batch_columns, steps, run, widest_tile),
    };
    gx_sum_arguments *sums = &grid.arguments.sums;
    sums->channels = view.batches * view.channels;
    sums->batch_columns = gx_divisor_of(batch_columns);
    sums->column_channels = column_channels;
    sums->channel_stride = view.inner;
    sums->scale = scale;
    int64_t rows = GX_BLOCK_THREADS >> sums->across_shift;
    return gx_cuda_add_sums(kernel, &grid, sums, steps / (rows * LEAST_STEPS), error);
}

static gx_cuda_channel_view view_of_image(const gx_kernel_request *request)
{
    const gx_tensor_type *x = &request->inputs[0];
    int64_t pixels = gx_tensor_span(x, 2, x->rank);
    return request->channels_last
               ? (gx_cuda_channel_view){x->dtype, 1, x->dims[0] * pixels, x->dims[1], 1}
               : (gx_cuda_channel_view){x->dtype, 1, x->dims[0], x->dims[1], pixels};
}

/* A mean of nothing is not a number, and 0 times this is not. */
static double scale_of_mean(int64_t count)
{
    return count > 0 ? 1 / (double)count : INFINITY;
}

gx_status gx_cuda_add_channel_totals(gx_kernel *kernel, gx_cuda_channel_view view, bool is_mean,
                                     gx_dtype result, gx_error **error)
{
    return add_channel_sums(kernel, gx_channel_totals_id, gx_cuda_type_name(result), view,
                            is_mean ? scale_of_mean(view.outer * view.inner) : 1, error);
}

gx_status gx_cuda_prepare_channel_moments(gx_kernel *kernel, const gx_kernel_request *request,
                                          gx_error **error)
{
    gx_cuda_channel_view view = view_of_image(request);
    return add_channel_sums(kernel, gx_channel_moments_id, NULL, view,
                            scale_of_mean(view.outer * view.inner), error);
}

gx_status gx_cuda_prepare_channel_sums(gx_kernel *kernel, const gx_kernel_request *request,
                                       gx_error **error)
{
    return add_channel_sums(kernel, gx_channel_sums_id, NULL, view_of_image(request), 1, error);
}

gx_status gx_cuda_prepare_mean_squared_error(gx_kernel *kernel, const gx_kernel_request *request,
                                             gx_error **error)
{
    const gx_loss_params *params = request->params;
    gx_cuda_channel_view view = {request->output.dtype, 1, 1, 1,
                                 gx_tensor_elements(&request->inputs[0])};
    double scale = params->reduction == GX_LOSS_MEAN ? scale_of_mean(view.inner) : 1;
    return add_channel_sums(kernel, gx_mean_squared_error_id, NULL, view, scale, error);
}
