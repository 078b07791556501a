/* A machine whose GPUs share one more link than its description shows, as under a PCIe switch. A
 * ring of N sends N - 1 times as much through it as a ring of two, so in step times it looks just
 * like serial host time. */
#include "placer/scale/study.h"

#include <math.h>

static bool is_over_pcie(const gx_machine *machine, uint32_t from, uint32_t to)
{
    const gx_route *route = gx_machine_route(machine, from, to);
    return gx_machine_is(machine, from, GX_DEVICE_GPU) &&
           gx_machine_is(machine, to, GX_DEVICE_GPU) && route->link_count &&
           (route->kind == GX_PATH_PCIE || route->kind == GX_PATH_STAGED);
}

gx_status gx_copy_wiring(gx_arena *arena, const gx_machine *machine, gx_machine **copy,
                         gx_route **routes)
{
    size_t count = machine->devices.count;
    GX_KEEP(*copy, gx_arena_copy(arena, machine, 1, sizeof *machine));
    GX_KEEP(*routes, gx_arena_copy(arena, machine->routes, count * count, sizeof **routes));
    (*copy)->routes = *routes;
    (*copy)->links.items = NULL;
    (*copy)->links.count = (*copy)->links.capacity = 0;
    (*copy)->switches = (gx_strings){0};
    for (uint32_t i = 0; i < machine->links.count; i++) {
        GX_PUSH(arena, (*copy)->links, machine->links.items[i]);
    }
    return gx_strings_add_all(arena, &(*copy)->switches, &machine->switches);
}

static gx_status lead_through(gx_arena *arena, gx_route *route, uint32_t link, double bytes_per_s)
{
    uint32_t *links;
    GX_ALLOC(arena, links, route->link_count + 1);
    for (uint32_t i = 0; i < route->link_count; i++) {
        links[i] = route->links[i];
    }
    links[route->link_count++] = link;
    route->links = links;
    route->bytes_per_s = fmin(route->bytes_per_s, bytes_per_s);
    return GX_OK;
}

gx_status gx_add_shared_uplink(gx_arena *arena, const gx_machine *machine, double bytes_per_s,
                               const gx_machine **crowded)
{
    gx_machine *copy;
    gx_route *routes;
    uint32_t count = machine->devices.count;
    uint32_t hub = count + machine->switches.count;
    GX_TRY(gx_copy_wiring(arena, machine, &copy, &routes));
    GX_PUSH(arena, copy->switches, "an inferred switch");
    for (int way = 0; way < 2; way++) {
        GX_PUSH(arena, copy->links,
                (gx_link){way ? 0 : hub, way ? hub : 0, GX_PATH_PCIE, bytes_per_s,
                          .source = GX_SOURCE_ASSUMED, .capacity_bytes_per_s = bytes_per_s});
    }
    for (uint32_t pair = 0; pair < count * count; pair++) {
        GX_TRY(is_over_pcie(machine, pair / count, pair % count)
                   ? lead_through(arena, &routes[pair], machine->links.count, bytes_per_s)
                   : GX_OK);
    }
    copy->contention = true;
    *crowded = copy;
    return GX_OK;
}
