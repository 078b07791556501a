/* What a CPU kernel is made of, and each op's way of making one. */
#ifndef GX_RUNTIME_CPU_KERNEL_H
#define GX_RUNTIME_CPU_KERNEL_H

#include "base/arena.h"
#include "runtime/cpu/loops.h"
#include "runtime/cpu/onednn.h"

#include <stdlib.h>

typedef struct {
    const gx_kernel *kernel;
    const void *const *inputs;
    void *output;
} gx_cpu_launch;

/* Does the items from `first` up to `end`. Threads do different items at once. */
typedef void gx_cpu_task(const gx_cpu_launch *launch, int64_t first, int64_t end);

/* A launch runs the oneDNN call on the kernel's own inputs and output, and then the task. Either
 * may be missing. */
struct gx_kernel {
    gx_backend_device *device;
    gx_kernel_request request;
    const gx_cpu_loops *loops;

    gx_onednn_call *onednn;

    gx_cpu_task *task;
    int64_t item_count;
    void *plan; /* what the task needs; freed with the kernel */
    bool shared_out;
};

/* Points `pointer` and the kernel's plan at `count` zeroed items, or returns GX_NO_MEMORY. */
#define GX_NEW_PLAN(kernel, pointer, count)                                                        \
    GX_KEEP(pointer, (kernel)->plan = calloc(count, sizeof *(pointer)))

/* Completes a kernel that has its first three fields. */
typedef gx_status gx_cpu_planner(gx_kernel *kernel, gx_error **error);

/* product.c */
gx_cpu_planner gx_cpu_plan_matmul, gx_cpu_plan_gemm, gx_cpu_plan_linear;

/* conv.c */
gx_cpu_planner gx_cpu_plan_conv;

/* pool.c */
gx_cpu_planner gx_cpu_plan_max_pool, gx_cpu_plan_average_pool, gx_cpu_plan_global_average_pool;

/* elementwise.c */
gx_cpu_planner gx_cpu_plan_add, gx_cpu_plan_sub, gx_cpu_plan_mul, gx_cpu_plan_div;
gx_cpu_planner gx_cpu_plan_relu, gx_cpu_plan_gelu, gx_cpu_plan_tanh, gx_cpu_plan_sigmoid;

/* normalize.c */
gx_cpu_planner gx_cpu_plan_softmax, gx_cpu_plan_layer_normalization;

/* movement.c */
gx_cpu_planner gx_cpu_plan_concat, gx_cpu_plan_reshape, gx_cpu_plan_transpose;

#endif
