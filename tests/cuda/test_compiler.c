/* The project's kernels under the real NVRTC, and the division that they rely on. */
#include "base/random.h"
#include "runtime/cuda/axes.h"
#include "runtime/cuda/compiler.h"
#include "runtime/cuda/formula_program.h"
#include "support/test.h"

#include <string.h>

static const char *text_of_scaling(gx_arena *arena, gx_tensor_type type, double factor)
{
    const gx_term terms[] = {
        {GX_TERM_OPERAND}, {GX_TERM_NUMBER, .number = factor}, {GX_TERM_MUL, .arguments = {0, 1}}};
    const gx_cuda_formula job = {{terms, 3}, &(gx_cuda_formula_operand){type}, 1, type};
    gx_cuda_program program;
    gx_formula_arguments arguments;
    assert_ok(gx_cuda_write_formula(arena, &job, &program, &arguments));
    return program.text;
}

START_TEST(formulas_that_differ_in_sizes_and_numbers_share_a_program)
{
    gx_arena *arena = gx_arena_new();
    ck_assert_str_eq(
        text_of_scaling(arena, (gx_tensor_type){GX_F32, 1, {8}}, 2),
        text_of_scaling(arena, (gx_tensor_type){GX_F32, 3, {4, 1, INT64_C(1) << 33}}, 7));
    gx_arena_free(arena);
}
END_TEST

/* Such loads may miss a store to the same bytes, which the double would never show. */
START_TEST(a_formula_loads_nothing_through_the_read_only_cache)
{
    gx_arena *arena = gx_arena_new();
    const char *text = text_of_scaling(arena, (gx_tensor_type){GX_F32, 1, {8}}, 2);
    gx_file_contents ptx;
    assert_ok(gx_cuda_compile(arena, text, (gx_cuda_target){80, true}, &ptx, &test_error));
    assert_contains(ptx.bytes, "ld.global");
    ck_assert(!test_contains(ptx.bytes, ".nc"));
    gx_arena_free(arena);
}
END_TEST

START_TEST(an_unknown_gpu_gets_ptx_for_the_one_before)
{
    gx_cuda_target target;
    assert_ok(gx_cuda_choose_target(99, &target, &test_error));
    ck_assert(target.architecture == 90 && target.is_ptx);
    ck_assert_uint_ne(gx_cuda_compile_key("", target),
                      gx_cuda_compile_key("", (gx_cuda_target){90, false}));
}
END_TEST

START_TEST(a_failed_compilation_quotes_the_compiler)
{
    gx_arena *arena = gx_arena_new();
    gx_file_contents cubin;
    assert_fails(
        gx_cuda_compile(arena, "#include \"absent.cu\"", (gx_cuda_target){80}, &cubin, &test_error),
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
    tcase_add_test(tests, formulas_that_differ_in_sizes_and_numbers_share_a_program);
    tcase_add_test(tests, a_formula_loads_nothing_through_the_read_only_cache);
    tcase_add_test(tests, an_unknown_gpu_gets_ptx_for_the_one_before);
    tcase_add_test(tests, a_failed_compilation_quotes_the_compiler);
    tcase_add_test(tests, divisors_are_exact_far_beyond_32_bits);
}
