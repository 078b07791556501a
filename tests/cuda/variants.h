/* The programs that the module can ask NVRTC for. */
#ifndef GX_TESTS_CUDA_VARIANTS_H
#define GX_TESTS_CUDA_VARIANTS_H

#include "runtime/cuda/programs.h"

typedef struct {
    const char *name; /* like "softmax<f16, 8>" */
    const char *text;
} variant;

typedef GX_VECTOR(variant) variant_list;

/* Formulas have no end, so these kinds of them stand for the rest: every term, the most operands,
 * the most that are wide, the most axes, and groups that run on across rows. */
enum {
    FORMULA_FAMILIES = 5,
    VARIANT_FAMILIES = GX_CUDA_FUNCTION_COUNT + FORMULA_FAMILIES
};

/* Every variant of one function, or one kind of formula in each type. It is empty for a function
 * that this file has not been told of. */
gx_status list_variants(gx_arena *arena, int family, variant_list *list);

#endif
