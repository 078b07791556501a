/* Reference kernels over [N, C, ...] that work out each element alone: the pools, their gradients
 * and lrn. */
#include "base/numbers.h"
#include "ops/reference/elements.h"
#include "ops/reference/image.h"
#include "ops/reference/kernels.h"

/* One element of the output, and the forward op's tensors. */
typedef struct {
    const gx_kernel_request *request;
    const gx_tensor_type *x_type, *y_type;
    const void *x_data, *dy_data;
    gx_image x, y;
    int64_t sample, channel, position;
} site;

static double read_at(const site *at, int64_t channel, int64_t position)
{
    return gx_element_load(at->x_type->dtype, at->x_data,
                           gx_image_index(&at->x, at->sample, channel, position));
}

static gx_status fill(double (*value_at)(const site *), site at, void *output)
{
    const gx_tensor_type *type = &at.request->output;
    gx_image image = gx_image_of(at.request, type);
    at.x = gx_image_of(at.request, at.x_type);
    at.y = gx_image_of(at.request, at.y_type);
    for (at.sample = 0; at.sample < image.samples; at.sample++) {
        for (at.channel = 0; at.channel < image.channels; at.channel++) {
            for (at.position = 0; at.position < image.positions; at.position++) {
                int64_t to = gx_image_index(&image, at.sample, at.channel, at.position);
                gx_element_store(type->dtype, output, to, value_at(&at));
            }
        }
    }
    return GX_OK;
}

static gx_status fill_sites(double (*value_at)(const site *), const gx_kernel_request *request,
                            const void *x, void *output)
{
    return fill(value_at, (site){request, &request->inputs[0], &request->output, x}, output);
}

static gx_sliding sliding_of(const site *at)
{
    const gx_pool_params *params = at->request->params;
    return (gx_sliding){&params->window, at->x_type, at->y_type};
}

/* The position of the first maximum of the window at `position`. A NaN counts as the largest. */
static int64_t find_maximum(const site *at, int64_t position)
{
    gx_sliding sliding = sliding_of(at);
    int64_t found = -1;
    double most = 0;
    for (int64_t tap = 0, taps = gx_sliding_taps(&sliding); tap < taps && !isnan(most); tap++) {
        int64_t source = gx_sliding_source(&sliding, position, tap);
        if (source >= 0) {
            double value = read_at(at, at->channel, source);
            if (found < 0 || value > most || isnan(value)) {
                found = source;
                most = value;
            }
        }
    }
    return found;
}

static double maximum_at(const site *at)
{
    int64_t source = find_maximum(at, at->position);
    return source < 0 ? -INFINITY : read_at(at, at->channel, source);
}

static int64_t column_major(const gx_tensor_type *type, int64_t position)
{
    int64_t turned = 0;
    for (int axis = type->rank - 1; axis >= 2; axis--) {
        turned = turned * type->dims[axis] + position % type->dims[axis];
        position /= type->dims[axis];
    }
    return turned;
}

/* No tensor has so many elements that a double cannot count them. */
static double index_of_maximum_at(const site *at)
{
    const gx_pool_params *params = at->request->params;
    int64_t source = find_maximum(at, at->position);
    if (params->column_major_indices) {
        source = column_major(at->x_type, source);
    }
    return (double)gx_image_index(&at->x, at->sample, at->channel, source);
}

/* What the sum of the window at `position` is divided by. */
static double divisor_at(const site *at, int64_t position)
{
    const gx_pool_params *params = at->request->params;
    gx_sliding sliding = sliding_of(at);
    double count = 0;
    for (int64_t tap = 0, taps = gx_sliding_taps(&sliding); tap < taps; tap++) {
        int64_t source = gx_sliding_source(&sliding, position, tap);
        count += source >= 0 || (source == GX_IN_PADDING && params->count_include_pad);
    }
    return count;
}

static double average_at(const site *at)
{
    gx_sliding sliding = sliding_of(at);
    double sum = 0;
    for (int64_t tap = 0, taps = gx_sliding_taps(&sliding); tap < taps; tap++) {
        int64_t source = gx_sliding_source(&sliding, at->position, tap);
        sum += source >= 0 ? read_at(at, at->channel, source) : 0;
    }
    return sum / divisor_at(at, at->position);
}

static double read_dy(const site *at, int64_t position)
{
    return gx_element_load(at->y_type->dtype, at->dy_data,
                           gx_image_index(&at->y, at->sample, at->channel, position));
}

static double maximum_gradient_at(const site *at)
{
    gx_sliding sliding = sliding_of(at);
    double sum = 0;
    for (int64_t tap = 0, taps = gx_sliding_taps(&sliding); tap < taps; tap++) {
        int64_t reader = gx_sliding_reader(&sliding, at->position, tap);
        sum += reader >= 0 && find_maximum(at, reader) == at->position ? read_dy(at, reader) : 0;
    }
    return sum;
}

static double average_gradient_at(const site *at)
{
    gx_sliding sliding = sliding_of(at);
    double sum = 0;
    for (int64_t tap = 0, taps = gx_sliding_taps(&sliding); tap < taps; tap++) {
        int64_t reader = gx_sliding_reader(&sliding, at->position, tap);
        sum += reader >= 0 ? read_dy(at, reader) / divisor_at(at, reader) : 0;
    }
    return sum;
}

static double plane_average_at(const site *at)
{
    double sum = 0;
    for (int64_t position = 0; position < at->x.positions; position++) {
        sum += read_at(at, at->channel, position);
    }
    return sum / (double)at->x.positions;
}

static double response_at(const site *at)
{
    const gx_lrn_params *params = at->request->params;
    int64_t first = gx_max(0, at->channel - (params->size - 1) / 2);
    int64_t last = gx_min(at->x.channels - 1, at->channel + params->size / 2);
    double squares = 0;
    for (int64_t channel = first; channel <= last; channel++) {
        double value = read_at(at, channel, at->position);
        squares += value * value;
    }
    return read_at(at, at->channel, at->position) /
           pow(params->bias + params->alpha * squares / (double)params->size, params->beta);
}

gx_status gx_reference_max_pool(const gx_kernel_request *request, const void *const *inputs,
                                void *output, gx_error **error)
{
    (void)error;
    return fill_sites(maximum_at, request, inputs[0], output);
}

gx_status gx_reference_max_pool_indices(const gx_kernel_request *request, const void *const *inputs,
                                        void *output, gx_error **error)
{
    (void)error;
    return fill_sites(index_of_maximum_at, request, inputs[0], output);
}

gx_status gx_reference_average_pool(const gx_kernel_request *request, const void *const *inputs,
                                    void *output, gx_error **error)
{
    (void)error;
    return fill_sites(average_at, request, inputs[0], output);
}

gx_status gx_reference_global_average_pool(const gx_kernel_request *request,
                                           const void *const *inputs, void *output,
                                           gx_error **error)
{
    (void)error;
    return fill_sites(plane_average_at, request, inputs[0], output);
}

gx_status gx_reference_lrn(const gx_kernel_request *request, const void *const *inputs,
                           void *output, gx_error **error)
{
    (void)error;
    return fill_sites(response_at, request, inputs[0], output);
}

gx_status gx_reference_max_pool_gradient(const gx_kernel_request *request,
                                         const void *const *inputs, void *output, gx_error **error)
{
    (void)error;
    site first = {request, &request->output, &request->inputs[0], inputs[1], inputs[0]};
    return fill(maximum_gradient_at, first, output);
}

gx_status gx_reference_average_pool_gradient(const gx_kernel_request *request,
                                             const void *const *inputs, void *output,
                                             gx_error **error)
{
    (void)error;
    site first = {request, &request->output, &request->inputs[0], .dy_data = inputs[0]};
    return fill(average_gradient_at, first, output);
}
