/* The project's kernels under the real NVRTC, and the division that they rely on. */
#include "base/random.h"
#include "runtime/cuda/axes.h"
#include "runtime/cuda/compiler.h"
#include "support/test.h"

#include <elf.h>
#include <string.h>

#define KERNEL_ROW(name, file, arguments) {#name, #file ".cu"},

static const struct {
    const char *name;
    const char *file;
} kernels[] = {GX_KERNELS(KERNEL_ROW)};

static const int oldest_and_newest[] = {75, 120};

static bool has_code_for(const gx_file_contents *cubin, const char *kernel)
{
    char section[64];
    int length = snprintf(section, sizeof section, ".text.%s", kernel);
    return memmem(cubin->bytes, cubin->count, section, (size_t)length + 1) != NULL;
}

START_TEST(every_kernel_compiles)
{
    gx_arena *arena = gx_arena_new();
    gx_cuda_target target;
    assert_ok(gx_cuda_choose_target(oldest_and_newest[_i], &target, &test_error));
    ck_assert(target.architecture == oldest_and_newest[_i] && !target.is_ptx);
    gx_file_contents cubin;
    for (size_t i = 0; i < GX_COUNT_OF(kernels); i++) {
        if (i == 0 || strcmp(kernels[i].file, kernels[i - 1].file) != 0) {
            assert_ok(gx_cuda_compile(arena, kernels[i].file, target, &cubin, &test_error));
            ck_assert_mem_eq(cubin.bytes, ELFMAG, SELFMAG);
        }
        ck_assert_msg(has_code_for(&cubin, kernels[i].name), "%s lacks %s", kernels[i].file,
                      kernels[i].name);
    }
    gx_arena_free(arena);
}
END_TEST

START_TEST(an_unknown_gpu_gets_ptx_for_the_one_before)
{
    gx_cuda_target target;
    assert_ok(gx_cuda_choose_target(99, &target, &test_error));
    ck_assert(target.architecture == 90 && target.is_ptx);
    ck_assert_uint_ne(gx_cuda_compile_key("lines.cu", target),
                      gx_cuda_compile_key("lines.cu", (gx_cuda_target){90, false}));
}
END_TEST

START_TEST(a_failed_compilation_quotes_the_compiler)
{
    gx_arena *arena = gx_arena_new();
    gx_file_contents cubin;
    assert_fails(gx_cuda_compile(arena, "absent.cu", (gx_cuda_target){80}, &cubin, &test_error),
                 GX_FAILED, "absent.cu");
    gx_arena_free(arena);
}
END_TEST

static void check_quotient(uint64_t number, uint64_t value)
{
    __extension__ typedef unsigned __int128 double_word;
    gx_divisor divisor = gx_divisor_of((int64_t)value);
    uint64_t high = (uint64_t)((double_word)number * divisor.multiplier >> 64);
    ck_assert_uint_eq((number + high) >> divisor.shift, number / value);
}

/* No test can afford a tensor large enough to show this through a kernel. */
START_TEST(divisors_are_exact_far_beyond_32_bits)
{
    gx_random random = {1};
    for (int bits = 0; bits <= 50; bits++) {
        uint64_t power = UINT64_C(1) << bits;
        const uint64_t values[] = {power, power + 1, 2 * power - 1,
                                   power + gx_random_next(&random) % power};
        for (size_t i = 0; i < GX_COUNT_OF(values); i++) {
            uint64_t last_multiple = INT64_MAX / values[i] * values[i];
            check_quotient(values[i] - 1, values[i]);
            check_quotient(values[i], values[i]);
            check_quotient(last_multiple - 1, values[i]);
            check_quotient(last_multiple, values[i]);
            check_quotient(gx_random_next(&random) >> 1, values[i]);
        }
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_kernel_compiles, 0, GX_COUNT_OF(oldest_and_newest));
    tcase_add_test(tests, an_unknown_gpu_gets_ptx_for_the_one_before);
    tcase_add_test(tests, a_failed_compilation_quotes_the_compiler);
    tcase_add_test(tests, divisors_are_exact_far_beyond_32_bits);
}
