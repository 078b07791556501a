/* What the suite knows about each kernel. */
#include "conformance/kernel_facts.h"

#include "base/arena.h"

#include <string.h>

const kernel_facts all_kernels[] = {
    {"formula", ALL_TYPES},
    {"matmul", NUMBERS, IS_PRODUCT},
    {"gemm", NUMBERS, IS_PRODUCT},
    {"linear", FLOATS, IS_PRODUCT},
    {"conv", FLOATS, IS_PRODUCT | HAS_LAYOUTS},
    {"max_pool", FLOATS, HAS_LAYOUTS},
    {"max_pool_indices", FLOATS},
    {"average_pool", FLOATS, HAS_LAYOUTS},
    {"global_average_pool", FLOATS, HAS_LAYOUTS},
    {"lrn", FLOATS, HAS_LAYOUTS},
    {"softmax", FLOATS},
    {"log_softmax", FLOATS},
    {"softmax_cross_entropy_loss", FLOATS},
    {"layer_normalization", FLOATS},
    {"inverse_deviation", FLOATS},
    {"reduce", NUMBERS},
    {"cum_sum", NUMBERS},
    {"reshape", ALL_TYPES, MOVES_BITS},
    {"concat", ALL_TYPES, MOVES_BITS},
    {"transpose", ALL_TYPES, MOVES_BITS},
    {"slice", ALL_TYPES, MOVES_BITS},
    {"gather", ALL_TYPES, MOVES_BITS},
    {"gather_elements", ALL_TYPES, MOVES_BITS},
    {"gather_nd", ALL_TYPES, MOVES_BITS},
    {"pad", ALL_TYPES, MOVES_BITS},
    {"trilu", ALL_TYPES, MOVES_BITS},
    {"conv_input_gradient", FLOATS, HAS_LAYOUTS},
    {"conv_weight_gradient", FLOATS, HAS_LAYOUTS},
    {"max_pool_gradient", FLOATS, HAS_LAYOUTS},
    {"average_pool_gradient", FLOATS, HAS_LAYOUTS},
    {"channel_moments", FLOATS, HAS_LAYOUTS},
    {"channel_sums", FLOATS, HAS_LAYOUTS},
    {"scatter_add", FLOATS},
    {"random_mask", BOOLS},
    {"mean_squared_error", FLOATS},
};

const size_t kernel_count = GX_COUNT_OF(all_kernels);

const kernel_facts *kernel_named(const char *op)
{
    for (size_t i = 0; i < kernel_count; i++) {
        if (strcmp(all_kernels[i].name, op) == 0) {
            return &all_kernels[i];
        }
    }
    return &all_kernels[0];
}
