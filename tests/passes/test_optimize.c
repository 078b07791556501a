/* What the passes make of small graphs. test_same_values.c checks what those programs compute. */
#include "support/fixtures.h"

#include "passes/optimize/optimize.h"

#include <string.h>

static const char *describe_formula(const gx_formula *formula)
{
    static const char *const names[GX_TERM_KIND_COUNT] = {
        [GX_TERM_ADD] = "add",   [GX_TERM_MUL] = "mul",   [GX_TERM_RELU] = "relu",
        [GX_TERM_GELU] = "gelu", [GX_TERM_SILU] = "silu", [GX_TERM_GELU_TANH] = "gelu_tanh",
        [GX_TERM_TANH] = "tanh", [GX_TERM_ERF] = "erf",
    };
    const char *text = "";
    for (uint32_t i = 0; i < formula->count; i++) {
        const char *name = names[formula->terms[i].kind];
        if (gx_term_arity(formula->terms[i].kind)) {
            text = fixture_text("%s%s%s", text, *text ? "," : "", name ? name : "?");
        }
    }
    return fixture_text("(%s)", text);
}

/* Like "conv/3+residual+(relu)/last", where 3 counts its inputs. */
static const char *describe_call(const gx_kernel_request *request)
{
    if (strcmp(request->op, "formula") == 0) {
        return describe_formula(request->params);
    }
    const gx_formula *activation = request->epilogue.activation;
    return fixture_text("%s/%u%s%s%s%s", request->op, request->input_count,
                        request->epilogue.adds_residual ? "+residual" : "", activation ? "+" : "",
                        activation ? describe_formula(activation) : "",
                        request->channels_last ? "/last" : "");
}

/* For each step, its nodes and then its calls: "a b: call call; c: call". */
static const char *describe(const char *text, gx_optimize_options options)
{
    const gx_graph *graph = fixture_graph(text);
    gx_graph *program;
    assert_ok(gx_optimize(graph, options, &program));
    fixture_keep_graph(program);
    const char *steps = "";
    for (uint32_t id = 0; id < program->nodes.count; id++) {
        const gx_node *node = &program->nodes.items[id];
        if (node->role != GX_ROLE_COMPUTE) {
            continue;
        }
        for (uint32_t i = 0; i < gx_member_count(program, id); i++) {
            steps = fixture_text("%s%s%s", steps,
                                 i        ? " "
                                 : *steps ? "; "
                                          : "",
                                 gx_graph_node_name(graph, gx_member(program, id, i)));
        }
        for (uint32_t i = 0; node->compiled->calls && i < node->output_count; i++) {
            steps = fixture_text("%s%s %s", steps, i ? "" : ":",
                                 describe_call(&node->compiled->calls[i].request));
        }
    }
    return steps;
}

#define ROWS "nodes:\n- {name: x, op: input, shape: [4, 6]}\n"
#define IMAGE "nodes:\n- {name: x, op: input, shape: [1, 4, 6, 6]}\n"
#define HALF_IMAGE "nodes:\n- {name: x, op: input, shape: [1, 4, 6, 6], dtype: f16}\n"
#define NUMBER(name, value) "- {name: " name ", op: constant, value: " value "}\n"
#define WEIGHT(name, shape) "- {name: " name ", op: weight, shape: " shape "}\n"
#define NODE(name, op, inputs) "- {name: " name ", op: " op ", inputs: [" inputs "]}\n"
#define WITH(name, op, inputs, keys)                                                               \
    "- {name: " name ", op: " op ", inputs: [" inputs "], " keys "}\n"
#define CONV(name, input) WITH(name, "conv", input, "filters: 4, kernel_shape: 3, pads: 1")
#define DENSE(name, input) WITH(name, "linear", input, "units: 6")

/* clang-format off */
#define ERF_GELU(divisor)                                                                          \
    NUMBER("root", divisor) NUMBER("one", "1") NUMBER("half", "0.5")                               \
    NODE("d", "div", "p, root") NODE("e", "erf", "d") NODE("s", "add", "e, one")                   \
    NODE("m", "mul", "p, s") NODE("g", "mul", "m, half")
#define SPELT_NORM(axes)                                                                           \
    NUMBER("two", "2") NUMBER("eps", "1e-5") WEIGHT("w", "[6]") WEIGHT("b", "[6]")                 \
    WITH("m", "reduce_mean", "x", "axes: " axes) NODE("c", "sub", "x, m")                          \
    NODE("q", "pow", "c, two") WITH("v", "reduce_mean", "q", "axes: " axes)                        \
    NODE("e", "add", "v, eps") NODE("r", "sqrt", "e") NODE("d", "div", "c, r")                     \
    NODE("s", "mul", "d, w") NODE("y", "add", "s, b")

static const struct {
    const char *graph;
    const char *steps;
} cases[] = {
    /* Dead code */
    {ROWS NODE("a", "relu", "x") NODE("b", "tanh", "x") "outputs: [b]", "b: (tanh)"},
    {ROWS NODE("a", "relu", "x") WITH("o", "opaque", "a", "time: 1ms") "outputs: [x]", "a: (relu); o"},
    {ROWS WITH("s", "split", "x", "num_outputs: 2") "outputs: ['s:1']", "s: slice/1"},

    /* Views, and work on weights alone */
    {ROWS NODE("a", "softmax", "x") NODE("f", "flatten", "a") NODE("i", "identity", "f"), "a f i: softmax/1"},
    {ROWS WITH("r", "reshape", "x", "shape: [2, 12]") NODE("a", "softmax", "r"), "r a: softmax/1"},
    {ROWS NODE("f", "flatten", "x"), "f: reshape/1"},
    {ROWS WEIGHT("w", "[3, 6]") NODE("t", "transpose", "w") NODE("p", "matmul", "x, t"), "t p: matmul/2"},
    {ROWS WEIGHT("w", "[6, 6]") NODE("t", "matmul", "w, w") NODE("p", "matmul", "x, t"), "t: matmul/2; p: matmul/2"},

    /* Chains */
    {ROWS NODE("a", "relu", "x") NODE("b", "tanh", "a") NODE("c", "mul", "a, b"), "a b c: (relu,tanh,mul)"},
    {ROWS NODE("a", "relu", "x") NODE("b", "tanh", "a") "outputs: [a, b]", "a: (relu); b: (tanh)"},
    {ROWS WEIGHT("w", "[6]") NODE("a", "tanh", "w") NODE("b", "add", "x, a"), "a: (tanh); b: (add)"},
    {ROWS NODE("a", "relu", "x") WITH("r", "reshape", "a", "shape: [24]") NODE("b", "tanh", "r"), "a r b: (relu,tanh)"},
    {ROWS NODE("a", "tanh", "x") NODE("b", "softmax", "x") NODE("y", "add", "a, b"), "b: softmax/1; a y: (tanh,add)"},
    {ROWS NODE("a", "tanh", "x") NODE("e", "erf", "a") NODE("b", "softmax", "x") NODE("y", "add", "e, b"),
     "a e: (tanh,erf); b: softmax/1; y: (add)"},

    /* Epilogues */
    {ROWS WEIGHT("w", "[6, 6]") WEIGHT("b", "[6]") NODE("p", "matmul", "x, w") NODE("s", "add", "b, p")
     NODE("t", "add", "s, x") NODE("y", "relu", "t"), "p s t y: matmul/3+residual+(relu)"},
    {ROWS DENSE("p", "x") NODE("r", "relu", "p") NODE("y", "add", "r, x"), "p: linear/3; r y: (relu,add)"},
    {ROWS DENSE("a", "x") DENSE("b", "x") NODE("y", "add", "a, b"), "a: linear/3; b: linear/3; y: (add)"},
    {ROWS DENSE("a", "x") DENSE("b", "a") DENSE("c", "b") NODE("y", "add", "a, c"),
     "a: linear/3; b: linear/3; c y: linear/3+residual"},

    /* Activations */
    {ROWS DENSE("p", "x") ERF_GELU("1.4142135"), "p d e s m g: linear/3+(gelu)"},
    {ROWS DENSE("p", "x") ERF_GELU("1.41"), "p d e s m g: linear/3+(?,erf,add,mul,mul)"},
    {ROWS NUMBER("three", "3") NUMBER("k", "0.044715") NUMBER("root", "0.7978846") NUMBER("one", "1")
     NUMBER("half", "0.5") NODE("h", "mul", "half, x") NODE("c", "pow", "x, three") NODE("d", "mul", "c, k")
     NODE("e", "add", "x, d") NODE("f", "mul", "e, root") NODE("t", "tanh", "f") NODE("s", "add", "one, t")
     NODE("g", "mul", "h, s"), "h c d e f t s g: (gelu_tanh)"},
    {ROWS DENSE("p", "x") NODE("s", "sigmoid", "p") NODE("y", "mul", "p, s"), "p s y: linear/3+(silu)"},

    /* Layer normalisation */
    {ROWS SPELT_NORM("[-1]"), "m c q v e r d s y: layer_normalization/3"},
    {ROWS SPELT_NORM("[0]"), "m: reduce/1; c: (?); q: (mul); v: reduce/1; e r: (add,?); d s y: (?,mul,add)"},
    {ROWS SPELT_NORM("[-1]") "outputs: [y, v]",
     "m: reduce/1; c: (?); q: (mul); v: reduce/1; e r: (add,?); d s y: (?,mul,add)"},

    /* Batch normalisation */
    {IMAGE CONV("c", "x") NODE("n", "batch_normalization", "c") NODE("r", "relu", "n"), "c n r: conv/3+(relu)"},
    {IMAGE WEIGHT("w", "[4, 1, 1]") NODE("n", "batch_normalization", "x") NODE("m", "mul", "n, w")
     NODE("r", "relu", "m"), "n m r: (add,mul,add,relu)"},
    {HALF_IMAGE CONV("c", "x") NODE("n", "batch_normalization", "c"), "c n: conv/3"},
    {HALF_IMAGE WITH("w", "weight", "", "shape: [4, 1, 1], dtype: f16") CONV("c", "x") NODE("m", "mul", "c, w"),
     "c: conv/3; m: (mul)"},
    {IMAGE WEIGHT("w", "[6]") CONV("c", "x") NODE("m", "mul", "c, w"), "c: conv/3; m: (mul)"},

    /* Layouts */
    {IMAGE CONV("a", "x") CONV("b", "a"), "a: transpose/1 conv/3/last; b: conv/3/last transpose/1"},
    {IMAGE CONV("a", "x") NODE("g", "global_average_pool", "a") NODE("f", "flatten", "g"),
     "a: transpose/1 conv/3/last; g f: global_average_pool/1/last"},
    {IMAGE CONV("a", "x") WITH("r", "reshape", "a", "shape: [1, 2, 2, 6, 6]")
     WITH("t", "transpose", "r", "perm: [0, 2, 1, 3, 4]") WITH("u", "reshape", "t", "shape: [1, 4, 6, 6]")
     WITH("j", "concat", "u, a", "axis: 1") NODE("g", "global_average_pool", "j"),
     "a r: transpose/1 conv/3/last; t u: transpose/1; j: concat/2; g: global_average_pool/1/last"},

    {IMAGE CONV("a", "x") WITH("t", "transpose", "a", "perm: [0, 2, 3, 1]") NODE("s", "softmax", "t")
     WITH("u", "transpose", "s", "perm: [0, 3, 1, 2]") CONV("b", "u") WITH("g", "reduce_mean", "b", "axes: [2, 3]"),
     "a t: transpose/1 conv/3/last; s u: softmax/1; b: conv/3/last; g: global_average_pool/1/last"},
    {IMAGE WITH("t", "transpose", "x", "perm: [0, 2, 1, 3]") WITH("r", "reshape", "t", "shape: [6, 4, 6]")
     WITH("u", "transpose", "r", "perm: [0, 2, 1]"), "t r u: transpose/1"},

    /* Constraints */
    {ROWS WITH("a", "relu", "x", "device: gpu1") WITH("b", "tanh", "a", "device: 'cuda:1'"), "a b: (relu,tanh)"},
    {ROWS WITH("a", "relu", "x", "device: gpu0") WITH("b", "tanh", "a", "device: gpu1"), "a: (relu); b: (tanh)"},
    {ROWS WITH("a", "relu", "x", "device: gpu1") NODE("b", "tanh", "a"), "a: (relu); b: (tanh)"},
    {ROWS NODE("a", "relu", "x") WITH("b", "tanh", "a", "only_on: cpu"), "a: (relu); b: (tanh)"},
    {ROWS NODE("a", "relu", "x") WITH("b", "tanh", "a", "colocate: g"), "a: (relu); b: (tanh)"},
    {ROWS WITH("a", "relu", "x", "device: gpu0") WITH("f", "flatten", "a", "device: gpu1"), "a: (relu); f: reshape/1"},
    {ROWS WITH("a", "relu", "x", "device: gpu0") WITH("f", "flatten", "a", "device: gpu1")
     WITH("b", "softmax", "f", "device: gpu1"), "a: (relu); f b: softmax/1"},
};
/* clang-format on */

START_TEST(the_passes_make_these_steps)
{
    ck_assert_str_eq(describe(cases[_i].graph, (gx_optimize_options){.keeps_hand = true}),
                     cases[_i].steps);
}
END_TEST

START_TEST(branches_are_joined_on_a_machine_with_one_device)
{
    ck_assert_str_eq(describe(ROWS DENSE("a", "x") DENSE("b", "x") NODE("y", "add", "a, b"),
                              (gx_optimize_options){.one_device = true}),
                     "b: linear/3; a y: linear/3+residual");
}
END_TEST

START_TEST(a_hand_placement_that_is_set_aside_splits_nothing)
{
    ck_assert_str_eq(describe(ROWS WITH("a", "relu", "x", "device: gpu0")
                                  WITH("b", "tanh", "a", "device: gpu1"),
                              (gx_optimize_options){0}),
                     "a b: (relu,tanh)");
}
END_TEST

START_TEST(a_long_chain_is_cut_into_formulas_of_bounded_size)
{
    const gx_graph *graph = fixture_graph(
        ROWS "- {name: b, repeat: 1000, inputs: x, nodes: [{name: t, op: tanh, inputs: in}]}");
    gx_graph *program;
    assert_ok(gx_optimize(graph, (gx_optimize_options){0}, &program));
    fixture_keep_graph(program);
    ck_assert_uint_eq(program->compute_count, 22);
}
END_TEST

#define TWO_GPUS(memory)                                                                           \
    "devices:\n"                                                                                   \
    "- {name: gpu0, kind: gpu, flops: 1TFLOP/s, memory_bandwidth: 100GB/s" memory "}\n"            \
    "- {name: gpu1, kind: gpu, flops: 1TFLOP/s, memory_bandwidth: 100GB/s" memory "}\n"            \
    "links: [{between: [gpu0, gpu1], bandwidth: 10GB/s}]\n"

/* Fused, the step would need both weights and its result on one card. */
START_TEST(auto_splits_a_fusion_where_only_the_hand_placement_fits)
{
    const gx_graph *graph = fixture_graph("nodes:\n" WEIGHT("u", "[262144]") WEIGHT("v", "[262144]")
                                              WEIGHT("w", "[262144]") WEIGHT("z", "[262144]")
                                                  WITH("a", "mul", "u, v", "device: gpu0")
                                                      WITH("b", "sum", "a, w, z", "device: gpu1"));
    gx_comparison *comparison;
    assert_ok(gx_compare(graph, fixture_machine(TWO_GPUS(", memory: 4608KiB")), NULL, &comparison,
                         &test_error));
    const gx_schedule *best = gx_comparison_schedule(comparison, "auto");
    ck_assert_str_ne(device_of(best, "a"), device_of(best, "b"));
    ck_assert_int_le(best->step_ns, gx_comparison_schedule(comparison, "manual")->step_ns);
    gx_comparison_free(comparison);
}
END_TEST

#define FOUR_WEIGHTS                                                                               \
    "nodes:\n" WEIGHT("u", "[262144]") WEIGHT("v", "[262144]") WEIGHT("w", "[262144]")             \
        WEIGHT("z", "[262144]") NODE("a", "mul", "u, v") NODE("b", "sum", "a, w, z")

START_TEST(a_graph_is_placed_as_written_where_only_that_fits)
{
    gx_schedule *plan;
    assert_ok(gx_place(fixture_graph(FOUR_WEIGHTS), fixture_machine(TWO_GPUS(", memory: 4608KiB")),
                       NULL, &plan, &test_error));
    ck_assert_str_ne(device_of(plan, "a"), device_of(plan, "b"));
    ck_assert(plan->unfused);
    gx_schedule_free(plan);
}
END_TEST

/* Fused, it fits only on the slow card. */
START_TEST(auto_takes_the_graph_as_written_where_that_fits_a_faster_card)
{
    const gx_machine *machine = fixture_machine(
        "devices:\n"
        "- {name: gpu0, kind: gpu, flops: 1TFLOP/s, memory_bandwidth: 100GB/s, memory: 4608KiB}\n"
        "- {name: gpu1, kind: gpu, flops: 1TFLOP/s, memory_bandwidth: 1GB/s}\n"
        "links: [{between: [gpu0, gpu1], bandwidth: 10GB/s}]\n");
    const gx_graph *graph = fixture_graph(FOUR_WEIGHTS);
    gx_schedule *best;
    gx_schedule *as_written;
    gx_place_options options = {.size = sizeof options, .no_fuse = true};
    assert_ok(gx_place(graph, machine, NULL, &best, &test_error));
    assert_ok(gx_place(graph, machine, &options, &as_written, &test_error));
    ck_assert_str_eq(device_of(best, "b"), "gpu0");
    ck_assert_int_eq(best->step_ns, as_written->step_ns);
    gx_schedule_free(best);
    gx_schedule_free(as_written);
}
END_TEST

/* 'a' holds 3 MiB and 'b' 4, but the two as one step hold 5. */
START_TEST(a_proof_that_nothing_fits_is_about_the_users_nodes)
{
    gx_schedule *plan;
    ck_assert_int_eq(gx_place(fixture_graph(FOUR_WEIGHTS),
                              fixture_machine(TWO_GPUS(", memory: 3584KiB")), NULL, &plan,
                              &test_error),
                     GX_NO_FIT);
    ck_assert_ptr_nonnull(strstr(gx_error_message(test_error), "proved: 'b' alone needs 4"));
}
END_TEST

START_TEST(a_program_is_read_back_by_the_users_nodes)
{
    const gx_graph *graph = fixture_graph(ROWS NODE("dead", "tanh", "x") DENSE("p", "x")
                                              NODE("r", "relu", "p") "outputs: [r]");
    const gx_schedule *schedule = fixture_place(graph, fixture_machine(TWO_GPUS("")), "first");
    size_t nodes[3];
    gx_step_info step;
    ck_assert_uint_eq(gx_schedule_step_count(schedule), 1);
    ck_assert(gx_schedule_step(schedule, 0, &step, sizeof step));
    ck_assert_uint_eq(step.node, node_id(graph, "p"));
    ck_assert_uint_eq(gx_schedule_step_nodes(schedule, 0, nodes, 3), 2);
    ck_assert(nodes[0] == node_id(graph, "p") && nodes[1] == node_id(graph, "r"));
    ck_assert_uint_eq(gx_schedule_order(schedule, 0, NULL, 0), 2);
    ck_assert_str_eq(gx_schedule_device(schedule, node_id(graph, "r")), "gpu0");
    ck_assert_ptr_null(gx_schedule_device(schedule, node_id(graph, "dead")));
}
END_TEST

START_TEST(what_no_gpu_can_run_goes_to_the_cpu)
{
    const gx_graph *graph = fixture_graph(ROWS DENSE("p", "x") NODE(
        "norm", "layer_normalization", "p") NODE("y", "relu", "'norm:2'"));
    gx_machine *machine;
    assert_ok(gx_machine_open("1xRTX3090", NULL, &machine, &test_error));
    const gx_schedule *schedule = fixture_place(graph, fixture_keep_machine(machine), "first");
    ck_assert_str_eq(device_of(schedule, "p"), "gpu0");
    ck_assert_str_eq(device_of(schedule, "norm"), "cpu0");
}
END_TEST

void add_tests(TCase *tests)
{
    fixtures_attach(tests);
    tcase_add_loop_test(tests, the_passes_make_these_steps, 0, GX_COUNT_OF(cases));
    tcase_add_test(tests, branches_are_joined_on_a_machine_with_one_device);
    tcase_add_test(tests, a_hand_placement_that_is_set_aside_splits_nothing);
    tcase_add_test(tests, a_long_chain_is_cut_into_formulas_of_bounded_size);
    tcase_add_test(tests, auto_splits_a_fusion_where_only_the_hand_placement_fits);
    tcase_add_test(tests, a_graph_is_placed_as_written_where_only_that_fits);
    tcase_add_test(tests, auto_takes_the_graph_as_written_where_that_fits_a_faster_card);
    tcase_add_test(tests, a_proof_that_nothing_fits_is_about_the_users_nodes);
    tcase_add_test(tests, a_program_is_read_back_by_the_users_nodes);
    tcase_add_test(tests, what_no_gpu_can_run_goes_to_the_cpu);
}
