/* The gradients of ops that only move data. */
#include "ops/gradients.h"

void gx_reshape_gradient(gx_backward *call)
{
    call->dx[0] = call->dy;
}

void gx_transpose_gradient(gx_backward *call)
{
    const gx_transpose_params *forward = call->params;
    gx_transpose_params params = {{0}};
    for (int axis = 0; axis < call->y.type.rank; axis++) {
        params.perm[forward->perm[axis]] = axis;
    }
    call->dx[0] =
        gx_tape_call(call->tape, "transpose", &params, sizeof params, call->x->type, &call->dy, 1);
}

void gx_concat_gradient(gx_backward *call)
{
    int axis = ((const gx_axis_params *)call->params)->axis;
    int64_t start = 0;
    for (uint32_t i = 0; i < call->count; start += call->x[i++].type.dims[axis]) {
        if (gx_wants(call, i)) {
            call->dx[i] =
                gx_tape_slice(call->tape, call->dy, axis, start, call->x[i].type.dims[axis]);
        }
    }
}

void gx_trilu_gradient(gx_backward *call)
{
    call->dx[0] = gx_tape_call(call->tape, "trilu", call->params, sizeof(gx_trilu_params),
                               call->y.type, &call->dy, 1);
}

static gx_view scatter(gx_tape *tape, gx_view dy, gx_view places, int64_t outer, int64_t size,
                       int64_t inner)
{
    int64_t count = gx_tensor_elements(&places.type);
    gx_view rows = gx_view_as(dy, (gx_tensor_type){.rank = 3, .dims = {outer, count, inner}});
    gx_view indices = gx_view_as(places, (gx_tensor_type){.rank = 1, .dims = {count}});
    return gx_tape_call(tape, "scatter_add", NULL, 0,
                        (gx_tensor_type){dy.type.dtype, 3, {outer, size, inner}},
                        GX_VIEWS(rows, indices));
}

void gx_gather_gradient(gx_backward *call)
{
    const gx_tensor_type *x = &call->x->type;
    int axis = ((const gx_axis_params *)call->params)->axis;
    call->dx[0] = scatter(call->tape, call->dy, call->x[1], gx_tensor_span(x, 0, axis),
                          x->dims[axis], gx_tensor_span(x, axis + 1, x->rank));
}

/* Running the kernel on the elements' own numbers shows where each result came from. `count` of the
 * call's operands are passed. */
static void send_back(gx_backward *call, const char *kernel, size_t params_size, uint32_t count)
{
    int64_t elements = gx_tensor_elements(&call->x->type);
    gx_dtype dtype = elements > INT32_MAX ? GX_I64 : GX_I32;
    gx_view operands[] = {gx_tape_count_off(call->tape, gx_retyped(call->x->type, dtype)),
                          call->x[count - 1]};
    gx_view places = gx_tape_call(call->tape, kernel, call->params, params_size,
                                  gx_retyped(call->y.type, dtype), operands, count);
    call->dx[0] = scatter(call->tape, call->dy, places, 1, elements, 1);
}

void gx_gather_elements_gradient(gx_backward *call)
{
    send_back(call, "gather_elements", sizeof(gx_axis_params), 2);
}

void gx_gather_nd_gradient(gx_backward *call)
{
    send_back(call, "gather_nd", sizeof(gx_gather_nd_params), 2);
}

/* dy, moved along each axis by `sign` times its entry of `shifts`, with zeros where it leaves room.
 */
static gx_view shift(const gx_backward *call, const int64_t *shifts, int sign)
{
    gx_pad_params params = {.mode = GX_PAD_CONSTANT};
    for (int axis = 0; axis < call->y.type.rank; axis++) {
        params.before[axis] = sign * shifts[axis];
    }
    return gx_tape_call(call->tape, "pad", &params, sizeof params, call->x->type, &call->dy, 1);
}

void gx_slice_gradient(gx_backward *call)
{
    const gx_slice_params *params = call->params;
    for (int axis = 0; axis < call->y.type.rank; axis++) {
        if (params->steps[axis] != 1) {
            send_back(call, "slice", sizeof *params, 1);
            return;
        }
    }
    call->dx[0] = shift(call, params->starts, 1);
}

void gx_pad_gradient(gx_backward *call)
{
    const gx_pad_params *params = call->params;
    gx_tape *tape = call->tape;
    if (params->mode != GX_PAD_CONSTANT) {
        if (gx_wants(call, 0)) {
            send_back(call, "pad", sizeof *params, 1);
        }
        return;
    }
    gx_view inside = shift(call, params->before, -1);
    if (gx_wants(call, 0)) {
        call->dx[0] = inside;
    }
    if (gx_wants(call, 1)) {
        gx_view all = gx_tape_reduce(tape, call->dy, ~0U, false);
        inside = gx_tape_reduce(tape, inside, ~0U, false);
        call->dx[1] =
            gx_tape_formula(tape, all.type, "all, inside: all - inside", GX_VIEWS(all, inside));
    }
}
