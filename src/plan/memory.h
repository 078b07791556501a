/* Arena planning: the last stage of lowering. */
#ifndef GX_PLAN_MEMORY_H
#define GX_PLAN_MEMORY_H

#include "plan/plan.h"

/* Gives every buffer its offset, and fills in plan->memory. Two buffers share bytes only where the
 * plan's own ordering keeps their uses apart. If that does not fit a device, waits are added so
 * that more can. */
gx_status gx_plan_memory(gx_arena *scratch, gx_plan *plan);

#endif
