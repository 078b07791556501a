/* Copies the pass for each micro-batch of each replica. */
#include "passes/ensemble/assembler.h"

typedef struct {
    gx_assembler *assembler;
    const gx_graph *pass;
    const gx_graph *program;
    uint32_t *values; /* for each of the program's: its latest copy, or GX_NONE */
    uint32_t *twins;  /* for each node of the program: its first copy */
    uint32_t replica;
    uint32_t micro_batch;
} copier;

/* The node of the pass whose data a source of the program has as it is, or GX_NONE. */
static uint32_t data_of(const copier *state, uint32_t id)
{
    const gx_compiled_node *compiled = state->program->nodes.items[id].compiled;
    return compiled ? compiled->recipe->source : id;
}

static gx_status copy_node(copier *state, uint32_t id, gx_seat seat)
{
    gx_assembler *assembler = state->assembler;
    gx_arena *arena = assembler->graph->arena;
    gx_node node = state->program->nodes.items[id];
    gx_compiled_node *compiled;
    uint32_t *inputs;
    uint32_t *likes;
    GX_ALLOC(arena, compiled, 1);
    GX_ALLOC(arena, inputs, node.input_count);
    GX_ALLOC(arena, likes, node.output_count);
    if (node.role != GX_ROLE_COMPUTE) {
        gx_recipe plain = {id, .bytes = state->program->values.items[node.first_output].bytes,
                           .size = 1};
        GX_KEEP(compiled->recipe, node.compiled ? node.compiled->recipe
                                                : gx_arena_copy(arena, &plain, 1, sizeof plain));
    } else if (seat.twin != GX_NONE) {
        compiled->calls = assembler->graph->nodes.items[seat.twin].compiled->calls;
    } else if (!node.op->takes_untyped) {
        GX_TRY(gx_node_calls(arena, state->program, &node, &compiled->calls));
    }
    for (uint32_t i = 0; i < node.input_count; i++) {
        inputs[i] = state->values[node.inputs[i]];
    }
    for (uint32_t port = 0; port < node.output_count; port++) {
        likes[port] =
            gx_users_like(assembler, gx_users_value(state->program, node.first_output + port));
        state->values[node.first_output + port] = assembler->graph->values.count + port;
    }
    compiled->likes = likes;
    node.compiled = compiled;
    node.inputs = inputs;
    return gx_seat_node(assembler, node, seat, &state->program->values.items[node.first_output]);
}

/* The GPU that has all of an input's readers, if it has a host to fetch from; else GX_NONE. */
static uint32_t prefetching_device(const copier *state, const gx_value *input)
{
    const gx_machine *machine = state->assembler->machine;
    if (!state->assembler->formation->prefetches || !input->reader_count || input->is_output ||
        !input->bytes) {
        return GX_NONE;
    }
    uint32_t device = gx_device_of(state->assembler, state->replica,
                                   &state->program->nodes.items[input->readers[0]]);
    for (uint32_t i = 1; i < input->reader_count; i++) {
        if (gx_device_of(state->assembler, state->replica,
                         &state->program->nodes.items[input->readers[i]]) != device) {
            return GX_NONE;
        }
    }
    return gx_machine_is(machine, device, GX_DEVICE_GPU) &&
                   machine->devices.items[device].nearest_cpu != GX_NONE
               ? device
               : GX_NONE;
}

/* The batch is on the device when the step starts. The next one comes up meanwhile, and replaces
 * it. */
static gx_status add_prefetched(copier *state, uint32_t id, gx_seat seat)
{
    gx_assembler *assembler = state->assembler;
    const gx_node *input = &state->program->nodes.items[id];
    gx_view next = {.type = *state->program->values.items[input->first_output].type};
    gx_post post = {input->name, "prefetch", data_of(state, id), seat};
    const char *name;
    seat.duty = GX_DUTY_BATCH;
    GX_TRY(gx_seat_source(assembler, input->name, GX_ROLE_WEIGHT, seat, next.type, post.owner,
                          &post.seat.replaces));
    state->values[input->first_output] = post.seat.replaces;
    seat.duty = GX_DUTY_NEXT_BATCH;
    seat.device = GX_NONE;
    GX_KEEP(name, gx_arena_format(assembler->graph->arena, "%s/next", input->name));
    GX_TRY(
        gx_seat_source(assembler, name, GX_ROLE_INPUT, seat, next.type, post.owner, &next.value));
    post.seat.duty = GX_DUTY_PREFETCH;
    return gx_seat_copy(assembler, post, next, &next);
}

/* All copies of the pass share a weight that no step changes, and an input that has no batch. */
static gx_status copy_source(copier *state, uint32_t id)
{
    const gx_assembler *assembler = state->assembler;
    const gx_node *node = &state->program->nodes.items[id];
    const gx_value *value = &state->program->values.items[node->first_output];
    uint32_t data = data_of(state, id);
    if (data != GX_NONE && assembler->learner_ids[data] != GX_NONE) {
        state->values[node->first_output] =
            assembler->learners.items[assembler->learner_ids[data]].values[state->replica];
        return GX_OK;
    }
    bool is_clock = data != GX_NONE && data == assembler->ensemble->pass.clock;
    bool has_batch =
        node->role == GX_ROLE_INPUT && !is_clock &&
        assembler->ensemble
                ->batching[assembler->graph->source->nodes.items[node->origin].first_output]
                .kind != GX_BATCH_SHARED;
    gx_seat seat = gx_new_seat(is_clock ? GX_DUTY_CLOCK : GX_DUTY_DATA, state->replica,
                               has_batch ? prefetching_device(state, value) : GX_NONE);
    if (!is_clock && !has_batch) {
        return state->values[node->first_output] == GX_NONE ? copy_node(state, id, seat) : GX_OK;
    }
    seat.micro_batch = state->micro_batch;
    return seat.device == GX_NONE ? copy_node(state, id, seat) : add_prefetched(state, id, seat);
}

/* An output that is a changing weight is copied, since it is the value before the update. */
static gx_status copy_outputs(copier *state)
{
    gx_assembler *assembler = state->assembler;
    gx_graph *graph = assembler->graph;
    for (uint32_t i = 0; i < graph->source->outputs.count; i++) {
        const gx_output *output = &state->program->outputs.items[i];
        gx_view kept = {state->values[output->value]};
        uint32_t home = gx_home_of(graph, kept.value);
        if (home != GX_NONE) {
            gx_post post = {output->name, "copy",
                            data_of(state, state->program->values.items[output->value].producer),
                            gx_new_seat(GX_DUTY_ACCUMULATE, state->replica, home)};
            GX_TRY(gx_seat_copy(assembler, post, gx_whole_view(assembler, kept.value), &kept));
        }
        graph->values.items[kept.value].is_output = true;
        GX_PUSH(graph->arena, graph->outputs, (gx_output){output->name, kept.value});
    }
    return GX_OK;
}

static gx_status copy_pass(copier *state)
{
    const gx_pass_graph *pass = &state->assembler->ensemble->pass;
    for (uint32_t id = 0; id < state->program->nodes.count; id++) {
        const gx_node *node = &state->program->nodes.items[id];
        if (node->role != GX_ROLE_COMPUTE) {
            GX_TRY(copy_source(state, id));
            continue;
        }
        gx_seat seat = {node->is_backward ? GX_DUTY_BACKWARD : GX_DUTY_FORWARD,
                        state->replica,
                        state->micro_batch,
                        gx_device_of(state->assembler, state->replica, node),
                        id,
                        state->twins[id],
                        GX_NONE};
        state->twins[id] = seat.twin == GX_NONE ? state->assembler->graph->nodes.count : seat.twin;
        GX_TRY(copy_node(state, id, seat));
    }
    for (uint32_t i = 0; i < pass->contributions.count; i++) {
        const gx_contribution *contribution = &pass->contributions.items[i];
        GX_TRY(gx_accumulate(
            state->assembler, contribution, state->replica, state->micro_batch,
            state->values[state->program->outputs.items[contribution->output].value]));
    }
    return copy_outputs(state);
}

/* Each of the user's nodes is a member of the first copy of the step that makes its result. */
static gx_status settle_fates(const copier *state)
{
    gx_graph *graph = state->assembler->graph;
    gx_node_fate *fates;
    gx_ids *members;
    GX_ALLOC(graph->arena, fates, graph->source->nodes.count);
    GX_ALLOC(state->assembler->scratch, members, graph->nodes.count);
    for (uint32_t id = 0; id < graph->source->nodes.count; id++) {
        fates[id].node = GX_NONE;
    }
    for (uint32_t id = 0; id < state->pass->nodes.count; id++) {
        const gx_node *node = &state->pass->nodes.items[id];
        uint32_t step = node->role == GX_ROLE_COMPUTE && !node->is_backward
                            ? gx_program_node(state->program, id)
                            : GX_NONE;
        if (step != GX_NONE && (fates[node->origin].node == GX_NONE ||
                                node->name == graph->source->nodes.items[node->origin].name)) {
            fates[node->origin] =
                (gx_node_fate){state->twins[step], gx_member_is_free(state->program, id)};
        }
    }
    for (uint32_t id = 0; id < graph->source->nodes.count; id++) {
        if (fates[id].node != GX_NONE) {
            gx_compiled_node *compiled =
                (gx_compiled_node *)graph->nodes.items[fates[id].node].compiled;
            GX_PUSH(graph->arena, members[fates[id].node], id);
            compiled->members = members[fates[id].node].items;
            compiled->member_count++;
        }
    }
    graph->fates = fates;
    return GX_OK;
}

gx_status gx_copy_passes(gx_assembler *assembler)
{
    copier state = {assembler, assembler->ensemble->pass.graph, assembler->ensemble->program};
    GX_KEEP(state.values, gx_arena_no_ids(assembler->scratch, state.program->values.count));
    GX_KEEP(state.twins, gx_arena_no_ids(assembler->scratch, state.program->nodes.count));
    for (state.replica = 0; state.replica < assembler->formation->replicas; state.replica++) {
        for (state.micro_batch = 0; state.micro_batch < assembler->formation->micro_batches;
             state.micro_batch++) {
            GX_TRY(copy_pass(&state));
        }
    }
    return settle_fates(&state);
}
