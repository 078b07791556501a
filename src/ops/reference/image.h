/* Where the elements of [N, C, ...] lie in either layout, and which of them a window covers.
 *
 * A plane is one channel of one sample, a position is one element of a plane, and a tap is one
 * element of a window. */
#ifndef GX_OPS_REFERENCE_IMAGE_H
#define GX_OPS_REFERENCE_IMAGE_H

#include "ops/params.h"
#include "ops/request.h"

/* A weight's filters stand for samples, and its taps for positions. */
typedef struct {
    int64_t samples, channels, positions;
    int64_t channel_stride, position_stride;
} gx_image;

gx_image gx_image_of(const gx_kernel_request *request, const gx_tensor_type *type);

static inline int64_t gx_image_index(const gx_image *of, int64_t sample, int64_t channel,
                                     int64_t position)
{
    return sample * of->channels * of->positions + channel * of->channel_stride +
           position * of->position_stride;
}

/* A window that slides over x, and gives y. */
typedef struct {
    const gx_window *window;
    const gx_tensor_type *x, *y;
} gx_sliding;

enum {
    GX_IN_PADDING = -1,
    GX_PAST_PADDING = -2
};

int64_t gx_sliding_taps(const gx_sliding *sliding);

/* The position in x that `tap` reads for a position in y, or one of the two above. */
int64_t gx_sliding_source(const gx_sliding *sliding, int64_t position, int64_t tap);

/* The position in y whose `tap` reads a position in x, or -1. */
int64_t gx_sliding_reader(const gx_sliding *sliding, int64_t position, int64_t tap);

#endif
