/* The forward half of a pass: the user's nodes, for a batch of another size. */
#include "passes/training/derive.h"

#include "base/numbers.h"
#include "ops/opaque.h"
#include "ops/rules.h"

#include <math.h>

static gx_status scale_times(gx_arena *arena, const gx_named_amount **times, uint32_t count,
                             double factor)
{
    gx_named_amount *scaled;
    GX_KEEP(scaled, gx_arena_copy(arena, *times, count, sizeof *scaled));
    for (uint32_t i = 0; i < count; i++) {
        scaled[i].amount =
            scaled[i].amount < 0 ? -1 : gx_whole_ns((double)scaled[i].amount * factor);
    }
    *times = scaled;
    return GX_OK;
}

static int64_t scale_bytes(int64_t bytes, double factor)
{
    return (int64_t)fmin(ceil((double)bytes * factor), (double)GX_MAX_BYTES);
}

gx_status gx_scale_opaque(gx_arena *arena, gx_node *node, double factor)
{
    node->work.flops *= factor;
    node->work.moved_bytes = scale_bytes(node->work.moved_bytes, factor);
    if (node->params) {
        gx_backward_cost *cost;
        GX_KEEP(cost, gx_arena_copy(arena, node->params, 1, sizeof *cost));
        cost->flops *= factor;
        cost->moved_bytes = scale_bytes(cost->moved_bytes, factor);
        GX_TRY(scale_times(arena, &cost->times, cost->time_count, factor));
        node->params = cost;
    }
    return scale_times(arena, &node->times, node->time_count, factor);
}

static double batch_factor(const gx_deriver *state)
{
    return (double)state->shape.samples / (double)gx_max(state->batches->samples, 1);
}

/* The user's node as the pass has it, but for its inputs and its work. */
static gx_node own_copy(const gx_deriver *state, uint32_t id)
{
    gx_node node = state->graph->nodes.items[id];
    node.origin = id;
    node.follows = GX_NONE;
    if (state->shape.places) {
        node.group = GX_NONE;
        node.constraints = (gx_constraints){{state->shape.places[id], node.at}};
    }
    return node;
}

static gx_view cut_spread(gx_deriver *state, gx_view operand, int axis)
{
    gx_tensor_type type = operand.type;
    type.dims[axis] = type.dims[axis] / state->batches->samples * state->shape.samples;
    return gx_tape_formula(&state->tape, type, "row: row",
                           GX_VIEWS(gx_tape_slice(&state->tape, operand, axis, 0, 1)));
}

static gx_status find_operands(gx_deriver *state, uint32_t id, gx_view **operands)
{
    const gx_node *node = &state->graph->nodes.items[id];
    const int *spread_axes = batch_factor(state) == 1 ? NULL : state->batches->spread_axes[id];
    GX_ALLOC(state->tape.scratch, *operands, node->input_count);
    for (uint32_t i = 0; i < node->input_count; i++) {
        gx_view operand = gx_tape_view(&state->tape, state->values[node->inputs[i]]);
        (*operands)[i] = spread_axes && spread_axes[i] >= 0
                             ? cut_spread(state, operand, spread_axes[i])
                             : operand;
    }
    return state->tape.status;
}

/* The node's values and their types, for the batch of the pass. */
static gx_status rebatch_results(const gx_deriver *state, const gx_node *node, gx_value *values,
                                 gx_tensor_type *types)
{
    for (uint32_t port = 0; port < node->output_count; port++) {
        gx_batching batching = state->batches->values[node->first_output + port];
        gx_value *value = &values[port];
        *value = state->graph->values.items[node->first_output + port];
        if (!value->type) {
            value->bytes =
                scale_bytes(value->bytes, batching.kind == GX_BATCH_ROWS ? batch_factor(state) : 1);
            continue;
        }
        types[port] = gx_rebatched(*value->type, batching, state->shape.samples);
        if (!gx_tensor_within_limit(&types[port])) {
            return gx_fail_at(state->error, node->at,
                              "with so large a batch, '%s' would be too large", value->name);
        }
        value->type = &types[port];
        value->bytes = gx_tensor_bytes(value->type);
    }
    return GX_OK;
}

static gx_status rebatch_work(const gx_deriver *state, gx_node *node, const gx_view *operands,
                              const gx_tensor_type *results)
{
    if (node->role != GX_ROLE_COMPUTE || batch_factor(state) == 1) {
        return GX_OK;
    }
    if (node->op->takes_untyped) {
        bool has_batch = state->batches->values[node->first_output].kind != GX_BATCH_SHARED;
        return has_batch ? gx_scale_opaque(state->tape.graph->arena, node, batch_factor(state))
                         : GX_OK;
    }
    gx_tensor_type *types;
    GX_ALLOC(state->tape.scratch, types, node->input_count);
    for (uint32_t i = 0; i < node->input_count; i++) {
        types[i] = operands[i].type;
    }
    gx_set_work(&(gx_inference){.node = node,
                                .inputs = types,
                                .input_count = node->input_count,
                                .output = *results,
                                .output_count = node->output_count,
                                .later_outputs = results + 1});
    return GX_OK;
}

/* The weights that an opaque op trains become one array, so that they are exchanged like any. */
static uint32_t expose_weights(gx_deriver *state, gx_node *node)
{
    gx_tensor_type type = {GX_F32, 1, {gx_divide_up(node->work.held_bytes, 4)}};
    gx_tape_begin(&state->tape, node, "weights");
    gx_view weights = gx_tape_source(&state->tape, &gx_op_weight, type, (gx_source_params){0});
    gx_node *made = gx_tape_maker(&state->tape, weights);
    if (made) {
        made->learning = GX_TRAINED;
        made->origin = node->origin;
    }
    node->work.held_bytes = 0;
    return weights.value;
}

static gx_status copy_node(gx_deriver *state, gx_node node, const gx_view *operands)
{
    gx_arena *scratch = state->tape.scratch;
    gx_value *values;
    gx_tensor_type *types;
    uint32_t *inputs;
    GX_ALLOC(scratch, values, node.output_count);
    GX_ALLOC(scratch, types, node.output_count);
    GX_ALLOC(scratch, inputs, node.input_count + 1);
    GX_TRY(rebatch_results(state, &node, values, types));
    GX_TRY(rebatch_work(state, &node, operands, types));
    for (uint32_t i = 0; i < node.input_count; i++) {
        inputs[i] = operands[i].value;
    }
    if (node.op->takes_untyped && node.learning == GX_TRAINED) {
        inputs[node.input_count++] = expose_weights(state, &node);
    }
    node.inputs = inputs;
    uint32_t first = gx_tape_add(&state->tape, node, values);
    for (uint32_t port = 0; port < node.output_count; port++) {
        state->values[node.first_output + port] = first + port;
    }
    return state->tape.status;
}

/* The node that makes the first result takes the user's name. */
static gx_status write_training_mode(gx_deriver *state, const gx_node *node,
                                     const gx_view *operands)
{
    gx_tape *tape = &state->tape;
    gx_batching batching = state->batches->values[node->inputs[0]];
    gx_view *results;
    GX_ALLOC(tape->scratch, results, node->output_count);
    batching.samples = state->shape.samples;
    node->op->train(tape, node, operands, batching, results);
    GX_TRY(tape->status);
    gx_tape_maker(tape, *results)->name = node->name;
    for (uint32_t port = 0; port < node->output_count; port++) {
        const gx_value *written = &state->graph->values.items[node->first_output + port];
        gx_view result = results[port];
        if (result.type.rank != written->type->rank) {
            gx_tensor_type type =
                gx_rebatched(*written->type, state->batches->values[node->first_output + port],
                             batching.samples);
            result = gx_tape_call(tape, "reshape", NULL, 0, type, &result, 1);
            GX_TRY(tape->status);
        }
        state->values[node->first_output + port] = result.value;
        tape->graph->values.items[result.value].name = written->name;
    }
    return GX_OK;
}

static gx_status add_forward(gx_deriver *state, uint32_t id)
{
    gx_node node = own_copy(state, id);
    gx_view *operands;
    gx_tape_begin(&state->tape, &node, "part");
    GX_TRY(find_operands(state, id, &operands));
    return node.in_training_mode ? write_training_mode(state, &node, operands)
                                 : copy_node(state, node, operands);
}

static gx_status add_output(gx_graph *graph, const char *name, uint32_t value)
{
    graph->values.items[value].is_output = true;
    GX_PUSH(graph->arena, graph->outputs, (gx_output){name, value});
    return GX_OK;
}

gx_status gx_contribute(gx_deriver *state, uint32_t weight, gx_view addend, double kept)
{
    gx_graph *graph = state->tape.graph;
    GX_TRY(state->tape.status);
    gx_contribution contribution = {graph->values.items[weight].producer, graph->outputs.count,
                                    kept};
    GX_PUSH(graph->arena, state->pass->contributions, contribution);
    return add_output(graph, graph->values.items[addend.value].name, addend.value);
}

static gx_status derive(gx_deriver *state)
{
    const gx_graph *graph = state->graph;
    gx_tape *tape = &state->tape;
    tape->graph->name = graph->name;
    tape->graph->training = graph->training;
    tape->graph->group_count = state->shape.places ? 0 : graph->group_count;
    GX_KEEP(state->values, gx_arena_no_ids(tape->scratch, graph->values.count));
    for (uint32_t id = 0; id < graph->nodes.count; id++) {
        GX_TRY(state->batches->is_live[id] ? add_forward(state, id) : GX_OK);
    }
    for (uint32_t i = 0; i < graph->outputs.count; i++) {
        GX_TRY(add_output(tape->graph, graph->outputs.items[i].name,
                          state->values[graph->outputs.items[i].value]));
    }
    for (uint32_t i = 0; i < tape->statistics.count; i++) {
        const gx_statistic *statistic = &tape->statistics.items[i];
        GX_TRY(gx_contribute(state, statistic->weight, statistic->addend, statistic->kept));
    }
    GX_TRY(graph->training ? gx_add_backward(state) : GX_OK);
    state->pass->clock =
        tape->clock == GX_NONE ? GX_NONE : tape->graph->values.items[tape->clock].producer;
    return gx_graph_list_readers(tape->graph, tape->scratch);
}

gx_status gx_derive_pass(const gx_graph *graph, const gx_batches *batches, gx_pass_shape shape,
                         gx_pass_graph *pass, gx_error **error)
{
    *pass = (gx_pass_graph){gx_graph_new()};
    gx_deriver state = {
        .tape = {pass->graph, gx_arena_new(), .clock = GX_NONE,
                 .statistic_share = 1.0 / shape.replicas / shape.micro_batches},
        .graph = graph,
        .batches = batches,
        .shape = shape,
        .pass = pass,
        .error = error,
    };
    gx_status status = pass->graph && state.tape.scratch ? derive(&state) : GX_NO_MEMORY;
    gx_arena_free(state.tape.scratch);
    if (status != GX_OK) {
        gx_graph_free(pass->graph);
        pass->graph = NULL;
    }
    return status;
}
