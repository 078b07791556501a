/* The runtime's copies and fills. A job keeps addresses and looks them up again when it runs, since
 * a graph can outlive its memory. */
#include "allocations.h"
#include "capture.h"
#include "peers.h"

#include <string.h>

/* One side of a copy. */
typedef struct endpoint {
    int device; /* or DBL_HOST */
    bool pageable;
    void *pointer;
} endpoint;

typedef struct copy {
    endpoint to, from;
    size_t bytes;
    gx_double_link_kind fate;
    unsigned char snapshot[]; /* of a pageable source */
} copy;

typedef struct fill {
    void *to;
    int value;
    size_t bytes;
} fill;

/* A copy needs no peer access, so each side is reached from its own device. */
static void *reach(dbl_use use, const endpoint *side, size_t bytes, const char *what)
{
    return dbl_reach_to(use, side->device == DBL_HOST ? 0 : side->device, side->pointer, bytes,
                        what);
}

static cudaError_t run_copy(const void *arguments, int device)
{
    (void)device;
    const copy *job = arguments;
    const void *from =
        job->from.pageable ? job->snapshot : reach(DBL_READS, &job->from, job->bytes, "the source");
    void *to = job->to.pageable ? job->to.pointer
                                : reach(DBL_WRITES, &job->to, job->bytes, "the destination");
    if (!from || !to) {
        return cudaErrorIllegalAddress;
    }
    dbl_deliver(job->fate, to, from, job->bytes);
    return cudaSuccess;
}

static cudaError_t run_fill(const void *arguments, int device)
{
    const fill *job = arguments;
    void *to = dbl_reach_to(DBL_WRITES, device, job->to, job->bytes, "the memory to set");
    if (!to) {
        return cudaErrorIllegalAddress;
    }
    memset(to, job->value, job->bytes);
    return cudaSuccess;
}

static bool locate(endpoint *side, const void *pointer, size_t bytes)
{
    if (!pointer) {
        return DBL_REJECT(false, "a copy names a null pointer");
    }
    const dbl_allocation *allocation = dbl_allocation_at((uintptr_t)pointer);
    *side = (endpoint){allocation ? allocation->device : DBL_HOST, !allocation, (void *)pointer};
    return !allocation || dbl_allocation_data(allocation, (uintptr_t)pointer, bytes);
}

static enum cudaMemcpyKind direction(const endpoint *to, const endpoint *from)
{
    if (from->device == DBL_HOST) {
        return to->device == DBL_HOST ? cudaMemcpyHostToHost : cudaMemcpyHostToDevice;
    }
    return to->device == DBL_HOST ? cudaMemcpyDeviceToHost : cudaMemcpyDeviceToDevice;
}

static void count_copy(gx_double_counters *counters, const copy *job)
{
    enum cudaMemcpyKind kind = direction(&job->to, &job->from);
    counters->uploads += kind == cudaMemcpyHostToDevice;
    counters->downloads += kind == cudaMemcpyDeviceToHost;
    counters->pageable_copies += job->to.pageable || job->from.pageable;
    counters->corrupted_copies += job->fate != GX_DOUBLE_LINK_GOOD;
    if (kind == cudaMemcpyDeviceToDevice && job->to.device != job->from.device) {
        bool direct = dbl_are_peers(job->to.device, job->from.device);
        counters->peer_copies += direct;
        counters->staged_copies += !direct;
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
    uintptr_t target = (uintptr_t)to->pointer;
    uintptr_t source = (uintptr_t)from->pointer;
    if (target < source + bytes && source < target + bytes) {
        return DBL_REJECT(cudaErrorInvalidValue, "the two sides of a copy overlap");
    }
    if ((to->pageable || from->pageable) &&
        dbl_forbid_in_capture(stream, cudaErrorStreamCaptureUnsupported,
                              "a copy of pageable memory")) {
        return cudaErrorStreamCaptureUnsupported;
    }
    size_t snapshot_bytes = from->pageable ? bytes : 0;
    copy *job = dbl_allocate(1, sizeof *job + snapshot_bytes);
    *job = (copy){*to, *from, bytes, fate_of(to, from, bytes)};
    memcpy(job->snapshot, from->pointer, snapshot_bytes);
    count_copy(dbl_counters_of(stream), job);
    dbl_submit(stream, (dbl_job){DBL_WORK_COPY,
                                 "a copy",
                                 run_copy,
                                 job,
                                 sizeof *job + snapshot_bytes,
                                 {from->pointer, to->pointer, bytes}});
    if (to->pageable) {
        dbl_await_stream(stream);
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

/* It is on stream 0, and only a copy to or from pinned memory, or to pageable memory, is sure to be
 * over when it returns. */
static cudaError_t copy_on_stream_zero(void *target, const void *source, size_t bytes,
                                       enum cudaMemcpyKind kind)
{
    cudaError_t status = copy_by_kind(target, source, bytes, kind, NULL);
    const dbl_allocation *to = dbl_allocation_at((uintptr_t)target);
    const dbl_allocation *from = dbl_allocation_at((uintptr_t)source);
    if (status == cudaSuccess &&
        ((to && to->device == DBL_HOST) || (from && from->device == DBL_HOST))) {
        dbl_await_stream(dbl_stream_find(NULL, dbl_current_device));
    }
    return status;
}

cudaError_t cudaMemcpy(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind)
{
    return DBL_RUNTIME_CALL(copy_on_stream_zero(dst, src, count, kind));
}

static cudaError_t copy_between(void *target, int target_device, const void *source,
                                int source_device, size_t bytes, cudaStream_t stream)
{
    if (!dbl_is_device(target_device) || !dbl_is_device(source_device)) {
        return cudaErrorInvalidDevice;
    }
    dbl_stream *found = dbl_stream_find(stream, dbl_current_device);
    if (!found ||
        dbl_forbid_in_capture(found, cudaErrorStreamCaptureUnsupported, "cudaMemcpyPeerAsync")) {
        return cudaErrorInvalidResourceHandle;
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
    if (!dbl_reach(stream->device, target, bytes, "the memory to set")) {
        return cudaErrorInvalidValue;
    }
    fill job = {target, value, bytes};
    dbl_job queued = DBL_JOB(DBL_WORK_OTHER, "a fill", run_fill, &job);
    queued.copy.to = target;
    queued.copy.bytes = bytes;
    dbl_submit(stream, queued);
    return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void *devPtr, int value, size_t count, cudaStream_t stream)
{
    return DBL_RUNTIME_CALL(submit_fill(devPtr, value, count, stream));
}
