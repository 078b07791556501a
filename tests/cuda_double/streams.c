/* The runtime's stream and event functions. */
#include "schedule.h"

#include <stdlib.h>

struct CUevent_st {
    int device;
    bool timed;
    dbl_mark *mark; /* null until the event is recorded */
};

static cudaError_t create_stream(cudaStream_t *handle, unsigned flags)
{
    if (flags & ~(unsigned)cudaStreamNonBlocking) {
        return DBL_REJECT(cudaErrorInvalidValue, "unknown stream flags %#x", flags);
    }
    dbl_stream *stream = dbl_stream_open(dbl_current_device, flags != cudaStreamNonBlocking);
    dbl_register(DBL_STREAM, stream, stream);
    *handle = (cudaStream_t)stream;
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *pStream, unsigned int flags)
{
    return DBL_RUNTIME_CALL(create_stream(pStream, flags));
}

static cudaError_t destroy_stream(cudaStream_t handle)
{
    dbl_stream *stream = dbl_find(DBL_STREAM, handle);
    if (!stream) {
        return cudaErrorInvalidResourceHandle;
    }
    dbl_unregister(DBL_STREAM, handle);
    dbl_stream_close(stream);
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    return DBL_RUNTIME_RELEASE(destroy_stream(stream));
}

static cudaError_t synchronize_stream(cudaStream_t handle)
{
    dbl_stream *stream = dbl_stream_find(handle, dbl_current_device);
    if (!stream) {
        return cudaErrorInvalidResourceHandle;
    }
    if (stream->stranded_by) {
        return DBL_REJECT(cudaErrorLaunchTimeout, "the stream is in a sum that never ends");
    }
    dbl_run_stream(stream);
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    return DBL_RUNTIME_CALL(synchronize_stream(stream));
}

cudaError_t cudaDeviceSynchronize(void)
{
    return DBL_RUNTIME_CALL((dbl_run_device(dbl_current_device), cudaSuccess));
}

static cudaError_t wait_for_event(cudaStream_t handle, cudaEvent_t event, unsigned flags)
{
    dbl_stream *stream = dbl_stream_find(handle, dbl_current_device);
    if (!stream || !dbl_find(DBL_EVENT, event)) {
        return cudaErrorInvalidResourceHandle;
    }
    if (flags != 0) {
        return DBL_REJECT(cudaErrorInvalidValue, "wait flags %#x outside a capture", flags);
    }
    if (event->mark) {
        dbl_submit_wait(stream, event->mark);
    }
    return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned int flags)
{
    return DBL_RUNTIME_CALL(wait_for_event(stream, event, flags));
}

static cudaError_t create_event(cudaEvent_t *handle, unsigned flags)
{
    if (flags & ~(unsigned)(cudaEventBlockingSync | cudaEventDisableTiming)) {
        return DBL_REJECT(cudaErrorInvalidValue, "unsupported event flags %#x", flags);
    }
    cudaEvent_t event = dbl_allocate(1, sizeof *event);
    event->device = dbl_current_device;
    event->timed = !(flags & cudaEventDisableTiming);
    dbl_register(DBL_EVENT, event, event);
    *handle = event;
    return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned int flags)
{
    return DBL_RUNTIME_CALL(create_event(event, flags));
}

static cudaError_t destroy_event(cudaEvent_t event)
{
    if (!dbl_find(DBL_EVENT, event)) {
        return cudaErrorInvalidResourceHandle;
    }
    dbl_unregister(DBL_EVENT, event);
    dbl_mark_release(event->mark);
    free(event);
    return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    return DBL_RUNTIME_RELEASE(destroy_event(event));
}

static cudaError_t record_event(cudaEvent_t event, cudaStream_t handle)
{
    dbl_stream *stream = dbl_stream_find(handle, dbl_current_device);
    if (!stream || !dbl_find(DBL_EVENT, event)) {
        return cudaErrorInvalidResourceHandle;
    }
    if (stream->device != event->device) {
        return DBL_REJECT(cudaErrorInvalidResourceHandle,
                          "an event of device %d is recorded on a stream of device %d",
                          event->device, stream->device);
    }
    dbl_mark_release(event->mark);
    event->mark = dbl_mark_end(stream);
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    return DBL_RUNTIME_CALL(record_event(event, stream));
}

static cudaError_t synchronize_event(cudaEvent_t event)
{
    if (!dbl_find(DBL_EVENT, event)) {
        return cudaErrorInvalidResourceHandle;
    }
    if (event->mark) {
        dbl_run_until(event->mark);
    }
    return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    return DBL_RUNTIME_CALL(synchronize_event(event));
}

static cudaError_t query_event(cudaEvent_t event)
{
    if (!dbl_find(DBL_EVENT, event)) {
        return cudaErrorInvalidResourceHandle;
    }
    return !event->mark || dbl_poll(event->mark) ? cudaSuccess : cudaErrorNotReady;
}

cudaError_t cudaEventQuery(cudaEvent_t event)
{
    return DBL_RUNTIME_CALL(query_event(event));
}

static cudaError_t elapsed_time(float *ms, cudaEvent_t start, cudaEvent_t end)
{
    if (!dbl_find(DBL_EVENT, start) || !dbl_find(DBL_EVENT, end)) {
        return cudaErrorInvalidResourceHandle;
    }
    if (!start->timed || !end->timed || !start->mark || !end->mark) {
        return DBL_REJECT(cudaErrorInvalidResourceHandle, "an event is untimed or unrecorded");
    }
    if (start->device != end->device) {
        return DBL_REJECT(cudaErrorInvalidResourceHandle, "the events belong to devices %d and %d",
                          start->device, end->device);
    }
    if (start->mark->stream || end->mark->stream) {
        return cudaErrorNotReady;
    }
    *ms = (float)(end->mark->time_ms - start->mark->time_ms);
    return cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end)
{
    return DBL_RUNTIME_CALL(elapsed_time(ms, start, end));
}
