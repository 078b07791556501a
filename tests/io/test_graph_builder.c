/* Graphs made in memory: they mean what their files mean, and mistakes are named. */
#include "base/numbers.h"
#include "support/fixtures.h"

#include <gpu-exec/builder.h>

#include <math.h>
#include <stdlib.h>

static const char machine_text[] =
    "devices:\n"
    "- {name: cpu0, flops: 1GFLOP/s, memory_bandwidth: 1GB/s}\n"
    "- {name: gpu0, model: V100}\n"
    "- {name: gpu1, flops: 1TFLOP/s, memory_bandwidth: 100GB/s}\n"
    "links: [{between: [cpu0, gpu0], bandwidth: 1GB/s}, {between: [cpu0, gpu1], bandwidth: 2GB/s}]";

static const char every_key[] =
    "name: every-key\n"
    "nodes:\n"
    "- {name: last, op: opaque, time: 0, inputs: [moe, 'mix:1', moe], output_bytes: 64,\n"
    "   colocate: pair}\n"
    "- {name: x, op: input, shape: [3001], dtype: bool}\n"
    "- {name: w, op: weight, shape: [7000], dtype: bool, only_on: gpu}\n"
    "- {name: enc, op: opaque, inputs: [x, w], time: 3ms, output_bytes: 4000, weight_bytes: 1MB,\n"
    "   flops: 5, bytes: 6, device: 'cuda:1'}\n"
    "- {name: mix, op: opaque, inputs: enc, time: {gpu: 16ms, V100: 14us, cpu0: 1ms},\n"
    "   outputs: {left: 1000, right: 2000}}\n"
    "- {name: moe, op: opaque, inputs: 'mix:left', flops: 2GFLOP, bytes: 300MB, output_bytes: 8,\n"
    "   only_on: [cpu, gpu1], colocate: pair}\n"
    "outputs: [last, 'mix:right']\n";

static gx_graph_draft *draft_every_key(void)
{
    gx_graph_draft *draft = gx_graph_draft_new("every-key");
    gx_graph_draft_op(draft, "last", 0, 64);
    gx_graph_draft_edge(draft, "moe", "last");
    gx_graph_draft_edge(draft, "mix:1", "last");
    gx_graph_draft_edge(draft, "moe", "last");
    gx_graph_draft_input(draft, "x", 3001);
    gx_graph_draft_weight(draft, "w", 7000);
    gx_graph_draft_only_on(draft, "w", "gpu");
    gx_graph_draft_op(draft, "enc", 3000000, 4000);
    gx_graph_draft_edge(draft, "x", "enc");
    gx_graph_draft_edge(draft, "w", "enc");
    gx_graph_draft_weight_bytes(draft, "enc", 1000000);
    gx_graph_draft_work(draft, "enc", 5, 6);
    gx_graph_draft_device(draft, "enc", "cuda:1");
    gx_graph_draft_op(draft, "mix", GX_NO_TIME, 0);
    gx_graph_draft_edge(draft, "enc", "mix");
    gx_graph_draft_time(draft, "mix", "gpu", 16000000);
    gx_graph_draft_time(draft, "mix", "V100", 14000);
    gx_graph_draft_time(draft, "mix", "cpu0", 1000000);
    gx_graph_draft_named_output(draft, "mix", "left", 1000);
    gx_graph_draft_named_output(draft, "mix", "right", 2000);
    gx_graph_draft_op(draft, "moe", GX_NO_TIME, 8);
    gx_graph_draft_edge(draft, "mix:left", "moe");
    gx_graph_draft_work(draft, "moe", 2e9, 300000000);
    gx_graph_draft_only_on(draft, "moe", "cpu");
    gx_graph_draft_only_on(draft, "moe", "gpu1");
    gx_graph_draft_colocate(draft, "moe", "pair");
    gx_graph_draft_colocate(draft, "last", "pair");
    gx_graph_draft_result(draft, "last");
    gx_graph_draft_result(draft, "mix:right");
    return draft;
}

/* What `check` shows of the graph, and then what `place` does under any `policy`. */
static const char *shown(const gx_graph *graph, gx_format format, const char *policy)
{
    char *text;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    assert_ok(gx_graph_write(graph, format, stream, &test_error));
    if (policy) {
        gx_schedule *schedule = fixture_place(graph, fixture_machine(machine_text), policy);
        assert_ok(gx_schedule_write(schedule, format, stream, &test_error));
    }
    fclose(stream);
    const char *kept = fixture_text("%s", text);
    free(text);
    return kept;
}

static const gx_graph *finish(gx_graph_draft *draft)
{
    gx_graph *graph;
    assert_ok(gx_graph_draft_finish(draft, &graph, &test_error));
    return fixture_keep_graph(graph);
}

START_TEST(a_draft_gives_the_plans_that_its_file_does)
{
    const gx_graph *built = finish(draft_every_key());
    const gx_graph *read = fixture_graph(every_key);
    for (size_t i = 0; gx_policy_name(i); i++) {
        assert_same_text(shown(built, GX_FORMAT_JSON, gx_policy_name(i)),
                         shown(read, GX_FORMAT_JSON, gx_policy_name(i)));
    }
}
END_TEST

START_TEST(a_draft_trains_as_its_file_does)
{
    gx_graph_draft *draft = gx_graph_draft_new("learner");
    gx_graph_draft_train(draft, "loss", "head");
    gx_graph_draft_train(draft, "optimizer", "adam");
    gx_graph_draft_op(draft, "body", 3000000, 4000);
    gx_graph_draft_weight_bytes(draft, "body", 1000000);
    gx_graph_draft_backward_time(draft, "body", "gpu", 11000000);
    gx_graph_draft_op(draft, "head", 1000000, 0);
    gx_graph_draft_edge(draft, "body", "head");
    const gx_graph *read = fixture_graph(
        "name: learner\n"
        "train: {loss: head, optimizer: adam}\n"
        "nodes:\n"
        "- {name: body, op: opaque, time: 3ms, backward_time: {gpu: 11ms}, output_bytes: 4000,\n"
        "   weight_bytes: 1MB}\n"
        "- {name: head, op: opaque, inputs: body, time: 1ms}\n");
    assert_same_text(shown(finish(draft), GX_FORMAT_JSON, "first"),
                     shown(read, GX_FORMAT_JSON, "first"));

    gx_graph *graph;
    draft = gx_graph_draft_new(NULL);
    gx_graph_draft_train(draft, "optimiser", "adam");
    assert_fails(gx_graph_draft_finish(draft, &graph, &test_error), GX_INVALID, "'optimizer'");
}
END_TEST

START_TEST(nodes_are_renumbered_and_found_by_name)
{
    char name[] = "late";
    gx_graph_draft *draft = gx_graph_draft_new(NULL);
    gx_graph_draft_op(draft, name, 1, 0);
    name[0] = 'g';
    gx_graph_draft_edge(draft, name, "late");
    gx_graph_draft_op(draft, name, 1, 0);
    name[0] = 'm';
    const gx_graph *graph = finish(draft);
    ck_assert_uint_eq(gx_graph_find_node(graph, "gate"), 0);
    ck_assert_uint_eq(gx_graph_find_node(graph, "late"), 1);
    ck_assert_uint_eq(gx_graph_find_node(graph, "mate"), GX_NO_INDEX);
    ck_assert_uint_eq(gx_graph_find_node(graph, NULL), GX_NO_INDEX);
}
END_TEST

static const gx_graph *one_op(int64_t ns)
{
    gx_graph_draft *draft = gx_graph_draft_new(NULL);
    gx_graph_draft_op(draft, "a", ns, 0);
    return finish(draft);
}

START_TEST(no_cost_is_not_a_cost_of_zero)
{
    const gx_machine *machine = fixture_machine("devices: [{name: gpu0, model: V100}]");
    ck_assert_int_eq(gx_schedule_predicted_ns(fixture_place(one_op(0), machine, "auto")), 0);

    const gx_graph *uncosted = one_op(GX_NO_TIME);
    const gx_node *node = node_named(uncosted, "a");
    ck_assert(node->time_count == 1 && !node->times[0].name.text && node->times[0].amount == -1);
    assert_contains(shown(uncosted, GX_FORMAT_TEXT, NULL), "graph is valid: 1 op");
    assert_contains(shown(uncosted, GX_FORMAT_JSON, NULL), "\"flops\": 0.0, \"bytes\": 0");
    gx_schedule *schedule;
    assert_fails(gx_place(uncosted, machine, NULL, &schedule, &test_error), GX_INVALID,
                 "no device can run 'a'");
}
END_TEST

/* A sound draft, with the input x and the ops `timed`, of one time and size, and `open`, of none.
 */
static gx_graph_draft *begin(void)
{
    gx_graph_draft *draft = gx_graph_draft_new(NULL);
    gx_graph_draft_input(draft, "x", 4);
    gx_graph_draft_op(draft, "timed", 5, 6);
    ck_assert_int_eq(gx_graph_draft_op(draft, "open", GX_NO_TIME, 0), GX_OK);
    return draft;
}

static void assert_refused(gx_graph_draft *draft, const char *node, const char *words)
{
    gx_graph *graph;
    ck_assert_int_eq(gx_graph_draft_finish(draft, &graph, &test_error), GX_INVALID);
    ck_assert_ptr_null(graph);
    assert_contains(gx_error_message(test_error), words);
    ck_assert_pstr_eq(gx_error_node(test_error), node);
    ck_assert_ptr_null(gx_error_file(test_error));
    test_forget_error();
}

/* `calls` make a mistake in `g`. */
#define REFUSED(calls, node, words)                                                                \
    do {                                                                                           \
        gx_graph_draft *g = begin();                                                               \
        (void)(calls);                                                                             \
        assert_refused(g, node, words);                                                            \
    } while (0)

START_TEST(bad_names_are_refused)
{
    REFUSED(gx_graph_draft_op(g, NULL, 1, 1), NULL, "a node's name cannot be NULL");
    REFUSED(gx_graph_draft_input(g, "", 1), NULL, "a node's name cannot be empty");
    REFUSED(gx_graph_draft_op(g, "\xFF", 1, 1), "\xFF", "must be UTF-8");
    REFUSED(gx_graph_draft_weight(g, "x", 1), "x", "node 'x': that name is already taken");
    REFUSED(gx_graph_draft_edge(g, "x", NULL), NULL, "a node's name cannot be NULL");
    REFUSED(gx_graph_draft_edge(g, NULL, "open"), "open", "an input's name cannot be NULL");
    REFUSED(gx_graph_draft_edge(g, "x", "tined"), "tined", "not been added; did you mean 'timed'");
    REFUSED(gx_graph_draft_time(g, "open", NULL, 1), "open", "model or kind cannot be NULL");
    REFUSED(gx_graph_draft_named_output(g, "open", "", 1), "open", "name cannot be empty");
    REFUSED(gx_graph_draft_device(g, "open", NULL), "open", "its device cannot be NULL");
    REFUSED(gx_graph_draft_only_on(g, "x", NULL), "x", "'only_on' cannot be NULL");
    REFUSED(gx_graph_draft_colocate(g, "open", ""), "open", "its group cannot be empty");
    REFUSED(gx_graph_draft_result(g, NULL), NULL, "a result's name cannot be NULL");
    assert_refused(gx_graph_draft_new(""), NULL, "a graph's name cannot be empty");
}
END_TEST

START_TEST(bad_figures_are_refused)
{
    REFUSED(gx_graph_draft_op(g, "a", -2, 0), "a",
            "node 'a': its time must be from 0 to 1125899906842624 ns, not -2");
    REFUSED(gx_graph_draft_op(g, "a", GX_MAX_NS + 1, 0), "a", "not 1125899906842625");
    REFUSED(gx_graph_draft_op(g, "a", 1, -1), "a", "its size must be");
    REFUSED(gx_graph_draft_weight(g, "a", INT64_MAX), "a", "its size must be");
    REFUSED(gx_graph_draft_time(g, "open", "gpu", GX_NO_TIME), "open", "its time must be");
    REFUSED(gx_graph_draft_work(g, "open", NAN, 0), "open", "FLOP, not nan");
    REFUSED(gx_graph_draft_work(g, "open", INFINITY, 0), "open", "FLOP, not inf");
    REFUSED(gx_graph_draft_work(g, "open", -0.5, 0), "open", "its work must be");
    REFUSED(gx_graph_draft_work(g, "open", 1, INT64_MIN), "open", "its traffic must be");
    REFUSED(gx_graph_draft_weight_bytes(g, "open", -1), "open", "its weights must be");
    REFUSED(gx_graph_draft_named_output(g, "open", "o", GX_MAX_BYTES + 1), "open", "size must be");
    ck_assert_int_eq(node_named(one_op(GX_MAX_NS), "a")->times[0].amount, GX_MAX_NS);
}
END_TEST

START_TEST(bad_structure_is_refused)
{
    REFUSED(gx_graph_draft_edge(g, "timed", "x"), "x", "only an op has inputs");
    REFUSED(gx_graph_draft_edge(g, "tined", "open"), "open",
            "node 'open': no node is named 'tined'; did you mean 'timed'");
    REFUSED(gx_graph_draft_edge(g, "timed:1", "open"), "open", "has 1 output, and none is '1'");
    REFUSED((gx_graph_draft_edge(g, "timed", "open"), gx_graph_draft_edge(g, "open", "timed")),
            "timed", "cycle: 'timed' needs 'open', which needs 'timed'");
    REFUSED(gx_graph_draft_time(g, "timed", "gpu", 1), "timed", "add it with GX_NO_TIME");
    REFUSED(gx_graph_draft_named_output(g, "timed", "o", 1), "timed", "an unnamed output");
    REFUSED((gx_graph_draft_time(g, "open", "gpu", 1), gx_graph_draft_time(g, "open", "gpu", 2)),
            "open", "'gpu' is in its 'time' twice");
    REFUSED(gx_graph_draft_result(g, "nothing"), NULL, "no node is named 'nothing'");
    REFUSED((gx_graph_draft_result(g, "x"), gx_graph_draft_result(g, "x")), NULL, "listed twice");
    assert_refused(gx_graph_draft_new(NULL), NULL, "the graph has no nodes");
}
END_TEST

static gx_graph_draft *with_outputs(int count)
{
    gx_graph_draft *draft = begin();
    for (int i = 0; i < count; i++) {
        gx_graph_draft_named_output(draft, "open", fixture_text("o%d", i), i);
    }
    return draft;
}

START_TEST(a_repeated_output_is_found_among_few_or_many)
{
    int count = _i ? 100 : 3;
    ck_assert_uint_eq(node_named(finish(with_outputs(count)), "open")->output_count, count);
    gx_graph_draft *draft = with_outputs(count);
    gx_graph_draft_named_output(draft, "open", "o1", 0);
    assert_refused(draft, "open", "'o1' is in its 'outputs' twice");
}
END_TEST

START_TEST(the_first_failure_sticks)
{
    gx_graph_draft *draft = begin();
    ck_assert_int_eq(gx_graph_draft_op(draft, "first", -5, 0), GX_INVALID);
    ck_assert_int_eq(gx_graph_draft_op(draft, "sound", 1, 0), GX_INVALID);
    ck_assert_int_eq(gx_graph_draft_edge(draft, "x", "second"), GX_INVALID);
    assert_refused(draft, "first", "not -5");
}
END_TEST

START_TEST(a_draft_can_be_dropped_or_missing)
{
    gx_graph *graph;
    gx_graph_draft_free(draft_every_key());
    gx_graph_draft_free(gx_graph_draft_new(""));
    gx_graph_draft_free(NULL);
    ck_assert_int_eq(gx_graph_draft_finish(gx_graph_draft_new(""), &graph, NULL), GX_INVALID);
    ck_assert_int_eq(gx_graph_draft_op(NULL, "a", 1, 1), GX_NO_MEMORY);
    ck_assert_int_eq(gx_graph_draft_edge(NULL, "a", "b"), GX_NO_MEMORY);
    assert_fails(gx_graph_draft_finish(NULL, &graph, &test_error), GX_NO_MEMORY, "out of memory");
}
END_TEST

void add_tests(TCase *tests)
{
    fixtures_attach(tests);
    tcase_add_test(tests, a_draft_gives_the_plans_that_its_file_does);
    tcase_add_test(tests, a_draft_trains_as_its_file_does);
    tcase_add_test(tests, nodes_are_renumbered_and_found_by_name);
    tcase_add_test(tests, no_cost_is_not_a_cost_of_zero);
    tcase_add_test(tests, bad_names_are_refused);
    tcase_add_test(tests, bad_figures_are_refused);
    tcase_add_test(tests, bad_structure_is_refused);
    tcase_add_loop_test(tests, a_repeated_output_is_found_among_few_or_many, 0, 2);
    tcase_add_test(tests, the_first_failure_sticks);
    tcase_add_test(tests, a_draft_can_be_dropped_or_missing);
}
