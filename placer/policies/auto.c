/* auto: the best of the other policies, by simulation. */
#include "placer/search.h"

/* Follows the hand placement, which the search has set aside, so that auto never loses to it. */
static gx_status copy_hand_placement(gx_proposal *proposal, void *context)
{
    const gx_placement *hand = context;
    for (uint32_t i = 0; i < proposal->problem->graph->compute_count; i++) {
        proposal->placement.order[i] = hand->order[i];
        gx_proposal_assign(proposal, hand->order[i], hand->devices[hand->order[i]]);
    }
    return GX_OK;
}

/* A hand placement that cannot be used here is simply not a candidate. */
static gx_status try_hand_placement(gx_search *search)
{
    gx_arena *arena = gx_arena_new();
    gx_problem by_hand;
    gx_schedule *manual = NULL;
    gx_status status = gx_problem_new(arena, search->problem->graph, search->problem->machine,
                                      search->options, true, &by_hand, NULL);
    if (status == GX_OK) {
        status = gx_search_run(&by_hand, &gx_policy_manual, search->options, &manual, NULL);
    }
    if (status == GX_OK) {
        status = gx_search_try(search, copy_hand_placement, &manual->placement);
    }
    gx_schedule_free(manual);
    gx_arena_free(arena);
    return status == GX_NO_MEMORY ? status : GX_OK;
}

static gx_status propose(gx_search *search)
{
    const gx_place_options *options = search->options;
    for (size_t i = 0; i < gx_policy_count; i++) {
        const gx_policy *policy = gx_policies[i];
        if (options->progress) {
            options->progress(options->progress_context, "placing", (unsigned)i,
                              (unsigned)gx_policy_count);
        }
        if (policy == &gx_policy_auto) {
            continue;
        }
        if (policy != &gx_policy_manual) {
            GX_TRY(policy->propose(search));
        } else if (gx_graph_first_hand_placed(search->problem->graph)) {
            GX_TRY(search->problem->keeps_hand ? policy->propose(search)
                                               : try_hand_placement(search));
        }
    }
    return GX_OK;
}

const gx_policy gx_policy_auto = {"auto", "the best of the others, by simulation (the default)",
                                  propose};
