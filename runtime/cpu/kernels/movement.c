/* The ops that only move elements, of any type. Sizes and strides here are in bytes. */
#include "runtime/cpu/kernel.h"

#include "base/numbers.h"
#include "runtime/op_walks.h"

#include <string.h>

/* An item is a byte. */
static void run_copy(const gx_cpu_launch *launch, int64_t first, int64_t end)
{
    memcpy((char *)launch->output + first, (const char *)launch->inputs[0] + first,
           (size_t)(end - first));
}

gx_status gx_cpu_plan_reshape(gx_kernel *kernel, gx_error **error)
{
    (void)error;
    kernel->task = run_copy;
    kernel->item_count = gx_tensor_bytes(&kernel->request->output);
    return GX_OK;
}

/* An item is a row of the output. The plan holds each input's share of a row, then their total. */
static void run_concat(const gx_cpu_launch *launch, int64_t first, int64_t end)
{
    const int64_t *row_bytes = launch->kernel->plan;
    uint32_t input_count = launch->kernel->request->input_count;
    char *to = (char *)launch->output + first * row_bytes[input_count];
    for (int64_t row = first; row < end; row++) {
        for (uint32_t i = 0; i < input_count; i++) {
            if (row_bytes[i] > 0) {
                const char *from = launch->inputs[i];
                to = mempcpy(to, from + row * row_bytes[i], (size_t)row_bytes[i]);
            }
        }
    }
}

gx_status gx_cpu_plan_concat(gx_kernel *kernel, gx_error **error)
{
    (void)error;
    const gx_kernel_request *request = kernel->request;
    const gx_axis_params *params = request->params;
    int64_t rows = gx_tensor_span(&request->output, 0, params->axis);
    int64_t *row_bytes;
    GX_NEW_PLAN(kernel, row_bytes, (size_t)request->input_count + 1);
    for (uint32_t i = 0; i < request->input_count; i++) {
        row_bytes[i] = gx_tensor_bytes(&request->inputs[i]) / rows;
    }
    row_bytes[request->input_count] = gx_tensor_bytes(&request->output) / rows;
    kernel->task = run_concat;
    kernel->item_count = rows;
    return GX_OK;
}

/* An item is a row. One side of the diagonal is copied, and the other cleared. */
static void run_trilu(const gx_cpu_launch *launch, int64_t first, int64_t end)
{
    const gx_trilu_params *params = launch->kernel->request->params;
    const gx_tensor_type *type = &launch->kernel->request->output;
    int64_t rows = type->dims[type->rank - 2];
    int64_t columns = type->dims[type->rank - 1];
    int64_t element_bytes = gx_dtype_bytes(type->dtype);
    /* Limited first, so that the sums cannot overflow. */
    int64_t top_edge = gx_min(gx_max(params->diagonal, -rows), columns) + (params->upper ? 0 : 1);
    for (int64_t row = first; row < end; row++) {
        const char *from = (const char *)launch->inputs[0] + row * columns * element_bytes;
        char *to = (char *)launch->output + row * columns * element_bytes;
        int64_t edge = gx_min(gx_max(top_edge + row % rows, 0), columns);
        size_t left = (size_t)(edge * element_bytes);
        size_t right = (size_t)((columns - edge) * element_bytes);
        if (params->upper) {
            memset(to, 0, left);
            memcpy(to + left, from + left, right);
        } else {
            memcpy(to, from, left);
            memset(to + left, 0, right);
        }
    }
}

gx_status gx_cpu_plan_trilu(gx_kernel *kernel, gx_error **error)
{
    (void)error;
    const gx_tensor_type *type = &kernel->request->output;
    kernel->task = run_trilu;
    kernel->item_count = gx_tensor_span(type, 0, type->rank - 1);
    return GX_OK;
}

/* A transpose moves pieces: the longest runs of bytes that stay together. Pieces are neighbours in
 * the input down one axis, the rows, and in the output along another, the columns. Going over those
 * two in tiles uses whole cache lines on both sides. An item is one band of rows. */
enum {
    TILE = 16,
    /* With few columns, a band takes as many rows as give it this many pieces. */
    BAND_PIECES = 1024
};

typedef struct {
    int64_t piece_bytes;
    gx_walk_axis rows;
    gx_walk_axis columns;
    gx_walk matrices;
    int64_t band_rows;
    int64_t bands; /* in each matrix */
} transpose_plan;

/* Inlined, so that a constant `piece_bytes` makes each memcpy one move. */
static inline __attribute__((always_inline)) void
move_band(const transpose_plan *plan, const char *from, char *to, int64_t rows, int64_t piece_bytes)
{
    int64_t columns = plan->columns.size;
    int64_t from_stride = plan->columns.strides[GX_FROM];
    int64_t to_stride = plan->rows.strides[GX_TO];
    for (int64_t first = 0; first < columns; first += TILE) {
        int64_t end = gx_min(first + TILE, columns);
        for (int64_t row = 0; row < rows; row++) {
            for (int64_t column = first; column < end; column++) {
                memcpy(to + row * to_stride + column * piece_bytes,
                       from + row * piece_bytes + column * from_stride, (size_t)piece_bytes);
            }
        }
    }
}

static void run_transpose(const gx_cpu_launch *launch, int64_t first, int64_t end)
{
    const transpose_plan *plan = launch->kernel->plan;
    gx_walk_position matrix = gx_walk_seek(&plan->matrices, first / plan->bands);
    int64_t row = first % plan->bands * plan->band_rows;
    for (int64_t band = first; band < end; band++) {
        const char *from = (const char *)launch->inputs[0] + matrix.offsets[GX_FROM] +
                           row * plan->rows.strides[GX_FROM];
        char *to = (char *)launch->output + matrix.offsets[GX_TO] + row * plan->rows.strides[GX_TO];
        int64_t rows = gx_min(plan->band_rows, plan->rows.size - row);
        if (plan->piece_bytes == 1) {
            move_band(plan, from, to, rows, 1);
        } else if (plan->piece_bytes == 2) {
            move_band(plan, from, to, rows, 2);
        } else if (plan->piece_bytes == 4) {
            launch->kernel->loops->images->transpose(from, plan->columns.strides[GX_FROM] / 4, to,
                                                     plan->rows.strides[GX_TO] / 4,
                                                     plan->columns.size, rows);
        } else if (plan->piece_bytes == 8) {
            move_band(plan, from, to, rows, 8);
        } else {
            move_band(plan, from, to, rows, plan->piece_bytes);
        }
        row += rows;
        if (row == plan->rows.size) {
            row = 0;
            gx_walk_step(&plan->matrices, &matrix);
        }
    }
}

gx_status gx_cpu_plan_transpose(gx_kernel *kernel, gx_error **error)
{
    int64_t element_bytes = gx_dtype_bytes(kernel->request->output.dtype);
    gx_walk walk = gx_walk_of_transpose(kernel->request, element_bytes);
    if (walk.rank < 2) {
        return gx_cpu_plan_reshape(kernel, error);
    }
    transpose_plan *plan;
    GX_NEW_PLAN(kernel, plan, 1);
    plan->piece_bytes = element_bytes;
    plan->columns = gx_walk_pop(&walk);
    if (plan->columns.strides[GX_FROM] == plan->piece_bytes) {
        plan->piece_bytes *= plan->columns.size;
        plan->columns = gx_walk_pop(&walk);
    }
    for (int i = 0; i < walk.rank; i++) {
        if (walk.axes[i].strides[GX_FROM] == plan->piece_bytes) {
            plan->rows = walk.axes[i];
        } else {
            gx_walk_push(&plan->matrices, walk.axes[i]);
        }
    }
    plan->band_rows = gx_round_up(gx_divide_up(BAND_PIECES, plan->columns.size), TILE);
    plan->bands = gx_divide_up(plan->rows.size, plan->band_rows);
    kernel->task = run_transpose;
    kernel->item_count = gx_walk_length(&plan->matrices) * plan->bands;
    return GX_OK;
}
