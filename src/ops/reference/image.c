/* Where the elements of an image lie, and which of them a window covers. */
#include "ops/reference/image.h"

gx_image gx_image_of(const gx_kernel_request *request, const gx_tensor_type *type)
{
    int64_t channels = type->dims[1];
    int64_t positions = gx_tensor_span(type, 2, type->rank);
    return request->channels_last ? (gx_image){type->dims[0], channels, positions, 1, channels}
                                  : (gx_image){type->dims[0], channels, positions, positions, 1};
}

int64_t gx_sliding_taps(const gx_sliding *sliding)
{
    int64_t count = 1;
    for (int axis = 0; axis < sliding->window->rank; axis++) {
        count *= sliding->window->kernel[axis];
    }
    return count;
}

int64_t gx_sliding_source(const gx_sliding *sliding, int64_t position, int64_t tap)
{
    const gx_window *window = sliding->window;
    int64_t source = 0;
    int64_t stride = 1;
    bool inside = true;
    for (int axis = window->rank - 1; axis >= 0; axis--) {
        int64_t x_size = sliding->x->dims[2 + axis];
        int64_t y_size = sliding->y->dims[2 + axis];
        int64_t at = position % y_size * window->strides[axis] - window->pads_before[axis] +
                     tap % window->kernel[axis] * window->dilations[axis];
        if (at >= x_size + window->pads_after[axis]) {
            return GX_PAST_PADDING;
        }
        inside = inside && at >= 0 && at < x_size;
        source += inside ? at * stride : 0;
        stride *= x_size;
        position /= y_size;
        tap /= window->kernel[axis];
    }
    return inside ? source : GX_IN_PADDING;
}

int64_t gx_sliding_reader(const gx_sliding *sliding, int64_t position, int64_t tap)
{
    const gx_window *window = sliding->window;
    int64_t reader = 0;
    int64_t stride = 1;
    for (int axis = window->rank - 1; axis >= 0; axis--) {
        int64_t x_size = sliding->x->dims[2 + axis];
        int64_t y_size = sliding->y->dims[2 + axis];
        int64_t start = position % x_size + window->pads_before[axis] -
                        tap % window->kernel[axis] * window->dilations[axis];
        int64_t at = start / window->strides[axis];
        if (start < 0 || start % window->strides[axis] != 0 || at >= y_size) {
            return -1;
        }
        reader += at * stride;
        stride *= y_size;
        position /= x_size;
        tap /= window->kernel[axis];
    }
    return reader;
}
