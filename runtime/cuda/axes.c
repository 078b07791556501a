/* Nested loops over two arrays at once, in as few axes as will do. */
#include "runtime/cuda/axes.h"

#include <string.h>

_Static_assert((int)GX_WALK_AXES >= (int)GX_MAX_RANK, "a walk must hold any tensor's axes");

__extension__ typedef unsigned __int128 double_word;

static bool continues(const gx_axis *inner, const gx_axis *outer)
{
    return outer->strides[0] == inner->size * inner->strides[0] &&
           outer->strides[1] == inner->size * inner->strides[1];
}

void gx_axes_add(gx_axes *axes, gx_axis axis)
{
    if (axis.size == 1) {
        return;
    }
    if (axes->count > 0 && continues(&axes->items[axes->count - 1], &axis)) {
        axes->items[axes->count - 1].size *= axis.size;
    } else {
        axes->items[axes->count++] = axis;
    }
}

gx_axis gx_axes_take(gx_axes *axes, int position)
{
    if (position >= axes->count) {
        return (gx_axis){.size = 1};
    }
    gx_axis taken = axes->items[position];
    axes->count--;
    memmove(&axes->items[position], &axes->items[position + 1],
            (size_t)(axes->count - position) * sizeof taken);
    return taken;
}

gx_axes gx_axes_of_broadcast(const gx_tensor_type *result, const gx_tensor_type *first,
                             const gx_tensor_type *second)
{
    int64_t strides[2][GX_MAX_RANK];
    gx_tensor_broadcast_strides(first, result->rank, strides[0]);
    gx_tensor_broadcast_strides(second, result->rank, strides[1]);
    gx_axes axes = {0};
    for (int axis = result->rank - 1; axis >= 0; axis--) {
        gx_axes_add(&axes, (gx_axis){result->dims[axis], {strides[0][axis], strides[1][axis]}});
    }
    return axes;
}

gx_walk gx_axes_walk(const gx_axes *axes)
{
    gx_walk walk = {.count = 1, .rank = axes->count ? axes->count : 1, .sizes = {gx_divisor_of(1)}};
    for (int i = 0; i < axes->count; i++) {
        const gx_axis *axis = &axes->items[i];
        walk.count *= axis->size;
        walk.sizes[i] = gx_divisor_of(axis->size);
        walk.strides[0][i] = axis->strides[0];
        walk.strides[1][i] = axis->strides[1];
    }
    return walk;
}

/* Granlund and Montgomery's method: 2^64 + multiplier is 2^(64 + shift) / value, rounded up. */
gx_divisor gx_divisor_of(int64_t value)
{
    int shift = 0;
    while ((UINT64_C(1) << shift) < (uint64_t)value) {
        shift++;
    }
    double_word excess = (UINT64_C(1) << shift) - (uint64_t)value;
    return (gx_divisor){value, (uint64_t)((excess << 64) / (uint64_t)value) + 1, shift};
}
