/* Ops that leave the data as it is, and change at most its shape. */
#include "ops/rules.h"
#include "ops/training_modes.h"

#include <string.h>

/* The shape as it was asked for, with its 0s and its -1. */
static gx_status read_new_shape(const gx_inference *inference, gx_tensor_type *asked)
{
    const gx_attr *shape;
    GX_TRY(gx_require_attr(inference, "shape", &shape));
    if (shape->count > GX_MAX_RANK) {
        return gx_reject(inference, "a shape can have at most %d axes", GX_MAX_RANK);
    }
    *asked = (gx_tensor_type){inference->inputs[0].dtype, (int)shape->count};
    for (int axis = 0; axis < asked->rank; axis++) {
        asked->dims[axis] = shape->integers[axis];
    }
    return GX_OK;
}

static gx_status infer_reshape(gx_inference *inference)
{
    const gx_tensor_type *data = &inference->inputs[0];
    gx_tensor_type asked;
    GX_TRY(read_new_shape(inference, &asked));
    bool zero_copies = !gx_attr_integer(inference->attrs, "allowzero", false);
    gx_tensor_type *output = &inference->output;
    *output = asked;
    int open_axis = -1;
    for (int axis = 0; axis < asked.rank; axis++) {
        if (asked.dims[axis] == -1 && open_axis < 0) {
            open_axis = axis;
            output->dims[axis] = 1;
        } else if (asked.dims[axis] < 0) {
            return gx_reject(inference,
                             "in the shape %s only one size can be -1, and none below that",
                             gx_show_shape(&asked).text);
        } else if (asked.dims[axis] == 0 && zero_copies && axis < data->rank) {
            output->dims[axis] = data->dims[axis];
        }
    }
    int64_t total = gx_tensor_elements(data);
    int64_t known = gx_tensor_within_limit(output) ? gx_tensor_elements(output) : -1;
    if (open_axis >= 0 && known > 0 && total % known == 0) {
        output->dims[open_axis] = total / known;
    } else if (open_axis >= 0 || known != total) {
        return gx_reject(inference, "%s has %" PRId64 " elements, which do not make the shape %s",
                         gx_show_operand(inference, 0).text, total, gx_show_shape(&asked).text);
    }
    return GX_OK;
}

static const gx_attr_spec reshape_attrs[] = {
    {"shape", GX_ATTR_INTEGERS}, {"allowzero", GX_ATTR_BOOL}, {0}};

const gx_op gx_op_reshape = {
    .name = "reshape",
    .least_inputs = 1,
    .most_inputs = 2,
    .attrs = reshape_attrs,
    .infer = infer_reshape,
    .load_operands = {[1] = "shape"},
    GX_MOVES_DATA,
};

static gx_status infer_flatten(gx_inference *inference)
{
    const gx_tensor_type *data = &inference->inputs[0];
    int axis;
    GX_TRY(gx_read_axis(inference, 1, data->rank, &axis));
    inference->output = (gx_tensor_type){
        data->dtype, 2, {gx_tensor_span(data, 0, axis), gx_tensor_span(data, axis, data->rank)}};
    return GX_OK;
}

static const gx_attr_spec flatten_attrs[] = {{"axis", GX_ATTR_INTEGER}, {0}};

const gx_op gx_op_flatten = {
    .name = "flatten",
    .least_inputs = 1,
    .most_inputs = 1,
    .attrs = flatten_attrs,
    .infer = infer_flatten,
    .kernel = "reshape",
    GX_MOVES_DATA,
};

static gx_status infer_squeeze(gx_inference *inference)
{
    const gx_tensor_type *data = &inference->inputs[0];
    gx_axes axes;
    GX_TRY(gx_read_axes(inference, data->rank, 0, &axes));
    gx_tensor_type *output = &inference->output;
    *output = (gx_tensor_type){data->dtype};
    for (int axis = 0; axis < data->rank; axis++) {
        bool dropped = axes.count ? axes.bits >> axis & 1 : data->dims[axis] == 1;
        if (!dropped) {
            output->dims[output->rank++] = data->dims[axis];
        } else if (data->dims[axis] != 1) {
            return gx_reject(inference, "axis %d of %s cannot be squeezed, since its size is not 1",
                             axis, gx_show_operand(inference, 0).text);
        }
    }
    return GX_OK;
}

static const gx_attr_spec axes_attrs[] = {{"axes", GX_ATTR_INTEGERS}, {0}};

const gx_op gx_op_squeeze = {
    .name = "squeeze",
    .least_inputs = 1,
    .most_inputs = 2,
    .attrs = axes_attrs,
    .load_operands = {[1] = "axes"},
    .infer = infer_squeeze,
    .kernel = "reshape",
    GX_MOVES_DATA,
};

static gx_status infer_unsqueeze(gx_inference *inference)
{
    const gx_tensor_type *data = &inference->inputs[0];
    const gx_attr *added;
    GX_TRY(gx_require_attr(inference, "axes", &added));
    if (added->count > (uint32_t)(GX_MAX_RANK - data->rank)) {
        return gx_reject(inference, "a shape can have at most %d axes", GX_MAX_RANK);
    }
    gx_tensor_type *output = &inference->output;
    *output = (gx_tensor_type){data->dtype, data->rank + (int)added->count};
    gx_axes axes;
    GX_TRY(gx_read_axes(inference, output->rank, 0, &axes));
    for (int axis = 0, next = 0; axis < output->rank; axis++) {
        output->dims[axis] = axes.bits >> axis & 1 ? 1 : data->dims[next++];
    }
    return GX_OK;
}

const gx_op gx_op_unsqueeze = {
    .name = "unsqueeze",
    .least_inputs = 1,
    .most_inputs = 2,
    .attrs = axes_attrs,
    .load_operands = {[1] = "axes"},
    .infer = infer_unsqueeze,
    .kernel = "reshape",
    GX_MOVES_DATA,
};

static gx_status infer_identity(gx_inference *inference)
{
    inference->output = inference->inputs[0];
    return GX_OK;
}

const gx_op gx_op_identity = {
    .name = "identity",
    .least_inputs = 1,
    .most_inputs = 1,
    .infer = infer_identity,
    .kernel = "reshape",
    GX_MOVES_DATA,
};

static bool ignores_ratio(const gx_inference *inference, uint32_t operand)
{
    return operand == 1 && !gx_asks_for_training_mode(inference);
}

/* The node's name sets its masks apart from other nodes'. */
static gx_status start_dropping(gx_inference *inference, double ratio)
{
    GX_TRY(gx_enter_training_mode(inference));
    if (!(ratio > 0 && ratio < 1)) {
        return gx_reject(inference, "'ratio' must be at least 0 and below 1, not %g", ratio);
    }
    const char *name = inference->node->name;
    gx_dropout_params params = {ratio, gx_hash(GX_HASH_START, name, strlen(name)) +
                                           (uint64_t)gx_attr_integer(inference->attrs, "seed", 0)};
    return gx_keep_params(inference, &params, sizeof params);
}

static gx_status infer_dropout(gx_inference *inference)
{
    inference->output = inference->inputs[0];
    GX_TRY(gx_require_floats(inference));
    double ratio = gx_attr_real(inference->attrs, "ratio", 0.5);
    if (gx_asks_for_training_mode(inference) && ratio != 0) {
        GX_TRY(start_dropping(inference, ratio));
    }
    if (inference->output_count > 1) {
        gx_tensor_type *mask;
        GX_TRY(gx_add_outputs(inference, &mask));
        *mask = inference->output;
        mask->dtype = GX_BOOL;
    }
    return GX_OK;
}

static void adjust_dropout(uint32_t port, gx_tensor_type *inputs, gx_kernel_request *request)
{
    static const gx_term kept = {GX_TERM_NUMBER, GX_BOOL, .number = 1};
    static const gx_formula mask = {&kept, 1};
    (void)inputs;
    if (port == 1) {
        request->op = "formula";
        request->params = &mask;
        request->input_count = 0;
    }
}

static const gx_attr_spec dropout_attrs[] = {
    {"ratio", GX_ATTR_REAL}, {"training_mode", GX_ATTR_BOOL}, {"seed", GX_ATTR_INTEGER}, {0}};

const gx_op gx_op_dropout = {
    .name = "dropout",
    .least_inputs = 1,
    .most_inputs = 3,
    .most_outputs = 2,
    .attrs = dropout_attrs,
    .load_operands = {[1] = "ratio", [2] = "training_mode"},
    .ignores_operand = ignores_ratio,
    .infer = infer_dropout,
    .kernel = "reshape",
    .adjust_request = adjust_dropout,
    .train = gx_train_dropout,
    GX_MOVES_DATA,
};
