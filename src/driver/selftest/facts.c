/* What whoever reads a bug report needs to know of the host. It names no user, path or host. */
#include "driver/selftest/tester.h"

#include <gpu-exec/version.h>

#include "driver/host.h"
#include "runtime/cuda_loader.h"

#include <glob.h>
#include <sys/utsname.h>

static gx_status add_fact(gx_selftest_report *report, const char *name, const char *value)
{
    gx_host_fact fact;
    GX_KEEP(fact.name, gx_arena_string(report->arena, name));
    GX_KEEP(fact.value, value ? gx_arena_string(report->arena, value) : NULL);
    GX_PUSH(report->arena, report->facts, fact);
    return GX_OK;
}

static bool shows_iommu(void)
{
    glob_t units;
    bool shows = glob("/sys/class/iommu/*", GLOB_NOSORT, NULL, &units) == 0;
    globfree(&units);
    return shows;
}

static gx_status describe_cuda(gx_selftest_report *report, const gx_cuda_module *cuda)
{
    const gx_backend *backend = cuda->backend;
    GX_TRY(add_fact(report, "CUDA", cuda->name_driver().text));
    GX_TRY(add_fact(report, "GPU products", backend->name_library("matmul").text));
    GX_TRY(add_fact(report, "GPU convolutions", backend->name_library("conv").text));
    GX_TRY(add_fact(report, "GPU kernels", backend->name_library("formula").text));
    GX_TRY(
        add_fact(report, "NCCL",
                 backend->collectives->is_present() ? "installed" : "not installed, or too old"));
    return add_fact(report, "IOMMU", shows_iommu() ? "on" : "off, or not visible");
}

static gx_status describe_devices(gx_selftest_report *report, const gx_machine *machine)
{
    for (const gx_device *device = machine->devices.items;
         device < machine->devices.items + machine->devices.count; device++) {
        GX_TRY(add_fact(
            report, device->name,
            gx_arena_format(report->arena, "%s, %s%s%s", device->model ? device->model : "unnamed",
                            gx_show_bytes(device->memory_bytes).text, device->pci ? ", at " : "",
                            device->pci ? device->pci : "")));
    }
    return GX_OK;
}

gx_status gx_describe_host(gx_tester *tester)
{
    gx_selftest_report *report = tester->report;
    struct utsname system;
    const gx_cuda_module *cuda;
    GX_TRY(add_fact(report, "gpu-exec", gx_version()));
    if (uname(&system) == 0) {
        GX_TRY(add_fact(report, "System",
                        gx_arena_format(report->arena, "%s %s %s", system.sysname, system.release,
                                        system.machine)));
    }
    GX_TRY(add_fact(report, "Processor", gx_name_processor().text));
    GX_TRY(add_fact(report, "CPU kernels", gx_cpu_backend.name_library("matmul").text));
    bool may_use_cuda = tester->machine ? tester->kind == GX_DEVICE_GPU
                                        : tester->discovery.backend != GX_BACKEND_CPU;
    if (may_use_cuda && gx_cuda_load(&cuda, NULL) == GX_OK) {
        GX_TRY(describe_cuda(report, cuda));
    }
    return tester->machine ? describe_devices(report, tester->machine) : GX_OK;
}
