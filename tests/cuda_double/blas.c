/* cuBLAS: handles, and the argument rules of single-precision GEMM. */
#include "allocations.h"
#include "numerics.h"
#include "schedule.h"

#include <stdlib.h>

#define CUBLAS_CALL(action) leave(dbl_enter(__func__) ? (action) : CUBLAS_STATUS_SUCCESS)

enum {
    WORKSPACE_ALIGNMENT = 256
};

struct cublasContext {
    int device;
    cudaStream_t stream;
    void *workspace;
    size_t workspace_bytes;
    bool tf32;
};

/* A column-major matrix as the caller gave it; `rows` and `columns` are after the operation. */
typedef struct operand {
    const char *name;
    const float *pointer;
    cublasOperation_t operation;
    int rows, columns;
    int leading;
    long long batch_stride;
} operand;

typedef struct gemm {
    operand a, b, c;
    int batch_count;
    float alpha, beta;
    struct cublasContext settings;
} gemm;

static cublasStatus_t leave(cublasStatus_t status)
{
    if (dbl.refusal == cudaErrorInsufficientDriver || dbl.refusal == cudaErrorNoDevice) {
        status = CUBLAS_STATUS_NOT_INITIALIZED;
    } else if (dbl.refusal != cudaSuccess) {
        status = CUBLAS_STATUS_EXECUTION_FAILED;
    }
    dbl_unlock();
    return status;
}

static cublasStatus_t create(cublasHandle_t *out)
{
    cublasHandle_t handle = dbl_allocate(1, sizeof *handle);
    handle->device = dbl_current_device;
    dbl_register(DBL_CUBLAS_HANDLE, handle, handle);
    *out = handle;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasCreate(cublasHandle_t *handle)
{
    return CUBLAS_CALL(create(handle));
}

cublasStatus_t cublasDestroy(cublasHandle_t handle)
{
    dbl_enter(__func__);
    if (!dbl_find(DBL_CUBLAS_HANDLE, handle)) {
        return leave(CUBLAS_STATUS_NOT_INITIALIZED);
    }
    dbl_unregister(DBL_CUBLAS_HANDLE, handle);
    free(handle);
    return leave(CUBLAS_STATUS_SUCCESS);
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
    return CUBLAS_CALL(set_stream(handle, streamId));
}

static cublasStatus_t set_workspace(cublasHandle_t handle, void *workspace, size_t bytes)
{
    if (!dbl_find(DBL_CUBLAS_HANDLE, handle)) {
        return CUBLAS_STATUS_NOT_INITIALIZED;
    }
    if ((uintptr_t)workspace % WORKSPACE_ALIGNMENT != 0) {
        return DBL_REJECT(CUBLAS_STATUS_INVALID_VALUE, "the workspace is not aligned to 256 bytes");
    }
    handle->workspace = workspace;
    handle->workspace_bytes = bytes;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void *workspace,
                                  size_t workspaceSizeInBytes)
{
    return CUBLAS_CALL(set_workspace(handle, workspace, workspaceSizeInBytes));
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
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode)
{
    return CUBLAS_CALL(set_math_mode(handle, mode));
}

static bool resolve(dbl_matrix *matrix, const operand *given, int batch, int device)
{
    bool transposed = given->operation != CUBLAS_OP_N;
    matrix->row_stride = transposed ? given->leading : 1;
    matrix->column_stride = transposed ? 1 : given->leading;
    int64_t last =
        (given->rows - 1) * matrix->row_stride + (given->columns - 1) * matrix->column_stride;
    const float *first = given->pointer ? given->pointer + batch * given->batch_stride : NULL;
    matrix->data = dbl_reach(device, first, (size_t)(last + 1) * sizeof(float), given->name);
    return matrix->data != NULL;
}

static cudaError_t run_gemm(const void *arguments, int device)
{
    const gemm *job = arguments;
    if (!dbl_use_workspace(device, job->settings.workspace, job->settings.workspace_bytes)) {
        return cudaErrorIllegalAddress;
    }
    dbl_product product = {
        .m = job->c.rows,
        .n = job->c.columns,
        .k = job->alpha == 0 ? 0 : job->a.columns, /* A and B are then not read */
        .alpha = job->alpha,
        .beta = job->beta,
        .tf32 = job->settings.tf32,
    };
    for (int batch = 0; batch < job->batch_count; batch++) {
        if (!resolve(&product.c, &job->c, batch, device) ||
            (product.k > 0 && (!resolve(&product.a, &job->a, batch, device) ||
                               !resolve(&product.b, &job->b, batch, device)))) {
            return cudaErrorIllegalAddress;
        }
        dbl_multiply(&product);
    }
    return cudaSuccess;
}

static bool is_valid(const operand *given)
{
    if (given->rows < 0 || given->columns < 0 || (unsigned)given->operation > CUBLAS_OP_C) {
        return DBL_REJECT(false, "%s has a negative size or an unknown operation", given->name);
    }
    int stored_rows = given->operation == CUBLAS_OP_N ? given->rows : given->columns;
    if (given->leading < 1 || given->leading < stored_rows) {
        return DBL_REJECT(false, "%s is stored with %d rows, but its leading dimension is %d",
                          given->name, stored_rows, given->leading);
    }
    if ((uintptr_t)given->pointer % sizeof(float) != 0) {
        return DBL_REJECT(false, "%s is misaligned", given->name);
    }
    return true;
}

static bool read_scalar(float *value, const float *pointer)
{
    const dbl_allocation *allocation = dbl_allocation_at((uintptr_t)pointer);
    if (!pointer || (allocation && allocation->device != DBL_HOST)) {
        return DBL_REJECT(false, "alpha and beta must be in host memory");
    }
    *value = *pointer;
    return true;
}

static cublasStatus_t submit_gemm(cublasHandle_t handle, gemm *job, const float *alpha,
                                  const float *beta)
{
    if (!dbl_find(DBL_CUBLAS_HANDLE, handle)) {
        return CUBLAS_STATUS_NOT_INITIALIZED;
    }
    if (!is_valid(&job->a) || !is_valid(&job->b) || !is_valid(&job->c) ||
        !read_scalar(&job->alpha, alpha) || !read_scalar(&job->beta, beta)) {
        return CUBLAS_STATUS_INVALID_VALUE;
    }
    if (job->batch_count < 0) {
        return DBL_REJECT(CUBLAS_STATUS_INVALID_VALUE, "the batch count is negative");
    }
    dbl_stream *stream = dbl_stream_find_for_library(handle->stream, handle->device);
    if (!stream) {
        return CUBLAS_STATUS_EXECUTION_FAILED;
    }
    if (job->c.rows == 0 || job->c.columns == 0 || job->batch_count == 0) {
        return CUBLAS_STATUS_SUCCESS;
    }
    if (job->batch_count > 1 && job->c.batch_stride == 0) {
        return DBL_REJECT(CUBLAS_STATUS_INVALID_VALUE, "the products of a batch share one C");
    }
    job->settings = *handle;
    dbl.counters.gemms[handle->device]++;
    dbl.counters.tf32_calls += handle->tf32;
    dbl_submit(stream, DBL_WORK_KERNEL, run_gemm, dbl_duplicate(job, sizeof *job));
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSgemm(cublasHandle_t handle, cublasOperation_t transa,
                           cublasOperation_t transb, int m, int n, int k, const float *alpha,
                           const float *A, int lda, const float *B, int ldb, const float *beta,
                           float *C, int ldc)
{
    gemm job = {
        .a = {"matrix A", A, transa, m, k, lda, 0},
        .b = {"matrix B", B, transb, k, n, ldb, 0},
        .c = {"matrix C", C, CUBLAS_OP_N, m, n, ldc, 0},
        .batch_count = 1,
    };
    return CUBLAS_CALL(submit_gemm(handle, &job, alpha, beta));
}

cublasStatus_t cublasSgemmStridedBatched(cublasHandle_t handle, cublasOperation_t transa,
                                         cublasOperation_t transb, int m, int n, int k,
                                         const float *alpha, const float *A, int lda,
                                         long long int strideA, const float *B, int ldb,
                                         long long int strideB, const float *beta, float *C,
                                         int ldc, long long int strideC, int batchCount)
{
    gemm job = {
        .a = {"matrix A", A, transa, m, k, lda, strideA},
        .b = {"matrix B", B, transb, k, n, ldb, strideB},
        .c = {"matrix C", C, CUBLAS_OP_N, m, n, ldc, strideC},
        .batch_count = batchCount,
    };
    return CUBLAS_CALL(submit_gemm(handle, &job, alpha, beta));
}
