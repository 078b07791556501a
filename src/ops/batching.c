/* Following the batch through each kernel. */
#include "ops/batching.h"

#include "ops/params.h"

#include <string.h>

int gx_batch_axis(const gx_tensor_type *type, gx_batching batching)
{
    int found = -1;
    int64_t before = 1;
    int64_t through_batch = batching.outer * batching.samples;
    for (int axis = 0; through_batch && axis < type->rank && type->dims[axis];
         before *= type->dims[axis++]) {
        bool holds = batching.outer % before == 0 && before * type->dims[axis] % through_batch == 0;
        if (holds && before == batching.outer) {
            return axis;
        }
        found = holds && found < 0 ? axis : found;
    }
    return found;
}

/* A rule gives the axis of the result that an operand's axis becomes, or else one of these. */
enum {
    LOST = -1,
    AVERAGED = -2,
    SUMMED = -3
};

typedef int axis_rule(const gx_kernel_request *request, uint32_t operand, int axis);

static int from_the_right(const gx_kernel_request *request, uint32_t operand, int axis)
{
    return axis + request->output.rank - request->inputs[operand].rank;
}

static int first_axis(const gx_kernel_request *request, uint32_t operand, int axis)
{
    (void)request;
    return operand == 0 && axis == 0 ? 0 : LOST;
}

static int through_matmul(const gx_kernel_request *request, uint32_t operand, int axis)
{
    int rank = request->inputs[operand].rank;
    bool is_summed = rank == 1 || axis == rank - 1 - (int)operand;
    bool other_is_vector = request->inputs[!operand].rank == 1;
    if (is_summed) {
        return LOST;
    }
    return other_is_vector ? axis - (operand == 1 && axis == rank - 1)
                           : from_the_right(request, operand, axis);
}

static int through_gemm(const gx_kernel_request *request, uint32_t operand, int axis)
{
    const gx_gemm_params *params = request->params;
    if (operand == 2) {
        return from_the_right(request, operand, axis);
    }
    int kept = operand == 0 ? params->transpose_a : !params->transpose_b;
    return axis == kept ? (int)operand : LOST;
}

static int through_linear(const gx_kernel_request *request, uint32_t operand, int axis)
{
    return operand == 0 && axis < request->output.rank - 1 ? axis : LOST;
}

/* For kernels whose params start with an axis that they work along. */
static int beside_axis(const gx_kernel_request *request, uint32_t operand, int axis)
{
    (void)operand;
    return axis == ((const gx_axis_params *)request->params)->axis ? LOST : axis;
}

static int before_axis(const gx_kernel_request *request, uint32_t operand, int axis)
{
    return operand == 0 && axis < ((const gx_layer_norm_params *)request->params)->axis ? axis
                                                                                        : LOST;
}

static int through_reduce(const gx_kernel_request *request, uint32_t operand, int axis)
{
    const gx_reduce_params *params = request->params;
    if (params->axes >> axis & 1) {
        return params->mean ? AVERAGED : SUMMED;
    }
    bool keeps_axes = request->output.rank == request->inputs[operand].rank;
    return keeps_axes ? axis : axis - __builtin_popcount(params->axes & ((1U << axis) - 1));
}

static int through_squared_error(const gx_kernel_request *request, uint32_t operand, int axis)
{
    (void)operand;
    (void)axis;
    return ((const gx_loss_params *)request->params)->reduction == GX_LOSS_MEAN ? AVERAGED : SUMMED;
}

static int through_cross_entropy(const gx_kernel_request *request, uint32_t operand, int axis)
{
    if (operand > 1 || (operand == 0 && axis == 1)) {
        return LOST;
    }
    if (((const gx_loss_params *)request->params)->reduction != GX_LOSS_NONE) {
        return through_squared_error(request, operand, axis);
    }
    return axis - (operand == 0 && axis > 0);
}

static int through_transpose(const gx_kernel_request *request, uint32_t operand, int axis)
{
    (void)operand;
    int moved = 0;
    while (((const gx_transpose_params *)request->params)->perm[moved] != axis) {
        moved++;
    }
    return moved;
}

static int through_slice(const gx_kernel_request *request, uint32_t operand, int axis)
{
    bool is_whole = request->output.dims[axis] == request->inputs[operand].dims[axis] &&
                    ((const gx_slice_params *)request->params)->steps[axis] == 1;
    return is_whole ? axis : LOST;
}

static int through_pad(const gx_kernel_request *request, uint32_t operand, int axis)
{
    bool is_whole = operand == 0 && request->output.dims[axis] == request->inputs->dims[axis] &&
                    ((const gx_pad_params *)request->params)->before[axis] == 0;
    return is_whole ? axis : LOST;
}

static int through_trilu(const gx_kernel_request *request, uint32_t operand, int axis)
{
    return axis < request->inputs[operand].rank - 2 ? axis : LOST;
}

static int through_gather(const gx_kernel_request *request, uint32_t operand, int axis)
{
    int along = ((const gx_axis_params *)request->params)->axis;
    if (operand == 1) {
        return along + axis;
    }
    return axis == along ? LOST : axis < along ? axis : from_the_right(request, operand, axis);
}

static int through_gather_elements(const gx_kernel_request *request, uint32_t operand, int axis)
{
    bool is_whole = request->inputs[0].dims[axis] == request->inputs[1].dims[axis];
    return operand == 1 ? axis : is_whole ? beside_axis(request, operand, axis) : LOST;
}

static int through_gather_nd(const gx_kernel_request *request, uint32_t operand, int axis)
{
    int limit = operand == 0 ? ((const gx_gather_nd_params *)request->params)->batch_rank
                             : request->inputs[1].rank - 1;
    return axis < limit ? axis : LOST;
}

static const struct {
    const char *kernel;
    axis_rule *rule;
} rules[] = {
    {"formula", from_the_right},
    {"matmul", through_matmul},
    {"gemm", through_gemm},
    {"linear", through_linear},
    {"conv", first_axis},
    {"max_pool", first_axis},
    {"average_pool", first_axis},
    {"global_average_pool", first_axis},
    {"lrn", first_axis},
    {"softmax", beside_axis},
    {"log_softmax", beside_axis},
    {"cum_sum", beside_axis},
    {"concat", beside_axis},
    {"layer_normalization", before_axis},
    {"inverse_deviation", before_axis},
    {"reduce", through_reduce},
    {"softmax_cross_entropy_loss", through_cross_entropy},
    {"mean_squared_error", through_squared_error},
    {"transpose", through_transpose},
    {"slice", through_slice},
    {"pad", through_pad},
    {"trilu", through_trilu},
    {"gather", through_gather},
    {"gather_elements", through_gather_elements},
    {"gather_nd", through_gather_nd},
};

static int move_axis(const gx_kernel_request *request, uint32_t operand, int axis)
{
    for (size_t i = 0; axis >= 0 && i < GX_COUNT_OF(rules); i++) {
        if (strcmp(rules[i].kernel, request->op) == 0) {
            return rules[i].rule(request, operand, axis);
        }
    }
    return LOST;
}

static bool runs(const gx_batch_trail *trail, const char *kernel)
{
    return strcmp(trail->request->op, kernel) == 0;
}

/* What one operand that has the batch makes of the result, and along which axis. */
static gx_batching follow_rows(const gx_batch_trail *trail, uint32_t operand, int *moved)
{
    const gx_kernel_request *request = trail->request;
    gx_batching own = trail->operands[operand];
    int axis = gx_batch_axis(&request->inputs[operand], own);
    *moved = move_axis(request, operand, axis);
    if (*moved < 0) {
        return (gx_batching){*moved == AVERAGED ? GX_BATCH_MEAN
                             : *moved == SUMMED ? GX_BATCH_SUM
                                                : GX_BATCH_LOST};
    }
    own.outer = own.outer / gx_tensor_span(&request->inputs[operand], 0, axis) *
                gx_tensor_span(&request->output, 0, *moved);
    return gx_tensor_elements(&request->output) ? own : (gx_batching){GX_BATCH_LOST};
}

/* An operand without the batch must not have an axis that lines up with it, unless it is spread. */
static void find_spread(gx_batch_trail *trail, uint32_t operand, int moved)
{
    const gx_tensor_type *type = &trail->request->inputs[operand];
    for (int axis = 0; axis < type->rank; axis++) {
        if (type->dims[axis] == 1 || move_axis(trail->request, operand, axis) != moved) {
            continue;
        }
        if (moved < 0 || trail->operands[operand].kind != GX_BATCH_SHARED) {
            trail->result.kind = GX_BATCH_LOST;
        }
        trail->spread_axes[operand] = axis;
    }
}

static bool is_total(gx_batch_kind kind)
{
    return kind == GX_BATCH_MEAN || kind == GX_BATCH_SUM;
}

/* The kind of a term of two others, or GX_BATCH_LOST unless it is the same kind of total. */
static gx_batch_kind combine(gx_term_kind term, gx_batch_kind a, gx_batch_kind b)
{
    gx_batch_kind either = a == GX_BATCH_SHARED ? b : a;
    bool has_shared = a == GX_BATCH_SHARED || b == GX_BATCH_SHARED;
    bool is_linear = term == GX_TERM_ADD || term == GX_TERM_SUB
                         ? a == b || (has_shared && either == GX_BATCH_MEAN)
                     : term == GX_TERM_MUL
                         ? has_shared
                         : b == GX_BATCH_SHARED && (term == GX_TERM_DIV || term == GX_TERM_NEG);
    return is_linear || either == GX_BATCH_SHARED ? either : GX_BATCH_LOST;
}

/* Totals over the batch can be added to and scaled, as several losses are into one. */
static gx_batch_kind follow_totals(const gx_batch_trail *trail)
{
    if (runs(trail, "reduce")) {
        return trail->operands->kind;
    }
    if (!runs(trail, "formula")) {
        return GX_BATCH_LOST;
    }
    const gx_formula *formula = trail->request->params;
    gx_batch_kind kinds[GX_FORMULA_MOST_TERMS] = {GX_BATCH_SHARED};
    for (uint32_t id = 0; id < formula->count; id++) {
        const gx_term *term = &formula->terms[id];
        gx_batch_kind of[3] = {GX_BATCH_SHARED, GX_BATCH_SHARED, GX_BATCH_SHARED};
        for (uint32_t i = 0; i < gx_term_arity(term->kind); i++) {
            of[i] = kinds[term->arguments[i]];
        }
        bool widens = term->kind == GX_TERM_CAST && gx_dtype_is_float(term->dtype);
        kinds[id] = term->kind == GX_TERM_OPERAND ? trail->operands[term->operand].kind
                    : widens                      ? of[0]
                    : of[2] == GX_BATCH_SHARED    ? combine(term->kind, of[0], of[1])
                                                  : GX_BATCH_LOST;
    }
    return kinds[formula->count - 1];
}

/* A mean of integers is rounded. One over some of the labels, or weighted ones, has a divisor that
 * differs from one part of the batch to the next. */
static bool is_uneven_mean(const gx_batch_trail *trail)
{
    const gx_kernel_request *request = trail->request;
    bool is_loss = runs(trail, "softmax_cross_entropy_loss");
    return trail->result.kind == GX_BATCH_MEAN &&
           (!gx_dtype_is_float(request->output.dtype) ||
            (is_loss &&
             (request->input_count > 2 || ((const gx_loss_params *)request->params)->ignores)));
}

void gx_follow_batch(gx_batch_trail *trail)
{
    uint32_t count = trail->request->input_count;
    trail->result = runs(trail, "reshape") ? trail->operands[0] : (gx_batching){GX_BATCH_SHARED};
    bool has_rows = false;
    bool has_totals = false;
    int moved = LOST;
    for (uint32_t i = 0; !runs(trail, "reshape") && i < count; i++) {
        gx_batch_kind kind = trail->operands[i].kind;
        gx_batching own =
            kind == GX_BATCH_ROWS ? follow_rows(trail, i, &moved) : trail->operands[i];
        if (own.kind == GX_BATCH_LOST ||
            (kind == GX_BATCH_ROWS && has_rows &&
             (own.kind != trail->result.kind || own.outer != trail->result.outer))) {
            trail->result = (gx_batching){GX_BATCH_LOST};
            return;
        }
        trail->result = kind == GX_BATCH_ROWS ? own : trail->result;
        has_rows |= kind == GX_BATCH_ROWS;
        has_totals |= is_total(kind);
    }
    for (uint32_t i = 0; has_rows && i < count; i++) {
        if (trail->operands[i].kind != GX_BATCH_ROWS) {
            find_spread(trail, i, moved);
        }
    }
    trail->mixes = has_rows && (has_totals || is_uneven_mean(trail));
    if (has_totals && !has_rows) {
        gx_batch_kind kind = follow_totals(trail);
        trail->mixes = kind == GX_BATCH_LOST;
        trail->result.kind = trail->mixes ? GX_BATCH_MEAN : kind;
    }
    if (trail->result.kind == GX_BATCH_ROWS &&
        gx_batch_axis(&trail->request->output, trail->result) < 0) {
        trail->result.kind = GX_BATCH_LOST;
    }
}
