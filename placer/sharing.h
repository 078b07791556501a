/* How copies in flight share links: each takes only its own rate, and where those rates add up to
 * more than a link has, the link is split evenly among the copies that could use more (max-min
 * fairness). */
#ifndef GX_PLACER_SHARING_H
#define GX_PLACER_SHARING_H

#include "machine/machine.h"

typedef struct {
    uint32_t step;
    const gx_route *route;
    double bytes_left;
    double bytes_per_ns;
} gx_flow;

typedef struct {
    const gx_machine *machine;
    GX_VECTOR(gx_flow) flows;
    int64_t now_ns; /* when `bytes_left` was true */
    bool rates_stale;
    double *spare; /* for each link, while rates are worked out */
    uint32_t *takers;
} gx_traffic;

gx_status gx_traffic_new(gx_arena *arena, const gx_machine *machine, gx_traffic *traffic);

/* Starts a copy at the traffic's present time. */
gx_status gx_traffic_add(gx_arena *arena, gx_traffic *traffic, uint32_t step, const gx_route *route,
                         int64_t bytes);

/* When the next copy ends if none starts before; INT64_MAX if there is none. */
int64_t gx_traffic_next_ns(gx_traffic *traffic);

/* Moves on to a time no later than that, and appends the steps whose copies end to `ended`. */
gx_status gx_traffic_advance(gx_arena *arena, gx_traffic *traffic, int64_t now_ns, gx_ids *ended);

#endif
