/* Activations, and arithmetic with broadcasting. An item is one element of the output. */
#include "runtime/cpu/kernel.h"

#include "base/numbers.h"
#include "runtime/walk.h"

typedef struct {
    gx_cpu_unary_loop *loop;
} unary_plan;

typedef struct {
    gx_cpu_binary_loop *loop;
    gx_walk rows;
    gx_walk_axis row;
} binary_plan;

static void run_unary(const gx_cpu_launch *launch, int64_t first, int64_t end)
{
    const unary_plan *plan = launch->kernel->plan;
    const float *x = launch->inputs[0];
    float *y = launch->output;
    plan->loop(x + first, y + first, end - first);
}

static gx_status plan_unary(gx_kernel *kernel, gx_cpu_unary_loop *loop, gx_error **error)
{
    (void)error;
    unary_plan *plan;
    GX_NEW_PLAN(kernel, plan, 1);
    plan->loop = loop;
    kernel->task = run_unary;
    kernel->item_count = gx_tensor_elements(&kernel->request.output);
    return GX_OK;
}

static void run_binary(const gx_cpu_launch *launch, int64_t first, int64_t end)
{
    const binary_plan *plan = launch->kernel->plan;
    const int64_t *steps = plan->row.strides;
    const float *a = launch->inputs[0];
    const float *b = launch->inputs[1];
    float *y = launch->output;
    gx_walk_position row = gx_walk_seek(&plan->rows, first / plan->row.size);
    int64_t column = first % plan->row.size;
    while (first < end) {
        int64_t count = gx_min(plan->row.size - column, end - first);
        plan->loop(a + row.offsets[0] + column * steps[0], b + row.offsets[1] + column * steps[1],
                   steps, y + first, count);
        gx_walk_step(&plan->rows, &row);
        column = 0;
        first += count;
    }
}

static gx_status plan_binary(gx_kernel *kernel, gx_cpu_binary_loop *loop, gx_error **error)
{
    (void)error;
    const gx_kernel_request *request = &kernel->request;
    binary_plan *plan;
    GX_NEW_PLAN(kernel, plan, 1);
    plan->loop = loop;
    plan->rows = gx_walk_broadcast(&request->inputs[0], &request->inputs[1], &request->output);
    plan->row = gx_walk_pop(&plan->rows);
    kernel->task = run_binary;
    kernel->item_count = gx_tensor_elements(&request->output);
    return GX_OK;
}

gx_status gx_cpu_plan_add(gx_kernel *kernel, gx_error **error)
{
    return plan_binary(kernel, kernel->loops->add, error);
}

gx_status gx_cpu_plan_sub(gx_kernel *kernel, gx_error **error)
{
    return plan_binary(kernel, kernel->loops->subtract, error);
}

gx_status gx_cpu_plan_mul(gx_kernel *kernel, gx_error **error)
{
    return plan_binary(kernel, kernel->loops->multiply, error);
}

gx_status gx_cpu_plan_div(gx_kernel *kernel, gx_error **error)
{
    return plan_binary(kernel, kernel->loops->divide, error);
}

gx_status gx_cpu_plan_relu(gx_kernel *kernel, gx_error **error)
{
    return plan_unary(kernel, kernel->loops->relu, error);
}

gx_status gx_cpu_plan_gelu(gx_kernel *kernel, gx_error **error)
{
    const gx_gelu_params *params = kernel->request.params;
    const gx_cpu_loops *loops = kernel->loops;
    return plan_unary(kernel, params->tanh_approximation ? loops->gelu_by_tanh : loops->gelu_by_erf,
                      error);
}

gx_status gx_cpu_plan_tanh(gx_kernel *kernel, gx_error **error)
{
    return plan_unary(kernel, kernel->loops->tanh, error);
}

gx_status gx_cpu_plan_sigmoid(gx_kernel *kernel, gx_error **error)
{
    return plan_unary(kernel, kernel->loops->sigmoid, error);
}
