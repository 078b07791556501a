/* Loading hwloc's view of this machine, and turning it into a machine. */
#include "io/hwloc_parts.h"

#include <errno.h>
#include <string.h>

/* hwloc's Linux component finds the cores and the PCI tree by itself. These others would start
 * vendors' drivers, connect to displays, move this thread onto each processor in turn, or (pci)
 * leak what libpciaccess allocates. */
static void leave_out_components(hwloc_topology_t topology)
{
    static const char *const names[] = {"cuda",   "gl",  "levelzero", "nvml",
                                        "opencl", "pci", "rsmi",      "x86"};
    for (size_t i = 0; i < GX_COUNT_OF(names); i++) {
        /* This fails only for one that is not installed. */
        (void)hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST,
                                            names[i]);
    }
}

static gx_status load(const gx_survey *survey, gx_error **error)
{
    hwloc_topology_t topology = survey->topology;
    const char *path = survey->request->xml_path;
    leave_out_components(topology);
    /* Where the XML cannot be read, loading would go on and describe the real machine. */
    if ((path && hwloc_topology_set_xml(topology, path) != 0) ||
        hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT) != 0 ||
        hwloc_topology_load(topology) != 0) {
        return gx_fail(error, path ? GX_INVALID : GX_FAILED, "hwloc cannot read %s: %s",
                       path ? path : "this machine's layout", strerror(errno));
    }
    return GX_OK;
}

static gx_status find_usable(const gx_survey *survey)
{
    hwloc_const_cpuset_t allowed = hwloc_topology_get_allowed_cpuset(survey->topology);
    bool bound = hwloc_topology_is_thissystem(survey->topology) &&
                 hwloc_get_cpubind(survey->topology, survey->usable, HWLOC_CPUBIND_PROCESS) == 0 &&
                 hwloc_bitmap_intersects(survey->usable, allowed);
    int failed = hwloc_bitmap_and(survey->usable, bound ? survey->usable : allowed, allowed);
    return failed ? GX_NO_MEMORY : GX_OK;
}

/* The class tells GPUs from NVIDIA's switches and sound devices. */
static uint32_t count_nvidia_gpus(hwloc_topology_t topology)
{
    enum {
        NVIDIA = 0x10de,
        DISPLAY_CLASS = 0x03
    };
    uint32_t count = 0;
    for (hwloc_obj_t device = hwloc_get_next_pcidev(topology, NULL); device;
         device = hwloc_get_next_pcidev(topology, device)) {
        count += device->attr->pcidev.vendor_id == NVIDIA &&
                 device->attr->pcidev.class_id >> 8 == DISPLAY_CLASS;
    }
    return count;
}

static gx_status describe(gx_machine_builder *builder, const void *context)
{
    const gx_survey *survey = context;
    builder->machine->live = true;
    GX_TRY(load(survey, builder->error));
    GX_TRY(find_usable(survey));
    GX_TRY(gx_hwloc_add_cpus(builder, survey));
    GX_TRY(gx_hwloc_add_gpus(builder, survey));
    GX_TRY(gx_hwloc_link_cpus(builder, survey));
    return gx_hwloc_link_gpus(builder, survey);
}

gx_status gx_hwloc_discover(const gx_discovery *request, gx_machine **machine,
                            uint32_t *nvidia_gpus, gx_error **error)
{
    *machine = NULL;
    gx_survey survey = {.request = request};
    if (hwloc_topology_init(&survey.topology) != 0) {
        return GX_NO_MEMORY;
    }
    survey.usable = hwloc_bitmap_alloc();
    gx_status status = survey.usable
                           ? gx_machine_build("this machine", describe, &survey, machine, error)
                           : GX_NO_MEMORY;
    *nvidia_gpus = status == GX_OK ? count_nvidia_gpus(survey.topology) : 0;
    hwloc_bitmap_free(survey.usable);
    hwloc_topology_destroy(survey.topology);
    return status;
}
