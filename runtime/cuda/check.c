/* Turns the statuses of NVIDIA's libraries into errors. */
#include "runtime/cuda/check.h"

#include <string.h>

gx_status gx_cuda_check(cudaError_t status, const char *call, gx_error **error)
{
    if (status == cudaSuccess) {
        return GX_OK;
    }
    cudaGetLastError();
    return gx_fail(error, GX_FAILED, "%s: %s (%s)", call, cudaGetErrorString(status),
                   cudaGetErrorName(status));
}

gx_status gx_cublas_check(cublasStatus_t status, const char *call, gx_error **error)
{
    if (status == CUBLAS_STATUS_SUCCESS) {
        return GX_OK;
    }
    return gx_fail(error, GX_FAILED, "%s: %s", call, cublasGetStatusString(status));
}

gx_status gx_cudnn_check(cudnnStatus_t status, const char *call, gx_error **error)
{
    if (status == CUDNN_STATUS_SUCCESS) {
        return GX_OK;
    }
    char detail[256] = "";
    cudnnGetLastErrorString(detail, sizeof detail - 1);
    detail[strcspn(detail, "\n")] = '\0';
    return gx_fail(error, GX_FAILED, "%s: %s%s%s", call, cudnnGetErrorString(status),
                   detail[0] ? ": " : "", detail);
}
