/* Reads a graph file's nodes into a draft, writing out each round of its repeated blocks. */
#include "io/graph_reader.h"

#include "base/numbers.h"
#include "base/text.h"
#include "io/expression.h"
#include "ops/op.h"

#include <inttypes.h>
#include <string.h>

enum {
    GRAPH_VERSION = 1,
    MOST_BLOCK_DEPTH = 16
};

static const char *const node_keys[] = {"name",    "op",       "inputs", "device",
                                        "only_on", "colocate", "module", NULL};

/* What a list of nodes takes from the blocks around it. */
typedef struct {
    const gx_scope *scope;
    gx_constraints constraints;
    int depth;
    int64_t copies; /* how many times those blocks write it out */
} surroundings;

static gx_status read_nodes(gx_graph_reader *reader, const gx_yaml *nodes, surroundings around);

static gx_status read_mention(const gx_yaml_file *file, const gx_yaml *node, const char *what,
                              gx_mention *mention)
{
    mention->at = gx_yaml_at(file, node);
    return gx_yaml_text(file, node, what, &mention->text);
}

gx_status gx_keep_mention(const gx_yaml_file *file, const gx_yaml *node, const char *what,
                          gx_graph *graph, gx_mention *mention)
{
    GX_TRY(read_mention(file, node, what, mention));
    GX_KEEP(mention->text, gx_arena_string(graph->arena, mention->text));
    return GX_OK;
}

/* Only a node's inputs `may_omit` one, as `~`. */
static gx_status read_value_names(const gx_graph_reader *reader, const gx_yaml *node, bool may_omit,
                                  const gx_mention **mentions, uint32_t *count)
{
    gx_yaml list = gx_yaml_as_list(node);
    gx_mention *names;
    GX_ALLOC(reader->draft->scratch, names, list.count);
    for (uint32_t i = 0; i < list.count; i++) {
        if (may_omit && list.items[i].kind == GX_YAML_NULL) {
            names[i].at = gx_yaml_at(reader->file, &list.items[i]);
        } else {
            GX_TRY(read_mention(reader->file, &list.items[i], "a value's name", &names[i]));
        }
    }
    *mentions = names;
    *count = list.count;
    return GX_OK;
}

static gx_status read_name(const gx_graph_reader *reader, const gx_yaml *map, const char *what,
                           const gx_scope *scope, gx_mention *name)
{
    const gx_yaml *node;
    GX_TRY(gx_yaml_require(reader->file, map, what, "name", &node));
    GX_TRY(read_mention(reader->file, node, "'name'", name));
    GX_KEEP(name->text, gx_arena_format(reader->draft->graph->arena, "%s%s",
                                        scope ? scope->prefix : "", name->text));
    return GX_OK;
}

/* Replaces whichever of the constraints `map` states. */
static gx_status read_constraints(const gx_graph_reader *reader, const gx_yaml *map,
                                  gx_constraints *constraints)
{
    const gx_yaml *device = gx_yaml_get(map, "device");
    const gx_yaml *colocate = gx_yaml_get(map, "colocate");
    const gx_yaml *only_on = gx_yaml_get(map, "only_on");
    const gx_yaml *module = gx_yaml_get(map, "module");
    if (module) {
        GX_TRY(gx_keep_mention(reader->file, module, "'module'", reader->draft->graph,
                               &constraints->module));
    }
    if (device) {
        GX_TRY(gx_keep_mention(reader->file, device, "'device'", reader->draft->graph,
                               &constraints->device));
    }
    if (colocate) {
        GX_TRY(gx_keep_mention(reader->file, colocate, "'colocate'", reader->draft->graph,
                               &constraints->colocate));
    }
    if (!only_on) {
        return GX_OK;
    }
    gx_yaml list = gx_yaml_as_list(only_on);
    if (list.count == 0) {
        return gx_yaml_fail(reader->file, only_on,
                            "'only_on' needs a device, a kind or a list of them");
    }
    gx_mention *allowed;
    GX_ALLOC(reader->draft->graph->arena, allowed, list.count);
    for (uint32_t i = 0; i < list.count; i++) {
        GX_TRY(gx_keep_mention(reader->file, &list.items[i], "'only_on'", reader->draft->graph,
                               &allowed[i]));
    }
    constraints->only_on = allowed;
    constraints->only_on_count = list.count;
    return GX_OK;
}

static gx_status fail_unknown_key(const gx_graph_reader *reader, const gx_yaml *map, uint32_t entry,
                                  const gx_draft_node *node)
{
    gx_strings known = {0};
    for (const char *const *key = node_keys; *key; key++) {
        GX_PUSH(reader->draft->scratch, known, *key);
    }
    for (const gx_attr_spec *spec = node->op->attrs; spec && spec->name; spec++) {
        GX_PUSH(reader->draft->scratch, known, spec->name);
    }
    GX_PUSH(reader->draft->scratch, known, NULL);
    const char *what;
    GX_KEEP(what,
            gx_arena_format(reader->draft->scratch, "%s '%s'", node->op->name, node->name.text));
    gx_yaml just_that = {.kind = GX_YAML_MAP, .count = 1, .items = gx_yaml_key(map, entry)};
    return gx_yaml_check_keys(reader->file, &just_that, what, known.items);
}

static bool is_node_key(const char *text)
{
    const char *const *key = node_keys;
    while (*key && strcmp(*key, text) != 0) {
        key++;
    }
    return *key;
}

static gx_status read_attrs(gx_graph_reader *reader, const gx_yaml *map, gx_draft_node *node)
{
    uint32_t count = 0;
    for (uint32_t entry = 0; entry < map->count; entry++) {
        count += !is_node_key(gx_yaml_key(map, entry)->text);
    }
    gx_attr *attrs;
    GX_ALLOC(reader->draft->scratch, attrs, count);
    node->attrs.items = attrs;
    for (uint32_t entry = 0; entry < map->count; entry++) {
        const gx_yaml *key = gx_yaml_key(map, entry);
        if (is_node_key(key->text)) {
            continue;
        }
        const gx_attr_spec *spec = gx_attr_spec_find(node->op->attrs, key->text);
        if (!spec) {
            return fail_unknown_key(reader, map, entry, node);
        }
        if (gx_attr_find(node->attrs, spec->name)) {
            return gx_yaml_fail(reader->file, key, "the key '%s' is repeated as '%s'", spec->name,
                                key->text);
        }
        GX_TRY(gx_read_attr(reader, gx_yaml_value(map, entry), spec, &attrs[node->attrs.count]));
        node->attrs.count++;
    }
    for (const gx_attr_spec *spec = node->op->attrs; spec && spec->name; spec++) {
        if (spec->required && !gx_attr_find(node->attrs, spec->name)) {
            return gx_yaml_fail(reader->file, map, "%s '%s' needs '%s'", node->op->name,
                                node->name.text, spec->name);
        }
    }
    return GX_OK;
}

static gx_status read_node(gx_graph_reader *reader, const gx_yaml *map, surroundings around)
{
    gx_draft_node node = {
        .at = gx_yaml_at(reader->file, map),
        .scope = around.scope,
        .constraints = around.constraints,
    };
    const gx_yaml *op;
    gx_mention op_name;
    GX_TRY(read_name(reader, map, "a node", around.scope, &node.name));
    GX_TRY(gx_yaml_require(reader->file, map, "a node", "op", &op));
    GX_TRY(read_mention(reader->file, op, "'op'", &op_name));
    GX_TRY(gx_op_find(op_name, &node.op, reader->file->error));
    GX_TRY(read_attrs(reader, map, &node));
    GX_TRY(read_value_names(reader, gx_yaml_get(map, "inputs"), true, &node.inputs,
                            &node.input_count));
    GX_TRY(read_constraints(reader, map, &node.constraints));
    if (reader->draft->nodes.count >= GX_MAX_NODES) {
        return gx_yaml_fail(reader->file, map, "a graph can have at most %d nodes", GX_MAX_NODES);
    }
    GX_PUSH(reader->draft->scratch, reader->draft->nodes, node);
    return GX_OK;
}

/* The values that go from one round of a block to the next, as named from `scope`. */
typedef struct {
    const gx_mention *names;
    uint32_t count;
    const gx_scope *scope;
} carried;

/* Makes NAME stand for the first of the values, and NAME:N for each. */
static gx_status name_carried(gx_graph_reader *reader, gx_mention name, carried values)
{
    gx_draft *draft = reader->draft;
    if (draft->aliases.count + (int64_t)values.count > GX_MAX_NODES) {
        return gx_fail_at(reader->file->error, name.at, "blocks can carry at most %d values in all",
                          GX_MAX_NODES);
    }
    if (values.count) {
        GX_PUSH(draft->scratch, draft->aliases, (gx_alias){name, values.names[0], values.scope});
    }
    for (uint32_t i = 0; values.count > 1 && i < values.count; i++) {
        gx_alias alias = {name, values.names[i], values.scope};
        GX_KEEP(alias.name.text, gx_arena_format(draft->scratch, "%s:%u", name.text, i));
        GX_PUSH(draft->scratch, draft->aliases, alias);
    }
    return GX_OK;
}

typedef struct {
    gx_mention name;
    int64_t rounds;
    const gx_yaml *nodes;
    const char *index_name;
    carried first;
    carried next; /* its scope is each round's own */
} block;

static gx_status read_block_results(const gx_graph_reader *reader, const gx_yaml *map,
                                    block *repeated)
{
    const gx_yaml *outputs = gx_yaml_get(map, "outputs");
    if (!outputs) {
        const gx_yaml *last = &repeated->nodes->items[repeated->nodes->count - 1];
        GX_TRY(gx_yaml_require(reader->file, last, "a node", "name", &outputs));
    }
    GX_TRY(read_value_names(reader, outputs, false, &repeated->next.names, &repeated->next.count));
    if (repeated->first.count && repeated->first.count != repeated->next.count) {
        return gx_yaml_fail(
            reader->file, map,
            "block '%s' carries %u input%s, so its 'outputs' must name as many, not %u",
            repeated->name.text, repeated->first.count, gx_plural(repeated->first.count),
            repeated->next.count);
    }
    return GX_OK;
}

static gx_status read_block_head(gx_graph_reader *reader, const gx_yaml *map, const gx_scope *scope,
                                 block *repeated)
{
    static const char *const keys[] = {"name",     "repeat", "nodes",  "inputs",
                                       "outputs",  "index",  "device", "only_on",
                                       "colocate", "module", NULL};
    const gx_yaml_file *file = reader->file;
    const gx_yaml *rounds;
    GX_TRY(gx_yaml_check_keys(file, map, "a repeated block", keys));
    GX_TRY(read_name(reader, map, "a repeated block", scope, &repeated->name));
    GX_TRY(gx_yaml_require(file, map, "a repeated block", "repeat", &rounds));
    GX_TRY(gx_read_integer(reader, rounds, "'repeat'", &repeated->rounds));
    if (repeated->rounds < 0) {
        return gx_yaml_fail(file, rounds, "'repeat' cannot be %" PRId64, repeated->rounds);
    }
    GX_TRY(gx_yaml_require(file, map, "a repeated block", "nodes", &repeated->nodes));
    GX_TRY(gx_yaml_expect(file, repeated->nodes, "'nodes'", GX_YAML_LIST));
    if (repeated->nodes->count == 0) {
        return gx_yaml_fail(file, repeated->nodes, "block '%s' has no nodes", repeated->name.text);
    }
    const gx_yaml *index = gx_yaml_get(map, "index");
    if (index) {
        GX_TRY(gx_yaml_text(file, index, "'index'", &repeated->index_name));
        if (index->text[gx_expression_name_length(index->text)]) {
            return gx_yaml_fail(file, index, "'index' names the round's number, as in 'index: i'");
        }
    }
    repeated->first.scope = scope;
    GX_TRY(read_value_names(reader, gx_yaml_get(map, "inputs"), false, &repeated->first.names,
                            &repeated->first.count));
    return read_block_results(reader, map, repeated);
}

/* Writes out one round, and moves `values` on to its results. */
static gx_status write_round(gx_graph_reader *reader, const block *repeated, int64_t round,
                             surroundings around, carried *values)
{
    gx_arena *scratch = reader->draft->scratch;
    gx_scope *scope;
    GX_ALLOC(scratch, scope, 1);
    GX_KEEP(scope->prefix, gx_arena_format(scratch, "%s.%" PRId64 ".", repeated->name.text, round));
    scope->outer = around.scope;
    around.scope = scope;
    if (repeated->first.count) {
        gx_mention in = repeated->name;
        GX_KEEP(in.text, gx_arena_format(scratch, "%sin", scope->prefix));
        GX_TRY(name_carried(reader, in, *values));
    }
    *values = repeated->next;
    values->scope = scope;

    gx_round_index index = {repeated->index_name, (double)round, reader->index};
    reader->index = index.name ? &index : index.outer;
    gx_status status = read_nodes(reader, repeated->nodes, around);
    reader->index = index.outer;
    return status;
}

static gx_status read_block(gx_graph_reader *reader, const gx_yaml *map, surroundings around)
{
    block repeated = {0};
    GX_TRY(read_block_head(reader, map, around.scope, &repeated));
    GX_TRY(read_constraints(reader, map, &around.constraints));
    if (++around.depth > MOST_BLOCK_DEPTH) {
        return gx_yaml_fail(reader->file, map, "blocks nest more than %d deep", MOST_BLOCK_DEPTH);
    }
    around.copies *= gx_min(repeated.rounds, GX_MAX_NODES + 1);
    if (around.copies > GX_MAX_NODES / repeated.nodes->count) {
        return gx_yaml_fail(reader->file, gx_yaml_get(map, "repeat"),
                            "this makes more than the %d nodes that a graph can have",
                            GX_MAX_NODES);
    }
    carried values = repeated.first;
    const char *modules = gx_yaml_get(map, "module") ? around.constraints.module.text : NULL;
    for (int64_t round = 0; round < repeated.rounds; round++) {
        if (modules) {
            GX_KEEP(around.constraints.module.text,
                    gx_arena_format(reader->draft->graph->arena, "%s.%" PRId64, modules, round));
        }
        GX_TRY(write_round(reader, &repeated, round, around, &values));
    }
    return name_carried(reader, repeated.name, values);
}

static gx_status read_nodes(gx_graph_reader *reader, const gx_yaml *nodes, surroundings around)
{
    for (uint32_t i = 0; i < nodes->count; i++) {
        const gx_yaml *item = &nodes->items[i];
        bool is_block = gx_yaml_get(item, "repeat") || gx_yaml_get(item, "nodes");
        GX_TRY(is_block ? read_block(reader, item, around) : read_node(reader, item, around));
    }
    return GX_OK;
}

static gx_status check_root(const gx_yaml_file *file)
{
    static const char *const keys[] = {"version", "name",    "params", "weights",
                                       "nodes",   "outputs", "train",  NULL};
    if (file->root.kind == GX_YAML_NULL) {
        return gx_yaml_fail(file, &file->root, "the file is empty; a graph needs 'nodes'");
    }
    if (file->root.kind != GX_YAML_MAP) {
        return gx_yaml_fail(file, &file->root,
                            "this is not a graph file, which is a map with 'nodes'");
    }
    GX_TRY(gx_yaml_check_version(file, GRAPH_VERSION));
    if (gx_yaml_get(&file->root, "devices") && !gx_yaml_get(&file->root, "nodes")) {
        return gx_yaml_fail(file, &file->root, "this is a machine file; pass it with --machine");
    }
    return gx_yaml_check_keys(file, &file->root, "a graph", keys);
}

static gx_status read_outputs(const gx_graph_reader *reader, const gx_yaml *outputs)
{
    gx_draft *draft = reader->draft;
    const gx_mention *names;
    uint32_t count;
    GX_TRY(read_value_names(reader, outputs, false, &names, &count));
    if (outputs && count == 0) {
        return gx_yaml_fail(reader->file, outputs,
                            "'outputs' is empty; without it, every value that nothing "
                            "reads is an output");
    }
    for (uint32_t i = 0; i < count; i++) {
        GX_PUSH(draft->scratch, draft->outputs, names[i]);
    }
    return GX_OK;
}

/* A map from each output's name to its value. */
static gx_status read_named_outputs(const gx_graph_reader *reader, const gx_yaml *map)
{
    for (uint32_t entry = 0; entry < map->count; entry++) {
        gx_mention name;
        gx_mention value;
        GX_TRY(read_mention(reader->file, gx_yaml_key(map, entry), "an output's name", &name));
        GX_TRY(read_mention(reader->file, gx_yaml_value(map, entry), "a value's name", &value));
        GX_TRY(gx_draft_add_output(reader->draft, name, value));
    }
    return GX_OK;
}

gx_status gx_read_graph_yaml(const gx_yaml_file *file, const gx_graph_options *options,
                             gx_draft *draft)
{
    gx_graph_reader reader = {.file = file, .draft = draft};
    GX_TRY(check_root(file));
    const gx_yaml *name = gx_yaml_get(&file->root, "name");
    if (name) {
        gx_mention mention;
        GX_TRY(gx_keep_mention(file, name, "'name'", draft->graph, &mention));
        draft->graph->name = mention.text;
    }
    GX_TRY(gx_read_params(&reader, gx_yaml_get(&file->root, "params"), options->params,
                          options->param_count));

    const gx_yaml *nodes;
    GX_TRY(gx_yaml_require(file, &file->root, "a graph", "nodes", &nodes));
    GX_TRY(gx_yaml_expect(file, nodes, "'nodes'", GX_YAML_LIST));
    GX_TRY(read_nodes(&reader, nodes, (surroundings){.copies = 1}));
    if (draft->nodes.count == 0) {
        return gx_yaml_fail(file, nodes, "the graph has no nodes");
    }

    const gx_yaml *train = gx_yaml_get(&file->root, "train");
    GX_TRY(train && !options->forward_only ? gx_read_training(&reader, train) : GX_OK);
    const gx_yaml *weights = gx_yaml_get(&file->root, "weights");
    if (weights) {
        GX_TRY(read_mention(file, weights, "'weights'", &draft->weights));
    }
    const gx_yaml *outputs = gx_yaml_get(&file->root, "outputs");
    return outputs && outputs->kind == GX_YAML_MAP && outputs->count
               ? read_named_outputs(&reader, outputs)
               : read_outputs(&reader, outputs);
}
