/* The graph file: names, parameters, blocks, and where its errors point. */
#include "support/fixtures.h"

#include <string.h>

#define X "- {name: x, op: input, shape: [2]}\n"

static const char *inputs_of(const gx_graph *graph, const char *name)
{
    const gx_node *node = node_named(graph, name);
    const char *names = "";
    for (uint32_t i = 0; i < node->input_count; i++) {
        names =
            fixture_text("%s%s%s", names, i ? " " : "", graph->values.items[node->inputs[i]].name);
    }
    return names;
}

static int64_t bytes_of(const gx_graph *graph, const char *name)
{
    return graph->values.items[node_named(graph, name)->first_output].bytes;
}

static const struct {
    const char *text;
    int64_t value;
} sums[] = {
    {"4_096", 4096},      {"2 + 3 * n", 32},  {"(2 + 3) * n", 50}, {"n - 3 - 2", 5},
    {"2 ** 3 ** 2", 512}, {"-2 ** 2 + n", 6}, {"n // 4", 2},       {"n / 4 * 2", 5},
    {"-7 % n", 3},        {"1e3", 1000},      {"late", 21},        {"010", 10},
};

START_TEST(arithmetic_is_pythons)
{
    const gx_graph *graph = fixture_graph(fixture_text(
        "params: {late: 2*n + 1, n: 10}\nnodes: [{name: x, op: input, dtype: bool, shape: ['%s']}]",
        sums[_i].text));
    ck_assert_int_eq(bytes_of(graph, "x"), sums[_i].value);
}
END_TEST

START_TEST(set_changes_a_parameter_and_those_that_use_it)
{
    const char *text = "params: {n: 1, twice: 2*n}\nnodes: [{name: x, op: opaque, time: 0, "
                       "output_bytes: twice*100}]";
    gx_graph_options options = {
        .size = sizeof options, .params = &(gx_binding){"n", "3+4"}, .param_count = 1};
    ck_assert_int_eq(bytes_of(fixture_graph_with(text, options), "x"), 1400);
    gx_graph *graph;
    options.params = &(gx_binding){"twise", "1"};
    assert_fails(gx_graph_parse("g", text, strlen(text), &options, &graph, &test_error), GX_INVALID,
                 "did you mean 'twice'");
}
END_TEST

START_TEST(nodes_come_in_any_order_and_unread_values_are_outputs)
{
    const gx_graph *graph =
        fixture_graph("nodes:\n- {name: z, op: add, inputs: [y, y]}\n"
                      "- {name: y, op: Relu, inputs: x}\n- {name: t, op: tanh, inputs: x}\n" X);
    ck_assert(node_id(graph, "x") < node_id(graph, "y") &&
              node_id(graph, "y") < node_id(graph, "z"));
    ck_assert_uint_eq(graph->outputs.count, 2);
    ck_assert_str_eq(graph->outputs.items[0].name, "z");
    ck_assert_str_eq(graph->outputs.items[1].name, "t");
    ck_assert_uint_eq(graph->values.items[node_named(graph, "y")->first_output].reader_count, 1);
}
END_TEST

START_TEST(outputs_go_by_name_or_number_and_an_exact_name_wins)
{
    const gx_graph *graph = fixture_graph(
        "nodes:\n"
        "- {name: m, op: opaque, time: 1us, outputs: {left: 1MB, right: 2MB, up: 3}}\n"
        "- {name: 'm:up', op: opaque, time: 1us}\n"
        "- {name: r, op: opaque, time: 1us, inputs: [m, 'm:1', 'm:right', 'm:up']}\n");
    ck_assert_str_eq(inputs_of(graph, "r"), "m:left m:right m:right m:up");
    ck_assert_uint_eq(graph->values.items[node_named(graph, "r")->inputs[3]].producer,
                      node_id(graph, "m:up"));
}
END_TEST

START_TEST(many_outputs_are_found_by_name)
{
    const char *ports = "";
    for (int i = 0; i < 40; i++) {
        ports = fixture_text("%sp%d: %d, ", ports, i, i);
    }
    const gx_graph *graph =
        fixture_graph(fixture_text("nodes:\n- {name: m, op: opaque, time: 0, outputs: {%s}}\n"
                                   "- {name: r, op: opaque, time: 0, inputs: ['m:p39', 'm:7']}",
                                   ports));
    ck_assert_str_eq(inputs_of(graph, "r"), "m:p39 m:p7");
}
END_TEST

START_TEST(blocks_carry_values_from_round_to_round)
{
    const gx_graph *graph =
        fixture_graph("nodes:\n" X "- {name: w, op: weight, shape: [2]}\n"
                      "- name: b\n  repeat: 3\n  inputs: [x, w]\n  outputs: ['in:1', sum]\n"
                      "  device: gpu1\n  nodes:\n"
                      "  - {name: sum, op: add, inputs: [in, 'in:1']}\n"
                      "  - {name: side, op: mul, inputs: [sum, w], device: gpu0}\n"
                      "- {name: y, op: sub, inputs: [b, 'b:1']}\n");
    ck_assert_str_eq(inputs_of(graph, "b.0.sum"), "x w");
    ck_assert_str_eq(inputs_of(graph, "b.1.sum"), "w b.0.sum");
    ck_assert_str_eq(inputs_of(graph, "b.2.sum"), "b.0.sum b.1.sum");
    ck_assert_str_eq(inputs_of(graph, "b.2.side"), "b.2.sum w");
    ck_assert_str_eq(inputs_of(graph, "y"), "b.1.sum b.2.sum");
    ck_assert_str_eq(node_named(graph, "b.1.sum")->constraints.device.text, "gpu1");
    ck_assert_str_eq(node_named(graph, "b.1.side")->constraints.device.text, "gpu0");
}
END_TEST

START_TEST(blocks_nest_and_count_their_rounds)
{
    const gx_graph *graph =
        fixture_graph("nodes:\n" X "- name: stage\n  repeat: 3\n  index: s\n  inputs: x\n  nodes:\n"
                      "  - name: unit\n    repeat: s\n    index: u\n    inputs: in\n    nodes:\n"
                      "    - {name: fc, op: linear, inputs: in, units: 10*s + u}\n"
                      "outputs: [stage]\n");
    ck_assert_uint_eq(graph->compute_count, 3);
    ck_assert_str_eq(inputs_of(graph, "stage.1.unit.0.fc"),
                     "x stage.1.unit.0.fc.weight stage.1.unit.0.fc.bias");
    assert_contains(inputs_of(graph, "stage.2.unit.0.fc"), "stage.1.unit.0.fc ");
    ck_assert_int_eq(bytes_of(graph, "stage.2.unit.1.fc"), 84);
    ck_assert_str_eq(graph->outputs.items[0].name, "stage");
    ck_assert_uint_eq(graph->outputs.items[0].value,
                      node_named(graph, "stage.2.unit.1.fc")->first_output);
}
END_TEST

START_TEST(a_long_chain_needs_no_deep_stack)
{
    const gx_graph *graph = fixture_graph(
        "nodes:\n- {name: y, op: relu, inputs: b}\n" X
        "- {name: b, repeat: 50000, inputs: x, nodes: [{name: r, op: relu, inputs: in}]}");
    ck_assert_uint_eq(node_id(graph, "y"), 50001);
}
END_TEST

START_TEST(own_keys_beat_merged_ones)
{
    const gx_graph *graph =
        fixture_graph("---\nnodes:\n- &base {name: a, op: weight, shape: [3], dtype: f16}\n"
                      "- {<<: [{dtype: i64}, *base], name: b}\n---\n");
    ck_assert_int_eq(bytes_of(graph, "a"), 6);
    ck_assert_int_eq(bytes_of(graph, "b"), 24);
}
END_TEST

START_TEST(a_constant_shape_is_read_at_load_only)
{
    const gx_graph *graph =
        fixture_graph("nodes:\n" X "- {name: s, op: constant, value: [1, -1, 1]}\n"
                      "- {name: y, op: reshape, inputs: [x, s]}\n");
    ck_assert_str_eq(inputs_of(graph, "y"), "x");
    ck_assert_int_eq(graph->values.items[node_named(graph, "y")->first_output].type->rank, 3);
    ck_assert_uint_eq(graph->outputs.count, 1);
}
END_TEST

static const struct {
    const char *text;
    unsigned line, column;
    const char *words;
} mistakes[] = {
    {"", 1, 1, "empty"},
    {"- a", 1, 1, "not a graph file"},
    {"devices: []", 1, 1, "--machine"},
    {"nodes: []", 1, 8, "no nodes"},
    {"node:\n" X, 1, 1, "did you mean 'nodes'"},
    {"version: 2\nnew: key", 1, 10, "version 2"},
    {"nodes:\n" X "---\nnodes: []", 4, 1, "second document"},
    {"nodes:\n\t" X, 2, 1, "tab"},
    {"nodes:\n- {name: \"a\\0\"}", 2, 10, "NUL"},
    {"name: caf\xe9\nnodes: []", 1, 11, "UTF-8"},
    {"```yaml\nnodes: []\n```", 1, 1, "Markdown fence"},
    {"version:\u00a01\nnodes: []", 1, 9, "no-break space"},
    {"nodes: *all", 1, 8, "no anchor"},
    {"nodes:\n- {name: x, op: input, shape: [2], shape: [3]}", 2, 36, "'shape' is repeated"},
    {"nodes:\n- {name:x, op: input}", 2, 4, "space after its colon"},
    {"nodes:\n- {name: x, opp: input}", 2, 13, "did you mean 'op'"},
    {"nodes:\n- {name: x, op: inptu}", 2, 17, "did you mean 'input'"},
    {"nodes:\n- {name: x, op: input, shap: [2]}", 2, 24, "did you mean 'shape'"},
    {"nodes:\n- {name: x, op: input, shape: [2], dtype: flaot32}", 2, 43, "did you mean 'float32'"},
    {"nodes:\n- {name: x, op: input, shape: [2, 7/2]}", 2, 35, "// rounds down"},
    {"nodes:\n- {name: x, op: input, shape: [1/0]}", 2, 32, "divides by zero"},
    {"nodes:\n- {name: x, op: input, shape: [(2]}", 2, 32, "ends too soon"},
    {"nodes:\n- {name: x, op: input, shape: [2 3]}", 2, 32, "cannot read"},
    {"params: {batch: 2}\nnodes:\n- {name: x, op: input, shape: [bacth]}", 3, 32,
     "did you mean 'batch'"},
    {"params: {a: b, b: a}\nnodes:\n" X, 1, 19, "depends on itself"},
    {"nodes:\n" X X, 3, 10, "taken on line 2"},
    {"nodes:\n" X "- {name: y, op: relu, inputs: [xx]}", 3, 32, "did you mean 'x'"},
    {"nodes:\n" X "- {name: y, op: relu, inputs: ['x:1']}", 3, 32, "1 output"},
    {"nodes:\n" X "outputs: [x, x]", 3, 14, "listed twice"},
    {"nodes:\n- {name: a, op: relu, inputs: b}\n- {name: b, op: relu, inputs: a}", 2, 3,
     "'a' needs 'b', which needs 'a'"},
    {"nodes:\n- {name: o, op: opaque, time: 0}\n- {name: y, op: relu, inputs: o}", 3, 31,
     "no shape"},
    {"nodes:\n- {name: o, op: opaque}", 2, 3, "no cost"},
    {"nodes:\n- {name: o, op: opaque, time: {gpu: 3}}", 2, 37, "needs a unit"},
    {"nodes:\n- {name: c, op: constant, value: [[1], [2, 3]]}", 2, 40, "alike"},
    {"nodes:\n- {name: c, op: constant, value: 1.5, dtype: i32}", 2, 34, "that i32 can hold"},
    {"nodes:\n- {name: c, op: constant, value: 7e4, dtype: f16}", 2, 34, "that f16 can hold"},
    {"nodes:\n" X
     "- {name: i, op: input, shape: [2], dtype: i32}\n- {name: y, op: add, inputs: [x, i]}",
     4, 3, "'i' is i32"},
    {"nodes:\n- {name: b, repeat: 1e9, nodes: [{name: r, op: relu}]}", 2, 21, "more than"},
    {"nodes:\n- {name: b, repeat: 2, inputs: b, outputs: in, nodes: [{name: r, op: relu, inputs: "
     "in}]}",
     2, 32, "cycle"},
    {"nodes:\n" X
     "- {name: b, repeat: 2, inputs: [x, x], nodes: [{name: r, op: relu, inputs: in}]}",
     3, 3, "carries 2 inputs"},
};

START_TEST(mistakes_are_located)
{
    const char *text = mistakes[_i].text;
    gx_graph *graph;
    ck_assert_int_eq(gx_graph_parse("g.yaml", text, strlen(text), NULL, &graph, &test_error),
                     GX_INVALID);
    ck_assert_ptr_null(graph);
    assert_contains(gx_error_message(test_error), mistakes[_i].words);
    ck_assert_str_eq(gx_error_file(test_error), "g.yaml");
    ck_assert_uint_eq(gx_error_line(test_error), mistakes[_i].line);
    ck_assert_uint_eq(gx_error_column(test_error), mistakes[_i].column);
}
END_TEST

void add_tests(TCase *tests)
{
    fixtures_attach(tests);
    tcase_add_loop_test(tests, arithmetic_is_pythons, 0, GX_COUNT_OF(sums));
    tcase_add_test(tests, set_changes_a_parameter_and_those_that_use_it);
    tcase_add_test(tests, nodes_come_in_any_order_and_unread_values_are_outputs);
    tcase_add_test(tests, outputs_go_by_name_or_number_and_an_exact_name_wins);
    tcase_add_test(tests, many_outputs_are_found_by_name);
    tcase_add_test(tests, blocks_carry_values_from_round_to_round);
    tcase_add_test(tests, blocks_nest_and_count_their_rounds);
    tcase_add_test(tests, a_long_chain_needs_no_deep_stack);
    tcase_add_test(tests, own_keys_beat_merged_ones);
    tcase_add_test(tests, a_constant_shape_is_read_at_load_only);
    tcase_add_loop_test(tests, mistakes_are_located, 0, GX_COUNT_OF(mistakes));
}
