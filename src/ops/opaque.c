/* opaque: work that is described by its cost alone, and so can be placed but not run. */
#include "ops/opaque.h"

#include "ops/rules.h"

static gx_status keep_times(const gx_inference *inference, const gx_attr *time,
                            const gx_named_amount **kept, uint32_t *count)
{
    gx_named_amount *times;
    GX_KEEP(times, gx_arena_copy(inference->arena, time->amounts, time->count, sizeof *times));
    for (uint32_t i = 0; i < time->count; i++) {
        if (times[i].name.text) {
            GX_KEEP(times[i].name.text, gx_arena_string(inference->arena, times[i].name.text));
        }
    }
    *kept = times;
    *count = time->count;
    return GX_OK;
}

static gx_status keep_backward_cost(gx_inference *inference)
{
    const gx_attr *time = gx_attr_find(inference->attrs, "backward_time");
    const gx_attr *flops = gx_attr_find(inference->attrs, "backward_flops");
    const gx_attr *bytes = gx_attr_find(inference->attrs, "backward_bytes");
    gx_backward_cost cost = {.flops = flops ? flops->real : 0,
                             .moved_bytes = bytes ? bytes->integer : 0};
    GX_TRY(time ? keep_times(inference, time, &cost.times, &cost.time_count) : GX_OK);
    return time || flops || bytes ? gx_keep_params(inference, &cost, sizeof cost) : GX_OK;
}

static gx_status infer_outputs(gx_inference *inference)
{
    gx_attrs attrs = inference->attrs;
    const gx_attr *shape = gx_attr_find(attrs, "shape");
    const gx_attr *dtype = gx_attr_find(attrs, "dtype");
    if (!!shape + !!gx_attr_find(attrs, "output_bytes") + !!gx_attr_find(attrs, "outputs") > 1) {
        return gx_reject(inference, "give only one of 'output_bytes', 'outputs' and 'shape'");
    }
    if (shape) {
        return gx_read_type(inference);
    }
    if (dtype) {
        return gx_reject_attr(inference, dtype, "'dtype' means nothing without 'shape'");
    }
    inference->untyped = true;
    inference->untyped_bytes = gx_attr_integer(attrs, "output_bytes", 0);
    return GX_OK;
}

static gx_status infer_opaque(gx_inference *inference)
{
    gx_work *work = &inference->node->work;
    work->flops = gx_attr_real(inference->attrs, "flops", 0);
    work->moved_bytes = gx_attr_integer(inference->attrs, "bytes", 0);
    work->held_bytes = gx_attr_integer(inference->attrs, "weight_bytes", 0);
    const gx_attr *time = gx_attr_find(inference->attrs, "time");
    if (time) {
        GX_TRY(keep_times(inference, time, &inference->node->times, &inference->node->time_count));
    } else if (!gx_attr_find(inference->attrs, "flops") &&
               !gx_attr_find(inference->attrs, "bytes")) {
        return gx_reject(inference, "it has no cost; give it 'time', or 'flops' or 'bytes'");
    }
    GX_TRY(keep_backward_cost(inference));
    return infer_outputs(inference);
}

static const gx_attr_spec opaque_attrs[] = {
    {"time", GX_ATTR_TIMES},           {"flops", GX_ATTR_FLOPS},
    {"bytes", GX_ATTR_BYTES},          {"weight_bytes", GX_ATTR_BYTES},
    {"output_bytes", GX_ATTR_BYTES},   {"outputs", GX_ATTR_SIZES},
    {"shape", GX_ATTR_INTEGERS},       {"dtype", GX_ATTR_DTYPE},
    {"backward_time", GX_ATTR_TIMES},  {"backward_flops", GX_ATTR_FLOPS},
    {"backward_bytes", GX_ATTR_BYTES}, {0},
};

const gx_op gx_op_opaque = {
    .name = "opaque",
    .most_inputs = GX_ANY_INPUTS,
    .attrs = opaque_attrs,
    .infer = infer_opaque,
    .ports = "outputs",
    .takes_untyped = true,
};
