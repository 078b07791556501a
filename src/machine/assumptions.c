/* Saying which of a machine's figures were neither stated nor measured. */
#include "machine/assumptions.h"

#include <inttypes.h>

typedef bool device_test(const gx_device *device);

static bool has_rate_from(const gx_device *device, gx_source source)
{
    return device->flops_per_s.source == source || device->memory_bytes_per_s.source == source;
}

static bool has_catalogue_rate(const gx_device *device)
{
    return has_rate_from(device, GX_SOURCE_CATALOGUE);
}

static bool is_assumed_cpu(const gx_device *device)
{
    return device->kind == GX_DEVICE_CPU && has_rate_from(device, GX_SOURCE_ASSUMED);
}

static bool is_assumed_gpu(const gx_device *device)
{
    return device->kind == GX_DEVICE_GPU && has_rate_from(device, GX_SOURCE_ASSUMED);
}

/* A launch is paid only by ops that are costed from rates. */
static bool has_assumed_launch(const gx_device *device)
{
    return device->launch_ns.source == GX_SOURCE_ASSUMED &&
           (device->flops_per_s.source != GX_SOURCE_UNKNOWN ||
            device->memory_bytes_per_s.source != GX_SOURCE_UNKNOWN);
}

static bool has_assumed_reserve(const gx_device *device)
{
    return device->reserve_source == GX_SOURCE_ASSUMED;
}

/* Adds "BEFORE gpu0, gpu1 and 6 others AFTER", if any device passes the test. */
static gx_status say_of_devices(gx_machine *machine, device_test *test, const char *before,
                                const char *after)
{
    const char *names[3];
    uint32_t count = 0;
    for (uint32_t id = 0; id < machine->devices.count; id++) {
        if (test(&machine->devices.items[id])) {
            if (count < GX_COUNT_OF(names)) {
                names[count] = machine->devices.items[id].name;
            }
            count++;
        }
    }
    gx_arena *arena = machine->arena;
    gx_strings *list = &machine->assumptions;
    switch (count) {
    case 0:
        return GX_OK;
    case 1:
        return gx_strings_add(arena, list, "%s %s %s", before, names[0], after);
    case 2:
        return gx_strings_add(arena, list, "%s %s and %s %s", before, names[0], names[1], after);
    case 3:
        return gx_strings_add(arena, list, "%s %s, %s and %s %s", before, names[0], names[1],
                              names[2], after);
    default:
        return gx_strings_add(arena, list, "%s %s, %s and %" PRIu32 " others %s", before, names[0],
                              names[1], count - 2, after);
    }
}

static const char *link_assumption(const gx_link *link)
{
    if (link->kind == GX_PATH_NVLINK && link->source == GX_SOURCE_ASSUMED) {
        return "An NVLink whose speed the catalogue lacks is assumed to have the usual one.";
    }
    if (link->kind == GX_PATH_MEMORY && link->source == GX_SOURCE_ASSUMED) {
        return "The speed of copies through host memory is assumed.";
    }
    return link->lanes ? "Link speeds are nominal ones, derated to what copies usually achieve."
                       : NULL;
}

gx_status gx_machine_list_assumptions(gx_machine *machine)
{
    GX_TRY(
        say_of_devices(machine, has_catalogue_rate, "The rates of",
                       "are data-sheet figures, derated to what large kernels usually achieve."));
    GX_TRY(say_of_devices(machine, is_assumed_cpu, "The rates of",
                          "are assumed from the number of cores and their SIMD width."));
    GX_TRY(say_of_devices(machine, is_assumed_gpu, "The rates of",
                          "are assumed from multiprocessors, clocks and memory bus width."));
    GX_TRY(say_of_devices(machine, has_assumed_launch, "The cost of starting an op on",
                          "is assumed."));
    GX_TRY(say_of_devices(machine, has_assumed_reserve, "The memory that CUDA itself keeps on",
                          "is assumed."));
    for (uint32_t id = 0; id < machine->links.count; id += 2) {
        const char *sentence = link_assumption(&machine->links.items[id]);
        if (sentence) {
            GX_TRY(gx_strings_add(machine->arena, &machine->assumptions, "%s", sentence));
        }
    }
    return GX_OK;
}
