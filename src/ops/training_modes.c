/* batch_normalization and dropout in a training step. */
#include "ops/training_modes.h"

#include "ops/batching.h"
#include "ops/gradients.h"
#include "ops/normalize.h"

#include <math.h>

/* What a batch norm's gradient needs of its forward pass. The vectors lie along axis 1 of x. */
typedef struct {
    gx_view moments;
    gx_view mean;
    gx_view inverse_deviation;
    gx_view factor;
    double count; /* of each channel's elements */
} batch_norm_notes;

/* One row of what channel_moments or channel_sums gives, as such a vector. */
static gx_view row_of(gx_tape *tape, gx_view pair, int64_t row, const gx_tensor_type *x)
{
    gx_tensor_type vector = {GX_F32, x->rank - 1, {x->dims[1], 1, 1, 1, 1, 1, 1}};
    return gx_view_as(gx_tape_slice(tape, pair, 0, row, 1), vector);
}

/* It reaches x, the scale and the bias. */
static void batch_norm_gradient(gx_backward *call)
{
    const batch_norm_notes *notes = call->params;
    gx_tape *tape = call->tape;
    gx_view x = call->x[0];
    gx_view dy = gx_view_as(call->dy, x.type);
    gx_view sums = gx_tape_call(tape, "channel_sums", NULL, 0, notes->moments.type,
                                GX_VIEWS(dy, x, notes->moments));
    gx_view plain = row_of(tape, sums, 0, &x.type);
    gx_view tilted = row_of(tape, sums, 1, &x.type);
    gx_view share = gx_number(1 / notes->count);
    if (gx_wants(call, 0)) {
        gx_view level =
            gx_tape_formula(tape, plain.type, "sum, share: sum * share", GX_VIEWS(plain, share));
        gx_view tilt = gx_tape_formula(tape, plain.type,
                                       "sum, inverse, share: sum * inverse * inverse * share",
                                       GX_VIEWS(tilted, notes->inverse_deviation, share));
        call->dx[0] = gx_tape_formula(
            tape, x.type,
            "dy, level, x, mean, tilt, factor: (dy - level - (x - mean) * tilt) * factor",
            GX_VIEWS(dy, level, x, notes->mean, tilt, notes->factor));
    }
    if (gx_wants(call, GX_BATCH_NORM_SCALE)) {
        call->dx[GX_BATCH_NORM_SCALE] = gx_tape_formula(
            tape, gx_retyped(plain.type, call->x[GX_BATCH_NORM_SCALE].type.dtype),
            "sum, inverse: sum * inverse", GX_VIEWS(tilted, notes->inverse_deviation));
    }
    if (gx_wants(call, GX_BATCH_NORM_BIAS)) {
        call->dx[GX_BATCH_NORM_BIAS] =
            gx_tape_formula(tape, gx_retyped(plain.type, call->x[GX_BATCH_NORM_BIAS].type.dtype),
                            "sum: sum", &plain, 1);
    }
}

static gx_status add_statistic(gx_tape *tape, gx_statistic statistic)
{
    GX_PUSH(tape->scratch, tape->statistics, statistic);
    return GX_OK;
}

/* Has a running statistic follow `factor` times the batch's, unless it is frozen or no weight. */
static void track(gx_tape *tape, gx_view running, gx_view own, double kept, double factor)
{
    const gx_node *holder = gx_tape_maker(tape, running);
    if (holder && holder->learning == GX_TRACKED) {
        gx_view share = gx_number((1 - kept) * factor * tape->statistic_share);
        gx_view addend =
            gx_tape_formula(tape, own.type, "own, share: own * share", GX_VIEWS(own, share));
        if (tape->status == GX_OK) {
            tape->status = add_statistic(tape, (gx_statistic){running.value, addend, kept});
        }
    }
}

/* As in PyTorch, the running variance is of the unbiased kind. */
void gx_train_batch_norm(gx_tape *tape, const gx_node *node, const gx_view *operands,
                         gx_batching batching, gx_view *results)
{
    (void)batching;
    gx_view x = operands[0];
    if (x.type.rank == 1) {
        x.type.dims[x.type.rank++] = 1;
    }
    const gx_batch_norm_params *params = node->params;
    batch_norm_notes notes = {
        .moments = gx_tape_call(tape, "channel_moments", NULL, 0,
                                (gx_tensor_type){GX_F32, 2, {2, x.type.dims[1]}}, &x, 1),
        .count = (double)x.type.dims[0] * (double)gx_tensor_span(&x.type, 2, x.type.rank),
    };
    notes.mean = row_of(tape, notes.moments, 0, &x.type);
    gx_tensor_type vector = notes.mean.type;
    gx_view variance = row_of(tape, notes.moments, 1, &x.type);
    notes.inverse_deviation = gx_tape_formula(tape, vector, "v, epsilon: 1 / sqrt(v + epsilon)",
                                              GX_VIEWS(variance, gx_number(params->epsilon)));
    notes.factor = gx_tape_formula(
        tape, vector, "scale, inverse: scale * inverse",
        GX_VIEWS(gx_view_as(operands[GX_BATCH_NORM_SCALE], vector), notes.inverse_deviation));
    track(tape, operands[GX_BATCH_NORM_MEAN], notes.mean, params->momentum, 1);
    track(tape, operands[GX_BATCH_NORM_VARIANCE], variance, params->momentum,
          notes.count / fmax(notes.count - 1, 1));
    results[0] = gx_tape_formula(
        tape, x.type, "x, mean, factor, bias: (x - mean) * factor + bias",
        GX_VIEWS(x, notes.mean, notes.factor, gx_view_as(operands[GX_BATCH_NORM_BIAS], vector)));
    gx_tape_set_rule(tape, results[0], batch_norm_gradient,
                     gx_tape_keep(tape, &notes, 1, sizeof notes),
                     GX_VIEWS(x, operands[GX_BATCH_NORM_SCALE], operands[GX_BATCH_NORM_BIAS]));
}

/* What all samples share gets one mask for each step. */
static gx_mask_params shape_mask(const gx_tensor_type *type, gx_batching batching)
{
    int64_t elements = gx_tensor_elements(type);
    gx_mask_params mask = {.outer = 1, .samples = 1, .inner = elements};
    mask.counter = batching.kind == GX_BATCH_SHARED ? GX_CLOCK_STEP : GX_CLOCK_SAMPLE;
    if (batching.kind == GX_BATCH_ROWS) {
        mask.outer = batching.outer;
        mask.samples = batching.samples;
        mask.inner = elements / (mask.outer * mask.samples);
    }
    return mask;
}

void gx_train_dropout(gx_tape *tape, const gx_node *node, const gx_view *operands,
                      gx_batching batching, gx_view *results)
{
    const gx_dropout_params *params = node->params;
    gx_view x = operands[0];
    gx_mask_params mask = shape_mask(&x.type, batching);
    mask.key = params->key;
    mask.dropped_below = (uint32_t)(params->ratio * 0x1p32);
    gx_view kept = gx_tape_call(tape, "random_mask", &mask, sizeof mask,
                                gx_retyped(x.type, GX_BOOL), GX_VIEWS(gx_tape_clock(tape)));
    results[0] = gx_tape_formula(tape, x.type, "kept, x, gain: where(kept, x * gain, 0)",
                                 GX_VIEWS(kept, x, gx_number(1 / (1 - params->ratio))));
    if (node->output_count > 1) {
        results[1] = kept;
    }
}
