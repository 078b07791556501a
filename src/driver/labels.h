/* How many of a data set's labels count, which is all but those that the stock loss ignores. */
#ifndef GX_DRIVER_LABELS_H
#define GX_DRIVER_LABELS_H

#include "io/npy.h"

typedef struct {
    uint64_t rows;
    uint64_t labels_per_row;
    uint64_t *counted_before; /* for each row and for the end; NULL if every label counts */
} gx_label_counts;

/* `labels` are of i64, with the rows along the first axis. It may have no data. */
gx_status gx_count_labels(gx_arena *arena, const gx_array *labels, gx_label_counts *counts);

/* What turns a mean over all the labels of those rows, which wrap round the end, into a mean over
 * those that count. It is infinite if none does. */
double gx_label_scale(const gx_label_counts *counts, uint64_t first_row, uint64_t rows);

#endif
