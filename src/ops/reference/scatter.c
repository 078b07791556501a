/* The reference scatter_add, which is gather's gradient. */
#include "base/numbers.h"
#include "ops/reference/elements.h"
#include "ops/reference/kernels.h"

#include <string.h>

enum {
    PIECE_ELEMENTS = 1024
};

typedef struct {
    gx_dtype dtype, index_dtype;
    const void *rows, *indices;
    void *output;
    int64_t outer, count, size, inner;
} scatter;

static int64_t place_of(const scatter *job, int64_t row)
{
    int64_t index = gx_whole_load(job->index_dtype, job->indices, row);
    return index < 0 ? index + job->size : index;
}

static bool is_first_at_its_place(const scatter *job, int64_t row)
{
    int64_t place = place_of(job, row);
    for (int64_t earlier = row - 1; earlier >= 0; earlier--) {
        if (place_of(job, earlier) == place) {
            return false;
        }
    }
    return true;
}

/* Sums a piece of `first_row` with that of every later row that goes to the same place. */
static void sum_piece(const scatter *job, int64_t outer, int64_t first_row, int64_t column)
{
    int64_t place = place_of(job, first_row);
    int64_t length = gx_min(PIECE_ELEMENTS, job->inner - column);
    double sums[PIECE_ELEMENTS] = {0};
    for (int64_t row = first_row; row < job->count; row++) {
        if (place_of(job, row) != place) {
            continue;
        }
        int64_t from = (outer * job->count + row) * job->inner + column;
        for (int64_t i = 0; i < length; i++) {
            sums[i] += gx_element_load(job->dtype, job->rows, from + i);
        }
    }
    int64_t to = (outer * job->size + place) * job->inner + column;
    for (int64_t i = 0; i < length; i++) {
        gx_element_store(job->dtype, job->output, to + i, sums[i]);
    }
}

gx_status gx_reference_scatter_add(const gx_kernel_request *request, const void *const *inputs,
                                   void *output, gx_error **error)
{
    const gx_tensor_type *type = &request->output;
    scatter job = {type->dtype,   request->inputs[1].dtype,   inputs[0],     inputs[1],    output,
                   type->dims[0], request->inputs[0].dims[1], type->dims[1], type->dims[2]};
    memset(output, 0, (size_t)gx_tensor_bytes(type));
    for (int64_t row = 0; row < job.count; row++) {
        GX_TRY(
            gx_index_check(gx_whole_load(job.index_dtype, job.indices, row), 1, job.size, error));
    }
    for (int64_t row = 0; row < job.count; row++) {
        if (!is_first_at_its_place(&job, row)) {
            continue;
        }
        for (int64_t outer = 0; outer < job.outer; outer++) {
            for (int64_t column = 0; column < job.inner; column += PIECE_ELEMENTS) {
                sum_piece(&job, outer, row, column);
            }
        }
    }
    return GX_OK;
}
