/* Convolution and its gradients, as products between a group's filters, batches of unfolded input
 * patches, and their results. */
#include "numerics.h"
#include "support.h"

#include <stdlib.h>
#include <string.h>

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

static float blend(const dbl_convolution *convolution, float value, float old)
{
    return convolution->beta == 0 ? value : value + convolution->beta * old;
}

/* Copies a group's filters into `weights`, or stores them from there if they are what is computed.
 */
static void move_weights(const workspace *work, float *w)
{
    const dbl_convolution *convolution = work->convolution;
    const int64_t *strides = convolution->w.strides;
    bool flips = convolution->window.flips_filter;
    float *dense = work->weights;
    for (int64_t filter = 0; filter < work->filters; filter++) {
        for (int64_t channel = 0; channel < work->channels; channel++) {
            float *taps = w + filter * strides[0] + channel * strides[1];
            for (int64_t tap = 0; tap < work->taps; tap++, dense++) {
                float *own = &taps[work->tap_places[flips ? work->taps - 1 - tap : tap].offset];
                if (convolution->direction == DBL_FILTER_GRADIENT) {
                    *own = blend(convolution, *dense, *own);
                } else {
                    *dense = *own;
                }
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

/* Adds each of a patch's values to the input that it would have been unfolded from. */
static void fold_patch(const workspace *work, float *x, const place *output, const float *patch)
{
    int64_t channel_stride = work->convolution->x.strides[1];
    for (int64_t tap = 0; tap < work->taps; tap++) {
        int64_t offset = input_offset(work, output, &work->tap_places[tap]);
        for (int64_t channel = 0; channel < work->channels && offset >= 0; channel++) {
            x[offset + channel * channel_stride] += patch[channel * work->taps + tap];
        }
    }
}

/* Computes one of the three matrices from the other two. The weights add up over the batches. */
static void multiply_batch(const workspace *work, int64_t count)
{
    const dbl_matrix patches = {work->patches, work->depth, 1};
    const dbl_matrix weights = {work->weights, work->depth, 1};
    const dbl_matrix turned_weights = {work->weights, 1, work->depth};
    const dbl_matrix results = {work->results, BATCH_POSITIONS, 1};
    const dbl_matrix turned_results = {work->results, 1, BATCH_POSITIONS};
    const float alpha = work->convolution->alpha;
    const dbl_product products[] = {
        [DBL_FORWARD] = {count, work->filters, work->depth, alpha, 0, patches, turned_weights,
                         turned_results},
        [DBL_INPUT_GRADIENT] = {count, work->depth, work->filters, alpha, 0, turned_results,
                                weights, patches},
        [DBL_FILTER_GRADIENT] = {work->filters, work->depth, count, alpha, 1, results, patches,
                                 weights},
    };
    dbl_product product = products[work->convolution->direction];
    product.tf32 = work->convolution->tf32;
    dbl_multiply(&product);
}

/* One group of one image, at `count` of its output positions. */
static void convolve_batch(const workspace *work, float *x, float *y, const place *outputs,
                           int64_t count)
{
    const dbl_convolution *convolution = work->convolution;
    const dbl_direction direction = convolution->direction;
    const int64_t filter_stride = convolution->y.strides[1];
    for (int64_t i = 0; i < count; i++) {
        if (direction != DBL_INPUT_GRADIENT) {
            unfold_patch(work, x, &outputs[i], work->patches + i * work->depth);
        }
        for (int64_t filter = 0; filter < work->filters && direction != DBL_FORWARD; filter++) {
            work->results[filter * BATCH_POSITIONS + i] =
                y[filter * filter_stride + outputs[i].offset];
        }
    }
    multiply_batch(work, count);
    for (int64_t i = 0; i < count; i++) {
        if (direction == DBL_INPUT_GRADIENT) {
            fold_patch(work, x, &outputs[i], work->patches + i * work->depth);
        }
        for (int64_t filter = 0; filter < work->filters && direction == DBL_FORWARD; filter++) {
            float *out = y + filter * filter_stride + outputs[i].offset;
            *out = blend(convolution, work->results[filter * BATCH_POSITIONS + i], *out);
        }
    }
}

static void convolve_group(const workspace *work, float *x, float *w, float *y)
{
    const dbl_convolution *convolution = work->convolution;
    const bool makes_weights = convolution->direction == DBL_FILTER_GRADIENT;
    if (makes_weights) {
        memset(work->weights, 0, (size_t)(work->filters * work->depth) * sizeof(float));
    } else {
        move_weights(work, w);
    }
    for (int64_t image = 0; image < convolution->x.sizes[0]; image++) {
        for (int64_t first = 0; first < work->positions; first += BATCH_POSITIONS) {
            int64_t left = work->positions - first;
            convolve_batch(work, x + image * convolution->x.strides[0],
                           y + image * convolution->y.strides[0], work->output_places + first,
                           left < BATCH_POSITIONS ? left : BATCH_POSITIONS);
        }
    }
    if (makes_weights) {
        move_weights(work, w);
    }
}

/* The input's gradient is added up in place. */
static void start_input_gradient(const dbl_convolution *convolution, float *x)
{
    const dbl_tensor *tensor = &convolution->x;
    int64_t count;
    place *places = list_places(tensor, &count);
    for (int64_t plane = 0; plane < tensor->sizes[0] * tensor->sizes[1]; plane++) {
        float *first = x + plane / tensor->sizes[1] * tensor->strides[0] +
                       plane % tensor->sizes[1] * tensor->strides[1];
        for (int64_t i = 0; i < count; i++) {
            first[places[i].offset] = blend(convolution, 0, first[places[i].offset]);
        }
    }
    free(places);
}

void dbl_convolve(const dbl_convolution *convolution, float *x, float *w, float *y)
{
    if (convolution->direction == DBL_INPUT_GRADIENT) {
        start_input_gradient(convolution, x);
    }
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
