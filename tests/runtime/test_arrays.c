/* Inputs from memory and outputs with their shapes, through the public API. */
#include "base/arena.h"
#include "support/test.h"

#include <gpu-exec/runtime.h>

#include <string.h>

static const char product[] = "nodes:\n"
                              "  - {name: x, op: input, shape: [1, 2]}\n"
                              "  - {name: w, op: weight, shape: [2, 2]}\n"
                              "  - {name: y, op: matmul, inputs: [x, w]}\n";
static const int64_t row[] = {1, 2};
static const int64_t square[] = {2, 2};

static gx_graph *graph;
static gx_machine *machine;
static gx_schedule *schedule;
static gx_run *run;

static gx_status run_with(const char *text, const gx_named_array *arrays, size_t count)
{
    gx_graph_options loading = {.size = sizeof loading, .arrays = arrays, .array_count = count};
    gx_discover_options finding = {sizeof finding, .backend = GX_BACKEND_CPU,
                                   .probe = GX_PROBE_NEVER};
    gx_run_options running = {.size = sizeof running, .arrays = arrays, .array_count = count};
    GX_TRY(gx_graph_parse("graph", text, strlen(text), &loading, &graph, &test_error));
    assert_ok(gx_machine_discover(&finding, &machine, &test_error));
    assert_ok(gx_place(graph, machine, NULL, &schedule, &test_error));
    return gx_run_schedule(schedule, &running, &run, &test_error);
}

static void free_all(void)
{
    gx_run_free(run);
    gx_schedule_free(schedule);
    gx_machine_free(machine);
    gx_graph_free(graph);
    run = NULL;
    schedule = NULL;
    machine = NULL;
    graph = NULL;
}

START_TEST(arrays_are_borrowed_or_converted)
{
    const gx_named_array arrays[] = {
        {"x", "float32", 2, row, (const float[]){5, 6}},
        {"w", "int8", 2, square, (const int8_t[]){1, -2, 3, 4}},
    };
    assert_ok(run_with(product, arrays, 2));
    gx_named_array y;
    ck_assert(gx_run_output_array(run, 0, &y));
    ck_assert_str_eq(y.name, "y");
    ck_assert_str_eq(y.dtype, "float32");
    ck_assert(y.rank == 2 && y.shape[0] == 1 && y.shape[1] == 2);
    const float *values = y.data;
    ck_assert(values[0] == 23 && values[1] == 14);
    ck_assert(!gx_run_output_array(run, 1, &y));
    free_all();
}
END_TEST

START_TEST(an_array_decides_a_shape)
{
    static const char reshaped[] = "nodes:\n"
                                   "  - {name: x, op: input, shape: [6]}\n"
                                   "  - {name: s, op: input, shape: [2], dtype: i64}\n"
                                   "  - {name: y, op: reshape, inputs: [x, s]}\n";
    const gx_named_array sizes = {"s", "int64", 1, &square[0], (const int64_t[]){3, 2}};
    assert_ok(run_with(reshaped, &sizes, 1));
    gx_named_array y;
    ck_assert(gx_run_output_array(run, 0, &y));
    ck_assert(y.rank == 2 && y.shape[0] == 3 && y.shape[1] == 2);
    free_all();
}
END_TEST

static const double too_large[] = {1, 1e300};
static const int64_t negative[] = {1, -2};
static const int64_t vast[] = {INT64_MAX, INT64_MAX};
static const struct {
    gx_named_array array;
    const char *words;
} refusals[] = {
    {{"q", "float64", 2, row, too_large}, "'q'"},
    {{NULL, "float64", 2, row, too_large}, "''"},
    {{"y", "float64", 2, row, too_large}, "not an input or a weight"},
    {{"x", "float64", 2, row, too_large}, "the array for 'x': element 1"},
    {{"x", "complex64", 2, row, too_large}, "'complex64'"},
    {{"x", NULL, 2, row, too_large}, "its type"},
    {{"x", "float32", 1, row, too_large}, "but 'x' needs [1, 2]"},
    {{"x", "float32", 9, row, too_large}, "9 axes"},
    {{"x", "float32", 2, NULL, too_large}, "no shape"},
    {{"x", "float32", 2, negative, too_large}, "negative"},
    {{"x", "float32", 2, vast, too_large}, "too large"},
    {{"x", "float32", 2, row, NULL}, "no data"},
};

START_TEST(a_wrong_array_is_refused)
{
    assert_fails(run_with(product, &refusals[_i].array, 1), GX_INVALID, refusals[_i].words);
    free_all();
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, arrays_are_borrowed_or_converted);
    tcase_add_test(tests, an_array_decides_a_shape);
    tcase_add_loop_test(tests, a_wrong_array_is_refused, 0, GX_COUNT_OF(refusals));
}
