/* The rules that a product must keep to in cuBLAS and cuBLASLt, and running it. */
#include "gemm.h"
#include "allocations.h"
#include "capture.h"
#include "numerics.h"

#include <math.h>
#include <stdlib.h>

static dbl_type type_of(const dbl_operand *given)
{
    return given->type == CUDA_R_16F ? DBL_F16 : given->type == CUDA_R_16BF ? DBL_BF16 : DBL_F32;
}

static bool uses_tf32(const dbl_gemm *job)
{
    return job->a.type == CUDA_R_32F &&
           (job->settings.tf32 || job->arithmetic == CUBLAS_COMPUTE_32F_FAST_TF32);
}

/* One matrix of a batch, in the host's view of device memory. */
typedef struct stored {
    void *data;
    int64_t row_stride, column_stride;
    int64_t span; /* elements from the first to the last */
} stored;

static bool resolve(stored *matrix, const dbl_operand *given, int batch, int device, dbl_use use)
{
    bool transposed = given->operation != CUBLAS_OP_N;
    int64_t bytes = (int64_t)dbl_type_bytes(type_of(given));
    matrix->row_stride = transposed ? given->leading : 1;
    matrix->column_stride = transposed ? 1 : given->leading;
    matrix->span =
        (given->rows - 1) * matrix->row_stride + (given->columns - 1) * matrix->column_stride + 1;
    const char *first = given->pointer;
    first = first ? first + batch * given->batch_stride * bytes : NULL;
    matrix->data = dbl_reach(device, first, (size_t)(matrix->span * bytes), given->name);
    if (!matrix->data) {
        return false;
    }
    /* The gaps that a long leading dimension leaves are not used. */
    int64_t height = transposed ? given->columns : given->rows;
    int64_t piece = height == given->leading ? matrix->span : height;
    for (int64_t at = 0; at < matrix->span; at += piece == height ? given->leading : piece) {
        dbl_note_use((uintptr_t)(first + at * bytes), (size_t)(piece * bytes), use);
    }
    return true;
}

/* alpha * a * b, dense and column-major, which the caller frees. */
static float *multiply(const dbl_gemm *job, const stored *a, const stored *b, int64_t depth)
{
    dbl_type type = type_of(&job->a);
    dbl_product product = {
        .m = job->d.rows,
        .n = job->d.columns,
        .k = depth,
        .alpha = job->alpha,
        .a = {dbl_widen(type, a->data, a->span), a->row_stride, a->column_stride},
        .b = {dbl_widen(type, b->data, b->span), b->row_stride, b->column_stride},
        .c = {dbl_allocate((size_t)(job->d.rows * job->d.columns), sizeof(float)), 1, job->d.rows},
        .tf32 = uses_tf32(job),
    };
    dbl_multiply(&product);
    free(product.a.data);
    free(product.b.data);
    return product.c.data;
}

static void finish(const dbl_gemm *job, const float *sums, const stored *c, const void *bias,
                   const stored *d)
{
    dbl_type type = type_of(&job->d);
    for (int64_t column = 0; column < job->d.columns; column++) {
        for (int64_t row = 0; row < job->d.rows; row++) {
            float value = *sums++;
            value +=
                c->data ? job->beta * dbl_load(type, c->data, row + column * c->column_stride) : 0;
            value += bias ? dbl_load(type, bias, row) : 0;
            dbl_store(type, d->data, row + column * d->column_stride,
                      job->relu ? fmaxf(value, 0) : value);
        }
    }
}

static cudaError_t run(const void *arguments, int device)
{
    const dbl_gemm *job = arguments;
    size_t bias_bytes = (size_t)job->d.rows * dbl_type_bytes(type_of(&job->d));
    const void *bias =
        job->bias ? dbl_reach_to(DBL_READS, device, job->bias, bias_bytes, "the bias") : NULL;
    if ((job->bias && !bias) ||
        !dbl_use_workspace(device, job->settings.workspace, job->settings.workspace_bytes)) {
        return cudaErrorIllegalAddress;
    }
    /* What a scale of 0 multiplies is not read. */
    int64_t depth = job->alpha == 0 ? 0 : job->a.columns;
    for (int batch = 0; batch < job->batch_count; batch++) {
        stored a = {0};
        stored b = {0};
        stored c = {0};
        stored d = {0};
        if ((job->beta != 0 && !resolve(&c, &job->c, batch, device, DBL_READS)) ||
            (depth > 0 && (!resolve(&a, &job->a, batch, device, DBL_READS) ||
                           !resolve(&b, &job->b, batch, device, DBL_READS))) ||
            !resolve(&d, &job->d, batch, device, DBL_WRITES)) {
            return cudaErrorIllegalAddress;
        }
        float *sums = multiply(job, &a, &b, depth);
        finish(job, sums, &c, bias, &d);
        free(sums);
    }
    return cudaSuccess;
}

static bool has_valid_shape(const dbl_operand *given)
{
    if (given->rows < 0 || given->columns < 0 || (unsigned)given->operation > CUBLAS_OP_C) {
        return DBL_REJECT(false, "%s has a negative size or an unknown operation", given->name);
    }
    long long stored_rows = given->operation == CUBLAS_OP_N ? given->rows : given->columns;
    if (given->leading < 1 || given->leading < stored_rows) {
        return DBL_REJECT(false, "%s is stored with %lld rows, but its leading dimension is %lld",
                          given->name, stored_rows, (long long)given->leading);
    }
    return true;
}

/* The rows of NVIDIA's table of types that have one float type throughout, and sums in f32. */
static cublasStatus_t check_types(const dbl_gemm *job)
{
    cudaDataType type = job->a.type;
    bool is_known = type == CUDA_R_32F || type == CUDA_R_16F || type == CUDA_R_16BF;
    bool sums_in_f32 = job->arithmetic == CUBLAS_COMPUTE_32F ||
                       (job->arithmetic == CUBLAS_COMPUTE_32F_FAST_TF32 && type == CUDA_R_32F);
    if (!is_known || !sums_in_f32 || job->b.type != type || job->c.type != type ||
        job->d.type != type) {
        return DBL_REJECT(CUBLAS_STATUS_NOT_SUPPORTED, "the types do not go together");
    }
    if (type == CUDA_R_16BF && dbl.config.architecture[job->settings.device] < 80) {
        return DBL_REJECT(CUBLAS_STATUS_ARCH_MISMATCH, "bf16 needs compute capability 8.0");
    }
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t dbl_gemm_check(const dbl_gemm *job)
{
    if (!has_valid_shape(&job->a) || !has_valid_shape(&job->b) || !has_valid_shape(&job->c) ||
        !has_valid_shape(&job->d)) {
        return CUBLAS_STATUS_INVALID_VALUE;
    }
    if (job->a.columns != job->b.rows || job->a.rows != job->d.rows ||
        job->b.columns != job->d.columns || job->c.rows != job->d.rows ||
        job->c.columns != job->d.columns) {
        return DBL_REJECT(CUBLAS_STATUS_INVALID_VALUE, "the matrices' sizes do not go together");
    }
    if (job->batch_count < 0) {
        return DBL_REJECT(CUBLAS_STATUS_INVALID_VALUE, "the batch count is negative");
    }
    return check_types(job);
}

static bool is_aligned(const dbl_operand *given)
{
    return (uintptr_t)given->pointer % dbl_type_bytes(type_of(given)) == 0 ||
           DBL_REJECT(false, "%s is misaligned", given->name);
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

cublasStatus_t dbl_gemm_submit(dbl_gemm *job, const float *alpha, const float *beta)
{
    cublasStatus_t status = dbl_gemm_check(job);
    if (status != CUBLAS_STATUS_SUCCESS) {
        return status;
    }
    if (!is_aligned(&job->a) || !is_aligned(&job->b) || !is_aligned(&job->d) ||
        !read_scalar(&job->alpha, alpha) || !read_scalar(&job->beta, beta)) {
        return CUBLAS_STATUS_INVALID_VALUE;
    }
    dbl_stream *stream = dbl_stream_find_for_library(job->settings.stream, job->settings.device);
    if (!stream) {
        return CUBLAS_STATUS_EXECUTION_FAILED;
    }
    if (job->d.rows == 0 || job->d.columns == 0 || job->batch_count == 0) {
        return CUBLAS_STATUS_SUCCESS;
    }
    if (job->batch_count > 1 && job->d.batch_stride == 0) {
        return DBL_REJECT(CUBLAS_STATUS_INVALID_VALUE, "the products of a batch share one C");
    }
    gx_double_counters *counters = dbl_counters_of(stream);
    counters->gemms[job->settings.device]++;
    counters->tf32_calls += uses_tf32(job);
    counters->narrow_sums += job->a.type != CUDA_R_32F && job->settings.sums_may_be_narrow;
    dbl_needs(stream, job->handle);
    dbl_submit(stream, DBL_JOB(DBL_WORK_KERNEL, "a GEMM", run, job));
    return CUBLAS_STATUS_SUCCESS;
}
