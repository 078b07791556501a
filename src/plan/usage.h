/* What a plan asks of its machine's links and memory during one iteration. */
#ifndef GX_PLAN_USAGE_H
#define GX_PLAN_USAGE_H

#include "plan/results.h"

typedef struct {
    int64_t bytes;
    uint32_t copies;
    double share; /* of what the link could carry in a predicted step */
} gx_link_load;

/* One for each of the machine's directed links. */
gx_status gx_find_link_loads(gx_arena *arena, const gx_schedule *schedule, gx_link_load **loads);

/* From `at_ns` until the next level, values that come and go take `bytes`. */
typedef struct {
    int64_t at_ns;
    int64_t bytes;
} gx_memory_level;

typedef GX_VECTOR(gx_memory_level) gx_memory_curve;

/* One curve for each device, by the predicted times of one iteration. A value counts from its
 * writer's start to its last reader's end. Resident buffers are left out. */
gx_status gx_find_memory_curves(gx_arena *arena, const gx_schedule *schedule,
                                gx_memory_curve **curves);

#endif
