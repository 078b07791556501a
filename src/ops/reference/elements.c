/* Exact integers, and where an element lies, for the reference kernels. */
#include "ops/reference/elements.h"

#include <inttypes.h>

int64_t gx_whole_wrap(gx_dtype dtype, uint64_t bits)
{
    if (dtype == GX_BOOL) {
        return bits != 0;
    }
    return dtype == GX_I32 ? (int32_t)(uint32_t)bits : (int64_t)bits;
}

int64_t gx_whole_truncate(gx_dtype dtype, double value)
{
    int64_t most = dtype == GX_I32 ? INT32_MAX : INT64_MAX;
    double limit = dtype == GX_I32 ? 0x1p31 : 0x1p63;
    if (isnan(value)) {
        return 0;
    }
    if (fabs(value) >= limit) {
        return value > 0 ? most : -most - 1;
    }
    return (int64_t)value;
}

int64_t gx_whole_load(gx_dtype dtype, const void *data, int64_t index)
{
    if (dtype == GX_I64) {
        return ((const int64_t *)data)[index];
    }
    return (int64_t)gx_element_load(dtype, data, index);
}

void gx_whole_store(gx_dtype dtype, void *data, int64_t index, uint64_t bits)
{
    int64_t value = gx_whole_wrap(dtype, bits);
    if (dtype == GX_I64) {
        ((int64_t *)data)[index] = value;
    } else {
        gx_element_store(dtype, data, index, (double)value);
    }
}

gx_status gx_index_check(int64_t index, int axis, int64_t size, gx_error **error)
{
    if (index < -size || index >= size) {
        return gx_fail(error, GX_INVALID,
                       "index %" PRId64 " is out of range for axis %d, which has size %" PRId64,
                       index, axis, size);
    }
    return GX_OK;
}

void gx_coordinates_advance(gx_coordinates *at, const gx_tensor_type *type)
{
    for (int axis = type->rank - 1; axis >= 0 && ++at->along[axis] == type->dims[axis]; axis--) {
        at->along[axis] = 0;
    }
}

int64_t gx_coordinates_index(const gx_coordinates *at, int rank, const gx_tensor_type *type)
{
    int64_t index = 0;
    for (int axis = 0; axis < type->rank; axis++) {
        if (type->dims[axis] != 1) {
            index = index * type->dims[axis] + at->along[rank - type->rank + axis];
        }
    }
    return index;
}
