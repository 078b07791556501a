/* Adding nodes to an ensemble. */
#include "passes/ensemble/assembler.h"

#include "ops/tape.h"

gx_seat gx_new_seat(gx_duty duty, uint32_t replica, uint32_t device)
{
    return (gx_seat){duty, replica, GX_NONE, device, GX_NONE, GX_NONE, GX_NONE};
}

gx_view gx_whole_view(const gx_assembler *state, uint32_t value)
{
    return (gx_view){value, *state->graph->values.items[value].type};
}

/* What has no origin is named after the first of the user's values, for want of any better. */
uint32_t gx_users_like(const gx_assembler *state, uint32_t value)
{
    const gx_graph *pass = state->ensemble->pass.graph;
    const gx_node *maker = &pass->nodes.items[pass->values.items[value].producer];
    if (maker->origin == GX_NONE) {
        return 0;
    }
    const gx_node *origin = &state->graph->source->nodes.items[maker->origin];
    bool is_same = maker->op == origin->op && !maker->is_backward;
    return origin->first_output + (is_same ? value - maker->first_output : 0);
}

gx_status gx_seat_node(gx_assembler *state, gx_node node, gx_seat seat, const gx_value *values)
{
    gx_graph *graph = state->graph;
    node.first_output = graph->values.count;
    node.group = node.follows = GX_NONE;
    node.constraints = (gx_constraints){0};
    seat.twin = seat.twin == GX_NONE ? graph->nodes.count : seat.twin;
    for (uint32_t port = 0; port < node.output_count; port++) {
        GX_PUSH(graph->arena, graph->values,
                (gx_value){values[port].name, graph->nodes.count, .type = values[port].type,
                           .bytes = values[port].bytes});
    }
    GX_PUSH(graph->arena, graph->nodes, node);
    GX_PUSH(graph->arena, state->ensemble->seats, seat);
    graph->compute_count += node.role == GX_ROLE_COMPUTE;
    return GX_OK;
}

/* Finishes a node of one output, that works for `owner` if that is not GX_NONE. */
static gx_status seat_made(gx_assembler *state, gx_node node, gx_compiled_node compiled,
                           gx_seat seat, gx_tensor_type type, uint32_t owner)
{
    gx_arena *arena = state->graph->arena;
    const gx_node *model =
        owner == GX_NONE ? NULL : &state->ensemble->pass.graph->nodes.items[owner];
    uint32_t like = model ? gx_users_like(state, model->first_output) : 0;
    gx_value value = {node.name, .bytes = gx_tensor_bytes(&type)};
    GX_KEEP(value.type, gx_arena_copy(arena, &type, 1, sizeof type));
    GX_KEEP(compiled.likes, gx_arena_copy(arena, &like, 1, sizeof like));
    GX_KEEP(node.compiled, gx_arena_copy(arena, &compiled, 1, sizeof compiled));
    node.at = model ? model->at : GX_NOWHERE;
    node.origin = model ? model->origin : GX_NONE;
    node.output_count = 1;
    return gx_seat_node(state, node, seat, &value);
}

gx_status gx_seat_source(gx_assembler *state, const char *name, gx_role role, gx_seat seat,
                         gx_tensor_type type, uint32_t data, uint32_t *value)
{
    gx_node node = {name, role == GX_ROLE_INPUT ? &gx_op_input : &gx_op_weight, role};
    gx_recipe recipe = {data, .bytes = gx_tensor_bytes(&type), .size = 1};
    gx_compiled_node compiled = {0};
    GX_KEEP(compiled.recipe, gx_arena_copy(state->graph->arena, &recipe, 1, sizeof recipe));
    *value = state->graph->values.count;
    return seat_made(state, node, compiled, seat, type, data);
}

gx_status gx_seat_call(gx_assembler *state, gx_post post, const char *kernel, const void *params,
                       gx_tensor_type output, const gx_view *operands, uint32_t count,
                       gx_view *result)
{
    gx_arena *arena = state->graph->arena;
    gx_tensor_type *types;
    uint32_t *inputs;
    uint32_t *places;
    int64_t *offsets;
    gx_call *call;
    GX_ALLOC(arena, types, count);
    GX_ALLOC(arena, inputs, count);
    GX_ALLOC(arena, places, count);
    GX_ALLOC(arena, offsets, count);
    GX_ALLOC(arena, call, 1);
    for (uint32_t i = 0; i < count; i++) {
        types[i] = operands[i].type;
        inputs[i] = operands[i].value;
        places[i] = i;
        offsets[i] = operands[i].offset;
    }
    *call = (gx_call){{kernel, params, types, count, output}, places, .offsets = offsets};
    call->work = gx_made_work(&call->request);
    gx_node node = {
        .op = gx_made_op(kernel), .inputs = inputs, .input_count = count, .work = call->work};
    GX_KEEP(node.name, gx_arena_format(arena, "%s/%s", post.stem, post.suffix));
    *result = (gx_view){state->graph->values.count, output};
    return seat_made(state, node, (gx_compiled_node){.calls = call}, post.seat, output, post.owner);
}

gx_status gx_seat_formula(gx_assembler *state, gx_post post, gx_tensor_type output,
                          const char *text, const gx_view *views, uint32_t count, gx_view *result)
{
    gx_expression expression;
    gx_formula *formula;
    gx_expression_write(&expression, output.dtype, text, views, count);
    GX_ALLOC(state->graph->arena, formula, 1);
    formula->count = expression.terms.count;
    GX_KEEP(formula->terms, gx_arena_copy(state->graph->arena, expression.terms.items,
                                          formula->count, sizeof *formula->terms));
    return gx_seat_call(state, post, "formula", formula, output, expression.operands,
                        expression.operand_count, result);
}

gx_status gx_seat_copy(gx_assembler *state, gx_post post, gx_view operand, gx_view *result)
{
    return gx_seat_call(state, post, "reshape", NULL, operand.type, &operand, 1, result);
}
