/* A module that imports a function which the double defines, and one which it lacks. */
#include <cuda_runtime_api.h>

__attribute__((visibility("default"))) cudaError_t allocate_managed(void **memory);

cudaError_t allocate_managed(void **memory)
{
    cudaError_t status = cudaSetDevice(0);
    return status == cudaSuccess ? cudaMallocManaged(memory, 1, cudaMemAttachGlobal) : status;
}
