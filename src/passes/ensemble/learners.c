/* The weights that steps change: where each is kept, and the sum of what each replica adds to it.
 */
#include "passes/ensemble/assembler.h"

#include "base/numbers.h"

/* A weight is at home with its first reader. A statistic, which nothing reads, is where it is
 * taken. */
static gx_status house_learner(gx_assembler *state, gx_learner *learner, const gx_node *host)
{
    const gx_formation *formation = state->formation;
    const gx_graph *pass = state->ensemble->pass.graph;
    const gx_node *weight = &pass->nodes.items[learner->node];
    GX_ALLOC(state->scratch, learner->values, formation->replicas);
    GX_ALLOC(state->scratch, learner->devices, formation->replicas);
    GX_ALLOC(state->scratch, learner->sums, formation->replicas);
    for (uint32_t replica = 0; replica < formation->replicas; replica++) {
        uint32_t home = learner->devices[replica] = gx_device_of(state, replica, host);
        learner->sums[replica].value = GX_NONE;
        if (replica && gx_shares_weights(formation)) {
            learner->values[replica] = learner->values[0];
            continue;
        }
        if (formation->exchange == GX_EXCHANGE_HOST) {
            home = state->machine->devices.items[formation->width ? *formation->team : home]
                       .nearest_cpu;
            home = home == GX_NONE ? learner->devices[replica] : home;
        }
        GX_TRY(gx_seat_source(state, weight->name, GX_ROLE_WEIGHT,
                              gx_new_seat(GX_DUTY_DATA, replica, home),
                              *pass->values.items[weight->first_output].type, learner->node,
                              &learner->values[replica]));
    }
    return GX_OK;
}

static const gx_node *find_host(const gx_assembler *state, const gx_contribution *contribution)
{
    const gx_graph *pass = state->ensemble->pass.graph;
    const gx_value *weight =
        &pass->values.items[pass->nodes.items[contribution->weight].first_output];
    const gx_value *addend = &pass->values.items[pass->outputs.items[contribution->output].value];
    return &pass->nodes.items[weight->reader_count ? weight->readers[0] : addend->producer];
}

gx_status gx_find_learners(gx_assembler *state)
{
    const gx_pass_graph *pass = &state->ensemble->pass;
    const gx_graph *program = state->ensemble->program;
    GX_KEEP(state->learner_ids, gx_arena_no_ids(state->scratch, pass->graph->nodes.count));
    for (uint32_t i = 0; i < pass->contributions.count; i++) {
        const gx_contribution *contribution = &pass->contributions.items[i];
        uint32_t *id = &state->learner_ids[contribution->weight];
        if (*id == GX_NONE) {
            uint32_t origin = pass->graph->nodes.items[contribution->weight].origin;
            gx_learner added = {contribution->weight, .kept = 1,
                                .is_opaque = state->graph->source->nodes.items[origin].role ==
                                             GX_ROLE_COMPUTE};
            GX_TRY(house_learner(state, &added, find_host(state, contribution)));
            *id = state->learners.count;
            GX_PUSH(state->scratch, state->learners, added);
        }
        gx_learner *learner = &state->learners.items[*id];
        uint32_t addend = program->outputs.items[contribution->output].value;
        learner->last = (uint32_t)gx_max(learner->last, program->values.items[addend].producer);
        learner->kept -= 1 - contribution->kept;
    }
    return GX_OK;
}

gx_status gx_accumulate(gx_assembler *state, const gx_contribution *contribution, uint32_t replica,
                        uint32_t micro_batch, uint32_t value)
{
    const gx_learner *learner = &state->learners.items[state->learner_ids[contribution->weight]];
    gx_view *sum = &learner->sums[replica];
    gx_view addend = gx_whole_view(state, value);
    gx_post post = {state->ensemble->pass.graph->nodes.items[learner->node].name, "accumulate",
                    learner->node,
                    gx_new_seat(GX_DUTY_ACCUMULATE, replica, learner->devices[replica])};
    post.seat.micro_batch = micro_batch;
    post.seat.is_free = learner->is_opaque;
    if (sum->value != GX_NONE) {
        return gx_seat_formula(state, post, sum->type, "sum, more: sum + more",
                               GX_VIEWS(*sum, gx_view_as(addend, sum->type)), sum);
    }
    /* A gradient can be a weight itself, whose update might come first. */
    *sum = addend;
    return gx_home_of(state->graph, addend.value) == GX_NONE
               ? GX_OK
               : gx_seat_copy(state, post, addend, sum);
}
