/* Each op's shape rule and work, against figures worked out from the ONNX definitions. */
#include "ops/sources.h"
#include "ops/support.h"
#include "support/fixtures.h"

#include <math.h>
#include <string.h>

/* The node `y` reads inputs a, b and c, as many as have shapes. A shape may start with a type and a
 * colon. */
typedef struct {
    const char *op;
    const char *shapes[3];
    const char *attrs;
    const char *result; /* its shape, or words of the error */
    double flops;
} shape_case;

static const shape_case accepted[] = {
    {"matmul", {"2, 3", "3, 4"}, "", "[2, 4]", 48},
    {"matmul", {"5, 1, 2, 3", "7, 3, 4"}, "", "[5, 7, 2, 4]", 1680},
    {"matmul", {"3", "2, 3, 4"}, "", "[2, 4]", 48},
    {"matmul", {"3", "3"}, "", "[]", 6},
    {"gemm", {"3, 2", "4, 3", "4"}, "transA: 1, trans_b: true", "[2, 4]", 56},
    {"linear", {"5, 2, 3"}, "units: 4", "[5, 2, 4]", 280},
    {"linear", {"2, 3", "4, 3"}, "", "[2, 4]", 48},
    {"conv",
     {"1, 3, 224, 224"},
     "filters: 64, kernel_shape: 7, strides: 2, pads: 3, bias: false",
     "[1, 64, 112, 112]",
     236027904},
    {"conv", {"1, 4, 9", "6, 2, 3", "6"}, "group: 2, dilations: 2, pads: [1, 0]", "[1, 6, 6]", 468},
    {"conv", {"1, 1, 7, 7", "1, 1, 2, 2"}, "auto_pad: SAME_UPPER, strides: 2", "[1, 1, 4, 4]", 128},
    {"max_pool", {"1, 1, 5, 5"}, "kernel_shape: 2, strides: 2, ceil_mode: 1", "[1, 1, 3, 3]", 36},
    {"max_pool", {"1, 1, 2"}, "kernel_shape: 1, strides: 2, ceil_mode: 1", "[1, 1, 1]", 1},
    {"average_pool", {"2, 3, 8"}, "kernel_shape: [3], pads: [1, 1]", "[2, 3, 8]", 144},
    {"global_average_pool", {"2, 3, 4, 5"}, "", "[2, 3, 1, 1]", 120},
    {"add", {"4, 1, 3", "5, 1"}, "", "[4, 5, 3]", 60},
    {"sub", {"", "2"}, "", "[2]", 2},
    {"mul", {"0, 3", "1, 3"}, "", "[0, 3]", 0},
    {"div", {"2", "2"}, "", "[2]", 2},
    {"relu", {"2, 3"}, "", "[2, 3]", 6},
    {"gelu", {"2"}, "approximate: tanh", "[2]", 2},
    {"tanh", {"2"}, "", "[2]", 2},
    {"sigmoid", {"2"}, "", "[2]", 2},
    {"softmax", {"2, 3"}, "axis: -2", "[2, 3]", 30},
    {"layer_normalization", {"2, 3, 4"}, "axis: 1", "[2, 3, 4]", 168},
    {"layer_normalization", {"3"}, "stash_type: 1", "[3]", 21},
    {"max_pool", {"1, 1, 2"}, "kernel_shape: 2, storage_order: 0", "[1, 1, 1]", 2},
    {"concat", {"2, 3", "2, 0", "2, 4"}, "axis: -1", "[2, 7]", 0},
    {"reshape", {"2, 3, 4"}, "shape: [0, -1]", "[2, 12]", 0},
    {"reshape", {"0, 3"}, "shape: [3, 0], allowzero: 1", "[3, 0]", 0},
    {"flatten", {"2, 3, 4"}, "", "[2, 12]", 0},
    {"flatten", {"2, 3, 4"}, "axis: 0", "[1, 24]", 0},
    {"transpose", {"2, 3, 4"}, "", "[4, 3, 2]", 0},
    {"transpose", {"2, 3, 4"}, "perm: [1, 2, 0]", "[3, 4, 2]", 0},
    {"mod", {"i64: 2, 3", "i64: 3"}, "fmod: 1", "[2, 3]", 6},
    {"pow", {"2, 1", "i32: 3"}, "", "[2, 3]", 6},
    {"sum", {"2, 1", "3", ""}, "", "[2, 3]", 12},
    {"max", {"2"}, "", "[2]", 0},
    {"min", {"2", "2"}, "", "[2]", 2},
    {"neg", {"i32: 2"}, "", "[2]", 2},
    {"abs", {"i32: 2"}, "", "[2]", 4},
    {"reciprocal", {"2"}, "", "[2]", 2},
    {"sqrt", {"2"}, "", "[2]", 2},
    {"exp", {"f16: 2"}, "", "[2]", 2},
    {"log", {"bf16: 2"}, "", "[2]", 2},
    {"erf", {"2"}, "", "[2]", 2},
    {"cast", {"2"}, "to: int64", "[2]", 2},
    {"cast_like", {"2", "bool: 5, 5"}, "", "[2]", 2},
    {"expand", {"3, 1"}, "shape: [2, 1, 4]", "[2, 3, 4]", 0},
    {"equal", {"bool: 2", "bool: 3, 1"}, "", "[3, 2]", 6},
    {"less", {"2", ""}, "", "[2]", 2},
    {"less_or_equal", {"2", ""}, "", "[2]", 2},
    {"greater", {"2", ""}, "", "[2]", 2},
    {"greater_or_equal", {"2", ""}, "", "[2]", 2},
    {"is_nan", {"2"}, "", "[2]", 4},
    {"and", {"bool: 2", "bool: 2"}, "", "[2]", 2},
    {"or", {"bool: 2", "bool: 2"}, "", "[2]", 2},
    {"not", {"bool: 2"}, "", "[2]", 2},
    {"where", {"bool: 2, 1", "3", ""}, "", "[2, 3]", 6},
    {"leaky_relu", {"2"}, "alpha: 0.1", "[2]", 6},
    {"silu", {"2"}, "", "[2]", 2},
    {"hard_sigmoid", {"2"}, "alpha: 1/6", "[2]", 8},
    {"hard_swish", {"2"}, "", "[2]", 10},
    {"clip", {"2", ""}, "max: 6", "[2]", 4},
    {"clip", {"i32: 2"}, "min: -.inf, max: 6", "[2]", 2},
    {"log_softmax", {"2, 3"}, "", "[2, 3]", 30},
    {"batch_normalization", {"2, 3, 4"}, "momentum: 0.9, training_mode: 0", "[2, 3, 4]", 72},
    {"lrn", {"1, 8, 2, 2"}, "size: 3", "[1, 8, 2, 2]", 320},
    {"reduce_sum", {"2, 3, 4"}, "axes: [-1, 0]", "[1, 3, 1]", 24},
    {"reduce_sum", {"2, 3"}, "axes: [], keepdims: 0", "[]", 6},
    {"reduce_mean", {"2, 3"}, "noop_with_empty_axes: 1", "[2, 3]", 6},
    {"cum_sum", {"2, 3"}, "axis: -1", "[2, 3]", 6},
    {"mean_squared_error", {"2, 3", "2, 3"}, "", "[]", 18},
    {"softmax_cross_entropy_loss", {"2, 3", "i64: 2", "3"}, "", "[]", 24},
    {"softmax_cross_entropy_loss", {"2, 3, 5", "i32: 2, 5"}, "reduction: none", "[2, 5]", 120},
    {"squeeze", {"1, 3, 1"}, "", "[3]", 0},
    {"squeeze", {"1, 3, 1"}, "axes: -1", "[1, 3]", 0},
    {"unsqueeze", {"2, 3"}, "axes: [-1, 0]", "[1, 2, 3, 1]", 0},
    {"identity", {"bool: 2"}, "", "[2]", 0},
    {"dropout", {"2", ""}, "seed: 1", "[2]", 0},
    {"dropout", {"2"}, "training_mode: true, ratio: 0", "[2]", 0},
    {"pad", {"2, 3"}, "pads: [1, -1, 2, 0]", "[5, 2]", 0},
    {"pad", {"2, 3"}, "pads: [1, 2], axes: -1, mode: wrap", "[2, 6]", 0},
    {"trilu", {"2, 3"}, "k: -9223372036854775808", "[2, 3]", 0},
    {"slice", {"5, 6"}, "starts: [1, -2], ends: [9223372036854775807, 0]", "[4, 0]", 0},
    {"slice", {"5"}, "starts: -1, ends: -9223372036854775808, steps: -2", "[3]", 0},
    {"slice", {"5"}, "starts: 9, ends: -9, steps: -9223372036854775808", "[1]", 0},
    {"slice", {"0"}, "starts: 0, ends: -9, steps: -1", "[0]", 0},
    {"split", {"7, 2"}, "num_outputs: 3", "[3, 2]", 0},
    {"split", {"2, 7"}, "split: [0, 7], axis: 1", "[2, 0]", 0},
    {"gather", {"2, 3, 4", "i32: 5, 6"}, "axis: 1", "[2, 5, 6, 4]", 0},
    {"gather", {"2, 3", "i64: "}, "", "[3]", 0},
    {"gather_elements", {"2, 3", "i64: 2, 5"}, "axis: 1", "[2, 5]", 0},
    {"gather_nd", {"2, 3, 4", "i64: 2, 5, 1"}, "batch_dims: 1", "[2, 5, 4]", 0},
    {"shape", {"2, 3, 4"}, "start: -2", "[2]", 0},
    {"size", {"2, 3"}, "", "[]", 0},
    {"range", {NULL}, "start: 10, limit: 3, delta: -3", "[3]", 0},
    {"range", {NULL}, "start: 1, limit: 0, delta: 0.5", "[0]", 0},
    {"constant_of_shape", {NULL}, "shape: [1000000, 1000000], value: [1]", "[1000000, 1000000]", 0},
};

static const shape_case refused[] = {
    {"matmul", {"2, 3", "4, 5"}, "", "3 is not 4"},
    {"matmul", {"2, 2, 3", "5, 3, 4"}, "", "do not broadcast"},
    {"matmul", {"", "3"}, "", "at least 1 axis"},
    {"matmul", {"2, 3"}, "", "takes 2 inputs, not 1"},
    {"matmul", {"1000000000, 1", "1, 1000000000"}, "", "too large"},
    {"gemm", {"2, 3", "3, 4", "3"}, "", "does not broadcast"},
    {"linear", {"2, 3"}, "", "needs 'units'"},
    {"linear", {"2, 3"}, "units: 0", "at least 1"},
    {"linear", {"2, 3", "3, 4"}, "", "must be [units, 3]"},
    {"linear", {"2, 3", "4, 3"}, "bias: true", "'bias' is true"},
    {"conv", {"1, 3, 8, 8", "4, 2, 3, 3"}, "", "must be [4, 3, 3, 3]"},
    {"conv", {"1, 3, 8, 8"}, "filters: 4, kernel_shape: 3, group: 2", "groups must divide"},
    {"conv", {"1, 3, 2, 2"}, "filters: 4, kernel_shape: 3", "does not fit"},
    {"conv", {"1, 3, 8, 8"}, "filters: 4, kernel_shape: 3, pads: [1, 1]", "one number or 4"},
    {"conv", {"1, 3, 8, 8"}, "filters: 4, kernel_shape: 3, strides: 0", "from 1"},
    {"max_pool", {"1, 1, 4"}, "kernel_shape: 2, pads: 2", "only padding"},
    {"max_pool", {"1, 1, 1"}, "kernel_shape: 2, dilations: 2, pads: 1", "only padding"},
    {"max_pool", {"1, 1, 4"}, "", "needs 'kernel_shape'"},
    {"add", {"2, 3", "2"}, "", "do not broadcast"},
    {"gelu", {"2"}, "approximate: fast", "none or tanh"},
    {"softmax", {"2, 3"}, "axis: 2", "has no axis 2"},
    {"layer_normalization", {"2, 3, 4", "4, 3"}, "axis: 1", "[3, 4]"},
    {"layer_normalization", {"2, 3", "3"}, "bias: true", "'bias' is true"},
    {"concat", {"2, 3", "3, 3"}, "axis: 1", "only along axis 1"},
    {"reshape", {"2, 3"}, "shape: [4, -1]", "6 elements"},
    {"reshape", {"2, 3"}, "shape: [-1, -1]", "only one size"},
    {"reshape", {"2, 3", "2"}, "", "decides a shape"},
    {"transpose", {"2, 3"}, "perm: [0, 0]", "each axis"},
    {"reshape", {"2, 3"}, "", "needs 'shape'"},
    {"reshape", {"2, 3", "2"}, "shape: 6", "give 'shape' once"},
    {"reshape", {"2, 3", "2, 2"}, "", "must be a short list"},
    {"sum", {"1", "2", "3"}, "", "'b' [2] and 'c' [3] do not broadcast"},
    {"pow", {"2", "bool: 2"}, "", "'b' is bool"},
    {"sqrt", {"i32: 2"}, "", "needs f32, f16 or bf16"},
    {"less", {"2", "i64: 2"}, "", "must be alike"},
    {"and", {"2", "2"}, "", "needs bool"},
    {"where", {"bool: 2", "2", "f16: 2"}, "", "'b' is f32 but 'c' is f16"},
    {"cast", {"2"}, "", "needs 'to'"},
    {"expand", {"3"}, "shape: [2]", "do not broadcast"},
    {"clip", {"2", ""}, "min: 0", "give 'min' once"},
    {"clip", {"i32: 2"}, "max: 0.5", "not a number that i32 can hold"},
    {"batch_normalization", {"2, 3", "3"}, "", "x alone, or"},
    {"batch_normalization", {"2, 3"}, "training_mode: 1", "for inference"},
    {"dropout", {"2"}, "training_mode: 1", "for inference"},
    {"lrn", {"1, 2, 3"}, "size: 0", "at least 1"},
    {"reduce_sum", {"2, 3"}, "axes: [1, -1]", "axis 1 twice"},
    {"reduce_mean", {"2, 3"}, "axes: 2", "no axis 2"},
    {"cum_sum", {"2"}, "", "needs 'axis'"},
    {"mean_squared_error", {"2, 3", "3"}, "", "must have the same shape"},
    {"softmax_cross_entropy_loss", {"2, 3", "2"}, "", "must be i32 or i64"},
    {"softmax_cross_entropy_loss", {"2, 3", "i64: 3"}, "", "must have the shape [2]"},
    {"squeeze", {"2, 1"}, "axes: 0", "size is not 1"},
    {"unsqueeze", {"2, 3"}, "axes: [0, 1, 2, 3, 4, 5, 6]", "at most 8 axes"},
    {"pad", {"2, 3"}, "pads: [1, 1]", "needs 4 numbers"},
    {"pad", {"2"}, "pads: [-2, -1]", "cannot be padded"},
    {"pad", {"0"}, "pads: [1, 0], mode: edge", "nothing to pad with"},
    {"pad", {"i32: 2"}, "pads: [1, 0], value: 0.5", "not a number that i32 can hold"},
    {"trilu", {"2"}, "", "at least 2 axes"},
    {"slice", {"5"}, "starts: 0, ends: 1, steps: 0", "cannot be 0"},
    {"slice", {"5, 5"}, "starts: [0, 0], ends: 1", "equally long"},
    {"slice", {"5"}, "starts: 0, ends: 9223372036854775808", "too large"},
    {"split", {"5"}, "", "needs 'num_outputs'"},
    {"split", {"5"}, "split: [2, 2]", "does not divide"},
    {"split", {"5"}, "num_outputs: 4", "does not divide"},
    {"split", {"1000000"}, "num_outputs: 1000000", "from 1 to 65536 parts"},
    {"gather", {"1, 1, 1, 1, 1", "i64: 1, 1, 1, 1, 1"}, "", "more than 8 axes"},
    {"gather_nd", {"2, 3", "i64: 3"}, "", "from 1 to 2"},
    {"gather_nd", {"2, 3", "i64: 3, 1"}, "batch_dims: 1", "cannot share"},
    {"range", {NULL}, "start: 0, limit: 1, delta: 0", "cannot be 0"},
    {"range", {NULL}, "start: 0, limit: 1e300, delta: 0.5", "too large"},
    {"constant_of_shape", {NULL}, "shape: 2, value: [1, 2]", "one number"},
    {"constant", {NULL}, "shape: 2", "needs 'value'"},
    {"input", {NULL}, "shape: 2, below: 0", "must be from 1"},
};

static const char *text_of(const shape_case *example)
{
    const char *nodes = "";
    const char *inputs = "";
    for (int i = 0; i < 3 && example->shapes[i]; i++) {
        const char *shape = example->shapes[i];
        const char *colon = strchr(shape, ':');
        nodes = fixture_text("%s- {name: %c, op: input, shape: [%s], dtype: %.*s}\n", nodes,
                             'a' + i, colon ? colon + 1 : shape, colon ? (int)(colon - shape) : 3,
                             colon ? shape : "f32");
        inputs = fixture_text("%s%c, ", inputs, 'a' + i);
    }
    return fixture_text("nodes:\n- {name: y, op: %s, inputs: [%s], %s}\n%s", example->op, inputs,
                        example->attrs, nodes);
}

static const gx_tensor_type *type_of(const gx_graph *graph, const char *name)
{
    return graph->values.items[node_named(graph, name)->first_output].type;
}

static const char *shape_of(const gx_graph *graph, const char *name)
{
    return fixture_text("%s", gx_show_shape(type_of(graph, name)).text);
}

START_TEST(shapes_and_flops_are_right)
{
    const gx_graph *graph = fixture_graph(text_of(&accepted[_i]));
    ck_assert_str_eq(shape_of(graph, "y"), accepted[_i].result);
    ck_assert_double_eq(node_named(graph, "y")->work.flops, accepted[_i].flops);
}
END_TEST

START_TEST(wrong_operands_are_refused_at_the_node)
{
    const char *text = text_of(&refused[_i]);
    gx_graph *graph;
    ck_assert_int_eq(gx_graph_parse("graph.yaml", text, strlen(text), NULL, &graph, &test_error),
                     GX_INVALID);
    assert_contains(gx_error_message(test_error), refused[_i].result);
    ck_assert_uint_eq(gx_error_line(test_error), 2);
}
END_TEST

START_TEST(every_op_that_can_run_has_a_case)
{
    static const char *const without[] = {"input", "weight", "constant", "opaque"};
    for (size_t i = 0; i < gx_op_count; i++) {
        bool listed = false;
        for (size_t j = 0; j < GX_COUNT_OF(accepted); j++) {
            listed |= strcmp(accepted[j].op, gx_ops[i]->name) == 0;
        }
        for (size_t j = 0; j < GX_COUNT_OF(without); j++) {
            listed |= strcmp(without[j], gx_ops[i]->name) == 0;
        }
        ck_assert_msg(listed, "%s", gx_ops[i]->name);
    }
}
END_TEST

START_TEST(a_cpu_has_a_kernel_for_every_output)
{
    const gx_graph *graph = fixture_graph(text_of(&accepted[_i]));
    const gx_node *node = node_named(graph, "y");
    for (uint32_t port = 0; node->role == GX_ROLE_COMPUTE && port < node->output_count; port++) {
        gx_kernel_request request;
        ck_assert_int_eq(gx_request_of_node(fixture_arena(), graph, node, port, &request), GX_OK);
        ck_assert(gx_kernel_exists(GX_DEVICE_CPU, request.op, request.output.dtype));
    }
}
END_TEST

START_TEST(layers_make_weights_in_pytorchs_layout)
{
    const gx_graph *graph = fixture_graph(
        "nodes:\n"
        "- {name: x, op: input, shape: [2, 6, 8, 5], dtype: half}\n"
        "- {name: c, op: conv, inputs: x, filters: 4, group: 2, kernel_shape: [3, 1]}\n"
        "- {name: l, op: linear, inputs: c, units: 7}\n"
        "- {name: tied, op: matmul, inputs: [l, l.weight]}\n");
    ck_assert_str_eq(shape_of(graph, "c.weight"), "[4, 3, 3, 1]");
    ck_assert_str_eq(shape_of(graph, "c.bias"), "[4]");
    ck_assert_str_eq(shape_of(graph, "l.weight"), "[7, 5]");
    ck_assert_str_eq(shape_of(graph, "tied"), "[2, 4, 6, 5]");
    ck_assert_int_eq(type_of(graph, "l.bias")->dtype, GX_F16);
    ck_assert_int_eq(node_named(graph, "tied")->work.moved_bytes,
                     (int64_t)2 * (48 * 7 + 7 * 5 + 48 * 5));
}
END_TEST

static double mean_square(const gx_graph *graph, const char *name)
{
    const gx_tensor_type *type = type_of(graph, name);
    size_t count = (size_t)gx_tensor_elements(type);
    float *data = gx_arena_array(fixture_arena(), count, sizeof *data);
    gx_source_fill(node_named(graph, name), type, 1, data);
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += (double)data[i] * data[i];
    }
    return sum / (double)count;
}

START_TEST(seeded_weights_have_a_variance_of_one_over_their_fan_in)
{
    const gx_graph *graph = fixture_graph("nodes:\n"
                                          "- {name: x, op: input, shape: [100, 400]}\n"
                                          "- {name: w, op: weight, shape: [50, 400]}\n"
                                          "- {name: t, op: transpose, inputs: w}\n"
                                          "- {name: h, op: matmul, inputs: [x, t]}\n"
                                          "- {name: l, op: linear, inputs: h, units: 300}\n"
                                          "- {name: n, op: layer_norm, inputs: l}\n");
    ck_assert_double_eq_tol(mean_square(graph, "x"), 1, 0.03);
    ck_assert_double_eq_tol(mean_square(graph, "w") * 400, 1, 0.03);
    ck_assert_double_eq_tol(mean_square(graph, "l.weight") * 50, 1, 0.03);
    ck_assert_double_eq(mean_square(graph, "n.weight"), 1);
    ck_assert_double_eq(mean_square(graph, "n.bias"), 0);
}
END_TEST

static uint16_t bits_of(gx_dtype dtype, double number)
{
    uint16_t bits;
    gx_element_store(dtype, &bits, 0, number);
    return bits;
}

START_TEST(sixteen_bit_floats_round_to_nearest_even)
{
    ck_assert_uint_eq(bits_of(GX_F16, 1), 0x3C00);
    ck_assert_uint_eq(bits_of(GX_F16, -65504), 0xFBFF);
    ck_assert_uint_eq(bits_of(GX_F16, 65520), 0x7C00);
    ck_assert_uint_eq(bits_of(GX_F16, 0x1p-24), 0x0001);
    ck_assert_uint_eq(bits_of(GX_F16, 0x1p-25), 0x0000);
    ck_assert_uint_eq(bits_of(GX_F16, 1 + 0x3p-11), 0x3C02);
    ck_assert_uint_eq(bits_of(GX_BF16, 3.14159), 0x4049);
    for (uint32_t pattern = 0; pattern <= UINT16_MAX; pattern++) {
        for (gx_dtype dtype = GX_F16; dtype <= GX_BF16; dtype++) {
            double number = gx_element_load(dtype, &(uint16_t){(uint16_t)pattern}, 0);
            if (!isnan(number) && bits_of(dtype, number) != pattern) {
                ck_abort_msg("%s %04x does not come back", gx_dtype_name(dtype), pattern);
            }
        }
    }
}
END_TEST

void add_tests(TCase *tests)
{
    fixtures_attach(tests);
    tcase_add_loop_test(tests, shapes_and_flops_are_right, 0, GX_COUNT_OF(accepted));
    tcase_add_loop_test(tests, wrong_operands_are_refused_at_the_node, 0, GX_COUNT_OF(refused));
    tcase_add_test(tests, every_op_that_can_run_has_a_case);
    tcase_add_loop_test(tests, a_cpu_has_a_kernel_for_every_output, 0, GX_COUNT_OF(accepted));
    tcase_add_test(tests, layers_make_weights_in_pytorchs_layout);
    tcase_add_test(tests, seeded_weights_have_a_variance_of_one_over_their_fan_in);
    tcase_add_test(tests, sixteen_bit_floats_round_to_nearest_even);
}
