/* Multiplying by a matrix that is packed into panels, and sharing such work between threads. */
#ifndef GX_RUNTIME_CPU_KERNELS_PANELS_H
#define GX_RUNTIME_CPU_KERNELS_PANELS_H

#include "base/numbers.h"
#include "runtime/cpu/device.h"
#include "runtime/cpu/kernels/range.h"

/* Elements from one row to the next, and from one column to the next. */
typedef struct {
    int64_t row;
    int64_t column;
} gx_matrix_steps;

/* The size of the fewest equal pieces of at most about `most`. */
static inline int64_t gx_even_piece(int64_t size, int64_t most, int64_t multiple)
{
    return gx_round_up(gx_divide_up(size, gx_divide_up(size, most)), multiple);
}

/* The depth is cut into layers, and each layer into panels: [layer, panel, depth, GX_CPU_PANEL]. A
 * product then reads the matrix once, from start to end, a chunk of panels at a time. */
typedef struct {
    int64_t depth, columns;
    int64_t layer_depth;
    int64_t chunk_columns;
    int64_t floats;
} gx_panels;

/* Both sizes are above 0. */
gx_panels gx_panels_for(int64_t depth, int64_t columns);

/* Where row `step` of the panel that starts at `column` lies. */
int64_t gx_panels_offset(const gx_panels *panels, int64_t step, int64_t column);

static inline int64_t gx_panels_across(const gx_panels *panels)
{
    return gx_divide_up(panels->columns, GX_CPU_PANEL);
}

/* Makes panels of the matrix's whole depth. One of the steps is 1, and `matrix` need not be
 * aligned. It needs the device's `products`. */
void gx_panels_pack_layer(const gx_backend_device *device, const void *matrix,
                          gx_matrix_steps steps, int64_t depth, int64_t columns, float *packed);

/* Matrices of one size, which lie in runs. Steps count floats. */
typedef struct {
    const void *first;
    gx_matrix_steps steps;
    int64_t run_step;
    int64_t run, matrix_step; /* how many a run has, and how far apart */
} gx_matrix_stack;

/* Packs the matrices one after another. Each has gx_panels_across items. */
void gx_panels_pack(const gx_panels *panels, const gx_backend_device *device,
                    const gx_matrix_stack *stack, gx_range items, float *packed);

/* How many rows of A to multiply at a time, so that they are still in the cache for B's later
 * chunks, and their results for its later layers. */
int64_t gx_panels_band_rows(const gx_panels *panels);

/* Makes those columns of `whole`, whose `b` is the packed matrix and whose depth and columns are
 * not read. They start at a panel. `ahead` is what will be multiplied by next. */
void gx_panels_multiply(const gx_panels *panels, const gx_cpu_product_loops *loops,
                        const gx_cpu_block *whole, gx_range columns);

/* A result, cut into a grid of parts. */
typedef struct {
    int64_t rows, columns;
    int64_t row_parts, column_parts;
} gx_grid;

/* The grid of at most `parts` whose largest part is done soonest. Fetching a row of A costs as much
 * as `row_cost` columns of products. */
gx_grid gx_grid_for(int64_t rows, int64_t columns, int64_t parts, int64_t row_cost);

static inline int64_t gx_grid_parts(const gx_grid *grid)
{
    return grid->row_parts * grid->column_parts;
}

/* Neither is empty. */
gx_range gx_grid_rows(const gx_grid *grid, int64_t part);
gx_range gx_grid_columns(const gx_grid *grid, int64_t part);

#endif
