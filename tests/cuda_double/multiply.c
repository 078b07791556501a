/* Matrix multiplication in packed tiles, which the compiler vectorises. */
#include "numerics.h"
#include "support.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    TILE_ROWS = 8,
    TILE_COLUMNS = 4,
    /* How much of b is packed at a time. */
    BLOCK_COLUMNS = 128
};

typedef float tile[TILE_COLUMNS][TILE_ROWS];

static int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static float round_to_tf32(float value)
{
    if (isnan(value)) {
        return value;
    }
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    bits = (bits + 0x1000U) & ~0x1fffU;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Interleaves up to `width` of the rows from `first` to `end`, and pads with zeros. */
static void pack(float *restrict panel, int64_t width, const dbl_matrix *matrix, int64_t first,
                 int64_t end, const dbl_product *product)
{
    int64_t rows = smaller(width, end - first);
    for (int64_t step = 0; step < product->k; step++) {
        const float *column =
            matrix->data + first * matrix->row_stride + step * matrix->column_stride;
        for (int64_t i = 0; i < width; i++) {
            panel[step * width + i] = i < rows ? column[i * matrix->row_stride] : 0;
        }
    }
    for (int64_t i = 0; product->tf32 && i < width * product->k; i++) {
        panel[i] = round_to_tf32(panel[i]);
    }
}

/* Nearly all of the time goes here, and the panels are private, so sanitizers leave it alone. */
__attribute__((no_sanitize("address", "thread", "undefined"), noinline)) static void
multiply_panels(tile out, const float *restrict a, const float *restrict b, int64_t k)
{
    tile sums = {{0}};
    for (int64_t step = 0; step < k; step++, a += TILE_ROWS, b += TILE_COLUMNS) {
        for (int j = 0; j < TILE_COLUMNS; j++) {
            for (int i = 0; i < TILE_ROWS; i++) {
                sums[j][i] += a[i] * b[j];
            }
        }
    }
    memcpy(out, sums, sizeof sums);
}

static void store(const dbl_product *product, tile sums, int64_t row, int64_t column)
{
    const dbl_matrix *c = &product->c;
    for (int64_t j = 0; j < smaller(TILE_COLUMNS, product->n - column); j++) {
        for (int64_t i = 0; i < smaller(TILE_ROWS, product->m - row); i++) {
            float *out = c->data + (row + i) * c->row_stride + (column + j) * c->column_stride;
            float value = product->alpha * sums[j][i];
            *out = product->beta == 0 ? value : value + product->beta * *out;
        }
    }
}

void dbl_multiply(const dbl_product *product)
{
    const int64_t k = product->k;
    const dbl_matrix b_transposed = {product->b.data, product->b.column_stride,
                                     product->b.row_stride};
    int64_t packed_columns = smaller(BLOCK_COLUMNS, product->n + TILE_COLUMNS);
    float *a_panel = dbl_allocate((size_t)(TILE_ROWS * k), sizeof(float));
    float *b_panels = dbl_allocate((size_t)(packed_columns * k), sizeof(float));
    for (int64_t first = 0; first < product->n; first += BLOCK_COLUMNS) {
        int64_t end = smaller(first + BLOCK_COLUMNS, product->n);
        for (int64_t column = first; column < end; column += TILE_COLUMNS) {
            pack(b_panels + (column - first) * k, TILE_COLUMNS, &b_transposed, column, end,
                 product);
        }
        for (int64_t row = 0; row < product->m; row += TILE_ROWS) {
            pack(a_panel, TILE_ROWS, &product->a, row, product->m, product);
            for (int64_t column = first; column < end; column += TILE_COLUMNS) {
                tile sums;
                multiply_panels(sums, a_panel, b_panels + (column - first) * k, k);
                store(product, sums, row, column);
            }
        }
    }
    free(a_panel);
    free(b_panels);
}
