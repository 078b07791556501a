/* The CUDA module as it is shipped, loaded as the library loads it. */
#ifndef GX_TESTS_CUDA_MODULE_H
#define GX_TESTS_CUDA_MODULE_H

#include "runtime/cuda_module.h"

enum {
    AMPLE_WORKSPACE_BYTES = 64 << 20
};

/* Exits if the module does not load. Loading starts nothing in CUDA, so a call from `add_tests`
 * safely spares each forked test the cost of mapping NVIDIA's libraries. */
const gx_cuda_module *cuda_module(void);
const gx_backend *cuda_backend(void);

/* The folder of compiled kernels that all tests on the double share. */
const char *double_kernel_cache(void);

/* Likewise for tests on real GPUs. */
const char *gpu_kernel_cache(void);

#endif
