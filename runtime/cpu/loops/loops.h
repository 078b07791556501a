/* The kernels' inner loops. This folder's files are compiled once for each instruction set. */
#ifndef GX_RUNTIME_CPU_LOOPS_LOOPS_H
#define GX_RUNTIME_CPU_LOOPS_LOOPS_H

#include "ops/formula.h"
#include "ops/params.h"

/* All three arguments are readable, even those that the term lacks. The result may be one of them,
 * if it has the same type. */
typedef void gx_cpu_term_loop(const void *first, const void *second, const void *third,
                              void *result, int64_t count);

/* An entry is NULL where there is no such loop. f16 and bf16 have only casts, to and from f32. */
typedef struct {
    gx_cpu_term_loop *of[GX_DTYPE_COUNT][GX_TERM_KIND_COUNT]; /* by the last argument's type */
    gx_cpu_term_loop *cast[GX_DTYPE_COUNT][GX_DTYPE_COUNT];   /* from, to */
    gx_cpu_term_loop *square, *cube, *mul_add, *mul_add_relu, *add_relu; /* of f32 */
} gx_cpu_term_loops;

/* An activation that a product applies as it goes: a clamp that keeps NaN, or one function. */
typedef struct {
    float lowest, highest; /* infinite unless it `clamps` */
    bool clamps;
    gx_cpu_term_loop *function; /* or NULL */
} gx_cpu_finish;

typedef struct {
    /* A product of small row-major matrices, m by k and k by n. */
    void (*multiply)(const float *a, const float *b, float *y, int64_t m, int64_t k, int64_t n);
    /* In place. `residual` may be NULL. */
    void (*add_and_clamp)(const float *residual, const gx_cpu_finish *finish, float *y,
                          int64_t count);
    /* Lays out `runs` runs of `count` floats, which are `stride` apart, one after another. */
    void (*copy_runs)(const float *x, int64_t stride, int64_t runs, int64_t count, float *y);

    double (*sum)(const float *x, int64_t count);
    void (*add)(const float *x, double *sums, int64_t count);

    void (*softmax_rows)(const float *x, float *y, int64_t rows, int64_t count, bool logarithm);
    /* Down each of `columns` neighbouring columns, whose rows are `stride` apart. */
    void (*softmax_columns)(const float *x, float *y, int64_t rows, int64_t stride, int64_t columns,
                            bool logarithm);
    /* `bias` may be NULL. */
    void (*normalize)(const float *x, const float *scale, const float *bias, float epsilon,
                      float *y, int64_t count);
    /* lrn, where the window of x[i] is squares[i], squares[i + stride] and so on. */
    void (*damp)(const float *x, const float *squares, int64_t stride, const gx_lrn_params *params,
                 float *y, int64_t count);
} gx_cpu_row_loops;

/* The part of a window that lies on a channels-last image. Steps count floats. */
typedef struct {
    const float *first;
    int64_t rows, row_step;
    int64_t columns, column_step;
} gx_cpu_patch;

/* Combines y[i] with x[i * stride]. */
typedef void gx_cpu_tap_loop(const float *x, int64_t stride, float *y, int64_t count);

enum {
    GX_CPU_DEPTHWISE_PIXELS = 8
};

/* Up to GX_CPU_DEPTHWISE_PIXELS neighbouring pixels of a depthwise convolution's output. */
typedef struct {
    /* For each row of the window, `span` pixels of the input, or of zeros where it is padding. Tap
     * t of output pixel p reads the one at p * stride + t * dilation. */
    const float *const *sources;
    int64_t rows, span;
    int64_t kernel, stride, dilation; /* along a row */
    const float *weights;             /* [rows, kernel, channels] */
    const float *bias;                /* or NULL */
    int64_t channels;
    int64_t pixels;
    float *output;
} gx_cpu_depthwise_run;

typedef struct {
    gx_cpu_tap_loop *max_tap, *sum_tap;
    void (*max_patch)(const gx_cpu_patch *patch, float *y, int64_t channels);
    void (*mean_patch)(const gx_cpu_patch *patch, float divisor, float *y, int64_t channels);
    void (*depthwise)(const gx_cpu_depthwise_run *run);
    /* to[column * to_stride + row] = from[row * from_stride + column], for any 4-byte type. */
    void (*transpose)(const void *from, int64_t from_stride, void *to, int64_t to_stride,
                      int64_t rows, int64_t columns);
} gx_cpu_image_loops;

/* Sums of x - origin and of its square, or with a dy, of dy and of dy * (x - origin). */
typedef struct {
    const float *x;
    const float *dy;          /* or NULL */
    const double *origins;    /* one for each channel */
    double *plain, *products; /* likewise; they are added to */
} gx_cpu_channel_terms;

/* The pixels of a channels-last image that one window covers, in row-major order. */
typedef struct {
    const int64_t *offsets; /* in floats */
    int64_t count;          /* above 0 */
    int64_t channels;
} gx_cpu_window_taps;

/* Pixels of two channels-last images. Steps count floats. */
typedef struct {
    const float *dy, *x;
    int64_t dy_step, x_step;
    int64_t count;
} gx_cpu_pixel_pairs;

typedef struct {
    /* Adds the product of each pair to the sums, channel by channel. */
    void (*add_products)(const gx_cpu_pixel_pairs *pairs, float *sums, int64_t channels);

    /* Of dense pixels with channels last, and of `count` neighbours in one channel. */
    void (*sum_pixels)(const gx_cpu_channel_terms *terms, int64_t pixels, int64_t channels);
    void (*sum_plane)(const gx_cpu_channel_terms *terms, int64_t count);

    double (*squared_distance)(const float *a, const float *b, int64_t count);
    /* gx_mask_keeps, for `count` indices from `first`. */
    void (*draw_mask)(uint64_t stream, uint64_t first, uint32_t dropped_below, uint8_t *kept,
                      int64_t count);

    /* These add the gradient of one pixel of a pool's result to its window of dx. */
    void (*give_to_maxima)(const gx_cpu_window_taps *window, const float *x, const float *dy,
                           float *dx);
    void (*give_to_all)(const gx_cpu_window_taps *window, float divisor, const float *dy,
                        float *dx);
} gx_cpu_training_loops;

typedef struct {
    const gx_cpu_term_loops *terms;
    const gx_cpu_row_loops *rows;
    const gx_cpu_image_loops *images;
    const gx_cpu_training_loops *training;
} gx_cpu_loops;

#define GX_CPU_DECLARE_LOOPS(set)                                                                  \
    extern const gx_cpu_term_loops gx_cpu_##set##_terms;                                           \
    extern const gx_cpu_row_loops gx_cpu_##set##_rows;                                             \
    extern const gx_cpu_image_loops gx_cpu_##set##_images;                                         \
    extern const gx_cpu_training_loops gx_cpu_##set##_training;                                    \
    extern const gx_cpu_loops gx_cpu_##set##_loops

GX_CPU_DECLARE_LOOPS(baseline);
/* On x86-64 only. */
GX_CPU_DECLARE_LOOPS(avx2);
GX_CPU_DECLARE_LOOPS(avx512);

#endif
