/* What the back ends can run. */
#include "ops/support.h"

#include "base/arena.h"

#include <string.h>

enum {
    F32 = 1 << GX_F32,
    ANY_TYPE = (1 << GX_DTYPE_COUNT) - 1
};

typedef struct {
    const char *op;
    unsigned cpu_dtypes;
    unsigned gpu_dtypes;
    bool gpu_workspace;
} support;

static const support table[] = {
    {"matmul", F32, F32, true},
    {"gemm", F32, F32, true},
    {"linear", F32, F32, true},
    {"conv", F32, F32, true},
    {"max_pool", F32, F32, false},
    {"average_pool", F32, F32, false},
    {"global_average_pool", F32, F32, false},
    {"add", F32, F32, false},
    {"sub", F32, F32, false},
    {"mul", F32, F32, false},
    {"div", F32, F32, false},
    {"relu", F32, F32, false},
    {"gelu", F32, F32, false},
    {"tanh", F32, F32, false},
    {"sigmoid", F32, F32, false},
    {"softmax", F32, F32, false},
    {"layer_normalization", F32, F32, false},
    {"concat", ANY_TYPE, ANY_TYPE, false},
    {"reshape", ANY_TYPE, ANY_TYPE, false},
    {"flatten", ANY_TYPE, ANY_TYPE, false},
    {"transpose", ANY_TYPE, ANY_TYPE, false},
};

static const support *find(const char *op)
{
    for (size_t i = 0; i < GX_COUNT_OF(table); i++) {
        if (strcmp(table[i].op, op) == 0) {
            return &table[i];
        }
    }
    return NULL;
}

bool gx_kernel_exists(gx_device_kind kind, const char *op, gx_dtype dtype)
{
    const support *row = find(op);
    return row && (kind == GX_DEVICE_CPU ? row->cpu_dtypes : row->gpu_dtypes) >> dtype & 1;
}

bool gx_kernel_needs_workspace(const char *op)
{
    const support *row = find(op);
    return row && row->gpu_workspace;
}
