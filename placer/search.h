/* What a policy works with. It proposes placements; the search lowers and simulates each, and keeps
 * the best that fits. A policy may estimate as it likes, since every reported time comes from here.
 */
#ifndef GX_PLACER_SEARCH_H
#define GX_PLACER_SEARCH_H

#include "machine/device_set.h"
#include "placer/model/layout.h"
#include "placer/search/pace.h"

typedef struct gx_search gx_search;

typedef struct {
    const char *name;
    const char *summary;
    gx_status (*propose)(gx_search *search);
} gx_policy;

/* Faster wins, then fewer devices, then fewer bytes copied. */
typedef struct {
    int64_t step_ns; /* GX_NEVER or more where there is no plan */
    uint32_t device_count;
    int64_t copied_bytes;
} gx_score;

#define GX_NO_SCORE ((gx_score){INT64_MAX, 0, 0})

static inline bool gx_score_beats(gx_score a, gx_score b)
{
    if (a.step_ns != b.step_ns) {
        return a.step_ns < b.step_ns;
    }
    return a.device_count != b.device_count ? a.device_count < b.device_count
                                            : a.copied_bytes < b.copied_bytes;
}

/* The longest time that is within 1% of `ns`. */
static inline int64_t gx_near_ns(int64_t ns)
{
    return ns < GX_SATURATED ? ns + ns / 100 : ns;
}

/* The fastest plan on some number of devices. */
typedef struct {
    int64_t step_ns;
    gx_device_set devices; /* empty while there is none */
} gx_record;

struct gx_search {
    gx_arena *arena;
    const gx_problem *problem;
    const gx_model *model;
    const gx_place_options *options;
    gx_watcher *watcher;
    uint32_t *graph_order;
    gx_error **error;

    gx_schedule *best; /* of equals, the earliest */
    gx_score best_score;
    gx_record *records;   /* by the number of devices */
    gx_schedule *nearest; /* while nothing fits: what came closest */
    gx_error *unroutable; /* the first proposal that needed a route that the machine lacks */

    /* Of the latest proposal. One that could not matter is not simulated, and has no score. */
    gx_score last_score;
    int64_t last_work; /* about what simulating it took */
    int64_t last_shortfall_bytes[GX_MAX_DEVICES];

    /* What is proved. A policy may add to it. */
    int64_t bound_ns;
    const char *no_fit_proof;
};

/* The registry, in the order that `compare` shows it. */
extern const gx_policy *const gx_policies[];
extern const size_t gx_policy_count;
extern const gx_policy gx_policy_auto;
extern const gx_policy gx_policy_manual;

/* From policies/modules.c. */
gx_status gx_propose_module_runs(gx_search *search);

/* From place.c: reads the caller's options, and checks them. `graph` may be NULL. */
gx_status gx_read_place_options(const gx_graph *graph, const gx_place_options *given,
                                gx_place_options *options, gx_error **error);

/* Finds a policy by name, or fails with a near miss. */
gx_status gx_policy_find(const char *name, const gx_policy **policy, gx_error **error);

typedef struct {
    bool binds; /* some placement might not fit */
    bool no_fit_is_proved;
} gx_memory_findings;

/* Runs a policy to the end, and gives its best plan, verified and explained. `memory`, which may be
 * NULL, is set even after a failure. */
gx_status gx_search_run(const gx_problem *problem, const gx_policy *policy,
                        const gx_place_options *options, gx_schedule **schedule,
                        gx_memory_findings *memory, gx_error **error);

/* Whether the bound is met, or the caller has had enough. */
bool gx_search_is_over(gx_search *search);

/* A budget of `work` at normal effort. */
gx_pace gx_search_pace(const gx_search *search, int64_t work);

/* A placement being made. Its arena lasts until the proposal has been tried. */
typedef struct {
    gx_arena *scratch;
    const gx_problem *problem;
    const gx_device_list *devices; /* the usable ones */
    gx_placement placement;
    uint32_t *group_devices;
    bool learns_from_shortfall; /* so it is lowered even where it is sure to be slow */
    gx_error **error;
} gx_proposal;

/* Must assign every node that runs. The order starts as the graph's, and keeps to any hand order.
 */
typedef gx_status gx_proposer(gx_proposal *proposal, void *context);

/* Has `proposer` make one placement, and tries it. */
gx_status gx_search_try(gx_search *search, gx_proposer *proposer, void *context);

gx_status gx_search_try_layout(gx_search *search, const gx_layout *layout);

/* About the work that trying one takes. */
int64_t gx_search_trial_work(const gx_search *search);

/* Whether the node can go there, given where its group has gone. */
bool gx_proposal_allows(const gx_proposal *proposal, uint32_t node, uint32_t device);

/* Puts the node on `wanted`, or if that is not allowed, on the allowed device nearest to it. */
void gx_proposal_assign(gx_proposal *proposal, uint32_t node, uint32_t wanted);

#endif
