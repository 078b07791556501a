/* Packing, and the loops around the tiles.
 *
 * A chunk of B stays in the second cache while every strip of A passes over it, and meanwhile the
 * next chunk is fetched from memory. A is read where it lies. */
#include "runtime/cpu/kernels/panels.h"

#include "base/numbers.h"

#include <string.h>

enum {
    BAND_FLOATS = 96 << 10,
    MIN_BAND_ROWS = 200,
    MOST_LAYER_DEPTH = 768,
    CHUNK_FLOATS = 32 << 10,
    /* Fetching a column of B from memory costs as much as this many rows of products. */
    COLUMN_COST = 8
};

gx_panels gx_panels_for(int64_t depth, int64_t columns)
{
    int64_t layers = gx_divide_up(depth, MOST_LAYER_DEPTH);
    int64_t layer_depth = gx_min(gx_round_up(gx_divide_up(depth, layers), GX_CPU_PANEL), depth);
    int64_t chunk_columns = gx_round_up(CHUNK_FLOATS / layer_depth, GX_CPU_PANEL);
    return (gx_panels){depth, columns, layer_depth, chunk_columns,
                       depth * gx_round_up(columns, GX_CPU_PANEL)};
}

int64_t gx_panels_offset(const gx_panels *panels, int64_t step, int64_t column)
{
    int64_t top = step - step % panels->layer_depth;
    int64_t depth = gx_min(panels->layer_depth, panels->depth - top);
    return top * gx_round_up(panels->columns, GX_CPU_PANEL) + column * depth +
           (step - top) * GX_CPU_PANEL;
}

void gx_panels_pack_layer(const gx_backend_device *device, const void *matrix,
                          gx_matrix_steps steps, int64_t depth, int64_t columns, float *packed)
{
    const int64_t size = sizeof(float);
    if (steps.column == 1) {
        device->products->pack_rows(matrix, steps.row, depth, columns, packed);
        return;
    }
    for (int64_t column = 0; column < columns; column += GX_CPU_PANEL) {
        int64_t width = gx_min(GX_CPU_PANEL, columns - column);
        float *panel = packed + column * depth;
        if (width < GX_CPU_PANEL) {
            memset(panel, 0, (size_t)(depth * GX_CPU_PANEL * size));
        }
        device->loops->images->transpose((const char *)matrix + column * steps.column * size,
                                         steps.column, panel, GX_CPU_PANEL, width, depth);
    }
}

static void pack_columns(const gx_panels *panels, const gx_backend_device *device,
                         const char *matrix, gx_matrix_steps steps, gx_range columns, float *packed)
{
    for (int64_t top = 0; top < panels->depth; top += panels->layer_depth) {
        int64_t at = top * steps.row + columns.first * steps.column;
        gx_panels_pack_layer(device, matrix + at * (int64_t)sizeof(float), steps,
                             gx_min(panels->layer_depth, panels->depth - top),
                             columns.end - columns.first,
                             packed + gx_panels_offset(panels, top, columns.first));
    }
}

void gx_panels_pack(const gx_panels *panels, const gx_backend_device *device,
                    const gx_matrix_stack *stack, gx_range items, float *packed)
{
    int64_t count = gx_panels_across(panels);
    for (int64_t i = items.first / count; i * count < items.end; i++) {
        gx_range columns = {gx_max(items.first - i * count, 0) * GX_CPU_PANEL,
                            gx_min((items.end - i * count) * GX_CPU_PANEL, panels->columns)};
        int64_t at = i / stack->run * stack->run_step + i % stack->run * stack->matrix_step;
        pack_columns(panels, device, (const char *)stack->first + at * (int64_t)sizeof(float),
                     stack->steps, columns, packed + i * panels->floats);
    }
}

int64_t gx_panels_band_rows(const gx_panels *panels)
{
    return gx_round_up(gx_max(BAND_FLOATS / panels->layer_depth, MIN_BAND_ROWS), GX_CPU_TILE_ROWS);
}

void gx_panels_multiply(const gx_panels *panels, const gx_cpu_product_loops *loops,
                        const gx_cpu_block *whole, gx_range columns)
{
    /* A lone row uses each weight once, so there is nothing to keep in the cache. */
    int64_t width = columns.end - columns.first;
    int64_t chunks = whole->rows == 1 ? 1 : gx_divide_up(width, panels->chunk_columns);
    int64_t chunk = gx_round_up(gx_divide_up(width, chunks), loops->tile_columns);
    gx_cpu_block block = *whole;
    for (int64_t top = 0; top < panels->depth; top += block.depth) {
        block.depth = gx_min(panels->layer_depth, panels->depth - top);
        block.a = whole->a + top;
        block.accumulates = top > 0;
        bool is_last = top + block.depth == panels->depth;
        block.finish = is_last ? whole->finish : NULL;
        block.b = whole->b + gx_panels_offset(panels, top, columns.first);
        for (int64_t column = columns.first; column < columns.end; column += chunk) {
            block.columns = gx_min(chunk, columns.end - column);
            block.c = whole->c + column;
            block.bias = whole->bias && top == 0 ? whole->bias + column : NULL;
            block.residual = whole->residual && is_last ? whole->residual + column : NULL;
            if (column + chunk < columns.end) {
                block.ahead = block.b + chunk * block.depth;
            } else if (is_last) {
                block.ahead = whole->ahead;
            } else {
                block.ahead = whole->b + gx_panels_offset(panels, top + block.depth, columns.first);
            }
            loops->multiply(&block);
            block.b = block.ahead;
        }
    }
}

gx_grid gx_grid_for(int64_t rows, int64_t columns, int64_t parts, int64_t row_cost)
{
    int64_t panels = gx_divide_up(columns, GX_CPU_PANEL);
    gx_grid best = {rows, columns, 1, 1};
    int64_t least = INT64_MAX;
    for (int64_t row_parts = 1; row_parts <= gx_min(parts, rows); row_parts++) {
        int64_t column_parts = gx_min(parts / row_parts, panels);
        int64_t height = gx_divide_up(rows, row_parts);
        int64_t width = gx_divide_up(panels, column_parts) * GX_CPU_PANEL;
        int64_t cost = height * width + height * row_cost + width * COLUMN_COST;
        if (cost < least) {
            least = cost;
            best = (gx_grid){rows, columns, row_parts, column_parts};
        }
    }
    return best;
}

gx_range gx_grid_rows(const gx_grid *grid, int64_t part)
{
    int64_t i = part / grid->column_parts;
    return (gx_range){grid->rows * i / grid->row_parts, grid->rows * (i + 1) / grid->row_parts};
}

gx_range gx_grid_columns(const gx_grid *grid, int64_t part)
{
    int64_t i = part % grid->column_parts;
    int64_t panels = gx_divide_up(grid->columns, GX_CPU_PANEL);
    return (gx_range){panels * i / grid->column_parts * GX_CPU_PANEL,
                      gx_min(panels * (i + 1) / grid->column_parts * GX_CPU_PANEL, grid->columns)};
}
