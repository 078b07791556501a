/* The parameters of a model from torch.onnx.export(dynamo=False). That exporter leaves an Identity
 * with the name of each parameter that it merged, and gives what it folded a name of its own. */
#include "io/onnx/parameters.h"

#define FOLDED_PREFIX "onnx::"

/* What it makes of a Linear's weight, which differs only by being transposed. */
#define TRANSPOSED_PREFIX "onnx::MatMul_"

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_number(const char *text)
{
    return !text[strspn(text, "0123456789")];
}

static bool is_transposed_product(const gx_onnx_node *node)
{
    return gx_onnx_is_op(node, "MatMul") && node->n_input == 2 &&
           starts_with(node->input[1], TRANSPOSED_PREFIX);
}

/* An Identity of the model's own has a result that is numbered, or named after the node. */
static bool stands_for_parameter(const gx_onnx_step *step)
{
    const gx_onnx_node *node = step->node;
    return gx_onnx_is_op(node, "Identity") && node->n_input == 1 && node->n_output == 1 &&
           !is_number(node->output[0]) && !strstr(node->output[0], "_output_") &&
           node->name[0] != '/' && !step->is_from_function;
}

/* A layer's later calls are named like its first, but for a number: /fc/MatMul, /fc_1/MatMul. */
static gx_status name_first_call(gx_arena *arena, const char *name, const char **first)
{
    const char *op = strrchr(name, '/');
    const char *number = op;
    while (number && number > name && number[-1] >= '0' && number[-1] <= '9') {
        number--;
    }
    *first = NULL;
    if (number != op && number > name && number[-1] == '_') {
        GX_KEEP(*first, gx_arena_format(arena, "%.*s%s", (int)(number - 1 - name), name, op));
    }
    return GX_OK;
}

/* Each call of a Linear has a folded weight of its own. Maps those of later calls to the step that
 * is the first. */
static gx_status find_later_calls(const gx_recovery *state, gx_names *first_calls)
{
    const gx_onnx_reader *reader = state->reader;
    gx_names products = {0};
    for (uint32_t id = 0; id < reader->steps.count; id++) {
        const gx_onnx_node *node = reader->steps.items[id].node;
        const char *first;
        if (!is_transposed_product(node)) {
            continue;
        }
        GX_TRY(name_first_call(state->arena, node->name, &first));
        uint32_t call = first ? gx_names_get(&products, first) : GX_NONE;
        GX_TRY(call == GX_NONE ? gx_names_put(state->arena, &products, node->name, id)
                               : gx_names_put(state->arena, first_calls, node->input[1], call));
    }
    return GX_OK;
}

/* The Identity stays, with no result, since a placement file may name it. */
static gx_status give_own_weight(gx_recovery *state, const gx_onnx_node *identity,
                                 uint32_t original)
{
    char *name = identity->output[0];
    GX_TRY(gx_recovery_add_copy(state, name, original));
    identity->input[0] = name;
    identity->output[0] = name + strlen(name);
    return starts_with(name, TRANSPOSED_PREFIX) ? gx_recovery_doubt(state, GX_DOUBT_APART, name)
                                                : GX_OK;
}

static gx_status split_merged(gx_recovery *state)
{
    const gx_onnx_reader *reader = state->reader;
    gx_names first_calls = {0};
    gx_names originals = {0}; /* the initializer that each Identity's result equals */
    GX_TRY(find_later_calls(state, &first_calls));
    for (uint32_t id = 0; id < reader->steps.count; id++) {
        const gx_onnx_node *node = reader->steps.items[id].node;
        if (!stands_for_parameter(&reader->steps.items[id])) {
            continue;
        }
        uint32_t original = gx_names_get(&originals, node->input[0]);
        original = original == GX_NONE ? gx_recovery_find(state, node->input[0]) : original;
        if (original == GX_NONE) {
            continue;
        }
        GX_TRY(gx_names_put(state->arena, &originals, node->output[0], original));
        if (gx_names_get(&first_calls, node->output[0]) == GX_NONE &&
            gx_recovery_wants(state, node->output[0])) {
            GX_TRY(give_own_weight(state, node, original));
        }
    }
    for (uint32_t id = 0; id < reader->steps.count; id++) {
        const gx_onnx_node *node = reader->steps.items[id].node;
        uint32_t call =
            is_transposed_product(node) ? gx_names_get(&first_calls, node->input[1]) : GX_NONE;
        if (call == GX_NONE || gx_names_get(&originals, node->input[1]) == GX_NONE) {
            continue;
        }
        char *first = reader->steps.items[call].node->input[1];
        uint32_t original = gx_names_get(&originals, first);
        original = original == GX_NONE ? gx_recovery_find(state, first) : original;
        if (original == gx_names_get(&originals, node->input[1])) {
            node->input[1] = first;
        }
    }
    return GX_OK;
}

typedef struct {
    const gx_onnx_tensor *tensor;
    const char *bytes; /* NULL unless it is a matrix whose numbers are at hand */
    size_t element_bytes;
} matrix;

/* A tensor that cannot be read is reported when it is added. */
static gx_status read_matrix(const gx_recovery *state, const char *name, matrix *found)
{
    gx_onnx_reader *reader = state->reader;
    uint32_t id = gx_recovery_find(state, name);
    *found = (matrix){id == GX_NONE ? NULL : state->initializers.items[id]};
    if (!found->tensor || found->tensor->n_dims != 2) {
        return GX_OK;
    }
    gx_tensor_type type;
    gx_stored stored;
    gx_error **error = reader->error;
    reader->error = NULL;
    gx_status status = gx_onnx_read_tensor(reader, found->tensor, &type, &stored);
    reader->error = error;
    if (status == GX_OK) {
        found->bytes = stored.bytes;
        found->element_bytes = stored.convert ? sizeof(double) : (size_t)gx_dtype_bytes(type.dtype);
    }
    return status == GX_NO_MEMORY ? status : GX_OK;
}

/* Matrices of one number throughout are equal by chance, so they do not count. */
static bool is_transpose_of(const matrix *a, const matrix *b)
{
    const int64_t *dims = a->tensor->dims;
    if (a->tensor->data_type != b->tensor->data_type || dims[0] != b->tensor->dims[1] ||
        dims[1] != b->tensor->dims[0] || dims[1] == 0) {
        return false;
    }
    size_t size = a->element_bytes;
    bool varies = false;
    for (int64_t row = 0; row < dims[0]; row++) {
        for (int64_t column = 0; column < dims[1]; column++) {
            const char *element = a->bytes + (size_t)(row * dims[1] + column) * size;
            if (memcmp(element, b->bytes + (size_t)(column * dims[0] + row) * size, size) != 0) {
                return false;
            }
            varies = varies || memcmp(element, a->bytes, size) != 0;
        }
    }
    return varies;
}

typedef GX_VECTOR(matrix) matrices;

static gx_status tie_head(gx_recovery *state, gx_onnx_step product, const matrices *tables)
{
    const char *name = product.node->input[1];
    matrix head;
    GX_TRY(read_matrix(state, name, &head));
    for (uint32_t i = 0; head.bytes && i < tables->count; i++) {
        bool may_tie;
        if (!is_transpose_of(&tables->items[i], &head)) {
            continue;
        }
        GX_TRY(gx_recovery_may_tie(state, name, &may_tie));
        if (!may_tie) {
            return GX_OK;
        }
        state->initializers.items[gx_recovery_find(state, name)] = NULL;
        GX_TRY(gx_recovery_doubt(state, GX_DOUBT_TIED, name));
        return gx_recovery_add_transpose(state, tables->items[i].tensor->name, name, product.opset);
    }
    return GX_OK;
}

static gx_status tie_embeddings(gx_recovery *state)
{
    enum {
        MOST_TABLES = 64 /* each is compared with every product's weight */
    };
    const gx_onnx_reader *reader = state->reader;
    matrices tables = {0};
    for (uint32_t id = 0; id < reader->steps.count && tables.count < MOST_TABLES; id++) {
        const gx_onnx_node *node = reader->steps.items[id].node;
        matrix table = {0};
        if (gx_onnx_is_op(node, "Gather") && node->n_input &&
            !starts_with(node->input[0], FOLDED_PREFIX)) {
            GX_TRY(read_matrix(state, node->input[0], &table));
        }
        if (table.bytes) {
            GX_PUSH(state->arena, tables, table);
        }
    }
    for (uint32_t id = 0; tables.count && id < reader->steps.count; id++) {
        gx_onnx_step step = reader->steps.items[id];
        GX_TRY(is_transposed_product(step.node) ? tie_head(state, step, &tables) : GX_OK);
    }
    return GX_OK;
}

gx_status gx_recover_from_torchscript(gx_recovery *state)
{
    GX_TRY(split_merged(state));
    GX_TRY(tie_embeddings(state));
    for (uint32_t id = 0; id < state->initializers.count; id++) {
        const char *name = state->initializers.items[id] ? state->initializers.items[id]->name : "";
        if (starts_with(name, FOLDED_PREFIX) && !starts_with(name, TRANSPOSED_PREFIX) &&
            gx_recovery_find(state, name) == id) {
            GX_TRY(gx_recovery_doubt(state, GX_DOUBT_FOLDED, name));
        }
    }
    return GX_OK;
}
