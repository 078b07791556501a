/* Matrix products in tiles of registers. */
#include "runtime/cpu/loops/products.h"

#include "base/numbers.h"
#include "runtime/cpu/loops/vector.h"

enum {
    PANEL_VECTORS = GX_CPU_PANEL / LANES,
    /* Across a tile, whose sums take three quarters of the registers. */
    MOST_VECTORS = REGISTERS / 8,
    TILE_COLUMNS = MOST_VECTORS * LANES,
    /* Steps of depth in one turn of the inner loop. */
    TURN = 4,
    FETCHES = MOST_VECTORS,
    /* A lone row takes this many panels at once, to have enough sums and streams under way. */
    LONE_ROW_PANELS = 4,
    PACKED_ROWS = 8,
    LINE_BYTES = 64
};

/* Each turn fetches FETCHES places that are `step` apart. Addresses may run past the weights. */
typedef struct {
    uintptr_t next;
    uintptr_t step;
} fetcher;

INLINED void fetch_far(uintptr_t address)
{
    __builtin_prefetch((const void *)address, 0, 2); /* NOLINT(performance-no-int-to-ptr) */
}

INLINED vec finished(const gx_cpu_block *block, vec sum, int64_t at, int64_t count)
{
    if (block->accumulates) {
        sum += load_up_to(block->c + at, count);
    }
    if (block->residual) {
        sum += load_up_to(block->residual + at, count);
    }
    if (block->finish && block->finish->clamps) {
        sum = at_most(splat(block->finish->highest), at_least(splat(block->finish->lowest), sum));
    }
    return sum;
}

INLINED void add_products(vec sums[][MOST_VECTORS], const float *const *a, const float *b,
                          int64_t depth, int64_t step, int rows, int vectors)
{
    vec weights[MOST_VECTORS];
    UNROLLED
    for (int v = 0; v < vectors; v++) {
        weights[v] =
            load(b + (v / PANEL_VECTORS * depth + step) * GX_CPU_PANEL + v % PANEL_VECTORS * LANES);
    }
    UNROLLED
    for (int row = 0; row < rows; row++) {
        vec x = splat(a[row][step]);
        UNROLLED
        for (int v = 0; v < vectors; v++) {
            sums[row][v] += x * weights[v];
        }
    }
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names to declare. */
#define FOR_TILE(row, v)                                                                           \
    UNROLLED for (int row = 0; row < rows; row++) UNROLLED for (int v = 0; v < vectors; v++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Each stage tests its condition once for the whole tile. */
INLINED void store_tile(const gx_cpu_block *block, vec sums[][MOST_VECTORS], int64_t at,
                        int64_t count, int rows, int vectors)
{
    float *c = block->c + at;
    int64_t stride = block->c_stride;
    if (block->accumulates) {
        FOR_TILE (row, v) {
            sums[row][v] +=
                load_up_to(c + row * stride + v * LANES, v + 1 < vectors ? LANES : count);
        }
    }
    if (block->residual) {
        const float *residual = block->residual + at;
        FOR_TILE (row, v) {
            sums[row][v] +=
                load_up_to(residual + row * stride + v * LANES, v + 1 < vectors ? LANES : count);
        }
    }
    if (block->finish && block->finish->clamps) {
        vec lowest = splat(block->finish->lowest);
        vec highest = splat(block->finish->highest);
        FOR_TILE (row, v) {
            sums[row][v] = at_most(highest, at_least(lowest, sums[row][v]));
        }
    }
    FOR_TILE (row, v) {
        store_up_to(c + row * stride + v * LANES, sums[row][v], v + 1 < vectors ? LANES : count);
    }
}

/* The last of the `vectors` has `count` columns. */
INLINED void multiply_tile(const gx_cpu_block *block, int64_t first_row, int64_t column,
                           fetcher *ahead, int64_t count, int rows, int vectors)
{
    int64_t depth = block->depth;
    int64_t at = first_row * block->c_stride + column;
    const float *b = block->b + column * depth;
    const float *a[GX_CPU_TILE_ROWS];
    vec sums[GX_CPU_TILE_ROWS][MOST_VECTORS];
    vec bias[MOST_VECTORS] = {{0}};
    if (block->bias) {
        UNROLLED
        for (int v = 0; v < vectors; v++) {
            bias[v] = load_up_to(block->bias + column + v * LANES, v + 1 < vectors ? LANES : count);
        }
    }
    UNROLLED
    for (int row = 0; row < rows; row++) {
        a[row] = block->a + (first_row + row) * block->a_stride;
        __builtin_prefetch(block->c + at + row * block->c_stride);
        if (block->residual) {
            __builtin_prefetch(block->residual + at + row * block->c_stride);
        }
    }
    FOR_TILE (row, v) {
        sums[row][v] = bias[v];
    }
    fetcher own = *ahead;
    int64_t step = 0;
    for (; step + TURN <= depth; step += TURN) {
        UNROLLED
        for (int i = 0; i < FETCHES; i++) {
            fetch_far(own.next);
            own.next += own.step;
        }
        UNROLLED
        for (int i = 0; i < TURN; i++) {
            add_products(sums, a, b, depth, step + i, rows, vectors);
        }
    }
    ahead->next = own.next;
#pragma GCC unroll 1
    for (; step < depth; step++) {
        add_products(sums, a, b, depth, step, rows, vectors);
    }
    store_tile(block, sums, at, count, rows, vectors);
}

/* Some rows of the block, from `column` on. A tile of a single vector has too few sums to hide
 * their latency, so where tiles are wide it shares the columns of the one before it. */
INLINED void multiply_strip(const gx_cpu_block *block, int64_t row, int64_t column, fetcher *ahead,
                            int rows)
{
    while (column < block->columns) {
        int64_t rest = block->columns - column;
        int64_t vectors = gx_divide_up(rest, LANES);
        if (MOST_VECTORS > 2 && vectors == MOST_VECTORS + 1) {
            rest = (MOST_VECTORS - 1) * LANES;
            vectors = MOST_VECTORS - 1;
        }
        int64_t count = rest - (vectors - 1) * LANES;
        if (rest >= TILE_COLUMNS) {
            multiply_tile(block, row, column, ahead, LANES, rows, MOST_VECTORS);
        } else if (vectors == MOST_VECTORS) {
            multiply_tile(block, row, column, ahead, count, rows, MOST_VECTORS);
        } else if (MOST_VECTORS > 3 && vectors == 3) {
            multiply_tile(block, row, column, ahead, count, rows, MOST_VECTORS - 1);
        } else if (MOST_VECTORS > 2 && vectors == 2) {
            multiply_tile(block, row, column, ahead, count, rows, 2);
        } else {
            multiply_tile(block, row, column, ahead, count, rows, 1);
        }
        column += gx_min(rest, TILE_COLUMNS);
    }
}

typedef void strip_loop(const gx_cpu_block *block, int64_t row, int64_t column, fetcher *ahead);

#define STRIP_LOOP(rows)                                                                           \
    static void strip_of_##rows(const gx_cpu_block *block, int64_t row, int64_t column,            \
                                fetcher *ahead)                                                    \
    {                                                                                              \
        multiply_strip(block, row, column, ahead, rows);                                           \
    }

STRIP_LOOP(1)
STRIP_LOOP(2)
STRIP_LOOP(3)
STRIP_LOOP(4)
STRIP_LOOP(5)
STRIP_LOOP(6)

/* Gives the first column that it leaves. */
static int64_t multiply_lone_row(const gx_cpu_block *block)
{
    const int rows = LONE_ROW_PANELS;
    const int vectors = PANEL_VECTORS;
    int64_t depth = block->depth;
    int64_t column = 0;
    for (; column + rows * GX_CPU_PANEL <= block->columns; column += rows * GX_CPU_PANEL) {
        const float *b = block->b + column * depth;
        vec sums[LONE_ROW_PANELS][PANEL_VECTORS];
        FOR_TILE (panel, v) {
            int64_t at = column + panel * GX_CPU_PANEL + v * LANES;
            sums[panel][v] = block->bias ? load(block->bias + at) : splat(0);
        }
        for (int64_t step = 0; step < depth; step++) {
            FOR_TILE (panel, v) {
                sums[panel][v] +=
                    block->a[step] * load(b + (panel * depth + step) * GX_CPU_PANEL + v * LANES);
            }
        }
        FOR_TILE (panel, v) {
            int64_t at = column + panel * GX_CPU_PANEL + v * LANES;
            store(block->c + at, finished(block, sums[panel][v], at, LANES));
        }
    }
    return column;
}

static void activate_rows(const gx_cpu_block *block, int64_t row, int64_t rows)
{
    bool dense = block->columns == block->c_stride;
    for (int64_t i = 0; i < (dense ? 1 : rows); i++) {
        float *c = block->c + (row + i) * block->c_stride;
        block->finish->function(c, c, c, c, block->columns * (dense ? rows : 1));
    }
}

/* The rows are cut evenly, since a strip of under four has too few sums to hide their latency. */
static void multiply(const gx_cpu_block *block)
{
    static strip_loop *const loops[] = {strip_of_1, strip_of_2, strip_of_3,
                                        strip_of_4, strip_of_5, strip_of_6};
    int64_t strips = gx_divide_up(block->rows, GX_CPU_TILE_ROWS);
    int64_t shortest = block->rows / strips;
    int64_t taller = block->rows % strips;
    fetcher ahead = {(uintptr_t)block->b, 0};
    if (block->ahead) {
        int64_t turn_bytes = (int64_t)sizeof(float) * TURN * TILE_COLUMNS;
        int64_t step = gx_min(gx_divide_up(turn_bytes / FETCHES, strips), LINE_BYTES);
        ahead = (fetcher){(uintptr_t)block->ahead, (uintptr_t)step};
    }
    int64_t column = block->rows == 1 ? multiply_lone_row(block) : 0;
    for (int64_t strip = 0, row = 0; strip < strips; strip++) {
        int64_t rows = shortest + (strip < taller);
        loops[rows - 1](block, row, column, &ahead);
        if (block->finish && block->finish->function) {
            activate_rows(block, row, rows);
        }
        row += rows;
    }
}

/* A few rows go together, so that each panel is written in runs of several cache lines. */
static void pack_rows(const void *rows, int64_t stride, int64_t depth, int64_t columns,
                      float *panels)
{
    const int64_t size = sizeof(float);
    for (int64_t top = 0; top < depth; top += PACKED_ROWS) {
        int64_t count = gx_min(PACKED_ROWS, depth - top);
        for (int64_t column = 0; column < columns; column += GX_CPU_PANEL) {
            const char *from = (const char *)rows + (top * stride + column) * size;
            float *to = panels + column * depth + top * GX_CPU_PANEL;
            for (int64_t i = 0; i < count; i++, to += GX_CPU_PANEL) {
                const char *row = from + i * stride * size;
                fetch_far((uintptr_t)row + (uintptr_t)(PACKED_ROWS * stride * size));
                if (columns - column >= GX_CPU_PANEL) {
                    memcpy(to, row, GX_CPU_PANEL * sizeof(float));
                } else {
                    memset(to, 0, GX_CPU_PANEL * sizeof(float));
                    memcpy(to, row, (size_t)((columns - column) * size));
                }
            }
        }
    }
}

const gx_cpu_product_loops LOOPS_NAMED(products) = {TILE_COLUMNS, multiply, pack_rows,
                                                    &LOOPS_NAMED(winograd)};
