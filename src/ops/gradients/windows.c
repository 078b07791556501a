/* The gradients of conv, the pools and lrn. */
#include "ops/gradients.h"

/* Such a gradient has as much arithmetic as its forward op, and of the same shape. */
static gx_view with_forward_work(const gx_backward *call, gx_view gradient)
{
    gx_node *node = gx_tape_maker(call->tape, gradient);
    if (node) {
        int64_t moved_bytes = node->work.moved_bytes;
        node->work = call->work;
        node->work.moved_bytes = moved_bytes;
    }
    return gradient;
}

void gx_conv_gradient(gx_backward *call)
{
    static const char *const kernels[] = {"conv_input_gradient", "conv_weight_gradient"};
    for (uint32_t i = 0; i < GX_COUNT_OF(kernels); i++) {
        if (gx_wants(call, i)) {
            call->dx[i] = with_forward_work(
                call, gx_tape_call(call->tape, kernels[i], call->params, sizeof(gx_conv_params),
                                   call->x[i].type, GX_VIEWS(call->dy, call->x[!i])));
        }
    }
    if (gx_wants(call, 2)) {
        call->dx[2] = gx_tape_reduce(call->tape, call->dy, ~(1U << 1), false);
    }
}

void gx_max_pool_gradient(gx_backward *call)
{
    call->dx[0] = with_forward_work(
        call, gx_tape_call(call->tape, "max_pool_gradient", call->params, sizeof(gx_pool_params),
                           call->x->type, GX_VIEWS(call->dy, call->x[0])));
}

void gx_average_pool_gradient(gx_backward *call)
{
    call->dx[0] =
        with_forward_work(call, gx_tape_call(call->tape, "average_pool_gradient", call->params,
                                             sizeof(gx_pool_params), call->x->type, &call->dy, 1));
}

void gx_global_pool_gradient(gx_backward *call)
{
    const gx_tensor_type *x = &call->x->type;
    double share = 1 / (double)gx_tensor_span(x, 2, x->rank);
    call->dx[0] = gx_tape_formula(call->tape, *x, "dy, share: dy * share",
                                  GX_VIEWS(call->dy, gx_number(share)));
}

/* With the channels seen as an image's rows, a mean over neighbours is an average pool. */
void gx_lrn_gradient(gx_backward *call)
{
    const gx_lrn_params *lrn = call->params;
    const gx_tensor_type *own = &call->x->type;
    gx_tensor_type rows = {
        GX_F32, 4, {own->dims[0], 1, own->dims[1], gx_tensor_span(own, 2, own->rank)}};
    gx_pool_params pool = {
        {2, {lrn->size, 1}, {1, 1}, {1, 1}, {(lrn->size - 1) / 2}, {lrn->size / 2}},
        .count_include_pad = true};
    gx_tape *tape = call->tape;
    gx_view x = gx_view_as(call->x[0], rows);
    gx_view dy = gx_view_as(call->dy, rows);
    gx_view alpha = gx_number(lrn->alpha);
    gx_view beta = gx_number(lrn->beta);

    gx_view squares = gx_tape_formula(tape, rows, "x: x * x", &x, 1);
    gx_view mean = gx_tape_call(tape, "average_pool", &pool, sizeof pool, rows, &squares, 1);
    gx_view base = gx_tape_formula(tape, rows, "mean, alpha, bias: bias + alpha * mean",
                                   GX_VIEWS(mean, alpha, gx_number(lrn->bias)));
    gx_view pull = gx_tape_formula(tape, rows, "dy, y, base: dy * y / base",
                                   GX_VIEWS(dy, gx_view_as(call->y, rows), base));
    pull = gx_tape_call(tape, "average_pool_gradient", &pool, sizeof pool, rows, &pull, 1);
    call->dx[0] = gx_tape_formula(
        tape, x.type,
        "dy, base, x, pull, alpha, beta: dy * pow(base, -beta) - 2 * alpha * beta * x * pull",
        GX_VIEWS(dy, base, x, pull, alpha, beta));
}
