/* The runtime's asynchronous copies and fills. Their pointers are resolved when they are submitted,
 * which is safe because freeing memory first runs all pending work. */
#include "allocations.h"
#include "peers.h"
#include "schedule.h"

#include <string.h>

/* One side of a copy. */
typedef struct endpoint {
    int device; /* or DBL_HOST */
    bool pageable;
    void *data;
} endpoint;

typedef struct copy {
    void *to;
    const void *from;
    size_t bytes;
    gx_double_link_kind fate;
    unsigned char snapshot[]; /* of a pageable source */
} copy;

typedef struct fill {
    void *to;
    int value;
    size_t bytes;
} fill;

static cudaError_t run_copy(const void *arguments, int device)
{
    (void)device;
    const copy *job = arguments;
    dbl_deliver(job->fate, job->to, job->from, job->bytes);
    return cudaSuccess;
}

static cudaError_t run_fill(const void *arguments, int device)
{
    (void)device;
    const fill *job = arguments;
    memset(job->to, job->value, job->bytes);
    return cudaSuccess;
}

static bool locate(endpoint *side, const void *pointer, size_t bytes)
{
    if (!pointer) {
        return DBL_REJECT(false, "a copy names a null pointer");
    }
    const dbl_allocation *allocation = dbl_allocation_at((uintptr_t)pointer);
    if (!allocation) {
        *side = (endpoint){.device = DBL_HOST, .pageable = true, .data = (void *)pointer};
        return true;
    }
    *side = (endpoint){.device = allocation->device,
                       .data = dbl_allocation_data(allocation, (uintptr_t)pointer, bytes)};
    return side->data != NULL;
}

static enum cudaMemcpyKind direction(const endpoint *to, const endpoint *from)
{
    if (from->device == DBL_HOST) {
        return to->device == DBL_HOST ? cudaMemcpyHostToHost : cudaMemcpyHostToDevice;
    }
    return to->device == DBL_HOST ? cudaMemcpyDeviceToHost : cudaMemcpyDeviceToDevice;
}

static void count_copy(const endpoint *to, const endpoint *from)
{
    enum cudaMemcpyKind kind = direction(to, from);
    dbl.counters.uploads += kind == cudaMemcpyHostToDevice;
    dbl.counters.downloads += kind == cudaMemcpyDeviceToHost;
    dbl.counters.pageable_copies += to->pageable || from->pageable;
    if (kind == cudaMemcpyDeviceToDevice && to->device != from->device) {
        bool direct = dbl_are_peers(to->device, from->device);
        dbl.counters.peer_copies += direct;
        dbl.counters.staged_copies += !direct;
    }
}

static gx_double_link_kind fate_of(const endpoint *to, const endpoint *from, size_t bytes)
{
    bool is_direct =
        direction(to, from) == cudaMemcpyDeviceToDevice && dbl_are_peers(to->device, from->device);
    return is_direct ? dbl_fate_of(from->device, to->device, bytes) : GX_DOUBLE_LINK_GOOD;
}

/* As with a driver, pageable memory is finished with by the time the call returns. */
static cudaError_t submit_copy(const endpoint *to, const endpoint *from, size_t bytes,
                               cudaStream_t handle)
{
    dbl_stream *stream = dbl_stream_find(handle, dbl_current_device);
    if (!stream) {
        return cudaErrorInvalidResourceHandle;
    }
    uintptr_t target = (uintptr_t)to->data;
    uintptr_t source = (uintptr_t)from->data;
    if (target < source + bytes && source < target + bytes) {
        return DBL_REJECT(cudaErrorInvalidValue, "the two sides of a copy overlap");
    }
    copy *job = dbl_allocate(1, sizeof *job + (from->pageable ? bytes : 0));
    job->to = to->data;
    job->from = from->pageable ? memcpy(job->snapshot, from->data, bytes) : from->data;
    job->bytes = bytes;
    job->fate = fate_of(to, from, bytes);
    dbl.counters.corrupted_copies += job->fate != GX_DOUBLE_LINK_GOOD;
    count_copy(to, from);
    dbl_submit(stream, DBL_WORK_COPY, run_copy, job);
    if (to->pageable) {
        dbl_run_stream(stream);
    }
    return cudaSuccess;
}

static cudaError_t copy_by_kind(void *target, const void *source, size_t bytes,
                                enum cudaMemcpyKind kind, cudaStream_t stream)
{
    if (bytes == 0) {
        return cudaSuccess;
    }
    endpoint to;
    endpoint from;
    if (!locate(&to, target, bytes) || !locate(&from, source, bytes)) {
        return cudaErrorInvalidValue;
    }
    enum cudaMemcpyKind actual = direction(&to, &from);
    if (kind != cudaMemcpyDefault && kind != actual) {
        return DBL_REJECT(cudaErrorInvalidValue, "the copy is of kind %d, but its pointers say %d",
                          (int)kind, (int)actual);
    }
    if (actual == cudaMemcpyDeviceToDevice && to.device != from.device &&
        !dbl_offers_access(to.device, from.device) && !dbl_offers_access(from.device, to.device)) {
        return DBL_REJECT(cudaErrorInvalidValue,
                          "only cudaMemcpyPeerAsync is promised to work without peer access");
    }
    return submit_copy(&to, &from, bytes, stream);
}

cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    return DBL_RUNTIME_CALL(copy_by_kind(dst, src, count, kind, stream));
}

static cudaError_t copy_between(void *target, int target_device, const void *source,
                                int source_device, size_t bytes, cudaStream_t stream)
{
    if (!dbl_is_device(target_device) || !dbl_is_device(source_device)) {
        return cudaErrorInvalidDevice;
    }
    if (bytes == 0) {
        return cudaSuccess;
    }
    endpoint to;
    endpoint from;
    if (!locate(&to, target, bytes) || !locate(&from, source, bytes)) {
        return cudaErrorInvalidValue;
    }
    if (to.device != target_device || from.device != source_device) {
        return DBL_REJECT(cudaErrorInvalidValue,
                          "the copy is from device %d to %d, but its pointers say %d to %d",
                          source_device, target_device, from.device, to.device);
    }
    return submit_copy(&to, &from, bytes, stream);
}

cudaError_t cudaMemcpyPeerAsync(void *dst, int dstDevice, const void *src, int srcDevice,
                                size_t count, cudaStream_t stream)
{
    return DBL_RUNTIME_CALL(copy_between(dst, dstDevice, src, srcDevice, count, stream));
}

static cudaError_t submit_fill(void *target, int value, size_t bytes, cudaStream_t handle)
{
    dbl_stream *stream = dbl_stream_find(handle, dbl_current_device);
    if (!stream) {
        return cudaErrorInvalidResourceHandle;
    }
    if (bytes == 0) {
        return cudaSuccess;
    }
    fill job = {dbl_reach(stream->device, target, bytes, "the memory to set"), value, bytes};
    if (!job.to) {
        return cudaErrorInvalidValue;
    }
    dbl_submit(stream, DBL_WORK_FILL, run_fill, dbl_duplicate(&job, sizeof job));
    return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void *devPtr, int value, size_t count, cudaStream_t stream)
{
    return DBL_RUNTIME_CALL(submit_fill(devPtr, value, count, stream));
}
