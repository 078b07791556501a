/* One call of one kernel, and how it is checked against the reference back end. */
#ifndef GX_TESTS_CONFORMANCE_KERNEL_CASE_H
#define GX_TESTS_CONFORMANCE_KERNEL_CASE_H

#include "conformance/rig.h"
#include "ops/params.h"

/* What the first input holds. The others are always ORDINARY, except where noted. */
typedef enum {
    ORDINARY,   /* from -1 to 1; any bits for the ops that only move them */
    NEGATIVE,   /* from -3 to -1, below a zero that should not have been read */
    WIDE,       /* from -12 to 12, out to where activations level off */
    LARGE,      /* from -1000 to 1000, where a plain exp overflows */
    LARGE_MEAN, /* from 999 to 1001, which ruins a variance taken in one pass */
    MASKED,     /* every third is minus infinity, as in attention */
    SPECIAL,    /* a few are NaN, infinite or zero */
    REPEATED    /* every input is the same buffer */
} case_values;

typedef struct {
    const char *op;
    const char *shapes; /* like "[2 3] [3] -> [2]"; a scalar is "[]" */
    const void *params;
    case_values values;
    gx_dtype dtype;
} kernel_case;

#define GEMM(...) (&(const gx_gemm_params){__VA_ARGS__})
#define CONV(...) (&(const gx_conv_params){__VA_ARGS__})
#define POOL(...) (&(const gx_pool_params){__VA_ARGS__})
#define GELU(by_tanh) (&(const gx_gelu_params){by_tanh})
#define AXIS(axis) (&(const gx_axis_params){axis})
#define NORM(axis, epsilon) (&(const gx_layer_norm_params){axis, epsilon})
#define PERM(...) (&(const gx_transpose_params){{__VA_ARGS__}})

/* The same size, stride and padding along both axes. */
/* clang-format off */
#define SQUARE(size, stride, pad) {2, {size, size}, {stride, stride}, {1, 1}, {pad, pad}, {pad, pad}}
/* clang-format on */

extern const kernel_case conformance_cases[];
extern const size_t conformance_case_count;

enum {
    CASE_MAX_INPUTS = 80
};

/* A case with its data. It lives in the arena of the rig that made it. */
typedef struct {
    const kernel_case *source;
    const char *name;
    gx_kernel_request request;
    void *inputs[CASE_MAX_INPUTS];
} loaded_case;

loaded_case case_load(const test_rig *rig, const kernel_case *source);

/* Gives the output in the rig's host memory, having checked that the kernel writes all of it and
 * nothing else, and that a second launch gives the same bits. */
void *case_run(const test_rig *rig, uint32_t device, const loaded_case *loaded);

/* The first element of `actual` that is too far from `expected`, or -1. */
int64_t case_first_mismatch(const loaded_case *loaded, const void *expected, const void *actual);

/* Compares the target with the reference on every device, or on the one whose turn it is. */
void case_check(const conformance_target *target, const kernel_case *source, uint32_t turn);

/* The reference back end, with two devices that run anywhere. */
extern const conformance_target reference_target;

#endif
