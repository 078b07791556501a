/* The gradients of ops that sum along lines: softmax, layer norm, reductions and the losses. */
#include "ops/gradients.h"

#include <math.h>

static gx_view multiply(gx_tape *tape, gx_view a, gx_view b)
{
    return gx_tape_formula(tape, gx_retyped(a.type, GX_F32), "a, b: a * b", GX_VIEWS(a, b));
}

static uint32_t line_axis(const gx_backward *call)
{
    return 1U << ((const gx_axis_params *)call->params)->axis;
}

void gx_softmax_gradient(gx_backward *call)
{
    gx_tape *tape = call->tape;
    gx_view sum = gx_tape_reduce(tape, multiply(tape, call->dy, call->y), line_axis(call), false);
    call->dx[0] = gx_tape_formula(tape, call->y.type, "y, dy, sum: y * (dy - sum)",
                                  GX_VIEWS(call->y, call->dy, sum));
}

void gx_log_softmax_gradient(gx_backward *call)
{
    gx_view sum = gx_tape_reduce(call->tape, call->dy, line_axis(call), false);
    call->dx[0] = gx_tape_formula(call->tape, call->y.type, "y, dy, sum: dy - exp(y) * sum",
                                  GX_VIEWS(call->y, call->dy, sum));
}

/* The axes of the matrix that a layer norm sees. */
enum {
    ACROSS_LINES = 1 << 0,
    ALONG_LINES = 1 << 1
};

/* x as a matrix of f32, less each line's mean. */
static gx_view centre_lines(const gx_backward *call)
{
    const gx_tensor_type *own = &call->x->type;
    int axis = ((const gx_layer_norm_params *)call->params)->axis;
    gx_tensor_type lines = {
        GX_F32, 2, {gx_tensor_span(own, 0, axis), gx_tensor_span(own, axis, own->rank)}};
    gx_view x = gx_tape_formula(call->tape, lines, "x: x", GX_VIEWS(gx_view_as(call->x[0], lines)));
    return gx_tape_formula(call->tape, lines, "x, mean: x - mean",
                           GX_VIEWS(x, gx_tape_reduce(call->tape, x, ALONG_LINES, true)));
}

void gx_layer_norm_gradient(gx_backward *call)
{
    gx_tape *tape = call->tape;
    gx_dtype dtype = call->y.type.dtype;
    gx_view epsilon = gx_number(((const gx_layer_norm_params *)call->params)->epsilon);
    gx_view centred = centre_lines(call);
    gx_view dy = gx_view_as(call->dy, centred.type);
    gx_view variance = gx_tape_reduce(tape, multiply(tape, centred, centred), ALONG_LINES, true);
    gx_view inverse = gx_tape_formula(tape, variance.type, "v, epsilon: 1 / sqrt(v + epsilon)",
                                      GX_VIEWS(variance, epsilon));
    gx_view normal = multiply(tape, centred, inverse);
    if (gx_wants(call, 0)) {
        gx_tensor_type line = {.rank = 1, .dims = {centred.type.dims[1]}};
        gx_view g = multiply(tape, dy, gx_view_as(call->x[1], line));
        gx_view level = gx_tape_reduce(tape, g, ALONG_LINES, true);
        gx_view tilt = gx_tape_reduce(tape, multiply(tape, g, normal), ALONG_LINES, true);
        call->dx[0] = gx_tape_formula(
            tape, dy.type, "g, level, normal, tilt, inverse: (g - level - normal * tilt) * inverse",
            GX_VIEWS(g, level, normal, tilt, inverse));
    }
    if (gx_wants(call, 1)) {
        gx_view sum = gx_tape_reduce(tape, multiply(tape, dy, normal), ACROSS_LINES, false);
        call->dx[1] = gx_tape_formula(tape, gx_retyped(sum.type, dtype), "sum: sum", &sum, 1);
    }
    if (gx_wants(call, 2)) {
        call->dx[2] = gx_tape_reduce(tape, dy, ACROSS_LINES, false);
    }
}

void gx_inverse_deviation_gradient(gx_backward *call)
{
    gx_view centred = centre_lines(call);
    gx_tensor_type column = {.rank = 2, .dims = {centred.type.dims[0], 1}};
    call->dx[0] =
        gx_tape_formula(call->tape, gx_retyped(centred.type, call->x->type.dtype),
                        "dy, y, centred, length: -(dy * y * y * y) / length * centred",
                        GX_VIEWS(gx_view_as(call->dy, column), gx_view_as(call->y, column), centred,
                                 gx_number((double)centred.type.dims[1])));
}

void gx_reduce_gradient(gx_backward *call)
{
    const gx_reduce_params *params = call->params;
    gx_tensor_type kept = call->x->type;
    double share = 1;
    for (int axis = 0; axis < kept.rank; axis++) {
        if (params->axes >> axis & 1) {
            share /= params->mean ? (double)kept.dims[axis] : 1;
            kept.dims[axis] = 1;
        }
    }
    call->dx[0] = gx_tape_formula(call->tape, call->x->type, "dy, share: dy * share",
                                  GX_VIEWS(gx_view_as(call->dy, kept), gx_number(share)));
}

void gx_cum_sum_gradient(gx_backward *call)
{
    gx_cum_sum_params params = *(const gx_cum_sum_params *)call->params;
    params.reverse = !params.reverse;
    call->dx[0] =
        gx_tape_call(call->tape, "cum_sum", &params, sizeof params, call->y.type, &call->dy, 1);
}

/* How much each sample counts: its class's weight, or 1; and 0 if its label is ignored. */
static gx_view weigh_samples(const gx_backward *call, gx_view labels)
{
    const gx_loss_params *params = call->params;
    gx_tape *tape = call->tape;
    bool ignores = params->ignores && fabs((double)params->ignored_label) < 0x1p53;
    gx_view ignored = {GX_NONE, {GX_I64}, (double)params->ignored_label};
    gx_view weights = gx_number(1);
    if (call->count > 2) {
        gx_view known = labels;
        if (ignores) {
            known = gx_tape_formula(tape, labels.type,
                                    "k, ignored, first: where(k == ignored, first, k)",
                                    GX_VIEWS(labels, ignored, {GX_NONE, {GX_I64}, 0}));
        }
        weights = gx_tape_call(tape, "gather", &(gx_axis_params){0}, sizeof(gx_axis_params),
                               gx_retyped(labels.type, call->x[2].type.dtype),
                               GX_VIEWS(call->x[2], known));
    }
    if (!ignores && call->count <= 2) {
        return weights;
    }
    return gx_tape_formula(tape, gx_retyped(labels.type, GX_F32),
                           ignores ? "w, k, ignored: where(k == ignored, 0, w)"
                                   : "w, k, ignored: w",
                           GX_VIEWS(weights, labels, ignored));
}

void gx_cross_entropy_gradient(gx_backward *call)
{
    if (!gx_wants(call, 0)) {
        return;
    }
    gx_tape *tape = call->tape;
    gx_loss_reduction reduction = ((const gx_loss_params *)call->params)->reduction;
    gx_view scores = call->x[0];
    gx_tensor_type samples = gx_retyped(scores.type, GX_I64);
    gx_tensor_type classes = {
        GX_I64, scores.type.rank - 1, {scores.type.dims[1], 1, 1, 1, 1, 1, 1}};
    samples.dims[1] = 1;
    gx_view labels =
        gx_tape_formula(tape, samples, "k: k", GX_VIEWS(gx_view_as(call->x[1], samples)));
    gx_view weights = weigh_samples(call, labels);
    gx_view total = gx_number(reduction == GX_LOSS_MEAN ? (double)gx_tensor_elements(&samples) : 1);
    if (reduction == GX_LOSS_MEAN && weights.value != GX_NONE) {
        total = gx_tape_reduce(tape, weights, ~0U, false);
    }
    gx_view odds = gx_tape_call(tape, "softmax", &(gx_axis_params){1}, sizeof(gx_axis_params),
                                scores.type, &scores, 1);
    gx_view dy = reduction == GX_LOSS_NONE ? gx_view_as(call->dy, samples) : call->dy;
    call->dx[0] = gx_tape_formula(
        tape, scores.type,
        "p, k, class, dy, w, total: (p - where(k == class, 1, 0)) * where(w == 0, 0, dy * w / "
        "total)",
        GX_VIEWS(odds, labels, gx_tape_count_off(tape, classes), dy, weights, total));
}

void gx_squared_error_gradient(gx_backward *call)
{
    bool is_mean = ((const gx_loss_params *)call->params)->reduction == GX_LOSS_MEAN;
    gx_view slope = gx_number(2 / (is_mean ? (double)gx_tensor_elements(&call->x->type) : 1));
    for (uint32_t i = 0; i < 2; i++) {
        if (gx_wants(call, i)) {
            call->dx[i] = gx_tape_formula(call->tape, call->x[i].type,
                                          "a, b, dy, slope: (a - b) * (dy * slope)",
                                          GX_VIEWS(call->x[i], call->x[!i], call->dy, slope));
        }
    }
}
