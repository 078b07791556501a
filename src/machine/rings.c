/* What a ring of devices can carry. */
#include "machine/rings.h"

#include <math.h>

bool gx_is_ring_of_gpus(const gx_machine *machine, const uint32_t *ring, uint32_t count)
{
    bool is_seen[GX_MAX_DEVICES] = {false};
    for (uint32_t i = 0; i < count; i++) {
        if (is_seen[ring[i]] || !gx_machine_is(machine, ring[i], GX_DEVICE_GPU) ||
            gx_machine_route(machine, ring[i], ring[(i + 1) % count])->link_count == 0) {
            return false;
        }
        is_seen[ring[i]] = true;
    }
    return count > 1;
}

static bool is_direct(const gx_route *route)
{
    return route->link_count == 1 && (route->kind == GX_PATH_NVLINK || route->kind == GX_PATH_XGMI);
}

/* Rings go both ways round, so all of a GPU's links to the others can be busy. */
double gx_parallel_rings(const gx_machine *machine, const uint32_t *ring, uint32_t count)
{
    double slowest_hop = INFINITY;
    double least_total = INFINITY;
    for (uint32_t i = 0; i < count; i++) {
        const gx_route *hop = gx_machine_route(machine, ring[i], ring[(i + 1) % count]);
        if (!is_direct(hop)) {
            return 1;
        }
        double total = 0;
        for (uint32_t other = 0; other < count; other++) {
            const gx_route *route = gx_machine_route(machine, ring[i], ring[other]);
            total += is_direct(route) ? route->bytes_per_s : 0;
        }
        slowest_hop = fmin(slowest_hop, hop->bytes_per_s);
        least_total = fmin(least_total, total);
    }
    return fmax(least_total / slowest_hop, 1);
}

void gx_crowd_change(const gx_crowd *crowd, uint32_t from, uint32_t to, int change)
{
    const gx_route *route = gx_machine_route(crowd->machine, from, to);
    for (uint32_t i = 0; i < route->link_count; i++) {
        crowd->uses[route->links[i]] += (uint32_t)change;
    }
}

double gx_crowd_bytes_per_s(const gx_crowd *crowd, uint32_t from, uint32_t to, uint32_t *narrowest)
{
    const gx_machine *machine = crowd->machine;
    const gx_route *route = gx_machine_route(machine, from, to);
    double rate = route->link_count ? route->bytes_per_s : 0;
    uint32_t found = GX_NONE;
    for (uint32_t i = 0; machine->contention && i < route->link_count; i++) {
        uint32_t link = route->links[i];
        double share = machine->links.items[link].capacity_bytes_per_s / crowd->uses[link];
        if (crowd->uses[link] > 1 && share < rate) {
            rate = share;
            found = link;
        }
    }
    if (narrowest) {
        *narrowest = found;
    }
    return rate;
}
