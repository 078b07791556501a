/* Convolutions planned by the real cuDNN and executed by the double, against their definition. */
#include "convolutions.h"

#include <math.h>

enum {
    CAPACITY = 8192 /* elements in any tensor here */
};

static const problem problems[] = {
    {2, {2, 8, 13, 12}, {8, 8, 3, 3}, {2, 8, 13, 12}, {1, 1}, {1, 1}, {1, 1}, {1, 1}},
    {2, {2, 4, 9, 8}, {6, 2, 3, 2}, {2, 6, 4, 9}, {2, 1}, {1, 2}, {0, 2}, {1, 1}},
    {2, {1, 4, 6, 5}, {4, 1, 3, 3}, {1, 4, 4, 3}, {1, 1}, {1, 1}, {0, 0}, {0, 0}, true},
    {2, {1, 2, 6, 5}, {3, 2, 2, 3}, {1, 3, 5, 3}, {1, 1}, {1, 1}, {0, 0}, {0, 0}, false, true},
    {2, {1, 2, 1, 9}, {3, 2, 1, 3}, {1, 3, 1, 4}, {1, 2}, {1, 1}, {0}, {0}, false, false, true},
    {3, {2, 4, 5, 6, 7}, {2, 2, 2, 3, 2}, {2, 2, 5, 3, 5}, {1, 2, 1}, {1, 1, 2}, {1, 1}, {0, 1}},
};

static cudnnStatus_t execute(cudnnHandle_t handle, descriptor plan, void *x, void *w, void *y)
{
    return execute_in(new_workspace(plan), handle, plan, x, w, y);
}

static double worst_error(const problem *p, bool tensor_cores, bool captures)
{
    static float x[CAPACITY], w[CAPACITY], y[CAPACITY];
    fill_random(x, CAPACITY);
    fill_random(w, CAPACITY);
    int64_t strides[5];
    size_t count = (size_t)lay_out(p, p->y, strides);
    void *result = new_device_memory(count * sizeof *y);
    cudnnHandle_t handle = NULL;
    assert_success(cudnnCreate(&handle));
    cudaStream_t stream = new_stream();
    assert_success(cudnnSetStream(handle, stream));
    void *operands[] = {upload(x, sizeof x), upload(w, sizeof w)};
    if (captures) {
        assert_success(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
    }
    assert_success(
        execute(handle, make_plan(handle, p, tensor_cores), operands[0], operands[1], result));
    if (captures) {
        assert_success(cudaGraphLaunch(end_capture(stream), stream));
    }
    assert_success(cudnnDestroy(handle));
    download(y, result, count * sizeof *y);
    double worst = 0;
    for (size_t i = 0; i < count; i++) {
        worst =
            isnan(y[i]) ? INFINITY : fmax(worst, fabs(y[i] - convolve_one(p, x, w, (int64_t)i)));
    }
    return worst;
}

/* Every other one runs from a graph. */
START_TEST(convolutions_follow_the_definition)
{
    for (size_t i = 0; i < COUNT_OF(problems); i++) {
        ck_assert_msg(worst_error(&problems[i], false, i % 2) < 2e-5, "problem %zu", i);
    }
    ck_assert_int_eq(gx_double_get_counters().convolutions[0], COUNT_OF(problems));
    ck_assert_int_eq(gx_double_get_counters().tf32_calls, 0);
}
END_TEST

START_TEST(a_tensor_core_engine_loses_precision)
{
    double error = worst_error(&problems[0], true, false);
    ck_assert_msg(error > 1e-3 && error < 2e-2, "the error is %g", error);
    ck_assert_int_eq(gx_double_get_counters().tf32_calls, 1);
}
END_TEST

START_TEST(the_real_library_refuses_a_wrong_output_size)
{
    problem wrong = problems[0];
    wrong.y[2]++;
    ck_assert_int_eq(CUDNN_STATUS_CATEGORY(cudnnBackendFinalize(describe_operation(&wrong))),
                     CUDNN_STATUS_BAD_PARAM);
}
END_TEST

START_TEST(execution_checks_alignment_devices_and_bounds)
{
    cudnnHandle_t handle = NULL;
    assert_success(cudnnCreate(&handle));
    descriptor plan = make_plan(handle, &problems[0], false);
    float *x = new_device_memory(CAPACITY * sizeof *x);
    float *small = new_device_memory(64);
    assert_complains(execute(handle, plan, x + 1, x, small), CUDNN_STATUS_BAD_PARAM, "aligned");
    assert_success(cudaSetDevice(1));
    assert_complains(execute(handle, plan, x, x, small), CUDNN_STATUS_EXECUTION_FAILED, "current");
    ck_assert_int_eq(cudnnSetStream(handle, new_stream()), CUDNN_STATUS_BAD_PARAM_STREAM_MISMATCH);
    assert_success(cudaSetDevice(0));
    assert_success(execute(handle, plan, x, x, small));
    assert_complains(cudaDeviceSynchronize(), cudaErrorIllegalAddress, "overrun");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, convolutions_follow_the_definition);
    tcase_add_test(tests, a_tensor_core_engine_loses_precision);
    tcase_add_test(tests, the_real_library_refuses_a_wrong_output_size);
    tcase_add_test(tests, execution_checks_alignment_devices_and_bounds);
}
