/* Convolution as the product of a group's filters with batches of unfolded input patches. */
#include "numerics.h"
#include "support.h"

#include <stdlib.h>

enum {
    BATCH_POSITIONS = 128
};

/* Coordinates along the spatial axes, and the offset in a tensor that they stand for. */
typedef struct place {
    int64_t at[DBL_MAX_SPATIAL];
    int64_t offset;
} place;

typedef struct workspace {
    const dbl_convolution *convolution;
    int64_t spatial;   /* axes */
    int64_t taps;      /* in one channel of one filter */
    int64_t positions; /* in one channel of one output */
    int64_t channels;  /* read by one group */
    int64_t filters;   /* in one group */
    int64_t depth;     /* channels * taps */
    place *tap_places;
    place *output_places;
    float *weights; /* filters by depth */
    float *patches; /* BATCH_POSITIONS by depth */
    float *results; /* filters by BATCH_POSITIONS */
} workspace;

/* Every spatial position of `tensor`, in row-major order. */
static place *list_places(const dbl_tensor *tensor, int64_t *count)
{
    *count = 1;
    for (int64_t axis = 2; axis < tensor->rank; axis++) {
        *count *= tensor->sizes[axis];
    }
    place *places = dbl_allocate((size_t)*count, sizeof *places);
    for (int64_t i = 0; i < *count; i++) {
        int64_t rest = i;
        for (int64_t axis = tensor->rank - 1; axis >= 2; axis--) {
            places[i].at[axis - 2] = rest % tensor->sizes[axis];
            places[i].offset += places[i].at[axis - 2] * tensor->strides[axis];
            rest /= tensor->sizes[axis];
        }
    }
    return places;
}

static void gather_weights(const workspace *work, const float *w)
{
    const int64_t *strides = work->convolution->w.strides;
    bool flips = work->convolution->window.flips_filter;
    float *out = work->weights;
    for (int64_t filter = 0; filter < work->filters; filter++) {
        for (int64_t channel = 0; channel < work->channels; channel++) {
            const float *taps = w + filter * strides[0] + channel * strides[1];
            for (int64_t tap = 0; tap < work->taps; tap++) {
                *out++ = taps[work->tap_places[flips ? work->taps - 1 - tap : tap].offset];
            }
        }
    }
}

/* The offset in the input that a tap reads for an output, or -1 if it reads padding. */
static int64_t input_offset(const workspace *work, const place *output, const place *tap)
{
    const dbl_window *window = &work->convolution->window;
    const dbl_tensor *x = &work->convolution->x;
    int64_t offset = 0;
    for (int64_t axis = 0; axis < work->spatial; axis++) {
        int64_t at = output->at[axis] * window->strides[axis] - window->padding_before[axis] +
                     tap->at[axis] * window->dilations[axis];
        if (at < 0 || at >= x->sizes[2 + axis]) {
            return -1;
        }
        offset += at * x->strides[2 + axis];
    }
    return offset;
}

static void unfold_patch(const workspace *work, const float *x, const place *output, float *patch)
{
    int64_t channel_stride = work->convolution->x.strides[1];
    for (int64_t tap = 0; tap < work->taps; tap++) {
        int64_t offset = input_offset(work, output, &work->tap_places[tap]);
        for (int64_t channel = 0; channel < work->channels; channel++) {
            patch[channel * work->taps + tap] =
                offset < 0 ? 0 : x[offset + channel * channel_stride];
        }
    }
}

/* One group of one image, at `count` of its output positions. */
static void convolve_batch(const workspace *work, const float *x, float *y, const place *outputs,
                           int64_t count)
{
    const dbl_convolution *convolution = work->convolution;
    for (int64_t i = 0; i < count; i++) {
        unfold_patch(work, x, &outputs[i], work->patches + i * work->depth);
    }
    dbl_multiply(&(dbl_product){
        .m = count,
        .n = work->filters,
        .k = work->depth,
        .alpha = convolution->alpha,
        .a = {work->patches, work->depth, 1},
        .b = {work->weights, 1, work->depth},
        .c = {work->results, 1, BATCH_POSITIONS},
        .tf32 = convolution->tf32,
    });
    for (int64_t filter = 0; filter < work->filters; filter++) {
        for (int64_t i = 0; i < count; i++) {
            float *out = y + filter * convolution->y.strides[1] + outputs[i].offset;
            float value = work->results[filter * BATCH_POSITIONS + i];
            *out = convolution->beta == 0 ? value : value + convolution->beta * *out;
        }
    }
}

static void convolve_group(const workspace *work, const float *x, const float *w, float *y)
{
    const dbl_convolution *convolution = work->convolution;
    gather_weights(work, w);
    for (int64_t image = 0; image < convolution->x.sizes[0]; image++) {
        for (int64_t first = 0; first < work->positions; first += BATCH_POSITIONS) {
            int64_t left = work->positions - first;
            convolve_batch(work, x + image * convolution->x.strides[0],
                           y + image * convolution->y.strides[0], work->output_places + first,
                           left < BATCH_POSITIONS ? left : BATCH_POSITIONS);
        }
    }
}

void dbl_convolve(const dbl_convolution *convolution, const float *x, const float *w, float *y)
{
    int64_t groups = convolution->x.sizes[1] / convolution->w.sizes[1];
    workspace work = {
        .convolution = convolution,
        .spatial = convolution->x.rank - 2,
        .channels = convolution->w.sizes[1],
        .filters = convolution->w.sizes[0] / groups,
    };
    work.tap_places = list_places(&convolution->w, &work.taps);
    work.output_places = list_places(&convolution->y, &work.positions);
    work.depth = work.channels * work.taps;
    work.weights = dbl_allocate((size_t)(work.filters * work.depth), sizeof(float));
    work.patches = dbl_allocate((size_t)(BATCH_POSITIONS * work.depth), sizeof(float));
    work.results = dbl_allocate((size_t)(work.filters * BATCH_POSITIONS), sizeof(float));
    for (int64_t group = 0; group < groups; group++) {
        convolve_group(&work, x + group * work.channels * convolution->x.strides[1],
                       w + group * work.filters * convolution->w.strides[0],
                       y + group * work.filters * convolution->y.strides[1]);
    }
    free(work.tap_places);
    free(work.output_places);
    free(work.weights);
    free(work.patches);
    free(work.results);
}
