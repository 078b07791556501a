/* Streams, events, copies and peer access. */
#include "runtime/cuda/streams.h"

#include "runtime/cuda/graphs.h"
#include "runtime/cuda/pinned.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

/* NVTX is only headers, which some toolkits package apart. */
#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#else
#define nvtxInitialize(reserved) ((void)0)
#define nvtxRangePushA(name) ((void)(name))
#define nvtxRangePop() ((void)0)
#endif

struct gx_event {
    gx_backend_device *device;
    cudaEvent_t handle;
};

static gx_status create_stream(gx_backend_device *device, gx_stream **stream, gx_error **error)
{
    gx_stream *made;
    *stream = NULL;
    GX_TRY(gx_cuda_select(device, error));
    GX_KEEP(made, calloc(1, sizeof *made));
    made->device = device;
    gx_status status =
        GX_CUDA(error, cudaStreamCreateWithFlags, &made->handle, cudaStreamNonBlocking);
    if (status != GX_OK) {
        free(made);
        return status;
    }
    *stream = made;
    return GX_OK;
}

static gx_status finish_stream(gx_stream *stream, gx_error **error)
{
    GX_TRY(gx_cuda_select(stream->device, error));
    return GX_CUDA(error, cudaStreamSynchronize, stream->handle);
}

static gx_status poll_stream(gx_stream *stream, bool *is_done, gx_error **error)
{
    GX_TRY(gx_cuda_select(stream->device, error));
    cudaError_t answer = cudaStreamQuery(stream->handle);
    *is_done = answer == cudaSuccess;
    return answer == cudaErrorNotReady ? GX_OK : gx_cuda_check(answer, "cudaStreamQuery", error);
}

static void destroy_stream(gx_stream *stream)
{
    if (stream) {
        finish_stream(stream, NULL);
        gx_cuda_reset_library_streams(stream->device);
        GX_CUDA(NULL, cudaStreamDestroy, stream->handle);
        free(stream);
    }
}

static gx_status create_event(gx_backend_device *device, bool timed, gx_event **event,
                              gx_error **error)
{
    gx_event *made;
    *event = NULL;
    GX_TRY(gx_cuda_select(device, error));
    GX_KEEP(made, calloc(1, sizeof *made));
    made->device = device;
    gx_status status = GX_CUDA(error, cudaEventCreateWithFlags, &made->handle,
                               timed ? cudaEventDefault : cudaEventDisableTiming);
    if (status != GX_OK) {
        free(made);
        return status;
    }
    *event = made;
    return GX_OK;
}

static void destroy_event(gx_event *event)
{
    if (event) {
        gx_cuda_select(event->device, NULL);
        GX_CUDA(NULL, cudaEventDestroy, event->handle);
        free(event);
    }
}

static gx_status record(gx_stream *stream, gx_event *event, gx_error **error)
{
    GX_TRY(gx_cuda_select(stream->device, error));
    return GX_CUDA(error, cudaEventRecord, event->handle, stream->handle);
}

static gx_status wait_for(gx_stream *stream, gx_event *event, gx_error **error)
{
    GX_TRY(gx_cuda_select(stream->device, error));
    return GX_CUDA(error, cudaStreamWaitEvent, stream->handle, event->handle, cudaEventWaitDefault);
}

/* A thread that has chosen no device could otherwise start a context on device 0. */
static gx_status finish_event(gx_event *event, gx_error **error)
{
    GX_TRY(gx_cuda_select(event->device, error));
    return GX_CUDA(error, cudaEventSynchronize, event->handle);
}

static gx_status elapsed(gx_event *from, gx_event *to, int64_t *ns, gx_error **error)
{
    float ms;
    GX_TRY(gx_cuda_select(from->device, error));
    GX_TRY(GX_CUDA(error, cudaEventElapsedTime, &ms, from->handle, to->handle));
    *ns = llround((double)ms * 1e6);
    return GX_OK;
}

/* Gives what CUDA answers, which may be a refusal although it offered access. */
static gx_status enable_access(gx_backend_device *from, const gx_backend_device *to,
                               cudaError_t *answer, gx_error **error)
{
    GX_TRY(gx_cuda_select(from, error));
    *answer = cudaDeviceEnablePeerAccess(to->index, 0);
    cudaGetLastError();
    return GX_OK;
}

static bool has_access(cudaError_t answer)
{
    return answer == cudaSuccess || answer == cudaErrorPeerAccessAlreadyEnabled;
}

/* Access belongs to the process and outlasts the two devices: other sessions may be using it. */
static gx_status connect_peers(gx_backend_device *a, gx_backend_device *b, bool *connected,
                               gx_error **error)
{
    *connected = a->index == b->index;
    if (*connected) {
        return GX_OK;
    }
    int a_reaches_b;
    int b_reaches_a;
    GX_TRY(GX_CUDA(error, cudaDeviceCanAccessPeer, &a_reaches_b, a->index, b->index));
    GX_TRY(GX_CUDA(error, cudaDeviceCanAccessPeer, &b_reaches_a, b->index, a->index));
    if (!a_reaches_b || !b_reaches_a) {
        return GX_OK;
    }
    cudaError_t there;
    cudaError_t back;
    GX_TRY(enable_access(a, b, &there, error));
    if (!has_access(there)) {
        return GX_OK;
    }
    GX_TRY(enable_access(b, a, &back, error));
    *connected = has_access(back);
    if (*connected || there != cudaSuccess) {
        return GX_OK;
    }
    /* Half a connection could make copies go directly after all. */
    GX_TRY(gx_cuda_select(a, error));
    return GX_CUDA(error, cudaDeviceDisablePeerAccess, b->index);
}

gx_status gx_cuda_copy(gx_stream *stream, const gx_copy *copy, gx_error **error)
{
    const gx_backend_device *to = copy->to_device;
    const gx_backend_device *from = copy->from_device;
    GX_TRY(gx_cuda_select(stream->device, error));
    if (to && from && to->index != from->index) {
        return GX_CUDA(error, cudaMemcpyPeerAsync, copy->to, to->index, copy->from, from->index,
                       copy->bytes, stream->handle);
    }
    /* Unified addressing tells the direction from the pointers. */
    return GX_CUDA(error, cudaMemcpyAsync, copy->to, copy->from, copy->bytes, cudaMemcpyDefault,
                   stream->handle);
}

static void start_nvtx(void)
{
    nvtxInitialize(NULL);
}

/* Left to itself, NVTX starts in its first call, and rewrites tables that other threads are
 * reading. */
static void begin_range(const char *name)
{
    static pthread_once_t started = PTHREAD_ONCE_INIT;
    pthread_once(&started, start_nvtx);
    nvtxRangePushA(name);
}

static void end_range(void)
{
    nvtxRangePop();
}

const gx_stream_api gx_cuda_streams = {
    .create_stream = create_stream,
    .destroy_stream = destroy_stream,
    .finish_stream = finish_stream,
    .poll_stream = poll_stream,
    .create_event = create_event,
    .destroy_event = destroy_event,
    .record = record,
    .wait = wait_for,
    .finish_event = finish_event,
    .elapsed = elapsed,
    .begin_capture = gx_cuda_begin_capture,
    .end_capture = gx_cuda_end_capture,
    .replay = gx_cuda_replay,
    .destroy_replay = gx_cuda_destroy_replay,
    .begin_range = begin_range,
    .end_range = end_range,
    .count_free_bytes = gx_cuda_count_free_bytes,
    .allocate_pinned = gx_cuda_allocate_pinned,
    .release_pinned = gx_cuda_release_pinned,
    .connect = connect_peers,
};
