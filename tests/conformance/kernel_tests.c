/* The suite's tests of kernels: their results, their table, and indices that are out of range. */
#include "conformance/kernel_tests.h"

#include "conformance/case_list.h"
#include "ops/reference/elements.h"
#include "ops/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const conformance_target *tested;

static bool has_every_word(gx_arena *arena, const char *name, const char *words)
{
    const char *spaced = gx_arena_format(arena, " %s ", name);
    char *rest = gx_arena_format(arena, "%s", words);
    for (const char *word; (word = strsep(&rest, " "));) {
        if (*word && !strstr(spaced, gx_arena_format(arena, " %s ", word))) {
            return false;
        }
    }
    return true;
}

/* Prints any difference. The case's memory goes with it. */
static bool passes(const test_rig *shared, const kernel_case *source, uint32_t turn)
{
    test_rig rig = *shared;
    rig.arena = gx_arena_new();
    ck_assert_ptr_nonnull(rig.arena);
    const char *difference = case_compare(&rig, source, turn);
    if (difference) {
        fprintf(stderr, "FAILED %s\n", difference);
    }
    gx_arena_free(rig.arena);
    return !difference;
}

/* A kernel's cases share a rig, so that what a device compiles is compiled once. */
START_TEST(kernel_matches_the_reference)
{
    const kernel_facts *kernel = &all_kernels[_i];
    const char *chosen = getenv("GX_TEST_CASES");
    test_rig rig = rig_open(tested);
    case_list list =
        case_list_of(rig.arena, kernel, tested->thorough || getenv("GX_TEST_THOROUGH"));
    unsigned dtypes_run = 0;
    int failures = 0;
    for (uint32_t i = 0; i < list.cases.count; i++) {
        loaded_case parsed = case_parse(rig.arena, &list.cases.items[i]);
        if (!rig.backend->has_kernel(kernel->name, parsed.request.output.dtype) ||
            (chosen && !has_every_word(rig.arena, parsed.name, chosen))) {
            continue;
        }
        if (chosen) {
            fprintf(stderr, "%s\n", parsed.name);
        }
        failures += !passes(&rig, parsed.source, i);
        dtypes_run |= 1U << parsed.request.output.dtype;
    }
    ck_assert_msg(failures == 0, "%d of the cases of %s failed", failures, kernel->name);
    for (gx_dtype dtype = 0; !chosen && dtype < GX_DTYPE_COUNT; dtype++) {
        ck_assert_msg(dtypes_run >> dtype & 1 ||
                          !gx_kernel_exists(tested->kind, kernel->name, dtype),
                      "no case of %s ran in %s", kernel->name, gx_dtype_name(dtype));
    }
    rig_close(&rig);
}
END_TEST

START_TEST(kernel_table_equals_the_planners)
{
    const gx_backend *backend = tested->load();
    for (size_t i = 0; i < kernel_count; i++) {
        const char *op = all_kernels[i].name;
        for (gx_dtype dtype = 0; dtype < GX_DTYPE_COUNT; dtype++) {
            ck_assert_msg(backend->has_kernel(op, dtype) ==
                              gx_kernel_exists(tested->kind, op, dtype),
                          "the tables differ on %s of %s", op, gx_dtype_name(dtype));
        }
    }
    ck_assert(!backend->has_kernel("opaque", GX_F32));
    if (tested->unload) {
        tested->unload();
    }
}
END_TEST

START_TEST(a_missing_kernel_is_an_error)
{
    test_rig rig = rig_open(tested);
    gx_tensor_type type = {GX_F32, 1, {3}};
    gx_kernel_request request = {"opaque", NULL, &type, 1, type};
    gx_kernel *kernel = NULL;
    ck_assert_int_ne(rig.backend->prepare(rig.devices[0], &request, &kernel, &test_error), GX_OK);
    ck_assert_ptr_nonnull(test_error);
    ck_assert_ptr_null(kernel);
    rig_close(&rig);
}
END_TEST

/* Each takes two floats from three. */
static const kernel_case gathers[] = {
    {"gather", "[3] i64[2] -> [2]", AXIS(0)},
    {"gather", "[3] i32[2] -> [2]", AXIS(0)},
    {"gather_elements", "[3] i64[2] -> [2]", AXIS(0)},
    {"gather_nd", "[3] i64[2 1] -> [2]", BATCH_RANK(0)},
};

static void assert_index_error(const void *output)
{
    ck_assert_ptr_null(output);
    assert_contains(gx_error_message(test_error), "index");
    test_forget_error();
}

static void check_stray_index(const test_rig *rig, const kernel_case *source, int64_t index)
{
    loaded_case loaded = case_load(rig, source);
    memcpy(loaded.inputs[0], (float[]){4, 5, 6}, 3 * sizeof(float));
    gx_whole_store(loaded.request.inputs[1].dtype, loaded.inputs[1], 0, (uint64_t)index);
    gx_whole_store(loaded.request.inputs[1].dtype, loaded.inputs[1], 1, 2);
    const float *output = case_try(rig, 0, &loaded);
    if (tested->kind == GX_DEVICE_CPU) {
        assert_index_error(output);
    } else {
        ck_assert(output && output[0] == 0 && output[1] == 6);
    }
}

START_TEST(an_index_out_of_range_fails_on_a_cpu_and_gives_zeros_on_a_gpu)
{
    /* The last two look right once they are cut to 32 bits. */
    static const int64_t strays[] = {3, -4, INT32_MAX, INT32_MIN, INT64_C(1) << 32, INT64_MIN};
    test_rig rig = rig_open(tested);
    for (size_t i = 0; i < GX_COUNT_OF(gathers); i++) {
        gx_dtype dtype = case_parse(rig.arena, &gathers[i]).request.inputs[1].dtype;
        for (size_t j = 0; j < GX_COUNT_OF(strays); j++) {
            if (rig.backend->has_kernel(gathers[i].op, GX_F32) &&
                gx_whole_wrap(dtype, (uint64_t)strays[j]) == strays[j]) {
                check_stray_index(&rig, &gathers[i], strays[j]);
            }
        }
    }
    rig_close(&rig);
}
END_TEST

START_TEST(a_scatter_out_of_range_fails_on_a_cpu_and_is_skipped_on_a_gpu)
{
    static const int64_t strays[] = {3, -4, INT64_C(1) << 32, INT64_MIN};
    static const kernel_case scatter = {"scatter_add", "[1 2 1] i64[2] -> [1 3 1]"};
    test_rig rig = rig_open(tested);
    for (size_t i = 0; i < GX_COUNT_OF(strays) && rig.backend->has_kernel(scatter.op, GX_F32);
         i++) {
        loaded_case loaded = case_load(&rig, &scatter);
        memcpy(loaded.inputs[0], (float[]){4, 5}, 2 * sizeof(float));
        memcpy(loaded.inputs[1], (int64_t[]){strays[i], 1}, 2 * sizeof(int64_t));
        const float *output = case_try(&rig, 0, &loaded);
        if (tested->kind == GX_DEVICE_CPU) {
            assert_index_error(output);
        } else {
            ck_assert(output && output[0] == 0 && output[1] == 5 && output[2] == 0);
        }
    }
    rig_close(&rig);
}
END_TEST

void add_kernel_tests(TCase *tests, const conformance_target *target)
{
    tested = target;
    tcase_add_loop_test(tests, kernel_matches_the_reference, 0, (int)kernel_count);
    tcase_add_test(tests, kernel_table_equals_the_planners);
    tcase_add_test(tests, a_missing_kernel_is_an_error);
    tcase_add_test(tests, an_index_out_of_range_fails_on_a_cpu_and_gives_zeros_on_a_gpu);
    tcase_add_test(tests, a_scatter_out_of_range_fails_on_a_cpu_and_is_skipped_on_a_gpu);
}
