/* One call of one kernel, and how it is checked against the reference. */
#ifndef GX_TESTS_CONFORMANCE_KERNEL_CASE_H
#define GX_TESTS_CONFORMANCE_KERNEL_CASE_H

#include "conformance/kernel_facts.h"
#include "conformance/rig.h"
#include "ops/params.h"

/* What the first input holds, or x if that is dy. The others are ORDINARY, except where noted.
 * Indices are in range. */
typedef enum {
    ORDINARY,   /* from -1 to 1, or integers from -9 to 9; any bits for kernels that move them */
    NEGATIVE,   /* from -3 to -1, below a zero that should not have been read */
    WIDE,       /* from -12 to 12, where activations level off; integers with 8 bits to spare */
    LARGE,      /* from -1000 to 1000, where a plain exp overflows; integers that wrap round */
    LARGE_MEAN, /* from 999 to 1001, which ruins a variance taken in one pass */
    MASKED,     /* every third is minus infinity, as in attention */
    SPECIAL,    /* a few are NaN, infinite or zero */
    EDGES,      /* every input cycles through its type's awkward values, so that all pairs meet */
    REPEATED,   /* every input is the same buffer */
    TIED        /* every input has few values, so that windows have several maxima */
} case_values;

enum {
    CASE_EDGE_COUNT = 23,
    CASE_MAX_INPUTS = 80
};

typedef struct {
    const char *op; /* a kernel, or a formula as conformance/formula_text.h writes one */
    /* Like "[2 3] i64[3] -> [2]". A scalar is "[]", a shape without a type has `dtype`, and
     * "count[3]" is i32 and holds 0, 1, 2. A formula's result gives the output's type. */
    const char *shapes;
    const void *params;
    case_values values;
    gx_dtype dtype;

    const char *activation; /* a formula, or NULL */
    bool adds_residual;     /* which `shapes` leaves out */
    bool channels_last;
    bool fixed_weight;
    bool in_place; /* the output is the very bytes of input 0 */
} kernel_case;

#define GEMM(...) (&(const gx_gemm_params){__VA_ARGS__})
#define CONV(...) (&(const gx_conv_params){__VA_ARGS__})
#define POOL(...) (&(const gx_pool_params){__VA_ARGS__})
#define LRN(...) (&(const gx_lrn_params){__VA_ARGS__})
#define AXIS(axis) (&(const gx_axis_params){axis})
#define LOSS(...) (&(const gx_loss_params){__VA_ARGS__})
#define NORM(axis, epsilon) (&(const gx_layer_norm_params){axis, epsilon})
#define SUM(axes) (&(const gx_reduce_params){axes, false})
#define MEAN(axes) (&(const gx_reduce_params){axes, true})
#define CUM_SUM(...) (&(const gx_cum_sum_params){__VA_ARGS__})
#define PERM(...) (&(const gx_transpose_params){{__VA_ARGS__}})
#define SLICE(...) (&(const gx_slice_params){__VA_ARGS__})
#define BATCH_RANK(rank) (&(const gx_gather_nd_params){rank})
#define PAD(mode, ...) (&(const gx_pad_params){{__VA_ARGS__}, GX_PAD_##mode})
#define MASK(...) (&(const gx_mask_params){__VA_ARGS__})
#define UPPER(diagonal) (&(const gx_trilu_params){diagonal, true})
#define LOWER(diagonal) (&(const gx_trilu_params){diagonal, false})

/* The same size, stride and padding along both axes. */
/* clang-format off */
#define SQUARE(size, stride, pad) {2, {size, size}, {stride, stride}, {1, 1}, {pad, pad}, {pad, pad}}
/* clang-format on */

/* A case with its request, and perhaps its data. */
typedef struct {
    const kernel_case *source;
    const char *name;
    gx_kernel_request request;
    bool counts[CASE_MAX_INPUTS];
    void *inputs[CASE_MAX_INPUTS];
} loaded_case;

/* Without data. */
loaded_case case_parse(gx_arena *arena, const kernel_case *source);

/* With data, in the rig's arena. */
loaded_case case_load(const test_rig *rig, const kernel_case *source);

/* Gives the output in the rig's host memory, having checked that the kernel writes all of it and
 * nothing else, and that a second launch gives the same bits. */
void *case_run(const test_rig *rig, uint32_t device, const loaded_case *loaded);

/* The same for a launch that may fail, which gives NULL and leaves `test_error`. */
void *case_try(const test_rig *rig, uint32_t device, const loaded_case *loaded);

/* The first element of `actual` that is too far from `expected`, or -1. */
int64_t case_first_mismatch(const loaded_case *loaded, const void *expected, const void *actual);

/* Compares the rig's back end with the reference on every device, or on the one whose turn it is.
 * Says how they differ, in the rig's arena, or gives NULL. */
const char *case_compare(const test_rig *rig, const kernel_case *source, uint32_t turn);

/* The same on a rig of its own, failing the test if they differ. */
void case_check(const conformance_target *target, const kernel_case *source, uint32_t turn);

/* The reference back end, with two devices that run anywhere. */
extern const conformance_target reference_target;

#endif
