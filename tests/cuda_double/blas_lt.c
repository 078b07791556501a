/* cuBLASLt's heuristics and products. The descriptors are the real library's, which needs no GPU
 * for them and checks little. The handle is one of cuBLAS's. */
#include "gemm.h"

#include <string.h>

/* What the heuristics put in an algorithm, so that a product can tell if it is misused. */
typedef struct promise {
    uint64_t tag;
    int64_t rows, columns, depth;
    size_t workspace_bytes;
    uint32_t reduction_schemes;
    uint32_t alignment;
} promise;

_Static_assert(sizeof(promise) <= sizeof(cublasLtMatmulAlgo_t), "an algorithm must hold it");

enum {
    PROMISE_TAG = 0x616c676f
};

#define READ(kind, descriptor, attribute, value)                                                   \
    require(cublasLt##kind##GetAttribute(descriptor, CUBLASLT_##attribute, &(value),               \
                                         sizeof(value), &(size_t){0}))

static void require(cublasStatus_t status)
{
    if (status != CUBLAS_STATUS_SUCCESS) {
        dbl_abort("cuBLASLt does not give an attribute of a descriptor");
    }
}

static bool read_layout(dbl_operand *matrix, cublasLtMatrixLayout_t layout)
{
    bool transposed = matrix->operation != CUBLAS_OP_N;
    cublasLtOrder_t order = CUBLASLT_ORDER_COL;
    int32_t batch_count = 0;
    READ(MatrixLayout, layout, MATRIX_LAYOUT_TYPE, matrix->type);
    READ(MatrixLayout, layout, MATRIX_LAYOUT_ROWS,
         *(transposed ? &matrix->columns : &matrix->rows));
    READ(MatrixLayout, layout, MATRIX_LAYOUT_COLS,
         *(transposed ? &matrix->rows : &matrix->columns));
    READ(MatrixLayout, layout, MATRIX_LAYOUT_LD, matrix->leading);
    READ(MatrixLayout, layout, MATRIX_LAYOUT_ORDER, order);
    READ(MatrixLayout, layout, MATRIX_LAYOUT_BATCH_COUNT, batch_count);
    return order == CUBLASLT_ORDER_COL && batch_count == 1;
}

static cublasStatus_t read_job(dbl_gemm *job, cublasLtHandle_t handle,
                               cublasLtMatmulDesc_t operation,
                               const cublasLtMatrixLayout_t layouts[4])
{
    const struct cublasContext *context = dbl_find(DBL_CUBLAS_HANDLE, handle);
    if (!context) {
        return CUBLAS_STATUS_NOT_INITIALIZED;
    }
    *job = (dbl_gemm){{"matrix A"}, {"matrix B"}, {"matrix C"}, {"matrix D"}, .batch_count = 1};
    job->handle = context;
    job->settings.device = context->device;
    uint32_t epilogue = 0;
    cudaDataType scale_type = CUDA_R_32F;
    READ(MatmulDesc, operation, MATMUL_DESC_COMPUTE_TYPE, job->arithmetic);
    READ(MatmulDesc, operation, MATMUL_DESC_SCALE_TYPE, scale_type);
    READ(MatmulDesc, operation, MATMUL_DESC_TRANSA, job->a.operation);
    READ(MatmulDesc, operation, MATMUL_DESC_TRANSB, job->b.operation);
    READ(MatmulDesc, operation, MATMUL_DESC_EPILOGUE, epilogue);
    bool is_known =
        epilogue == CUBLASLT_EPILOGUE_DEFAULT || !(epilogue & ~CUBLASLT_EPILOGUE_RELU_BIAS);
    if (!is_known || scale_type != CUDA_R_32F || !read_layout(&job->a, layouts[0]) ||
        !read_layout(&job->b, layouts[1]) || !read_layout(&job->c, layouts[2]) ||
        !read_layout(&job->d, layouts[3])) {
        return DBL_REJECT(CUBLAS_STATUS_NOT_SUPPORTED,
                          "the double has only single column-major products, with bias and relu");
    }
    job->relu = epilogue & CUBLASLT_EPILOGUE_RELU;
    if (epilogue & CUBLASLT_EPILOGUE_BIAS) {
        READ(MatmulDesc, operation, MATMUL_DESC_BIAS_POINTER, job->bias);
        if (!job->bias) {
            return DBL_REJECT(CUBLAS_STATUS_INVALID_VALUE, "the epilogue lacks its bias");
        }
    }
    return dbl_gemm_check(job);
}

/* The one algorithm takes all that the preferences allow: workspace, alignment and reductions. */
static cublasStatus_t offer(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
                            const cublasLtMatrixLayout_t layouts[4],
                            cublasLtMatmulPreference_t preference, int capacity,
                            cublasLtMatmulHeuristicResult_t *results, int *count)
{
    dbl_gemm job;
    cublasStatus_t status = read_job(&job, handle, operation, layouts);
    if (status != CUBLAS_STATUS_SUCCESS) {
        return status;
    }
    if (capacity <= 0) {
        return DBL_REJECT(CUBLAS_STATUS_INVALID_VALUE, "no algorithms are asked for");
    }
    *count = !dbl.config.offers_no_engines;
    if (*count == 0) {
        return CUBLAS_STATUS_NOT_SUPPORTED;
    }
    promise made = {PROMISE_TAG, job.d.rows, job.d.columns, job.a.columns};
    READ(MatmulPreference, preference, MATMUL_PREF_MAX_WORKSPACE_BYTES, made.workspace_bytes);
    READ(MatmulPreference, preference, MATMUL_PREF_REDUCTION_SCHEME_MASK, made.reduction_schemes);
    READ(MatmulPreference, preference, MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, made.alignment);
    *results = (cublasLtMatmulHeuristicResult_t){.workspaceSize = made.workspace_bytes};
    memcpy(&results->algo, &made, sizeof made);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(
    cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t operationDesc, cublasLtMatrixLayout_t Adesc,
    cublasLtMatrixLayout_t Bdesc, cublasLtMatrixLayout_t Cdesc, cublasLtMatrixLayout_t Ddesc,
    cublasLtMatmulPreference_t preference, int requestedAlgoCount,
    cublasLtMatmulHeuristicResult_t heuristicResultsArray[], int *returnAlgoCount)
{
    const cublasLtMatrixLayout_t layouts[] = {Adesc, Bdesc, Cdesc, Ddesc};
    return DBL_CUBLAS_CALL(offer(lightHandle, operationDesc, layouts, preference,
                                 requestedAlgoCount, heuristicResultsArray, returnAlgoCount));
}

static bool keeps_promise(dbl_gemm *job, const cublasLtMatmulAlgo_t *algorithm)
{
    promise made = {0};
    if (algorithm) {
        memcpy(&made, algorithm, sizeof made);
    }
    if (made.tag != PROMISE_TAG || made.rows != job->d.rows || made.columns != job->d.columns ||
        made.depth != job->a.columns) {
        return DBL_REJECT(false, "the algorithm was not offered for this product");
    }
    if (job->settings.workspace_bytes < made.workspace_bytes ||
        (uintptr_t)job->settings.workspace % DBL_WORKSPACE_ALIGNMENT != 0) {
        return DBL_REJECT(false, "the workspace is too small, or not aligned to 256 bytes");
    }
    uintptr_t addresses = (uintptr_t)job->a.pointer | (uintptr_t)job->b.pointer |
                          (uintptr_t)job->c.pointer | (uintptr_t)job->d.pointer |
                          (uintptr_t)job->bias;
    if (addresses % made.alignment != 0) {
        return DBL_REJECT(false, "an operand is less aligned than the heuristics were told");
    }
    if (job->c.pointer == job->d.pointer && job->c.leading != job->d.leading) {
        return DBL_REJECT(false, "C and D are one matrix with two layouts");
    }
    job->settings.sums_may_be_narrow =
        made.reduction_schemes & ~(uint32_t)CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;
    return true;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t computeDesc,
                              const void *alpha, const void *A, cublasLtMatrixLayout_t Adesc,
                              const void *B, cublasLtMatrixLayout_t Bdesc, const void *beta,
                              const void *C, cublasLtMatrixLayout_t Cdesc, void *D,
                              cublasLtMatrixLayout_t Ddesc, const cublasLtMatmulAlgo_t *algo,
                              void *workspace, size_t workspaceSizeInBytes, cudaStream_t stream)
{
    const cublasLtMatrixLayout_t layouts[] = {Adesc, Bdesc, Cdesc, Ddesc};
    dbl_gemm job;
    cublasStatus_t status = dbl_enter(__func__) ? read_job(&job, lightHandle, computeDesc, layouts)
                                                : CUBLAS_STATUS_EXECUTION_FAILED;
    if (status != CUBLAS_STATUS_SUCCESS) {
        return dbl_cublas_leave(status);
    }
    job.a.pointer = A;
    job.b.pointer = B;
    job.c.pointer = C;
    job.d.pointer = D;
    job.settings.stream = stream;
    job.settings.workspace = workspace;
    job.settings.workspace_bytes = workspaceSizeInBytes;
    return dbl_cublas_leave(keeps_promise(&job, algo) ? dbl_gemm_submit(&job, alpha, beta)
                                                      : CUBLAS_STATUS_INVALID_VALUE);
}
