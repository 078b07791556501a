/* Loading and launching the project's own kernels. */
#include "runtime/cuda/grid.h"

#include "base/numbers.h"
#include "runtime/cache.h"

#include <string.h>

enum {
    /* Several times what a multiprocessor holds at once, so that the last wave is a small part. */
    BLOCKS_PER_MULTIPROCESSOR = 32
};

typedef struct {
    void *arguments;
    cudaKernel_t code;
    unsigned blocks;
    size_t workspace_bytes;
} launch;

/* The driver puts off loading a kernel until it is needed. That can allocate, wait for the whole
 * device or fail, none of which may happen in a step, and asking about the kernel brings it
 * forward.
 */
static gx_status load_kernel(cudaLibrary_t library, const char *name, gx_error **error)
{
    cudaKernel_t code;
    struct cudaFuncAttributes attributes;
    GX_TRY(GX_CUDA(error, cudaLibraryGetKernel, &code, library, name));
    return GX_CUDA(error, cudaFuncGetAttributes, &attributes, code);
}

/* The driver keeps its own copy of the image. */
static gx_status load_image(const gx_file_contents *image, const char *kernel,
                            cudaLibrary_t *library, gx_error **error)
{
    cudaLibrary_t loaded;
    GX_TRY(
        GX_CUDA(error, cudaLibraryLoadData, &loaded, image->bytes, NULL, NULL, 0, NULL, NULL, 0));
    gx_status status = load_kernel(loaded, kernel, error);
    if (status != GX_OK) {
        GX_CUDA(NULL, cudaLibraryUnload, loaded);
        return status;
    }
    *library = loaded;
    return GX_OK;
}

static gx_status load_library(gx_arena *scratch, const gx_backend_device *device,
                              gx_cuda_program program, cudaLibrary_t *library, gx_error **error)
{
    uint64_t key = gx_cuda_compile_key(program.text, device->target);
    gx_file_contents image;
    gx_cache_entry entry = {device->cache_directory, "kernels", key};
    if (gx_cache_read(scratch, entry, &image) &&
        load_image(&image, program.kernel, library, NULL) == GX_OK) {
        return GX_OK;
    }
    GX_TRY(gx_cuda_compile(scratch, program.text, device->target, &image, error));
    GX_TRY(load_image(&image, program.kernel, library, error));
    gx_cache_write(scratch, entry, &image);
    return GX_OK;
}

/* The device's entry for a program, which has no handle until it is loaded. */
static gx_status find_library(gx_backend_device *device, const char *text,
                              gx_cuda_library **library)
{
    uint32_t at = 0;
    while (at < device->libraries.count && strcmp(device->libraries.items[at].text, text) != 0) {
        at++;
    }
    if (at == device->libraries.count) {
        GX_KEEP(text, gx_arena_string(device->arena, text));
        GX_PUSH(device->arena, device->libraries, (gx_cuda_library){.text = text});
    }
    *library = &device->libraries.items[at];
    return GX_OK;
}

static gx_status find_code(gx_backend_device *device, gx_cuda_program program, cudaKernel_t *code,
                           gx_error **error)
{
    gx_cuda_library *library;
    GX_TRY(find_library(device, program.text, &library));
    if (!library->handle) {
        gx_arena *scratch = gx_arena_new();
        gx_status status = load_library(scratch, device, program, &library->handle, error);
        gx_arena_free(scratch);
        GX_TRY(status);
    }
    return GX_CUDA(error, cudaLibraryGetKernel, code, library->handle, program.kernel);
}

static gx_status issue(void *state, const gx_stream *stream, const gx_buffers *buffers,
                       gx_error **error)
{
    launch *prepared = state;
    GX_TRY(gx_cuda_check_workspace(stream->device, prepared->workspace_bytes, error));
    void *arguments[] = {(void *)buffers, prepared->arguments};
    dim3 grid = {prepared->blocks, 1, 1};
    dim3 block = {GX_BLOCK_THREADS, 1, 1};
    return GX_CUDA(error, cudaLaunchKernel, prepared->code, grid, block, arguments, 0,
                   stream->handle);
}

gx_status gx_cuda_add_launch(gx_kernel *kernel, const gx_cuda_launch_plan *plan, gx_error **error)
{
    launch *prepared;
    GX_ALLOC(kernel->arena, prepared, 1);
    prepared->arguments = plan->arguments;
    prepared->blocks =
        (unsigned)gx_min(gx_divide_up(plan->threads, GX_BLOCK_THREADS),
                         (int64_t)kernel->device->multiprocessors * BLOCKS_PER_MULTIPROCESSOR);
    prepared->workspace_bytes = plan->workspace_bytes;
    GX_TRY(gx_cuda_reserve_workspace(kernel->device, plan->workspace_bytes, error));
    GX_TRY(find_code(kernel->device, plan->program, &prepared->code, error));
    GX_PUSH(kernel->arena, kernel->calls,
            (gx_cuda_call){.issue = issue, .state = prepared, .operands = plan->operands});
    return GX_OK;
}

gx_status gx_cuda_add_grid(gx_kernel *kernel, const gx_cuda_grid *grid, gx_error **error)
{
    gx_cuda_launch_plan plan = {.threads = grid->threads,
                                .operands = grid->operands,
                                .workspace_bytes = grid->workspace_bytes};
    GX_TRY(gx_cuda_write_program(kernel->arena, grid->function, grid->variant, &plan.program));
    GX_KEEP(plan.arguments,
            gx_arena_copy(kernel->arena, &grid->arguments, 1, sizeof grid->arguments));
    return gx_cuda_add_launch(kernel, &plan, error);
}
