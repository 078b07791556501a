/* Loads the CUDA module from the build folder, or from where a pack has it. */
#include "cuda/module.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static const char *variable_or(const char *name, const char *otherwise)
{
    const char *chosen = getenv(name);
    return chosen && *chosen ? chosen : otherwise;
}

const gx_cuda_module *cuda_module(void)
{
    static const gx_cuda_module *module;
    if (!module) {
        const char *path = variable_or("GX_TEST_CUDA_MODULE", BUILD_FOLDER "/" GX_CUDA_MODULE_FILE);
        void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        module = library ? dlsym(library, GX_CUDA_MODULE_SYMBOL) : NULL;
    }
    if (!module) {
        fprintf(stderr, "%s\n", dlerror());
        exit(EXIT_FAILURE);
    }
    return module;
}

const gx_backend *cuda_backend(void)
{
    return cuda_module()->backend;
}

const char *double_kernel_cache(void)
{
    return variable_or("GX_TEST_KERNEL_CACHE", BUILD_FOLDER "/tests/cuda_double/kernel-cache");
}

const char *gpu_kernel_cache(void)
{
    return variable_or("GX_TEST_GPU_CACHE", BUILD_FOLDER "/tests/cuda/cache-gpus");
}
