/* Sums along axes, and the losses. */
#include "ops/rules.h"

static gx_status infer_reduce(gx_inference *inference, bool mean)
{
    const gx_tensor_type *data = &inference->inputs[0];
    GX_TRY(gx_require_numbers(inference));
    gx_axes axes;
    GX_TRY(gx_read_axes(inference, data->rank, 0, &axes));
    bool all = axes.count == 0 && !gx_attr_integer(inference->attrs, "noop_with_empty_axes", false);
    gx_reduce_params params = {all ? (1U << data->rank) - 1 : axes.bits, mean};
    bool keeps = gx_attr_integer(inference->attrs, "keepdims", true);
    gx_tensor_type *output = &inference->output;
    for (int axis = 0; axis < data->rank; axis++) {
        bool reduced = params.axes >> axis & 1;
        if (keeps || !reduced) {
            output->dims[output->rank++] = reduced ? 1 : data->dims[axis];
        }
    }
    return gx_keep_params(inference, &params, sizeof params);
}

static gx_status infer_reduce_sum(gx_inference *inference)
{
    return infer_reduce(inference, false);
}

static gx_status infer_reduce_mean(gx_inference *inference)
{
    return infer_reduce(inference, true);
}

static void adjust_reduce(uint32_t port, gx_tensor_type *inputs, gx_kernel_request *request)
{
    (void)port;
    (void)inputs;
    if (((const gx_reduce_params *)request->params)->axes == 0) {
        gx_request_copy(request);
    }
}

static const gx_attr_spec reduce_attrs[] = {{"axes", GX_ATTR_INTEGERS},
                                            {"keepdims", GX_ATTR_BOOL},
                                            {"noop_with_empty_axes", GX_ATTR_BOOL},
                                            {0}};

#define REDUCTION(op_name, rule)                                                                   \
    .name = (op_name), .least_inputs = 1, .most_inputs = 2, .attrs = reduce_attrs,                 \
    .load_operands = {[1] = "axes"}, .spell_params = gx_spell_reduce, .infer = (rule),             \
    .flops = gx_flop_per_input, .work_kind = GX_WORK_STREAM, .kernel = "reduce",                   \
    .adjust_request = adjust_reduce

const gx_op gx_op_reduce_sum = {REDUCTION("reduce_sum", infer_reduce_sum)};
const gx_op gx_op_reduce_mean = {REDUCTION("reduce_mean", infer_reduce_mean)};

static gx_status infer_cum_sum(gx_inference *inference)
{
    inference->output = inference->inputs[0];
    GX_TRY(gx_require_numbers(inference));
    gx_cum_sum_params params = {
        .exclusive = gx_attr_integer(inference->attrs, "exclusive", false),
        .reverse = gx_attr_integer(inference->attrs, "reverse", false),
    };
    const gx_attr *axis;
    GX_TRY(gx_require_attr(inference, "axis", &axis));
    GX_TRY(gx_read_axis(inference, 0, inference->output.rank - 1, &params.axis));
    return gx_keep_params(inference, &params, sizeof params);
}

static const gx_attr_spec cum_sum_attrs[] = {
    {"axis", GX_ATTR_INTEGER}, {"exclusive", GX_ATTR_BOOL}, {"reverse", GX_ATTR_BOOL}, {0}};

const gx_op gx_op_cum_sum = {
    .name = "cum_sum",
    .least_inputs = 1,
    .most_inputs = 2,
    .attrs = cum_sum_attrs,
    .load_operands = {[1] = "axis"},
    .spell_params = gx_spell_cum_sum,
    .infer = infer_cum_sum,
    .flops = gx_flop_per_input,
    .work_kind = GX_WORK_STREAM,
};

/* Scores are [N, C, ...], labels [N, ...] and weights [C]. */
static gx_status check_loss_operands(const gx_inference *inference)
{
    const gx_tensor_type *scores = &inference->inputs[0];
    GX_TRY(gx_require_float_operand(inference, 0));
    GX_TRY(gx_require_rank(inference, 0, 2, GX_MAX_RANK));
    GX_TRY(gx_require_indices(inference, 1));
    gx_tensor_type needed[] = {{.rank = scores->rank - 1, .dims = {scores->dims[0]}},
                               {.rank = 1, .dims = {scores->dims[1]}}};
    for (int axis = 2; axis < scores->rank; axis++) {
        needed[0].dims[axis - 1] = scores->dims[axis];
    }
    for (uint32_t operand = 1; operand < inference->input_count && operand <= GX_COUNT_OF(needed);
         operand++) {
        if (!gx_tensor_same_shape(&inference->inputs[operand], &needed[operand - 1])) {
            return gx_reject(inference, "for the scores %s, %s must have the shape %s",
                             gx_show_operand(inference, 0).text,
                             gx_show_operand(inference, operand).text,
                             gx_show_shape(&needed[operand - 1]).text);
        }
    }
    return inference->input_count > 2 ? gx_require_alike(inference, 0, 2) : GX_OK;
}

static gx_status infer_loss(gx_inference *inference)
{
    GX_TRY(check_loss_operands(inference));
    const gx_tensor_type *scores = &inference->inputs[0];
    gx_loss_params params = {
        .reduction =
            (gx_loss_reduction)gx_attr_integer(inference->attrs, "reduction", GX_LOSS_MEAN),
        .ignores = gx_attr_find(inference->attrs, "ignore_index") != NULL,
        .ignored_label = gx_attr_integer(inference->attrs, "ignore_index", 0),
    };
    if (params.reduction == GX_LOSS_NONE) {
        inference->output = inference->inputs[1];
    }
    inference->output.dtype = scores->dtype;
    inference->later_outputs = scores;
    inference->seed_limit = (gx_seed_limit){1, .below = scores->dims[1]};
    return gx_keep_params(inference, &params, sizeof params);
}

static void adjust_loss(uint32_t port, gx_tensor_type *inputs, gx_kernel_request *request)
{
    static const gx_axis_params classes = {1};
    (void)inputs;
    if (port == 1) {
        request->op = "log_softmax";
        request->params = &classes;
        request->input_count = 1;
    }
}

/* Maximum, subtract, exponential and sum, and all of that again for the second output. */
static double loss_flops(const gx_inference *inference)
{
    return 4.0 * inference->output_count * gx_flop_per_input(inference);
}

/* One pass finds the maximum, and one the sum. */
static void shape_loss(const gx_inference *inference, gx_work *work)
{
    const gx_tensor_type *scores = &inference->inputs[0];
    work->line = (gx_line_work){scores->dims[1] * gx_dtype_bytes(scores->dtype), 1};
}

static const char *const loss_reductions[] = {"mean", "sum", "none", NULL};
static const gx_attr_spec loss_attrs[] = {{"reduction", GX_ATTR_CHOICE, .choices = loss_reductions},
                                          {"ignore_index", GX_ATTR_INTEGER, .unbounded = true},
                                          {0}};

const gx_op gx_op_softmax_cross_entropy_loss = {
    .name = "softmax_cross_entropy_loss",
    .other_name = "cross_entropy",
    .least_inputs = 2,
    .most_inputs = 3,
    .most_outputs = 2,
    .attrs = loss_attrs,
    .infer = infer_loss,
    .flops = loss_flops,
    .work_kind = GX_WORK_LINES,
    .shape_work = shape_loss,
    .adjust_request = adjust_loss,
    .untrained = 1 << 2, /* the classes' weights, as in PyTorch */
};

static gx_status infer_squared_error(gx_inference *inference)
{
    GX_TRY(gx_require_floats(inference));
    if (!gx_tensor_same_shape(&inference->inputs[0], &inference->inputs[1])) {
        return gx_reject(inference, "%s and %s must have the same shape",
                         gx_show_operand(inference, 0).text, gx_show_operand(inference, 1).text);
    }
    gx_loss_params params = {
        (gx_loss_reduction)gx_attr_integer(inference->attrs, "reduction", GX_LOSS_MEAN)};
    return gx_keep_params(inference, &params, sizeof params);
}

/* Subtract, square and sum. */
static double squared_error_flops(const gx_inference *inference)
{
    return 3 * gx_flop_per_input(inference);
}

static const char *const total_reductions[] = {"mean", "sum", NULL};
static const gx_attr_spec squared_error_attrs[] = {
    {"reduction", GX_ATTR_CHOICE, .choices = total_reductions}, {0}};

const gx_op gx_op_mean_squared_error = {
    .name = "mean_squared_error",
    .other_name = "mse_loss",
    .least_inputs = 2,
    .most_inputs = 2,
    .attrs = squared_error_attrs,
    .infer = infer_squared_error,
    .flops = squared_error_flops,
    .work_kind = GX_WORK_STREAM,
};
