/* CUDA Graphs. runtime/backend.h has the contracts. */
#ifndef GX_RUNTIME_CUDA_GRAPHS_H
#define GX_RUNTIME_CUDA_GRAPHS_H

#include "runtime/cuda/streams.h"

gx_status gx_cuda_begin_capture(gx_stream *stream, gx_error **error);
gx_status gx_cuda_end_capture(gx_stream *stream, gx_replay **replay, gx_error **error);
gx_status gx_cuda_replay(gx_replay *replay, gx_stream *stream, gx_error **error);
void gx_cuda_destroy_replay(gx_replay *replay);

#endif
