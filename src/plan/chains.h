/* A chain is a run of ops on one GPU that the host issues as one CUDA Graph. Only its first op
 * has a wait that its queue has not made before, and only its last is waited for, so replaying it
 * delays nothing. */
#ifndef GX_PLAN_CHAINS_H
#define GX_PLAN_CHAINS_H

#include "plan/plan.h"

/* Makes the chains as long as they can be, if the machine replays any. Call it again if the waits
 * or the lags change. */
gx_status gx_find_chains(gx_plan *plan);

#endif
