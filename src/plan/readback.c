/* A schedule as numbers, for a program that carries it out itself. */
#include "plan/results.h"

#include "base/options.h"

GX_ASSERT_ENDS_WITH(gx_step_info, micro_batch);

int gx_schedule_is_optimal(const gx_schedule *schedule)
{
    return schedule->step_ns <= schedule->lower_bound_ns;
}

size_t gx_schedule_in_flight(const gx_schedule *schedule)
{
    return schedule->plan->in_flight;
}

size_t gx_schedule_device_index(const gx_schedule *schedule, size_t node)
{
    const gx_graph *program = schedule->plan->graph;
    uint32_t id = node < gx_users_graph(program)->nodes.count
                      ? gx_program_node(program, (uint32_t)node)
                      : GX_NONE;
    return id == GX_NONE ? GX_NO_INDEX : schedule->placement.devices[id];
}

size_t gx_schedule_replicas(const gx_schedule *schedule)
{
    const gx_formation *formation = gx_schedule_formation(schedule);
    return formation ? formation->replicas : 1;
}

size_t gx_schedule_micro_batches(const gx_schedule *schedule)
{
    const gx_formation *formation = gx_schedule_formation(schedule);
    return formation ? formation->micro_batches : 1;
}

int64_t gx_schedule_samples(const gx_schedule *schedule)
{
    return schedule->samples;
}

size_t gx_schedule_replica_device(const gx_schedule *schedule, size_t replica, size_t node)
{
    size_t first = replica < gx_schedule_replicas(schedule)
                       ? gx_schedule_device_index(schedule, node)
                       : GX_NO_INDEX;
    if (replica == 0 || first == GX_NO_INDEX) {
        return first;
    }
    return gx_schedule_formation(schedule)
        ->devices[replica * schedule->plan->graph->source->nodes.count + node];
}

/* Appends the user's nodes that an op step runs, as far as there is room, and gives the new count.
 */
static size_t list_members(const gx_plan *plan, const gx_step *step, size_t *nodes, size_t count,
                           size_t room)
{
    for (uint32_t i = 0; i < gx_member_count(plan->graph, step->node); i++, count++) {
        if (count < room) {
            nodes[count] = gx_member(plan->graph, step->node, i);
        }
    }
    return count;
}

size_t gx_schedule_order(const gx_schedule *schedule, size_t device, size_t *nodes, size_t room)
{
    const gx_plan *plan = schedule->plan;
    size_t count = 0;
    for (uint32_t id = 0; id < plan->steps.count; id++) {
        const gx_step *step = &plan->steps.items[id];
        if (step->kind == GX_STEP_OP && gx_step_ends(plan, step).from == device) {
            count = list_members(plan, step, nodes, count, room);
        }
    }
    return count;
}

int64_t gx_schedule_peak_bytes(const gx_schedule *schedule, size_t device)
{
    const gx_plan *plan = schedule->plan;
    return device < plan->machine->devices.count ? gx_plan_peak_bytes(plan, (uint32_t)device) : 0;
}

size_t gx_schedule_step_count(const gx_schedule *schedule)
{
    return schedule->plan->steps.count;
}

static gx_step_info describe_step(const gx_schedule *schedule, size_t index)
{
    const gx_plan *plan = schedule->plan;
    const gx_graph *graph = gx_users_graph(plan->graph);
    const gx_step *step = &plan->steps.items[index];
    const gx_seat *seat = gx_step_seat(plan, step);
    gx_step_info info = {
        .type = GX_STEP_TYPE_OP,
        .lag = step->lag,
        .name = gx_step_name(plan, step),
        .from = gx_step_ends(plan, step).from,
        .to = gx_step_ends(plan, step).to,
        .start_ns = schedule->predicted.spans[index].start_ns,
        .end_ns = schedule->predicted.spans[index].end_ns,
    };
    if (step->kind == GX_STEP_TRANSFER) {
        const gx_buffer *copy = &plan->buffers.items[step->first_write];
        info.type = GX_STEP_TYPE_TRANSFER;
        info.bytes = copy->bytes;
        uint32_t value = gx_users_value(plan->graph, copy->value);
        info.node = graph->values.items[value].producer;
        info.output = value - graph->nodes.items[info.node].first_output;
    } else if (seat) {
        uint32_t origin = plan->graph->nodes.items[step->node].origin;
        info.node = origin == GX_NONE ? GX_NO_INDEX : origin;
    } else {
        info.node = gx_names_get(&graph->node_ids, info.name);
    }
    if (step->kind == GX_STEP_COLLECTIVE) {
        info.type = GX_STEP_TYPE_COLLECTIVE;
        info.bytes = gx_step_wire_bytes(plan, step);
    }
    if (seat) {
        info.replica = seat->replica;
        info.micro_batch = seat->micro_batch == GX_NONE ? GX_NO_INDEX : seat->micro_batch;
    }
    return info;
}

size_t gx_schedule_step_nodes(const gx_schedule *schedule, size_t index, size_t *nodes, size_t room)
{
    const gx_plan *plan = schedule->plan;
    bool is_op = index < plan->steps.count && plan->steps.items[index].kind == GX_STEP_OP;
    return is_op ? list_members(plan, &plan->steps.items[index], nodes, 0, room) : 0;
}

int gx_schedule_step(const gx_schedule *schedule, size_t index, gx_step_info *step, size_t size)
{
    memset(step, 0, size);
    if (index >= schedule->plan->steps.count) {
        return 0;
    }
    gx_step_info known = describe_step(schedule, index);
    memcpy(step, &known, size < sizeof known ? size : sizeof known);
    return 1;
}
