/* Capturing one stream's work as a CUDA Graph, and launching that. */
#include "runtime/cuda/graphs.h"

#include <stdlib.h>

struct gx_replay {
    gx_backend_device *device;
    cudaGraphExec_t handle;
};

/* The global mode would forbid the rest of the process to allocate meanwhile. */
gx_status gx_cuda_begin_capture(gx_stream *stream, gx_error **error)
{
    GX_TRY(gx_cuda_select(stream->device, error));
    return GX_CUDA(error, cudaStreamBeginCapture, stream->handle, cudaStreamCaptureModeThreadLocal);
}

/* Uploading now keeps that cost out of the first replay. */
static gx_status instantiate(gx_replay *replay, cudaGraph_t graph, gx_stream *stream,
                             gx_error **error)
{
    GX_TRY(GX_CUDA(error, cudaGraphInstantiateWithFlags, &replay->handle, graph, 0));
    GX_TRY(GX_CUDA(error, cudaGraphUpload, replay->handle, stream->handle));
    return GX_CUDA(error, cudaStreamSynchronize, stream->handle);
}

static gx_status make_replay(cudaGraph_t graph, gx_stream *stream, gx_replay **replay,
                             gx_error **error)
{
    gx_replay *made;
    GX_KEEP(made, calloc(1, sizeof *made));
    made->device = stream->device;
    gx_status status = instantiate(made, graph, stream, error);
    if (status != GX_OK) {
        gx_cuda_destroy_replay(made);
        return status;
    }
    *replay = made;
    return GX_OK;
}

/* The device is still current from the start of the capture, so nothing can fail before its end. */
gx_status gx_cuda_end_capture(gx_stream *stream, gx_replay **replay, gx_error **error)
{
    cudaGraph_t graph = NULL;
    gx_status status = GX_CUDA(error, cudaStreamEndCapture, stream->handle, &graph);
    if (status == GX_OK && replay) {
        status = make_replay(graph, stream, replay, error);
    }
    if (graph) {
        GX_CUDA(NULL, cudaGraphDestroy, graph);
    }
    return status;
}

gx_status gx_cuda_replay(gx_replay *replay, gx_stream *stream, gx_error **error)
{
    GX_TRY(gx_cuda_select(stream->device, error));
    return GX_CUDA(error, cudaGraphLaunch, replay->handle, stream->handle);
}

void gx_cuda_destroy_replay(gx_replay *replay)
{
    if (replay && replay->handle) {
        gx_cuda_select(replay->device, NULL);
        GX_CUDA(NULL, cudaGraphExecDestroy, replay->handle);
    }
    free(replay);
}
