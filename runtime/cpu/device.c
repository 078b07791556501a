/* A CPU device's cores and memory. */
#include "runtime/cpu/device.h"

#include "base/arena.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Kept apart from the memory, where writing it would commit a page. */
typedef struct gx_cpu_mapping {
    struct gx_cpu_mapping *next;
    void *memory;
    size_t bytes;
} mapping;

gx_status gx_cpu_open(const gx_device_setup *setup, gx_backend_device **device, gx_error **error)
{
    gx_backend_device opened = {.thread_count = 1, .pinned = setup->core_count > 0};
    for (uint32_t i = 0; i < setup->core_count; i++) {
        if (setup->cores[i] >= GX_CPU_MAX_CORES) {
            return gx_fail(error, GX_INVALID, "there is no processor %u", setup->cores[i]);
        }
        CPU_SET_S(setup->cores[i], sizeof opened.cores, opened.cores.parts);
    }
    if (opened.pinned) {
        opened.thread_count = CPU_COUNT_S(sizeof opened.cores, opened.cores.parts);
    }
    GX_KEEP(*device, malloc(sizeof **device));
    **device = opened;
    return GX_OK;
}

void gx_cpu_close(gx_backend_device *device)
{
    if (device) {
        gx_cpu_release(device, device->workspace);
        free(device);
    }
}

gx_status gx_cpu_pin_thread(gx_backend_device *device, gx_error **error)
{
    if (device->pinned && sched_setaffinity(0, sizeof device->cores, device->cores.parts) != 0) {
        return gx_fail(error, GX_FAILED, "cannot pin a thread to the device's cores: %s",
                       strerror(errno));
    }
    return GX_OK;
}

/* Mapped, because malloc may hand back pages that another thread has already placed. */
gx_status gx_cpu_allocate(gx_backend_device *device, size_t bytes, void **memory, gx_error **error)
{
    mapping *added;
    GX_KEEP(added, malloc(sizeof *added));
    void *mapped = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) {
        int cause = errno;
        free(added);
        return gx_fail(error, GX_NO_MEMORY, "cannot allocate %zu bytes: %s", bytes,
                       strerror(cause));
    }
    *added = (mapping){device->mappings, mapped, bytes};
    device->mappings = added;
    *memory = mapped;
    return GX_OK;
}

void gx_cpu_release(gx_backend_device *device, void *memory)
{
    if (!device || !memory) {
        return;
    }
    for (mapping **link = &device->mappings; *link; link = &(*link)->next) {
        mapping *found = *link;
        if (found->memory == memory) {
            *link = found->next;
            munmap(found->memory, found->bytes);
            free(found);
            return;
        }
    }
}

gx_status gx_cpu_reserve_workspace(gx_backend_device *device, size_t bytes, gx_error **error)
{
    if (bytes > device->workspace_bytes) {
        void *larger;
        GX_TRY(gx_cpu_allocate(device, bytes, &larger, error));
        gx_cpu_release(device, device->workspace);
        device->workspace = larger;
        device->workspace_bytes = bytes;
    }
    return GX_OK;
}

gx_status gx_cpu_read_or_write(gx_backend_device *device, void *to, const void *from, size_t bytes,
                               gx_error **error)
{
    (void)device;
    (void)error;
    memcpy(to, from, bytes);
    return GX_OK;
}

gx_status gx_cpu_copy(gx_stream *stream, const gx_copy *copy, gx_error **error)
{
    (void)stream;
    (void)error;
    memcpy(copy->to, copy->from, copy->bytes);
    return GX_OK;
}
