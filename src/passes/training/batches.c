/* Follows the batch from a graph's inputs to its outputs. */
#include "passes/training/batches.h"

#include "base/numbers.h"
#include "ops/sources.h"

#include <string.h>

enum {
    MOST_INSPECTED_BYTES = 64 << 20
};

typedef struct {
    gx_arena *arena;
    const gx_graph *graph;
    gx_batches *batches;
    uint8_t *level_axes; /* for each value, a bit for each axis that it was broadcast along */
} follower;

/* The size along its batch axis, or 0. */
static int64_t rows_of_input(const gx_graph *graph, const gx_node *node)
{
    int axis = node->role == GX_ROLE_INPUT ? ((const gx_source_params *)node->params)->batch_axis
                                           : GX_NO_AXIS;
    const gx_tensor_type *type = graph->values.items[node->first_output].type;
    return axis == GX_NO_AXIS || gx_tensor_elements(type) == 0 ? 0 : type->dims[axis];
}

static int64_t first_batch(const gx_graph *graph)
{
    int64_t samples = 0;
    for (uint32_t id = 0; !samples && id < graph->nodes.count; id++) {
        samples = rows_of_input(graph, &graph->nodes.items[id]);
    }
    return samples;
}

int64_t gx_graph_samples(const gx_graph *graph)
{
    return gx_max(first_batch(graph), 1);
}

gx_tensor_type gx_rebatched(gx_tensor_type type, gx_batching batching, int64_t samples)
{
    int axis = batching.kind == GX_BATCH_ROWS ? gx_batch_axis(&type, batching) : -1;
    if (axis >= 0) {
        type.dims[axis] = type.dims[axis] / batching.samples * samples;
    }
    return type;
}

static gx_batching batching_of_source(const follower *state, const gx_node *node)
{
    int64_t rows = rows_of_input(state->graph, node);
    if (rows == 0 || rows % state->batches->samples) {
        return (gx_batching){rows ? GX_BATCH_LOST : GX_BATCH_SHARED};
    }
    int axis = ((const gx_source_params *)node->params)->batch_axis;
    const gx_tensor_type *type = state->graph->values.items[node->first_output].type;
    return (gx_batching){GX_BATCH_ROWS, gx_tensor_span(type, 0, axis), state->batches->samples};
}

/* An exporter folds a mask or a class token that was broadcast over the batch into a constant. */
static gx_status is_level_constant(const gx_node *node, const gx_value *value, int axis,
                                   bool *is_level)
{
    *is_level = gx_node_is_constant(node) && ((const gx_source_params *)node->params)->repeats;
    if (*is_level || !gx_node_is_constant(node) || value->bytes > MOST_INSPECTED_BYTES) {
        return GX_OK;
    }
    gx_arena *scratch = gx_arena_new();
    char *data = gx_arena_array(scratch, (size_t)value->bytes, 1);
    if (data) {
        const gx_tensor_type *type = value->type;
        int64_t row = gx_tensor_span(type, axis + 1, type->rank) * gx_dtype_bytes(type->dtype);
        int64_t block = row * type->dims[axis];
        gx_source_fill(node, type, 0, data);
        *is_level = true;
        for (int64_t at = 0; at < value->bytes; at += block) {
            *is_level &= memcmp(data + at, data + at + row, (size_t)(block - row)) == 0;
        }
    }
    gx_arena_free(scratch);
    return data ? GX_OK : GX_NO_MEMORY;
}

static uint8_t find_level_axes(const follower *state, const gx_node *node,
                               const gx_kernel_request *request, uint32_t value)
{
    const gx_value *values = state->graph->values.items;
    if (strcmp(request->op, "formula") != 0 ||
        !gx_tensor_same_shape(&request->output, values[value].type)) {
        return 0;
    }
    uint32_t axes = UINT8_MAX;
    for (uint32_t i = 0; i < request->input_count; i++) {
        const gx_tensor_type *type = &request->inputs[i];
        uint32_t level = gx_tensor_same_shape(type, values[node->inputs[i]].type)
                             ? state->level_axes[node->inputs[i]]
                             : 0;
        for (int axis = 0; axis < type->rank; axis++) {
            if (type->dims[axis] != 1 && !(level >> axis & 1)) {
                axes &= ~(1U << (axis + request->output.rank - type->rank));
            }
        }
    }
    return (uint8_t)axes;
}

/* Keeps the axes that the trail found, or loses the batch where one of them cannot be cut. */
static gx_status keep_spread(follower *state, uint32_t id, gx_batch_trail *trail)
{
    const gx_graph *graph = state->graph;
    for (uint32_t i = 0; i < trail->request->input_count; i++) {
        int axis = trail->spread_axes[i];
        if (axis < 0) {
            continue;
        }
        uint32_t operand = graph->nodes.items[id].inputs[i];
        const gx_value *value = &graph->values.items[operand];
        bool is_level = false;
        if (gx_tensor_same_shape(value->type, &trail->request->inputs[i])) {
            is_level = state->level_axes[operand] >> axis & 1;
            GX_TRY(is_level ? GX_OK
                            : is_level_constant(&graph->nodes.items[value->producer], value, axis,
                                                &is_level));
        }
        trail->result.kind = is_level ? trail->result.kind : GX_BATCH_LOST;
        state->batches->spread_axes[id] = trail->spread_axes;
    }
    return GX_OK;
}

static gx_status follow_calls(follower *state, uint32_t id, bool *mixes)
{
    const gx_node *node = &state->graph->nodes.items[id];
    gx_batching *operands;
    int *spread_axes;
    GX_ALLOC(state->arena, operands, node->input_count);
    GX_ALLOC(state->arena, spread_axes, node->input_count);
    for (uint32_t i = 0; i < node->input_count; i++) {
        operands[i] = state->batches->values[node->inputs[i]];
        spread_axes[i] = -1;
    }
    for (uint32_t port = 0; port < node->output_count; port++) {
        uint32_t value = node->first_output + port;
        gx_kernel_request request;
        GX_TRY(gx_request_of_node(state->arena, state->graph, node, port, &request));
        gx_batch_trail trail = {&request, operands, .spread_axes = spread_axes};
        gx_follow_batch(&trail);
        GX_TRY(keep_spread(state, id, &trail));
        if (trail.result.kind == GX_BATCH_ROWS &&
            gx_batch_axis(state->graph->values.items[value].type, trail.result) < 0) {
            trail.result.kind = GX_BATCH_LOST;
        }
        state->batches->values[value] = trail.result;
        state->level_axes[value] = find_level_axes(state, node, &request, value);
        *mixes |= trail.mixes;
    }
    return GX_OK;
}

/* Nothing says what an opaque op does with the batch, so its results are taken to grow with it. */
static bool follow_opaque(const follower *state, const gx_node *node)
{
    gx_batches *batches = state->batches;
    bool has_batch = false;
    for (uint32_t i = 0; i < node->input_count; i++) {
        has_batch |= batches->values[node->inputs[i]].kind != GX_BATCH_SHARED;
    }
    for (uint32_t port = 0; has_batch && port < node->output_count; port++) {
        const gx_tensor_type *type = state->graph->values.items[node->first_output + port].type;
        gx_batching rows = {GX_BATCH_ROWS, 1, batches->samples};
        bool has_rows = !type || (type->rank && gx_batch_axis(type, rows) == 0);
        batches->values[node->first_output + port] = has_rows ? rows : (gx_batching){GX_BATCH_MEAN};
    }
    return has_batch;
}

/* In training mode, each result is laid out like the first operand, or is a statistic. */
static bool follow_training_mode(const follower *state, const gx_node *node)
{
    gx_batching own = state->batches->values[node->inputs[0]];
    bool has_statistics = node->op->untrained && own.kind != GX_BATCH_SHARED;
    for (uint32_t port = 0; port < node->output_count; port++) {
        state->batches->values[node->first_output + port] =
            port && has_statistics ? (gx_batching){GX_BATCH_MEAN} : own;
    }
    return has_statistics || own.kind == GX_BATCH_MEAN || own.kind == GX_BATCH_SUM;
}

static gx_status follow_node(follower *state, uint32_t id)
{
    const gx_node *node = &state->graph->nodes.items[id];
    gx_batches *batches = state->batches;
    bool mixes = false;
    if (node->role != GX_ROLE_COMPUTE) {
        batches->values[node->first_output] = batching_of_source(state, node);
    } else if (node->op->takes_untyped) {
        mixes = follow_opaque(state, node);
    } else if (node->in_training_mode) {
        mixes = follow_training_mode(state, node);
    } else {
        GX_TRY(follow_calls(state, id, &mixes));
    }
    batches->mixer = mixes && batches->mixer == GX_NONE ? id : batches->mixer;
    for (uint32_t port = 0; batches->loser == GX_NONE && port < node->output_count; port++) {
        batches->loser =
            batches->values[node->first_output + port].kind == GX_BATCH_LOST ? id : GX_NONE;
    }
    return GX_OK;
}

/* An opaque op may be there for its cost alone. */
static void find_live_nodes(const gx_graph *graph, bool *is_live)
{
    for (uint32_t i = 0; i < graph->outputs.count; i++) {
        is_live[graph->values.items[graph->outputs.items[i].value].producer] = true;
    }
    for (uint32_t id = graph->nodes.count; id-- > 0;) {
        const gx_node *node = &graph->nodes.items[id];
        is_live[id] |= node->op->takes_untyped;
        for (uint32_t i = 0; is_live[id] && i < node->input_count; i++) {
            is_live[graph->values.items[node->inputs[i]].producer] = true;
        }
    }
}

gx_status gx_find_batches(gx_arena *arena, const gx_graph *graph, gx_batches *batches)
{
    follower state = {arena, graph, batches};
    *batches = (gx_batches){first_batch(graph), .mixer = GX_NONE, .loser = GX_NONE};
    GX_ALLOC(arena, batches->values, graph->values.count);
    GX_ALLOC(arena, batches->is_live, graph->nodes.count);
    GX_ALLOC(arena, batches->spread_axes, graph->nodes.count);
    GX_ALLOC(arena, state.level_axes, graph->values.count);
    find_live_nodes(graph, batches->is_live);
    for (uint32_t id = 0; id < graph->nodes.count; id++) {
        GX_TRY(batches->is_live[id] ? follow_node(&state, id) : GX_OK);
    }
    return GX_OK;
}
