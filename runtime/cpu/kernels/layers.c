/* The depth is cut into layers. A chunk of a layer of B is packed into the second cache, and a band
 * of A passes over it. An A that lies the wrong way up is first turned, a band at a time. */
#include "runtime/cpu/kernels/layers.h"

enum {
    MOST_LAYER_DEPTH = 384,
    CHUNK_FLOATS = 64 << 10,
    MOST_TURNED_ROWS = 1024,
    /* Every instruction set's tiles divide this. */
    COLUMN_MULTIPLE = 64
};

/* An odd number of cache lines, so that the rows do not all fall into a few of the cache's sets. */
static int64_t turned_stride(const gx_layers *layers)
{
    return layers->layer_depth | GX_CPU_PANEL;
}

static bool turns_a(const gx_layers *layers)
{
    return layers->a.column != 1;
}

gx_layers gx_layers_for_grid(const gx_grid *grid, int64_t depth, gx_matrix_steps a,
                             gx_matrix_steps b)
{
    int64_t rows = gx_divide_up(grid->rows, grid->row_parts);
    int64_t columns = gx_divide_up(grid->columns, grid->column_parts);
    gx_layers layers = {a, b, gx_even_piece(depth, MOST_LAYER_DEPTH, GX_CPU_PANEL), rows};
    int64_t fitting = gx_round_up(CHUNK_FLOATS / layers.layer_depth, COLUMN_MULTIPLE);
    layers.chunk_columns = gx_even_piece(columns, fitting, COLUMN_MULTIPLE);
    layers.scratch_floats = layers.layer_depth * layers.chunk_columns;
    if (turns_a(&layers)) {
        layers.band_rows = gx_even_piece(rows, MOST_TURNED_ROWS, GX_CPU_PANEL);
        layers.scratch_floats += layers.band_rows * turned_stride(&layers);
    }
    return layers;
}

/* `layer` has a row-major A, and a B that is still plain. */
static void multiply_layer(const gx_layers *layers, const gx_backend_device *device,
                           const gx_cpu_block *layer, float *panels)
{
    gx_cpu_block block = *layer;
    block.b = panels;
    block.ahead = NULL;
    for (int64_t column = 0; column < layer->columns; column += block.columns) {
        block.columns = gx_min(layers->chunk_columns, layer->columns - column);
        block.c = layer->c + column;
        block.bias = layer->bias ? layer->bias + column : NULL;
        block.residual = layer->residual ? layer->residual + column : NULL;
        gx_panels_pack_layer(device, layer->b + column * layers->b.column, layers->b, block.depth,
                             block.columns, panels);
        device->products->multiply(&block);
    }
}

void gx_layers_multiply(const gx_layers *layers, const gx_backend_device *device,
                        const gx_cpu_block *whole, float *scratch)
{
    float *turned = scratch + layers->layer_depth * layers->chunk_columns;
    gx_cpu_block layer = *whole;
    for (int64_t row = 0; row < whole->rows; row += layer.rows) {
        layer.rows = gx_min(layers->band_rows, whole->rows - row);
        layer.c = whole->c + row * whole->c_stride;
        for (int64_t top = 0; top < whole->depth; top += layer.depth) {
            layer.depth = gx_min(layers->layer_depth, whole->depth - top);
            bool is_last = top + layer.depth == whole->depth;
            layer.a = whole->a + row * layers->a.row + top * layers->a.column;
            layer.a_stride = layers->a.row;
            layer.b = whole->b + top * layers->b.row;
            layer.accumulates = whole->accumulates || top > 0;
            layer.bias = top == 0 ? whole->bias : NULL;
            layer.residual =
                whole->residual && is_last ? whole->residual + row * whole->c_stride : NULL;
            layer.finish = is_last ? whole->finish : NULL;
            if (turns_a(layers)) {
                layer.a_stride = turned_stride(layers);
                device->loops->images->transpose(layer.a, layers->a.column, turned, layer.a_stride,
                                                 layer.depth, layer.rows);
                layer.a = turned;
            }
            multiply_layer(layers, device, &layer, scratch);
        }
    }
}
