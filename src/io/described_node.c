/* Writes a described node into a draft, so that the passes treat it as they do a file's. */
#include "io/described_node.h"

#include "ops/op.h"

#include <gpu-exec/builder.h>

#include <string.h>

enum {
    MOST_ATTRS = 6,
    FEW_ENTRIES = 16
};

typedef struct {
    const gx_op *op;
    gx_attr items[MOST_ATTRS];
    uint32_t count;
} attr_list;

/* The op must have an attribute of that name. */
static void add_attr(attr_list *attrs, const char *name, gx_attr attr)
{
    attr.spec = attrs->op->attrs;
    while (strcmp(attr.spec->name, name) != 0) {
        attr.spec++;
    }
    attrs->items[attrs->count++] = attr;
}

/* Leaves `repeated` alone if every name is different. Only a long list is worth an index. */
static gx_status find_repeat(gx_arena *scratch, const gx_named_amounts *map, const char **repeated)
{
    gx_names seen = {0};
    for (uint32_t i = 0; i < map->count; i++) {
        const char *name = map->items[i].name.text;
        if (map->count > FEW_ENTRIES) {
            *repeated = gx_names_get(&seen, name) != GX_NONE ? name : *repeated;
            GX_TRY(gx_names_put(scratch, &seen, name, i));
            continue;
        }
        for (uint32_t earlier = 0; earlier < i; earlier++) {
            *repeated = strcmp(map->items[earlier].name.text, name) == 0 ? name : *repeated;
        }
    }
    return GX_OK;
}

static gx_status add_map(gx_arena *scratch, attr_list *attrs, const char *name,
                         const gx_named_amounts *map, gx_error **error)
{
    const char *repeated = NULL;
    GX_TRY(find_repeat(scratch, map, &repeated));
    if (repeated) {
        return gx_fail(error, GX_INVALID, "'%s' is in its '%s' twice", repeated, name);
    }
    add_attr(attrs, name, (gx_attr){.count = map->count, .amounts = map->items});
    return GX_OK;
}

/* An op with no cost of any kind keeps GX_NO_TIME as its time, so that it never passes for free. */
static gx_status add_cost(gx_arena *scratch, const gx_described_node *node, attr_list *attrs,
                          gx_error **error)
{
    if (node->has_work) {
        add_attr(attrs, "flops", (gx_attr){.real = node->flops});
        add_attr(attrs, "bytes", (gx_attr){.integer = node->moved_bytes});
    }
    if (node->times.count) {
        return add_map(scratch, attrs, "time", &node->times, error);
    }
    if (node->ns != GX_NO_TIME || !node->has_work) {
        gx_named_amount *lone;
        GX_ALLOC(scratch, lone, 1);
        lone->amount = node->ns;
        add_attr(attrs, "time", (gx_attr){.count = 1, .amounts = lone});
    }
    return GX_OK;
}

static gx_status describe_op(gx_arena *scratch, const gx_described_node *node, attr_list *attrs,
                             gx_error **error)
{
    GX_TRY(add_cost(scratch, node, attrs, error));
    if (node->backward_times.count) {
        GX_TRY(add_map(scratch, attrs, "backward_time", &node->backward_times, error));
    }
    if (node->weight_bytes) {
        add_attr(attrs, "weight_bytes", (gx_attr){.integer = node->weight_bytes});
    }
    if (node->outputs.count) {
        return add_map(scratch, attrs, "outputs", &node->outputs, error);
    }
    add_attr(attrs, "output_bytes", (gx_attr){.integer = node->output_bytes});
    return GX_OK;
}

static gx_status describe_source(gx_arena *scratch, const gx_described_node *node, attr_list *attrs)
{
    const int64_t *shape;
    GX_KEEP(shape, gx_arena_copy(scratch, &node->output_bytes, 1, sizeof *shape));
    add_attr(attrs, "shape", (gx_attr){.count = 1, .integers = shape});
    add_attr(attrs, "dtype", (gx_attr){.integer = GX_BOOL});
    return GX_OK;
}

gx_status gx_draft_described_node(gx_draft *draft, const gx_described_node *node, gx_error **error)
{
    attr_list attrs = {.op = node->op};
    GX_TRY(node->op->role == GX_ROLE_COMPUTE ? describe_op(draft->scratch, node, &attrs, error)
                                             : describe_source(draft->scratch, node, &attrs));
    gx_draft_node added = {
        .name.text = node->name,
        .op = node->op,
        .inputs = node->inputs.items,
        .input_count = node->inputs.count,
        .attrs.count = attrs.count,
        .constraints = {.device.text = node->device,
                        .only_on = node->only_on.items,
                        .only_on_count = node->only_on.count,
                        .colocate.text = node->group},
    };
    GX_KEEP(added.attrs.items,
            gx_arena_copy(draft->scratch, attrs.items, attrs.count, sizeof *attrs.items));
    GX_PUSH(draft->scratch, draft->nodes, added);
    return GX_OK;
}
