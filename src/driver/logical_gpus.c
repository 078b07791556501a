/* Describes one GPU as several. */
#include "driver/logical_gpus.h"

#include "machine/builder.h"

void gx_share_first_gpu(gx_gpu_facts *gpus, gx_gpu_links *links, uint32_t count)
{
    gpus->memory_bytes /= count;
    gpus->peers = UINT64_MAX;
    for (uint32_t i = 0; i < count; i++) {
        gpus[i] = *gpus;
        if (links) {
            links[i] = (gx_gpu_links){links->pcie_generation, links->pcie_width,
                                      links->pcie_width_now, .nvlinks_known = true};
        }
    }
}

static void share_rates(gx_device *gpu, uint32_t count)
{
    for (const gx_figure_key *key = gx_figure_keys; key->key; key++) {
        gx_figure whole = gx_device_figure(gpu, key);
        if (key->quantity != GX_QUANTITY_TIME && whole.source != GX_SOURCE_UNKNOWN) {
            gx_device_set_figure(gpu, key, gx_estimate(whole.value / count, GX_SOURCE_ASSUMED));
        }
    }
}

/* A copy within one GPU reads and writes its memory, and takes a launch. */
static gx_status add_paths_from(gx_machine *machine, uint32_t from)
{
    const gx_device *gpu = &machine->devices.items[from];
    for (uint32_t to = 0; to < machine->devices.count; to++) {
        if (to != from && gx_machine_is(machine, to, GX_DEVICE_GPU)) {
            GX_PUSH(machine->arena, machine->paths,
                    (gx_path){from, to, gpu->memory_bytes_per_s.value / 2,
                              (int64_t)gpu->launch_ns.value, GX_SOURCE_ASSUMED});
        }
    }
    return GX_OK;
}

gx_status gx_settle_logical_gpus(gx_machine *machine, gx_error **error)
{
    uint32_t count = gx_machine_count(machine, GX_DEVICE_GPU);
    for (uint32_t id = 0; id < machine->devices.count; id++) {
        if (gx_machine_is(machine, id, GX_DEVICE_GPU)) {
            machine->devices.items[id].cuda_index = 0;
            share_rates(&machine->devices.items[id], count);
            GX_TRY(add_paths_from(machine, id));
        }
    }
    machine->has_logical_gpus = true;
    /* NCCL refuses two ranks on one GPU. */
    machine->lacks_nccl = true;
    GX_TRY(gx_strings_add(machine->arena, &machine->notes,
                          "gpu0 %s gpu%u are logical devices on CUDA's device 0. Copies and waits "
                          "between them are real, but their "
                          "times say nothing of %u GPUs.",
                          count == 2 ? "and" : "to", count - 1, count));
    return gx_machine_settle(machine, error);
}
