/* Walks and divisors in the form that GPU kernels take them. */
#include "runtime/cuda/axes.h"

_Static_assert((int)GX_WALK_AXES >= (int)GX_MAX_RANK, "a walk must hold any tensor's axes");

__extension__ typedef unsigned __int128 double_word;

gx_grid_walk gx_grid_walk_of(const gx_walk *walk)
{
    gx_grid_walk grid = {
        .count = gx_walk_length(walk),
        .rank = walk->rank ? walk->rank : 1,
        .sizes = {gx_divisor_of(1)},
    };
    for (int i = 0; i < walk->rank; i++) {
        const gx_walk_axis *axis = &walk->axes[walk->rank - 1 - i];
        grid.sizes[i] = gx_divisor_of(axis->size);
        grid.strides[0][i] = axis->strides[0];
        grid.strides[1][i] = axis->strides[1];
    }
    return grid;
}

/* Granlund and Montgomery's method: 2^64 + multiplier is 2^(64 + shift) / value, rounded up. */
gx_divisor gx_divisor_of(int64_t value)
{
    if (value == 0) {
        return (gx_divisor){0};
    }
    int shift = 0;
    while ((UINT64_C(1) << shift) < (uint64_t)value) {
        shift++;
    }
    double_word excess = (UINT64_C(1) << shift) - (uint64_t)value;
    return (gx_divisor){value, (uint64_t)((excess << 64) / (uint64_t)value) + 1, shift};
}
