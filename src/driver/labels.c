/* Counting the labels that the stock cross-entropy does not ignore. */
#include "driver/labels.h"

#include "ir/training.h"

#include <math.h>

gx_status gx_count_labels(gx_arena *arena, const gx_array *labels, gx_label_counts *counts)
{
    uint64_t total = labels->data ? (uint64_t)gx_tensor_elements(&labels->type) : 0;
    *counts = (gx_label_counts){0};
    if (total == 0) {
        return GX_OK;
    }
    uint64_t *before;
    counts->rows = (uint64_t)labels->type.dims[0];
    counts->labels_per_row = total / counts->rows;
    GX_ALLOC(arena, before, counts->rows + 1);
    for (uint64_t row = 0, at = 0; row < counts->rows; row++) {
        before[row + 1] = before[row];
        for (uint64_t i = 0; i < counts->labels_per_row; i++, at++) {
            before[row + 1] +=
                gx_element_load(GX_I64, labels->data, (int64_t)at) != GX_IGNORED_LABEL;
        }
    }
    counts->counted_before = before[counts->rows] < total ? before : NULL;
    return GX_OK;
}

static uint64_t counted_before(const gx_label_counts *counts, uint64_t row)
{
    return row / counts->rows * counts->counted_before[counts->rows] +
           counts->counted_before[row % counts->rows];
}

double gx_label_scale(const gx_label_counts *counts, uint64_t first_row, uint64_t rows)
{
    first_row %= counts->rows;
    uint64_t counted = counted_before(counts, first_row + rows) - counted_before(counts, first_row);
    return counted ? (double)(rows * counts->labels_per_row) / (double)counted : INFINITY;
}
