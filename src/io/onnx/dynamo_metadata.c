/* Reading the text in which the dynamo exporter describes the program behind a model. */
#include "io/onnx/dynamo_metadata.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

typedef struct {
    const gx_recovery *recovery;
    gx_arena *arena;
    gx_bytes file;
    gx_torch_program *program;
    gx_names placeholders; /* the members, by the names that calls use */
    gx_names call_ids;
} program_reader;

static char *copy_text(const program_reader *state, gx_bytes text)
{
    return gx_arena_substring(state->arena, text.count ? (const char *)text.bytes : "", text.count);
}

/* Like: p_fc_weight: PARAMETER target='fc.weight' */
static gx_status read_member(program_reader *state, char *line)
{
    static const char target[] = " target='";
    gx_torch_program *program = state->program;
    char *kind = strstr(line, ": ");
    char *name = kind ? strstr(kind, target) : NULL;
    char *end = name ? strchr(name + strlen(target), '\'') : NULL;
    if (!end) {
        return GX_OK;
    }
    *kind = *name = *end = '\0';
    gx_torch_member member = {name + strlen(target), strcmp(kind + 2, "PARAMETER") == 0};
    if (!gx_onnx_is_name(member.name) || strstr(kind + 2, "MUTATION")) {
        return GX_OK;
    }
    GX_TRY(gx_names_put(state->arena, &state->placeholders, line, program->members.count));
    GX_TRY(gx_names_put(state->arena, &program->member_ids, member.name, program->members.count));
    GX_PUSH(state->arena, program->members, member);
    return GX_OK;
}

/* Like: %linear : [num_users=1] = call_function[target=torch.ops.aten.linear.default](args = (%x,
 * %p_fc_weight, %p_fc_bias), kwargs = {}) */
static gx_status add_call(program_reader *state, const char *text)
{
    static const char aten[] = "target=torch.ops.aten.";
    const char *op = strstr(text, aten);
    gx_torch_call call = {0};
    op = op ? op + strlen(aten) : "";
    GX_KEEP(call.op, gx_arena_substring(state->arena, op, strspn(op, NAME_CHARACTERS)));
    for (const char *next = strchr(text + 1, '%'); next; next = strchr(next + 1, '%')) {
        uint32_t member =
            gx_names_get_part(&state->placeholders, next + 1, strspn(next + 1, NAME_CHARACTERS));
        if (member != GX_NONE) {
            GX_PUSH(state->arena, call.members, member);
        }
    }
    if (strcmp(call.op, "addmm") == 0 && call.members.count == 2) {
        uint32_t bias = call.members.items[0];
        call.members.items[0] = call.members.items[1];
        call.members.items[1] = bias;
    }
    GX_TRY(gx_names_put(state->arena, &state->call_ids, text, state->program->calls.count));
    GX_PUSH(state->arena, state->program->calls, call);
    return GX_OK;
}

static gx_status read_step(program_reader *state, uint32_t id)
{
    const gx_onnx_step *step = &state->recovery->reader->steps.items[id];
    gx_onnx_span *const *properties = step->node->metadata_props;
    size_t count = step->is_from_function ? 0 : step->node->n_metadata_props;
    const char *call;
    const char *rules;
    GX_KEEP(call, copy_text(state, gx_onnx_property(state->file, properties, count,
                                                    "pkg.torch.onnx.fx_node")));
    GX_KEEP(rules, copy_text(state, gx_onnx_property(state->file, properties, count,
                                                     "pkg.onnxscript.rewriter.rule_name")));
    if (*call && gx_names_get(&state->call_ids, call) == GX_NONE) {
        GX_TRY(add_call(state, call));
    }
    state->program->call_of_step[id] = gx_names_get(&state->call_ids, call);
    state->program->is_fused[id] = strstr(rules, "Fuse") != NULL;
    return GX_OK;
}

static gx_status add_origin(const program_reader *state, uint32_t initializer, const char *name)
{
    uint32_t member = gx_names_get(&state->program->member_ids, name);
    if (member != GX_NONE) {
        GX_PUSH(state->arena, state->program->made_from[initializer], member);
    }
    return GX_OK;
}

/* A ValueInfoProto may list what was folded into it, like: ['fc.weight', 'val_1'] */
static gx_status read_origins(const program_reader *state, gx_bytes info)
{
    enum {
        NAME_FIELD = 1,
        METADATA_FIELD = 4
    };
    gx_bytes field = {0};
    char *text;
    (void)gx_onnx_next_field(&(gx_bytes){info.bytes, info.count}, NAME_FIELD, &field);
    GX_KEEP(text, copy_text(state, field));
    uint32_t initializer = gx_recovery_find(state->recovery, text);
    while (initializer != GX_NONE && gx_onnx_next_field(&info, METADATA_FIELD, &field)) {
        char *rest;
        GX_KEEP(text, copy_text(state, gx_onnx_value_of_entry(
                                           field, "pkg.onnxscript.optimizer.folded_from")));
        for (char *name = strtok_r(text, "[]', ", &rest); name;
             name = strtok_r(NULL, "[]', ", &rest)) {
            GX_TRY(add_origin(state, initializer, name));
        }
    }
    return GX_OK;
}

gx_status gx_read_torch_program(const gx_recovery *state, gx_bytes signature,
                                gx_torch_program *program)
{
    const gx_onnx_reader *reader = state->reader;
    const gx_onnx_graph *graph = reader->model->graph;
    program_reader own = {state, state->arena, reader->file->contents, program};
    char *text;
    char *rest;
    *program = (gx_torch_program){0};
    GX_KEEP(text, copy_text(&own, signature));
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        GX_TRY(read_member(&own, line));
    }
    GX_ALLOC(state->arena, program->call_of_step, reader->steps.count);
    GX_ALLOC(state->arena, program->is_fused, reader->steps.count);
    for (uint32_t id = 0; id < reader->steps.count; id++) {
        GX_TRY(read_step(&own, id));
    }
    GX_ALLOC(state->arena, program->made_from, state->initializers.count);
    for (uint32_t id = 0; id < state->initializers.count; id++) {
        GX_TRY(add_origin(&own, id, state->initializers.items[id]->name));
    }
    for (size_t i = 0; i < graph->n_value_info; i++) {
        GX_TRY(read_origins(&own, gx_onnx_bytes(own.file, graph->value_info[i])));
    }
    return GX_OK;
}
