/* A model's inputs. Each dimension that it leaves open becomes one of the graph's params, and takes
 * its value from --set, from an --input file, or by default. */
#include "io/onnx/reader.h"

#include "io/expression.h"
#include "io/given.h"
#include "io/graph_reader.h"

#include <inttypes.h>
#include <string.h>

enum {
    DEFAULT_BATCH = 1,
    DEFAULT_SIZE = 128,
    MOST_LISTED = 8,

    /* 0 and 1 will do as token ids, as a mask and as type ids. */
    SEEDED_INTEGERS_BELOW = 2
};

typedef struct {
    const char *name;
    int64_t value;
    const char *settled_by; /* the input whose file gave the value, or NULL */
    bool is_set;
} open_dimension;

typedef struct {
    const gx_onnx_value_info *info;
    gx_tensor_type type;
    const char *texts[GX_MAX_RANK]; /* a param or arithmetic; NULL where the size is a number */
    bool has_file;
    gx_tensor_type file_shape;
} model_input;

typedef struct {
    gx_onnx_reader *reader;
    gx_arena *arena;
    model_input *inputs;
    GX_VECTOR(open_dimension) dimensions;
    gx_names ids; /* by our names, and by the model's where they differ */
} settler;

static gx_status read_file_shape(const gx_onnx_reader *reader, model_input *input)
{
    for (size_t i = 0; i < GX_GIVEN_COUNT(reader->options); i++) {
        gx_given given = GX_GIVEN(reader->options, i);
        if (strcmp(given.name, input->info->name) == 0) {
            return gx_given_read_shape(given, &input->file_shape, &input->has_file, reader->error);
        }
    }
    return GX_OK;
}

/* Sets the rank, the sizes that are numbers, and the model's own text for the others. */
static gx_status read_type(gx_onnx_reader *reader, model_input *input)
{
    const Gx__Onnx__Type *type = input->info->type;
    const char *name = input->info->name;
    if (!type) {
        return gx_fail(reader->error, GX_INVALID, "the input '%s' has no type", name);
    }
    if (!type->tensor_type) {
        return gx_onnx_lack(reader, GX_LACKS_TYPE, "%s",
                            type->sequence_type   ? "sequence"
                            : type->map_type      ? "map"
                            : type->optional_type ? "optional"
                                                  : "sparse or opaque");
    }
    const Gx__Onnx__Shape *shape = type->tensor_type->shape;
    GX_TRY(read_file_shape(reader, input));
    if (!shape && !input->has_file) {
        reader->shapeless_input = reader->shapeless_input ? reader->shapeless_input : name;
    }
    if (shape && shape->n_dim > GX_MAX_RANK) {
        return gx_fail(reader->error, GX_INVALID,
                       "the input '%s' has %zu axes, and a tensor can have %d", name, shape->n_dim,
                       GX_MAX_RANK);
    }
    input->type.rank = shape ? (int)shape->n_dim : input->file_shape.rank;
    for (int axis = 0; axis < input->type.rank; axis++) {
        const gx_onnx_dimension *dimension = shape ? shape->dim[axis] : NULL;
        if (dimension && dimension->has_dim_value && dimension->dim_value >= 0) {
            input->type.dims[axis] = dimension->dim_value;
        } else {
            input->texts[axis] = dimension ? dimension->dim_param : "";
        }
    }
    return gx_onnx_read_dtype(reader, type->tensor_type->elem_type, &input->type.dtype);
}

/* Converters write these for any size at all, so two of them need not be equal. */
static bool is_unnamed(const char *text)
{
    return !*text || strcmp(text, "?") == 0 || strcmp(text, "-1") == 0 || strcmp(text, "None") == 0;
}

static bool is_plain_name(const char *text)
{
    return !is_unnamed(text) && !text[gx_expression_name_length(text)];
}

static gx_status declare(settler *state, const char *name, int axis)
{
    GX_PUSH(state->arena, state->dimensions,
            (open_dimension){name, axis == 0 ? DEFAULT_BATCH : DEFAULT_SIZE});
    return gx_names_put(state->arena, &state->ids, name, state->dimensions.count - 1);
}

/* Under a new name, as like `text` as a param's can be. */
static gx_status declare_like(settler *state, const char *text, int axis, const char **name)
{
    char *plain;
    GX_KEEP(plain, gx_arena_format(state->arena, "%s%s", gx_expression_name_length(text) ? "" : "_",
                                   text));
    for (char *next = plain; *(next += gx_expression_name_length(next));) {
        *next = '_';
    }
    *name = plain;
    while (gx_names_get(&state->ids, *name) != GX_NONE) {
        GX_KEEP(*name, gx_arena_format(state->arena, "%s_%u", *name, state->dimensions.count));
    }
    return declare(state, *name, axis);
}

static gx_status look_up_any_size(void *context, const char *name, size_t length, double *value)
{
    const settler *state = context;
    *value = DEFAULT_SIZE;
    return gx_names_get_part(&state->ids, name, length) == GX_NONE ? GX_INVALID : GX_OK;
}

/* For a size that is not a plain name. Arithmetic over the others stays as it is. */
static gx_status name_dimension(settler *state, model_input *input, int axis)
{
    const char *text = input->texts[axis];
    if (is_unnamed(text)) {
        GX_KEEP(text, gx_arena_format(state->arena, "%s_dim%d", input->info->name, axis));
        return declare_like(state, text, axis, &input->texts[axis]);
    }
    uint32_t id = gx_names_get(&state->ids, text);
    if (id < state->dimensions.count) {
        input->texts[axis] = state->dimensions.items[id].name;
        return GX_OK;
    }
    double size;
    if (gx_expression_evaluate(text, look_up_any_size, state, &size, NULL) == GX_OK) {
        return GX_OK;
    }
    GX_TRY(declare_like(state, text, axis, &input->texts[axis]));
    return gx_names_put(state->arena, &state->ids, text, state->dimensions.count - 1);
}

static gx_status declare_dimensions(settler *state, bool plain_ones)
{
    for (uint32_t i = 0; i < state->reader->inputs.count; i++) {
        model_input *input = &state->inputs[i];
        for (int axis = 0; axis < input->type.rank; axis++) {
            const char *text = input->texts[axis];
            if (text && !plain_ones) {
                GX_TRY(name_dimension(state, input, axis));
            } else if (text && is_plain_name(text) && gx_names_get(&state->ids, text) == GX_NONE) {
                GX_TRY(declare(state, text, axis));
            }
        }
    }
    return GX_OK;
}

static open_dimension *find_dimension(const settler *state, const char *name)
{
    uint32_t id = name ? gx_names_get(&state->ids, name) : GX_NONE;
    return id < state->dimensions.count ? &state->dimensions.items[id] : NULL;
}

static gx_status settle_from_file(const settler *state, const model_input *input)
{
    for (int axis = 0; axis < input->type.rank && input->file_shape.rank == input->type.rank;
         axis++) {
        open_dimension *dimension = find_dimension(state, input->texts[axis]);
        int64_t size = input->file_shape.dims[axis];
        if (!dimension || dimension->is_set) {
            continue;
        }
        if (dimension->settled_by && dimension->value != size) {
            return gx_fail(state->reader->error, GX_INVALID,
                           "--input: %s is %" PRId64 " in the file for '%s', but %" PRId64
                           " in the file for '%s'",
                           dimension->name, dimension->value, dimension->settled_by, size,
                           input->info->name);
        }
        dimension->value = size;
        dimension->settled_by = input->info->name;
    }
    return GX_OK;
}

/* Hands the dimensions to the reader of `params:`, so that --set works as it does there. */
static gx_status read_params(settler *state, gx_graph_reader *params)
{
    const gx_graph_options *options = state->reader->options;
    gx_binding *settings;
    GX_KEEP(settings,
            gx_arena_copy(state->arena, options->params, options->param_count, sizeof *settings));
    for (size_t i = 0; i < options->param_count; i++) {
        uint32_t id = gx_names_get(&state->ids, settings[i].name);
        if (id < state->dimensions.count) {
            state->dimensions.items[id].is_set = true;
            settings[i].name = state->dimensions.items[id].name;
        }
    }
    for (uint32_t i = 0; i < state->reader->inputs.count; i++) {
        GX_TRY(settle_from_file(state, &state->inputs[i]));
    }
    gx_yaml *entries;
    GX_ALLOC(state->arena, entries, 2 * (size_t)state->dimensions.count);
    gx_yaml map = {GX_YAML_MAP, 1, 1, state->dimensions.count, .items = entries};
    for (uint32_t i = 0; i < state->dimensions.count; i++) {
        const char *value;
        GX_KEEP(value, gx_arena_format(state->arena, "%" PRId64, state->dimensions.items[i].value));
        *entries++ = (gx_yaml){GX_YAML_SCALAR, 1, 1, .text = state->dimensions.items[i].name};
        *entries++ = (gx_yaml){GX_YAML_SCALAR, 1, 1, .text = value};
    }
    return gx_read_params(params, &map, settings, options->param_count);
}

static gx_status note_defaults(const settler *state)
{
    gx_draft *draft = state->reader->draft;
    const char *list = "";
    uint32_t count = 0;
    for (uint32_t i = 0; i < state->dimensions.count; i++) {
        const open_dimension *dimension = &state->dimensions.items[i];
        if (!dimension->is_set && !dimension->settled_by && count++ < MOST_LISTED) {
            GX_KEEP(list, gx_arena_format(state->arena, "%s%s%s=%" PRId64, list, *list ? ", " : "",
                                          dimension->name, dimension->value));
        }
    }
    if (count == 0) {
        return GX_OK;
    }
    GX_KEEP(draft->guesses,
            gx_arena_format(state->arena,
                            "The model leaves %s open, taken as %s%s; --set changes %s",
                            count == 1 ? "a size" : "sizes", list,
                            count > MOST_LISTED ? " and so on" : "", count == 1 ? "it" : "them"));
    return gx_strings_add(draft->graph->arena, &draft->graph->assumptions, "%s.", draft->guesses);
}

static gx_status add_input(gx_onnx_reader *reader, gx_graph_reader *params, model_input *input)
{
    for (int axis = 0; axis < input->type.rank; axis++) {
        gx_yaml size = {GX_YAML_SCALAR, 1, 1, .text = input->texts[axis]};
        if (size.text) {
            GX_TRY(gx_read_integer(params, &size, "a size", &input->type.dims[axis]));
        }
        if (input->type.dims[axis] < 0) {
            return gx_fail(reader->error, GX_INVALID, "the size '%s' cannot be %" PRId64, size.text,
                           input->type.dims[axis]);
        }
    }
    GX_TRY(gx_onnx_add_source(reader, "input", input->info->name, &input->type, (gx_stored){0}));
    gx_draft_node *node = &reader->draft->nodes.items[reader->draft->nodes.count - 1];
    node->size_texts = input->texts;
    if (input->type.dtype == GX_I32 || input->type.dtype == GX_I64) {
        return gx_onnx_set_attr(reader, node, "below", (gx_attr){.integer = SEEDED_INTEGERS_BELOW});
    }
    return GX_OK;
}

gx_status gx_onnx_add_inputs(gx_onnx_reader *reader)
{
    settler state = {reader, reader->draft->scratch};
    GX_ALLOC(state.arena, state.inputs, reader->inputs.count);
    for (uint32_t i = 0; i < reader->inputs.count; i++) {
        state.inputs[i].info = reader->inputs.items[i];
        GX_TRY(read_type(reader, &state.inputs[i]));
    }
    GX_TRY(declare_dimensions(&state, true));
    GX_TRY(declare_dimensions(&state, false));
    gx_yaml_file file = {.name = reader->file->name, .error = reader->error};
    gx_graph_reader params = {.file = &file, .draft = reader->draft};
    GX_TRY(read_params(&state, &params));
    for (uint32_t i = 0; i < reader->inputs.count; i++) {
        GX_TRY(add_input(reader, &params, &state.inputs[i]));
    }
    return note_defaults(&state);
}
