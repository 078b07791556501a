/* What the parts of discovery share. */
#ifndef GX_IO_HWLOC_PARTS_H
#define GX_IO_HWLOC_PARTS_H

#include "io/hwloc.h"
#include "machine/builder.h"

#include <hwloc.h>

typedef struct {
    const gx_discovery *request;
    hwloc_topology_t topology;
    hwloc_bitmap_t usable; /* the processors that this process may run on; never empty */
} gx_survey;

/* Devices must all be added before links are. CPU devices come first, then CUDA's in its order. */
gx_status gx_hwloc_add_cpus(gx_machine_builder *builder, const gx_survey *survey);
gx_status gx_hwloc_add_gpus(gx_machine_builder *builder, const gx_survey *survey);
gx_status gx_hwloc_link_cpus(gx_machine_builder *builder, const gx_survey *survey);
gx_status gx_hwloc_link_gpus(gx_machine_builder *builder, const gx_survey *survey);

static inline uint32_t gx_survey_cpu_count(const gx_survey *survey, const gx_machine *machine)
{
    return machine->devices.count - survey->request->gpu_count;
}

#endif
