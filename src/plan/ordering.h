/* Whether a plan's queues and waits put one step before another, within an iteration. For the
 * verifier. */
#ifndef GX_PLAN_ORDERING_H
#define GX_PLAN_ORDERING_H

#include "plan/plan.h"

/* That step `first` is done before step `then` starts. */
typedef struct {
    uint32_t first;
    uint32_t then;
} gx_claim;

/* Sets `*unproved` to a claim that does not hold, or to NULL. Shuffles `claims`. The plan's waits
 * must point backwards. */
gx_status gx_prove_claims(gx_arena *scratch, const gx_plan *plan, gx_claim *claims, uint32_t count,
                          const gx_claim **unproved);

#endif
