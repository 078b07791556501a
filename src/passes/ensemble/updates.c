/* The optimizers, as formulas whose results take the place of a weight and of its state. */
#include "passes/ensemble/assembler.h"

#include "ops/tape.h"

typedef struct {
    gx_assembler *assembler;
    const gx_training *training;
    gx_post post;
    gx_view weight;
    gx_view gradient;
} update;

/* A formula whose result replaces `target`, which is its first view. */
static gx_status replace(const update *state, const char *suffix, const char *text,
                         const gx_view *views, uint32_t count, gx_view *result)
{
    gx_post post = state->post;
    post.suffix = suffix;
    post.seat.replaces = views->value;
    return gx_seat_formula(state->assembler, post, views->type, text, views, count, result);
}

static gx_status add_moment(const update *state, gx_duty duty, const char *suffix, gx_view *moment)
{
    gx_seat seat = gx_new_seat(duty, state->post.seat.replica, state->post.seat.device);
    const char *name;
    GX_KEEP(name,
            gx_arena_format(state->assembler->graph->arena, "%s/%s", state->post.stem, suffix));
    *moment = (gx_view){.type = gx_retyped(state->weight.type, GX_F32)};
    return gx_seat_source(state->assembler, name, GX_ROLE_WEIGHT, seat, moment->type,
                          state->post.owner, &moment->value);
}

static gx_status find_scalar(gx_assembler *state, gx_duty duty, const char *name, uint32_t *value)
{
    return *value != GX_NONE
               ? GX_OK
               : gx_seat_source(state, name, GX_ROLE_INPUT, gx_new_seat(duty, 0, GX_NONE),
                                (gx_tensor_type){GX_F32}, GX_NONE, value);
}

/* The weight is read only if it decays, which saves a pass over it. */
static gx_status follow_gradient(const update *state, gx_view *moment, double kept, double share,
                                 bool is_squared)
{
    static const char *const texts[2][2] = {
        {"m, kept, share, g, w, decay: m * kept + g * share",
         "m, kept, share, g, w, decay: m * kept + (g + w * decay) * share"},
        {"m, kept, share, g, w, decay: m * kept + g * g * share",
         "m, kept, share, g, w, decay: m * kept + (g + w * decay) * (g + w * decay) * share"}};
    double decay =
        state->training->optimizer == GX_OPTIMIZER_ADAMW ? 0 : state->training->weight_decay;
    return replace(state, is_squared ? "update_variance" : "update_momentum",
                   texts[is_squared][decay > 0],
                   GX_VIEWS(*moment, gx_number(kept), gx_number(share), state->gradient,
                            state->weight, gx_number(decay)),
                   moment);
}

static gx_status apply_momentum(const update *state, gx_view *result)
{
    gx_view velocity;
    GX_TRY(add_moment(state, GX_DUTY_FIRST_MOMENT, "momentum", &velocity));
    GX_TRY(follow_gradient(state, &velocity, state->training->momentum, 1, false));
    return replace(state, "update", "w, v, rate: w - v * rate",
                   GX_VIEWS(state->weight, velocity, gx_number(state->training->learning_rate)),
                   result);
}

static gx_status apply_adam(const update *state, gx_view *result)
{
    gx_assembler *assembler = state->assembler;
    const gx_training *training = state->training;
    gx_view mean;
    gx_view variance;
    GX_TRY(find_scalar(assembler, GX_DUTY_STEP_SIZE, "train/step_size", &assembler->step_size));
    GX_TRY(find_scalar(assembler, GX_DUTY_CORRECTION, "train/correction", &assembler->correction));
    GX_TRY(add_moment(state, GX_DUTY_FIRST_MOMENT, "momentum", &mean));
    GX_TRY(add_moment(state, GX_DUTY_SECOND_MOMENT, "variance", &variance));
    GX_TRY(follow_gradient(state, &mean, training->momentum, 1 - training->momentum, false));
    GX_TRY(follow_gradient(state, &variance, training->beta2, 1 - training->beta2, true));
    double lost = training->optimizer == GX_OPTIMIZER_ADAMW
                      ? training->learning_rate * training->weight_decay
                      : 0;
    return replace(state, "update",
                   "w, lost, size, m, v, correction, epsilon: w - w * lost - size * m / (sqrt(v) * "
                   "correction + epsilon)",
                   GX_VIEWS(state->weight, gx_number(lost),
                            gx_whole_view(assembler, assembler->step_size), mean, variance,
                            gx_whole_view(assembler, assembler->correction),
                            gx_number(training->epsilon)),
                   result);
}

gx_status gx_update(gx_assembler *state, const gx_learner *learner, uint32_t replica,
                    gx_view gradient)
{
    const gx_node *node = &state->ensemble->pass.graph->nodes.items[learner->node];
    const gx_training *training = state->graph->training;
    gx_view weight = gx_whole_view(state, learner->values[replica]);
    gx_seat seat = gx_new_seat(GX_DUTY_UPDATE, replica, gx_home_of(state->graph, weight.value));
    seat.is_free = learner->is_opaque && state->formation->exchange != GX_EXCHANGE_HOST;
    update own = {state,
                  training,
                  {node->name, NULL, learner->node, seat},
                  weight,
                  gx_view_as(gradient, weight.type)};
    gx_view result;
    if (node->learning == GX_TRACKED) {
        return replace(&own, "update", "w, kept, addend: w * kept + addend",
                       GX_VIEWS(weight, gx_number(learner->kept), own.gradient), &result);
    }
    if (training->optimizer == GX_OPTIMIZER_SGD) {
        return replace(&own, "update",
                       training->weight_decay > 0 ? "w, g, decay, rate: w - (g + w * decay) * rate"
                                                  : "w, g, decay, rate: w - g * rate",
                       GX_VIEWS(weight, own.gradient, gx_number(training->weight_decay),
                                gx_number(training->learning_rate)),
                       &result);
    }
    return training->optimizer == GX_OPTIMIZER_MOMENTUM ? apply_momentum(&own, &result)
                                                        : apply_adam(&own, &result);
}
