/* The runtime's functions for capturing graphs and launching them. */
#include "capture.h"

#include <stdlib.h>

struct CUgraph_st {
    dbl_recording *recording;
};

struct CUgraphExec_st {
    dbl_recording *recording;
    dbl_mark *last_launch; /* its end, or null */
};

static bool is_capture_mode(enum cudaStreamCaptureMode mode)
{
    return (unsigned)mode <= cudaStreamCaptureModeRelaxed ||
           DBL_REJECT(false, "there is no capture mode %d", (int)mode);
}

static cudaError_t begin_capture(cudaStream_t handle, enum cudaStreamCaptureMode mode)
{
    dbl_stream *stream = dbl_stream_find(handle, dbl_current_device);
    if (!stream) {
        return cudaErrorInvalidResourceHandle;
    }
    return is_capture_mode(mode) ? dbl_capture_begin(stream, mode) : cudaErrorInvalidValue;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode)
{
    return DBL_RUNTIME_CALL(begin_capture(stream, mode));
}

static cudaError_t end_capture(cudaStream_t handle, cudaGraph_t *graph)
{
    *graph = NULL;
    dbl_stream *stream = dbl_stream_find(handle, dbl_current_device);
    if (!stream) {
        return cudaErrorInvalidResourceHandle;
    }
    struct CUgraph_st made;
    cudaError_t status = dbl_capture_end(stream, &made.recording);
    if (status == cudaSuccess) {
        *graph = dbl_duplicate(&made, sizeof made);
        dbl_register(DBL_GRAPH, *graph, *graph);
        dbl.counters.captures++;
    }
    return status;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *pGraph)
{
    return DBL_RUNTIME_RELEASE(end_capture(stream, pGraph));
}

static cudaError_t get_capture_status(cudaStream_t handle, enum cudaStreamCaptureStatus *status)
{
    const dbl_stream *stream = dbl_stream_find(handle, dbl_current_device);
    if (!stream) {
        return cudaErrorInvalidResourceHandle;
    }
    *status = dbl_capture_status(stream);
    return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus *pCaptureStatus)
{
    return DBL_RUNTIME_CALL(get_capture_status(stream, pCaptureStatus));
}

static cudaError_t exchange_mode(enum cudaStreamCaptureMode *mode)
{
    if (!is_capture_mode(*mode)) {
        return cudaErrorInvalidValue;
    }
    enum cudaStreamCaptureMode before = dbl_thread_capture_mode;
    dbl_thread_capture_mode = *mode;
    *mode = before;
    return cudaSuccess;
}

cudaError_t cudaThreadExchangeStreamCaptureMode(enum cudaStreamCaptureMode *mode)
{
    return DBL_RUNTIME_CALL(exchange_mode(mode));
}

static cudaError_t destroy_graph(cudaGraph_t graph)
{
    if (!dbl_find(DBL_GRAPH, graph)) {
        return cudaErrorInvalidValue;
    }
    dbl_unregister(DBL_GRAPH, graph);
    dbl_recording_release(graph->recording);
    free(graph);
    return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph)
{
    return DBL_RUNTIME_RELEASE(destroy_graph(graph));
}

static cudaError_t instantiate(cudaGraphExec_t *executable, cudaGraph_t graph,
                               unsigned long long flags)
{
    const unsigned long long harmless =
        cudaGraphInstantiateFlagAutoFreeOnLaunch | cudaGraphInstantiateFlagUseNodePriority;
    if (!dbl_find(DBL_GRAPH, graph)) {
        return cudaErrorInvalidValue;
    }
    if (flags & ~harmless) {
        return DBL_REJECT(cudaErrorInvalidValue, "unsupported graph flags %#llx", flags);
    }
    *executable = dbl_duplicate(&(struct CUgraphExec_st){graph->recording}, sizeof **executable);
    graph->recording->holders++;
    dbl_register(DBL_EXECUTABLE_GRAPH, *executable, *executable);
    return cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                 unsigned long long flags)
{
    return DBL_RUNTIME_CALL(instantiate(pGraphExec, graph, flags));
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                          unsigned long long flags)
{
    return DBL_RUNTIME_CALL(instantiate(pGraphExec, graph, flags));
}

/* Launches that are under way still finish. */
static cudaError_t destroy_executable(cudaGraphExec_t executable)
{
    if (!dbl_find(DBL_EXECUTABLE_GRAPH, executable)) {
        return cudaErrorInvalidValue;
    }
    dbl_unregister(DBL_EXECUTABLE_GRAPH, executable);
    dbl_recording_release(executable->recording);
    dbl_mark_release(executable->last_launch);
    free(executable);
    return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec)
{
    return DBL_RUNTIME_RELEASE(destroy_executable(graphExec));
}

/* Launches and uploads of one graph follow each other, whatever their streams. */
static cudaError_t take_turn(cudaGraphExec_t executable, cudaStream_t handle, bool launches)
{
    dbl_stream *stream = dbl_stream_find(handle, dbl_current_device);
    if (!stream || !dbl_find(DBL_EXECUTABLE_GRAPH, executable) ||
        dbl_forbid_in_capture(stream, cudaErrorStreamCaptureUnsupported, "a graph")) {
        return cudaErrorInvalidValue;
    }
    if (executable->recording->lost) {
        return DBL_REJECT(cudaErrorInvalidValue, "the graph needs a released %s",
                          executable->recording->lost);
    }
    if (executable->last_launch) {
        dbl_queue_wait(stream, executable->last_launch);
        dbl_mark_release(executable->last_launch);
    }
    if (launches) {
        dbl_recording_play(executable->recording, stream);
        dbl.counters.graph_launches++;
    }
    executable->last_launch = dbl_mark_end(stream);
    return cudaSuccess;
}

cudaError_t cudaGraphUpload(cudaGraphExec_t graphExec, cudaStream_t stream)
{
    return DBL_RUNTIME_CALL(take_turn(graphExec, stream, false));
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream)
{
    return DBL_RUNTIME_CALL(take_turn(graphExec, stream, true));
}
