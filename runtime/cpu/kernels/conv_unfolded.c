/* A convolution as a matrix product for each group, with a row for each pixel of the output. The
 * windows are copied into rows a band of pixels at a time, unless the input already is those rows.
 * An item is a part of the grid. */
#include "runtime/cpu/kernels/conv.h"

#include "runtime/cpu/kernels/panels.h"

enum {
    /* A band stays in the second cache beside a small weight. A large one comes from memory once
     * for each band, so it needs taller ones. */
    BAND_FLOATS = 16 << 10,
    SMALL_WEIGHT_FLOATS = 64 << 10,
    MIN_ROWS_FOR_LARGE_WEIGHT = 96,
    /* As gx_grid_for counts them. */
    ROW_COST = 8,
    UNFOLDED_ROW_COST = 16
};

typedef struct {
    gx_conv conv;
    gx_panels panels;
    gx_grid grid;
    int64_t band_rows;
    bool unfolds;
} unfolded_plan;

bool gx_conv_suits_unfolding(const gx_conv *conv)
{
    return conv->filters >= GX_CPU_PANEL / 4;
}

static void multiply_band(const gx_cpu_launch *launch, int64_t first, int64_t count,
                          gx_range columns)
{
    const gx_kernel *kernel = launch->kernel;
    const unfolded_plan *plan = kernel->plan;
    const gx_conv *conv = &plan->conv;
    for (int64_t group = 0; group < conv->groups; group++) {
        const float *input = (const float *)launch->inputs[0] + group * conv->channels;
        int64_t at = (first * conv->groups + group) * conv->filters;
        gx_cpu_block block = {
            .rows = count,
            .a = launch->scratch,
            .a_stride = plan->panels.depth,
            .b = gx_cpu_packed(launch) + group * plan->panels.floats,
            .c = (float *)launch->output + at,
            .c_stride = conv->groups * conv->filters,
            .bias = gx_cpu_bias(launch, group * conv->filters),
            .residual = gx_cpu_residual(launch, at),
            .finish = &conv->finish,
        };
        block.ahead = block.b + plan->panels.floats;
        if (plan->unfolds) {
            gx_conv_unfold(kernel->loops, conv, input, (gx_range){first, first + count},
                           launch->scratch);
        } else {
            block.a_stride = conv->groups * conv->channels;
            block.a = input + first * block.a_stride;
        }
        gx_panels_multiply(&plan->panels, kernel->device->products, &block, columns);
    }
}

static void run_unfolded(const gx_cpu_launch *launch, int64_t first, int64_t end)
{
    const unfolded_plan *plan = launch->kernel->plan;
    for (int64_t part = first; part < end; part++) {
        gx_range rows = gx_grid_rows(&plan->grid, part);
        int64_t height = rows.end - rows.first;
        int64_t band = gx_round_up(gx_divide_up(height, gx_divide_up(height, plan->band_rows)),
                                   GX_CPU_TILE_ROWS);
        for (int64_t row = rows.first; row < rows.end; row += band) {
            multiply_band(launch, row, gx_min(band, rows.end - row),
                          gx_grid_columns(&plan->grid, part));
        }
    }
}

static void pack_filters(const gx_kernel *kernel, const void *weight, float *packed, int64_t first,
                         int64_t end)
{
    const unfolded_plan *plan = kernel->plan;
    const gx_panels *panels = &plan->panels;
    gx_matrix_stack groups = {weight, {1, panels->depth}, panels->depth * panels->columns, 1};
    gx_panels_pack(panels, kernel->device, &groups, (gx_range){first, end}, packed);
}

static int64_t choose_band_rows(const unfolded_plan *plan)
{
    const gx_conv *conv = &plan->conv;
    if (!plan->unfolds && conv->groups == 1) {
        return gx_min(gx_panels_band_rows(&plan->panels), plan->grid.rows);
    }
    int64_t row_floats = plan->unfolds ? plan->panels.depth : conv->groups * conv->channels;
    int64_t rows = gx_max(BAND_FLOATS / row_floats, 1);
    bool is_large = plan->panels.floats * conv->groups > SMALL_WEIGHT_FLOATS;
    return gx_min(is_large ? gx_max(rows, MIN_ROWS_FOR_LARGE_WEIGHT) : rows, plan->grid.rows);
}

gx_status gx_conv_plan_unfolded(gx_kernel *kernel, const gx_conv *conv, gx_error **error)
{
    unfolded_plan *plan;
    GX_NEW_PLAN(kernel, plan, 1);
    plan->conv = *conv;
    plan->unfolds = !gx_conv_is_pointwise(conv);
    plan->panels = gx_panels_for(gx_conv_taps(conv) * conv->channels, conv->filters);
    plan->grid = gx_grid_for(gx_conv_pixels(conv), conv->filters, kernel->device->thread_count,
                             plan->unfolds ? UNFOLDED_ROW_COST : ROW_COST);
    plan->band_rows = gx_round_up(choose_band_rows(plan), GX_CPU_TILE_ROWS);
    kernel->task = run_unfolded;
    kernel->item_count = gx_grid_parts(&plan->grid);
    const int64_t size = sizeof(float);
    kernel->scratch_bytes = plan->unfolds ? plan->band_rows * plan->panels.depth * size : 0;
    return gx_cpu_plan_packing(kernel, pack_filters, conv->groups * gx_panels_across(&plan->panels),
                               conv->groups * plan->panels.floats, error);
}
