/* Adding nodes to a derived graph. */
#include "ops/tape.h"

void *gx_tape_keep(gx_tape *tape, const void *items, size_t count, size_t size)
{
    void *kept =
        tape->status == GX_OK ? gx_arena_copy(tape->graph->arena, items, count, size) : NULL;
    tape->status = kept || tape->status != GX_OK ? tape->status : GX_NO_MEMORY;
    return kept;
}

void gx_tape_begin(gx_tape *tape, const gx_node *owner, const char *suffix)
{
    tape->owner = *owner;
    tape->suffix = suffix;
    tape->made = 0;
}

gx_view gx_tape_view(const gx_tape *tape, uint32_t value)
{
    const gx_tensor_type *type =
        value < tape->graph->values.count ? tape->graph->values.items[value].type : NULL;
    return (gx_view){value, type ? *type : (gx_tensor_type){0}};
}

static gx_status add_node(gx_graph *graph, gx_node node, const gx_value *values)
{
    GX_KEEP(node.inputs,
            gx_arena_copy(graph->arena, node.inputs, node.input_count, sizeof *node.inputs));
    node.first_output = graph->values.count;
    for (uint32_t port = 0; port < node.output_count; port++) {
        gx_value value = {values[port].name, graph->nodes.count, .bytes = values[port].bytes};
        if (values[port].type) {
            GX_KEEP(value.type,
                    gx_arena_copy(graph->arena, values[port].type, 1, sizeof *value.type));
        }
        GX_PUSH(graph->arena, graph->values, value);
    }
    GX_PUSH(graph->arena, graph->nodes, node);
    graph->compute_count += node.role == GX_ROLE_COMPUTE;
    return GX_OK;
}

uint32_t gx_tape_add(gx_tape *tape, gx_node node, const gx_value *values)
{
    uint32_t first = tape->graph->values.count;
    tape->status = tape->status == GX_OK ? add_node(tape->graph, node, values) : tape->status;
    return first;
}

gx_node gx_tape_blank(gx_tape *tape, const gx_op *op)
{
    const gx_node *owner = &tape->owner;
    gx_node node = {.op = op,
                    .role = op->role,
                    .at = owner->at,
                    .group = GX_NONE,
                    .follows = GX_NONE,
                    .origin = owner->origin,
                    .is_backward = owner->is_backward};
    if (op->role == GX_ROLE_COMPUTE) {
        node.constraints = owner->constraints;
        node.group = owner->group;
        tape->made++;
    }
    node.name = gx_arena_format(tape->graph->arena, tape->made > 1 ? "%s/%s%u" : "%s/%s",
                                owner->name, tape->suffix, tape->made);
    tape->status = node.name || tape->status != GX_OK ? tape->status : GX_NO_MEMORY;
    return node;
}

static gx_view add_typed(gx_tape *tape, gx_node node, gx_tensor_type type)
{
    gx_value value = {node.name, .type = &type, .bytes = gx_tensor_bytes(&type)};
    node.output_count = 1;
    return (gx_view){gx_tape_add(tape, node, &value), type};
}

gx_view gx_tape_call(gx_tape *tape, const char *kernel, const void *params, size_t params_size,
                     gx_tensor_type output, const gx_view *operands, uint32_t count)
{
    gx_tensor_type types[GX_FORMULA_MOST_OPERANDS] = {{0}};
    uint32_t inputs[GX_FORMULA_MOST_OPERANDS] = {0};
    for (uint32_t i = 0; i < count; i++) {
        types[i] = operands[i].type;
        inputs[i] = operands[i].value;
    }
    gx_node node = gx_tape_blank(tape, gx_made_op(kernel));
    gx_made_params made = {{kernel, params ? gx_tape_keep(tape, params, 1, params_size) : NULL,
                            gx_tape_keep(tape, types, count, sizeof *types), count, output},
                           gx_made_speller(node.op)};
    node.params = gx_tape_keep(tape, &made, 1, sizeof made);
    node.inputs = inputs;
    node.input_count = count;
    if (tape->status == GX_OK) {
        node.work = gx_made_work(&made.request);
    }
    return add_typed(tape, node, output);
}

gx_view gx_tape_expression(gx_tape *tape, const gx_expression *expression, gx_tensor_type output)
{
    const gx_terms *terms = &expression->terms;
    const gx_view *operands = expression->operands;
    if (terms->count == 1 && expression->operand_count == 1 &&
        gx_tensor_elements(&operands->type) == gx_tensor_elements(&output)) {
        return gx_view_as(*operands, output);
    }
    gx_formula formula = {gx_tape_keep(tape, terms->items, terms->count, sizeof *terms->items),
                          terms->count};
    return gx_tape_call(tape, "formula", &formula, sizeof formula, output, operands,
                        expression->operand_count);
}

gx_view gx_tape_formula(gx_tape *tape, gx_tensor_type output, const char *text,
                        const gx_view *views, uint32_t count)
{
    gx_expression expression;
    gx_expression_write(&expression, output.dtype, text, views, count);
    return gx_tape_expression(tape, &expression, output);
}

gx_view gx_tape_reduce(gx_tape *tape, gx_view x, uint32_t axes, bool mean)
{
    gx_reduce_params params = {0, mean};
    gx_tensor_type output = x.type;
    for (int axis = 0; axis < output.rank; axis++) {
        if (axes >> axis & 1 && output.dims[axis] != 1) {
            params.axes |= 1U << axis;
            output.dims[axis] = 1;
        }
    }
    return params.axes ? gx_tape_call(tape, "reduce", &params, sizeof params, output, &x, 1) : x;
}

gx_view gx_tape_sum_to(gx_tape *tape, gx_view x, const gx_tensor_type *shape)
{
    uint32_t axes = 0;
    for (int axis = 0, own = shape->rank - x.type.rank; axis < x.type.rank; axis++, own++) {
        axes |= (uint32_t)(own < 0 || shape->dims[own] == 1) << axis;
    }
    return gx_view_as(gx_tape_reduce(tape, x, axes, false), *shape);
}

gx_view gx_tape_slice(gx_tape *tape, gx_view x, int axis, int64_t start, int64_t size)
{
    if (size == x.type.dims[axis]) {
        return x;
    }
    gx_slice_params params = gx_whole_slice();
    gx_tensor_type output = x.type;
    params.starts[axis] = size ? start : 0;
    output.dims[axis] = size;
    return gx_tape_call(tape, "slice", &params, sizeof params, output, &x, 1);
}

gx_view gx_tape_source(gx_tape *tape, const gx_op *op, gx_tensor_type type, gx_source_params params)
{
    gx_node node = gx_tape_blank(tape, op);
    params.fan_in = 1;
    params.batch_axis = GX_NO_AXIS;
    node.params = gx_tape_keep(tape, &params, 1, sizeof params);
    node.origin = GX_NONE;
    return add_typed(tape, node, type);
}

gx_view gx_tape_count_off(gx_tape *tape, gx_tensor_type type)
{
    static const gx_progression ones = {0, 1, 0, 1};
    return gx_tape_source(tape, &gx_op_constant, type, (gx_source_params){.progression = &ones});
}

gx_view gx_tape_clock(gx_tape *tape)
{
    gx_tensor_type type = {GX_I64, 1, {GX_CLOCK_LENGTH}};
    if (tape->clock == GX_NONE) {
        tape->clock = gx_tape_source(tape, &gx_op_input, type, (gx_source_params){0}).value;
    }
    return (gx_view){tape->clock, type};
}

gx_node *gx_tape_maker(const gx_tape *tape, gx_view result)
{
    const gx_graph *graph = tape->graph;
    return tape->status == GX_OK ? &graph->nodes.items[graph->values.items[result.value].producer]
                                 : NULL;
}

void gx_tape_set_rule(gx_tape *tape, gx_view result, gx_gradient_rule *rule, const void *context,
                      const gx_view *reaches, uint32_t count)
{
    reaches = gx_tape_keep(tape, reaches, count, sizeof *reaches);
    const gx_node *node = gx_tape_maker(tape, result);
    if (node) {
        gx_made_params *params = (gx_made_params *)node->params;
        params->rule = rule;
        params->rule_context = context;
        params->reaches = reaches;
        params->reach_count = count;
    }
}
