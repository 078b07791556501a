/* input, weight and constant. */
#include "ops/sources.h"

#include "base/random.h"
#include "ops/rules.h"

#include <math.h>
#include <string.h>

static gx_status infer_input(gx_inference *inference)
{
    GX_TRY(gx_read_type(inference));
    int rank = inference->output.rank;
    gx_source_params params = {.fan_in = 1, .batch_axis = rank ? 0 : GX_NO_AXIS};
    const gx_attr *axis = gx_attr_find(inference->attrs, "batch_axis");
    if (axis && axis->integer != GX_NO_AXIS && (axis->integer < -rank || axis->integer >= rank)) {
        return gx_reject_attr(inference, axis, "%s has no axis %" PRId64,
                              gx_show_shape(&inference->output).text, axis->integer);
    }
    if (axis) {
        bool from_end = axis->integer < 0 && axis->integer != GX_NO_AXIS;
        params.batch_axis = (int)axis->integer + (from_end ? rank : 0);
    }
    return gx_keep_params(inference, &params, sizeof params);
}

static gx_status infer_weight(gx_inference *inference)
{
    GX_TRY(gx_read_type(inference));
    gx_source_params params = {
        .fill = (gx_fill)gx_attr_integer(inference->attrs, "init", GX_FILL_RANDOM),
        .fan_in = 1,
        .batch_axis = GX_NO_AXIS,
    };
    return gx_keep_params(inference, &params, sizeof params);
}

/* A double holds whole numbers exactly only below 2^53. */
static bool holds(gx_dtype dtype, double number)
{
    if (gx_dtype_is_float(dtype)) {
        union {
            float wide;
            uint16_t narrow;
        } stored;
        gx_element_store(dtype, &stored, 0, number);
        return !isinf(gx_element_load(dtype, &stored, 0)) || isinf(number);
    }
    double least = dtype == GX_BOOL ? 0 : dtype == GX_I32 ? INT32_MIN : 1 - 0x1p53;
    double most = dtype == GX_BOOL ? 1 : dtype == GX_I32 ? INT32_MAX : 0x1p53 - 1;
    return number == floor(number) && number >= least && number <= most;
}

static gx_status infer_constant(gx_inference *inference)
{
    const gx_attr *value = gx_attr_find(inference->attrs, "value");
    gx_tensor_type *type = &inference->output;
    *type = value->literal->type;
    type->dtype = (gx_dtype)gx_attr_integer(inference->attrs, "dtype", GX_F32);
    int64_t count = gx_tensor_elements(type);
    if (gx_attr_find(inference->attrs, "shape")) {
        GX_TRY(gx_read_type(inference));
    }
    if (count != 1 && gx_tensor_within_limit(type) && count != gx_tensor_elements(type)) {
        return gx_reject_attr(inference, value, "%" PRId64 " numbers do not fill the shape %s",
                              count, gx_show_shape(type).text);
    }
    for (int64_t i = 0; i < count; i++) {
        if (!holds(type->dtype, value->literal->numbers[i])) {
            return gx_reject_attr(inference, value, "%.16g is not a number that %s can hold",
                                  value->literal->numbers[i], gx_dtype_name(type->dtype));
        }
    }
    gx_source_params params = {.fan_in = 1, .batch_axis = GX_NO_AXIS, .number_count = count};
    GX_KEEP(params.numbers, gx_arena_copy(inference->arena, value->literal->numbers, (size_t)count,
                                          sizeof(double)));
    return gx_keep_params(inference, &params, sizeof params);
}

void gx_source_fill(const gx_node *node, const gx_tensor_type *type, uint64_t seed, void *data)
{
    enum {
        RANDOM_INTEGERS = 8
    };
    const gx_source_params *params = node->params;
    gx_random random = {seed};
    random.state = gx_hash(gx_random_next(&random), node->name, strlen(node->name));
    double reach = sqrt(3.0 / (double)params->fan_in); /* of a uniform with that variance */
    int64_t count = gx_tensor_elements(type);
    for (int64_t i = 0; i < count; i++) {
        double number;
        if (params->numbers) {
            number = params->numbers[params->number_count == 1 ? 0 : i];
        } else if (params->fill != GX_FILL_RANDOM) {
            number = params->fill == GX_FILL_ONES;
        } else if (gx_dtype_is_float(type->dtype)) {
            number = reach * gx_random_signed(&random);
        } else {
            number = gx_random_below(&random, type->dtype == GX_BOOL ? 2 : RANDOM_INTEGERS);
        }
        gx_element_store(type->dtype, data, i, number);
    }
}

static const gx_attr_spec input_attrs[] = {
    {"shape", GX_ATTR_INTEGERS, .required = true},
    {"dtype", GX_ATTR_DTYPE},
    {"batch_axis", GX_ATTR_AXIS},
    {0},
};

const gx_op gx_op_input = {
    .name = "input",
    .role = GX_ROLE_INPUT,
    .attrs = input_attrs,
    .infer = infer_input,
};

static const char *const fills[] = {"random", "zeros", "ones", NULL};
static const gx_attr_spec weight_attrs[] = {
    {"shape", GX_ATTR_INTEGERS, .required = true},
    {"dtype", GX_ATTR_DTYPE},
    {"init", GX_ATTR_CHOICE, .choices = fills},
    {0},
};

const gx_op gx_op_weight = {
    .name = "weight",
    .role = GX_ROLE_WEIGHT,
    .attrs = weight_attrs,
    .infer = infer_weight,
};

static const gx_attr_spec constant_attrs[] = {
    {"value", GX_ATTR_LITERAL, .required = true},
    {"shape", GX_ATTR_INTEGERS},
    {"dtype", GX_ATTR_DTYPE},
    {0},
};

const gx_op gx_op_constant = {
    .name = "constant",
    .role = GX_ROLE_WEIGHT,
    .attrs = constant_attrs,
    .infer = infer_constant,
};
