/* The runtime's event functions. */
#include "capture.h"

#include <stdlib.h>

/* Its latest record is `captured`, if that is set, and otherwise `mark`. */
struct CUevent_st {
    int device;
    bool timed;
    dbl_mark *mark; /* null until the event is recorded */
    dbl_captured_mark captured;
};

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

/* Whether the event is live, and holds something that can be used outside a capture. */
static bool is_usable(cudaEvent_t event)
{
    if (!dbl_find(DBL_EVENT, event)) {
        return false;
    }
    if (event->captured.capture) {
        dbl_forbid_captured_mark(event->captured);
    }
    return !event->captured.capture;
}

static void issue_record(dbl_stream *stream, const void *arguments)
{
    cudaEvent_t event = *(const cudaEvent_t *)arguments;
    dbl_mark_release(event->mark);
    event->mark = dbl_mark_end(stream);
    event->captured = (dbl_captured_mark){0};
}

static cudaError_t record_event(cudaEvent_t event, cudaStream_t handle, unsigned flags)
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
    if (flags > cudaEventRecordExternal) {
        return DBL_REJECT(cudaErrorInvalidValue, "unknown record flags %#x", flags);
    }
    if (flags == cudaEventRecordExternal && !stream->capture) {
        return DBL_REJECT(cudaErrorIllegalState, "an external record outside a capture");
    }
    if (stream->capture && flags == cudaEventRecordDefault) {
        event->captured = dbl_capture_mark(stream);
    } else {
        dbl_needs(stream, event);
        dbl_issue(stream, issue_record, &event, sizeof(cudaEvent_t));
    }
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    return DBL_RUNTIME_CALL(record_event(event, stream, cudaEventRecordDefault));
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned int flags)
{
    return DBL_RUNTIME_CALL(record_event(event, stream, flags));
}

/* In a graph, this takes the record that the event holds at the launch. */
static void issue_wait(dbl_stream *stream, const void *arguments)
{
    cudaEvent_t event = *(const cudaEvent_t *)arguments;
    if (is_usable(event) && event->mark) {
        dbl_queue_wait(stream, event->mark);
    }
}

static cudaError_t wait_for_event(cudaStream_t handle, cudaEvent_t event, unsigned flags)
{
    dbl_stream *stream = dbl_stream_find(handle, dbl_current_device);
    if (!stream || !dbl_find(DBL_EVENT, event)) {
        return cudaErrorInvalidResourceHandle;
    }
    if (flags > cudaEventWaitExternal || (flags == cudaEventWaitExternal && !stream->capture)) {
        return DBL_REJECT(cudaErrorInvalidValue, "wait flags %#x outside a capture", flags);
    }
    if (flags == cudaEventWaitDefault && event->captured.capture) {
        dbl_capture_wait(stream, event->captured);
    } else if (flags == cudaEventWaitExternal ||
               !dbl_forbid_in_capture(stream, cudaErrorStreamCaptureIsolation,
                                      "a plain wait for an event from outside")) {
        dbl_needs(stream, event);
        dbl_issue(stream, issue_wait, &event, sizeof(cudaEvent_t));
    }
    return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned int flags)
{
    return DBL_RUNTIME_CALL(wait_for_event(stream, event, flags));
}

static cudaError_t synchronize_event(cudaEvent_t event)
{
    if (!is_usable(event)) {
        return cudaErrorInvalidResourceHandle;
    }
    if (event->mark) {
        dbl_await_mark(event->mark);
    }
    return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    return DBL_RUNTIME_CALL(synchronize_event(event));
}

static cudaError_t query_event(cudaEvent_t event)
{
    if (!is_usable(event)) {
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
    if (!is_usable(start) || !is_usable(end)) {
        return cudaErrorInvalidResourceHandle;
    }
    if (!start->timed || !end->timed || !start->mark || !end->mark) {
        return DBL_REJECT(cudaErrorInvalidResourceHandle, "an event is untimed or unrecorded");
    }
    if (start->device != end->device) {
        return DBL_REJECT(cudaErrorInvalidResourceHandle, "the events belong to devices %d and %d",
                          start->device, end->device);
    }
    if (!start->mark->is_reached || !end->mark->is_reached) {
        return cudaErrorNotReady;
    }
    *ms = (float)(end->mark->time_ms - start->mark->time_ms);
    return cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end)
{
    return DBL_RUNTIME_CALL(elapsed_time(ms, start, end));
}
