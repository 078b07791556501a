/* Fuses a bias, a residual and an activation into the product or the convolution before them. */
#include "passes/optimize/formula_draft.h"

#include "base/numbers.h"

static bool takes_epilogue(const gx_sketch_call *call)
{
    return call && (call->work.kind == GX_WORK_MATMUL || gx_call_runs(call, "conv")) &&
           gx_dtype_is_float(call->request.output.dtype) && !call->request.epilogue.activation;
}

static bool is_bias_for(const gx_sketch_call *product, const gx_sketch_call *sum, uint32_t operand)
{
    const gx_tensor_type *type = &sum->request.inputs[operand];
    const gx_tensor_type *output = &product->request.output;
    bool has_room = product->request.input_count == 2 && product->request.inputs[1].rank > 1 &&
                    product->work.kind == GX_WORK_MATMUL && !gx_call_runs(product, "gemm");
    const gx_tensor_type *seen = &sum->request.inputs[!operand];
    int64_t width = has_room ? output->dims[output->rank - 1] : 0;
    return has_room && type->rank > 0 && seen->rank > 0 && seen->dims[seen->rank - 1] == width &&
           type->dims[type->rank - 1] == width && gx_tensor_elements(type) == width;
}

/* A bias goes before any residual. */
static gx_status add_operand(gx_sketch *sketch, gx_sketch_call *call, uint32_t value, bool is_bias)
{
    gx_operand operands[4];
    const gx_tensor_type *output = &call->request.output;
    uint32_t count = 0;
    for (uint32_t i = 0; i < call->request.input_count; i++) {
        operands[count++] = gx_operand_of(call, i);
    }
    gx_operand added = {value, *output};
    if (is_bias) {
        added.type = (gx_tensor_type){output->dtype, 1, {output->dims[output->rank - 1]}};
    }
    operands[count++] = added;
    if (call->request.epilogue.adds_residual) {
        operands[count++] = gx_operand_of(call, call->request.input_count);
    }
    call->request.epilogue.adds_residual |= !is_bias;
    call->work.moved_bytes = gx_sum(call->work.moved_bytes, gx_tensor_bytes(&added.type));
    return gx_set_operands(sketch, call, operands, count);
}

static gx_status fuse_sum(gx_sketch *sketch, gx_sketch_call *call)
{
    int64_t elements = gx_tensor_elements(&call->request.output);
    for (uint32_t side = 0; side < 2; side++) {
        gx_sketch_call *product = gx_private_maker(sketch, call, side);
        uint32_t added = call->operands[!side];
        if (!takes_epilogue(product) || added == product->result ||
            gx_tensor_elements(&product->request.output) != elements) {
            continue;
        }
        bool is_bias = is_bias_for(product, call, !side);
        bool is_residual = !product->request.epilogue.adds_residual &&
                           gx_tensor_elements(&call->request.inputs[!side]) == elements;
        if ((is_bias || is_residual) && gx_costs_no_overlap(sketch, product, added) &&
            gx_may_join(sketch, call->node, product->node)) {
            gx_take_over(sketch, call, product);
            return add_operand(sketch, call, added, is_bias);
        }
    }
    return GX_OK;
}

gx_status gx_fuse_sums(gx_sketch *sketch)
{
    GX_FOR_CALLS(call, sketch)
    {
        gx_argument of[2];
        if (gx_is_one_term(call, GX_TERM_ADD, of) && call->operand_count == 2) {
            GX_TRY(fuse_sum(sketch, call));
        }
    }
    return GX_OK;
}

static bool is_activation(const gx_sketch_call *call)
{
    if (!gx_is_fusable_formula(call) || call->operand_count != 1) {
        return false;
    }
    const gx_formula *formula = call->request.params;
    bool is_one =
        gx_tensor_elements(&call->request.inputs[0]) == gx_tensor_elements(&call->request.output);
    for (uint32_t i = 0; i < formula->count; i++) {
        is_one &= formula->terms[i].dtype == call->request.output.dtype;
    }
    return is_one;
}

gx_status gx_fuse_activations(gx_sketch *sketch)
{
    GX_FOR_CALLS(call, sketch)
    {
        gx_sketch_call *product = is_activation(call) ? gx_private_maker(sketch, call, 0) : NULL;
        if (takes_epilogue(product) && gx_may_join(sketch, call->node, product->node)) {
            product->request.epilogue.activation = call->request.params;
            gx_take_over(sketch, call, product);
        }
    }
    return GX_OK;
}
