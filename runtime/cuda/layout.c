/* Prepares the ops that only move data, with the kernels of kernels/layout.cu. */
#include "base/numbers.h"
#include "ops/params.h"
#include "runtime/cuda/axes.h"
#include "runtime/cuda/grid.h"
#include "runtime/cuda/ops.h"

enum {
    WIDEST_WORD_BYTES = 16,
    /* A thinner matrix would leave most of each tile's threads idle. */
    THINNEST_TILED = 8
};

/* Which array each of an axis's strides is in. */
enum {
    OUTPUT,
    INPUT
};

/* All of one input, going to part of the output. Strides count words. */
typedef struct {
    gx_axes axes;
    int64_t word_bytes;
    gx_cuda_operands operands;
} movement;

static const struct {
    gx_cuda_function move;
    gx_cuda_function transpose;
} for_word[WIDEST_WORD_BYTES + 1] = {
    [1] = {gx_move_1_id, gx_transpose_1_id},    [2] = {gx_move_2_id, gx_transpose_2_id},
    [4] = {gx_move_4_id, gx_transpose_4_id},    [8] = {gx_move_8_id, gx_transpose_8_id},
    [16] = {gx_move_16_id, gx_transpose_16_id},
};

static bool is_dense(const gx_axis *axis)
{
    return axis->strides[OUTPUT] == 1 && axis->strides[INPUT] == 1;
}

/* Whether pairs of words stay together, and are aligned as pairs in both arrays. */
static bool can_widen(const movement *job)
{
    const gx_axis *axes = job->axes.items;
    if (job->word_bytes == WIDEST_WORD_BYTES || job->axes.count == 0 || !is_dense(&axes[0])) {
        return false;
    }
    bool even =
        axes[0].size % 2 == 0 && job->operands.output_offset_bytes / job->word_bytes % 2 == 0;
    for (int i = 1; i < job->axes.count; i++) {
        even = even && axes[i].strides[OUTPUT] % 2 == 0 && axes[i].strides[INPUT] % 2 == 0;
    }
    return even;
}

static void widen(movement *job)
{
    gx_axes halved = {0};
    gx_axes_add(&halved, (gx_axis){job->axes.items[0].size / 2, {1, 1}});
    for (int i = 1; i < job->axes.count; i++) {
        const gx_axis *axis = &job->axes.items[i];
        gx_axes_add(&halved, (gx_axis){axis->size, {axis->strides[0] / 2, axis->strides[1] / 2}});
    }
    job->axes = halved;
    job->word_bytes *= 2;
}

/* The axis along which the input is dense, if tiles are worth making of it and axis 0; else 0. */
static int axis_to_tile(const gx_axes *axes)
{
    for (int i = 1; i < axes->count; i++) {
        if (axes->items[0].strides[OUTPUT] == 1 && axes->items[i].strides[INPUT] == 1 &&
            gx_min(axes->items[0].size, axes->items[i].size) >= THINNEST_TILED) {
            return i;
        }
    }
    return 0;
}

static gx_divisor tiles_along(const gx_axis *axis)
{
    return gx_divisor_of(gx_divide_up(axis->size, GX_TILE_SIDE));
}

static gx_cuda_grid tiled_grid(const movement *job, int column_axis)
{
    gx_axes others = job->axes;
    gx_axis columns = gx_axes_take(&others, column_axis);
    gx_axis rows = gx_axes_take(&others, 0);
    gx_tile_arguments tiles = {
        .matrices = gx_axes_walk(&others),
        .rows = rows.size,
        .columns = columns.size,
        .input_row_stride = rows.strides[INPUT],
        .output_column_stride = columns.strides[OUTPUT],
        .tiles_down = tiles_along(&rows),
        .tiles_across = tiles_along(&columns),
    };
    int64_t count = tiles.matrices.count * tiles.tiles_down.value * tiles.tiles_across.value;
    return (gx_cuda_grid){
        .function = for_word[job->word_bytes].transpose,
        .threads = count * GX_BLOCK_THREADS,
        .operands = job->operands,
        .arguments.tiles = tiles,
    };
}

static gx_cuda_grid plain_grid(const movement *job)
{
    gx_walk walk = gx_axes_walk(&job->axes);
    return (gx_cuda_grid){
        .function = for_word[job->word_bytes].move,
        .threads = walk.count,
        .operands = job->operands,
        .arguments.move.walk = walk,
    };
}

static gx_status add_movement(gx_kernel *kernel, movement *job, gx_error **error)
{
    if (job->axes.count == 0 || (job->axes.count == 1 && is_dense(&job->axes.items[0]))) {
        int64_t words = gx_axes_take(&job->axes, 0).size;
        return gx_cuda_add_copy(kernel, job->operands, words * job->word_bytes);
    }
    while (can_widen(job)) {
        widen(job);
    }
    int column_axis = axis_to_tile(&job->axes);
    gx_cuda_grid grid = column_axis ? tiled_grid(job, column_axis) : plain_grid(job);
    return gx_cuda_add_grid(kernel, &grid, error);
}

gx_status gx_cuda_prepare_reshape(gx_kernel *kernel, const gx_kernel_request *request,
                                  gx_error **error)
{
    (void)error;
    return gx_cuda_add_copy(kernel, (gx_cuda_operands){0}, gx_tensor_bytes(&request->output));
}

gx_status gx_cuda_prepare_concat(gx_kernel *kernel, const gx_kernel_request *request,
                                 gx_error **error)
{
    const gx_axis_params *params = request->params;
    const gx_tensor_type *output = &request->output;
    int64_t element_bytes = gx_dtype_bytes(output->dtype);
    int64_t rows = gx_tensor_span(output, 0, params->axis);
    int64_t output_width = gx_tensor_span(output, params->axis, output->rank);
    int64_t column = 0;
    for (uint32_t input = 0; input < request->input_count; input++) {
        int64_t width = gx_tensor_span(&request->inputs[input], params->axis, output->rank);
        if (width == 0) {
            continue;
        }
        movement job = {.word_bytes = element_bytes, .operands = {input, column * element_bytes}};
        gx_axes_add(&job.axes, (gx_axis){width, {1, 1}});
        gx_axes_add(&job.axes, (gx_axis){rows, {[OUTPUT] = output_width, [INPUT] = width}});
        GX_TRY(add_movement(kernel, &job, error));
        column += width;
    }
    return GX_OK;
}

gx_status gx_cuda_prepare_transpose(gx_kernel *kernel, const gx_kernel_request *request,
                                    gx_error **error)
{
    const gx_transpose_params *params = request->params;
    const gx_tensor_type *input = &request->inputs[0];
    const gx_tensor_type *output = &request->output;
    movement job = {.word_bytes = gx_dtype_bytes(output->dtype)};
    for (int axis = output->rank - 1; axis >= 0; axis--) {
        gx_axis next = {.size = output->dims[axis]};
        next.strides[OUTPUT] = gx_tensor_span(output, axis + 1, output->rank);
        next.strides[INPUT] = gx_tensor_span(input, params->perm[axis] + 1, input->rank);
        gx_axes_add(&job.axes, next);
    }
    return add_movement(kernel, &job, error);
}
