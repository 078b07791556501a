/* The gradients of matmul, gemm and linear. */
#include "ops/gradients.h"

/* All but the last axis as rows. */
static gx_view as_matrix(gx_view x)
{
    int last = x.type.rank - 1;
    return gx_view_as(
        x,
        (gx_tensor_type){.rank = 2, .dims = {gx_tensor_span(&x.type, 0, last), x.type.dims[last]}});
}

static gx_view multiply(gx_tape *tape, float alpha, gx_view a, bool transpose_a, gx_view b,
                        bool transpose_b)
{
    gx_gemm_params params = {alpha, 1, transpose_a, transpose_b};
    gx_tensor_type output = {
        a.type.dtype, 2, {a.type.dims[transpose_a], b.type.dims[!transpose_b]}};
    return gx_tape_call(tape, "gemm", &params, sizeof params, output, GX_VIEWS(a, b));
}

/* For y = alpha * a' b', of matrices. */
static void give_factors(gx_backward *call, gx_gemm_params how, gx_view a, gx_view b, gx_view dy)
{
    gx_tape *tape = call->tape;
    if (gx_wants(call, 0)) {
        call->dx[0] = how.transpose_a ? multiply(tape, how.alpha, b, how.transpose_b, dy, true)
                                      : multiply(tape, how.alpha, dy, false, b, !how.transpose_b);
    }
    if (gx_wants(call, 1)) {
        call->dx[1] = how.transpose_b ? multiply(tape, how.alpha, dy, true, a, how.transpose_a)
                                      : multiply(tape, how.alpha, a, !how.transpose_a, dy, false);
    }
}

void gx_gemm_gradient(gx_backward *call)
{
    const gx_gemm_params *params = call->params;
    give_factors(call, *params, call->x[0], call->x[1], call->dy);
    if (gx_wants(call, 2)) {
        gx_view sum = gx_tape_sum_to(call->tape, call->dy, &call->x[2].type);
        call->dx[2] = params->beta == 1 ? sum
                                        : gx_tape_formula(call->tape, sum.type, "s, beta: s * beta",
                                                          GX_VIEWS(sum, gx_number(params->beta)));
    }
}

void gx_linear_gradient(gx_backward *call)
{
    gx_view dy = as_matrix(call->dy);
    give_factors(call, (gx_gemm_params){1, .transpose_b = true}, as_matrix(call->x[0]), call->x[1],
                 dy);
    if (gx_wants(call, 2)) {
        call->dx[2] = gx_tape_reduce(call->tape, dy, 1, false);
    }
}

static gx_view swap_last_axes(gx_tape *tape, gx_view x)
{
    gx_transpose_params params = {{0}};
    gx_tensor_type output = x.type;
    for (int axis = 0, last = x.type.rank - 1; axis <= last; axis++) {
        params.perm[axis] = axis < last - 1 ? axis : 2 * last - 1 - axis;
        output.dims[axis] = x.type.dims[params.perm[axis]];
    }
    return gx_tape_call(tape, "transpose", &params, sizeof params, output, &x, 1);
}

/* The product of two stacks of matrices, summed over the axes that `operand` was broadcast along.
 */
static gx_view multiply_stacks(gx_tape *tape, gx_view a, gx_view b, gx_tensor_type stack,
                               const gx_tensor_type *operand)
{
    stack.dims[stack.rank - 2] = operand->dims[operand->rank - 2];
    stack.dims[stack.rank - 1] = operand->dims[operand->rank - 1];
    return gx_tape_sum_to(tape, gx_tape_call(tape, "matmul", NULL, 0, stack, GX_VIEWS(a, b)),
                          operand);
}

void gx_matmul_gradient(gx_backward *call)
{
    gx_view a = call->x[0];
    gx_view b = call->x[1];
    gx_view dy = call->dy;
    if (b.type.rank == 1) {
        b.type.dims[b.type.rank++] = 1;
        dy.type.dims[dy.type.rank++] = 1;
    }
    if (gx_tensor_span(&b.type, 0, b.type.rank - 2) == 1) {
        give_factors(call, (gx_gemm_params){1}, as_matrix(a), as_matrix(b), as_matrix(dy));
        return;
    }
    if (a.type.rank == 1) {
        a = as_matrix(a);
        dy.type.dims[dy.type.rank] = dy.type.dims[dy.type.rank - 1];
        dy.type.dims[dy.type.rank++ - 1] = 1;
    }
    gx_tape *tape = call->tape;
    if (gx_wants(call, 0)) {
        call->dx[0] = multiply_stacks(tape, dy, swap_last_axes(tape, b), dy.type, &a.type);
    }
    if (gx_wants(call, 1)) {
        call->dx[1] = multiply_stacks(tape, swap_last_axes(tape, a), dy, dy.type, &b.type);
    }
}
