/* The normalisations: of lines, of batches, and over neighbouring channels. */
#include "ops/normalize.h"

#include "base/numbers.h"
#include "ops/terms.h"
#include "ops/training_modes.h"

static gx_status read_epsilon(const gx_inference *inference, float *epsilon)
{
    *epsilon = (float)gx_attr_real(inference->attrs, "epsilon", 1e-5);
    return *epsilon < 0 ? gx_reject(inference, "'epsilon' cannot be negative") : GX_OK;
}

/* The type of the scale and the bias: the normalised axes of the first operand. */
static gx_status read_normalised_axes(gx_inference *inference, int *axis, gx_tensor_type *type)
{
    const gx_tensor_type *data = &inference->inputs[0];
    GX_TRY(gx_require_floats(inference));
    GX_TRY(gx_read_axis(inference, -1, data->rank - 1, axis));
    *type = (gx_tensor_type){data->dtype, data->rank - *axis};
    for (int i = 0; i < type->rank; i++) {
        type->dims[i] = data->dims[*axis + i];
    }
    return GX_OK;
}

static gx_status infer_layer_norm_weight(gx_inference *layer, uint32_t operand)
{
    (void)operand;
    int axis;
    return read_normalised_axes(layer, &axis, &layer->output);
}

typedef struct {
    gx_layer_norm_params norm;
    gx_reduce_params mean;
} layer_norm_params;

/* Outputs 1 and 2: each line's mean and inverse deviation. */
static gx_status add_statistics(gx_inference *inference, layer_norm_params *params)
{
    gx_tensor_type statistic = inference->output;
    statistic.dtype = GX_F32;
    for (int axis = params->norm.axis; axis < statistic.rank; axis++) {
        statistic.dims[axis] = 1;
        params->mean.axes |= 1U << axis;
    }
    gx_tensor_type *later;
    GX_TRY(gx_add_outputs(inference, &later));
    for (uint32_t port = 1; port < inference->output_count; port++) {
        later[port - 1] = statistic;
    }
    return GX_OK;
}

static void adjust_layer_norm(uint32_t port, gx_tensor_type *inputs, gx_kernel_request *request)
{
    (void)inputs;
    const layer_norm_params *params = request->params;
    if (port) {
        request->op = port == 1 ? "reduce" : "inverse_deviation";
        request->params = port == 1 ? (const void *)&params->mean : &params->norm;
        request->input_count = 1;
    }
}

static gx_status infer_layer_norm(gx_inference *inference)
{
    layer_norm_params params = {.mean.mean = true};
    gx_tensor_type needed;
    GX_TRY(read_normalised_axes(inference, &params.norm.axis, &needed));
    GX_TRY(gx_check_bias_flag(inference));
    GX_TRY(read_epsilon(inference, &params.norm.epsilon));
    for (uint32_t operand = 1; operand < inference->input_count; operand++) {
        const gx_tensor_type *given = &inference->inputs[operand];
        gx_tensor_type joint = {needed.dtype};
        if (!gx_broadcast_shapes(given, &needed, &joint) || !gx_tensor_within_limit(&joint) ||
            gx_tensor_elements(&joint) != gx_tensor_elements(&needed) ||
            gx_tensor_elements(given) != gx_tensor_elements(&needed)) {
            return gx_reject(inference, "%s must have the shape of the normalised axes, %s",
                             gx_show_operand(inference, operand).text, gx_show_shape(&needed).text);
        }
    }
    inference->output = inference->inputs[0];
    GX_TRY(add_statistics(inference, &params));
    return gx_keep_params(inference, &params, sizeof params);
}

/* Mean, centre, square, sum, divide, scale and shift. */
static double layer_norm_flops(const gx_inference *inference)
{
    return 7 * gx_flop_per_input(inference);
}

/* One pass finds the mean and the variance, and one writes the result. */
static void shape_layer_norm(const gx_inference *inference, gx_work *work)
{
    work->line = (gx_line_work){gx_tensor_bytes(&inference->inputs[1]), 1};
}

/* ONNX's number for f32, the only type that the statistics are kept in. */
static const char *const stash_types[] = {"1", NULL};
static const gx_attr_spec layer_norm_attrs[] = {
    {"stash_type", GX_ATTR_CHOICE, .choices = stash_types},
    {"axis", GX_ATTR_INTEGER},
    {"epsilon", GX_ATTR_REAL},
    {"bias", GX_ATTR_BOOL},
    {0},
};
static const gx_layer layer_norm_layer = {
    gx_choose_weight_and_bias,
    infer_layer_norm_weight,
    {[1] = {"weight", GX_FILL_ONES}, [2] = {"bias", GX_FILL_ZEROS}},
};

const gx_op gx_op_layer_normalization = {
    .name = "layer_normalization",
    .other_name = "layer_norm",
    .least_inputs = 1,
    .most_inputs = 3,
    .most_outputs = 3,
    .attrs = layer_norm_attrs,
    .adjust_request = adjust_layer_norm,
    .spell_params = gx_spell_layer_norm,
    .infer = infer_layer_norm,
    .flops = layer_norm_flops,
    .work_kind = GX_WORK_LINES,
    .shape_work = shape_layer_norm,
    .layer = &layer_norm_layer,
};

static uint32_t choose_batch_norm_weights(gx_attrs attrs, uint32_t input_count)
{
    (void)attrs;
    return input_count == 1 ? (1U << GX_BATCH_NORM_OPERANDS) - 2 : 0;
}

static gx_status infer_batch_norm_weight(gx_inference *layer, uint32_t operand)
{
    (void)operand;
    const gx_tensor_type *data = &layer->inputs[0];
    layer->output = (gx_tensor_type){data->dtype, 1, {data->rank > 1 ? data->dims[1] : 1}};
    return GX_OK;
}

/* The operands may be floats of different types, and are then all worked out in f32. */
static gx_status check_batch_norm_operands(const gx_inference *inference, gx_dtype *working)
{
    const gx_tensor_type *data = &inference->inputs[0];
    if (inference->input_count != GX_BATCH_NORM_OPERANDS) {
        return gx_reject(inference, "it takes x alone, or x, scale, bias, mean and variance");
    }
    GX_TRY(gx_require_rank(inference, 0, 1, GX_MAX_RANK));
    gx_tensor_type vector = {data->dtype, 1, {data->rank > 1 ? data->dims[1] : 1}};
    *working = data->dtype;
    for (uint32_t operand = 0; operand < GX_BATCH_NORM_OPERANDS; operand++) {
        const gx_tensor_type *given = &inference->inputs[operand];
        GX_TRY(gx_require_float_operand(inference, operand));
        if (operand && !gx_tensor_same_shape(given, &vector)) {
            return gx_reject(inference, "%s must have the shape %s, a number for each channel",
                             gx_show_operand(inference, operand).text, gx_show_shape(&vector).text);
        }
        *working = given->dtype == data->dtype ? *working : GX_F32;
    }
    return GX_OK;
}

static gx_status infer_batch_norm(gx_inference *inference)
{
    GX_TRY(gx_asks_for_training_mode(inference) ? gx_enter_training_mode(inference) : GX_OK);
    gx_batch_norm_params params = {.momentum = gx_attr_real(inference->attrs, "momentum", 0.9)};
    if (inference->node->in_training_mode && (params.momentum < 0 || params.momentum > 1)) {
        return gx_reject(inference, "'momentum' must be from 0 to 1");
    }
    gx_dtype working;
    GX_TRY(check_batch_norm_operands(inference, &working));
    GX_TRY(read_epsilon(inference, &params.epsilon));
    inference->output = inference->inputs[0];
    inference->seed_limit = (gx_seed_limit){GX_BATCH_NORM_VARIANCE, .positive = true};

    gx_terms terms;
    gx_terms_start(&terms, inference);
    uint8_t given[GX_BATCH_NORM_OPERANDS];
    for (int operand = 0; operand < GX_BATCH_NORM_OPERANDS; operand++) {
        given[operand] = gx_terms_cast(&terms, (uint8_t)operand, working);
    }
    uint8_t variance =
        gx_terms_with_number(&terms, GX_TERM_ADD, given[GX_BATCH_NORM_VARIANCE], params.epsilon);
    uint8_t deviation = gx_terms_unary(&terms, GX_TERM_SQRT, variance);
    uint8_t factor = gx_terms_binary(&terms, GX_TERM_DIV, given[GX_BATCH_NORM_SCALE], deviation);
    uint8_t centred = gx_terms_binary(&terms, GX_TERM_SUB, given[0], given[GX_BATCH_NORM_MEAN]);
    uint8_t scaled = gx_terms_binary(&terms, GX_TERM_MUL, centred, factor);
    uint8_t shifted = gx_terms_binary(&terms, GX_TERM_ADD, scaled, given[GX_BATCH_NORM_BIAS]);
    gx_terms_cast(&terms, shifted, inference->output.dtype);
    GX_TRY(gx_terms_copy(inference->arena, &terms, &params.formula));
    return gx_keep_params(inference, &params, sizeof params);
}

/* The vectors lie along axis 1. */
static void adjust_batch_norm(uint32_t port, gx_tensor_type *inputs, gx_kernel_request *request)
{
    (void)port;
    for (uint32_t operand = 1; operand < request->input_count; operand++) {
        while (inputs[operand].rank < inputs[0].rank - 1) {
            inputs[operand].dims[inputs[operand].rank++] = 1;
        }
    }
}

/* Centre, scale and shift. */
static double batch_norm_flops(const gx_inference *inference)
{
    return 3 * gx_flop_per_input(inference);
}

static const gx_attr_spec batch_norm_attrs[] = {
    {"epsilon", GX_ATTR_REAL}, {"momentum", GX_ATTR_REAL}, {"training_mode", GX_ATTR_BOOL}, {0}};
static const gx_layer batch_norm_layer = {
    choose_batch_norm_weights,
    infer_batch_norm_weight,
    {
        [GX_BATCH_NORM_SCALE] = {"weight", GX_FILL_ONES},
        [GX_BATCH_NORM_BIAS] = {"bias", GX_FILL_ZEROS},
        [GX_BATCH_NORM_MEAN] = {"running_mean", GX_FILL_ZEROS},
        [GX_BATCH_NORM_VARIANCE] = {"running_var", GX_FILL_ONES},
    },
};

const gx_op gx_op_batch_normalization = {
    .name = "batch_normalization",
    .other_name = "batch_norm",
    .least_inputs = 1,
    .most_inputs = GX_BATCH_NORM_OPERANDS,
    .attrs = batch_norm_attrs,
    .infer = infer_batch_norm,
    .flops = batch_norm_flops,
    .work_kind = GX_WORK_STREAM,
    .kernel = "formula",
    .adjust_request = adjust_batch_norm,
    .train = gx_train_batch_norm,
    .untrained = 1 << GX_BATCH_NORM_MEAN | 1 << GX_BATCH_NORM_VARIANCE,
    .layer = &batch_norm_layer,
};

static gx_status infer_lrn(gx_inference *inference)
{
    inference->output = inference->inputs[0];
    GX_TRY(gx_require_floats(inference));
    GX_TRY(gx_require_rank(inference, 0, 3, GX_MAX_RANK));
    gx_lrn_params params = {
        .alpha = (float)gx_attr_real(inference->attrs, "alpha", 1e-4),
        .beta = (float)gx_attr_real(inference->attrs, "beta", 0.75),
        .bias = (float)gx_attr_real(inference->attrs, "bias", 1),
    };
    GX_TRY(gx_read_count(inference, "size", 1, &params.size));
    if (params.size > INT32_MAX) {
        return gx_reject(inference, "'size' can be at most %d", INT32_MAX);
    }
    return gx_keep_params(inference, &params, sizeof params);
}

/* Square and add each neighbour, and then scale, shift, raise and divide. */
static double lrn_flops(const gx_inference *inference)
{
    const gx_lrn_params *params = inference->node->params;
    return (2 * (double)gx_min(params->size, inference->output.dims[1]) + 4) *
           gx_flop_per_input(inference);
}

static const gx_attr_spec lrn_attrs[] = {
    {"size", GX_ATTR_INTEGER, .required = true},
    {"alpha", GX_ATTR_REAL},
    {"beta", GX_ATTR_REAL},
    {"bias", GX_ATTR_REAL},
    {0},
};

const gx_op gx_op_lrn = {
    .name = "lrn",
    .other_name = "local_response_norm",
    .least_inputs = 1,
    .most_inputs = 1,
    .attrs = lrn_attrs,
    .spell_params = gx_spell_lrn,
    .infer = infer_lrn,
    .flops = lrn_flops,
    .work_kind = GX_WORK_POOL,
};
