/* Giving a graph's weights the tensors of a safetensors file. */
#include "io/weights.h"

#include "base/nearest.h"
#include "base/text.h"
#include "io/neighbours.h"
#include "ops/sources.h"
#include "passes/finish.h"

#include <string.h>

typedef struct {
    gx_arena *arena;
    const gx_tensor_file *file;
    gx_strings *notes;
    gx_error **error;
    bool *used; /* for each of the file's tensors; or NULL */
} matcher;

static bool loses_digits(gx_element element, gx_dtype dtype)
{
    const gx_element_facts *facts = &gx_elements[element];
    if ((int)element == (int)dtype || facts->bytes == 1) {
        return dtype == GX_BOOL && element != GX_ELEMENT_BOOL;
    }
    return facts->bytes >= gx_dtype_bytes(dtype);
}

static gx_status take_tensor(matcher *state, uint32_t id, const gx_tensor_type *type,
                             gx_stored *stored)
{
    const gx_file_tensor *tensor = &state->file->tensors.items[id];
    gx_location at = {state->file->path, 1, 1};
    if (state->used) {
        state->used[id] = true;
    }
    if (tensor->unreadable) {
        return gx_fail_at(state->error, at, "'%s' %s", tensor->name, tensor->unreadable);
    }
    if (!gx_tensor_same_shape(&tensor->shape, type)) {
        return gx_fail_at(state->error, at, "'%s' has the shape %s, but the graph needs %s",
                          tensor->name, gx_show_shape(&tensor->shape).text,
                          gx_show_shape(type).text);
    }
    /* Whole numbers for a float weight are quantised, and would need their scales. */
    const char *held = gx_elements[tensor->element].name;
    if (gx_dtype_is_float(tensor->shape.dtype) != gx_dtype_is_float(type->dtype)) {
        return gx_fail_at(state->error, at, "'%s' holds %s, but the graph needs %s", tensor->name,
                          held, gx_dtype_name(type->dtype));
    }
    *stored = gx_elements_store(tensor->element, type->dtype, tensor->data, true);
    if (!loses_digits(tensor->element, type->dtype)) {
        return GX_OK;
    }
    return gx_strings_add(state->arena, state->notes, "%s was narrowed from %s to %s.",
                          state->file->path, held, gx_dtype_name(type->dtype));
}

static gx_status fail_unrelated(const matcher *state, const char *weight)
{
    const gx_tensor_file *file = state->file;
    gx_location at = {file->path, 1, 1};
    if (!weight) {
        return gx_fail_at(state->error, at, "the graph has no weights to take from this file");
    }
    gx_nearest nearest = {.word = weight};
    for (uint32_t i = 0; i < file->tensors.count; i++) {
        gx_nearest_offer(&nearest, file->tensors.items[i].name);
    }
    gx_status status = gx_fail_at(state->error, at,
                                  "the file has none of the graph's weights, such as '%s'", weight);
    if (file->tensors.count) {
        gx_error_append(state->error, "; it has names like '%s'",
                        nearest.best ? nearest.best : file->tensors.items[0].name);
    }
    return status;
}

static gx_status note_unused(const matcher *state)
{
    const char *first = NULL;
    uint32_t count = 0;
    for (uint32_t i = 0; i < state->file->tensors.count; i++) {
        const char *name = state->file->tensors.items[i].name;
        bool is_training_state = strncmp(name, GX_TRAINING_PREFIX, strlen(GX_TRAINING_PREFIX)) == 0;
        if (!state->used[i] && !is_training_state && count++ == 0) {
            first = name;
        }
    }
    return count == 0 ? GX_OK
                      : gx_strings_add(state->arena, state->notes,
                                       "%s has %u tensor%s that no weight takes, such as '%s'.",
                                       state->file->path, count, gx_plural(count), first);
}

/* A checkpoint may hold a constant, but must not seem to have changed it. */
static gx_status check_constant(matcher *state, uint32_t tensor, const gx_node *node,
                                const gx_tensor_type *type)
{
    gx_stored stored;
    char *ours;
    char *theirs;
    size_t bytes = (size_t)gx_tensor_bytes(type);
    GX_TRY(take_tensor(state, tensor, type, &stored));
    GX_ALLOC(state->arena, ours, bytes);
    GX_ALLOC(state->arena, theirs, bytes);
    gx_source_fill(node, type, 0, ours);
    gx_stored_read(stored, type, theirs);
    if (memcmp(ours, theirs, bytes) == 0) {
        return GX_OK;
    }
    return gx_fail_at(state->error, ((gx_location){state->file->path, 1, 1}),
                      "'%s' is a constant of the graph, so this file cannot give it other numbers",
                      node->name);
}

static gx_status check_constants(matcher *state, const gx_graph *graph)
{
    for (uint32_t id = 0; id < graph->nodes.count; id++) {
        const gx_node *node = &graph->nodes.items[id];
        uint32_t tensor =
            gx_node_is_constant(node) ? gx_names_get(&state->file->ids, node->name) : GX_NONE;
        if (tensor != GX_NONE && !state->used[tensor]) {
            GX_TRY(
                check_constant(state, tensor, node, graph->values.items[node->first_output].type));
        }
    }
    return GX_OK;
}

static gx_status match(matcher *state, const gx_graph *graph, gx_stored *found)
{
    const gx_node *first_lacked = NULL;
    uint32_t lacked = 0;
    for (uint32_t id = 0; id < graph->nodes.count; id++) {
        const gx_node *node = &graph->nodes.items[id];
        if (node->op != &gx_op_weight) {
            continue;
        }
        uint32_t tensor = gx_names_get(&state->file->ids, node->name);
        if (tensor != GX_NONE) {
            GX_TRY(take_tensor(state, tensor, graph->values.items[node->first_output].type,
                               &found[id]));
        } else if (lacked++ == 0) {
            first_lacked = node;
        }
    }
    GX_TRY(check_constants(state, graph));
    if (!memchr(state->used, true, state->file->tensors.count) &&
        (lacked || state->file->tensors.count)) {
        return fail_unrelated(state, lacked ? first_lacked->name : NULL);
    }
    if (lacked) {
        const gx_source_params *params = first_lacked->params;
        GX_TRY(gx_strings_add(state->arena, state->notes,
                              "%s lacks %u of the graph's weights, such as '%s', which %s.",
                              state->file->path, lacked, first_lacked->name,
                              params->stored.bytes ? "keeps its own numbers" : "is seeded"));
    }
    return note_unused(state);
}

gx_status gx_match_weights(gx_arena *arena, const gx_graph *graph, const gx_tensor_file *file,
                           gx_stored *found, gx_strings *notes, gx_error **error)
{
    matcher state = {arena, file, notes, error};
    GX_ALLOC(arena, state.used, file->tensors.count);
    return match(&state, graph, found);
}

gx_status gx_find_tensor(gx_arena *arena, const gx_tensor_file *file, const char *name,
                         const gx_tensor_type *type, gx_stored *found, gx_strings *notes,
                         gx_error **error)
{
    uint32_t tensor = gx_names_get(&file->ids, name);
    *found = (gx_stored){0};
    return tensor == GX_NONE
               ? GX_OK
               : take_tensor(&(matcher){arena, file, notes, error}, tensor, type, found);
}

static bool is_constant_in_file(const gx_draft_node *node)
{
    return node->op == &gx_op_constant && !gx_attr_find(node->attrs, "value");
}

/* Constants are needed before the draft is finished, since they fold. */
static gx_status attach_constant(matcher *state, gx_draft_node *node)
{
    const gx_attr *shape = gx_attr_find(node->attrs, "shape");
    uint32_t tensor = gx_names_get(&state->file->ids, node->name.text);
    if (tensor == GX_NONE || !shape || shape->count > GX_MAX_RANK) {
        return gx_fail_at(state->error, node->at,
                          "constant '%s' needs 'value', or else 'shape' and a tensor in %s",
                          node->name.text, state->file->path);
    }
    gx_tensor_type type = gx_draft_source_type(node);
    return take_tensor(state, tensor, &type, &node->stored);
}

/* A weight, too, can decide a shape. Any mismatch is reported when all weights are matched. */
static void attach_weight(const matcher *state, gx_draft_node *node)
{
    const gx_attr *shape = gx_attr_find(node->attrs, "shape");
    uint32_t tensor = gx_names_get(&state->file->ids, node->name.text);
    if (tensor != GX_NONE && shape && shape->count <= GX_MAX_RANK) {
        matcher quiet = *state;
        quiet.error = NULL;
        gx_tensor_type type = gx_draft_source_type(node);
        (void)take_tensor(&quiet, tensor, &type, &node->stored);
    }
}

static void store_weights(gx_graph *graph, const gx_stored *found, const char *absent_file)
{
    for (uint32_t id = 0; id < graph->nodes.count; id++) {
        const gx_node *node = &graph->nodes.items[id];
        if (node->op == &gx_op_weight) {
            ((gx_source_params *)node->params)->stored =
                found ? found[id] : (gx_stored){.absent_file = absent_file};
        }
    }
}

/* A constant with no numbers can be placed as a weight can. */
static gx_status finish_without_file(gx_draft *draft, const char *path, gx_error **error)
{
    for (uint32_t id = 0; id < draft->nodes.count; id++) {
        if (is_constant_in_file(&draft->nodes.items[id]) &&
            gx_attr_find(draft->nodes.items[id].attrs, "shape")) {
            draft->nodes.items[id].op = &gx_op_weight;
        }
    }
    GX_TRY(gx_draft_finish(draft, error));
    store_weights(draft->graph, NULL, path);
    return GX_OK;
}

gx_status gx_draft_finish_with_weights(gx_draft *draft, const char *graph_path, gx_error **error)
{
    gx_graph *graph = draft->graph;
    gx_neighbours neighbours = {graph->arena, graph_path};
    gx_neighbour mapped;
    gx_status status = gx_neighbour_map(&neighbours, draft->weights.text, &mapped, error);
    if (status != GX_OK) {
        gx_error_locate(error, draft->weights.at);
        return status;
    }
    graph->weights_path = mapped.path;
    if (!mapped.contents.bytes) {
        GX_TRY(gx_neighbours_note_absent(&neighbours, &graph->assumptions));
        return finish_without_file(draft, mapped.path, error);
    }
    gx_tensor_file file;
    matcher state = {graph->arena, &file, &graph->assumptions, error};
    GX_TRY(gx_safetensors_read(graph->arena, mapped.path, mapped.contents, &file, error));
    GX_ALLOC(draft->scratch, state.used, file.tensors.count);
    for (uint32_t id = 0; id < draft->nodes.count; id++) {
        if (is_constant_in_file(&draft->nodes.items[id])) {
            GX_TRY(attach_constant(&state, &draft->nodes.items[id]));
        } else if (draft->nodes.items[id].op == &gx_op_weight) {
            attach_weight(&state, &draft->nodes.items[id]);
        }
    }
    GX_TRY(gx_draft_finish(draft, error));
    gx_stored *found;
    GX_ALLOC(draft->scratch, found, graph->nodes.count);
    GX_TRY(match(&state, graph, found));
    store_weights(graph, found, NULL);
    return GX_OK;
}
