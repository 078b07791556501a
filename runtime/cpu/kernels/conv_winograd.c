/* A 3 by 3 convolution by Winograd's method, with a quarter of the multiplications and four times
 * the weights. An infinity in the input becomes NaN throughout the squares that it touches.
 *
 * A band of squares is transformed into 36 points, each point is a matrix product over the
 * channels, and the results are transformed back. An item is a part of the grid of squares by
 * filters. The weight is packed as [group, point, panels], and then one pixel of zeros. */
#include "runtime/cpu/kernels/conv.h"

#include "runtime/cpu/kernels/panels.h"
#include "runtime/cpu/kernels/squares.h"

#include <string.h>

#define TAPS GX_WINOGRAD_TAPS
#define POINTS GX_WINOGRAD_POINTS
#define OUTPUTS GX_WINOGRAD_OUTPUTS

enum {
    /* With fewer channels the transforms cost more than is saved, and with fewer squares the
     * larger weights do. */
    MIN_CHANNELS = 16,
    MIN_SQUARES = 9,
    MIN_SQUARES_TO_PACK_FOR = 32,
    /* A band's points stay in the second cache if they can. Larger weights need taller bands. */
    BAND_FLOATS = 64 << 10,
    MIN_BAND_SQUARES = 12,
    MOST_BAND_SQUARES = 60,
    CACHED_WEIGHT_FLOATS = 1 << 20,
    /* As gx_grid_for counts it. */
    SQUARE_COST = 16
};

typedef struct {
    gx_conv conv;
    gx_panels panels;
    gx_grid grid;
    int64_t band_squares;
    int64_t product_row;                  /* floats from one square's products to the next's */
    int64_t input_stride, product_stride; /* and from one point to the next */
} winograd_plan;

static bool is_three_wide(const gx_window_axis *axis)
{
    return axis->kernel == TAPS && axis->stride == 1 && axis->dilation == 1;
}

/* Squares that hang over the image's edge must leave it half of the multiplications or fewer. */
bool gx_conv_suits_winograd(const gx_conv *conv, bool fixed_weight)
{
    return is_three_wide(&conv->down) && is_three_wide(&conv->across) &&
           gx_min(conv->channels, conv->filters) >= MIN_CHANNELS &&
           gx_count_squares(conv) >= (fixed_weight ? MIN_SQUARES : MIN_SQUARES_TO_PACK_FOR) &&
           2 * gx_count_squares(conv) * POINTS <= gx_conv_pixels(conv) * TAPS * TAPS;
}

/* Where that point's panels lie in the packed weight. */
static int64_t point_offset(const winograd_plan *plan, int64_t group, int64_t point)
{
    return (group * POINTS + point) * (plan->panels.floats + GX_SKEW_FLOATS);
}

static const float *weights_of(const gx_cpu_launch *launch, int64_t group, int64_t point)
{
    return gx_cpu_packed(launch) + point_offset(launch->kernel->plan, group, point);
}

static void transform_inputs(const gx_cpu_launch *launch, int64_t group, gx_range squares)
{
    const gx_kernel *kernel = launch->kernel;
    const winograd_plan *plan = kernel->plan;
    const gx_conv *conv = &plan->conv;
    const float *input = (const float *)launch->inputs[0] + group * conv->channels;
    const float *zeros = weights_of(launch, conv->groups, 0);
    float *points = launch->scratch;
    for (int64_t square = squares.first; square < squares.end; square++) {
        const float *pixels[POINTS];
        gx_square_inputs(conv, input, square, zeros, pixels);
        kernel->device->products->winograd->to_points(pixels, conv->channels, points,
                                                      plan->input_stride);
        points += conv->channels;
    }
}

static float *products_of(const gx_cpu_launch *launch)
{
    const winograd_plan *plan = launch->kernel->plan;
    return (float *)launch->scratch + POINTS * plan->input_stride;
}

static void multiply_points(const gx_cpu_launch *launch, int64_t group, int64_t squares,
                            gx_range filters)
{
    const gx_kernel *kernel = launch->kernel;
    const winograd_plan *plan = kernel->plan;
    int64_t own_start = gx_panels_offset(&plan->panels, 0, filters.first);
    for (int64_t point = 0; point < POINTS; point++) {
        gx_cpu_block block = {
            .rows = squares,
            .a = (const float *)launch->scratch + point * plan->input_stride,
            .a_stride = plan->conv.channels,
            .b = weights_of(launch, group, point),
            .c = products_of(launch) + point * plan->product_stride,
            .c_stride = plan->product_row,
            .ahead = weights_of(launch, group, (point + 1) % POINTS) + own_start,
        };
        gx_panels_multiply(&plan->panels, kernel->device->products, &block, filters);
    }
}

static void transform_products(const gx_cpu_launch *launch, int64_t group, gx_range squares,
                               gx_range filters)
{
    const winograd_plan *plan = launch->kernel->plan;
    const gx_conv *conv = &plan->conv;
    const float *points = products_of(launch) + filters.first;
    int64_t filter = group * conv->filters + filters.first;
    gx_cpu_square square = {
        .row_step = conv->across.output_size * conv->groups * conv->filters,
        .column_step = conv->groups * conv->filters,
        .channels = filters.end - filters.first,
        .bias = gx_cpu_bias(launch, filter),
        .finish = &conv->finish,
    };
    for (int64_t i = squares.first; i < squares.end; i++, points += plan->product_row) {
        gx_conv_place place = gx_square_place(conv, i);
        int64_t at = (place.image * conv->down.output_size + place.row) * square.row_step +
                     place.column * square.column_step + filter;
        square.first = (float *)launch->output + at;
        square.residual = gx_cpu_residual(launch, at);
        square.rows = gx_min(OUTPUTS, conv->down.output_size - place.row);
        square.columns = gx_min(OUTPUTS, conv->across.output_size - place.column);
        launch->kernel->device->products->winograd->from_points(points, plan->product_stride,
                                                                &square);
    }
}

static void run_winograd(const gx_cpu_launch *launch, int64_t first, int64_t end)
{
    const winograd_plan *plan = launch->kernel->plan;
    for (int64_t part = first; part < end; part++) {
        gx_range all = gx_grid_rows(&plan->grid, part);
        gx_range filters = gx_grid_columns(&plan->grid, part);
        int64_t count = all.end - all.first;
        int64_t bands = gx_divide_up(count, plan->band_squares);
        for (int64_t i = 0; i < bands * plan->conv.groups; i++) {
            int64_t group = i / bands;
            int64_t band = i % bands;
            gx_range squares = {all.first + count * band / bands,
                                all.first + count * (band + 1) / bands};
            transform_inputs(launch, group, squares);
            multiply_points(launch, group, squares.end - squares.first, filters);
            transform_products(launch, group, squares, filters);
        }
    }
}

/* Up to a panel's width of filters, at as many channels. */
static void pack_square(const gx_kernel *kernel, const char *group, int64_t filter, int64_t channel,
                        float *points)
{
    const winograd_plan *plan = kernel->plan;
    const gx_conv *conv = &plan->conv;
    int64_t depth = gx_min(GX_CPU_PANEL, conv->channels - channel);
    int64_t tap_step = conv->is_reversed ? conv->filters : conv->channels;
    gx_matrix_steps steps = conv->is_reversed ? (gx_matrix_steps){TAPS * TAPS * tap_step, 1}
                                              : (gx_matrix_steps){1, TAPS * TAPS * tap_step};
    _Alignas(64) float taps[TAPS * TAPS * GX_CPU_PANEL * GX_CPU_PANEL];
    for (int64_t tap = 0; tap < TAPS * TAPS; tap++) {
        int64_t at = channel * steps.row + filter * steps.column +
                     (conv->is_reversed ? TAPS * TAPS - 1 - tap : tap) * tap_step;
        gx_panels_pack_layer(kernel->device, group + at * (int64_t)sizeof(float), steps, depth,
                             gx_min(GX_CPU_PANEL, conv->filters - filter),
                             taps + tap * depth * GX_CPU_PANEL);
    }
    kernel->device->products->winograd->weights_to_points(
        taps, depth, points + gx_panels_offset(&plan->panels, channel, filter),
        point_offset(plan, 0, 1));
}

/* An item is a panel of filters. */
static void pack_points(const gx_kernel *kernel, const void *weight, float *packed, int64_t first,
                        int64_t end)
{
    const winograd_plan *plan = kernel->plan;
    const gx_conv *conv = &plan->conv;
    int64_t across = gx_panels_across(&plan->panels);
    int64_t group_bytes = conv->filters * TAPS * TAPS * conv->channels * (int64_t)sizeof(float);
    for (int64_t item = first; item < end; item++) {
        int64_t group = item / across;
        for (int64_t channel = 0; channel < conv->channels; channel += GX_CPU_PANEL) {
            pack_square(kernel, (const char *)weight + group * group_bytes,
                        item % across * GX_CPU_PANEL, channel,
                        packed + point_offset(plan, group, 0));
        }
    }
    if (first == 0) {
        memset(packed + point_offset(plan, conv->groups, 0), 0,
               (size_t)conv->channels * sizeof *packed);
    }
}

static int64_t choose_band_squares(const winograd_plan *plan)
{
    int64_t fitting = BAND_FLOATS / (POINTS * (plan->conv.channels + plan->conv.filters));
    fitting = gx_max(fitting - fitting % GX_CPU_TILE_ROWS, MIN_BAND_SQUARES);
    bool is_cached = POINTS * plan->panels.floats <= CACHED_WEIGHT_FLOATS;
    return gx_min(is_cached ? fitting : MOST_BAND_SQUARES, plan->grid.rows);
}

gx_status gx_conv_plan_winograd(gx_kernel *kernel, const gx_conv *conv, gx_error **error)
{
    winograd_plan *plan;
    GX_NEW_PLAN(kernel, plan, 1);
    plan->conv = *conv;
    plan->panels = gx_panels_for(conv->channels, conv->filters);
    plan->grid = gx_grid_for(gx_count_squares(conv), conv->filters, kernel->device->thread_count,
                             SQUARE_COST);
    plan->band_squares = choose_band_squares(plan);
    plan->product_row = gx_round_up(conv->filters, GX_CPU_PANEL);
    plan->input_stride = gx_point_stride(plan->band_squares * conv->channels);
    plan->product_stride = gx_point_stride(plan->band_squares * plan->product_row);
    kernel->task = run_winograd;
    kernel->item_count = gx_grid_parts(&plan->grid);
    const int64_t size = sizeof(float);
    kernel->scratch_bytes = POINTS * (plan->input_stride + plan->product_stride) * size;
    return gx_cpu_plan_packing(kernel, pack_points, conv->groups * gx_panels_across(&plan->panels),
                               point_offset(plan, conv->groups, 0) + conv->channels, error);
}
