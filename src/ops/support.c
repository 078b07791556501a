/* What the back ends can run. */
#include "ops/support.h"

#include "base/arena.h"

#include <string.h>

enum {
    FLOATS = 1 << GX_F32 | 1 << GX_F16 | 1 << GX_BF16,
    NUMBERS = FLOATS | 1 << GX_I32 | 1 << GX_I64,
    ANY_TYPE = NUMBERS | 1 << GX_BOOL
};

typedef struct {
    const char *kernel;
    unsigned cpu_dtypes;
    unsigned gpu_dtypes;
    bool gpu_workspace;
} support;

static const support table[] = {
    {"formula", ANY_TYPE, ANY_TYPE, false},
    {"matmul", NUMBERS, NUMBERS, true},
    {"gemm", NUMBERS, NUMBERS, true},
    {"linear", FLOATS, FLOATS, true},
    {"conv", FLOATS, FLOATS, true},
    {"max_pool", FLOATS, FLOATS, false},
    {"max_pool_indices", 1 << GX_I64, 0, false},
    {"average_pool", FLOATS, FLOATS, false},
    {"global_average_pool", FLOATS, FLOATS, true},
    {"softmax", FLOATS, FLOATS, false},
    {"log_softmax", FLOATS, FLOATS, false},
    {"layer_normalization", FLOATS, FLOATS, false},
    {"inverse_deviation", 1 << GX_F32, 0, false},
    {"lrn", FLOATS, FLOATS, false},
    {"reduce", NUMBERS, NUMBERS, true},
    {"cum_sum", NUMBERS, NUMBERS, false},
    {"softmax_cross_entropy_loss", FLOATS, FLOATS, true},
    {"reshape", ANY_TYPE, ANY_TYPE, false},
    {"concat", ANY_TYPE, ANY_TYPE, false},
    {"transpose", ANY_TYPE, ANY_TYPE, false},
    {"pad", ANY_TYPE, ANY_TYPE, false},
    {"trilu", ANY_TYPE, ANY_TYPE, false},
    {"slice", ANY_TYPE, ANY_TYPE, false},
    {"gather", ANY_TYPE, ANY_TYPE, false},
    {"gather_elements", ANY_TYPE, ANY_TYPE, false},
    {"gather_nd", ANY_TYPE, ANY_TYPE, false},
    {"conv_input_gradient", FLOATS, FLOATS, true},
    {"conv_weight_gradient", FLOATS, FLOATS, true},
    {"max_pool_gradient", FLOATS, FLOATS, false},
    {"average_pool_gradient", FLOATS, FLOATS, false},
    {"channel_moments", 1 << GX_F32, 1 << GX_F32, true},
    {"channel_sums", 1 << GX_F32, 1 << GX_F32, true},
    {"scatter_add", FLOATS, FLOATS, false},
    {"random_mask", 1 << GX_BOOL, 1 << GX_BOOL, false},
    {"mean_squared_error", FLOATS, FLOATS, true},
};

static const support *find(const char *kernel)
{
    for (size_t i = 0; i < GX_COUNT_OF(table); i++) {
        if (strcmp(table[i].kernel, kernel) == 0) {
            return &table[i];
        }
    }
    return NULL;
}

bool gx_kernel_exists(gx_device_kind kind, const char *kernel, gx_dtype dtype)
{
    const support *row = find(kernel);
    return row && (kind == GX_DEVICE_CPU ? row->cpu_dtypes : row->gpu_dtypes) >> dtype & 1;
}

const char *gx_gpu_kernel_name(size_t index)
{
    for (size_t i = 0; i < GX_COUNT_OF(table); i++) {
        if (table[i].gpu_dtypes && index-- == 0) {
            return table[i].kernel;
        }
    }
    return NULL;
}

bool gx_kernel_needs_workspace(const char *kernel)
{
    const support *row = find(kernel);
    return row && row->gpu_workspace;
}
