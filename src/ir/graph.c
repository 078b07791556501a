/* Questions about a finished graph. */
#include "ir/graph.h"

#include "base/nearest.h"

gx_graph *gx_graph_new(void)
{
    gx_arena *arena = gx_arena_new();
    gx_graph *graph = gx_arena_array(arena, 1, sizeof *graph);
    if (graph) {
        graph->arena = arena;
    } else {
        gx_arena_free(arena);
    }
    return graph;
}

void gx_graph_free(gx_graph *graph)
{
    if (graph) {
        gx_arena_free(graph->arena);
    }
}

size_t gx_graph_node_count(const gx_graph *graph)
{
    return graph->nodes.count;
}

const char *gx_graph_node_name(const gx_graph *graph, size_t node)
{
    return node < graph->nodes.count ? graph->nodes.items[node].name : NULL;
}

size_t gx_graph_find_node(const gx_graph *graph, const char *name)
{
    uint32_t node = name ? gx_names_get(&graph->node_ids, name) : GX_NONE;
    return node == GX_NONE ? GX_NO_INDEX : node;
}

/* The values' lists of readers lie in one array, each with room for every time that it is read. */
gx_status gx_graph_list_readers(gx_graph *graph, gx_arena *scratch)
{
    uint32_t *reads;
    size_t read_count = 0;
    GX_ALLOC(scratch, reads, graph->values.count);
    for (uint32_t id = 0; id < graph->nodes.count; id++) {
        const gx_node *node = &graph->nodes.items[id];
        for (uint32_t i = 0; i < node->input_count; i++) {
            reads[node->inputs[i]]++;
        }
        read_count += node->input_count;
    }
    uint32_t *lists;
    GX_ALLOC(graph->arena, lists, read_count);
    for (size_t value = 0, start = 0; value < graph->values.count; start += reads[value++]) {
        graph->values.items[value].reader_count = 0;
        graph->values.items[value].readers = lists + start;
    }
    for (uint32_t id = 0; id < graph->nodes.count; id++) {
        const gx_node *node = &graph->nodes.items[id];
        for (uint32_t i = 0; i < node->input_count; i++) {
            gx_value *value = &graph->values.items[node->inputs[i]];
            uint32_t *readers = lists + (value->readers - lists);
            if (value->reader_count == 0 || readers[value->reader_count - 1] != id) {
                readers[value->reader_count++] = id;
            }
        }
    }
    return GX_OK;
}

const char *gx_graph_assumption(const gx_graph *graph, size_t index)
{
    return index < graph->assumptions.count ? graph->assumptions.items[index] : NULL;
}

const char *gx_graph_weights_path(const gx_graph *graph)
{
    return graph->weights_path;
}

const gx_node *gx_graph_first_hand_placed(const gx_graph *graph)
{
    for (uint32_t id = 0; id < graph->nodes.count; id++) {
        const gx_node *node = &graph->nodes.items[id];
        if (node->role == GX_ROLE_COMPUTE && node->constraints.device.text) {
            return node;
        }
    }
    return NULL;
}

gx_status gx_graph_require_node(const gx_graph *graph, const char *name, gx_location at,
                                uint32_t *node, gx_error **error)
{
    *node = gx_names_get(&graph->node_ids, name);
    if (*node != GX_NONE) {
        return GX_OK;
    }
    gx_nearest nearest = {.word = name};
    for (uint32_t id = 0; id < graph->nodes.count; id++) {
        gx_nearest_offer(&nearest, graph->nodes.items[id].name);
    }
    return gx_fail_at(error, at, "no node is named '%s'%s", name, gx_nearest_hint(&nearest));
}
