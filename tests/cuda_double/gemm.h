/* What cuBLAS and cuBLASLt share: the handle, and a product on its way to a stream. */
#ifndef GX_CUDA_DOUBLE_GEMM_H
#define GX_CUDA_DOUBLE_GEMM_H

#include "state.h"

enum {
    DBL_WORKSPACE_ALIGNMENT = 256
};

struct cublasContext {
    int device;
    cudaStream_t stream;
    void *workspace;
    size_t workspace_bytes;
    bool tf32;
    bool sums_may_be_narrow;
};

/* A column-major matrix as the caller gave it; `rows` and `columns` are after the operation. */
typedef struct dbl_operand {
    const char *name;
    const void *pointer;
    cudaDataType type;
    cublasOperation_t operation;
    int64_t rows, columns;
    int64_t leading;
    int64_t batch_stride;
} dbl_operand;

/* d = relu(alpha * a * b + beta * c + bias), where the bias is a column. */
typedef struct dbl_gemm {
    dbl_operand a, b, c, d;
    const void *bias; /* or null */
    bool relu;
    int batch_count;
    cublasComputeType_t arithmetic;
    float alpha, beta;
    const struct cublasContext *handle;
    struct cublasContext settings; /* the handle's, at the time of the call */
} dbl_gemm;

/* Checks sizes and types, but no pointers. */
cublasStatus_t dbl_gemm_check(const dbl_gemm *job);

/* Checks everything, reads the scalars, and submits a copy of the job. */
cublasStatus_t dbl_gemm_submit(dbl_gemm *job, const float *alpha, const float *beta);

/* As dbl_leave, for both libraries. */
cublasStatus_t dbl_cublas_leave(cublasStatus_t status);

#define DBL_CUBLAS_CALL(action)                                                                    \
    dbl_cublas_leave(dbl_enter(__func__) ? (action) : CUBLAS_STATUS_SUCCESS)

#endif
