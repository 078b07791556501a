/* A running estimate of each device's memory, for policies that look at it while they place: the
 * weights so far, plus the largest set of values that one op needs at once. */
#ifndef GX_PLACER_BUDGET_H
#define GX_PLACER_BUDGET_H

#include "placer/search.h"

typedef struct {
    const gx_graph *graph;
    uint32_t device_count;
    int64_t limit_bytes[GX_MAX_DEVICES];
    int64_t weight_bytes[GX_MAX_DEVICES];
    int64_t working_bytes[GX_MAX_DEVICES];
    bool *holds;  /* for each value and device: whether it is a weight that is there already */
    bool overrun; /* some node went where it did not fit */
} gx_budget;

bool gx_budget_fits(const gx_budget *budget, uint32_t node, uint32_t device);
void gx_budget_take(gx_budget *budget, uint32_t node, uint32_t device);

typedef gx_status gx_budgeted_proposer(gx_proposal *proposal, gx_budget *budget);

/* Tries the proposer. Where the estimate proves too low, tries again with less room on those
 * devices. */
gx_status gx_search_try_budgeted(gx_search *search, gx_budgeted_proposer *proposer);

#endif
