/* The doubles of cuBLAS and cuBLASLt against the definition of GEMM, and their argument rules. */
#include "helpers.h"

#include <cublasLt.h>
#include <cublas_v2.h>
#include <math.h>

enum {
    M = 19,
    N = 131,
    K = 23,
    LEADING = 140,
    STRIDE = LEADING * LEADING,
    BATCHES = 2
};

static cublasHandle_t new_handle(void)
{
    cublasHandle_t handle = NULL;
    assert_success(cublasCreate(&handle));
    return handle;
}

static double element(const float *matrix, cublasOperation_t operation, int row, int column)
{
    return matrix[operation == CUBLAS_OP_N ? row + column * LEADING : column + row * LEADING];
}

START_TEST(batched_products_follow_the_definition)
{
    static float a[BATCHES][STRIDE], b[STRIDE], c[BATCHES][STRIDE], out[BATCHES][STRIDE];
    const cublasOperation_t op_a = _i & 1 ? CUBLAS_OP_T : CUBLAS_OP_N;
    const cublasOperation_t op_b = _i & 2 ? CUBLAS_OP_T : CUBLAS_OP_N;
    const float alpha = 0.5F;
    const float beta = -2;
    fill_random(b, STRIDE);
    for (int batch = 0; batch < BATCHES; batch++) {
        fill_random(a[batch], STRIDE);
        fill_random(c[batch], STRIDE);
    }
    float *result = upload(c, sizeof c);
    assert_success(cublasGemmStridedBatchedEx(
        new_handle(), op_a, op_b, M, N, K, &alpha, upload(a, sizeof a), CUDA_R_32F, LEADING, STRIDE,
        upload(b, sizeof b), CUDA_R_32F, LEADING, 0, &beta, result, CUDA_R_32F, LEADING, STRIDE,
        BATCHES, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
    download(out, result, sizeof out);
    for (int i = 0; i < BATCHES * STRIDE; i++) {
        int batch = i / STRIDE;
        int row = i % LEADING;
        int column = i % STRIDE / LEADING;
        double expected = c[batch][i % STRIDE];
        if (row < M && column < N) {
            expected *= beta;
            for (int k = 0; k < K; k++) {
                expected += alpha * element(a[batch], op_a, row, k) * element(b, op_b, k, column);
            }
        }
        if (!(fabs(out[batch][i % STRIDE] - expected) < 1e-5)) {
            ck_abort_msg("batch %d, row %d, column %d is wrong", batch, row, column);
        }
    }
}
END_TEST

/* c = a * a + beta * c, for matrices of one element. */
static cublasStatus_t square_in(cudaDataType type, cublasComputeType_t arithmetic,
                                cublasHandle_t handle, const void *a, float beta, void *c)
{
    return cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, 1, 1, 1, &(float){1}, a, type, 1, a, type,
                        1, &beta, c, type, 1, arithmetic, CUBLAS_GEMM_DEFAULT);
}

static cublasStatus_t square(cublasHandle_t handle, const float *a, float beta, float *c)
{
    return square_in(CUDA_R_32F, CUBLAS_COMPUTE_32F, handle, a, beta, c);
}

static float square_into_fresh_memory(cublasHandle_t handle, float value, float beta)
{
    float *c = new_device_memory(sizeof *c);
    assert_success(square(handle, upload(&value, sizeof value), beta, c));
    download(&value, c, sizeof value);
    return value;
}

START_TEST(only_a_beta_of_zero_ignores_the_output)
{
    ck_assert_float_eq(square_into_fresh_memory(new_handle(), 3, 0), 9);
    ck_assert_float_nan(square_into_fresh_memory(new_handle(), 3, 1));
    assert_contains(gx_double_last_complaint(), "a GEMM reads bytes 0 to 3");
}
END_TEST

START_TEST(tf32_keeps_ten_mantissa_bits)
{
    cublasHandle_t handle = new_handle();
    ck_assert_float_gt(square_into_fresh_memory(handle, 1 + 0x1p-12F, 0), 1);
    assert_success(cublasSetMathMode(handle, CUBLAS_TF32_TENSOR_OP_MATH));
    ck_assert_float_eq(square_into_fresh_memory(handle, 1 + 0x1p-12F, 0), 1);
    ck_assert_float_eq(square_into_fresh_memory(handle, 1 + 0x1p-10F, 0), 1 + 0x1p-9F + 0x1p-20F);
    ck_assert_int_eq(gx_double_get_counters().tf32_calls, 2);
}
END_TEST

START_TEST(a_workspace_is_used_until_the_stream_is_set)
{
    cublasHandle_t handle = new_handle();
    float scratch = 0;
    float *workspace = upload(&scratch, sizeof scratch);
    ck_assert_int_eq(cublasSetWorkspace(handle, workspace + 1, 0), CUBLAS_STATUS_INVALID_VALUE);
    assert_success(cublasSetWorkspace(handle, workspace, sizeof scratch));
    assert_success(cublasSetStream(handle, new_stream()));
    square_into_fresh_memory(handle, 1, 0);
    download(&scratch, workspace, sizeof scratch);
    ck_assert_float_eq(scratch, 0);
    assert_success(cublasSetWorkspace(handle, workspace, sizeof scratch));
    square_into_fresh_memory(handle, 1, 0);
    download(&scratch, workspace, sizeof scratch);
    ck_assert_float_nan(scratch);
    assert_contains(gx_double_last_complaint(), "which nothing has written");
}
END_TEST

START_TEST(products_may_write_between_each_others_columns)
{
    const float *a = upload((float[]){1, 2}, 2 * sizeof *a);
    float *c = new_device_memory(4 * sizeof *c);
    for (int row = 0; row < 3; row++) {
        cublasHandle_t handle = new_handle();
        assert_success(cublasSetStream(handle, new_stream()));
        assert_success(cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, 1, 2, 1, &(float){1}, a,
                                    CUDA_R_32F, 1, a, CUDA_R_32F, 1, &(float){0}, c + row % 2,
                                    CUDA_R_32F, 2, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
    }
    assert_complains(cudaDeviceSynchronize(), cudaSuccess, "bytes 0 to 3");
    ck_assert_int_eq(gx_double_get_counters().races, 1);
}
END_TEST

START_TEST(arguments_and_devices_are_checked)
{
    cublasHandle_t handle = new_handle();
    float *a = new_device_memory(6 * sizeof *a);
    const float one = 1;
    assert_complains(cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, 2, 1, 3, &one, a, CUDA_R_32F, 2,
                                  a, CUDA_R_32F, 3, &one, a, CUDA_R_32F, 2, CUBLAS_COMPUTE_32F,
                                  CUBLAS_GEMM_DEFAULT),
                     CUBLAS_STATUS_INVALID_VALUE, "matrix A is stored with 3 rows");
    gx_double_fail("cublasGemmEx", 1);
    ck_assert_int_eq(square(handle, a, 0, a + 1), CUBLAS_STATUS_EXECUTION_FAILED);
    assert_success(cudaSetDevice(1));
    assert_complains(square(handle, a, 0, a + 1), CUBLAS_STATUS_EXECUTION_FAILED, "is current");
    assert_success(square(new_handle(), a, 0, a + 1));
    assert_complains(cudaDeviceSynchronize(), cudaErrorIllegalAddress, "no peer access");
    cublasDestroy(handle);
    ck_assert_int_eq(gx_double_get_live().cublas_handles, 1);
}
END_TEST

START_TEST(sixteen_bit_types_have_rules_of_their_own)
{
    gx_double_config config = gx_double_defaults();
    config.architecture[0] = 75;
    gx_double_reset(&config);
    cublasHandle_t handle = new_handle();
    uint16_t bits = 0x4200; /* 3 */
    void *a = upload(&bits, sizeof bits);
    void *c = new_device_memory(sizeof bits);
    assert_success(square_in(CUDA_R_16F, CUBLAS_COMPUTE_32F, handle, a, 0, c));
    assert_success(cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
    assert_success(square_in(CUDA_R_16F, CUBLAS_COMPUTE_32F, handle, a, 1, c));
    download(&bits, c, sizeof bits);
    ck_assert_uint_eq(bits, 0x4c80); /* 18 */
    ck_assert_int_eq(gx_double_get_counters().narrow_sums, 1);
    assert_complains(square_in(CUDA_R_16F, CUBLAS_COMPUTE_32F_FAST_TF32, handle, a, 0, c),
                     CUBLAS_STATUS_NOT_SUPPORTED, "do not go together");
    assert_complains(square_in(CUDA_R_16BF, CUBLAS_COMPUTE_32F, handle, a, 0, c),
                     CUBLAS_STATUS_ARCH_MISMATCH, "bf16 needs");
}
END_TEST

/* d = relu(a * a + a + bias), for matrices of 2 by 2. */
typedef struct fused {
    cublasLtHandle_t handle;
    cublasLtMatmulDescOpaque_t operation;
    cublasLtMatrixLayoutOpaque_t layout;
    cublasLtMatmulHeuristicResult_t choice;
    cudaStream_t stream;
} fused;

static fused plan_fused(const void *bias, uint64_t workspace_bytes)
{
    const cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_RELU_BIAS;
    fused job = {(cublasLtHandle_t)new_handle(), .stream = new_stream()};
    cublasLtMatmulPreferenceOpaque_t preference;
    int count = 0;
    assert_success(cublasLtMatmulDescInit(&job.operation, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    assert_success(cublasLtMatmulDescSetAttribute(&job.operation, CUBLASLT_MATMUL_DESC_EPILOGUE,
                                                  &epilogue, sizeof epilogue));
    assert_success(cublasLtMatmulDescSetAttribute(&job.operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER,
                                                  (const void *)&bias, sizeof bias));
    assert_success(cublasLtMatrixLayoutInit(&job.layout, CUDA_R_32F, 2, 2, 2));
    assert_success(cublasLtMatmulPreferenceInit(&preference));
    assert_success(cublasLtMatmulPreferenceSetAttribute(&preference,
                                                        CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                                        &workspace_bytes, sizeof workspace_bytes));
    assert_success(cublasLtMatmulAlgoGetHeuristic(job.handle, &job.operation, &job.layout,
                                                  &job.layout, &job.layout, &job.layout,
                                                  &preference, 1, &job.choice, &count));
    ck_assert_int_eq(count, 1);
    return job;
}

static cublasStatus_t run_fused(fused *job, const float *a, float *d)
{
    const float one = 1;
    return cublasLtMatmul(job->handle, &job->operation, &one, a, &job->layout, a, &job->layout,
                          &one, a, &job->layout, d, &job->layout, &job->choice.algo, NULL, 0,
                          job->stream);
}

START_TEST(an_epilogue_adds_a_bias_to_each_column_before_its_relu)
{
    float values[] = {1, 2, 3, 4};
    const float biases[] = {-10, 100};
    fused job = plan_fused(upload(biases, sizeof biases), 0);
    float *d = new_device_memory(sizeof values);
    assert_success(run_fused(&job, upload(values, sizeof values), d));
    download(values, d, sizeof values);
    ck_assert(values[0] == 0 && values[1] == 112 && values[2] == 8 && values[3] == 126);
}
END_TEST

START_TEST(both_libraries_can_be_captured)
{
    float values[] = {1, 2, 3, 4};
    fused job = plan_fused(upload((float[]){0, 0}, 2 * sizeof(float)), 0);
    cublasHandle_t handle = (cublasHandle_t)job.handle;
    float *a = upload(values, sizeof values);
    float *d = new_device_memory(sizeof values);
    begin_capture(job.stream);
    assert_success(run_fused(&job, a, d));
    assert_success(cublasSetStream(handle, job.stream));
    assert_success(square(handle, d, 1, a));
    cudaGraphExec_t graph = end_capture(job.stream);
    assert_success(cudaGraphLaunch(graph, job.stream));
    download(values, a, sizeof values);
    ck_assert_float_eq(values[0], 8 * 8 + 1);
    assert_success(cublasDestroy(handle));
    assert_complains(cudaGraphLaunch(graph, job.stream), cudaErrorInvalidValue, "cuBLAS handle");
}
END_TEST

START_TEST(an_algorithm_must_get_what_the_heuristics_were_told)
{
    float *a = new_device_memory(1024);
    fused job = plan_fused(a, 0);
    assert_complains(run_fused(&job, a + 4, a), CUBLAS_STATUS_INVALID_VALUE, "less aligned");
    assert_success(cublasLtMatrixLayoutInit(&job.layout, CUDA_R_32F, 3, 3, 3));
    assert_complains(run_fused(&job, a, a), CUBLAS_STATUS_INVALID_VALUE, "not offered");
    job = plan_fused(a, 256);
    assert_complains(run_fused(&job, a, a), CUBLAS_STATUS_INVALID_VALUE, "too small");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, batched_products_follow_the_definition, 0, 4);
    tcase_add_test(tests, only_a_beta_of_zero_ignores_the_output);
    tcase_add_test(tests, tf32_keeps_ten_mantissa_bits);
    tcase_add_test(tests, a_workspace_is_used_until_the_stream_is_set);
    tcase_add_test(tests, products_may_write_between_each_others_columns);
    tcase_add_test(tests, arguments_and_devices_are_checked);
    tcase_add_test(tests, sixteen_bit_types_have_rules_of_their_own);
    tcase_add_test(tests, an_epilogue_adds_a_bias_to_each_column_before_its_relu);
    tcase_add_test(tests, both_libraries_can_be_captured);
    tcase_add_test(tests, an_algorithm_must_get_what_the_heuristics_were_told);
}
