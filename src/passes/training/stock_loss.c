/* The losses that can be asked for by name, so that a model with none can be trained. */
#include "passes/training/setup.h"

#include "ops/rules.h"
#include "ops/sources.h"

#include <string.h>
#include <strings.h>

typedef struct {
    gx_graph *graph;
    gx_mention name;
    uint32_t scores; /* the value that the loss is taken of */
    gx_error **error;
} loss_maker;

/* `wanted`, with as many underscores after it as make it new. */
static const char *unused_name(const gx_graph *graph, const char *wanted)
{
    const char *name = wanted;
    bool is_taken = true;
    while (name && is_taken) {
        is_taken = gx_names_get(&graph->node_ids, name) != GX_NONE;
        for (uint32_t i = 0; i < graph->outputs.count; i++) {
            is_taken |= strcmp(graph->outputs.items[i].name, name) == 0;
        }
        name = is_taken ? gx_arena_format(graph->arena, "%s_", name) : name;
    }
    return name;
}

static gx_status append(const loss_maker *state, gx_node node, gx_tensor_type type, uint32_t *value)
{
    gx_graph *graph = state->graph;
    gx_value made = {.producer = graph->nodes.count, .bytes = gx_tensor_bytes(&type)};
    GX_KEEP(node.name, unused_name(graph, node.name));
    GX_KEEP(made.type, gx_arena_copy(graph->arena, &type, 1, sizeof type));
    GX_KEEP(node.inputs,
            gx_arena_copy(graph->arena, node.inputs, node.input_count, sizeof *node.inputs));
    made.name = node.name;
    node.role = node.op->role;
    node.at = state->name.at;
    node.first_output = *value = graph->values.count;
    node.output_count = 1;
    node.group = node.follows = GX_NONE;
    node.is_stock = true;
    graph->compute_count += node.role == GX_ROLE_COMPUTE;
    GX_TRY(gx_names_put(graph->arena, &graph->node_ids, node.name, made.producer));
    GX_PUSH(graph->arena, graph->values, made);
    GX_PUSH(graph->arena, graph->nodes, node);
    return GX_OK;
}

static gx_status add_input(const loss_maker *state, const char *name, gx_tensor_type type,
                           uint32_t classes, uint32_t *value)
{
    gx_source_params params = {
        .fan_in = 1, .batch_axis = type.rank ? 0 : GX_NO_AXIS, .below = classes};
    gx_node node = {name, &gx_op_input};
    GX_KEEP(node.params, gx_arena_copy(state->graph->arena, &params, 1, sizeof params));
    return append(state, node, type, value);
}

/* Its result is a scalar, unless `shape` is that of a reshape. */
static gx_status add_op(const loss_maker *state, const char *name, const char *op_name,
                        const uint32_t *inputs, const gx_tensor_type *shape, uint32_t *value)
{
    const gx_graph *graph = state->graph;
    gx_node node = {name, .inputs = inputs, .input_count = shape ? 1 : 2};
    gx_tensor_type types[2];
    gx_mention names[2];
    for (uint32_t i = 0; i < node.input_count; i++) {
        types[i] = *graph->values.items[inputs[i]].type;
        names[i] = (gx_mention){graph->values.items[inputs[i]].name, state->name.at};
    }
    GX_TRY(gx_op_find((gx_mention){op_name}, &node.op, state->error));
    gx_inference inference = {graph->arena,
                              &node,
                              .inputs = types,
                              .input_names = names,
                              .input_count = node.input_count,
                              .error = state->error,
                              .output = shape ? *shape : (gx_tensor_type){types->dtype},
                              .output_count = 1};
    GX_TRY(shape ? GX_OK : node.op->infer(&inference));
    node.output_count = 1;
    gx_set_work(&inference);
    return append(state, node, inference.output, value);
}

/* The loss takes its own softmax, so one that ends the model over the same axis is passed over. */
static uint32_t scores_before_softmax(const gx_graph *graph, uint32_t scores, int axis)
{
    const gx_node *last = &graph->nodes.items[graph->values.items[scores].producer];
    bool is_softmax = strcmp(last->op->name, "softmax") == 0;
    return is_softmax && ((const gx_axis_params *)last->params)->axis == axis ? last->inputs[0]
                                                                              : scores;
}

/* Classes lie along axis 1, but for a sequence model's [batch, position, class]. */
static gx_status add_cross_entropy(const loss_maker *state, uint32_t *loss)
{
    gx_tensor_type scores = *state->graph->values.items[state->scores].type;
    int axis = scores.rank == 3 ? 2 : 1;
    if (scores.rank < 2 || scores.dims[axis] < 1 || scores.dims[axis] > INT32_MAX) {
        return gx_fail_at(state->error, state->name.at,
                          "cross-entropy needs scores like [batch, classes], but '%s' is %s",
                          state->graph->outputs.items->name, gx_show_shape(&scores).text);
    }
    gx_tensor_type labels = {GX_I64};
    for (int i = 0; i < scores.rank; i++) {
        labels.dims[labels.rank] = scores.dims[i];
        labels.rank += i != axis;
    }
    uint32_t inputs[2] = {scores_before_softmax(state->graph, state->scores, axis)};
    GX_TRY(add_input(state, "labels", labels, (uint32_t)scores.dims[axis], &inputs[1]));
    if (scores.rank == 3) {
        int64_t rows = gx_tensor_elements(&labels);
        GX_TRY(add_op(state, "loss.scores", "reshape", &inputs[0],
                      &(gx_tensor_type){scores.dtype, 2, {rows, scores.dims[axis]}}, &inputs[0]));
        GX_TRY(add_op(state, "loss.labels", "reshape", &inputs[1],
                      &(gx_tensor_type){GX_I64, 1, {rows}}, &inputs[1]));
    }
    return add_op(state, "loss", "softmax_cross_entropy_loss", inputs, NULL, loss);
}

static gx_status add_squared_error(const loss_maker *state, uint32_t *loss)
{
    uint32_t inputs[2] = {state->scores};
    GX_TRY(
        add_input(state, "target", *state->graph->values.items[state->scores].type, 0, &inputs[1]));
    return add_op(state, "loss", "mean_squared_error", inputs, NULL, loss);
}

static bool is_one_of(const char *name, const char *const *names)
{
    while (*names && strcasecmp(name, *names) != 0) {
        names++;
    }
    return *names;
}

gx_status gx_add_stock_loss(gx_graph *graph, gx_mention name, uint32_t *loss, gx_error **error)
{
    static const char *const entropies[] = {"cross-entropy", "cross_entropy", "crossentropy", NULL};
    static const char *const errors[] = {"mse", "mean-squared-error", "mean_squared_error", NULL};
    bool is_entropy = is_one_of(name.text, entropies);
    *loss = GX_NONE;
    if (!is_entropy && !is_one_of(name.text, errors)) {
        return GX_OK;
    }
    loss_maker state = {graph, name, graph->outputs.items->value, error};
    const gx_tensor_type *type = graph->values.items[state.scores].type;
    if (!type || !gx_dtype_is_float(type->dtype)) {
        return gx_fail_at(error, name.at,
                          "%s is taken of the first output, but '%s' is no array of floats; name a "
                          "node as the loss",
                          name.text, graph->outputs.items->name);
    }
    return is_entropy ? add_cross_entropy(&state, loss) : add_squared_error(&state, loss);
}
