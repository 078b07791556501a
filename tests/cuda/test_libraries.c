/* How the CUDA module uses cuBLAS and cuDNN, on the double: precision, handles and workspace. */
#include "cuda/on_double.h"

#include <cuda_runtime_api.h>

enum {
    MIB = 1 << 20,
    LAUNCHES_IN_A_CHECK = 2
};

/* The convolution is large enough for cuDNN to prefer tensor cores, which need a workspace. */
static const kernel_case products[] = {
    {"matmul", "[64 64] [64 64] -> [64 64]"},
    {"conv", "[2 64 14 14] [64 64 3 3] -> [2 64 14 14]", CONV(SQUARE(3, 1, 1), 1)},
    {"linear", "[64 64] [64 64] [64] -> [64 64]"},
};
static const kernel_case *const matmul = &products[0];
static const kernel_case *const conv = &products[1];

static int64_t bytes_in_use(void)
{
    size_t free_bytes;
    size_t total_bytes;
    ck_assert_int_eq(cudaSetDevice(0), cudaSuccess);
    ck_assert_int_eq(cudaMemGetInfo(&free_bytes, &total_bytes), cudaSuccess);
    return (int64_t)(total_bytes - free_bytes);
}

START_TEST(tf32_is_off_by_default)
{
    test_rig rig = rig_open(&double_target);
    ck_assert(matches_reference(&rig, &products[_i]));
    ck_assert_int_eq(gx_double_get_counters().tf32_calls, 0);
    rig_close(&rig);
}
END_TEST

START_TEST(tf32_is_used_when_allowed)
{
    double_setup.allow_tf32 = true;
    test_rig rig = rig_open(&double_target);
    ck_assert(!matches_reference(&rig, &products[_i]));
    ck_assert_int_gt(gx_double_get_counters().tf32_calls, 0);
    rig_close(&rig);
}
END_TEST

START_TEST(sixteen_bit_types_use_tensor_cores_and_sum_in_f32)
{
    test_rig rig = rig_open(&double_target);
    for (size_t i = 0; i < GX_COUNT_OF(products); i++) {
        kernel_case source = products[i];
        source.dtype = _i == 0 ? GX_F16 : GX_BF16;
        source.channels_last = &products[i] == conv;
        ck_assert(matches_reference(&rig, &source));
    }
    gx_double_counters counters = gx_double_get_counters();
    ck_assert_int_eq(counters.kernel_launches[0], 0);
    ck_assert_int_gt(counters.tensor_core_convolutions, 0);
    ck_assert_int_eq(counters.narrow_sums, 0);
    rig_close(&rig);
}
END_TEST

/* Of our own kernels, in one launch of the case. */
static long own_launches(const test_rig *rig, const kernel_case *source)
{
    long before = gx_double_get_counters().kernel_launches[0];
    ck_assert(matches_reference(rig, source));
    return (gx_double_get_counters().kernel_launches[0] - before) / LAUNCHES_IN_A_CHECK;
}

START_TEST(an_epilogue_takes_one_kernel_or_none)
{
    test_rig rig = rig_open(&double_target);
    kernel_case layer = {"linear", "[2 3 5] [7 5] [7] -> [2 3 7]", .activation = "relu",
                         .adds_residual = true};
    ck_assert_int_eq(own_launches(&rig, &layer), 0);
    layer.activation = "gelu";
    ck_assert_int_eq(own_launches(&rig, &layer), 1);
    kernel_case block = {"conv",
                         "[2 8 5 5] [8 8 3 3] [8] -> [2 8 5 5]",
                         CONV(SQUARE(3, 1, 1), 1),
                         .activation = "relu",
                         .adds_residual = true,
                         .channels_last = true};
    ck_assert_int_eq(own_launches(&rig, &block), 0);
    block.activation = "gelu";
    ck_assert_int_eq(own_launches(&rig, &block), 1);
    /* As long as a row, but a column. */
    kernel_case square = {"gemm", "[5 3] [3 5] [5 1] -> [5 5]", GEMM(1, 1)};
    ck_assert_int_eq(own_launches(&rig, &square), 1);
    rig_close(&rig);
}
END_TEST

START_TEST(cudnn_takes_a_convolutions_gradients)
{
    kernel_case gradients[] = {
        {"conv_input_gradient", "[2 16 6 6] [16 8 3 3] -> [2 8 12 12]", CONV(SQUARE(3, 2, 1), 1)},
        {"conv_weight_gradient", "[2 16 6 6] [2 8 12 12] -> [16 8 3 3]", CONV(SQUARE(3, 2, 1), 1)},
    };
    test_rig rig = rig_open(&double_target);
    for (size_t i = 0; i < GX_COUNT_OF(gradients); i++) {
        ck_assert_int_eq(own_launches(&rig, &gradients[i]), 0);
        gradients[i].dtype = GX_BF16;
        gradients[i].channels_last = true;
        ck_assert_int_eq(own_launches(&rig, &gradients[i]), 0);
    }
    ck_assert_int_eq(gx_double_get_counters().tf32_calls, 0);
    rig_close(&rig);
}
END_TEST

START_TEST(a_library_starts_only_when_a_kernel_needs_it)
{
    test_rig rig = rig_open(&double_target);
    ck_assert_int_eq(gx_double_get_live().libraries, 0);
    assert_ok(try_to_prepare(&rig, &(kernel_case){"relu", "[3] -> [3]"}));
    assert_ok(try_to_prepare(&rig, &(kernel_case){"relu", "[5] -> [5]"}));
    ck_assert_int_eq(gx_double_get_live().libraries, 1);
    ck_assert_int_eq(gx_double_get_live().cublas_handles, 0);
    ck_assert_int_eq(bytes_in_use(), 0);
    for (int i = 0; i < 2; i++) {
        assert_ok(try_to_prepare(&rig, matmul));
    }
    ck_assert_int_eq(gx_double_get_live().cublas_handles, 1);
    ck_assert_int_eq(gx_double_get_live().cudnn_handles, 0);
    for (int i = 0; i < 2; i++) {
        assert_ok(try_to_prepare(&rig, conv));
    }
    ck_assert_int_eq(gx_double_get_live().cudnn_handles, 1);
    rig_close(&rig);
}
END_TEST

static int64_t workspace_taken(const kernel_case *source, int64_t limit_bytes)
{
    double_setup.workspace_bytes = limit_bytes;
    test_rig rig = rig_open(&double_target);
    assert_ok(try_to_prepare(&rig, source));
    int64_t taken = bytes_in_use();
    loaded_case loaded = case_load(&rig, source);
    case_run(&rig, 0, &loaded);
    ck_assert_msg(bytes_in_use() == taken, "a launch allocated memory");
    rig_close(&rig);
    return taken;
}

START_TEST(the_workspace_is_what_is_needed_and_within_the_limit)
{
    double_setup.allow_tf32 = true;
    int64_t wanted = workspace_taken(&products[_i], AMPLE_WORKSPACE_BYTES);
    ck_assert_int_gt(wanted, 0);
    ck_assert_int_le(wanted, AMPLE_WORKSPACE_BYTES / 8);
    ck_assert_int_lt(workspace_taken(&products[_i], wanted - 1), wanted);
    ck_assert_int_eq(workspace_taken(&products[_i], 0), 0);
}
END_TEST

/* A second launch joins the parts. */
START_TEST(a_long_sum_is_cut_into_as_many_parts_as_the_workspace_holds)
{
    const kernel_case moments = {"channel_moments", "[2100 3] -> f32[2 3]"};
    int64_t wanted = workspace_taken(&moments, AMPLE_WORKSPACE_BYTES);
    int64_t taken = workspace_taken(&moments, wanted - 1);
    ck_assert(taken > 0 && taken < wanted);
    for (int launches = 1; launches <= 2; launches++) {
        double_setup.workspace_bytes = launches == 1 ? 0 : taken;
        test_rig rig = rig_open(&double_target);
        ck_assert_int_eq(own_launches(&rig, &moments), launches);
        rig_close(&rig);
    }
}
END_TEST

/* Run 0 has room for the larger workspace, which moves. Run 1 does not. */
START_TEST(a_prepared_kernel_outlives_the_growth_of_the_workspace)
{
    gx_double_config config = gx_double_defaults();
    config.memory_bytes = (size_t)(_i == 0 ? 5 : 3) * MIB;
    gx_double_reset(&config);
    double_setup.allow_tf32 = true;
    test_rig rig = rig_open(&double_target);
    loaded_case loaded = case_load(&rig, conv);
    gx_kernel *kernel;
    assert_ok(rig.backend->prepare(rig.devices[0], &loaded.request, &kernel, &test_error));
    ck_assert_int_gt(bytes_in_use(), 0);
    size_t bytes = (size_t)gx_tensor_bytes(&loaded.request.inputs[1]);
    guarded_buffer input = rig_allocate(&rig, 0, bytes);
    guarded_buffer output = rig_allocate(&rig, 0, bytes);
    const void *inputs[] = {input.data, input.data};
    assert_ok(rig.backend->launch(kernel, rig.streams[0], inputs, output.data, &test_error));
    assert_ok(rig.backend->streams->finish_stream(rig.streams[0], &test_error));

    if (_i == 0) {
        assert_ok(try_to_prepare(&rig, matmul));
    } else {
        assert_fails(try_to_prepare(&rig, matmul), GX_FAILED, "workspace: out of memory");
    }
    assert_ok(rig.backend->launch(kernel, rig.streams[0], inputs, output.data, &test_error));
    assert_ok(rig.backend->streams->finish_stream(rig.streams[0], &test_error));
    rig.backend->destroy_kernel(kernel);
    rig_release(&rig, &input);
    rig_release(&rig, &output);
    rig_close(&rig);
}
END_TEST

/* So that a step can be captured. Each of these calls in turn fails if it is made. */
START_TEST(a_launch_allocates_loads_and_waits_for_nothing)
{
    static const char *const forbidden[] = {"cudaMalloc",
                                            "cudaFree",
                                            "cudaStreamSynchronize",
                                            "cudaLibraryLoadData",
                                            "cudaFuncGetAttributes",
                                            "cublasCreate",
                                            "cublasLtMatmulAlgoGetHeuristic",
                                            "cudnnCreate",
                                            "cudnnBackendCreateDescriptor"};
    static const kernel_case own = {"channel_moments", "[2100 3] -> f32[2 3]"};
    const size_t bytes = 256 << 10;
    test_rig rig = rig_open(&double_target);
    loaded_case parsed =
        case_parse(rig.arena, _i < (int)GX_COUNT_OF(products) ? &products[_i] : &own);
    guarded_buffer input = rig_allocate(&rig, 0, bytes);
    guarded_buffer output = rig_allocate(&rig, 0, bytes);
    const void *inputs[] = {input.data, input.data, input.data};
    for (size_t i = 0; i < GX_COUNT_OF(forbidden); i++) {
        gx_kernel *kernel;
        assert_ok(rig.backend->prepare(rig.devices[0], &parsed.request, &kernel, &test_error));
        assert_ok(rig.backend->bind(kernel, inputs, output.data, &test_error));
        gx_double_fail(forbidden[i], 1);
        assert_ok(rig.backend->launch(kernel, rig.streams[0], inputs, output.data, &test_error));
        gx_double_fail(NULL, 0);
        assert_ok(rig.backend->streams->finish_stream(rig.streams[0], &test_error));
        rig.backend->destroy_kernel(kernel);
    }
    ck_assert_int_eq(gx_double_get_counters().injected_failures, 0);
    rig_release(&rig, &input);
    rig_release(&rig, &output);
    rig_close(&rig);
}
END_TEST

START_TEST(a_batch_takes_as_few_calls_as_its_shape_allows)
{
    static const struct {
        const char *shapes;
        long calls;
    } batches[] = {
        {"[4 5 2 3] [3 2] -> [4 5 2 2]", 1},
        {"[4 5 2 3] [4 5 3 2] -> [4 5 2 2]", 1},
        {"[4 5 2 3] [4 1 3 2] -> [4 5 2 2]", 1},
        {"[7 1 2 3] [1 2 3 2] -> [7 2 2 2]", 2},
    };
    test_rig rig = rig_open(&double_target);
    for (size_t i = 0; i < GX_COUNT_OF(batches); i++) {
        long before = gx_double_get_counters().gemms[0];
        ck_assert(matches_reference(&rig, &(kernel_case){"matmul", batches[i].shapes}));
        ck_assert_int_eq(gx_double_get_counters().gemms[0] - before,
                         LAUNCHES_IN_A_CHECK * batches[i].calls);
    }
    rig_close(&rig);
}
END_TEST

START_TEST(a_dimension_beyond_cublas_is_a_clear_error)
{
    const int64_t huge = INT64_C(1) << 31;
    const gx_tensor_type inputs[] = {{GX_F32, 2, {1, huge}}, {GX_F32, 2, {huge, 1}}};
    const gx_kernel_request request = {"matmul", NULL, inputs, 2, {GX_F32, 2, {1, 1}}};
    test_rig rig = rig_open(&double_target);
    gx_kernel *kernel;
    assert_fails(rig.backend->prepare(rig.devices[0], &request, &kernel, &test_error), GX_INVALID,
                 "a dimension of 2147483648 is too large for cuBLAS");
    rig_close(&rig);
}
END_TEST

void add_tests(TCase *tests)
{
    cuda_module();
    tcase_add_loop_test(tests, tf32_is_off_by_default, 0, GX_COUNT_OF(products));
    tcase_add_loop_test(tests, tf32_is_used_when_allowed, 0, GX_COUNT_OF(products));
    tcase_add_loop_test(tests, sixteen_bit_types_use_tensor_cores_and_sum_in_f32, 0, 2);
    tcase_add_test(tests, an_epilogue_takes_one_kernel_or_none);
    tcase_add_test(tests, cudnn_takes_a_convolutions_gradients);
    tcase_add_test(tests, a_library_starts_only_when_a_kernel_needs_it);
    tcase_add_loop_test(tests, the_workspace_is_what_is_needed_and_within_the_limit, 0,
                        GX_COUNT_OF(products));
    tcase_add_test(tests, a_long_sum_is_cut_into_as_many_parts_as_the_workspace_holds);
    tcase_add_loop_test(tests, a_prepared_kernel_outlives_the_growth_of_the_workspace, 0, 2);
    tcase_add_loop_test(tests, a_launch_allocates_loads_and_waits_for_nothing, 0,
                        GX_COUNT_OF(products) + 1);
    tcase_add_test(tests, a_batch_takes_as_few_calls_as_its_shape_allows);
    tcase_add_test(tests, a_dimension_beyond_cublas_is_a_clear_error);
}
