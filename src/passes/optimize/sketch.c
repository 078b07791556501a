/* The edits that the passes share. */
#include "passes/optimize/sketch.h"

gx_sketch_call *gx_maker_of(const gx_sketch *sketch, uint32_t value)
{
    uint32_t maker = sketch->values.items[value].maker;
    return maker == GX_NONE ? NULL : &sketch->calls.items[maker];
}

static void drop_operands(gx_sketch *sketch, gx_sketch_call *call)
{
    for (uint32_t i = 0; i < call->operand_count; i++) {
        sketch->values.items[call->operands[i]].reads--;
    }
    call->operand_count = 0;
}

gx_status gx_set_operands(gx_sketch *sketch, gx_sketch_call *call, const gx_operand *operands,
                          uint32_t count)
{
    uint32_t *values;
    gx_tensor_type *types;
    GX_ALLOC(sketch->scratch, values, count);
    GX_ALLOC(sketch->arena, types, count);
    drop_operands(sketch, call);
    for (uint32_t i = 0; i < count; i++) {
        values[i] = operands[i].value;
        types[i] = operands[i].type;
        sketch->values.items[values[i]].reads++;
    }
    call->operands = values;
    call->operand_count = count;
    call->request.inputs = types;
    call->request.input_count = count - call->request.epilogue.adds_residual;
    return GX_OK;
}

/* A call's lists are its own, so a concat of very many values is rewritten in linear time. */
void gx_replace_operand(gx_sketch *sketch, gx_sketch_call *call, uint32_t index, gx_operand operand)
{
    sketch->values.items[call->operands[index]].reads--;
    sketch->values.items[operand.value].reads++;
    call->operands[index] = operand.value;
    if (call->request.op) {
        ((gx_tensor_type *)call->request.inputs)[index] = operand.type;
    }
}

gx_sketch_call *gx_private_maker(const gx_sketch *sketch, const gx_sketch_call *call,
                                 uint32_t operand)
{
    uint32_t value = call->operands[operand];
    gx_sketch_call *maker = gx_maker_of(sketch, value);
    uint32_t reads = 0;
    for (uint32_t i = 0; i < call->operand_count; i++) {
        reads += call->operands[i] == value;
    }
    bool is_private = maker && reads == sketch->values.items[value].reads;
    return is_private && maker->is_alone && call->is_alone ? maker : NULL;
}

void gx_retire(gx_sketch *sketch, gx_sketch_call *call, uint32_t host)
{
    drop_operands(sketch, call);
    call->is_gone = true;
    sketch->hosts[call->node] = host;
}

void gx_take_over(gx_sketch *sketch, gx_sketch_call *call, gx_sketch_call *maker)
{
    drop_operands(sketch, call);
    call->request = maker->request;
    call->work = maker->work;
    call->title = maker->title;
    call->operands = maker->operands;
    call->operand_count = maker->operand_count;
    maker->operand_count = 0;
    gx_retire(sketch, maker, call->node);
}

/* Recipes are trees, in which a weight that is used twice is worked out twice. */
enum {
    MOST_RECIPE_SIZE = 64
};

bool gx_is_loose_weight(const gx_sketch *sketch, uint32_t value)
{
    const gx_recipe *recipe = sketch->values.items[value].recipe;
    if (!recipe || recipe->source == GX_NONE) {
        return recipe && recipe->size <= MOST_RECIPE_SIZE;
    }
    const gx_node *node = &sketch->graph->nodes.items[recipe->source];
    return node->role == GX_ROLE_WEIGHT && node->learning == GX_FIXED &&
           !node->constraints.only_on_count && node->group == GX_NONE;
}

gx_status gx_derive_weight(gx_sketch *sketch, const gx_kernel_request *request,
                           const gx_operand *operands, uint32_t like, gx_operand *derived)
{
    gx_recipe *recipe;
    const gx_recipe **parts;
    gx_tensor_type *types;
    GX_ALLOC(sketch->arena, recipe, 1);
    GX_ALLOC(sketch->arena, parts, request->input_count);
    GX_ALLOC(sketch->arena, types, request->input_count);
    *recipe = (gx_recipe){GX_NONE, *request, parts, gx_tensor_bytes(&request->output), 1};
    recipe->request.inputs = types;
    for (uint32_t i = 0; i < request->input_count; i++) {
        parts[i] = sketch->values.items[operands[i].value].recipe;
        types[i] = operands[i].type;
        recipe->size += parts[i]->size;
    }
    *derived = (gx_operand){sketch->values.count, request->output};
    GX_PUSH(sketch->scratch, sketch->values, (gx_sketch_value){like, GX_NONE, recipe});
    return GX_OK;
}
