/* Exact integers, and where an element lies, for the reference kernels. */
#ifndef GX_OPS_REFERENCE_ELEMENTS_H
#define GX_OPS_REFERENCE_ELEMENTS_H

#include "ir/tensor.h"

#include <math.h>

/* What is left of `bits` in an integer type, or whether any is set for bool. Sums and products are
 * worked out unsigned, where they may wrap round, and then come here. */
int64_t gx_whole_wrap(gx_dtype dtype, uint64_t bits);

/* Truncated and clamped to i32 or i64. NaN gives 0. */
int64_t gx_whole_truncate(gx_dtype dtype, double value);

/* One element of an array of integers or bools. Storing wraps round. */
int64_t gx_whole_load(gx_dtype dtype, const void *data, int64_t index);
void gx_whole_store(gx_dtype dtype, void *data, int64_t index, uint64_t bits);

/* Fails unless `index` names a place along an axis of `size`, from its start or from its end. */
gx_status gx_index_check(int64_t index, int axis, int64_t size, gx_error **error);

/* Unlike fmax, this keeps a NaN. */
static inline double gx_larger(double a, double b)
{
    return a > b || isnan(a) ? a : b;
}

/* A place along each axis. Zeroed, it is the first element's. */
typedef struct {
    int64_t along[GX_MAX_RANK];
} gx_coordinates;

/* To the next element in row-major order, and from the last back to the first. */
void gx_coordinates_advance(gx_coordinates *at, const gx_tensor_type *type);

/* Which element of `type` is at those coordinates, in a result of `rank` axes that it is broadcast
 * to. */
int64_t gx_coordinates_index(const gx_coordinates *at, int rank, const gx_tensor_type *type);

#endif
