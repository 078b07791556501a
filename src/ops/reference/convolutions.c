/* The reference convolution, and its two gradients. */
#include "base/numbers.h"
#include "ops/reference/image.h"
#include "ops/reference/kernels.h"
#include "ops/reference/tile.h"

/* The forward op, whichever of its three tensors is being worked out. */
typedef struct {
    const gx_kernel_request *request;
    const void *const *inputs;
    void *output;
    gx_dtype dtype;
    gx_sliding sliding;
    gx_image x, weight, y;
    int64_t groups, group_filters;
} convolution;

static convolution convolution_of(const gx_kernel_request *request, const void *const *inputs,
                                  void *output, const gx_tensor_type *x,
                                  const gx_tensor_type *weight, const gx_tensor_type *y)
{
    const gx_conv_params *params = request->params;
    return (convolution){
        .request = request,
        .inputs = inputs,
        .output = output,
        .dtype = request->output.dtype,
        .sliding = {&params->window, x, y},
        .x = gx_image_of(request, x),
        .weight = gx_image_of(request, weight),
        .y = gx_image_of(request, y),
        .groups = params->groups,
        .group_filters = y->dims[1] / params->groups,
    };
}

/* As many as fit along one side of a tile. */
typedef struct {
    int64_t first, count;
} run;

static run run_from(int64_t first, int64_t end)
{
    return (run){first, gx_min(GX_TILE_SIDE, end - first)};
}

/* Some channels of one group, at some positions of one sample. */
typedef struct {
    int64_t sample, group;
    run channels, positions;
} patch;

static gx_status fill_patches(void (*fill)(const convolution *, const patch *),
                              const convolution *conv, const gx_image *image)
{
    int64_t group_channels = image->channels / conv->groups;
    for (int64_t sample = 0; sample < image->samples; sample++) {
        for (int64_t channel = 0; channel < image->channels;) {
            int64_t group = channel / group_channels;
            run channels = run_from(channel, (group + 1) * group_channels);
            for (int64_t position = 0; position < image->positions; position += GX_TILE_SIDE) {
                fill(conv, &(patch){sample, group, channels, run_from(position, image->positions)});
            }
            channel += channels.count;
        }
    }
    return GX_OK;
}

static void sum_patch(const convolution *conv, const patch *part, gx_tile *tile)
{
    const gx_image *weight = &conv->weight;
    gx_tile_side pixels = {conv->inputs[0], conv->x.channel_stride, part->positions.count};
    for (int64_t tap = 0; tap < weight->positions; tap++) {
        gx_tile_side filters = gx_tile_side_of(
            conv->inputs[1], weight->channel_stride, part->channels.count,
            gx_image_index(weight, part->channels.first, 0, tap), gx_image_index(weight, 1, 0, 0));
        for (int64_t i = 0; i < pixels.count; i++) {
            int64_t source = gx_sliding_source(&conv->sliding, part->positions.first + i, tap);
            pixels.starts[i] = source < 0 ? -1
                                          : gx_image_index(&conv->x, part->sample,
                                                           part->group * weight->channels, source);
        }
        gx_tile_add(tile, conv->dtype, &filters, &pixels, weight->channels);
    }
}

static void convolve_patch(const convolution *conv, const patch *part)
{
    gx_tile tile = {0};
    sum_patch(conv, part, &tile);
    for (int64_t row = 0; row < part->channels.count; row++) {
        int64_t filter = part->channels.first + row;
        double bias = conv->request->input_count > 2
                          ? gx_element_load(conv->dtype, conv->inputs[2], filter)
                          : 0;
        for (int64_t i = 0; i < part->positions.count; i++) {
            int64_t to = gx_image_index(&conv->y, part->sample, filter, part->positions.first + i);
            gx_reference_finish(conv->request, conv->inputs, conv->output, to,
                                tile.reals[row][i] + bias);
        }
    }
}

gx_status gx_reference_conv(const gx_kernel_request *request, const void *const *inputs,
                            void *output, gx_error **error)
{
    (void)error;
    convolution conv = convolution_of(request, inputs, output, &request->inputs[0],
                                      &request->inputs[1], &request->output);
    return fill_patches(convolve_patch, &conv, &conv.y);
}

static void fill_input_gradient(const convolution *conv, const patch *part)
{
    const gx_image *weight = &conv->weight;
    int64_t first_filter = part->group * conv->group_filters;
    gx_tile tile = {0};
    gx_tile_side readers = {conv->inputs[0], conv->y.channel_stride, part->positions.count};
    for (int64_t tap = 0; tap < weight->positions; tap++) {
        gx_tile_side channels = gx_tile_side_of(
            conv->inputs[1], gx_image_index(weight, 1, 0, 0), part->channels.count,
            gx_image_index(weight, first_filter, part->channels.first % weight->channels, tap),
            weight->channel_stride);
        for (int64_t i = 0; i < readers.count; i++) {
            int64_t reader = gx_sliding_reader(&conv->sliding, part->positions.first + i, tap);
            readers.starts[i] =
                reader < 0 ? -1 : gx_image_index(&conv->y, part->sample, first_filter, reader);
        }
        gx_tile_add(&tile, conv->dtype, &channels, &readers, conv->group_filters);
    }
    for (int64_t row = 0; row < part->channels.count; row++) {
        for (int64_t i = 0; i < part->positions.count; i++) {
            int64_t to = gx_image_index(&conv->x, part->sample, part->channels.first + row,
                                        part->positions.first + i);
            gx_element_store(conv->dtype, conv->output, to, tile.reals[row][i]);
        }
    }
}

gx_status gx_reference_conv_input_gradient(const gx_kernel_request *request,
                                           const void *const *inputs, void *output,
                                           gx_error **error)
{
    (void)error;
    convolution conv = convolution_of(request, inputs, output, &request->output,
                                      &request->inputs[1], &request->inputs[0]);
    return fill_patches(fill_input_gradient, &conv, &conv.x);
}

/* One tap of some filters of one group, at some of their channels. */
static void fill_weight_gradient(const convolution *conv, run filters, run channels, int64_t tap)
{
    const gx_image *x = &conv->x;
    const gx_image *y = &conv->y;
    int64_t channel = filters.first / conv->group_filters * conv->weight.channels + channels.first;
    gx_tile tile = {0};
    for (int64_t position = 0; position < y->positions; position++) {
        int64_t source = gx_sliding_source(&conv->sliding, position, tap);
        if (source >= 0) {
            gx_tile_side rows =
                gx_tile_side_of(conv->inputs[0], gx_image_index(y, 1, 0, 0), filters.count,
                                gx_image_index(y, 0, filters.first, position), y->channel_stride);
            gx_tile_side columns =
                gx_tile_side_of(conv->inputs[1], gx_image_index(x, 1, 0, 0), channels.count,
                                gx_image_index(x, 0, channel, source), x->channel_stride);
            gx_tile_add(&tile, conv->dtype, &rows, &columns, y->samples);
        }
    }
    for (int64_t row = 0; row < filters.count; row++) {
        for (int64_t i = 0; i < channels.count; i++) {
            int64_t to =
                gx_image_index(&conv->weight, filters.first + row, channels.first + i, tap);
            gx_element_store(conv->dtype, conv->output, to, tile.reals[row][i]);
        }
    }
}

gx_status gx_reference_conv_weight_gradient(const gx_kernel_request *request,
                                            const void *const *inputs, void *output,
                                            gx_error **error)
{
    (void)error;
    convolution conv = convolution_of(request, inputs, output, &request->inputs[1],
                                      &request->output, &request->inputs[0]);
    const gx_image *weight = &conv.weight;
    for (int64_t filter = 0; filter < weight->samples;) {
        run filters = run_from(filter, gx_round_up(filter + 1, conv.group_filters));
        for (int64_t channel = 0; channel < weight->channels; channel += GX_TILE_SIDE) {
            for (int64_t tap = 0; tap < weight->positions; tap++) {
                fill_weight_gradient(&conv, filters, run_from(channel, weight->channels), tap);
            }
        }
        filter += filters.count;
    }
    return GX_OK;
}
