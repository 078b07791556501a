/* Pieces that several ops' shape rules share. */
#include "ops/rules.h"

#include "base/numbers.h"

#include <math.h>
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

gx_status gx_add_outputs(gx_inference *inference, gx_tensor_type **later)
{
    GX_ALLOC(inference->arena, *later, inference->output_count - 1);
    inference->later_outputs = *later;
    return GX_OK;
}

gx_status gx_require_attr(const gx_inference *inference, const char *name, const gx_attr **attr)
{
    *attr = gx_attr_find(inference->attrs, name);
    return *attr ? GX_OK : gx_reject(inference, "it needs '%s', as a key or as an input", name);
}

gx_status gx_require_alike(const gx_inference *inference, uint32_t first, uint32_t second)
{
    if (inference->inputs[first].dtype == inference->inputs[second].dtype) {
        return GX_OK;
    }
    return gx_reject(
        inference, "'%s' is %s but '%s' is %s, and they must be alike",
        inference->input_names[first].text, gx_dtype_name(inference->inputs[first].dtype),
        inference->input_names[second].text, gx_dtype_name(inference->inputs[second].dtype));
}

gx_status gx_require_indices(const gx_inference *inference, uint32_t operand)
{
    gx_dtype dtype = inference->inputs[operand].dtype;
    if (dtype == GX_I32 || dtype == GX_I64) {
        return GX_OK;
    }
    return gx_reject(inference, "'%s' holds indices, so it must be i32 or i64, not %s",
                     inference->input_names[operand].text, gx_dtype_name(dtype));
}

gx_status gx_require_same_dtype(gx_inference *inference)
{
    for (uint32_t i = 1; i < inference->input_count; i++) {
        GX_TRY(gx_require_alike(inference, 0, i));
    }
    inference->output.dtype = inference->inputs[0].dtype;
    return GX_OK;
}

gx_status gx_require_number_operand(const gx_inference *inference, uint32_t operand)
{
    if (inference->inputs[operand].dtype == GX_BOOL) {
        return gx_reject(inference, "it needs numbers, but '%s' is bool",
                         inference->input_names[operand].text);
    }
    return GX_OK;
}

gx_status gx_require_numbers(gx_inference *inference)
{
    GX_TRY(gx_require_same_dtype(inference));
    return gx_require_number_operand(inference, 0);
}

gx_status gx_require_float_operand(const gx_inference *inference, uint32_t operand)
{
    gx_dtype dtype = inference->inputs[operand].dtype;
    if (!gx_dtype_is_float(dtype)) {
        return gx_reject(inference, "it needs f32, f16 or bf16, but '%s' is %s",
                         inference->input_names[operand].text, gx_dtype_name(dtype));
    }
    return GX_OK;
}

gx_status gx_require_floats(gx_inference *inference)
{
    GX_TRY(gx_require_same_dtype(inference));
    return gx_require_float_operand(inference, 0);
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

gx_status gx_require_held(const gx_inference *inference, gx_dtype dtype, double number,
                          gx_location at)
{
    return holds(dtype, number)
               ? GX_OK
               : gx_fail_at(inference->error, at, "%.16g is not a number that %s can hold", number,
                            gx_dtype_name(dtype));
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

gx_status gx_read_axes(const gx_inference *inference, int rank, int fallback_count, gx_axes *axes)
{
    const gx_attr *attr = gx_attr_find(inference->attrs, "axes");
    gx_location at = attr ? attr->at : inference->node->at;
    *axes = (gx_axes){0};
    for (uint32_t i = 0; i < (attr ? attr->count : (uint32_t)fallback_count); i++) {
        int64_t given = attr ? attr->integers[i] : i;
        if (given < -rank || given >= rank) {
            return gx_fail_at(inference->error, at, "for %s there is no axis %" PRId64,
                              gx_show_operand(inference, 0).text, given);
        }
        int axis = (int)(given < 0 ? given + rank : given);
        if (axes->bits >> axis & 1) {
            return gx_fail_at(inference->error, at, "'axes' has axis %d twice", axis);
        }
        axes->bits |= 1U << axis;
        axes->items[axes->count++] = axis;
    }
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

uint32_t gx_choose_weight_and_bias(gx_attrs attrs, uint32_t input_count)
{
    return input_count != 1 ? 0 : 1U << 1 | (gx_attr_integer(attrs, "bias", true) ? 1U << 2 : 0);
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

void gx_request_copy(gx_kernel_request *request)
{
    request->op = "reshape";
    request->params = NULL;
    request->input_count = 1;
}

void gx_set_work(const gx_inference *inference)
{
    gx_node *node = inference->node;
    gx_work *work = &node->work;
    work->flops = node->op->flops(inference);
    work->moved_bytes = node->op->read_bytes ? node->op->read_bytes(inference) : 0;
    for (uint32_t i = 0; !node->op->read_bytes && i < node->input_count; i++) {
        work->moved_bytes = gx_sum(work->moved_bytes, gx_tensor_bytes(&inference->inputs[i]));
    }
    for (uint32_t port = 0; port < node->output_count; port++) {
        work->moved_bytes =
            gx_sum(work->moved_bytes, gx_tensor_bytes(gx_inferred_type(inference, port)));
    }
    work->kind = node->op->work_kind;
    if (node->op->shape_work) {
        node->op->shape_work(inference, work);
    }
}

bool gx_asks_for_training_mode(const gx_inference *inference)
{
    return gx_attr_integer(inference->attrs, "training_mode", inference->trains);
}

gx_status gx_enter_training_mode(const gx_inference *inference)
{
    inference->node->in_training_mode = true;
    return inference->trains
               ? GX_OK
               : gx_reject(inference, "'training_mode' needs a graph that trains; add "
                                      "'train' or --loss, or export the model for inference");
}
