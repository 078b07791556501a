/* Prepares the ops that only move data, with the kernels of kernels/layout.cuh. */
#include "base/numbers.h"
#include "ops/params.h"
#include "runtime/cuda/axes.h"
#include "runtime/cuda/grid.h"
#include "runtime/cuda/ops.h"
#include "runtime/op_walks.h"

enum {
    /* A thinner matrix would leave most of each tile's threads idle. */
    THINNEST_TILED = 8
};

/* Part of one input, going to part of the output. Strides count words. */
typedef struct {
    gx_walk walk;
    int64_t word_bytes;
    gx_cuda_operands operands;
} movement;

static bool is_dense(const gx_walk_axis *axis)
{
    return axis->strides[GX_TO] == 1 && axis->strides[GX_FROM] == 1;
}

/* Whether pairs of words stay together, and are aligned as pairs in both arrays. */
static bool can_widen(const movement *job)
{
    gx_walk outer = job->walk;
    gx_walk_axis inner = gx_walk_pop(&outer);
    if (job->word_bytes == GX_WIDEST_WORD_BYTES || !is_dense(&inner)) {
        return false;
    }
    int64_t offsets = job->operands.output_offset_bytes | job->operands.input_offset_bytes;
    bool even = inner.size % 2 == 0 && offsets / job->word_bytes % 2 == 0;
    for (int i = 0; i < outer.rank; i++) {
        const int64_t *strides = outer.axes[i].strides;
        even = even && strides[GX_TO] % 2 == 0 && strides[GX_FROM] % 2 == 0;
    }
    return even;
}

static void widen(movement *job)
{
    gx_walk_axis inner = gx_walk_pop(&job->walk);
    for (int i = 0; i < job->walk.rank; i++) {
        job->walk.axes[i].strides[GX_TO] /= 2;
        job->walk.axes[i].strides[GX_FROM] /= 2;
    }
    gx_walk_push(&job->walk, (gx_walk_axis){inner.size / 2, {1, 1}});
    job->word_bytes *= 2;
}

/* The axis along which the input is dense, if tiles are worth making of it and the innermost axis;
 * else -1. */
static int axis_to_tile(const gx_walk *walk)
{
    gx_walk outer = *walk;
    gx_walk_axis inner = gx_walk_pop(&outer);
    for (int i = outer.rank - 1; i >= 0; i--) {
        if (inner.strides[GX_TO] == 1 && outer.axes[i].strides[GX_FROM] == 1 &&
            gx_min(inner.size, outer.axes[i].size) >= THINNEST_TILED) {
            return i;
        }
    }
    return -1;
}

/* Words that make 16 bytes, if every row and column of every matrix is of whole, aligned groups of
 * them; else one. */
static int width_of_tiles(const movement *job, const gx_tile_arguments *tiles)
{
    int64_t offsets = job->operands.output_offset_bytes | job->operands.input_offset_bytes;
    int64_t counts = offsets / job->word_bytes | tiles->rows | tiles->columns |
                     tiles->input_row_stride | tiles->output_column_stride;
    for (int i = 0; i < tiles->matrices.rank; i++) {
        counts |= tiles->matrices.strides[GX_TO][i] | tiles->matrices.strides[GX_FROM][i];
    }
    int widest = (int)(GX_WIDEST_WORD_BYTES / job->word_bytes);
    return counts % widest == 0 ? widest : 1;
}

static gx_cuda_grid tiled_grid(const movement *job, int column_axis)
{
    gx_walk outer = job->walk;
    gx_walk_axis rows = gx_walk_pop(&outer);
    gx_walk_axis columns = outer.axes[column_axis];
    gx_walk others = {0};
    for (int i = 0; i < outer.rank; i++) {
        if (i != column_axis) {
            gx_walk_push(&others, outer.axes[i]);
        }
    }
    gx_tile_arguments tiles = {
        .matrices = gx_grid_walk_of(&others),
        .rows = rows.size,
        .columns = columns.size,
        .input_row_stride = rows.strides[GX_FROM],
        .output_column_stride = columns.strides[GX_TO],
    };
    int width = width_of_tiles(job, &tiles);
    tiles.tiles_down = gx_divisor_of(gx_divide_up(rows.size, GX_TILE_SIDE(width)));
    tiles.tiles_across = gx_divisor_of(gx_divide_up(columns.size, GX_TILE_SIDE(width)));
    int64_t count = tiles.matrices.count * tiles.tiles_down.value * tiles.tiles_across.value;
    return (gx_cuda_grid){
        .function = gx_transpose_id,
        .variant = {gx_cuda_word_name(job->word_bytes), gx_cuda_width_name(width)},
        .threads = count * GX_BLOCK_THREADS,
        .operands = job->operands,
        .arguments.tiles = tiles,
    };
}

static gx_cuda_grid plain_grid(const movement *job)
{
    gx_grid_walk walk = gx_grid_walk_of(&job->walk);
    return (gx_cuda_grid){
        .function = gx_move_id,
        .variant = {gx_cuda_word_name(job->word_bytes)},
        .threads = walk.count,
        .operands = job->operands,
        .arguments.move.walk = walk,
    };
}

static gx_status add_movement(gx_kernel *kernel, movement *job, gx_error **error)
{
    if (job->walk.rank == 0 || (job->walk.rank == 1 && is_dense(&job->walk.axes[0]))) {
        int64_t words = gx_walk_length(&job->walk);
        return gx_cuda_add_copy(kernel, job->operands, words * job->word_bytes);
    }
    while (can_widen(job)) {
        widen(job);
    }
    int column_axis = axis_to_tile(&job->walk);
    gx_cuda_grid grid = column_axis >= 0 ? tiled_grid(job, column_axis) : plain_grid(job);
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
        gx_walk_push(&job.walk, (gx_walk_axis){rows, {[GX_TO] = output_width, [GX_FROM] = width}});
        gx_walk_push(&job.walk, (gx_walk_axis){width, {1, 1}});
        GX_TRY(add_movement(kernel, &job, error));
        column += width;
    }
    return GX_OK;
}

gx_status gx_cuda_prepare_transpose(gx_kernel *kernel, const gx_kernel_request *request,
                                    gx_error **error)
{
    movement job = {
        .walk = gx_walk_of_transpose(request, 1),
        .word_bytes = gx_dtype_bytes(request->output.dtype),
    };
    return add_movement(kernel, &job, error);
}

gx_status gx_cuda_prepare_slice(gx_kernel *kernel, const gx_kernel_request *request,
                                gx_error **error)
{
    const gx_slice_params *params = request->params;
    const gx_tensor_type *output = &request->output;
    movement job = {.word_bytes = gx_dtype_bytes(output->dtype)};
    for (int axis = 0; axis < output->rank; axis++) {
        int64_t stride = gx_tensor_span(&request->inputs[0], axis + 1, output->rank);
        job.operands.input_offset_bytes += params->starts[axis] * stride * job.word_bytes;
        /* A step that is never taken may be of any size. */
        if (output->dims[axis] > 1) {
            gx_walk_axis next = {.size = output->dims[axis]};
            next.strides[GX_TO] = gx_tensor_span(output, axis + 1, output->rank);
            next.strides[GX_FROM] = params->steps[axis] * stride;
            gx_walk_push(&job.walk, next);
        }
    }
    return add_movement(kernel, &job, error);
}
