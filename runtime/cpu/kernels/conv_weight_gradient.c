/* A convolution's weight gradient as a matrix product for each group: dy, transposed, by the
 * unfolded windows of x. It sums over the pixels, a band at a time.
 *
 * An item is a part of the grid, over a slice of the pixels. */
#include "runtime/cpu/kernels/conv.h"

#include "runtime/cpu/kernels/layers.h"
#include "runtime/cpu/kernels/slices.h"

enum {
    /* As gx_grid_for counts it. */
    ROW_COST = 8
};

typedef struct {
    gx_conv conv;
    gx_layers layers;
    gx_grid grid;
    bool unfolds;
} gradient_plan;

bool gx_conv_suits_weight_gradient(const gx_conv *conv)
{
    return conv->filters >= GX_CPU_PANEL / 4 &&
           gx_conv_taps(conv) * conv->channels >= GX_CPU_PANEL / 2;
}

static void sum_part(const gx_cpu_launch *launch, int64_t slice, int64_t part, int64_t group)
{
    const gx_kernel *kernel = launch->kernel;
    const gradient_plan *plan = kernel->plan;
    const gx_conv *conv = &plan->conv;
    gx_range filters = gx_grid_rows(&plan->grid, part);
    gx_range columns = gx_grid_columns(&plan->grid, part);
    int64_t filter = group * conv->filters + filters.first;
    const float *x = (const float *)launch->inputs[1] + group * conv->channels;
    float *windows = (float *)launch->scratch + plan->layers.scratch_floats;
    gx_cpu_block block = {
        .rows = filters.end - filters.first,
        .columns = columns.end - columns.first,
        .c = gx_cpu_slice_sums(launch, slice) + filter * plan->grid.columns + columns.first,
        .c_stride = plan->grid.columns,
    };
    int64_t end = gx_conv_pixels(conv) * (slice + 1) / kernel->slice_count;
    for (int64_t pixel = gx_conv_pixels(conv) * slice / kernel->slice_count; pixel < end;
         pixel += block.depth) {
        block.depth = gx_min(plan->layers.layer_depth, end - pixel);
        block.a = (const float *)launch->inputs[0] + pixel * plan->layers.a.column + filter;
        if (plan->unfolds) {
            gx_conv_unfold(kernel->loops, conv, x, (gx_range){pixel, pixel + block.depth}, windows);
        }
        block.b = (plan->unfolds ? windows : x + pixel * plan->layers.b.row) + columns.first;
        gx_layers_multiply(&plan->layers, kernel->device, &block, launch->scratch);
        block.accumulates = true;
    }
}

static void run_gradient(const gx_cpu_launch *launch, int64_t first, int64_t end)
{
    const gradient_plan *plan = launch->kernel->plan;
    int64_t parts = gx_grid_parts(&plan->grid);
    for (int64_t item = first; item < end; item++) {
        for (int64_t group = 0; group < plan->conv.groups; group++) {
            sum_part(launch, item / parts, item % parts, group);
        }
    }
}

gx_status gx_conv_plan_weight_gradient(gx_kernel *kernel, const gx_conv *conv, gx_error **error)
{
    (void)error;
    const int64_t size = sizeof(float);
    int64_t threads = kernel->device->thread_count;
    int64_t columns = gx_conv_taps(conv) * conv->channels;
    gradient_plan *plan;
    GX_NEW_PLAN(kernel, plan, 1);
    plan->conv = *conv;
    plan->unfolds = !gx_conv_is_pointwise(conv);
    gx_cpu_plan_slices(kernel, gx_conv_pixels(conv), gx_max(conv->filters, columns));
    plan->grid = gx_grid_for(conv->filters, columns, threads / kernel->slice_count, ROW_COST);
    plan->layers =
        gx_layers_for_grid(&plan->grid, gx_divide_up(gx_conv_pixels(conv), kernel->slice_count),
                           (gx_matrix_steps){1, conv->groups * conv->filters},
                           (gx_matrix_steps){(plan->unfolds ? 1 : conv->groups) * columns, 1});
    kernel->task = run_gradient;
    kernel->item_count = kernel->slice_count * gx_grid_parts(&plan->grid);
    int64_t window_floats = plan->unfolds ? plan->layers.layer_depth * columns : 0;
    kernel->scratch_bytes = (plan->layers.scratch_floats + window_floats) * size;
    return GX_OK;
}
