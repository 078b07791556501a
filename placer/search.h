/* What a policy works with. It proposes placements; the search lowers and simulates each, and keeps
 * the best that fits. A policy may estimate as it likes, since every reported time comes from here.
 */
#ifndef GX_PLACER_SEARCH_H
#define GX_PLACER_SEARCH_H

#include "placer/problem.h"

typedef struct gx_search gx_search;

typedef struct {
    const char *name;
    const char *summary;
    gx_status (*propose)(gx_search *search);
} gx_policy;

struct gx_search {
    const gx_problem *problem;
    const gx_place_options *options;
    gx_error **error;

    gx_schedule *best; /* faster wins, then fewer devices, then fewer bytes copied, then earlier */
    gx_schedule *nearest; /* while nothing fits: what came closest */
    gx_error *unroutable; /* the first proposal that needed a route that the machine lacks */
    int64_t last_shortfall_bytes[GX_MAX_DEVICES]; /* of the latest proposal */
};

/* The registry, in the order that `compare` shows it. */
extern const gx_policy *const gx_policies[];
extern const size_t gx_policy_count;
extern const gx_policy gx_policy_auto;
extern const gx_policy gx_policy_manual;

/* Finds a policy by name, or fails with a near miss. */
gx_status gx_policy_find(const char *name, const gx_policy **policy, gx_error **error);

/* Runs a policy to the end, and gives its best plan, verified and explained. */
gx_status gx_search_run(const gx_problem *problem, const gx_policy *policy,
                        const gx_place_options *options, gx_schedule **schedule, gx_error **error);

/* A placement being made. Its arena lasts until the proposal has been tried. */
typedef struct {
    gx_arena *scratch;
    const gx_problem *problem;
    gx_placement placement;
    uint32_t *group_devices;
    gx_error **error;
} gx_proposal;

/* Must assign every node that runs. The order starts as the graph's, and keeps to any hand order.
 */
typedef gx_status gx_proposer(gx_proposal *proposal, void *context);

/* Has `proposer` make one placement, and tries it. */
gx_status gx_search_try(gx_search *search, gx_proposer *proposer, void *context);

/* Whether the node can go there, given where its group has gone. */
bool gx_proposal_allows(const gx_proposal *proposal, uint32_t node, uint32_t device);

/* Puts the node on `wanted`, or if that is not allowed, on the allowed device nearest to it. */
void gx_proposal_assign(gx_proposal *proposal, uint32_t node, uint32_t wanted);

/* Lists the devices that can run some node: the GPUs, and then the CPU devices. */
typedef struct {
    uint32_t items[GX_MAX_DEVICES];
    uint32_t count;
    uint32_t gpu_count;
} gx_device_list;

gx_device_list gx_usable_devices(const gx_problem *problem);

#endif
