/* Placements, and putting a graph's nodes in order. */
#include "plan/placement.h"

#include "base/heap.h"

gx_status gx_placement_new(gx_arena *arena, const gx_graph *graph, gx_placement *placement)
{
    GX_KEEP(placement->devices, gx_arena_no_ids(arena, graph->nodes.count));
    GX_ALLOC(arena, placement->reasons, graph->nodes.count);
    GX_ALLOC(arena, placement->order, graph->compute_count);
    return GX_OK;
}

gx_status gx_placement_copy(gx_arena *arena, const gx_graph *graph, const gx_placement *from,
                            gx_placement *to)
{
    GX_KEEP(to->devices,
            gx_arena_copy(arena, from->devices, graph->nodes.count, sizeof *to->devices));
    GX_KEEP(to->reasons,
            gx_arena_copy(arena, from->reasons, graph->nodes.count, sizeof *to->reasons));
    GX_KEEP(to->order, gx_arena_copy(arena, from->order, graph->compute_count, sizeof *to->order));
    return GX_OK;
}

typedef struct {
    gx_arena *scratch;
    const int64_t *priority;
    uint32_t *unmet; /* for each node, what it still has to come after */
    uint32_t *follower;
    gx_heap ready;
} sequencer;

static gx_status meet_need(sequencer *state, uint32_t node)
{
    if (--state->unmet[node] > 0) {
        return GX_OK;
    }
    return gx_heap_push(state->scratch, &state->ready, state->priority ? state->priority[node] : 0,
                        node);
}

static gx_status count_needs(sequencer *state, const gx_graph *graph, const uint32_t *follows)
{
    GX_ALLOC(state->scratch, state->unmet, graph->nodes.count);
    GX_KEEP(state->follower, gx_arena_no_ids(state->scratch, graph->nodes.count));
    for (uint32_t id = 0; id < graph->values.count; id++) {
        const gx_value *value = &graph->values.items[id];
        for (uint32_t i = 0; i < value->reader_count; i++) {
            state->unmet[value->readers[i]] += gx_value_role(graph, id) == GX_ROLE_COMPUTE;
        }
    }
    for (uint32_t id = 0; id < graph->nodes.count; id++) {
        if (follows && follows[id] != GX_NONE) {
            state->follower[follows[id]] = id;
            state->unmet[id]++;
        }
        if (graph->nodes.items[id].role == GX_ROLE_COMPUTE) {
            state->unmet[id]++;
            GX_TRY(meet_need(state, id));
        }
    }
    return GX_OK;
}

/* The first node that never came up has all its producers, so it can only be held by `follows`. */
static gx_status fail_order(const sequencer *state, const gx_graph *graph, const uint32_t *follows,
                            gx_error **error)
{
    uint32_t id = 0;
    while (state->unmet[id] == 0) {
        id++;
    }
    const gx_node *node = &graph->nodes.items[id];
    return gx_fail_at(
        error, node->constraints.device.at,
        "'order' puts '%s' after '%s', and with what each node reads, that makes a cycle",
        node->name, follows ? graph->nodes.items[follows[id]].name : "");
}

gx_status gx_sequence_nodes(gx_arena *scratch, const gx_graph *graph, const int64_t *priority,
                            const uint32_t *follows, uint32_t *order, gx_error **error)
{
    sequencer state = {.scratch = scratch, .priority = priority};
    GX_TRY(count_needs(&state, graph, follows));
    for (uint32_t listed = 0; listed < graph->compute_count; listed++) {
        if (state.ready.count == 0) {
            return fail_order(&state, graph, follows, error);
        }
        uint32_t id = order[listed] = gx_heap_pop(&state.ready).id;
        const gx_node *node = &graph->nodes.items[id];
        for (uint32_t port = 0; port < node->output_count; port++) {
            const gx_value *value = &graph->values.items[node->first_output + port];
            for (uint32_t i = 0; i < value->reader_count; i++) {
                GX_TRY(meet_need(&state, value->readers[i]));
            }
        }
        if (state.follower[id] != GX_NONE) {
            GX_TRY(meet_need(&state, state.follower[id]));
        }
    }
    return GX_OK;
}
