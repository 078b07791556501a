/* The losses that can be asked for by name, so that a model with none can be trained. */
#include "passes/training/setup.h"

#include "ops/rules.h"
#include "ops/sources.h"

#include <string.h>
#include <strings.h>

typedef struct {
    gx_graph *graph;
    gx_training *training;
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
                           gx_source_params params, uint32_t *id, uint32_t *value)
{
    gx_node node = {name, &gx_op_input};
    params.fan_in = 1;
    params.batch_axis = type.rank ? 0 : GX_NO_AXIS;
    GX_KEEP(node.params, gx_arena_copy(state->graph->arena, &params, 1, sizeof params));
    *id = state->graph->nodes.count;
    return append(state, node, type, value);
}

typedef struct {
    const char *name;
    const char *op;
    const uint32_t *second; /* its operand after the first, or NULL */
    struct {
        const char *name;
        int64_t value;
    } attrs[2];
    const gx_tensor_type *shape; /* only for a reshape */
} stock_node;

/* Replaces `value` by the result of a node that takes it as its first operand. */
static gx_status apply(const loss_maker *state, stock_node wanted, uint32_t *value)
{
    const gx_graph *graph = state->graph;
    uint32_t inputs[2] = {*value, wanted.second ? *wanted.second : GX_NONE};
    gx_node node = {wanted.name, .inputs = inputs, .input_count = wanted.second ? 2 : 1};
    gx_tensor_type types[2];
    gx_mention names[2];
    for (uint32_t i = 0; i < node.input_count; i++) {
        types[i] = *graph->values.items[inputs[i]].type;
        names[i] = (gx_mention){graph->values.items[inputs[i]].name, state->name.at};
    }
    GX_TRY(gx_op_find((gx_mention){wanted.op}, &node.op, state->error));
    gx_attr attrs[GX_COUNT_OF(wanted.attrs)];
    uint32_t attr_count = 0;
    for (; attr_count < GX_COUNT_OF(attrs) && wanted.attrs[attr_count].name; attr_count++) {
        attrs[attr_count] =
            (gx_attr){gx_attr_spec_find(node.op->attrs, wanted.attrs[attr_count].name),
                      .integer = wanted.attrs[attr_count].value};
    }
    gx_inference inference = {
        graph->arena,
        &node,
        {attrs, attr_count},
        .inputs = types,
        .input_names = names,
        .input_count = node.input_count,
        .error = state->error,
        .output = wanted.shape ? *wanted.shape : (gx_tensor_type){types->dtype},
        .output_count = 1};
    GX_TRY(wanted.shape ? GX_OK : node.op->infer(&inference));
    node.output_count = 1;
    gx_set_work(&inference);
    return append(state, node, inference.output, value);
}

static gx_status reshape(const loss_maker *state, const char *name, gx_tensor_type shape,
                         uint32_t *value)
{
    shape.dtype = state->graph->values.items[*value].type->dtype;
    return apply(state, (stock_node){name, "reshape", .shape = &shape}, value);
}

static gx_status cast(const loss_maker *state, const char *name, gx_dtype dtype, uint32_t *value)
{
    return state->graph->values.items[*value].type->dtype == dtype
               ? GX_OK
               : apply(state, (stock_node){name, "cast", .attrs = {{"to", dtype}}}, value);
}

/* The loss takes its own softmax, so one that ends the model over the same axis is passed over. */
static uint32_t scores_before_softmax(const gx_graph *graph, uint32_t scores, int axis)
{
    const gx_node *last = &graph->nodes.items[graph->values.items[scores].producer];
    bool is_softmax = strcmp(last->op->name, "softmax") == 0;
    return is_softmax && ((const gx_axis_params *)last->params)->axis == axis ? last->inputs[0]
                                                                              : scores;
}

/* The mean is over the labels that count in the whole step, of which a replica or a micro-batch
 * sees only some. So each takes a plain mean, scaled by an input that is worked out from all of
 * them. That is in f32, since it is large where few count. */
static gx_status average_losses(const loss_maker *state, gx_tensor_type labels, uint32_t *loss)
{
    gx_dtype dtype = state->graph->values.items[*loss].type->dtype;
    gx_tensor_type rows = {GX_F32, labels.rank, {labels.dims[0]}};
    for (int axis = 1; axis < rows.rank; axis++) {
        rows.dims[axis] = 1;
    }
    uint32_t scale;
    GX_TRY(add_input(state, "loss.scale", rows, (gx_source_params){GX_FILL_ONES},
                     &state->training->label_scale, &scale));
    GX_TRY(cast(state, "loss.wide", GX_F32, loss));
    GX_TRY(apply(state, (stock_node){"loss.scaled", "mul", &scale}, loss));
    GX_TRY(apply(state,
                 (stock_node){dtype == GX_F32 ? "loss" : "loss.mean", "reduce_mean",
                              .attrs = {{"keepdims", false}}},
                 loss));
    return cast(state, "loss", dtype, loss);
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
    uint32_t wanted;
    *loss = scores_before_softmax(state->graph, state->scores, axis);
    GX_TRY(add_input(state, "labels", labels,
                     (gx_source_params){.below = (uint32_t)scores.dims[axis]},
                     &state->training->targets, &wanted));
    if (scores.rank == 3) {
        int64_t rows = gx_tensor_elements(&labels);
        GX_TRY(reshape(state, "loss.scores",
                       (gx_tensor_type){.rank = 2, .dims = {rows, scores.dims[axis]}}, loss));
        GX_TRY(reshape(state, "loss.labels", (gx_tensor_type){.rank = 1, .dims = {rows}}, &wanted));
    }
    GX_TRY(apply(state,
                 (stock_node){"loss.each",
                              "softmax_cross_entropy_loss",
                              &wanted,
                              {{"reduction", GX_LOSS_NONE}, {"ignore_index", GX_IGNORED_LABEL}}},
                 loss));
    GX_TRY(scores.rank == 3 ? reshape(state, "loss.rows", labels, loss) : GX_OK);
    return average_losses(state, labels, loss);
}

static gx_status add_squared_error(const loss_maker *state, uint32_t *loss)
{
    uint32_t target;
    *loss = state->scores;
    GX_TRY(add_input(state, "target", *state->graph->values.items[state->scores].type,
                     (gx_source_params){0}, &state->training->targets, &target));
    return apply(state, (stock_node){"loss", "mean_squared_error", &target}, loss);
}

static bool is_one_of(const char *name, const char *const *names)
{
    while (*names && strcasecmp(name, *names) != 0) {
        names++;
    }
    return *names;
}

gx_status gx_add_stock_loss(gx_graph *graph, gx_training *training, gx_error **error)
{
    static const char *const entropies[] = {"cross-entropy", "cross_entropy", "crossentropy", NULL};
    static const char *const errors[] = {"mse", "mean-squared-error", "mean_squared_error", NULL};
    gx_mention name = training->loss_name;
    uint32_t *loss = &training->loss;
    bool is_entropy = is_one_of(name.text, entropies);
    *loss = GX_NONE;
    if (!is_entropy && !is_one_of(name.text, errors)) {
        return GX_OK;
    }
    loss_maker state = {graph, training, name, graph->outputs.items->value, error};
    const gx_tensor_type *type = graph->values.items[state.scores].type;
    if (!type || !gx_dtype_is_float(type->dtype)) {
        return gx_fail_at(error, name.at,
                          "%s is taken of the first output, but '%s' is no array of floats; name a "
                          "node as the loss",
                          name.text, graph->outputs.items->name);
    }
    return is_entropy ? add_cross_entropy(&state, loss) : add_squared_error(&state, loss);
}
