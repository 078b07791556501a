/* Pinned host memory. runtime/backend.h has the contracts. */
#ifndef GX_RUNTIME_CUDA_PINNED_H
#define GX_RUNTIME_CUDA_PINNED_H

#include "runtime/cuda/device.h"

gx_status gx_cuda_allocate_pinned(gx_backend_device *device, size_t bytes, void **memory,
                                  gx_error **error);
void gx_cuda_release_pinned(gx_backend_device *device, void *memory);

#endif
