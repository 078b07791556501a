/* What the CUDA module does when cuBLASLt or cuDNN turns work down, on the double. */
#include "cuda/on_double.h"

#include <cudnn.h>
#include <dlfcn.h>
#include <string.h>

static const kernel_case fallbacks[] = {
    {"linear", "[2 3 5] [7 5] [7] -> [2 3 7]", .activation = "relu", .adds_residual = true},
    {"gemm", "[7 5] [3 7] [5 1] -> [5 3]", GEMM(0.5F, 2, true, true)},
    {"matmul", "[2 1 5 7] [3 7 9] -> [2 3 5 9]"},
    {"conv", "[2 6 7 7] [9 2 3 3] [9] -> [2 9 4 4]", CONV(SQUARE(3, 2, 1), 3)},
    {"conv", "[2 6 7 7] [9 2 3 3] [9] -> [2 9 4 4]", CONV(SQUARE(3, 2, 1), 3),
     .channels_last = true},
    {"conv", "[1 8 5 5] [8 8 3 3] [8] -> [1 8 5 5]", CONV(SQUARE(3, 1, 1), 1),
     .activation = "relu"},
    {"conv", "[2 3 17] [5 3 4] -> [2 5 7]", CONV({1, {4}, {2}, {2}, {2}, {1}}, 1)},
    {"conv", "[1 4 5 6 7] [6 2 2 3 2] -> [1 6 5 3 5]",
     CONV({3, {2, 3, 2}, {1, 2, 1}, {1, 1, 2}, {1, 1, 0}, {0, 1, 0}}, 2)},
    {"conv_input_gradient", "[2 9 4 4] [9 2 3 3] -> [2 6 8 7]", CONV(SQUARE(3, 2, 1), 3)},
    {"conv_weight_gradient", "[3 9 4 4] [3 6 8 7] -> [9 2 3 3]", CONV(SQUARE(3, 2, 1), 3)},
    {"conv_input_gradient", "[2 9 4 4] [9 2 3 3] -> [2 6 8 7]", CONV(SQUARE(3, 2, 1), 3),
     .channels_last = true},
    {"conv_weight_gradient", "[3 9 4 4] [3 6 8 7] -> [9 2 3 3]", CONV(SQUARE(3, 2, 1), 3),
     .channels_last = true},
    {"conv_input_gradient", "[1 6 5 3 5] [6 2 2 3 2] -> [1 4 5 6 7]",
     CONV({3, {2, 3, 2}, {1, 2, 1}, {1, 1, 2}, {1, 1, 0}, {0, 1, 0}}, 2)},
    {"conv_weight_gradient", "[1 6 5 3 5] [1 4 5 6 7] -> [6 2 2 3 2]",
     CONV({3, {2, 3, 2}, {1, 2, 1}, {1, 1, 2}, {1, 1, 0}, {0, 1, 0}}, 2)},
};

/* Run 0 is offered no engines. Run 1 has bf16 on Turing. */
START_TEST(what_the_libraries_turn_down_still_runs)
{
    gx_double_config config = gx_double_defaults();
    config.offers_no_engines = _i == 0;
    config.architecture[0] = _i == 0 ? 80 : 75;
    gx_double_reset(&config);
    test_rig rig = rig_open(&double_target);
    for (size_t i = 0; i < GX_COUNT_OF(fallbacks); i++) {
        kernel_case source = fallbacks[i];
        source.dtype = _i == 0 ? GX_F32 : GX_BF16;
        ck_assert_msg(matches_reference(&rig, &source), "case %zu", i);
    }
    ck_assert_int_eq(gx_double_get_counters().convolutions[0], 0);
    ck_assert_int_eq(gx_double_get_counters().gemms[0] > 0, _i == 0);
    rig_close(&rig);
}
END_TEST

/* The module's calls come here before the double. The one that ends the countdown is refused. */
static struct {
    int countdown;
    cudnnStatus_t status;
} refusal;

__attribute__((visibility("default"))) cudnnStatus_t
cudnnBackendFinalize(cudnnBackendDescriptor_t descriptor)
{
    cudnnStatus_t (*next)(cudnnBackendDescriptor_t);
    void *address = dlsym(RTLD_NEXT, __func__);
    memcpy(&next, &address, sizeof address);
    return --refusal.countdown == 0 ? refusal.status : next(descriptor);
}

START_TEST(a_convolution_that_cudnn_will_not_describe_still_runs)
{
    /* Three tensors, the window, the operation and the graph. */
    const int descriptors = 6;
    const kernel_case small = {"conv", "[1 2 4 4] [3 2 3 3] -> [1 3 4 4]",
                               CONV(SQUARE(3, 1, 1), 1)};
    test_rig rig = rig_open(&double_target);
    refusal.status = CUDNN_STATUS_NOT_SUPPORTED_SHAPE;
    for (int call = 1; call <= descriptors; call++) {
        refusal.countdown = call;
        ck_assert(matches_reference(&rig, &small));
    }
    ck_assert_int_eq(gx_double_get_counters().convolutions[0], 0);
    refusal.status = CUDNN_STATUS_BAD_PARAM;
    refusal.countdown = 1;
    assert_fails(try_to_prepare(&rig, &small), GX_FAILED, "CUDNN_STATUS_BAD_PARAM");
    rig_close(&rig);
}
END_TEST

void add_tests(TCase *tests)
{
    cuda_module();
    tcase_add_loop_test(tests, what_the_libraries_turn_down_still_runs, 0, 2);
    tcase_add_test(tests, a_convolution_that_cudnn_will_not_describe_still_runs);
}
