/* One open GPU: its memory, and what its kernels share. runtime/backend.h has the contracts.
 *
 * Every call into the back end makes its own device current first, whichever thread it comes from,
 * and leaves it so. Going back would create a context on a GPU that the plan may not use. */
#ifndef GX_RUNTIME_CUDA_DEVICE_H
#define GX_RUNTIME_CUDA_DEVICE_H

#include "runtime/backend.h"
#include "runtime/cuda/check.h"
#include "runtime/cuda/compiler.h"

typedef struct {
    const char *text; /* of its program */
    cudaLibrary_t handle;
} gx_cuda_library;

struct gx_backend_device {
    gx_arena *arena;
    int index;
    int architecture; /* 86 is compute capability 8.6 */
    int multiprocessors;
    bool allow_tf32;
    bool avoids_libraries;
    gx_cuda_target target;
    const char *cache_directory;
    cudaStream_t setup_stream; /* for all that is not part of a step */

    /* Kernels run one at a time, so they and the libraries share one workspace. It grows as they
     * are prepared, and so may move until the last is. */
    void *workspace;
    size_t workspace_bytes;
    size_t workspace_limit_bytes;

    /* Each is made when the first kernel that needs it is prepared. */
    cublasHandle_t cublas;
    cudnnHandle_t cudnn;
    GX_VECTOR(gx_cuda_library) libraries;
};

gx_status gx_cuda_open(const gx_device_setup *setup, gx_backend_device **device, gx_error **error);
void gx_cuda_close(gx_backend_device *device);

/* Makes the device current on the calling thread. */
gx_status gx_cuda_select(gx_backend_device *device, gx_error **error);

gx_status gx_cuda_count_free_bytes(gx_backend_device *device, int64_t *bytes, gx_error **error);
gx_status gx_cuda_allocate(gx_backend_device *device, size_t bytes, void **memory,
                           gx_error **error);
void gx_cuda_release(gx_backend_device *device, void *memory);
gx_status gx_cuda_write(gx_backend_device *device, void *to, const void *from, size_t bytes,
                        gx_error **error);
gx_status gx_cuda_read(gx_backend_device *device, void *to, const void *from, size_t bytes,
                       gx_error **error);

/* Grows the workspace to at least `bytes`, which is within the limit. */
gx_status gx_cuda_reserve_workspace(gx_backend_device *device, size_t bytes, gx_error **error);

/* Fails if what was reserved has been lost since. */
gx_status gx_cuda_check_workspace(const gx_backend_device *device, size_t bytes, gx_error **error);

/* Whether cuBLAS and cuDNN are asked for products and convolutions in that type. */
bool gx_cuda_libraries_take(const gx_backend_device *device, gx_dtype dtype);

/* The same for cuDNN alone, which may have left the GPU behind. */
bool gx_cudnn_takes(const gx_backend_device *device, gx_dtype dtype);

/* Points the libraries' handles back at the set-up stream, before another stream is destroyed. */
void gx_cuda_reset_library_streams(gx_backend_device *device);

#endif
