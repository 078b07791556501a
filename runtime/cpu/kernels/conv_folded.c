/* A convolution's input gradient as a matrix product for each tap: dy's pixels by that tap's
 * weights. Each row of the result is added to the pixel that the tap read, so a stride wastes
 * nothing. A pointwise convolution's product is the gradient itself.
 *
 * An item is a part of a grid of channels by images, since windows overlap, or by pixels if it is
 * pointwise. The weight is packed as [group, tap, panels]. */
#include "runtime/cpu/kernels/conv.h"

#include "runtime/cpu/kernels/panels.h"

#include <string.h>

enum {
    /* As gx_grid_for counts it. */
    ROW_COST = 8
};

typedef struct {
    gx_conv conv;
    gx_panels panels;
    gx_grid grid;
    int64_t row_pixels; /* of dy, in a row of the grid */
    int64_t band_pixels;
    bool folds;
} folded_plan;

bool gx_conv_suits_folding(const gx_conv *conv)
{
    return conv->channels >= GX_CPU_PANEL / 2;
}

/* Some pixels of dy, and the channels of one group that are worked out from them. */
typedef struct {
    gx_range pixels, channels;
    int64_t group;
} band;

static void clear_images(const gx_cpu_launch *launch, gx_range images, const band *part)
{
    const gx_conv *conv = &((const folded_plan *)launch->kernel->plan)->conv;
    int64_t stride = conv->groups * conv->channels;
    int64_t size = conv->down.input_size * conv->across.input_size;
    int64_t width = part->channels.end - part->channels.first;
    float *dx = (float *)launch->output + part->group * conv->channels + part->channels.first;
    for (int64_t pixel = images.first * size; pixel < images.end * size; pixel++) {
        memset(dx + pixel * stride, 0, (size_t)width * sizeof *dx);
    }
}

static void fold_tap(const gx_cpu_launch *launch, const band *part, int64_t tap)
{
    const gx_conv *conv = &((const folded_plan *)launch->kernel->plan)->conv;
    gx_cpu_term_loop *add = launch->kernel->loops->terms->of[GX_F32][GX_TERM_ADD];
    float *dx = (float *)launch->output + part->group * conv->channels + part->channels.first;
    const float *row = (const float *)launch->scratch + part->channels.first;
    int64_t down = tap / conv->across.kernel * conv->down.dilation;
    int64_t across = tap % conv->across.kernel * conv->across.dilation;
    gx_conv_place at = gx_conv_place_of(conv, part->pixels.first);
    for (int64_t i = part->pixels.first; i < part->pixels.end; i++, row += conv->channels) {
        const float *sums =
            gx_conv_pixel(conv, dx, at.image, gx_window_start(&conv->down, at.row) + down,
                          gx_window_start(&conv->across, at.column) + across, NULL);
        if (sums) {
            add(sums, row, row, dx + (sums - dx), part->channels.end - part->channels.first);
        }
        gx_conv_advance(conv, &at);
    }
}

static void multiply_band(const gx_cpu_launch *launch, const band *part)
{
    const folded_plan *plan = launch->kernel->plan;
    const gx_conv *conv = &plan->conv;
    int64_t taps = gx_conv_taps(conv);
    int64_t at = part->pixels.first * conv->groups + part->group;
    const float *weights = gx_cpu_packed(launch) + part->group * taps * plan->panels.floats;
    int64_t own_start = gx_panels_offset(&plan->panels, 0, part->channels.first);
    gx_cpu_block block = {
        .rows = part->pixels.end - part->pixels.first,
        .a = (const float *)launch->inputs[0] + at * conv->filters,
        .a_stride = conv->groups * conv->filters,
        .c = plan->folds ? launch->scratch : (float *)launch->output + at * conv->channels,
        .c_stride = (plan->folds ? 1 : conv->groups) * conv->channels,
    };
    for (int64_t tap = 0; tap < taps; tap++) {
        block.b = weights + tap * plan->panels.floats;
        block.ahead = weights + (tap + 1) % taps * plan->panels.floats + own_start;
        gx_panels_multiply(&plan->panels, launch->kernel->device->products, &block, part->channels);
        if (plan->folds) {
            fold_tap(launch, part, tap);
        }
    }
}

/* An image is cleared when the first band reaches it, so that it is still in the cache. */
static void run_part(const gx_cpu_launch *launch, int64_t item)
{
    const folded_plan *plan = launch->kernel->plan;
    gx_range rows = gx_grid_rows(&plan->grid, item);
    int64_t first = rows.first * plan->row_pixels;
    int64_t count = (rows.end - rows.first) * plan->row_pixels;
    int64_t bands = gx_divide_up(count, plan->band_pixels);
    band part = {.channels = gx_grid_columns(&plan->grid, item)};
    for (int64_t i = 0; i < bands; i++) {
        part.pixels = (gx_range){first + count * i / bands, first + count * (i + 1) / bands};
        gx_range new_images = {gx_divide_up(part.pixels.first, plan->row_pixels),
                               gx_divide_up(part.pixels.end, plan->row_pixels)};
        for (part.group = 0; part.group < plan->conv.groups; part.group++) {
            if (plan->folds) {
                clear_images(launch, new_images, &part);
            }
            multiply_band(launch, &part);
        }
    }
}

static void run_folded(const gx_cpu_launch *launch, int64_t first, int64_t end)
{
    for (int64_t item = first; item < end; item++) {
        run_part(launch, item);
    }
}

static void pack_taps(const gx_kernel *kernel, const void *weight, float *packed, int64_t first,
                      int64_t end)
{
    const folded_plan *plan = kernel->plan;
    const gx_conv *conv = &plan->conv;
    int64_t filter_floats = gx_conv_taps(conv) * conv->channels;
    gx_matrix_stack taps = {weight,
                            {filter_floats, 1},
                            conv->filters * filter_floats,
                            gx_conv_taps(conv),
                            conv->channels};
    gx_panels_pack(&plan->panels, kernel->device, &taps, (gx_range){first, end}, packed);
}

gx_status gx_conv_plan_folded(gx_kernel *kernel, const gx_conv *conv, gx_error **error)
{
    folded_plan *plan;
    GX_NEW_PLAN(kernel, plan, 1);
    plan->conv = *conv;
    plan->folds = !gx_conv_is_pointwise(conv);
    plan->panels = gx_panels_for(conv->filters, conv->channels);
    plan->row_pixels = plan->folds ? gx_conv_pixels(conv) / conv->images : 1;
    plan->grid = gx_grid_for(gx_conv_pixels(conv) / plan->row_pixels, conv->channels,
                             kernel->device->thread_count, ROW_COST);
    plan->band_pixels = gx_min(gx_panels_band_rows(&plan->panels), gx_conv_pixels(conv));
    kernel->task = run_folded;
    kernel->item_count = gx_grid_parts(&plan->grid);
    if (plan->folds) {
        kernel->scratch_bytes = plan->band_pixels * conv->channels * (int64_t)sizeof(float);
    }
    int64_t matrices = conv->groups * gx_conv_taps(conv);
    return gx_cpu_plan_packing(kernel, pack_taps, matrices * gx_panels_across(&plan->panels),
                               matrices * plan->panels.floats, error);
}
