/* Turns a model's initializers and steps into a draft's nodes. */
#include "io/onnx/reader.h"

#include "base/text.h"

#include <string.h>

/* Our ops have the names of ONNX's operators, in snake case. NULL if we lack it. */
static const gx_op *find_op(const char *name)
{
    for (size_t i = 0; i < gx_op_count; i++) {
        if (gx_text_matches_loosely(name, gx_ops[i]->name)) {
            return gx_ops[i];
        }
    }
    return NULL;
}

static gx_status start_node(const gx_onnx_reader *reader, const gx_op *op, const char *name,
                            gx_draft_node *node)
{
    if (reader->draft->nodes.count >= GX_MAX_NODES) {
        return gx_fail(reader->error, GX_INVALID, "a graph can have at most %d nodes",
                       GX_MAX_NODES);
    }
    *node = (gx_draft_node){.name.at = reader->at, .op = op, .at = reader->at};
    GX_KEEP(node->name.text, gx_arena_string(reader->draft->graph->arena, name));
    return GX_OK;
}

gx_status gx_onnx_add_source(gx_onnx_reader *reader, const char *op, const char *name,
                             const gx_tensor_type *type, gx_stored stored)
{
    gx_draft *draft = reader->draft;
    gx_draft_node node;
    gx_attr shape = {.count = (uint32_t)type->rank};
    GX_TRY(start_node(reader, find_op(op), name, &node));
    GX_KEEP(shape.integers,
            gx_arena_copy(draft->scratch, type->dims, shape.count, sizeof *type->dims));
    GX_TRY(gx_onnx_set_attr(reader, &node, "shape", shape));
    GX_TRY(gx_onnx_set_attr(reader, &node, "dtype", (gx_attr){.integer = type->dtype}));
    node.stored = stored;
    GX_PUSH(draft->scratch, draft->nodes, node);
    return GX_OK;
}

gx_status gx_onnx_find_parameters(const gx_onnx_reader *reader, gx_names *parameters)
{
    static const char *const layers[] = {"Add",  "BatchNormalization", "Conv",
                                         "Gemm", "LayerNormalization", "MatMul"};
    for (uint32_t id = 0; id < reader->steps.count; id++) {
        const gx_onnx_node *node = reader->steps.items[id].node;
        bool is_layer = false;
        for (size_t i = 0; i < GX_COUNT_OF(layers); i++) {
            is_layer |= strcmp(node->op_type, layers[i]) == 0;
        }
        for (size_t i = 0; is_layer && i < node->n_input; i++) {
            GX_TRY(gx_names_put(reader->draft->scratch, parameters, node->input[i], id));
        }
    }
    return GX_OK;
}

static gx_status add_zeros(gx_onnx_reader *reader, const gx_onnx_tensor *vector)
{
    gx_tensor_type type = {.rank = 1, .dims = {vector->dims[0]}};
    GX_TRY(gx_onnx_read_dtype(reader, vector->data_type, &type.dtype));
    GX_TRY(gx_onnx_add_source(reader, "weight", vector->name, &type, (gx_stored){0}));
    return gx_onnx_set_attr(reader, &reader->draft->nodes.items[reader->draft->nodes.count - 1],
                            "init", (gx_attr){.integer = GX_FILL_ZEROS});
}

/* A constant can be folded, and written into a formula. A weight can be replaced. One number is a
 * weight only if it has axes and a layer reads it, as with the bias of a single output. */
gx_status gx_onnx_add_initializer(gx_onnx_reader *reader, const gx_onnx_tensor *tensor,
                                  const gx_names *parameters)
{
    if (gx_names_get(&reader->zero_initializers, tensor->name) != GX_NONE) {
        return add_zeros(reader, tensor);
    }
    gx_tensor_type type;
    gx_stored stored;
    GX_TRY(gx_onnx_read_tensor(reader, tensor, &type, &stored));
    bool is_parameter = type.rank > 0 && gx_names_get(parameters, tensor->name) != GX_NONE;
    bool is_weight = stored.absent_file || (gx_dtype_is_float(type.dtype) &&
                                            gx_tensor_elements(&type) > (is_parameter ? 0 : 1));
    return gx_onnx_add_source(reader, is_weight ? "weight" : "constant", tensor->name, &type,
                              stored);
}

static gx_status keep_numbers(gx_onnx_reader *reader, const void *numbers, gx_tensor_type given,
                              gx_tensor_type *type, gx_stored *stored)
{
    *type = given;
    *stored = (gx_stored){0};
    GX_KEEP(stored->bytes,
            gx_arena_copy(reader->draft->graph->arena, numbers, (size_t)gx_tensor_bytes(type), 1));
    return GX_OK;
}

/* Leaves `type` and `stored` as they are if we lack that kind of constant. */
static gx_status read_constant(gx_onnx_reader *reader, const gx_onnx_attribute *value,
                               gx_tensor_type *type, gx_stored *stored)
{
    switch (gx_onnx_type_of(value)) {
    case GX_ONNX_FLOAT:
        return keep_numbers(reader, &value->f, (gx_tensor_type){GX_F32}, type, stored);
    case GX_ONNX_INT:
        return keep_numbers(reader, &value->i, (gx_tensor_type){GX_I64}, type, stored);
    case GX_ONNX_FLOATS:
        return keep_numbers(reader, value->floats,
                            (gx_tensor_type){GX_F32, 1, {(int64_t)value->n_floats}}, type, stored);
    case GX_ONNX_INTS:
        return keep_numbers(reader, value->ints,
                            (gx_tensor_type){GX_I64, 1, {(int64_t)value->n_ints}}, type, stored);
    default:
        return value->t ? gx_onnx_read_tensor(reader, value->t, type, stored)
                        : gx_onnx_lack(reader, GX_LACKS_ATTRIBUTE, "Constant's %s", value->name);
    }
}

static gx_status add_constant(gx_onnx_reader *reader, const gx_onnx_step *step)
{
    gx_tensor_type type = {0};
    gx_stored stored = {0};
    if (step->node->n_attribute != 1) {
        return gx_fail(reader->error, GX_INVALID, "it needs one value, and has %zu",
                       step->node->n_attribute);
    }
    GX_TRY(read_constant(reader, step->node->attribute[0], &type, &stored));
    return gx_onnx_add_source(reader, stored.absent_file ? "weight" : "constant", step->name, &type,
                              stored);
}

static gx_status lack_operator(gx_onnx_reader *reader, const gx_onnx_node *node)
{
    bool in_default = gx_onnx_is_default_domain(node->domain);
    for (size_t i = 0; i < node->n_attribute; i++) {
        if (node->attribute[i]->g || node->attribute[i]->n_graphs) {
            GX_TRY(gx_onnx_lack(reader, GX_LACKS_FEATURE, "subgraphs"));
        }
    }
    return gx_onnx_lack(reader, GX_LACKS_OPERATOR, "%s%s%s", in_default ? "" : node->domain,
                        in_default ? "" : ".", *node->op_type ? node->op_type : "one with no name");
}

static gx_status read_operands(gx_onnx_reader *reader, const gx_onnx_node *from,
                               gx_draft_node *node)
{
    gx_mention *inputs;
    GX_ALLOC(reader->draft->scratch, inputs, from->n_input);
    node->inputs = inputs;
    for (uint32_t i = 0; i < from->n_input; i++) {
        inputs[i].at = reader->at;
        if (*from->input[i]) {
            GX_TRY(gx_onnx_mention(reader, from->input[i], &inputs[i]));
            node->input_count = i + 1;
        }
    }
    return GX_OK;
}

/* A layer with one input seeds its own, which is for graph files only. */
static bool would_make_weights(const gx_draft_node *node)
{
    const char *made = node->op->layer ? node->op->layer->operands[1].suffix : NULL;
    return node->input_count == 1 && made && strcmp(made, "weight") == 0;
}

gx_status gx_onnx_add_step(gx_onnx_reader *reader, const gx_onnx_step *step)
{
    const gx_onnx_node *from = step->node;
    const gx_op *op = gx_onnx_is_default_domain(from->domain) ? find_op(from->op_type) : NULL;
    if (op && strcmp(op->name, "constant") == 0) {
        return add_constant(reader, step);
    }
    if (!op || op->most_inputs == 0 || op->takes_untyped) {
        return lack_operator(reader, from);
    }
    gx_draft_node node;
    GX_TRY(start_node(reader, op, step->name, &node));
    GX_TRY(gx_onnx_read_attrs(reader, step, &node));
    if (reader->lacks.count == 0) {
        GX_TRY(read_operands(reader, from, &node));
        if (would_make_weights(&node)) {
            return gx_fail(reader->error, GX_INVALID, "it has no weights among its inputs");
        }
    }
    GX_PUSH(reader->draft->scratch, reader->draft->nodes, node);
    return GX_OK;
}
