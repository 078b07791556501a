/* The public calls that make a graph in memory. */
#include <gpu-exec/builder.h>

#include "base/nearest.h"
#include "io/described_node.h"
#include "io/drafting.h"
#include "io/graph_reader.h"
#include "ops/op.h"
#include "passes/finish.h"

#include <math.h>
#include <stdlib.h>

struct gx_graph_draft {
    gx_failure failure;
    gx_draft inner;

    gx_arena *arena; /* for what is below, which the passes do not need */
    GX_VECTOR(gx_described_node) nodes;
    gx_names node_ids;
};

/* GX_OK while a draft takes more calls. */
static gx_status status_of(const gx_graph_draft *draft)
{
    return draft ? draft->failure.status : GX_NO_MEMORY;
}

/* Keeps the outcome of a call about `node`, which may be NULL. */
static gx_status record(gx_graph_draft *draft, const char *node, gx_status status)
{
    if (status != GX_OK && node && *node) {
        gx_error_prepend(&draft->failure.error, "node '%s': ", node);
        gx_error_set_node(&draft->failure.error, node);
    }
    draft->failure.status = status;
    return status;
}

static gx_status open_draft(gx_graph_draft *draft, const char *name)
{
    GX_TRY(gx_draft_open(&draft->inner));
    GX_KEEP(draft->arena, gx_arena_new());
    gx_graph *graph = draft->inner.graph;
    return gx_keep_text(graph->arena, "a graph's name", name ? name : "graph", &graph->name,
                        &draft->failure.error);
}

gx_graph_draft *gx_graph_draft_new(const char *name)
{
    gx_graph_draft *draft = calloc(1, sizeof *draft);
    if (draft) {
        record(draft, NULL, open_draft(draft, name));
    }
    return draft;
}

static gx_status add_node(gx_graph_draft *draft, const char *op, const char *name, int64_t ns,
                          int64_t bytes)
{
    gx_error **error = &draft->failure.error;
    gx_described_node node = {.ns = ns, .output_bytes = bytes};
    GX_TRY(gx_keep_text(draft->inner.graph->arena, "a node's name", name, &node.name, error));
    if (gx_names_get(&draft->node_ids, name) != GX_NONE) {
        return gx_fail(error, GX_INVALID, "that name is already taken");
    }
    if (draft->nodes.count == GX_MAX_NODES) {
        return gx_fail(error, GX_INVALID, "a graph can have at most %d nodes", GX_MAX_NODES);
    }
    GX_TRY(ns == GX_NO_TIME ? GX_OK : gx_check_ns("its time", ns, error));
    GX_TRY(gx_check_bytes("its size", bytes, error));
    GX_TRY(gx_op_find((gx_mention){op}, &node.op, error));
    GX_TRY(gx_names_put(draft->arena, &draft->node_ids, node.name, draft->nodes.count));
    GX_PUSH(draft->arena, draft->nodes, node);
    return GX_OK;
}

gx_status gx_graph_draft_op(gx_graph_draft *draft, const char *name, int64_t ns,
                            int64_t output_bytes)
{
    GX_TRY(status_of(draft));
    return record(draft, name, add_node(draft, "opaque", name, ns, output_bytes));
}

gx_status gx_graph_draft_input(gx_graph_draft *draft, const char *name, int64_t bytes)
{
    GX_TRY(status_of(draft));
    return record(draft, name, add_node(draft, "input", name, GX_NO_TIME, bytes));
}

gx_status gx_graph_draft_weight(gx_graph_draft *draft, const char *name, int64_t bytes)
{
    GX_TRY(status_of(draft));
    return record(draft, name, add_node(draft, "weight", name, GX_NO_TIME, bytes));
}

static gx_status look_up(gx_graph_draft *draft, const char *name, gx_described_node **node)
{
    GX_TRY(gx_check_text("a node's name", name, &draft->failure.error));
    uint32_t id = gx_names_get(&draft->node_ids, name);
    if (id < draft->nodes.count) {
        *node = &draft->nodes.items[id];
        return GX_OK;
    }
    gx_nearest nearest = {.word = name};
    for (uint32_t other = 0; other < draft->nodes.count; other++) {
        gx_nearest_offer(&nearest, draft->nodes.items[other].name);
    }
    return gx_fail(&draft->failure.error, GX_INVALID, "it has not been added%s",
                   gx_nearest_hint(&nearest));
}

/* These start a call about a node, and record their own failure. */
static gx_status find_node(gx_graph_draft *draft, const char *name, gx_described_node **node)
{
    GX_TRY(status_of(draft));
    return record(draft, name, look_up(draft, name, node));
}

static gx_status find_op(gx_graph_draft *draft, const char *name, gx_described_node **node)
{
    GX_TRY(find_node(draft, name, node));
    if ((*node)->op->role == GX_ROLE_COMPUTE) {
        return GX_OK;
    }
    return record(
        draft, name,
        gx_fail(&draft->failure.error, GX_INVALID,
                "only an op has inputs, a cost or named outputs, and this is the graph's %s",
                (*node)->op->name));
}

static gx_status add_mention(gx_graph_draft *draft, gx_arena *arena, const char *what,
                             const char *text, gx_mentions *list)
{
    gx_mention mention = {0};
    GX_TRY(gx_keep_text(arena, what, text, &mention.text, &draft->failure.error));
    GX_PUSH(arena, *list, mention);
    return GX_OK;
}

static gx_status add_amount(gx_graph_draft *draft, const char *what, const char *name,
                            int64_t amount, gx_named_amounts *map)
{
    gx_named_amount entry = {.amount = amount};
    GX_TRY(gx_keep_text(draft->inner.scratch, what, name, &entry.name.text, &draft->failure.error));
    GX_PUSH(draft->inner.scratch, *map, entry);
    return GX_OK;
}

gx_status gx_graph_draft_edge(gx_graph_draft *draft, const char *value, const char *op)
{
    gx_described_node *node;
    GX_TRY(find_op(draft, op, &node));
    return record(
        draft, op,
        add_mention(draft, draft->inner.scratch, "an input's name", value, &node->inputs));
}

static gx_status add_result(gx_draft *inner, const char *value, gx_error **error)
{
    gx_mention mention = {0};
    GX_TRY(gx_keep_text(inner->scratch, "a result's name", value, &mention.text, error));
    GX_PUSH(inner->scratch, inner->outputs, mention);
    return GX_OK;
}

gx_status gx_graph_draft_result(gx_graph_draft *draft, const char *value)
{
    GX_TRY(status_of(draft));
    return record(draft, NULL, add_result(&draft->inner, value, &draft->failure.error));
}

static gx_status set_training(gx_draft *inner, const char *key, const char *value, gx_error **error)
{
    GX_TRY(gx_check_text("a key of 'train'", key, error));
    GX_TRY(gx_check_text("a value in 'train'", value, error));
    gx_graph_options options = {.training = &(gx_binding){key, value}, .training_count = 1};
    return gx_read_training_options(inner, &options, error);
}

gx_status gx_graph_draft_train(gx_graph_draft *draft, const char *key, const char *value)
{
    GX_TRY(status_of(draft));
    return record(draft, NULL, set_training(&draft->inner, key, value, &draft->failure.error));
}

static gx_status add_time(gx_graph_draft *draft, gx_described_node *node, const char *where,
                          int64_t ns)
{
    if (node->ns != GX_NO_TIME) {
        return gx_fail(&draft->failure.error, GX_INVALID,
                       "it has one time for every device; add it with GX_NO_TIME to give several");
    }
    GX_TRY(gx_check_ns("its time", ns, &draft->failure.error));
    return add_amount(draft, "a time's device, model or kind", where, ns, &node->times);
}

gx_status gx_graph_draft_time(gx_graph_draft *draft, const char *op, const char *where, int64_t ns)
{
    gx_described_node *node;
    GX_TRY(find_op(draft, op, &node));
    return record(draft, op, add_time(draft, node, where, ns));
}

gx_status gx_graph_draft_backward_time(gx_graph_draft *draft, const char *op, const char *where,
                                       int64_t ns)
{
    gx_described_node *node;
    GX_TRY(find_op(draft, op, &node));
    GX_TRY(record(draft, op, gx_check_ns("its backward time", ns, &draft->failure.error)));
    return record(
        draft, op,
        add_amount(draft, "a time's device, model or kind", where, ns, &node->backward_times));
}

static gx_status set_work(gx_described_node *node, double flops, int64_t bytes, gx_error **error)
{
    GX_TRY(gx_check_quantity("its work", GX_QUANTITY_FLOPS, flops, error));
    GX_TRY(gx_check_bytes("its traffic", bytes, error));
    node->has_work = true;
    node->flops = round(flops);
    node->moved_bytes = bytes;
    return GX_OK;
}

gx_status gx_graph_draft_work(gx_graph_draft *draft, const char *op, double flops, int64_t bytes)
{
    gx_described_node *node;
    GX_TRY(find_op(draft, op, &node));
    return record(draft, op, set_work(node, flops, bytes, &draft->failure.error));
}

gx_status gx_graph_draft_weight_bytes(gx_graph_draft *draft, const char *op, int64_t bytes)
{
    gx_described_node *node;
    GX_TRY(find_op(draft, op, &node));
    node->weight_bytes = bytes;
    return record(draft, op, gx_check_bytes("its weights", bytes, &draft->failure.error));
}

static gx_status add_output(gx_graph_draft *draft, gx_described_node *node, const char *name,
                            int64_t bytes)
{
    if (node->output_bytes) {
        return gx_fail(&draft->failure.error, GX_INVALID,
                       "it has an unnamed output; add it with 0 bytes to give it named ones");
    }
    GX_TRY(gx_check_bytes("an output's size", bytes, &draft->failure.error));
    return add_amount(draft, "an output's name", name, bytes, &node->outputs);
}

gx_status gx_graph_draft_named_output(gx_graph_draft *draft, const char *op, const char *name,
                                      int64_t bytes)
{
    gx_described_node *node;
    GX_TRY(find_op(draft, op, &node));
    return record(draft, op, add_output(draft, node, name, bytes));
}

gx_status gx_graph_draft_device(gx_graph_draft *draft, const char *node, const char *device)
{
    gx_described_node *found;
    GX_TRY(find_node(draft, node, &found));
    return record(draft, node,
                  gx_keep_text(draft->inner.graph->arena, "its device", device, &found->device,
                               &draft->failure.error));
}

gx_status gx_graph_draft_only_on(gx_graph_draft *draft, const char *node, const char *where)
{
    gx_described_node *found;
    GX_TRY(find_node(draft, node, &found));
    return record(draft, node,
                  add_mention(draft, draft->inner.graph->arena, "an entry of 'only_on'", where,
                              &found->only_on));
}

gx_status gx_graph_draft_colocate(gx_graph_draft *draft, const char *node, const char *group)
{
    gx_described_node *found;
    GX_TRY(find_node(draft, node, &found));
    return record(draft, node,
                  gx_keep_text(draft->inner.graph->arena, "its group", group, &found->group,
                               &draft->failure.error));
}

static gx_status finish(gx_graph_draft *draft)
{
    gx_error **error = &draft->failure.error;
    GX_TRY(status_of(draft));
    if (draft->nodes.count == 0) {
        return gx_fail(error, GX_INVALID, "the graph has no nodes");
    }
    for (uint32_t id = 0; id < draft->nodes.count; id++) {
        const gx_described_node *node = &draft->nodes.items[id];
        GX_TRY(record(draft, node->name, gx_draft_described_node(&draft->inner, node, error)));
    }
    gx_arena_free(draft->arena);
    draft->arena = NULL;
    return gx_draft_finish(&draft->inner, error);
}

static gx_graph *close_draft(gx_graph_draft *draft, gx_status outcome)
{
    gx_graph *graph = gx_draft_close(&draft->inner, outcome);
    gx_error_free(draft->failure.error);
    gx_arena_free(draft->arena);
    free(draft);
    return graph;
}

gx_status gx_graph_draft_finish(gx_graph_draft *draft, gx_graph **graph, gx_error **error)
{
    *graph = NULL;
    if (!draft) {
        return GX_NO_MEMORY;
    }
    record(draft, NULL, finish(draft));
    gx_status status = gx_failure_hand_over(&draft->failure, error);
    *graph = close_draft(draft, status);
    return status;
}

void gx_graph_draft_free(gx_graph_draft *draft)
{
    if (draft) {
        close_draft(draft, GX_CANCELLED);
    }
}
