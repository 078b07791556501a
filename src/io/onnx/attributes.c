/* Reads a node's attributes by its op's own table of them. What is listed here by name is only how
 * other opsets differ from opset 20. */
#include "io/onnx/reader.h"

#include "base/text.h"
#include "base/units.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Attributes that change nothing here. A NULL op stands for any. */
static const struct {
    const char *op;
    const char *name;
    int64_t only_if; /* it has this value; 0 for any */
} idle_attributes[] = {
    {NULL, "consumed_inputs"},
    {NULL, "broadcast"}, /* without `axis`, it is a case of today's broadcasting */
    {NULL, "is_test"},
    {NULL, "stash_type"},
    {"batch_normalization", "spatial", .only_if = 1},
    {NULL, "round_mode"}, /* these two are for casts to 8-bit floats */
    {NULL, "saturate"},
};

gx_onnx_attribute_type gx_onnx_type_of(const gx_onnx_attribute *attribute)
{
    /* The oldest files do not say. */
    return attribute->type       ? (gx_onnx_attribute_type)attribute->type
           : attribute->has_f    ? GX_ONNX_FLOAT
           : attribute->has_i    ? GX_ONNX_INT
           : attribute->s        ? GX_ONNX_STRING
           : attribute->t        ? GX_ONNX_TENSOR
           : attribute->g        ? GX_ONNX_GRAPH
           : attribute->n_floats ? GX_ONNX_FLOATS
                                 : GX_ONNX_INTS;
}

gx_status gx_onnx_set_attr(gx_onnx_reader *reader, gx_draft_node *node, const char *name,
                           gx_attr attr)
{
    attr.spec = gx_attr_spec_find(node->op->attrs, name);
    attr.at = reader->at;
    if (gx_attr_find(node->attrs, attr.spec->name)) {
        return GX_OK;
    }
    gx_attr *attrs;
    GX_ALLOC(reader->draft->scratch, attrs, node->attrs.count + 1);
    for (uint32_t i = 0; i < node->attrs.count; i++) {
        attrs[i] = node->attrs.items[i];
    }
    attrs[node->attrs.count++] = attr;
    node->attrs.items = attrs;
    return GX_OK;
}

static gx_status read_choice(gx_onnx_reader *reader, const gx_onnx_node *from,
                             const gx_onnx_attribute *attribute, gx_attr *attr)
{
    char text[64] = "";
    if (attribute->s) {
        gx_bytes bytes = gx_onnx_bytes(reader->file->contents, attribute->s);
        memcpy(text, bytes.bytes, bytes.count < sizeof text ? bytes.count : sizeof text - 1);
    }
    /* Some converters write an empty string for the default, which is the first. */
    for (int64_t i = 0; attr->spec->choices[i]; i++) {
        if (!*text || gx_text_matches_loosely(text, attr->spec->choices[i])) {
            attr->integer = i;
            return GX_OK;
        }
    }
    return gx_onnx_lack(reader, GX_LACKS_ATTRIBUTE, "%s's %s=%s", from->op_type, attribute->name,
                        text);
}

/* A tensor of one number, whose type becomes the node's. */
static gx_status read_literal(gx_onnx_reader *reader, const gx_onnx_attribute *attribute,
                              gx_draft_node *node, gx_attr *attr)
{
    gx_tensor_type type;
    gx_stored stored;
    GX_TRY(gx_onnx_read_tensor(reader, attribute->t, &type, &stored));
    if (gx_tensor_elements(&type) != 1 || stored.absent_file) {
        return gx_fail(reader->error, GX_INVALID, "its '%s' must hold one number", attribute->name);
    }
    struct {
        gx_literal literal;
        double number;
    } * made;
    void *element;
    GX_ALLOC(reader->draft->scratch, made, 1);
    GX_KEEP(element, gx_arena_array(reader->draft->scratch, 1, sizeof(int64_t)));
    if (stored.bytes) {
        gx_stored_read(stored, &type, element);
    }
    made->number = gx_element_load(type.dtype, element, 0);
    made->literal.numbers = &made->number;
    made->literal.integers = type.dtype == GX_I64 ? element : NULL;
    attr->literal = &made->literal;
    return gx_onnx_set_attr(reader, node, "dtype", (gx_attr){.integer = type.dtype});
}

/* Shape rules count on the bound that YAML's arithmetic has. */
static gx_status check_sizes(const gx_onnx_reader *reader, const gx_attr *attr,
                             const int64_t *integers, uint32_t count)
{
    for (uint32_t i = 0; i < count && !attr->spec->unbounded; i++) {
        if (fabs((double)integers[i]) >= 0x1p53) {
            return gx_fail(reader->error, GX_INVALID, "%" PRId64 " is too large for its '%s'",
                           integers[i], attr->spec->name);
        }
    }
    return GX_OK;
}

static gx_status read_value(gx_onnx_reader *reader, const gx_onnx_node *from,
                            const gx_onnx_attribute *attribute, gx_draft_node *node, gx_attr *attr)
{
    gx_onnx_attribute_type type = gx_onnx_type_of(attribute);
    gx_attr_kind kind = attr->spec->kind;
    if (kind == GX_ATTR_REAL && (type == GX_ONNX_FLOAT || type == GX_ONNX_INT)) {
        attr->real = type == GX_ONNX_INT ? (double)attribute->i : gx_shortest_like(attribute->f);
        return isfinite(attr->real) || attr->spec->unbounded
                   ? GX_OK
                   : gx_fail(reader->error, GX_INVALID, "its '%s' cannot be %g", attribute->name,
                             attr->real);
    }
    if (kind == GX_ATTR_LITERAL && attribute->t && gx_attr_spec_find(node->op->attrs, "dtype")) {
        return read_literal(reader, attribute, node, attr);
    }
    if (kind == GX_ATTR_CHOICE && type == GX_ONNX_STRING) {
        return read_choice(reader, from, attribute, attr);
    }
    if (kind == GX_ATTR_INTEGERS && (type == GX_ONNX_INTS || type == GX_ONNX_INT)) {
        attr->integers =
            type == GX_ONNX_INTS && attribute->n_ints ? attribute->ints : &attribute->i;
        attr->count = type == GX_ONNX_INTS ? (uint32_t)attribute->n_ints : 1;
        return check_sizes(reader, attr, attr->integers, attr->count);
    }
    if (kind == GX_ATTR_DTYPE && type == GX_ONNX_INT) {
        gx_dtype dtype;
        GX_TRY(gx_onnx_read_dtype(reader, attribute->i, &dtype));
        attr->integer = dtype;
        return GX_OK;
    }
    if ((kind == GX_ATTR_INTEGER || kind == GX_ATTR_AXIS || kind == GX_ATTR_BOOL) &&
        type == GX_ONNX_INT) {
        attr->integer = kind == GX_ATTR_BOOL ? attribute->i != 0 : attribute->i;
        return check_sizes(reader, attr, &attr->integer, 1);
    }
    return gx_fail(reader->error, GX_INVALID, "its '%s' has the wrong type", attribute->name);
}

static bool is_idle(const gx_op *op, const gx_onnx_attribute *attribute)
{
    for (size_t i = 0; i < GX_COUNT_OF(idle_attributes); i++) {
        const char *owner = idle_attributes[i].op;
        int64_t only_if = idle_attributes[i].only_if;
        if (strcmp(attribute->name, idle_attributes[i].name) == 0 &&
            (!owner || strcmp(owner, op->name) == 0) && (!only_if || attribute->i == only_if)) {
            return true;
        }
    }
    /* ONNX leaves names that start with two underscores to tools. */
    return strncmp(attribute->name, "__", 2) == 0;
}

static gx_status read_attr(gx_onnx_reader *reader, const gx_onnx_node *from,
                           const gx_onnx_attribute *attribute, gx_draft_node *node)
{
    const char *name = attribute->name;
    if (is_idle(node->op, attribute)) {
        return GX_OK;
    }
    gx_attr attr = {.spec = gx_attr_spec_find(node->op->attrs, name)};
    if (!attr.spec) {
        return gx_onnx_lack(reader, GX_LACKS_ATTRIBUTE, "%s's %s", from->op_type, name);
    }
    if (gx_attr_find(node->attrs, attr.spec->name)) {
        return gx_fail(reader->error, GX_INVALID, "it has '%s' twice", name);
    }
    GX_TRY(read_value(reader, from, attribute, node, &attr));
    return gx_onnx_set_attr(reader, node, name, attr);
}

static bool is_op(const gx_draft_node *node, const char *name)
{
    return strcmp(node->op->name, name) == 0;
}

static bool is_training(const gx_onnx_step *step, const gx_draft_node *node)
{
    const gx_onnx_node *from = step->node;
    bool is_norm = is_op(node, "batch_normalization");
    bool is_test = step->opset >= 7 || !(is_norm || is_op(node, "dropout"));
    for (size_t i = 0; i < from->n_attribute; i++) {
        is_test |= strcmp(from->attribute[i]->name, "is_test") == 0 && from->attribute[i]->i;
    }
    return !is_test || gx_attr_integer(node->attrs, "training_mode", false) ||
           (is_norm && from->n_output > 1 && *from->output[1]);
}

/* What other opsets left unsaid. */
static gx_status add_implied_attrs(gx_onnx_reader *reader, const gx_onnx_step *step,
                                   gx_draft_node *node)
{
    const gx_onnx_node *from = step->node;
    if (is_training(step, node) && !reader->draft->training) {
        return gx_onnx_lack(reader, GX_LACKS_FEATURE, "%s in training mode", from->op_type);
    }
    if ((is_op(node, "softmax") || is_op(node, "log_softmax")) && step->opset < 13) {
        GX_TRY(gx_onnx_set_attr(reader, node, "axis", (gx_attr){.integer = 1}));
        return gx_attr_integer(node->attrs, "axis", 1) == -1
                   ? GX_OK
                   : gx_onnx_set_attr(reader, node, "flatten", (gx_attr){.integer = true});
    }
    if (is_op(node, "concat") && step->opset < 4) {
        return gx_onnx_set_attr(reader, node, "axis", (gx_attr){.integer = 1});
    }
    if (is_op(node, "split") && !gx_attr_find(node->attrs, "split") &&
        (from->n_input < 2 || !*from->input[1])) {
        return gx_onnx_set_attr(reader, node, "num_outputs",
                                (gx_attr){.integer = (int64_t)from->n_output});
    }
    return GX_OK;
}

gx_status gx_onnx_read_attrs(gx_onnx_reader *reader, const gx_onnx_step *step, gx_draft_node *node)
{
    for (size_t i = 0; i < step->node->n_attribute; i++) {
        GX_TRY(read_attr(reader, step->node, step->node->attribute[i], node));
    }
    GX_TRY(add_implied_attrs(reader, step, node));
    for (const gx_attr_spec *spec = node->op->attrs; spec && spec->name; spec++) {
        if (spec->required && !gx_attr_find(node->attrs, spec->name) && !reader->lacks.count) {
            return gx_fail(reader->error, GX_INVALID, "it needs '%s'", spec->name);
        }
    }
    return GX_OK;
}
