/* Streams, events and copies. runtime/backend.h has the contracts. */
#ifndef GX_RUNTIME_CUDA_STREAMS_H
#define GX_RUNTIME_CUDA_STREAMS_H

#include "runtime/cuda/device.h"

struct gx_stream {
    gx_backend_device *device;
    cudaStream_t handle;
};

extern const gx_stream_api gx_cuda_streams;

gx_status gx_cuda_copy(gx_stream *stream, const gx_copy *copy, gx_error **error);

#endif
