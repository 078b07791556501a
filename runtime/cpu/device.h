/* A CPU device: a set of cores, and memory that is the host's. Both CPU back ends use it. */
#ifndef GX_RUNTIME_CPU_DEVICE_H
#define GX_RUNTIME_CPU_DEVICE_H

#include "runtime/backend.h"

#include <sched.h>

enum {
    GX_CPU_MAX_CORES = 8192
};

/* One cpu_set_t holds too few processors for the largest machines. */
typedef struct {
    cpu_set_t parts[GX_CPU_MAX_CORES / CPU_SETSIZE];
} gx_core_set;

struct gx_backend_device {
    int thread_count;
    bool pinned;
    gx_core_set cores;
    struct gx_cpu_mapping *mappings;

    /* Shared by all of the device's kernels. It moves when it grows, so read this at launch. */
    void *workspace;
    size_t workspace_bytes;
};

/* These are the gx_backend entries of the same names. Memory takes up no pages until it is written,
 * and so lands on the NUMA node of the thread that first writes it. */
gx_status gx_cpu_open(const gx_device_setup *setup, gx_backend_device **device, gx_error **error);
void gx_cpu_close(gx_backend_device *device);
gx_status gx_cpu_allocate(gx_backend_device *device, size_t bytes, void **memory, gx_error **error);
void gx_cpu_release(gx_backend_device *device, void *memory);
gx_status gx_cpu_read_or_write(gx_backend_device *device, void *to, const void *from, size_t bytes,
                               gx_error **error);
gx_status gx_cpu_copy(gx_stream *stream, const gx_copy *copy, gx_error **error);

/* Keeps the calling thread on the device's cores, if it has any. */
gx_status gx_cpu_pin_thread(gx_backend_device *device, gx_error **error);

/* Grows the workspace to at least `bytes`. For set-up only. */
gx_status gx_cpu_reserve_workspace(gx_backend_device *device, size_t bytes, gx_error **error);

#endif
