/* Reading an ONNX model: the order of the stages, its outputs, and its notes. */
#include "io/onnx/reader.h"

#include "base/text.h"

#include <string.h>
#include <strings.h>

bool gx_is_onnx(const char *name, gx_bytes start)
{
    enum {
        IR_VERSION_TAG = 0x08
    };
    const char *extension = strrchr(name, '.');
    return (extension && strcasecmp(extension, ".onnx") == 0) ||
           (start.count && start.bytes[0] == IR_VERSION_TAG);
}

static gx_status decode_model(gx_onnx_reader *reader)
{
    gx_bytes contents = reader->file->contents;
    ProtobufCMessage *message;
    GX_TRY(gx_refuse_lfs_pointer(contents, reader->error));
    GX_TRY(gx_onnx_decode(reader->draft->scratch, &gx__onnx__model__descriptor, contents, &message,
                          reader->error));
    reader->model = (const gx_onnx_model *)message;
    if (!reader->model->graph) {
        return gx_fail(reader->error, GX_INVALID,
                       "the file holds no graph; it is empty, cut short or not an ONNX model");
    }
    if (reader->model->graph->n_output == 0) {
        return gx_fail(reader->error, GX_INVALID, "the model has no outputs");
    }
    return GX_OK;
}

static gx_status add_initializers(gx_onnx_reader *reader)
{
    const gx_onnx_graph *graph = reader->model->graph;
    gx_names parameters = {0};
    GX_TRY(gx_onnx_find_parameters(reader, &parameters));
    for (size_t i = 0; i < graph->n_initializer; i++) {
        gx_status status = gx_onnx_add_initializer(reader, graph->initializer[i], &parameters);
        if (status != GX_OK) {
            gx_error_prepend(reader->error, "initializer '%s': ", graph->initializer[i]->name);
            gx_error_set_node(reader->error, graph->initializer[i]->name);
            return status;
        }
    }
    for (size_t i = 0; i < graph->n_sparse_initializer; i++) {
        GX_TRY(gx_onnx_lack(reader, GX_LACKS_FEATURE, "sparse initializers"));
    }
    return GX_OK;
}

static gx_status add_steps(gx_onnx_reader *reader)
{
    for (uint32_t i = 0; i < reader->steps.count; i++) {
        const gx_onnx_step *step = &reader->steps.items[i];
        gx_status status = gx_onnx_add_step(reader, step);
        if (status != GX_OK) {
            gx_error_prepend(reader->error, "%s '%s': ", step->node->op_type, step->name);
            gx_error_set_node(reader->error, step->name);
            return status;
        }
    }
    return GX_OK;
}

static gx_status add_outputs(gx_onnx_reader *reader)
{
    gx_draft *draft = reader->draft;
    const gx_onnx_graph *graph = reader->model->graph;
    gx_names listed = {0};
    for (uint32_t i = 0; i < graph->n_output; i++) {
        gx_mention name = {graph->output[i]->name, reader->at};
        gx_mention value;
        if (gx_names_get(&listed, name.text) == GX_NONE) {
            GX_TRY(gx_names_put(draft->scratch, &listed, name.text, i));
            GX_TRY(gx_onnx_mention(reader, name.text, &value));
            GX_TRY(gx_draft_add_output(draft, name, value));
        }
    }
    return GX_OK;
}

static gx_status note_conversions(const gx_onnx_reader *reader)
{
    gx_graph *graph = reader->draft->graph;
    for (int element = 0; element < GX_ELEMENT_COUNT; element++) {
        const gx_element_facts *facts = &gx_elements[element];
        if (reader->converted_elements >> element & 1) {
            GX_TRY(gx_strings_add(graph->arena, &graph->assumptions,
                                  gx_dtype_is_float(facts->nearest)
                                      ? "The model's %s is narrowed to %s."
                                      : "The model's %s is held as %s, and overflows only as that "
                                        "does.",
                                  facts->name, gx_dtype_name(facts->nearest)));
        }
    }
    return GX_OK;
}

static gx_status list_external_files(const gx_onnx_reader *reader)
{
    for (uint32_t i = 0; i < reader->external_files.files.count; i++) {
        GX_PUSH(reader->draft->scratch, reader->draft->data_paths,
                reader->external_files.files.items[i].path);
    }
    return GX_OK;
}

static gx_status read_model(gx_onnx_reader *reader)
{
    GX_TRY(decode_model(reader));
    GX_TRY(gx_onnx_list_steps(reader));
    GX_TRY(gx_onnx_recover_parameters(reader));
    GX_TRY(gx_onnx_choose_names(reader));
    GX_TRY(gx_onnx_add_inputs(reader));
    GX_TRY(add_initializers(reader));
    GX_TRY(add_steps(reader));
    GX_TRY(gx_onnx_refuse_lacks(reader));
    if (reader->shapeless_input) {
        return gx_fail(reader->error, GX_INVALID,
                       "the input '%s' has no shape; give it one with --input",
                       reader->shapeless_input);
    }
    GX_TRY(add_outputs(reader));
    GX_TRY(list_external_files(reader));
    GX_TRY(note_conversions(reader));
    return gx_neighbours_note_absent(&reader->external_files, &reader->draft->graph->assumptions);
}

gx_status gx_read_onnx(const gx_onnx_file *file, const gx_graph_options *options, gx_draft *draft,
                       gx_error **error)
{
    gx_onnx_reader reader = {
        .file = file,
        .options = options,
        .draft = draft,
        .at = {file->name, 1, 1},
        .error = error,
        .external_files = {draft->graph->arena, file->is_mapped ? file->name : NULL},
    };
    gx_status status = read_model(&reader);
    if (status != GX_OK) {
        gx_error_locate(error, reader.at);
    }
    if (file->is_mapped) {
        gx_file_release(file->contents);
    }
    return status;
}
