/* Loads libraries of kernels, and hands launches to the PTX interpreter. */
#include "allocations.h"
#include "capture.h"
#include "cubins.h"
#include "footprint.h"
#include "ptx/ptx.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_BLOCK_THREADS = 1024,
    MAX_BLOCK_DEPTH = 64,
    MAX_GRID_HEIGHT = 65535,
    MAX_SHARED_BYTES = 49152
};

struct CUkern_st {
    const ptx_kernel *code;
    cudaLibrary_t library;
    const char *name;
};

struct CUlib_st {
    ptx_module *module;
    bool is_cubin;
    struct CUkern_st kernels[];
};

typedef struct launch_job {
    const ptx_kernel *code;
    ptx_shape shape;
    unsigned char parameters[];
} launch_job;

/* A complaint may name a kernel long after its library is gone. */
static const char *lasting_name(const ptx_kernel *code)
{
    static char **names;
    static size_t count;
    const char *name = ptx_kernel_signature(code)->name;
    for (size_t i = 0; i < count; i++) {
        if (strcmp(names[i], name) == 0) {
            return names[i];
        }
    }
    DBL_PUSH(names, count, dbl_duplicate(name, strlen(name) + 1));
    return names[count - 1];
}

static cudaError_t load_library(cudaLibrary_t *handle, const char *image)
{
    bool is_cubin = strncmp(image, ELFMAG, SELFMAG) == 0;
    const char *text = is_cubin ? dbl_ptx_of_cubin(image) : image;
    if (!text) {
        return DBL_REJECT(cudaErrorInvalidKernelImage,
                          "the cubin was not compiled under the double, so it has no PTX");
    }
    ptx_message message;
    ptx_module *module = ptx_parse(text, &message);
    if (!module) {
        return DBL_REJECT(cudaErrorInvalidPtx, "%s", message.text);
    }
    size_t count = ptx_kernel_count(module);
    cudaLibrary_t library = dbl_allocate(1, sizeof *library + count * sizeof library->kernels[0]);
    library->module = module;
    library->is_cubin = is_cubin;
    for (size_t i = 0; i < count; i++) {
        const ptx_kernel *code = ptx_kernel_at(module, i);
        library->kernels[i] = (struct CUkern_st){code, library, lasting_name(code)};
        dbl_register(DBL_KERNEL, &library->kernels[i], &library->kernels[i]);
    }
    dbl_register(DBL_LIBRARY, library, library);
    *handle = library;
    return cudaSuccess;
}

cudaError_t cudaLibraryLoadData(cudaLibrary_t *library, const void *code,
                                enum cudaJitOption *jitOptions, void **jitOptionsValues,
                                unsigned int numJitOptions, enum cudaLibraryOption *libraryOptions,
                                void **libraryOptionValues, unsigned int numLibraryOptions)
{
    bool options_given = (numJitOptions == 0 || (jitOptions && jitOptionsValues)) &&
                         (numLibraryOptions == 0 || (libraryOptions && libraryOptionValues));
    return DBL_RUNTIME_CALL(code && options_given ? load_library(library, code)
                                                  : cudaErrorInvalidValue);
}

static cudaError_t unload_library(cudaLibrary_t library)
{
    if (!dbl_find(DBL_LIBRARY, library)) {
        return cudaErrorInvalidResourceHandle;
    }
    dbl_run_everything();
    for (size_t i = 0; i < ptx_kernel_count(library->module); i++) {
        dbl_unregister(DBL_KERNEL, &library->kernels[i]);
    }
    dbl_unregister(DBL_LIBRARY, library);
    ptx_module_free(library->module);
    free(library);
    return cudaSuccess;
}

cudaError_t cudaLibraryUnload(cudaLibrary_t library)
{
    return DBL_RUNTIME_RELEASE(unload_library(library));
}

static cudaError_t get_kernel(cudaKernel_t *kernel, cudaLibrary_t library, const char *name)
{
    if (!dbl_find(DBL_LIBRARY, library)) {
        return cudaErrorInvalidResourceHandle;
    }
    for (size_t i = 0; i < ptx_kernel_count(library->module); i++) {
        if (strcmp(ptx_kernel_signature(library->kernels[i].code)->name, name) == 0) {
            *kernel = &library->kernels[i];
            return cudaSuccess;
        }
    }
    return cudaErrorSymbolNotFound;
}

cudaError_t cudaLibraryGetKernel(cudaKernel_t *pKernel, cudaLibrary_t library, const char *name)
{
    return DBL_RUNTIME_CALL(get_kernel(pKernel, library, name));
}

typedef struct launch_context {
    int device;
    dbl_footprint footprint;
} launch_context;

static void note_access(void *context, uint64_t address, size_t bytes, bool writes)
{
    dbl_footprint_add(&((launch_context *)context)->footprint, address, bytes, writes);
}

static bool find_region(const void *context, uint64_t address, ptx_region *region)
{
    const dbl_allocation *allocation = dbl_allocation_at(address);
    if (!allocation || !dbl_can_reach(((const launch_context *)context)->device, allocation)) {
        return false;
    }
    *region = (ptx_region){(uintptr_t)allocation->base, allocation->bytes, allocation->data};
    return true;
}

static cudaError_t run_launch(const void *arguments, int device)
{
    static const cudaError_t errors[] = {
        [PTX_ILLEGAL_ADDRESS] = cudaErrorIllegalAddress,
        [PTX_MISALIGNED_ADDRESS] = cudaErrorMisalignedAddress,
        [PTX_FAILED] = cudaErrorLaunchFailure,
    };
    const launch_job *job = arguments;
    launch_context context = {device};
    const ptx_launch launch = {
        .shape = job->shape,
        .parameters = job->parameters,
        .find_region = find_region,
        .note_access = note_access,
        .context = &context,
        .seed = dbl_random(&dbl.random, UINT64_MAX),
    };
    ptx_message message;
    ptx_outcome outcome = ptx_run(job->code, &launch, &message);
    dbl_footprint_finish(&context.footprint);
    if (outcome != PTX_FINISHED) {
        return DBL_REJECT(errors[outcome], "on device %d, %s", device, message.text);
    }
    return cudaSuccess;
}

/* PTX runs on any later architecture, and a cubin only within its own major version. */
static bool runs_on(cudaLibrary_t library, int architecture)
{
    int target = ptx_architecture(library->module);
    return target <= architecture && (!library->is_cubin || target / 10 == architecture / 10);
}

/* Of the attributes, only those that the PTX gives. */
static cudaError_t describe_kernel(struct cudaFuncAttributes *attributes, const void *function)
{
    const struct CUkern_st *kernel = dbl_find(DBL_KERNEL, function);
    if (!kernel) {
        return cudaErrorInvalidDeviceFunction;
    }
    if (!runs_on(kernel->library, dbl.config.architecture[dbl_current_device])) {
        return cudaErrorNoKernelImageForDevice;
    }
    const ptx_signature *signature = ptx_kernel_signature(kernel->code);
    *attributes = (struct cudaFuncAttributes){
        .sharedSizeBytes = signature->shared_bytes,
        .maxThreadsPerBlock =
            signature->max_threads ? (int)signature->max_threads : MAX_BLOCK_THREADS,
    };
    return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attr, const void *func)
{
    return DBL_RUNTIME_CALL(attr ? describe_kernel(attr, func) : cudaErrorInvalidValue);
}

static bool fits(const ptx_shape *shape, const ptx_signature *signature)
{
    const uint32_t *grid = shape->grid;
    const uint32_t *block = shape->block;
    uint64_t limit = signature->max_threads ? signature->max_threads : MAX_BLOCK_THREADS;
    if (block[0] > limit || block[1] > limit || block[2] > MAX_BLOCK_DEPTH) {
        return false;
    }
    uint64_t threads = (uint64_t)block[0] * block[1] * block[2];
    return threads > 0 && threads <= limit && grid[0] > 0 && grid[0] <= INT32_MAX && grid[1] > 0 &&
           grid[1] <= MAX_GRID_HEIGHT && grid[2] > 0 && grid[2] <= MAX_GRID_HEIGHT &&
           shape->dynamic_shared_bytes + signature->shared_bytes <= MAX_SHARED_BYTES;
}

static cudaError_t submit_launch(const void *function, const ptx_shape *shape, void **arguments,
                                 cudaStream_t handle)
{
    const struct CUkern_st *kernel = dbl_find(DBL_KERNEL, function);
    if (!kernel) {
        return cudaErrorInvalidDeviceFunction;
    }
    dbl_stream *stream = dbl_stream_find_current(handle);
    if (!stream) {
        return cudaErrorInvalidResourceHandle;
    }
    const ptx_signature *signature = ptx_kernel_signature(kernel->code);
    int architecture = dbl.config.architecture[stream->device];
    if (!runs_on(kernel->library, architecture)) {
        return DBL_REJECT(cudaErrorNoKernelImageForDevice, "%s is built for sm_%d, not sm_%d",
                          signature->name, ptx_architecture(kernel->library->module), architecture);
    }
    if (!fits(shape, signature)) {
        return DBL_REJECT(cudaErrorInvalidConfiguration,
                          "the grid, block or shared memory of %s is empty or too large",
                          signature->name);
    }
    size_t job_bytes = sizeof(launch_job) + signature->parameter_bytes;
    launch_job *job = dbl_allocate(1, job_bytes);
    job->code = kernel->code;
    job->shape = *shape;
    for (size_t i = 0; i < signature->parameter_count; i++) {
        const ptx_parameter *parameter = &signature->parameters[i];
        memcpy(job->parameters + parameter->offset, arguments[i], parameter->bytes);
    }
    dbl_counters_of(stream)->kernel_launches[stream->device]++;
    dbl_needs(stream, kernel->library);
    dbl_submit(stream, (dbl_job){DBL_WORK_KERNEL, kernel->name, run_launch, job, job_bytes});
    return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                             size_t sharedMem, cudaStream_t stream)
{
    const ptx_shape shape = {
        .grid = {gridDim.x, gridDim.y, gridDim.z},
        .block = {blockDim.x, blockDim.y, blockDim.z},
        .dynamic_shared_bytes = sharedMem,
    };
    return DBL_RUNTIME_CALL(submit_launch(func, &shape, args, stream));
}
