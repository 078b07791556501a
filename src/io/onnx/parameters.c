/* PyTorch's exporters merge parameters that are equal, and fold others into new tensors. That
 * changes no result of the model as it is, but it changes how the model trains. This undoes it as
 * far as the file tells how, and notes the rest. */
#include "io/onnx/parameters.h"

#include "io/weights.h"

enum {
    MOST_LISTED = 4
};

static bool holds_floats(const gx_onnx_tensor *tensor)
{
    enum {
        FLOAT = 1,
        FLOAT16 = 10,
        DOUBLE = 11,
        BFLOAT16 = 16
    };
    int type = tensor->data_type;
    return type == FLOAT || type == FLOAT16 || type == DOUBLE || type == BFLOAT16;
}

uint32_t gx_recovery_find(const gx_recovery *state, const char *name)
{
    uint32_t id = gx_names_get(&state->initializer_ids, name);
    const gx_onnx_tensor *tensor = id == GX_NONE ? NULL : state->initializers.items[id];
    return tensor && tensor->n_dims > 0 && holds_floats(tensor) ? id : GX_NONE;
}

static bool is_in_weights_file(const gx_recovery *state, const char *name)
{
    return gx_names_get(&state->weights.ids, name) != GX_NONE;
}

bool gx_recovery_wants(const gx_recovery *state, const char *name)
{
    return state->reader->draft->training || is_in_weights_file(state, name);
}

gx_status gx_recovery_may_tie(gx_recovery *state, const char *name, bool *may)
{
    *may = !is_in_weights_file(state, name);
    return *may ? GX_OK : gx_recovery_doubt(state, GX_DOUBT_KEPT_APART, name);
}

bool gx_recovery_is_free(const gx_recovery *state, const char *name)
{
    return gx_names_get(&state->initializer_ids, name) == GX_NONE &&
           gx_names_get(&state->made_values, name) == GX_NONE;
}

static gx_status add_initializer(gx_recovery *state, gx_onnx_tensor *tensor)
{
    GX_PUSH(state->arena, state->initializers, tensor);
    return gx_names_put(state->arena, &state->initializer_ids, tensor->name,
                        state->initializers.count - 1);
}

gx_status gx_recovery_add_copy(gx_recovery *state, const char *name, uint32_t original)
{
    gx_graph *graph = state->reader->draft->graph;
    gx_onnx_tensor *copy;
    gx_weight_copy names;
    GX_KEEP(copy,
            gx_arena_copy(state->arena, state->initializers.items[original], 1, sizeof *copy));
    GX_KEEP(names.original, gx_arena_string(graph->arena, copy->name));
    GX_KEEP(names.name, copy->name = gx_arena_string(graph->arena, name));
    GX_PUSH(graph->arena, graph->weight_copies, names);
    return add_initializer(state, copy);
}

gx_status gx_recovery_add_zeros(gx_recovery *state, const char *name, uint32_t like, int64_t size)
{
    gx_onnx_tensor *zeros;
    GX_ALLOC(state->arena, zeros, 1);
    GX_KEEP(zeros->name, gx_arena_string(state->arena, name));
    GX_KEEP(zeros->dims, gx_arena_copy(state->arena, &size, 1, sizeof size));
    zeros->n_dims = 1;
    zeros->data_type = state->initializers.items[like]->data_type;
    GX_TRY(gx_names_put(state->arena, &state->reader->zero_initializers, zeros->name, 0));
    return add_initializer(state, zeros);
}

gx_status gx_recovery_add_transpose(gx_recovery *state, const char *matrix, const char *result,
                                    int64_t opset)
{
    gx_onnx_node *node;
    GX_ALLOC(state->arena, node, 1);
    gx__onnx__node__init(node);
    GX_KEEP(node->op_type, gx_arena_string(state->arena, "Transpose"));
    GX_KEEP(node->input, gx_arena_copy(state->arena, &matrix, 1, sizeof matrix));
    GX_KEEP(node->output, gx_arena_copy(state->arena, &result, 1, sizeof result));
    node->n_input = node->n_output = 1;
    GX_PUSH(state->arena, state->reader->steps, (gx_onnx_step){node, opset});
    return gx_names_put(state->arena, &state->made_values, result, 0);
}

gx_status gx_recovery_doubt(gx_recovery *state, gx_doubt doubt, const char *name)
{
    if (gx_names_get(&state->doubted[doubt], name) != GX_NONE) {
        return GX_OK;
    }
    GX_PUSH(state->arena, state->doubts[doubt], name);
    return gx_names_put(state->arena, &state->doubted[doubt], name, 0);
}

static gx_status list_names(gx_arena *arena, const gx_strings *names, const char **list)
{
    *list = "";
    for (uint32_t i = 0; i < names->count && i < MOST_LISTED; i++) {
        GX_KEEP(*list, gx_arena_format(arena, "%s%s'%s'", *list, i ? ", " : "", names->items[i]));
    }
    if (names->count > MOST_LISTED) {
        GX_KEEP(*list, gx_arena_format(arena, "%s and %u more", *list, names->count - MOST_LISTED));
    }
    return GX_OK;
}

static gx_status note_doubts(const gx_recovery *state, const char *export_arguments)
{
    static const char *const sentences[GX_DOUBT_COUNT] = {
        [GX_DOUBT_FOLDED] = "The exporter folded parameters or batch norms into other tensors, so "
                            "these do not train as in PyTorch",
        [GX_DOUBT_TOGETHER] = "Each of these trains as one weight, but may stand for several equal "
                              "ones that the exporter merged",
        [GX_DOUBT_APART] = "These equal other weights and train apart from them, as cloned layers "
                           "do, but the model does not say whether they were tied",
        [GX_DOUBT_TIED] = "These equal an embedding's transpose and are tied to it, but the model "
                          "does not say whether they were only copies",
        [GX_DOUBT_KEPT_APART] =
            "These seem tied to other weights, but train apart from them, since "
            "the weights' file has numbers for them",
    };
    gx_graph *graph = state->reader->draft->graph;
    for (int doubt = 0; doubt < GX_DOUBT_COUNT; doubt++) {
        const char *list;
        GX_TRY(list_names(state->arena, &state->doubts[doubt], &list));
        GX_TRY(*list ? gx_strings_add(graph->arena, &graph->assumptions,
                                      "%s: %s. To keep PyTorch's parameters, export with %s.",
                                      sentences[doubt], list, export_arguments)
                     : GX_OK);
    }
    return GX_OK;
}

static gx_status index_values(gx_recovery *state)
{
    const gx_onnx_reader *reader = state->reader;
    const gx_onnx_graph *graph = reader->model->graph;
    for (size_t i = 0; i < graph->n_initializer; i++) {
        GX_TRY(add_initializer(state, graph->initializer[i]));
    }
    for (size_t i = 0; i < graph->n_input; i++) {
        GX_TRY(gx_names_put(state->arena, &state->made_values, graph->input[i]->name, 0));
    }
    for (uint32_t id = 0; id < reader->steps.count; id++) {
        const gx_onnx_node *node = reader->steps.items[id].node;
        for (size_t port = 0; port < node->n_output; port++) {
            GX_TRY(gx_names_put(state->arena, &state->made_values, node->output[port], 0));
        }
    }
    return GX_OK;
}

/* An initializer that was taken out may have been listed as an input too. */
static void write_initializers_back(gx_recovery *state)
{
    gx_onnx_graph *graph = state->reader->model->graph;
    size_t input_count = graph->n_input;
    graph->n_input = 0;
    for (size_t i = 0; i < input_count; i++) {
        uint32_t id = gx_names_get(&state->initializer_ids, graph->input[i]->name);
        if (id == GX_NONE || state->initializers.items[id]) {
            graph->input[graph->n_input++] = graph->input[i];
        }
    }
    graph->initializer = state->initializers.items;
    graph->n_initializer = 0;
    for (uint32_t id = 0; id < state->initializers.count; id++) {
        if (state->initializers.items[id]) {
            graph->initializer[graph->n_initializer++] = state->initializers.items[id];
        }
    }
}

/* A file that cannot be read is reported by the run. */
static gx_status open_weights(gx_recovery *state)
{
    const char *path = state->reader->options->weights_path;
    gx_status status =
        path ? gx_safetensors_open(state->arena, path, &state->weights, NULL) : GX_OK;
    if (status != GX_OK) {
        state->weights = (gx_tensor_file){0};
    }
    return status == GX_NO_MEMORY ? status : GX_OK;
}

gx_status gx_onnx_recover_parameters(gx_onnx_reader *reader)
{
    const gx_onnx_model *model = reader->model;
    gx_bytes file = reader->file->contents;
    gx_recovery state = {reader, reader->draft->scratch};
    if (!model->producer_name ||
        !gx_onnx_spells(gx_onnx_bytes(file, model->producer_name), "pytorch")) {
        return GX_OK;
    }
    GX_TRY(open_weights(&state));
    if (!reader->draft->training && !is_in_weights_file(&state, GX_TRAINING_PREFIX "steps")) {
        return GX_OK;
    }
    gx_bytes signature =
        gx_onnx_property(file, model->graph->metadata_props, model->graph->n_metadata_props,
                         "pkg.torch.export.ExportedProgram.graph_signature");
    GX_TRY(index_values(&state));
    GX_TRY(signature.count ? gx_recover_from_dynamo(&state, signature)
                           : gx_recover_from_torchscript(&state));
    write_initializers_back(&state);
    if (!reader->draft->training) {
        return GX_OK;
    }
    return note_doubts(&state, signature.count ? "optimize=False"
                                               : "training=torch.onnx.TrainingMode.TRAINING and "
                                                 "do_constant_folding=False");
}
