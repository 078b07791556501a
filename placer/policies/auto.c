/* auto: the other policies, and then a search for better. */
#include "placer/bounds.h"
#include "placer/search/portfolio.h"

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
    gx_place_options options = *search->options;
    options.explain_count = 0;
    gx_status status = gx_problem_new(arena, search->problem->graph, search->problem->machine,
                                      &options, true, &by_hand, NULL);
    if (status == GX_OK) {
        status = gx_search_run(&by_hand, &gx_policy_manual, &options, &manual, NULL, NULL);
    }
    if (status == GX_OK) {
        status = gx_search_try(search, copy_hand_placement, &manual->placement);
    }
    gx_schedule_free(manual);
    gx_arena_free(arena);
    return status == GX_NO_MEMORY || status == GX_CANCELLED ? status : GX_OK;
}

static gx_status try_other_policies(gx_search *search)
{
    for (size_t i = 0; i < gx_policy_count; i++) {
        const gx_policy *policy = gx_policies[i];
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

static void report(const gx_search *search, const char *stage, unsigned done)
{
    enum {
        STAGES = 3
    };
    if (search->options->progress) {
        search->options->progress(search->options->progress_context, stage, done, STAGES);
    }
}

/* A baseline that is tried first wins ties. But a pipeline or a very large plan takes long to make,
 * so there the seeds go first, and the baselines that are sure to be slower are never made. */
static gx_status propose(gx_search *search)
{
    const gx_model *model = search->model;
    if (!model->is_countable || model->task_count == 0 || search->no_fit_proof) {
        return try_other_policies(search);
    }
    if (gx_users_graph(search->problem->graph)->module_mode) {
        GX_TRY(gx_propose_module_runs(search));
        return search->best ? GX_OK : try_other_policies(search);
    }
    gx_portfolio portfolio = gx_portfolio_new(search);
    gx_status (*seed)(gx_portfolio *) =
        search->problem->for_throughput ? gx_portfolio_slice : gx_seed_for_latency;
    bool is_slow_to_plan =
        search->problem->for_throughput || model->task_count > GX_MOST_TASKS_TO_ANNEAL;
    bool seeds_first = is_slow_to_plan && gx_work_bound_ns(model, 1) > gx_near_ns(search->bound_ns);
    report(search, "placing", 0);
    GX_TRY(seeds_first ? seed(&portfolio) : GX_OK);
    GX_TRY(try_other_policies(search));
    GX_TRY(seeds_first ? GX_OK : seed(&portfolio));
    report(search, "searching", 1);
    GX_TRY(search->problem->for_throughput ? gx_search_for_throughput(&portfolio)
                                           : gx_search_for_latency(&portfolio));
    report(search, "breaking ties", 2);
    return gx_break_ties(&portfolio);
}

const gx_policy gx_policy_auto = {"auto", "the best that a search finds (the default)", propose};
