/* Loading the CUDA module. That takes time and memory, so it is done only where there may be a GPU.
 */
#ifndef GX_RUNTIME_CUDA_LOADER_H
#define GX_RUNTIME_CUDA_LOADER_H

#include "runtime/cuda_module.h"

/* Whether NVIDIA's driver is installed, or the program already has a CUDA runtime in it. */
bool gx_cuda_may_be_present(void);

/* Loads the module from beside this library; it then stays loaded. Fails with GX_FAILED and one
 * line if the build has none, or if it cannot be loaded. */
gx_status gx_cuda_load(const gx_cuda_module **module, gx_error **error);

#endif
