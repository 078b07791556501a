/* What the suite knows about each kernel of ops/params.h. */
#ifndef GX_TESTS_CONFORMANCE_KERNEL_FACTS_H
#define GX_TESTS_CONFORMANCE_KERNEL_FACTS_H

#include "ir/tensor.h"

#include <stddef.h>

/* Sets of types, with a bit for each. */
enum {
    FLOATS = 1 << GX_F32 | 1 << GX_F16 | 1 << GX_BF16,
    INTEGERS = 1 << GX_I32 | 1 << GX_I64,
    NUMBERS = FLOATS | INTEGERS,
    BOOLS = 1 << GX_BOOL,
    ALL_TYPES = NUMBERS | BOOLS
};

typedef enum {
    MOVES_BITS = 1, /* it does no arithmetic, so any bits will do and all must arrive */
    IS_PRODUCT = 2, /* it takes an epilogue and a fixed weight */
    HAS_LAYOUTS = 4 /* it takes channels_last */
} kernel_trait;

typedef struct {
    const char *name;
    unsigned dtypes; /* of input 0, or of the output where that is the clock */
    unsigned traits;
} kernel_facts;

extern const kernel_facts all_kernels[];
extern const size_t kernel_count;

/* Anything that is not a kernel's name is taken for the text of a formula. */
const kernel_facts *kernel_named(const char *op);

#endif
