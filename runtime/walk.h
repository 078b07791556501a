/* Stepping through two strided arrays at once, in row-major order. */
#ifndef GX_RUNTIME_WALK_H
#define GX_RUNTIME_WALK_H

#include "ir/tensor.h"

typedef struct {
    int64_t size;
    int64_t strides[2];
} gx_walk_axis;

/* A zeroed walk has one position. */
typedef struct {
    int rank;
    gx_walk_axis axes[GX_MAX_RANK];
} gx_walk;

typedef struct {
    int64_t offsets[2];
    int64_t indices[GX_MAX_RANK];
} gx_walk_position;

/* Adds an innermost axis. It is dropped if its size is 1, and joins the one before it if both
 * arrays run straight on from one to the other. */
static inline void gx_walk_push(gx_walk *walk, gx_walk_axis axis)
{
    if (axis.size == 1) {
        return;
    }
    if (walk->rank > 0) {
        const gx_walk_axis *last = &walk->axes[walk->rank - 1];
        if (last->strides[0] == axis.size * axis.strides[0] &&
            last->strides[1] == axis.size * axis.strides[1]) {
            axis.size *= last->size;
            walk->rank--;
        }
    }
    walk->axes[walk->rank++] = axis;
}

/* Takes the innermost axis off. A walk without axes gives one of size 1. */
static inline gx_walk_axis gx_walk_pop(gx_walk *walk)
{
    return walk->rank > 0 ? walk->axes[--walk->rank] : (gx_walk_axis){1, {1, 1}};
}

/* A walk over `result` through two arrays that are broadcast to it. */
static inline gx_walk gx_walk_broadcast(const gx_tensor_type *a, const gx_tensor_type *b,
                                        const gx_tensor_type *result)
{
    int64_t a_strides[GX_MAX_RANK];
    int64_t b_strides[GX_MAX_RANK];
    gx_tensor_broadcast_strides(a, result->rank, a_strides);
    gx_tensor_broadcast_strides(b, result->rank, b_strides);
    gx_walk walk = {0};
    for (int axis = 0; axis < result->rank; axis++) {
        gx_walk_push(&walk, (gx_walk_axis){result->dims[axis], {a_strides[axis], b_strides[axis]}});
    }
    return walk;
}

static inline int64_t gx_walk_length(const gx_walk *walk)
{
    int64_t length = 1;
    for (int i = 0; i < walk->rank; i++) {
        length *= walk->axes[i].size;
    }
    return length;
}

static inline gx_walk_position gx_walk_seek(const gx_walk *walk, int64_t steps)
{
    gx_walk_position at = {0};
    for (int i = walk->rank - 1; i >= 0 && steps > 0; i--) {
        const gx_walk_axis *axis = &walk->axes[i];
        at.indices[i] = steps % axis->size;
        at.offsets[0] += at.indices[i] * axis->strides[0];
        at.offsets[1] += at.indices[i] * axis->strides[1];
        steps /= axis->size;
    }
    return at;
}

static inline void gx_walk_step(const gx_walk *walk, gx_walk_position *at)
{
    for (int i = walk->rank - 1; i >= 0; i--) {
        const gx_walk_axis *axis = &walk->axes[i];
        bool wraps = at->indices[i] == axis->size - 1;
        int64_t move = wraps ? -at->indices[i] : 1;
        at->indices[i] += move;
        at->offsets[0] += move * axis->strides[0];
        at->offsets[1] += move * axis->strides[1];
        if (!wraps) {
            return;
        }
    }
}

#endif
