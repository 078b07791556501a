/* When a weight is packed: at set-up if it is fixed, and else at every launch. */
#include "runtime/cpu/kernel.h"

#include "runtime/cpu/kept_memory.h"

static gx_status pack_once(gx_kernel *kernel, const void *data, gx_error **error)
{
    (void)error;
    kernel->pack(kernel, data, kernel->weight, 0, kernel->pack_item_count);
    return GX_OK;
}

static void pack_for_launch(const gx_cpu_launch *launch, int64_t first, int64_t end)
{
    launch->kernel->pack(launch->kernel, launch->inputs[1], launch->common, first, end);
}

gx_status gx_cpu_plan_packing(gx_kernel *kernel, gx_cpu_packer *pack, int64_t item_count,
                              int64_t floats, gx_error **error)
{
    int64_t bytes = floats * (int64_t)sizeof(float);
    kernel->pack = pack;
    kernel->pack_item_count = item_count;
    if (kernel->request->fixed_weight) {
        kernel->load_weight = pack_once;
        return gx_cpu_keep(kernel->device, bytes, &kernel->weight, error);
    }
    kernel->before = (gx_cpu_phase){pack_for_launch, item_count};
    kernel->common_bytes = bytes;
    return GX_OK;
}
