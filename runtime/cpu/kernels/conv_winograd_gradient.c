/* A 3 by 3 convolution's weight gradient by Winograd's method, with a quarter of the
 * multiplications.
 *
 * A band of squares of x, and of dy, is transformed into 36 points, and each point is a matrix
 * product over the squares. The results are four times the size of the weight, so they are made for
 * a chunk of filters at a time, and transformed into taps at once. An item is a part of the grid of
 * filters by channels, over a slice of the squares. */
#include "runtime/cpu/kernels/panels.h"
#include "runtime/cpu/kernels/slices.h"
#include "runtime/cpu/kernels/squares.h"

#include <string.h>

#define TAPS GX_WINOGRAD_TAPS
#define POINTS GX_WINOGRAD_POINTS
#define OUTPUTS GX_WINOGRAD_OUTPUTS

enum {
    MOST_BAND_SQUARES = 128,
    MOST_CHUNK_FILTERS = 32,
    /* As gx_grid_for counts it. */
    FILTER_COST = 8
};

/* Floats from the start of the scratch memory, and from one point to the next. */
typedef struct {
    int64_t start, stride;
} area;

typedef struct {
    gx_conv conv;
    gx_grid grid;
    int64_t band_squares, chunk_filters;
    int64_t part_channels; /* in whole panels */
    area x;                /* in panels */
    area dy;               /* [square, filter] */
    area products;         /* [filter, channel] */
    area turned;           /* one point of dy, as [filter, square] */
    area zeros;            /* one pixel */
} gradient_plan;

typedef struct {
    int64_t group;
    gx_range squares, filters, channels;
} piece;

static float *point_of(const gx_cpu_launch *launch, area points, int64_t point)
{
    return (float *)launch->scratch + points.start + point * points.stride;
}

static int64_t size_of(gx_range range)
{
    return range.end - range.first;
}

static void transform_x(const gx_cpu_launch *launch, const piece *work)
{
    const gradient_plan *plan = launch->kernel->plan;
    const float *x =
        (const float *)launch->inputs[1] + work->group * plan->conv.channels + work->channels.first;
    for (int64_t i = 0; i < size_of(work->squares); i++) {
        const float *pixels[POINTS];
        gx_square_inputs(&plan->conv, x, work->squares.first + i, point_of(launch, plan->zeros, 0),
                         pixels);
        launch->kernel->device->products->winograd->to_panels(
            pixels, size_of(work->channels), point_of(launch, plan->x, 0) + i * GX_CPU_PANEL,
            plan->x.stride, size_of(work->squares));
    }
}

static void transform_dy(const gx_cpu_launch *launch, const piece *work)
{
    const gradient_plan *plan = launch->kernel->plan;
    const gx_conv *conv = &plan->conv;
    int64_t height = conv->down.output_size;
    int64_t width = conv->across.output_size;
    const float *dy =
        (const float *)launch->inputs[0] + work->group * conv->filters + work->filters.first;
    for (int64_t i = 0; i < size_of(work->squares); i++) {
        gx_conv_place at = gx_square_place(conv, work->squares.first + i);
        const float *pixels[OUTPUTS * OUTPUTS];
        for (int64_t pixel = 0; pixel < OUTPUTS * OUTPUTS; pixel++) {
            int64_t row = at.row + pixel / OUTPUTS;
            int64_t column = at.column + pixel % OUTPUTS;
            int64_t number = (at.image * height + row) * width + column;
            pixels[pixel] = row < height && column < width
                                ? dy + number * conv->groups * conv->filters
                                : point_of(launch, plan->zeros, 0);
        }
        launch->kernel->device->products->winograd->outputs_to_points(
            pixels, size_of(work->filters), point_of(launch, plan->dy, 0) + i * plan->chunk_filters,
            plan->dy.stride);
    }
}

static void multiply_points(const gx_cpu_launch *launch, const piece *work)
{
    const gx_kernel *kernel = launch->kernel;
    const gradient_plan *plan = kernel->plan;
    float *turned = point_of(launch, plan->turned, 0);
    gx_cpu_block block = {
        .rows = size_of(work->filters),
        .depth = size_of(work->squares),
        .columns = size_of(work->channels),
        .a = turned,
        .a_stride = plan->band_squares,
        .c_stride = plan->part_channels,
    };
    for (int64_t point = 0; point < POINTS; point++) {
        kernel->loops->images->transpose(point_of(launch, plan->dy, point), plan->chunk_filters,
                                         turned, block.a_stride, block.depth, block.rows);
        block.b = point_of(launch, plan->x, point);
        block.c = point_of(launch, plan->products, point);
        block.ahead = point_of(launch, plan->x, (point + 1) % POINTS);
        kernel->device->products->multiply(&block);
    }
}

static void transform_products(const gx_cpu_launch *launch, const piece *work, float *sums,
                               bool accumulates)
{
    const gradient_plan *plan = launch->kernel->plan;
    const gx_conv *conv = &plan->conv;
    for (int64_t i = 0; i < size_of(work->filters); i++) {
        int64_t filter = work->group * conv->filters + work->filters.first + i;
        gx_cpu_taps taps = {sums + filter * TAPS * TAPS * conv->channels + work->channels.first,
                            conv->channels, size_of(work->channels), accumulates};
        launch->kernel->device->products->winograd->points_to_weights(
            point_of(launch, plan->products, 0) + i * plan->part_channels, plan->products.stride,
            &taps);
    }
}

static void sum_part(const gx_cpu_launch *launch, int64_t slice, int64_t part, int64_t group)
{
    const gradient_plan *plan = launch->kernel->plan;
    int64_t squares = gx_count_squares(&plan->conv);
    int64_t first = squares * slice / launch->kernel->slice_count;
    int64_t end = squares * (slice + 1) / launch->kernel->slice_count;
    gx_range filters = gx_grid_rows(&plan->grid, part);
    piece work = {group, .channels = gx_grid_columns(&plan->grid, part)};
    for (int64_t square = first; square < end; square += plan->band_squares) {
        work.squares = (gx_range){square, gx_min(square + plan->band_squares, end)};
        transform_x(launch, &work);
        for (int64_t filter = filters.first; filter < filters.end; filter += plan->chunk_filters) {
            work.filters = (gx_range){filter, gx_min(filter + plan->chunk_filters, filters.end)};
            transform_dy(launch, &work);
            multiply_points(launch, &work);
            transform_products(launch, &work, gx_cpu_slice_sums(launch, slice), square > first);
        }
    }
}

static void run_gradient(const gx_cpu_launch *launch, int64_t first, int64_t end)
{
    const gradient_plan *plan = launch->kernel->plan;
    int64_t parts = gx_grid_parts(&plan->grid);
    memset(point_of(launch, plan->zeros, 0), 0, (size_t)plan->zeros.stride * sizeof(float));
    for (int64_t item = first; item < end; item++) {
        for (int64_t group = 0; group < plan->conv.groups; group++) {
            sum_part(launch, item / parts, item % parts, group);
        }
    }
}

static area add_area(gx_kernel *kernel, int64_t points, int64_t floats)
{
    const int64_t size = sizeof(float);
    area added = {kernel->scratch_bytes / size, gx_point_stride(floats)};
    kernel->scratch_bytes += points * added.stride * size;
    return added;
}

gx_status gx_conv_plan_winograd_gradient(gx_kernel *kernel, const gx_conv *conv, gx_error **error)
{
    (void)error;
    gradient_plan *plan;
    GX_NEW_PLAN(kernel, plan, 1);
    plan->conv = *conv;
    int64_t squares = gx_count_squares(conv);
    gx_cpu_plan_slices(kernel, squares, gx_max(conv->filters, conv->channels));
    plan->grid = gx_grid_for(conv->filters, conv->channels,
                             kernel->device->thread_count / kernel->slice_count, FILTER_COST);
    plan->band_squares = gx_even_piece(gx_divide_up(squares, kernel->slice_count),
                                       MOST_BAND_SQUARES, GX_CPU_PANEL / 2);
    plan->chunk_filters = gx_even_piece(gx_divide_up(conv->filters, plan->grid.row_parts),
                                        MOST_CHUNK_FILTERS, GX_CPU_PANEL);
    plan->part_channels =
        gx_round_up(gx_divide_up(conv->channels, plan->grid.column_parts), GX_CPU_PANEL);
    plan->x = add_area(kernel, POINTS, plan->band_squares * plan->part_channels);
    plan->dy = add_area(kernel, POINTS, plan->band_squares * plan->chunk_filters);
    plan->products = add_area(kernel, POINTS, plan->chunk_filters * plan->part_channels);
    plan->turned = add_area(kernel, 1, plan->chunk_filters * plan->band_squares);
    plan->zeros = add_area(kernel, 1, gx_max(plan->chunk_filters, plan->part_channels));
    kernel->task = run_gradient;
    kernel->item_count = kernel->slice_count * gx_grid_parts(&plan->grid);
    return GX_OK;
}
