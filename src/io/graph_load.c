/* The public ways to load a graph: read it, finish it, and apply any placement file. */
#include "base/file.h"
#include "base/options.h"
#include "io/graph_reader.h"
#include "io/npy.h"
#include "passes/finish.h"

#include <string.h>

GX_ASSERT_ENDS_WITH(gx_graph_options, input_count);

static gx_status read_shape_input(const void *context, gx_arena *arena, const char *node,
                                  const gx_tensor_type *type, const void **data, gx_error **error)
{
    const gx_graph_options *options = context;
    for (size_t i = 0; i < options->input_count; i++) {
        if (strcmp(options->inputs[i].name, node) != 0) {
            continue;
        }
        gx_array array;
        GX_TRY(gx_npy_load(arena, options->inputs[i].value, type->dtype, &array, error));
        if (!gx_tensor_same_shape(&array.type, type)) {
            return gx_fail_at(error, ((gx_location){options->inputs[i].value, 1, 1}),
                              "the array has the shape %s, but '%s' needs %s",
                              gx_show_shape(&array.type).text, node, gx_show_shape(type).text);
        }
        *data = array.data;
    }
    return GX_OK;
}

/* The file's name without its folder or extension. */
static char *default_name(gx_arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    const char *dot = strrchr(name, '.');
    return gx_arena_substring(arena, name,
                              dot && dot != name ? (size_t)(dot - name) : strlen(name));
}

static gx_status apply_placement_file(gx_draft *draft, const char *path, gx_error **error)
{
    gx_file_contents contents;
    gx_yaml_file file;
    GX_KEEP(path, gx_arena_string(draft->graph->arena, path));
    GX_TRY(gx_file_read(draft->scratch, path, GX_YAML_MOST_BYTES, &contents, error));
    GX_TRY(gx_yaml_parse(draft->scratch, path, contents.bytes, contents.count, &file, error));
    return gx_read_placement_yaml(&file, draft->scratch, draft->graph);
}

static gx_status check_input_names(const gx_graph *graph, const gx_graph_options *options,
                                   gx_error **error)
{
    for (size_t i = 0; i < options->input_count; i++) {
        uint32_t node;
        GX_TRY(gx_graph_require_fed_node(graph, options->inputs[i].name, &node, error));
    }
    return GX_OK;
}

static gx_status build(gx_draft *draft, const char *name, const char *text, size_t length,
                       const gx_graph_options *options, gx_error **error)
{
    gx_graph *graph = draft->graph;
    gx_yaml_file file;
    GX_KEEP(name, gx_arena_string(graph->arena, name));
    GX_KEEP(graph->name, default_name(graph->arena, name));
    GX_TRY(gx_yaml_parse(draft->scratch, name, text, length, &file, error));
    GX_TRY(gx_read_graph_yaml(&file, options, draft));
    GX_TRY(gx_draft_finish(draft, error));
    GX_TRY(check_input_names(graph, options, error));
    return options->placement_path ? apply_placement_file(draft, options->placement_path, error)
                                   : GX_OK;
}

gx_status gx_graph_parse(const char *name, const char *text, size_t length,
                         const gx_graph_options *options, gx_graph **graph, gx_error **error)
{
    *graph = NULL;
    gx_graph_options known;
    GX_TRY(gx_options_read(&known, sizeof known, options, error));
    gx_arena *arena = gx_arena_new();
    gx_draft draft = {
        .scratch = gx_arena_new(),
        .graph = gx_arena_array(arena, 1, sizeof(gx_graph)),
        .data_source = read_shape_input,
        .data_context = &known,
    };
    gx_status status = GX_NO_MEMORY;
    if (draft.scratch && draft.graph) {
        draft.graph->arena = arena;
        status = build(&draft, name, text, length, &known, error);
    }
    gx_arena_free(draft.scratch);
    if (status != GX_OK) {
        gx_arena_free(arena);
        return status;
    }
    *graph = draft.graph;
    return GX_OK;
}

gx_status gx_graph_load(const char *path, const gx_graph_options *options, gx_graph **graph,
                        gx_error **error)
{
    *graph = NULL;
    gx_arena *scratch = gx_arena_new();
    gx_file_contents contents;
    gx_status status = gx_file_read(scratch, path, GX_YAML_MOST_BYTES, &contents, error);
    if (status == GX_OK) {
        status = gx_graph_parse(path, contents.bytes, contents.count, options, graph, error);
    }
    gx_arena_free(scratch);
    return status;
}
