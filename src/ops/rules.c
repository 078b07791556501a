/* Pieces that several ops' shape rules share. */
#include "ops/rules.h"

#include <stdio.h>

gx_shown_operand gx_show_operand(const gx_inference *inference, uint32_t operand)
{
    gx_shown_operand shown;
    snprintf(shown.text, sizeof shown.text, "'%.200s' %s", inference->input_names[operand].text,
             gx_show_shape(&inference->inputs[operand]).text);
    return shown;
}

gx_status gx_keep_params(gx_inference *inference, const void *params, size_t size)
{
    GX_KEEP(inference->node->params, gx_arena_copy(inference->arena, params, 1, size));
    return GX_OK;
}

gx_status gx_require_same_dtype(gx_inference *inference)
{
    gx_dtype dtype = inference->inputs[0].dtype;
    for (uint32_t i = 1; i < inference->input_count; i++) {
        if (inference->inputs[i].dtype != dtype) {
            return gx_reject(inference, "'%s' is %s but '%s' is %s, and they must be alike",
                             inference->input_names[0].text, gx_dtype_name(dtype),
                             inference->input_names[i].text,
                             gx_dtype_name(inference->inputs[i].dtype));
        }
    }
    inference->output.dtype = dtype;
    return GX_OK;
}

gx_status gx_require_numbers(gx_inference *inference)
{
    GX_TRY(gx_require_same_dtype(inference));
    if (inference->output.dtype == GX_BOOL) {
        return gx_reject(inference, "it needs numbers, but '%s' is bool",
                         inference->input_names[0].text);
    }
    return GX_OK;
}

gx_status gx_require_floats(gx_inference *inference)
{
    GX_TRY(gx_require_same_dtype(inference));
    if (!gx_dtype_is_float(inference->output.dtype)) {
        return gx_reject(inference, "it needs f32, f16 or bf16, but '%s' is %s",
                         inference->input_names[0].text, gx_dtype_name(inference->output.dtype));
    }
    return GX_OK;
}

gx_status gx_require_rank(const gx_inference *inference, uint32_t operand, int least, int most)
{
    int rank = inference->inputs[operand].rank;
    if (rank >= least && rank <= most) {
        return GX_OK;
    }
    int needed = rank < least ? least : most;
    const char *bound = least == most ? "" : rank < least ? "at least " : "at most ";
    return gx_reject(inference, "%s must have %s%d %s", gx_show_operand(inference, operand).text,
                     bound, needed, needed == 1 ? "axis" : "axes");
}

gx_status gx_read_axis(const gx_inference *inference, int fallback, int most, int *axis)
{
    const gx_attr *attr = gx_attr_find(inference->attrs, "axis");
    int64_t given = attr ? attr->integer : fallback;
    int rank = inference->inputs[0].rank;
    if (given < -rank || given > most) {
        return gx_fail_at(inference->error, attr ? attr->at : inference->node->at,
                          "%s has no axis %" PRId64, gx_show_operand(inference, 0).text, given);
    }
    *axis = (int)(given < 0 ? given + rank : given);
    return GX_OK;
}

gx_status gx_read_type(gx_inference *inference)
{
    const gx_attr *shape = gx_attr_find(inference->attrs, "shape");
    if (shape->count > GX_MAX_RANK) {
        return gx_reject_attr(inference, shape, "a shape can have at most %d axes", GX_MAX_RANK);
    }
    inference->output.dtype = (gx_dtype)gx_attr_integer(inference->attrs, "dtype", GX_F32);
    inference->output.rank = (int)shape->count;
    for (uint32_t axis = 0; axis < shape->count; axis++) {
        if (shape->integers[axis] < 0) {
            return gx_reject_attr(inference, shape,
                                  "a size cannot be %" PRId64
                                  "; give a number, or a parameter that --set can change",
                                  shape->integers[axis]);
        }
        inference->output.dims[axis] = shape->integers[axis];
    }
    return GX_OK;
}

gx_status gx_read_count(const gx_inference *inference, const char *name, int64_t fallback,
                        int64_t *count)
{
    const gx_attr *attr = gx_attr_find(inference->attrs, name);
    *count = attr ? attr->integer : fallback;
    if (attr && *count < 1) {
        return gx_reject_attr(inference, attr, "'%s' must be at least 1, not %" PRId64, name,
                              *count);
    }
    return GX_OK;
}

bool gx_broadcast_shapes(const gx_tensor_type *a, const gx_tensor_type *b, gx_tensor_type *result)
{
    result->rank = a->rank > b->rank ? a->rank : b->rank;
    for (int back = 1; back <= result->rank; back++) {
        int64_t left = back <= a->rank ? a->dims[a->rank - back] : 1;
        int64_t right = back <= b->rank ? b->dims[b->rank - back] : 1;
        if (left != right && left != 1 && right != 1) {
            return false;
        }
        result->dims[result->rank - back] = left == 1 ? right : left;
    }
    return true;
}

uint32_t gx_count_weight_and_bias(gx_attrs attrs, uint32_t input_count)
{
    return input_count != 1 ? 0 : gx_attr_integer(attrs, "bias", true) ? 2 : 1;
}

gx_status gx_check_bias_flag(const gx_inference *inference)
{
    bool given = inference->input_count > 2;
    const gx_attr *wanted = gx_attr_find(inference->attrs, "bias");
    if (wanted && (bool)wanted->integer != given) {
        return gx_reject_attr(inference, wanted, "'bias' is %s, but its inputs %s one",
                              given ? "false" : "true",
                              given ? "include" : "have a weight without");
    }
    return GX_OK;
}

gx_status gx_check_bias(const gx_inference *inference, int64_t size)
{
    GX_TRY(gx_check_bias_flag(inference));
    if (inference->input_count > 2 &&
        (inference->inputs[2].rank != 1 || inference->inputs[2].dims[0] != size)) {
        return gx_reject(inference, "the bias %s must have the shape [%" PRId64 "]",
                         gx_show_operand(inference, 2).text, size);
    }
    return GX_OK;
}

double gx_no_flops(const gx_inference *inference)
{
    (void)inference;
    return 0;
}

double gx_flop_per_input(const gx_inference *inference)
{
    return (double)gx_tensor_elements(&inference->inputs[0]);
}

double gx_product_flops(const gx_inference *inference)
{
    double each = 2 * (double)inference->node->op->fan_in(inference) + (inference->input_count > 2);
    return each * (double)gx_tensor_elements(&inference->output);
}
