/* How matmul and transpose step through their operands, on any back end. */
#ifndef GX_RUNTIME_OP_WALKS_H
#define GX_RUNTIME_OP_WALKS_H

#include "runtime/backend.h"
#include "runtime/walk.h"

/* A is m by k, and B is k by n. */
typedef struct {
    int64_t m, k, n;
    gx_walk batch; /* its strides count whole matrices of A and of B; the output is dense */
} gx_matmul_shape;

/* Neighbouring matrices of A that meet the same B become one taller matrix, unless that would have
 * more than `most_rows`. */
gx_matmul_shape gx_matmul_shape_of(const gx_kernel_request *request, int64_t most_rows);

/* Which array each stride is in, for a walk that moves data. */
enum {
    GX_TO,
    GX_FROM
};

/* A walk over a transpose's output, in which one element spans `element_size`. */
gx_walk gx_walk_of_transpose(const gx_kernel_request *request, int64_t element_size);

#endif
