/* f16 and bf16: the operands are widened into the device's staging memory, the f32 kernel runs
 * there, and its result is rounded once. */
#include "runtime/cpu/kernel.h"

#include "base/numbers.h"
#include "runtime/cpu/threads.h"

#include <string.h>

enum {
    MOST_OPERANDS = 4,
    STAGING_ALIGNMENT = 256,
    MIN_SHARED_ELEMENTS = 1 << 16,
    PIECE_ELEMENTS = 1024
};

typedef struct {
    gx_kernel_request request;
    gx_tensor_type inputs[MOST_OPERANDS];
    gx_kernel *wide;
    int64_t offsets[MOST_OPERANDS]; /* in the staging memory, which the output starts */
} widened_plan;

typedef struct {
    gx_cpu_term_loop *loop;
    const char *from;
    int64_t from_bytes;
    char *to;
    int64_t to_bytes;
} conversion;

static void convert_share(const void *context, int thread, int64_t first, int64_t end)
{
    (void)thread;
    const conversion *job = context;
    const char *from = job->from + first * job->from_bytes;
    job->loop(from, from, from, job->to + first * job->to_bytes, end - first);
}

static void convert(const gx_kernel *kernel, const gx_tensor_type *type, const void *from,
                    gx_dtype dtype, void *to)
{
    conversion job = {kernel->loops->terms->cast[type->dtype][dtype], from,
                      gx_dtype_bytes(type->dtype), to, gx_dtype_bytes(dtype)};
    int64_t count = gx_tensor_elements(type);
    if (count >= MIN_SHARED_ELEMENTS) {
        gx_cpu_share_out(kernel->device, convert_share, &job, count);
    } else if (count > 0) {
        convert_share(&job, 0, 0, count);
    }
}

/* Indices, and what is already f32, are read where they lie. */
static bool is_narrow(gx_dtype dtype)
{
    return gx_dtype_is_float(dtype) && dtype != GX_F32;
}

static bool is_staged(const gx_kernel *kernel, uint32_t operand)
{
    const widened_plan *plan = kernel->plan;
    return is_narrow(kernel->request->inputs[operand].dtype) &&
           (operand != 1 || !plan->wide->load_weight);
}

static gx_status run_widened(const gx_cpu_launch *launch, gx_error **error)
{
    const gx_kernel *kernel = launch->kernel;
    const gx_kernel_request *request = kernel->request;
    const widened_plan *plan = kernel->plan;
    char *staging = kernel->device->staging.memory;
    const void *inputs[MOST_OPERANDS] = {0};
    for (uint32_t i = 0; i < gx_request_operand_count(request); i++) {
        inputs[i] = launch->inputs[i];
        if (is_staged(kernel, i)) {
            inputs[i] = staging + plan->offsets[i];
            convert(kernel, &request->inputs[i], launch->inputs[i], GX_F32,
                    staging + plan->offsets[i]);
        }
    }
    GX_TRY(gx_cpu_launch_kernel(plan->wide, NULL, inputs, staging, error));
    convert(kernel, &plan->request.output, staging, request->output.dtype, launch->output);
    return GX_OK;
}

/* In pieces, since `data` need not be aligned. */
static gx_status load_widened(gx_kernel *kernel, const void *data, gx_error **error)
{
    const widened_plan *plan = kernel->plan;
    const gx_tensor_type *type = &kernel->request->inputs[1];
    int64_t count = gx_tensor_elements(type);
    void *wide;
    GX_TRY(gx_cpu_allocate(kernel->device, (size_t)count * sizeof(float), &wide, error));
    for (int64_t at = 0; at < count; at += PIECE_ELEMENTS) {
        uint16_t piece[PIECE_ELEMENTS];
        int64_t length = gx_min(PIECE_ELEMENTS, count - at);
        memcpy(piece, (const char *)data + at * sizeof *piece, (size_t)length * sizeof *piece);
        kernel->loops->terms->cast[type->dtype][GX_F32](piece, piece, piece, (float *)wide + at,
                                                        length);
    }
    gx_status status = plan->wide->load_weight(plan->wide, wide, error);
    gx_cpu_release(kernel->device, wide);
    return status;
}

static void release_widened(void *plan)
{
    gx_cpu_destroy_kernel(((widened_plan *)plan)->wide);
}

gx_status gx_cpu_plan_widened(gx_kernel *kernel, gx_error **error)
{
    const gx_kernel_request *request = kernel->request;
    uint32_t operand_count = gx_request_operand_count(request);
    widened_plan *plan;
    GX_NEW_PLAN(kernel, plan, 1);
    kernel->release_plan = release_widened;
    plan->request = *request;
    plan->request.inputs = plan->inputs;
    plan->request.output.dtype = GX_F32;
    for (uint32_t i = 0; i < operand_count; i++) {
        plan->inputs[i] = request->inputs[i];
        if (is_narrow(plan->inputs[i].dtype)) {
            plan->inputs[i].dtype = GX_F32;
        }
    }
    GX_TRY(gx_cpu_prepare(kernel->device, &plan->request, &plan->wide, error));
    int64_t bytes = gx_tensor_bytes(&plan->request.output);
    for (uint32_t i = 0; i < operand_count; i++) {
        plan->offsets[i] = gx_round_up(bytes, STAGING_ALIGNMENT);
        bytes = plan->offsets[i] + (is_staged(kernel, i) ? gx_tensor_bytes(&plan->inputs[i]) : 0);
    }
    kernel->prelude = run_widened;
    kernel->load_weight = plan->wide->load_weight ? load_widened : NULL;
    return gx_cpu_reserve(kernel->device, &kernel->device->staging, bytes, error);
}
