/* What keeps one count of devices from scaling. */
#include "placer/scale/study.h"

#include "base/numbers.h"
#include "machine/rings.h"

/* An overhead is named once it is this much of a step. */
#define NOTABLE_SHARE 0.15

/* The copy that a seat makes in the exchange. */
static gx_queue exchange_hop(const gx_machine *machine, const gx_formation *formation,
                             uint32_t seat)
{
    uint32_t device = formation->team[seat];
    uint32_t host = machine->devices.items[*formation->team].nearest_cpu;
    if (formation->exchange == GX_EXCHANGE_RING) {
        return (gx_queue){
            device,
            formation->team[(seat + formation->width) % (formation->replicas * formation->width)]};
    }
    return (gx_queue){device, formation->exchange == GX_EXCHANGE_HOST && host != GX_NONE
                                  ? host
                                  : formation->team[seat % formation->width]};
}

static bool crosses(const gx_machine *machine, gx_queue hop, uint32_t link)
{
    const gx_route *route = gx_machine_route(machine, hop.from, hop.to);
    bool does = false;
    for (uint32_t i = 0; i < route->link_count; i++) {
        does |= route->links[i] == link;
    }
    return does;
}

static gx_status find_crowding(gx_scaling *scaling, gx_scaling_row *row)
{
    const gx_machine *machine = scaling->machine;
    const gx_formation *formation = gx_schedule_formation(row->schedule);
    uint32_t seats = formation->replicas * formation->width;
    gx_crowd crowd = {machine};
    GX_ALLOC(scaling->arena, crowd.uses, machine->links.count);
    for (uint32_t seat = 0; seat < seats; seat++) {
        gx_queue hop = exchange_hop(machine, formation, seat);
        gx_crowd_change(&crowd, hop.from, hop.to, 1);
    }
    uint32_t narrowest = GX_NONE;
    double least_rate = 0;
    for (uint32_t seat = 0; seat < seats; seat++) {
        gx_queue hop = exchange_hop(machine, formation, seat);
        uint32_t link;
        double rate = gx_crowd_bytes_per_s(&crowd, hop.from, hop.to, &link);
        if (rate > 0 && (least_rate == 0 || rate < least_rate)) {
            least_rate = rate;
            narrowest = link;
        }
    }
    if (narrowest == GX_NONE) {
        return GX_OK;
    }
    gx_device_set sharers = {0};
    for (uint32_t seat = 0; seat < seats; seat++) {
        if (crosses(machine, exchange_hop(machine, formation, seat), narrowest)) {
            gx_device_set_add(&sharers, formation->team[seat]);
        }
    }
    const gx_link *link = &machine->links.items[narrowest];
    GX_KEEP(row->crowding, gx_arena_format(scaling->arena, "%s share the link from %s to %s",
                                           gx_show_devices(machine, &sharers).text,
                                           gx_machine_vertex_name(machine, link->from),
                                           gx_machine_vertex_name(machine, link->to)));
    return GX_OK;
}

static gx_limit greatest(const int64_t *limits_ns, gx_limit first, gx_limit last)
{
    gx_limit found = first;
    for (gx_limit limit = first; limit <= last; limit++) {
        found = limits_ns[limit] > limits_ns[found] ? limit : found;
    }
    return found;
}

gx_status gx_find_row_limit(gx_scaling *scaling, gx_scaling_row *row)
{
    const gx_schedule *schedule = row->schedule;
    bool is_starved = schedule->limited_by == GX_LIMIT_INPUT;
    row->utilisation =
        schedule->useful_ns[scaling->kind] / row->devices / (double)gx_max(schedule->step_ns, 1);
    row->limited_by = is_starved
                          ? GX_LIMIT_INPUT
                          : greatest(schedule->critical_ns, GX_LIMIT_LINK, GX_LIMIT_COLLECTIVE);
    row->limit_share =
        (double)schedule->critical_ns[row->limited_by] / (double)gx_max(schedule->step_ns, 1);
    if (!is_starved && row->limit_share < NOTABLE_SHARE) {
        row->limited_by = greatest(schedule->critical_ns, GX_LIMIT_COMPUTE, GX_LIMIT_LAUNCH);
        row->limit_share = 0;
    }
    return row->limited_by == GX_LIMIT_COLLECTIVE ? find_crowding(scaling, row) : GX_OK;
}
