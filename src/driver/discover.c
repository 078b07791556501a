/* The live machine: CUDA's list of GPUs joined to hwloc's view, or CPU devices in their place. */
#include <gpu-exec/runtime.h>

#include "base/options.h"
#include "base/text.h"
#include "io/hwloc.h"
#include "ir/graph.h"
#include "runtime/cuda_loader.h"

GX_ASSERT_ENDS_WITH(gx_discover_options, backend);

/* What --devices and a graph's `device:` and `only_on:` keys call for. */
typedef struct {
    uint32_t devices; /* the highest number named, plus one */
    uint32_t gpus;    /* the same, among GPUs */
} demand;

static void add_demand(demand *total, const char *spelling)
{
    gx_device_name name;
    if (!spelling || !gx_device_name_parse(spelling, &name) || name.number >= GX_MAX_GPUS) {
        return;
    }
    total->devices = name.number < total->devices ? total->devices : name.number + 1;
    if (name.kind == GX_DEVICE_GPU && name.number >= total->gpus) {
        total->gpus = name.number + 1;
    }
}

/* A hand placement counts even when it is set aside, so that every command plans for the same
 * machine. */
static demand demand_of(const gx_graph *graph, const gx_place_options *placing)
{
    demand total = {0, 0};
    for (size_t i = 0; i < placing->device_count; i++) {
        add_demand(&total, placing->devices[i]);
    }
    for (uint32_t id = 0; graph && id < graph->nodes.count; id++) {
        const gx_constraints *said = &graph->nodes.items[id].constraints;
        add_demand(&total, said->device.text);
        for (uint32_t i = 0; i < said->only_on_count; i++) {
            add_demand(&total, said->only_on[i].text);
        }
    }
    return total;
}

static gx_status note_stand_ins(gx_machine *machine, demand wanted, const char *reason)
{
    uint32_t devices = machine->devices.count;
    uint32_t count = wanted.gpus < devices ? wanted.gpus : devices;
    machine->stand_in_count = count;
    const char *split = devices > 1 ? "; each CPU device has only its share of the cores" : "";
    if (count <= 1) {
        return count ? gx_strings_add(machine->arena, &machine->notes,
                                      "%s, so cpu0 stands in for gpu0%s.", reason, split)
                     : GX_OK;
    }
    const char *joint = count == 2 ? "and" : "to";
    return gx_strings_add(machine->arena, &machine->notes,
                          "%s, so cpu0 %s cpu%u stand in for gpu0 %s gpu%u%s.", reason, joint,
                          count - 1, joint, count - 1, split);
}

/* What is known of the GPUs, as discovery goes on. */
typedef struct {
    uint32_t on_bus;
    bool required;
    bool has_driver;
    bool cuda_failed;
    bool added;
} gpu_search;

static gx_status list_gpus(gpu_search *search, gx_gpu_facts *gpus, uint32_t *count,
                           gx_error **error)
{
    const gx_cuda_module *module;
    GX_TRY(gx_cuda_load(&module, error));
    search->has_driver = module->has_driver();
    return module->list_gpus(gpus, count, error);
}

/* CUDA failing is an error where a GPU was asked for or is likely to be there, and else only worth
 * a note. Under WSL and in some virtual machines, a driver is the only sign of one. */
static gx_status judge_cuda_failure(gx_machine *machine, const gpu_search *search,
                                    const gx_error *cause, gx_error **error)
{
    static const char offer[] = "--backend cpu uses CPU devices instead";
    if (search->on_bus) {
        return gx_fail(error, GX_FAILED, "this machine has %u NVIDIA GPU%s, but %s; %s",
                       search->on_bus, gx_plural(search->on_bus), gx_error_message(cause), offer);
    }
    if (search->required) {
        return gx_fail(error, GX_FAILED, "--backend cuda cannot be used: %s",
                       gx_error_message(cause));
    }
    if (search->has_driver) {
        return gx_fail(error, GX_FAILED, "%s; %s", gx_error_message(cause), offer);
    }
    return gx_strings_add(machine->arena, &machine->notes, "No GPU is used: %s.",
                          gx_error_message(cause));
}

/* Replaces `*machine`, which has CPU devices only, if CUDA has any GPU to add. */
static gx_status add_gpus(gx_machine **machine, gpu_search *search, gx_error **error)
{
    gx_discovery request = {0};
    gx_gpu_facts *gpus;
    GX_ALLOC((*machine)->arena, gpus, GX_MAX_GPUS);
    gx_error *cause = NULL;
    gx_status status = list_gpus(search, gpus, &request.gpu_count, &cause);
    if (status != GX_OK) {
        search->cuda_failed = true;
        status = judge_cuda_failure(*machine, search, cause, error);
        gx_error_free(cause);
        return status;
    }
    if (request.gpu_count == 0) {
        return search->required
                   ? gx_fail(error, GX_FAILED, "--backend cuda cannot be used: CUDA shows no GPU%s",
                             search->on_bus ? " (is CUDA_VISIBLE_DEVICES set?)" : "")
                   : GX_OK;
    }
    gx_machine *with_gpus;
    request.gpus = gpus;
    GX_TRY(gx_hwloc_discover(&request, &with_gpus, &search->on_bus, error));
    gx_machine_free(*machine);
    *machine = with_gpus;
    search->added = true;
    return GX_OK;
}

static gx_status discover(const gx_discover_options *options, gx_machine **machine,
                          gx_error **error)
{
    bool required = options->backend == GX_BACKEND_CUDA;
    if (required && options->cpu_devices) {
        return gx_fail(error, GX_INVALID,
                       "--cpu-devices leaves the GPUs out, so it cannot go with --backend cuda");
    }
    if (options->cpu_devices > GX_MAX_DEVICES) {
        return gx_fail(error, GX_INVALID, "--cpu-devices can be at most %d", GX_MAX_DEVICES);
    }
    gx_place_options placing;
    GX_TRY(gx_options_read(&placing, sizeof placing, options->placing, error));
    demand wanted = demand_of(options->graph, &placing);
    gx_discovery request = {.cpu_devices = options->cpu_devices,
                            .least_cpu_devices = wanted.devices};
    gpu_search search = {.required = required};
    GX_TRY(gx_hwloc_discover(&request, machine, &search.on_bus, error));
    bool left_out = options->backend == GX_BACKEND_CPU || options->cpu_devices;
    if (!left_out && (required || search.on_bus || gx_cuda_may_be_present())) {
        GX_TRY(add_gpus(machine, &search, error));
    }
    if (search.added) {
        return GX_OK;
    }
    const char *reason = left_out             ? "GPUs are left out"
                         : search.cuda_failed ? "CUDA cannot be used"
                         : search.on_bus      ? "CUDA shows no GPU"
                                              : "This machine has no NVIDIA GPU";
    return note_stand_ins(*machine, wanted, reason);
}

gx_status gx_machine_discover(const gx_discover_options *options, gx_machine **machine,
                              gx_error **error)
{
    *machine = NULL;
    gx_discover_options known;
    GX_TRY(gx_options_read(&known, sizeof known, options, error));
    gx_status status = discover(&known, machine, error);
    if (status != GX_OK) {
        gx_machine_free(*machine);
        *machine = NULL;
    }
    return status;
}
