/* Opening and closing a GPU, and its memory. */
#include "runtime/cuda/device.h"

#include "base/numbers.h"
#include "base/units.h"
#include "runtime/cuda/gpus.h"

gx_status gx_cuda_select(gx_backend_device *device, gx_error **error)
{
    return GX_CUDA(error, cudaSetDevice, device->index);
}

static gx_status read_attributes(gx_backend_device *device, gx_error **error)
{
    int major;
    int minor;
    GX_TRY(GX_CUDA(error, cudaDeviceGetAttribute, &major, cudaDevAttrComputeCapabilityMajor,
                   device->index));
    GX_TRY(GX_CUDA(error, cudaDeviceGetAttribute, &minor, cudaDevAttrComputeCapabilityMinor,
                   device->index));
    device->architecture = major * 10 + minor;
    return GX_CUDA(error, cudaDeviceGetAttribute, &device->multiprocessors,
                   cudaDevAttrMultiProcessorCount, device->index);
}

/* Takes nothing from CUDA until its last call, so a failure leaves only the arena to free. */
static gx_status start(gx_arena *arena, const gx_device_setup *setup, gx_backend_device **started,
                       gx_error **error)
{
    gx_backend_device *device;
    GX_ALLOC(arena, device, 1);
    device->arena = arena;
    device->index = setup->cuda_index;
    device->allow_tf32 = setup->allow_tf32;
    device->avoids_libraries = setup->avoids_libraries;
    device->workspace_limit_bytes = (size_t)gx_max(setup->workspace_bytes, 0);
    if (setup->cache_directory) {
        GX_KEEP(device->cache_directory, gx_arena_string(arena, setup->cache_directory));
    }
    GX_TRY(read_attributes(device, error));
    GX_TRY(gx_cuda_choose_target(device->architecture, &device->target, error));
    GX_TRY(gx_cuda_select(device, error));
    GX_TRY(GX_CUDA(error, cudaStreamCreateWithFlags, &device->setup_stream, cudaStreamNonBlocking));
    *started = device;
    return GX_OK;
}

gx_status gx_cuda_open(const gx_device_setup *setup, gx_backend_device **device, gx_error **error)
{
    int count;
    *device = NULL;
    GX_TRY(gx_cuda_count_gpus(&count, error));
    if (setup->cuda_index < 0 || setup->cuda_index >= count) {
        return gx_fail(error, GX_FAILED, "there is no CUDA device %d: the driver shows %d",
                       setup->cuda_index, count);
    }
    gx_arena *arena = gx_arena_new();
    gx_status status = start(arena, setup, device, error);
    if (status != GX_OK) {
        gx_arena_free(arena);
    }
    return status;
}

void gx_cuda_close(gx_backend_device *device)
{
    if (!device) {
        return;
    }
    gx_cuda_select(device, NULL);
    if (device->cudnn) {
        cudnnDestroy(device->cudnn);
    }
    if (device->cublas) {
        cublasDestroy(device->cublas);
    }
    for (uint32_t i = 0; i < device->libraries.count; i++) {
        if (device->libraries.items[i].handle) {
            GX_CUDA(NULL, cudaLibraryUnload, device->libraries.items[i].handle);
        }
    }
    gx_cuda_release(device, device->workspace);
    GX_CUDA(NULL, cudaStreamDestroy, device->setup_stream);
    gx_arena_free(device->arena);
}

gx_status gx_cuda_count_free_bytes(gx_backend_device *device, int64_t *bytes, gx_error **error)
{
    size_t free_bytes;
    size_t total_bytes;
    GX_TRY(gx_cuda_select(device, error));
    GX_TRY(GX_CUDA(error, cudaMemGetInfo, &free_bytes, &total_bytes));
    *bytes = (int64_t)free_bytes;
    return GX_OK;
}

static gx_status fail_for_room(size_t bytes, gx_error **error)
{
    size_t free_bytes;
    size_t total_bytes;
    cudaGetLastError();
    gx_error_set(error, GX_NOWHERE, "out of memory on the GPU: cannot allocate %s",
                 gx_show_bytes((int64_t)bytes).text);
    if (GX_CUDA(NULL, cudaMemGetInfo, &free_bytes, &total_bytes) == GX_OK) {
        gx_error_append(error, ", with %s of %s free", gx_show_bytes((int64_t)free_bytes).text,
                        gx_show_bytes((int64_t)total_bytes).text);
    }
    return GX_FAILED;
}

gx_status gx_cuda_allocate(gx_backend_device *device, size_t bytes, void **memory, gx_error **error)
{
    *memory = NULL;
    gx_status status = gx_cuda_select(device, error);
    if (status == GX_OK) {
        cudaError_t answer = cudaMalloc(memory, bytes);
        if (answer == cudaErrorMemoryAllocation) {
            return fail_for_room(bytes, error);
        }
        status = gx_cuda_check(answer, "cudaMalloc", error);
    }
    if (status != GX_OK) {
        gx_error_prepend(error, "cannot allocate %s: ", gx_show_bytes((int64_t)bytes).text);
    }
    return status;
}

void gx_cuda_release(gx_backend_device *device, void *memory)
{
    if (device && memory) {
        gx_cuda_select(device, NULL);
        GX_CUDA(NULL, cudaFree, memory);
    }
}

/* Plain cudaMemcpy can return early, and is not ordered with non-blocking streams. */
static gx_status copy_now(gx_backend_device *device, void *to, const void *from, size_t bytes,
                          enum cudaMemcpyKind kind, gx_error **error)
{
    GX_TRY(gx_cuda_select(device, error));
    GX_TRY(GX_CUDA(error, cudaMemcpyAsync, to, from, bytes, kind, device->setup_stream));
    return GX_CUDA(error, cudaStreamSynchronize, device->setup_stream);
}

gx_status gx_cuda_write(gx_backend_device *device, void *to, const void *from, size_t bytes,
                        gx_error **error)
{
    return copy_now(device, to, from, bytes, cudaMemcpyHostToDevice, error);
}

gx_status gx_cuda_read(gx_backend_device *device, void *to, const void *from, size_t bytes,
                       gx_error **error)
{
    return copy_now(device, to, from, bytes, cudaMemcpyDeviceToHost, error);
}

/* Frees first, because holding both could pass the limit. */
static gx_status replace_workspace(gx_backend_device *device, size_t bytes, gx_error **error)
{
    gx_cuda_release(device, device->workspace);
    device->workspace_bytes = 0;
    GX_TRY(gx_cuda_allocate(device, bytes, &device->workspace, error));
    device->workspace_bytes = bytes;
    return GX_OK;
}

gx_status gx_cuda_reserve_workspace(gx_backend_device *device, size_t bytes, gx_error **error)
{
    size_t old_bytes = device->workspace_bytes;
    if (bytes <= old_bytes) {
        return GX_OK;
    }
    gx_status status = replace_workspace(device, bytes, error);
    if (status != GX_OK) {
        gx_error_prepend(error, "the libraries' workspace: ");
        /* Kernels that are already prepared still need theirs. */
        if (old_bytes > 0) {
            replace_workspace(device, old_bytes, NULL);
        }
    }
    return status;
}

gx_status gx_cuda_check_workspace(const gx_backend_device *device, size_t bytes, gx_error **error)
{
    if (bytes > device->workspace_bytes) {
        return gx_fail(error, GX_FAILED, "the workspace was lost when the GPU ran out of memory");
    }
    return GX_OK;
}

/* Hardware for bf16 came with Ampere. */
bool gx_cuda_libraries_take(const gx_backend_device *device, gx_dtype dtype)
{
    return !device->avoids_libraries && gx_dtype_is_float(dtype) &&
           (dtype != GX_BF16 || device->architecture >= 80);
}

/* From 9.11 on it has no code for GPUs before Turing, and does not always say so. */
bool gx_cudnn_takes(const gx_backend_device *device, gx_dtype dtype)
{
    return gx_cuda_libraries_take(device, dtype) &&
           (device->architecture >= 75 || cudnnGetVersion() < 91100);
}

void gx_cuda_reset_library_streams(gx_backend_device *device)
{
    if (device->cublas) {
        cublasSetStream(device->cublas, device->setup_stream);
    }
    if (device->cudnn) {
        cudnnSetStream(device->cudnn, device->setup_stream);
    }
}
