/* The backward half of a pass: the forward nodes' gradient rules, in reverse. */
#include "passes/training/derive.h"

#include "ops/gradients.h"
#include "ops/opaque.h"
#include "passes/training/setup.h"

enum {
    /* More parts of a gradient than this are summed at once, so that they do not pile up. */
    MOST_PARTS = 4,
    /* An opaque op's backward pass, in forward passes, if it states no cost for one. */
    BACKWARD_COST = 2
};

/* What the readers of a value have added to its gradient so far. */
typedef GX_VECTOR(gx_view) parts;

typedef struct {
    gx_deriver *deriver;
    gx_tape *tape;
    bool *is_wanted; /* for each forward value: a trained weight affects it */
    parts *pending;  /* likewise */
} reverser;

static void find_wanted(const reverser *state)
{
    const gx_graph *graph = state->tape->graph;
    for (uint32_t id = 0; id < graph->nodes.count; id++) {
        const gx_node *node = &graph->nodes.items[id];
        bool is_wanted = node->learning == GX_TRAINED;
        for (uint32_t i = 0; i < node->input_count; i++) {
            is_wanted |= state->is_wanted[node->inputs[i]];
        }
        for (uint32_t value = node->first_output; value < node->first_output + node->output_count;
             value++) {
            state->is_wanted[value] =
                is_wanted && gx_is_differentiable(&graph->values.items[value]);
        }
    }
}

static gx_view sum_parts(gx_tape *tape, parts *of)
{
    static const char *const sums[MOST_PARTS + 1] = {
        [2] = "a, b: a + b", [3] = "a, b, c: a + b + c", [4] = "a, b, c, d: a + b + c + d"};
    if (of->count > 1) {
        of->items[0] =
            gx_tape_formula(tape, of->items->type, sums[of->count], of->items, of->count);
        of->count = 1;
    }
    return of->items[0];
}

static gx_status add_part(const reverser *state, uint32_t value, gx_view part)
{
    const gx_graph *graph = state->tape->graph;
    if (gx_value_role(graph, value) == GX_ROLE_WEIGHT) {
        return gx_contribute(state->deriver, value, part, 1);
    }
    parts *pending = &state->pending[value];
    const gx_tensor_type *type = graph->values.items[value].type;
    GX_PUSH(state->tape->scratch, *pending, type ? gx_view_as(part, *type) : part);
    if (type && pending->count == MOST_PARTS) {
        (void)sum_parts(state->tape, pending);
    }
    return state->tape->status;
}

static gx_status apply_rule(const reverser *state, const gx_node *node, gx_gradient_rule *rule,
                            gx_backward call)
{
    bool *wanted;
    GX_ALLOC(state->tape->scratch, wanted, call.count);
    GX_ALLOC(state->tape->scratch, call.dx, call.count);
    for (uint32_t i = 0; i < call.count; i++) {
        wanted[i] = state->is_wanted[call.x[i].value];
        call.dx[i].value = GX_NONE;
    }
    call.wanted = wanted;
    if (rule) {
        rule(&call);
    }
    if (!rule || state->tape->status == GX_INVALID) {
        return gx_fail_at(
            state->deriver->error, node->at,
            "'%s' cannot be trained through: there is no gradient for this form of %s", node->name,
            node->op->name);
    }
    for (uint32_t i = 0; i < call.count; i++) {
        GX_TRY(wanted[i] && call.dx[i].value != GX_NONE
                   ? add_part(state, call.x[i].value, call.dx[i])
                   : GX_OK);
    }
    return state->tape->status;
}

static gx_status reverse_call(const reverser *state, const gx_node *node, uint32_t port)
{
    gx_tape *tape = state->tape;
    uint32_t result = node->first_output + port;
    gx_kernel_request request;
    GX_TRY(gx_request_of_node(tape->scratch, tape->graph, node, port, &request));
    gx_backward call = {tape,
                        request.params,
                        node->work,
                        .count = request.input_count,
                        .y = {result, request.output},
                        .dy = gx_view_as(sum_parts(tape, &state->pending[result]), request.output)};
    const gx_made_params *made = gx_made_params_of(node);
    if (made && made->rule) {
        call.params = made->rule_context;
        call.x = made->reaches;
        call.count = made->reach_count;
        return apply_rule(state, node, made->rule, call);
    }
    gx_view *operands;
    GX_ALLOC(tape->scratch, operands, call.count);
    for (uint32_t i = 0; i < call.count; i++) {
        operands[i] = (gx_view){node->inputs[i], request.inputs[i]};
    }
    call.x = operands;
    return apply_rule(state, node, gx_gradient_rule_of(request.op), call);
}

static gx_status cost_opaque(gx_arena *arena, const gx_node *forward, gx_node *backward)
{
    const gx_backward_cost *cost = forward->params;
    if (cost) {
        backward->times = cost->times;
        backward->time_count = cost->time_count;
        backward->work = (gx_work){cost->flops, cost->moved_bytes};
        return GX_OK;
    }
    backward->times = forward->times;
    backward->time_count = forward->time_count;
    backward->work = (gx_work){forward->work.flops, forward->work.moved_bytes};
    return gx_scale_opaque(arena, backward, BACKWARD_COST);
}

/* One opaque node reads the op's operands and every part of its results' gradients. */
static gx_status reverse_opaque(const reverser *state, const gx_node *forward)
{
    gx_tape *tape = state->tape;
    gx_node node = gx_tape_blank(tape, &gx_op_opaque);
    gx_ids inputs = {0};
    gx_ids reached = {0};
    GX_VECTOR(gx_value) values = {0};
    GX_TRY(tape->status);
    for (uint32_t i = 0; i < forward->input_count; i++) {
        GX_PUSH(tape->scratch, inputs, forward->inputs[i]);
        if (state->is_wanted[forward->inputs[i]]) {
            gx_value value = tape->graph->values.items[forward->inputs[i]];
            GX_KEEP(value.name,
                    gx_arena_format(tape->graph->arena, "%s:%s", node.name, value.name));
            GX_PUSH(tape->scratch, values, value);
            GX_PUSH(tape->scratch, reached, forward->inputs[i]);
        }
    }
    for (uint32_t port = 0; port < forward->output_count; port++) {
        const parts *pending = &state->pending[forward->first_output + port];
        for (uint32_t i = 0; i < pending->count; i++) {
            GX_PUSH(tape->scratch, inputs, pending->items[i].value);
        }
    }
    node.inputs = inputs.items;
    node.input_count = inputs.count;
    node.output_count = values.count;
    GX_TRY(cost_opaque(tape->graph->arena, forward, &node));
    uint32_t first = gx_tape_add(tape, node, values.items);
    for (uint32_t i = 0; i < reached.count; i++) {
        GX_TRY(add_part(state, reached.items[i], gx_tape_view(tape, first + i)));
    }
    return tape->status;
}

/* The nodes that one of the user's became share a run of names. */
static gx_status reverse_node(const reverser *state, gx_node node)
{
    gx_tape *tape = state->tape;
    for (uint32_t port = 0; port < node.output_count; port++) {
        if (state->pending[node.first_output + port].count == 0) {
            continue;
        }
        if (!tape->owner.is_backward || tape->owner.origin != node.origin) {
            gx_node owner = node;
            owner.name = state->deriver->graph->nodes.items[node.origin].name;
            owner.is_backward = true;
            gx_tape_begin(tape, &owner, "grad");
        }
        if (node.op->takes_untyped) {
            return reverse_opaque(state, &node);
        }
        GX_TRY(reverse_call(state, &node, port));
    }
    return GX_OK;
}

/* Replicas' gradients are averaged, and so are micro-batches' unless the loss is their sum.
 * Starting from that share, and not from 1, leaves only sums to be taken. An opaque loss has no
 * number, and its own value stands in for one. */
static gx_status seed(const reverser *state)
{
    const gx_deriver *deriver = state->deriver;
    gx_tape *tape = state->tape;
    uint32_t written = deriver->graph->training->loss;
    uint32_t loss = deriver->values[written];
    gx_view start = gx_tape_view(tape, loss);
    const gx_node *owner = gx_tape_maker(tape, start);
    GX_TRY(tape->status);
    if (!owner->op->takes_untyped) {
        bool is_sum = deriver->batches->values[written].kind == GX_BATCH_SUM;
        gx_progression share = {.real_start = 1.0 / deriver->shape.replicas /
                                              (is_sum ? 1 : deriver->shape.micro_batches)};
        gx_tape_begin(tape, owner, "seed");
        start = gx_tape_source(
            tape, &gx_op_constant, start.type,
            (gx_source_params){.progression = gx_tape_keep(tape, &share, 1, sizeof share)});
    }
    return state->is_wanted[loss] ? add_part(state, loss, start) : GX_OK;
}

gx_status gx_add_backward(gx_deriver *state)
{
    gx_tape *tape = &state->tape;
    reverser back = {state, tape};
    uint32_t forward_count = tape->graph->nodes.count;
    GX_ALLOC(tape->scratch, back.is_wanted, tape->graph->values.count);
    GX_ALLOC(tape->scratch, back.pending, tape->graph->values.count);
    find_wanted(&back);
    GX_TRY(seed(&back));
    for (uint32_t id = forward_count; id-- > 0;) {
        GX_TRY(reverse_node(&back, tape->graph->nodes.items[id]));
    }
    return tape->status;
}
