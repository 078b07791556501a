/* cuBLAS: handles, and the calls that make products. */
#include "gemm.h"

#include <stdlib.h>

cublasStatus_t dbl_cublas_leave(cublasStatus_t status)
{
    if (dbl_call.refusal == cudaErrorInsufficientDriver || dbl_call.refusal == cudaErrorNoDevice) {
        status = CUBLAS_STATUS_NOT_INITIALIZED;
    } else if (dbl_call.refusal != cudaSuccess) {
        status = CUBLAS_STATUS_EXECUTION_FAILED;
    }
    dbl_unlock();
    return status;
}

static cublasStatus_t create(cublasHandle_t *out)
{
    cublasHandle_t handle = dbl_allocate(1, sizeof *handle);
    handle->device = dbl_current_device;
    handle->sums_may_be_narrow = true;
    dbl_register(DBL_CUBLAS_HANDLE, handle, handle);
    *out = handle;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasCreate(cublasHandle_t *handle)
{
    return DBL_CUBLAS_CALL(create(handle));
}

cublasStatus_t cublasDestroy(cublasHandle_t handle)
{
    dbl_enter(__func__);
    if (!dbl_find(DBL_CUBLAS_HANDLE, handle)) {
        return dbl_cublas_leave(CUBLAS_STATUS_NOT_INITIALIZED);
    }
    dbl_unregister(DBL_CUBLAS_HANDLE, handle);
    free(handle);
    return dbl_cublas_leave(CUBLAS_STATUS_SUCCESS);
}

static cublasStatus_t set_stream(cublasHandle_t handle, cudaStream_t stream)
{
    if (!dbl_find(DBL_CUBLAS_HANDLE, handle)) {
        return CUBLAS_STATUS_NOT_INITIALIZED;
    }
    handle->stream = stream;
    handle->workspace = NULL;
    handle->workspace_bytes = 0;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t streamId)
{
    return DBL_CUBLAS_CALL(set_stream(handle, streamId));
}

static cublasStatus_t set_workspace(cublasHandle_t handle, void *workspace, size_t bytes)
{
    if (!dbl_find(DBL_CUBLAS_HANDLE, handle)) {
        return CUBLAS_STATUS_NOT_INITIALIZED;
    }
    if ((uintptr_t)workspace % DBL_WORKSPACE_ALIGNMENT != 0) {
        return DBL_REJECT(CUBLAS_STATUS_INVALID_VALUE, "the workspace is not aligned to 256 bytes");
    }
    handle->workspace = workspace;
    handle->workspace_bytes = bytes;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void *workspace,
                                  size_t workspaceSizeInBytes)
{
    return DBL_CUBLAS_CALL(set_workspace(handle, workspace, workspaceSizeInBytes));
}

static cublasStatus_t set_math_mode(cublasHandle_t handle, cublasMath_t flagged_mode)
{
    if (!dbl_find(DBL_CUBLAS_HANDLE, handle)) {
        return CUBLAS_STATUS_NOT_INITIALIZED;
    }
    int mode = (int)flagged_mode & ~CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
    if (mode != CUBLAS_DEFAULT_MATH && mode != CUBLAS_PEDANTIC_MATH &&
        mode != CUBLAS_TF32_TENSOR_OP_MATH) {
        return DBL_REJECT(CUBLAS_STATUS_INVALID_VALUE, "the double lacks math mode %d", mode);
    }
    handle->tf32 = mode == CUBLAS_TF32_TENSOR_OP_MATH;
    handle->sums_may_be_narrow = mode == (int)flagged_mode;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode)
{
    return DBL_CUBLAS_CALL(set_math_mode(handle, mode));
}

static cublasStatus_t submit(cublasHandle_t handle, dbl_gemm *job, const float *alpha,
                             const float *beta, cublasGemmAlgo_t algorithm)
{
    if (!dbl_find(DBL_CUBLAS_HANDLE, handle)) {
        return CUBLAS_STATUS_NOT_INITIALIZED;
    }
    if (algorithm != CUBLAS_GEMM_DEFAULT) {
        return DBL_REJECT(CUBLAS_STATUS_NOT_SUPPORTED, "the double has only the default algorithm");
    }
    job->d = job->c;
    job->handle = handle;
    job->settings = *handle;
    return dbl_gemm_submit(job, alpha, beta);
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t transa,
                            cublasOperation_t transb, int m, int n, int k, const void *alpha,
                            const void *A, cudaDataType Atype, int lda, const void *B,
                            cudaDataType Btype, int ldb, const void *beta, void *C,
                            cudaDataType Ctype, int ldc, cublasComputeType_t computeType,
                            cublasGemmAlgo_t algo)
{
    dbl_gemm job = {
        .a = {"matrix A", A, Atype, transa, m, k, lda, 0},
        .b = {"matrix B", B, Btype, transb, k, n, ldb, 0},
        .c = {"matrix C", C, Ctype, CUBLAS_OP_N, m, n, ldc, 0},
        .batch_count = 1,
        .arithmetic = computeType,
    };
    return DBL_CUBLAS_CALL(submit(handle, &job, alpha, beta, algo));
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t transa,
                                          cublasOperation_t transb, int m, int n, int k,
                                          const void *alpha, const void *A, cudaDataType Atype,
                                          int lda, long long int strideA, const void *B,
                                          cudaDataType Btype, int ldb, long long int strideB,
                                          const void *beta, void *C, cudaDataType Ctype, int ldc,
                                          long long int strideC, int batchCount,
                                          cublasComputeType_t computeType, cublasGemmAlgo_t algo)
{
    dbl_gemm job = {
        .a = {"matrix A", A, Atype, transa, m, k, lda, strideA},
        .b = {"matrix B", B, Btype, transb, k, n, ldb, strideB},
        .c = {"matrix C", C, Ctype, CUBLAS_OP_N, m, n, ldc, strideC},
        .batch_count = batchCount,
        .arithmetic = computeType,
    };
    return DBL_CUBLAS_CALL(submit(handle, &job, alpha, beta, algo));
}
