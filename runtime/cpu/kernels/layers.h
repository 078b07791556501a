/* Multiplying matrices that lie either way up and are used only once, so that packing them is a
 * part of the product. It needs the device's `products`. */
#ifndef GX_RUNTIME_CPU_KERNELS_LAYERS_H
#define GX_RUNTIME_CPU_KERNELS_LAYERS_H

#include "runtime/cpu/kernels/panels.h"

/* One of each matrix's steps is 1. */
typedef struct {
    gx_matrix_steps a, b;
    int64_t layer_depth;
    int64_t band_rows;
    int64_t chunk_columns;
    int64_t scratch_floats;
} gx_layers;

/* Suits the parts of that grid and a depth of about `depth`, though any sizes above 0 work. */
gx_layers gx_layers_for_grid(const gx_grid *grid, int64_t depth, gx_matrix_steps a,
                             gx_matrix_steps b);

/* `whole` has the plain matrices for its `a` and `b`. Its `a_stride` and `ahead` are not read. */
void gx_layers_multiply(const gx_layers *layers, const gx_backend_device *device,
                        const gx_cpu_block *whole, float *scratch);

#endif
