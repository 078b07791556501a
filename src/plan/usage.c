/* What a plan asks of its machine's links and memory during one iteration. */
#include "plan/usage.h"

#include "base/numbers.h"

#include <stdlib.h>

gx_status gx_find_link_loads(gx_arena *arena, const gx_schedule *schedule, gx_link_load **loads)
{
    const gx_plan *plan = schedule->plan;
    const gx_machine *machine = plan->machine;
    GX_ALLOC(arena, *loads, machine->links.count);
    for (uint32_t id = 0; id < plan->steps.count; id++) {
        const gx_step *step = &plan->steps.items[id];
        gx_queue ends = gx_step_ends(plan, step);
        const gx_route *route = gx_machine_route(machine, ends.from, ends.to);
        for (uint32_t hop = 0; hop < route->link_count; hop++) {
            gx_link_load *load = &(*loads)[route->links[hop]];
            load->bytes = gx_sum(load->bytes, gx_step_wire_bytes(plan, step));
            load->copies++;
        }
    }
    double step_s = (double)gx_max(schedule->step_ns, 1) / 1e9;
    for (uint32_t id = 0; id < machine->links.count; id++) {
        (*loads)[id].share =
            (double)(*loads)[id].bytes / (machine->links.items[id].capacity_bytes_per_s * step_s);
    }
    return GX_OK;
}

static gx_status find_lifetimes(gx_arena *arena, const gx_schedule *schedule, gx_span **lifetimes)
{
    const gx_plan *plan = schedule->plan;
    const gx_span *spans = schedule->predicted.spans;
    GX_ALLOC(arena, *lifetimes, plan->buffers.count);
    for (uint32_t id = 0; id < plan->buffers.count; id++) {
        const gx_buffer *buffer = &plan->buffers.items[id];
        gx_span *life = &(*lifetimes)[id];
        *life = buffer->writer == GX_NONE ? (gx_span){0} : spans[buffer->writer];
        if (buffer->kind != GX_BUFFER_TEMPORARY) {
            life->end_ns = schedule->predicted.total_ns;
        }
    }
    for (uint32_t id = 0; id < plan->steps.count; id++) {
        const gx_step *step = &plan->steps.items[id];
        for (uint32_t i = 0; i < step->read_count; i++) {
            gx_span *life = &(*lifetimes)[step->reads[i]];
            life->end_ns = gx_max(life->end_ns, spans[id].end_ns);
        }
    }
    return GX_OK;
}

static int compare_times(const void *left, const void *right)
{
    int64_t a = ((const gx_memory_level *)left)->at_ns;
    int64_t b = ((const gx_memory_level *)right)->at_ns;
    return (a > b) - (a < b);
}

/* Turns changes in any order into levels, one for each moment. */
static void accumulate(gx_memory_curve *curve)
{
    if (curve->count == 0) {
        return;
    }
    qsort(curve->items, curve->count, sizeof *curve->items, compare_times);
    uint32_t last = 0;
    for (uint32_t i = 1; i < curve->count; i++) {
        gx_memory_level next = curve->items[i];
        if (__builtin_add_overflow(next.bytes, curve->items[last].bytes, &next.bytes)) {
            next.bytes = INT64_MAX;
        }
        last += next.at_ns != curve->items[last].at_ns;
        curve->items[last] = next;
    }
    curve->count = last + 1;
}

gx_status gx_find_memory_curves(gx_arena *arena, const gx_schedule *schedule,
                                gx_memory_curve **curves)
{
    const gx_plan *plan = schedule->plan;
    gx_span *lifetimes;
    GX_TRY(find_lifetimes(arena, schedule, &lifetimes));
    GX_ALLOC(arena, *curves, plan->machine->devices.count);
    for (uint32_t id = 0; id < plan->buffers.count; id++) {
        const gx_buffer *buffer = &plan->buffers.items[id];
        if (buffer->kind != GX_BUFFER_RESIDENT && buffer->kind != GX_BUFFER_STATE) {
            gx_memory_curve *curve = &(*curves)[buffer->device];
            GX_PUSH(arena, *curve, (gx_memory_level){lifetimes[id].start_ns, buffer->bytes});
            GX_PUSH(arena, *curve, (gx_memory_level){lifetimes[id].end_ns, -buffer->bytes});
        }
    }
    for (uint32_t device = 0; device < plan->machine->devices.count; device++) {
        accumulate(&(*curves)[device]);
    }
    return GX_OK;
}
