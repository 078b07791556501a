/* The cuBLAS double against the definition of GEMM, and its argument rules. */
#include "helpers.h"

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
    assert_success(cublasSgemmStridedBatched(
        new_handle(), op_a, op_b, M, N, K, &alpha, upload(a, sizeof a), LEADING, STRIDE,
        upload(b, sizeof b), LEADING, 0, &beta, result, LEADING, STRIDE, BATCHES));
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
static cublasStatus_t square(cublasHandle_t handle, const float *a, float beta, float *c)
{
    return cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, 1, 1, 1, &(float){1}, a, 1, a, 1, &beta, c,
                       1);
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
}
END_TEST

START_TEST(arguments_and_devices_are_checked)
{
    cublasHandle_t handle = new_handle();
    float *a = new_device_memory(6 * sizeof *a);
    const float one = 1;
    assert_complains(
        cublasSgemm(handle, CUBLAS_OP_T, CUBLAS_OP_N, 2, 1, 3, &one, a, 2, a, 3, &one, a, 2),
        CUBLAS_STATUS_INVALID_VALUE, "matrix A is stored with 3 rows");
    gx_double_fail("cublasSgemm", 1);
    ck_assert_int_eq(square(handle, a, 0, a + 1), CUBLAS_STATUS_EXECUTION_FAILED);
    assert_success(cudaSetDevice(1));
    assert_complains(square(handle, a, 0, a + 1), CUBLAS_STATUS_EXECUTION_FAILED, "is current");
    assert_success(square(new_handle(), a, 0, a + 1));
    assert_complains(cudaDeviceSynchronize(), cudaErrorIllegalAddress, "no peer access");
    cublasDestroy(handle);
    ck_assert_int_eq(gx_double_get_live().cublas_handles, 1);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, batched_products_follow_the_definition, 0, 4);
    tcase_add_test(tests, only_a_beta_of_zero_ignores_the_output);
    tcase_add_test(tests, tf32_keeps_ten_mantissa_bits);
    tcase_add_test(tests, a_workspace_is_used_until_the_stream_is_set);
    tcase_add_test(tests, arguments_and_devices_are_checked);
}
