/* Building and running oneDNN primitives. */
#include "runtime/cpu/onednn/call.h"

#include "base/arena.h"
#include "base/numbers.h"
#include "runtime/cpu/device.h"
#include "runtime/cpu/onednn/version.h"

#include <dnnl_debug.h>
#include <stdlib.h>

enum {
    SOURCE,
    WEIGHTS,
    BIAS,
    RESULT,
    ROLE_COUNT
};

static const int arguments_by_pass[][ROLE_COUNT] = {
    [GX_ONEDNN_FORWARD] = {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_BIAS, DNNL_ARG_DST},
    [GX_ONEDNN_INPUT_GRADIENT] = {DNNL_ARG_DIFF_DST, DNNL_ARG_WEIGHTS, DNNL_ARG_BIAS,
                                  DNNL_ARG_DIFF_SRC},
    [GX_ONEDNN_WEIGHT_GRADIENT] = {DNNL_ARG_DIFF_DST, DNNL_ARG_SRC, DNNL_ARG_BIAS,
                                   DNNL_ARG_DIFF_WEIGHTS},
};

enum {
    WORKSPACE_ALIGNMENT = 4096
};

/* A part of the device's workspace. `memory` is NULL where none is needed. */
typedef struct {
    dnnl_memory_t memory;
    size_t offset;
} temporary;

/* The scratchpad is ours because oneDNN's own belongs to the thread that made the primitive. */
typedef struct {
    dnnl_primitive_desc_t description;
    dnnl_primitive_t primitive;
    temporary scratchpad;
} stage;

typedef struct {
    gx_onednn_desc *desc;
    gx_onednn_desc *wanted; /* what the primitive is asked for */
    dnnl_memory_t memory;
    temporary copy;
    stage reorder; /* between `memory` and `copy`, if there is one */
} operand;

struct gx_onednn_engine {
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    dnnl_primitive_attr_t attributes;
};

struct gx_onednn_call {
    gx_backend_device *device;
    const gx_onednn_engine *shared;
    const gx_onednn_desc *packed; /* the layout of weights that are packed once; or NULL */
    gx_onednn_pass pass;
    operand operands[ROLE_COUNT];
    stage main;
    size_t workspace_bytes;
};

static gx_status check(dnnl_status_t status, const char *action, gx_error **error)
{
    if (status == dnnl_success) {
        return GX_OK;
    }
    return gx_fail(error, status == dnnl_out_of_memory ? GX_NO_MEMORY : GX_FAILED,
                   "oneDNN could not %s: %s", action, dnnl_status2str(status));
}

#define TRY_TO(action, call) GX_TRY(check(call, action, error))

gx_onednn_array gx_onednn_dense(const gx_tensor_type *type, bool may_reorder)
{
    gx_onednn_array array = {.rank = type->rank, .may_reorder = may_reorder};
    for (int axis = 0; axis < type->rank; axis++) {
        array.dims[axis] = type->dims[axis];
        array.strides[axis] = gx_tensor_span(type, axis + 1, type->rank);
    }
    return array;
}

static gx_status describe_operand(const gx_onednn_call *call, const gx_onednn_array *array,
                                  operand *made, gx_error **error)
{
    if (array->rank == 0) {
        return GX_OK;
    }
    dnnl_dims_t dims = {0};
    dnnl_dims_t strides = {0};
    for (int axis = 0; axis < array->rank; axis++) {
        dims[axis] = array->dims[axis];
        strides[axis] = array->strides[axis];
    }
    TRY_TO("describe a tensor", gx_onednn_desc_new(&made->desc, array->rank, dims, strides));
    TRY_TO("describe a tensor", gx_onednn_desc_new(&made->wanted, array->rank, dims,
                                                   array->may_reorder ? NULL : strides));
    TRY_TO("describe a tensor",
           dnnl_memory_create(&made->memory, made->desc, call->shared->engine, DNNL_MEMORY_NONE));
    return GX_OK;
}

/* oneDNN wants the forward convolution as a hint. `query` has the gradient's own operands. */
static dnnl_status_t find_gradient(gx_onednn_call *call, gx_onednn_query query,
                                   const gx_onednn_window *window)
{
    bool of_input = call->pass == GX_ONEDNN_INPUT_GRADIENT;
    gx_onednn_query forward = query;
    forward.source = of_input ? query.result : query.weights;
    forward.weights = of_input ? query.weights : query.result;
    forward.result = query.source;
    dnnl_primitive_desc_t hint = NULL;
    dnnl_status_t status = gx_onednn_find_conv(&hint, &forward, window, dnnl_forward_training);
    if (status == dnnl_success) {
        status = (of_input ? gx_onednn_find_input_gradient : gx_onednn_find_weight_gradient)(
            &call->main.description, &forward, window, hint);
    }
    dnnl_primitive_desc_destroy(hint);
    return status;
}

static gx_status find_main(gx_onednn_call *call, const gx_window *window, gx_error **error)
{
    const operand *operands = call->operands;
    gx_onednn_query query = {
        .engine = call->shared->engine,
        .attributes = call->shared->attributes,
        .source = operands[SOURCE].wanted,
        .weights = operands[WEIGHTS].wanted,
        .bias = operands[BIAS].wanted,
        .result = operands[RESULT].wanted,
    };
    if (!window) {
        return check(gx_onednn_find_matmul(&call->main.description, &query),
                     "find a matrix product", error);
    }
    gx_onednn_window theirs = {0};
    for (int axis = 0; axis < window->rank; axis++) {
        theirs.strides[axis] = window->strides[axis];
        theirs.gaps[axis] = window->dilations[axis] - 1;
        theirs.pads_before[axis] = window->pads_before[axis];
        theirs.pads_after[axis] = window->pads_after[axis];
    }
    if (call->pass != GX_ONEDNN_FORWARD) {
        return check(find_gradient(call, query, &theirs), "find a convolution's gradient", error);
    }
    return check(
        gx_onednn_find_conv(&call->main.description, &query, &theirs, dnnl_forward_inference),
        "find a convolution", error);
}

static gx_status add_temporary(gx_onednn_call *call, const gx_onednn_desc *desc, temporary *added,
                               gx_error **error)
{
    int64_t bytes = desc ? (int64_t)dnnl_memory_desc_get_size(desc) : 0;
    if (bytes == 0) {
        return GX_OK;
    }
    added->offset = call->workspace_bytes;
    call->workspace_bytes += (size_t)gx_round_up(bytes, WORKSPACE_ALIGNMENT);
    return check(dnnl_memory_create(&added->memory, desc, call->shared->engine, DNNL_MEMORY_NONE),
                 "describe its workspace", error);
}

static gx_status build_stage(gx_onednn_call *call, stage *built, gx_error **error)
{
    TRY_TO("build a kernel", dnnl_primitive_create(&built->primitive, built->description));
    const gx_onednn_desc *scratchpad =
        dnnl_primitive_desc_query_md(built->description, dnnl_query_scratchpad_md, 0);
    return add_temporary(call, scratchpad, &built->scratchpad, error);
}

static gx_status add_reorder_if_needed(gx_onednn_call *call, int role, bool is_fixed,
                                       gx_error **error)
{
    operand *ours = &call->operands[role];
    const gx_onednn_desc *theirs = dnnl_primitive_desc_query_md(
        call->main.description, dnnl_query_exec_arg_md, arguments_by_pass[call->pass][role]);
    if (!ours->desc || dnnl_memory_desc_equal(ours->desc, theirs)) {
        return GX_OK;
    }
    if (is_fixed) {
        call->packed = theirs;
        dnnl_memory_destroy(ours->memory);
        ours->memory = NULL;
        return check(
            dnnl_memory_create(&ours->memory, theirs, call->shared->engine, DNNL_MEMORY_NONE),
            "describe a tensor", error);
    }
    const gx_onednn_desc *from = role == RESULT ? theirs : ours->desc;
    const gx_onednn_desc *to = role == RESULT ? ours->desc : theirs;
    TRY_TO("find a reorder", dnnl_reorder_primitive_desc_create(
                                 &ours->reorder.description, from, call->shared->engine, to,
                                 call->shared->engine, call->shared->attributes));
    GX_TRY(add_temporary(call, theirs, &ours->copy, error));
    return build_stage(call, &ours->reorder, error);
}

static gx_status start(gx_onednn_engine *made, gx_error **error)
{
    TRY_TO("start", dnnl_engine_create(&made->engine, dnnl_cpu, 0));
    TRY_TO("start", dnnl_stream_create(&made->stream, made->engine, dnnl_stream_in_order));
    TRY_TO("start", dnnl_primitive_attr_create(&made->attributes));
    return check(
        dnnl_primitive_attr_set_scratchpad_mode(made->attributes, dnnl_scratchpad_mode_user),
        "start", error);
}

void gx_onednn_stop(gx_onednn_engine *engine)
{
    if (engine) {
        dnnl_primitive_attr_destroy(engine->attributes);
        dnnl_stream_destroy(engine->stream);
        dnnl_engine_destroy(engine->engine);
        free(engine);
    }
}

static gx_status start_once(gx_backend_device *device, gx_error **error)
{
    if (device->onednn) {
        return GX_OK;
    }
    GX_KEEP(device->onednn, calloc(1, sizeof *device->onednn));
    gx_status status = start(device->onednn, error);
    if (status != GX_OK) {
        gx_onednn_stop(device->onednn);
        device->onednn = NULL;
    }
    return status;
}

gx_status gx_onednn_prepare(gx_backend_device *device, const gx_onednn_problem *problem,
                            bool fixed_weights, gx_onednn_call **call, gx_error **error)
{
    GX_TRY(start_once(device, error));
    GX_KEEP(*call, calloc(1, sizeof **call));
    gx_onednn_call *made = *call;
    made->device = device;
    made->pass = problem->pass;
    made->shared = device->onednn;

    const gx_onednn_array *arrays[ROLE_COUNT] = {&problem->source, &problem->weights,
                                                 &problem->bias, &problem->result};
    for (int role = 0; role < ROLE_COUNT; role++) {
        GX_TRY(describe_operand(made, arrays[role], &made->operands[role], error));
    }
    GX_TRY(find_main(made, problem->window, error));
    GX_TRY(build_stage(made, &made->main, error));
    for (int role = 0; role < ROLE_COUNT; role++) {
        GX_TRY(add_reorder_if_needed(made, role, fixed_weights && role == WEIGHTS, error));
    }
    return gx_cpu_reserve(device, &device->workspace, (int64_t)made->workspace_bytes, error);
}

static void free_stage(const stage *done)
{
    dnnl_memory_destroy(done->scratchpad.memory);
    dnnl_primitive_destroy(done->primitive);
    dnnl_primitive_desc_destroy(done->description);
}

void gx_onednn_free(gx_onednn_call *call)
{
    if (!call) {
        return;
    }
    for (int role = 0; role < ROLE_COUNT; role++) {
        const operand *done = &call->operands[role];
        free_stage(&done->reorder);
        dnnl_memory_destroy(done->copy.memory);
        dnnl_memory_destroy(done->memory);
        gx_onednn_desc_free(done->wanted);
        gx_onednn_desc_free(done->desc);
    }
    free_stage(&call->main);
    free(call);
}

static gx_status place(const gx_onednn_call *call, const temporary *part, gx_error **error)
{
    char *start = (char *)call->device->workspace.memory + part->offset;
    return check(dnnl_memory_set_data_handle(part->memory, start), "use its workspace", error);
}

/* `arguments` has room for one more. On a CPU, a primitive has finished when this returns. */
static gx_status run_stage(const gx_onednn_call *call, const stage *part,
                           dnnl_exec_arg_t *arguments, int count, gx_error **error)
{
    if (part->scratchpad.memory) {
        GX_TRY(place(call, &part->scratchpad, error));
        arguments[count++] = (dnnl_exec_arg_t){DNNL_ARG_SCRATCHPAD, part->scratchpad.memory};
    }
    return check(dnnl_primitive_execute(part->primitive, call->shared->stream, count, arguments),
                 "run a kernel", error);
}

static gx_status reorder(const gx_onednn_call *call, const stage *part, dnnl_memory_t from,
                         dnnl_memory_t to, gx_error **error)
{
    dnnl_exec_arg_t arguments[3] = {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}};
    return run_stage(call, part, arguments, 2, error);
}

int64_t gx_onednn_packed_bytes(const gx_onednn_call *call)
{
    return call->packed ? (int64_t)dnnl_memory_desc_get_size(call->packed) : 0;
}

/* This reorder runs once, where it is made, so it may have oneDNN's own scratchpad. */
static gx_status pack_with(const gx_onednn_call *call, stage *packer, dnnl_memory_t from,
                           void *packed, gx_error **error)
{
    const operand *weights = &call->operands[WEIGHTS];
    dnnl_engine_t engine = call->shared->engine;
    TRY_TO("find a reorder",
           dnnl_reorder_primitive_desc_create(&packer->description, weights->desc, engine,
                                              call->packed, engine, NULL));
    TRY_TO("build a kernel", dnnl_primitive_create(&packer->primitive, packer->description));
    TRY_TO("use a tensor", dnnl_memory_set_data_handle(weights->memory, packed));
    return reorder(call, packer, from, weights->memory, error);
}

gx_status gx_onednn_pack(gx_onednn_call *call, const void *weights, void *packed, gx_error **error)
{
    dnnl_memory_t from;
    TRY_TO("describe a tensor", dnnl_memory_create(&from, call->operands[WEIGHTS].desc,
                                                   call->shared->engine, (void *)weights));
    stage packer = {0};
    gx_status status = pack_with(call, &packer, from, packed, error);
    free_stage(&packer);
    dnnl_memory_destroy(from);
    return status;
}

gx_status gx_onednn_run(gx_onednn_call *call, const void *source, const void *weights,
                        const void *bias, void *result, gx_error **error)
{
    const void *data[ROLE_COUNT] = {source, weights, bias, result};
    dnnl_exec_arg_t arguments[ROLE_COUNT + 1];
    int count = 0;
    for (int role = 0; role < ROLE_COUNT; role++) {
        const operand *given = &call->operands[role];
        if (!given->memory) {
            continue;
        }
        TRY_TO("use a tensor", dnnl_memory_set_data_handle(given->memory, (void *)data[role]));
        dnnl_memory_t used = given->memory;
        if (given->copy.memory) {
            used = given->copy.memory;
            GX_TRY(place(call, &given->copy, error));
            if (role != RESULT) {
                GX_TRY(reorder(call, &given->reorder, given->memory, used, error));
            }
        }
        arguments[count++] = (dnnl_exec_arg_t){arguments_by_pass[call->pass][role], used};
    }
    GX_TRY(run_stage(call, &call->main, arguments, count, error));
    const operand *last = &call->operands[RESULT];
    return last->copy.memory ? reorder(call, &last->reorder, last->copy.memory, last->memory, error)
                             : GX_OK;
}
