/* Writes a finished sketch out as a graph, with a node for each step. */
#include "passes/optimize/sketch.h"

#include "base/numbers.h"
#include "ops/sources.h"

typedef struct {
    gx_sketch *sketch;
    gx_graph *program;
    gx_node_fate *fates;
    gx_ids *calls;    /* for each of the user's nodes: those of its step, in order */
    gx_ids *members;  /* and the nodes that have joined it */
    uint32_t *ids;    /* in the program, of each of the sketch's values */
    uint32_t *places; /* of each of those among the inputs of the node being written */
    gx_ids likes;     /* for each of the program's values */
} emitter;

/* The node that has the calls of that one's step, or GX_NONE. */
static uint32_t final_host(uint32_t *hosts, uint32_t node)
{
    uint32_t last = hosts[node];
    while (last != GX_NONE && hosts[last] != last) {
        last = hosts[last];
    }
    while (node != last && last != GX_NONE) {
        uint32_t next = hosts[node];
        hosts[node] = last;
        node = next;
    }
    return last;
}

static gx_status gather_steps(emitter *state)
{
    gx_sketch *sketch = state->sketch;
    uint32_t count = sketch->graph->nodes.count;
    GX_ALLOC(sketch->scratch, state->calls, count);
    GX_ALLOC(sketch->scratch, state->members, count);
    for (int first = 1; first >= 0; first--) {
        for (uint32_t id = 0; id < sketch->calls.count; id++) {
            const gx_sketch_call *call = &sketch->calls.items[id];
            if (!call->is_gone && call->comes_first == first) {
                GX_PUSH(sketch->scratch, state->calls[call->node], id);
            }
        }
    }
    for (uint32_t id = 0; id < count; id++) {
        uint32_t host = final_host(sketch->hosts, id);
        if (host != GX_NONE) {
            GX_PUSH(sketch->arena, state->members[host], id);
        }
    }
    return GX_OK;
}

/* Adds a value of the node that is about to be added. */
static gx_status add_value(emitter *state, uint32_t value, const gx_tensor_type *type)
{
    const gx_sketch *sketch = state->sketch;
    const gx_value *like = &sketch->graph->values.items[sketch->values.items[value].like];
    state->ids[value] = state->program->values.count;
    GX_PUSH(sketch->scratch, state->likes, sketch->values.items[value].like);
    GX_PUSH(sketch->arena, state->program->values,
            (gx_value){like->name, state->program->nodes.count, .type = type ? type : like->type,
                       .bytes = type ? gx_tensor_bytes(type) : like->bytes});
    return GX_OK;
}

static gx_status add_node(emitter *state, gx_node node, gx_compiled_node compiled)
{
    gx_arena *arena = state->sketch->arena;
    node.follows = GX_NONE;
    node.output_count = state->program->values.count - node.first_output;
    GX_KEEP(compiled.likes, gx_arena_copy(arena, state->likes.items + node.first_output,
                                          node.output_count, sizeof *compiled.likes));
    GX_KEEP(node.compiled, gx_arena_copy(arena, &compiled, 1, sizeof compiled));
    GX_PUSH(arena, state->program->nodes, node);
    state->program->compute_count += node.role == GX_ROLE_COMPUTE;
    return GX_OK;
}

static gx_status add_source(emitter *state, uint32_t value)
{
    const gx_graph *graph = state->sketch->graph;
    const gx_sketch_value *source = &state->sketch->values.items[value];
    gx_node node = graph->nodes.items[graph->values.items[source->like].producer];
    bool is_derived = source->recipe->source == GX_NONE;
    if (is_derived) {
        node = (gx_node){node.name, &gx_op_weight, GX_ROLE_WEIGHT, node.at, .group = GX_NONE};
    }
    node.first_output = state->program->values.count;
    GX_TRY(add_value(state, value, is_derived ? &source->recipe->request.output : NULL));
    return add_node(state, node, (gx_compiled_node){source->recipe});
}

/* One that nothing reads still matters if it binds a group. */
static gx_status add_sources(emitter *state)
{
    const gx_sketch *sketch = state->sketch;
    for (uint32_t value = 0; value < sketch->values.count; value++) {
        const gx_sketch_value *source = &sketch->values.items[value];
        uint32_t node = source->recipe ? source->recipe->source : GX_NONE;
        bool binds = node != GX_NONE && sketch->graph->nodes.items[node].group != GX_NONE;
        GX_TRY(source->recipe && (source->reads || binds) ? add_source(state, value) : GX_OK);
    }
    return GX_OK;
}

/* The values that the calls read and do not make, each once. */
static gx_status list_inputs(emitter *state, gx_ids calls, gx_node *node)
{
    const gx_sketch *sketch = state->sketch;
    gx_ids inputs = {0};
    for (uint32_t i = 0; i < calls.count; i++) {
        const gx_sketch_call *call = &sketch->calls.items[calls.items[i]];
        for (uint32_t j = 0; j < call->operand_count; j++) {
            uint32_t id = state->ids[call->operands[j]];
            uint32_t *place = &state->places[call->operands[j]];
            if (id != GX_NONE && (*place >= inputs.count || inputs.items[*place] != id)) {
                *place = inputs.count;
                GX_PUSH(sketch->scratch, inputs, id);
            }
        }
    }
    node->input_count = inputs.count;
    GX_KEEP(node->inputs,
            gx_arena_copy(sketch->arena, inputs.items, inputs.count, sizeof(uint32_t)));
    return GX_OK;
}

static gx_status write_calls(emitter *state, gx_ids ids, gx_node *node, const gx_call **written)
{
    const gx_sketch *sketch = state->sketch;
    gx_call *calls;
    GX_ALLOC(sketch->arena, calls, ids.count);
    node->work = (gx_work){0};
    for (uint32_t i = 0; i < ids.count; i++) {
        const gx_sketch_call *call = &sketch->calls.items[ids.items[i]];
        uint32_t *places;
        GX_ALLOC(sketch->arena, places, call->operand_count);
        for (uint32_t j = 0; j < call->operand_count; j++) {
            places[j] = state->places[call->operands[j]];
        }
        calls[i] = (gx_call){call->request, places, call->work};
        GX_TRY(add_value(state, call->result, &calls[i].request.output));
        state->places[call->result] = node->input_count + i;
        node->work.flops += call->work.flops;
        node->work.moved_bytes = gx_sum(node->work.moved_bytes, call->work.moved_bytes);
    }
    *written = calls;
    return GX_OK;
}

static gx_status add_step(emitter *state, uint32_t host)
{
    const gx_sketch *sketch = state->sketch;
    gx_ids calls = state->calls[host];
    gx_ids members = state->members[host];
    uint32_t main = 0;
    while (sketch->calls.items[calls.items[main]].comes_first) {
        main++;
    }
    const gx_sketch_call *first = &sketch->calls.items[calls.items[main]];
    gx_node node = sketch->graph->nodes.items[first->title];
    gx_compiled_node compiled = {.members = members.items, .member_count = members.count};
    node.first_output = state->program->values.count;
    GX_TRY(list_inputs(state, calls, &node));
    GX_TRY(first->request.op ? write_calls(state, calls, &node, &compiled.calls) : GX_OK);
    for (uint32_t port = 0; !first->request.op && port < node.output_count; port++) {
        GX_TRY(add_value(state, first->result + port, NULL));
    }
    for (uint32_t i = 0; i < members.count; i++) {
        state->fates[members.items[i]] =
            (gx_node_fate){state->program->nodes.count, sketch->is_free[members.items[i]]};
    }
    return add_node(state, node, compiled);
}

/* Each step follows the last earlier one of the hand placement's order that still runs. */
static void keep_hand_order(const emitter *state)
{
    const gx_graph *graph = state->sketch->graph;
    for (uint32_t id = 0; id < graph->nodes.count; id++) {
        gx_node_fate own = state->fates[id];
        uint32_t earlier = own.node == GX_NONE ? GX_NONE : graph->nodes.items[id].follows;
        while (earlier != GX_NONE && state->fates[earlier].node == GX_NONE) {
            earlier = graph->nodes.items[earlier].follows;
        }
        if (earlier != GX_NONE && state->fates[earlier].node != own.node) {
            state->program->nodes.items[own.node].follows = state->fates[earlier].node;
        }
    }
}

static gx_status add_outputs(const emitter *state)
{
    const gx_sketch *sketch = state->sketch;
    for (uint32_t i = 0; i < sketch->graph->outputs.count; i++) {
        uint32_t value = state->ids[sketch->outputs[i]];
        state->program->values.items[value].is_output = true;
        GX_PUSH(sketch->arena, state->program->outputs,
                (gx_output){sketch->graph->outputs.items[i].name, value});
    }
    return GX_OK;
}

gx_status gx_emit_program(gx_sketch *sketch)
{
    const gx_graph *graph = sketch->graph;
    emitter state = {sketch, sketch->program};
    GX_ALLOC(sketch->arena, state.fates, graph->nodes.count);
    GX_KEEP(state.ids, gx_arena_no_ids(sketch->scratch, sketch->values.count));
    GX_KEEP(state.places, gx_arena_no_ids(sketch->scratch, sketch->values.count));
    *state.program = (gx_graph){
        .arena = sketch->arena,
        .name = graph->name,
        .params = {graph->params.items, graph->params.count},
        .assumptions = graph->assumptions,
        .group_count = graph->group_count,
        .placed_for_tf32 = graph->placed_for_tf32,
        .placed_for_throughput = graph->placed_for_throughput,
        .placed_most_in_flight = graph->placed_most_in_flight,
        .training = graph->training,
        .loader_samples_per_s = graph->loader_samples_per_s,
        .source = graph,
        .fates = state.fates,
        .is_split_by_hand = sketch->program->is_split_by_hand,
    };
    for (uint32_t id = 0; id < graph->nodes.count; id++) {
        state.fates[id].node = GX_NONE;
    }
    GX_TRY(gather_steps(&state));
    GX_TRY(add_sources(&state));
    for (uint32_t id = 0; id < graph->nodes.count; id++) {
        GX_TRY(state.calls[id].count ? add_step(&state, id) : GX_OK);
    }
    if (sketch->options.keeps_hand) {
        keep_hand_order(&state);
    }
    GX_TRY(add_outputs(&state));
    return gx_graph_list_readers(state.program, sketch->scratch);
}
