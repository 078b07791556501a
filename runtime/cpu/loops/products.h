/* The inner loops of matrix products and of Winograd's convolution. They exist for AVX2 and
 * AVX-512. */
#ifndef GX_RUNTIME_CPU_LOOPS_PRODUCTS_H
#define GX_RUNTIME_CPU_LOOPS_PRODUCTS_H

#include "runtime/cpu/loops/loops.h"

/* A tile of the result, which stays in registers, has this many rows and whole panels' columns. */
#define GX_CPU_TILE_ROWS INT64_C(6)
#define GX_CPU_PANEL INT64_C(16)

/* C = finish(A B + bias + residual), with C's old value too if it `accumulates`. */
typedef struct {
    int64_t rows, depth, columns;
    const float *a;
    int64_t a_stride;
    const float *b; /* panels, each [depth, GX_CPU_PANEL]; the last is filled up with zeros */
    float *c;
    int64_t c_stride;
    bool accumulates;
    const float *bias;           /* along a row; or NULL */
    const float *residual;       /* laid out like C; or NULL */
    const gx_cpu_finish *finish; /* or NULL */
    const float *ahead;          /* as much as B has, to fetch into the cache meanwhile; or NULL */
} gx_cpu_block;

/* F(4x4, 3x3): a square of 6 by 6 inputs gives 4 by 4 outputs, through 36 products. It samples at
 * 0, at infinity, and at plus and minus these, which lose less precision than 1 and 2 do. */
#define GX_WINOGRAD_NEAR 0.625F
#define GX_WINOGRAD_FAR 1.5F
#define GX_WINOGRAD_TAPS INT64_C(3)
#define GX_WINOGRAD_INPUTS INT64_C(6)
#define GX_WINOGRAD_OUTPUTS INT64_C(4)
#define GX_WINOGRAD_POINTS (GX_WINOGRAD_INPUTS * GX_WINOGRAD_INPUTS)

/* The part of a square of outputs that lies on the image. Steps count floats. */
typedef struct {
    float *first;
    int64_t rows, row_step;
    int64_t columns, column_step;
    int64_t channels;
    const float *bias;     /* or NULL */
    const float *residual; /* laid out like the output; or NULL */
    const gx_cpu_finish *finish;
} gx_cpu_square;

/* Some channels of one filter's nine taps, which are `tap_step` floats apart. */
typedef struct {
    float *first;
    int64_t tap_step;
    int64_t channels;
    bool accumulates;
} gx_cpu_taps;

typedef struct {
    /* One point's channels are `stride` floats after the last's. There are at least 16 channels. */
    void (*to_points)(const float *const pixels[GX_WINOGRAD_POINTS], int64_t channels,
                      float *points, int64_t stride);
    /* It reads whole vectors of the points. */
    void (*from_points)(const float *points, int64_t stride, const gx_cpu_square *square);
    /* From a panel of `depth` rows for each of the nine taps, one after another, makes one for each
     * point, `stride` floats apart. */
    void (*weights_to_points)(const float *taps, int64_t depth, float *points, int64_t stride);

    /* The rest are for a weight's gradient, and touch whole vectors of the points. This one is like
     * to_points, but makes one row of panels that have `depth`. */
    void (*to_panels)(const float *const pixels[GX_WINOGRAD_POINTS], int64_t channels,
                      float *points, int64_t stride, int64_t depth);
    /* The transposes of from_points and of weights_to_points. */
    void (*outputs_to_points)(const float *const pixels[GX_WINOGRAD_OUTPUTS * GX_WINOGRAD_OUTPUTS],
                              int64_t channels, float *points, int64_t stride);
    void (*points_to_weights)(const float *points, int64_t stride, const gx_cpu_taps *taps);
} gx_cpu_winograd_loops;

typedef struct {
    int64_t tile_columns;
    void (*multiply)(const gx_cpu_block *block);
    /* Cuts `depth` rows into panels. They are `stride` floats apart, and need not be aligned. */
    void (*pack_rows)(const void *rows, int64_t stride, int64_t depth, int64_t columns,
                      float *panels);
    const gx_cpu_winograd_loops *winograd;
} gx_cpu_product_loops;

extern const gx_cpu_winograd_loops gx_cpu_avx2_winograd;
extern const gx_cpu_winograd_loops gx_cpu_avx512_winograd;
extern const gx_cpu_product_loops gx_cpu_avx2_products;
extern const gx_cpu_product_loops gx_cpu_avx512_products;

#endif
