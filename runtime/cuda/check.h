/* Turns the statuses of NVIDIA's libraries into errors. `call` names what was attempted. */
#ifndef GX_RUNTIME_CUDA_CHECK_H
#define GX_RUNTIME_CUDA_CHECK_H

#include "base/error.h"

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cudnn.h>

/* Also clears the thread's last error, which cuBLAS or cuDNN could take for one of their own. */
gx_status gx_cuda_check(cudaError_t status, const char *call, gx_error **error);
gx_status gx_cublas_check(cublasStatus_t status, const char *call, gx_error **error);
gx_status gx_cudnn_check(cudnnStatus_t status, const char *call, gx_error **error);

/* Each makes a call and has a gx_status as its value: GX_CUDA(error, cudaSetDevice, 0). */
#define GX_CUDA(error, function, ...) gx_cuda_check(function(__VA_ARGS__), #function, error)
#define GX_CUBLAS(error, function, ...) gx_cublas_check(function(__VA_ARGS__), #function, error)
#define GX_CUDNN(error, function, ...) gx_cudnn_check(function(__VA_ARGS__), #function, error)

#endif
