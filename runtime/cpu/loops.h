/* The inner loops of the plain kernels. loops.c is compiled once for each instruction set. */
#ifndef GX_RUNTIME_CPU_LOOPS_H
#define GX_RUNTIME_CPU_LOOPS_H

#include <stdint.h>

enum {
    GX_CPU_MAX_SOFTMAX_COLUMNS = 64
};

/* In all of these, `y` overlaps nothing else. */
typedef void gx_cpu_unary_loop(const float *x, float *y, int64_t count);

/* Each operand's step is 1, or 0 to repeat one element. At most one is 0. */
typedef void gx_cpu_binary_loop(const float *a, const float *b, const int64_t steps[2], float *y,
                                int64_t count);

/* Combines y[i] with x[i * stride]. */
typedef void gx_cpu_pool_loop(const float *x, int64_t stride, float *y, int64_t count);

typedef struct {
    gx_cpu_binary_loop *add, *subtract, *multiply, *divide;
    gx_cpu_unary_loop *relu, *gelu_by_erf, *gelu_by_tanh, *tanh, *sigmoid;
    gx_cpu_pool_loop *pool_max, *pool_sum;
    double (*sum)(const float *x, int64_t count);

    gx_cpu_unary_loop *softmax_row;
    /* Down each of `columns` neighbouring columns, whose rows are `stride` apart. */
    void (*softmax_columns)(const float *x, float *y, int64_t rows, int64_t stride,
                            int64_t columns);
    /* `bias` may be NULL. */
    void (*normalize_row)(const float *x, const float *scale, const float *bias, float epsilon,
                          float *y, int64_t count);
} gx_cpu_loops;

extern const gx_cpu_loops gx_cpu_baseline_loops;

#ifdef __x86_64__
extern const gx_cpu_loops gx_cpu_avx2_loops;
#endif

static inline const gx_cpu_loops *gx_cpu_best_loops(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        return &gx_cpu_avx2_loops;
    }
#endif
    return &gx_cpu_baseline_loops;
}

#endif
