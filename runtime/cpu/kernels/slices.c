/* The slices' sums lie one after another in the common bytes. */
#include "runtime/cpu/kernels/slices.h"

float *gx_cpu_slice_sums(const gx_cpu_launch *launch, int64_t slice)
{
    int64_t floats = launch->kernel->after.item_count;
    return slice == 0 ? launch->output : (float *)launch->common + (slice - 1) * floats;
}

/* An item is an element of the output. */
static void add_slices(const gx_cpu_launch *launch, int64_t first, int64_t end)
{
    gx_cpu_term_loop *add = launch->kernel->loops->terms->of[GX_F32][GX_TERM_ADD];
    float *total = gx_cpu_slice_sums(launch, 0) + first;
    for (int64_t slice = 1; slice < launch->kernel->slice_count; slice++) {
        const float *sums = gx_cpu_slice_sums(launch, slice) + first;
        add(total, sums, sums, total, end - first);
    }
}

/* Parts of a grid all pack the same depth, while slices each have sums of their own to add. */
void gx_cpu_plan_slices(gx_kernel *kernel, int64_t depth, int64_t side)
{
    int64_t threads = kernel->device->thread_count;
    int64_t slices = gx_min(gx_max(depth / (2 * side), 1), threads);
    while (threads % slices != 0) {
        slices--;
    }
    kernel->slice_count = slices;
    if (slices > 1) {
        kernel->after = (gx_cpu_phase){add_slices, gx_tensor_elements(&kernel->request->output)};
        kernel->common_bytes = (slices - 1) * gx_tensor_bytes(&kernel->request->output);
    }
}
