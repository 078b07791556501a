/* What `auto` proposes for a graph of modules: a run of them on each device, fastest device first,
 * cut by dynamic programming. That is the only shape that a pipeline's split points can have, and
 * in a device map anything else only adds copies. */
#include "placer/search.h"

#include "base/numbers.h"

#include <math.h>

enum {
    MOST_UNITS = 1024,
    MOST_RETRIES = 6
};

/* A framework's allocator wastes some memory, and its inputs may be a little larger. */
#define SPARED_SHARE 0.05

/* The sums over all the units before a cut. */
typedef struct {
    double held_bytes;
    double crossing_bytes; /* of the values that pass this cut */
} cut;

typedef struct {
    gx_search *search;
    uint32_t *units; /* for each node that runs; a unit is one group, or several in a long graph */
    uint32_t unit_count;
    cut *cuts;
    double *elapsed_ns; /* for each device and cut */
    uint32_t *barred;   /* likewise: how many nodes cannot run there */
    gx_device_list line;
    double room_bytes[GX_MAX_DEVICES]; /* for weights */
    double spared_bytes[GX_MAX_DEVICES];

    /* For each stage of the line and each cut: the best way to end that stage there. */
    double *best_ns;
    uint32_t *starts;
} cutter;

static size_t cell(const cutter *state, uint32_t row, uint32_t column)
{
    return (size_t)row * (state->unit_count + 1) + column;
}

/* Groups count from their first nodes. A node of no group goes with the one before it. */
static gx_status find_units(cutter *state)
{
    const gx_graph *graph = state->search->problem->graph;
    uint32_t *group_units;
    uint32_t stride = graph->group_count / MOST_UNITS + 1;
    uint32_t seen = 0;
    uint32_t unit = 0;
    GX_KEEP(group_units, gx_arena_no_ids(state->search->arena, graph->group_count));
    GX_ALLOC(state->search->arena, state->units, graph->nodes.count);
    for (uint32_t i = 0; i < graph->compute_count; i++) {
        uint32_t node = state->search->graph_order[i];
        uint32_t group = graph->nodes.items[node].group;
        if (group != GX_NONE) {
            unit = group_units[group] =
                group_units[group] == GX_NONE ? seen++ / stride : group_units[group];
        }
        state->units[node] = unit;
        state->unit_count = (uint32_t)gx_max(state->unit_count, unit + 1);
    }
    return GX_OK;
}

/* As changes from the cut before. A weight is held by each unit that reads it. */
static void book_value(const cutter *state, const gx_value *value)
{
    gx_role role = state->search->problem->graph->nodes.items[value->producer].role;
    uint32_t first = state->units[value->producer];
    uint32_t last = first;
    for (uint32_t i = 0; i < value->reader_count; i++) {
        uint32_t unit = state->units[value->readers[i]];
        bool is_new = i == 0 || unit != state->units[value->readers[i - 1]];
        state->cuts[unit + 1].held_bytes +=
            role == GX_ROLE_WEIGHT && is_new ? (double)value->bytes : 0;
        first = (uint32_t)gx_min(first, unit);
        last = (uint32_t)gx_max(last, unit);
    }
    if (role == GX_ROLE_COMPUTE) {
        state->cuts[first + 1].crossing_bytes += (double)value->bytes;
        state->cuts[last + 1].crossing_bytes -= (double)value->bytes;
    }
}

static gx_status add_up(cutter *state)
{
    const gx_problem *problem = state->search->problem;
    const gx_graph *graph = problem->graph;
    size_t cells = cell(state, problem->device_count, 0);
    GX_ALLOC(state->search->arena, state->cuts, state->unit_count + 1);
    GX_ALLOC(state->search->arena, state->elapsed_ns, cells);
    GX_ALLOC(state->search->arena, state->barred, cells);
    GX_ALLOC(state->search->arena, state->best_ns, cells);
    GX_ALLOC(state->search->arena, state->starts, cells);
    for (uint32_t value = 0; value < graph->values.count; value++) {
        book_value(state, &graph->values.items[value]);
    }
    for (uint32_t i = 0; i < graph->compute_count; i++) {
        uint32_t node = state->search->graph_order[i];
        state->cuts[state->units[node] + 1].held_bytes +=
            (double)graph->nodes.items[node].work.held_bytes;
        for (uint32_t device = 0; device < problem->device_count; device++) {
            int64_t ns = gx_problem_time(problem, node, device);
            state->elapsed_ns[cell(state, device, state->units[node] + 1)] += (double)gx_max(ns, 0);
            state->barred[cell(state, device, state->units[node] + 1)] += ns == GX_CANNOT;
        }
    }
    for (uint32_t at = 1; at <= state->unit_count; at++) {
        state->cuts[at].held_bytes += state->cuts[at - 1].held_bytes;
        state->cuts[at].crossing_bytes += state->cuts[at - 1].crossing_bytes;
        for (uint32_t device = 0; device < problem->device_count; device++) {
            state->elapsed_ns[cell(state, device, at)] +=
                state->elapsed_ns[cell(state, device, at - 1)];
            state->barred[cell(state, device, at)] += state->barred[cell(state, device, at - 1)];
        }
    }
    return GX_OK;
}

/* Of GPUs that are about as fast, the one with the faster route from the last goes next. */
static bool goes_sooner(const cutter *state, uint32_t place, uint32_t a, uint32_t b)
{
    const gx_problem *problem = state->search->problem;
    const gx_machine *machine = problem->machine;
    if (problem->offloads && (a == problem->offloads_to || b == problem->offloads_to)) {
        return a == problem->offloads_to;
    }
    double a_ns = state->elapsed_ns[cell(state, a, state->unit_count)];
    double b_ns = state->elapsed_ns[cell(state, b, state->unit_count)];
    if (place == 0 || fabs(a_ns - b_ns) > 0.01 * b_ns) {
        return a_ns < b_ns;
    }
    uint32_t last = state->line.items[place - 1];
    return gx_machine_route(machine, last, a)->bytes_per_s >
           gx_machine_route(machine, last, b)->bytes_per_s;
}

static void line_up(cutter *state)
{
    uint32_t *items = state->line.items;
    state->line = state->search->model->usable;
    for (uint32_t place = 0; place < state->line.gpu_count; place++) {
        for (uint32_t other = place + 1; other < state->line.gpu_count; other++) {
            if (goes_sooner(state, place, items[other], items[place])) {
                uint32_t held = items[place];
                items[place] = items[other];
                items[other] = held;
            }
        }
    }
}

/* The time up to the end of a stage that has the units between two cuts. */
static double time_with_stage(const cutter *state, uint32_t stage, uint32_t from, uint32_t to)
{
    const gx_problem *problem = state->search->problem;
    uint32_t device = state->line.items[stage];
    double before_ns = stage ? state->best_ns[cell(state, stage - 1, from)] : from ? INFINITY : 0;
    if (from == to) {
        return before_ns;
    }
    if (state->barred[cell(state, device, to)] > state->barred[cell(state, device, from)] ||
        state->cuts[to].held_bytes - state->cuts[from].held_bytes > state->room_bytes[device]) {
        return INFINITY;
    }
    double ns =
        state->elapsed_ns[cell(state, device, to)] - state->elapsed_ns[cell(state, device, from)];
    const gx_route *route =
        gx_machine_route(problem->machine, state->line.items[stage ? stage - 1 : 0], device);
    double copy_ns =
        from && route->link_count
            ? (double)gx_route_time_ns(route, (int64_t)state->cuts[from].crossing_bytes)
            : 0;
    return problem->for_throughput ? fmax(before_ns, fmax(ns, copy_ns)) : before_ns + ns + copy_ns;
}

/* Whether the line can take it all. Of equals, an earlier stage gets more. */
static bool solve(const cutter *state)
{
    for (uint32_t stage = 0; stage < state->line.count; stage++) {
        for (uint32_t to = 0; to <= state->unit_count; to++) {
            size_t own = cell(state, stage, to);
            state->best_ns[own] = INFINITY;
            for (uint32_t from = to + 1; from-- > 0;) {
                double ns = time_with_stage(state, stage, from, to);
                if (ns < state->best_ns[own] * (1 - 1e-9)) {
                    state->best_ns[own] = ns;
                    state->starts[own] = from;
                }
            }
        }
    }
    return isfinite(state->best_ns[cell(state, state->line.count - 1, state->unit_count)]);
}

static gx_status follow_cuts(gx_proposal *proposal, void *context)
{
    const cutter *state = context;
    uint32_t *devices;
    GX_ALLOC(proposal->scratch, devices, state->unit_count);
    for (uint32_t stage = state->line.count, to = state->unit_count; stage-- > 0;) {
        for (uint32_t from = state->starts[cell(state, stage, to)]; to > from; to--) {
            devices[to - 1] = state->line.items[stage];
        }
    }
    for (uint32_t i = 0; i < proposal->problem->graph->compute_count; i++) {
        uint32_t node = proposal->placement.order[i];
        gx_proposal_assign(proposal, node, devices[state->units[node]]);
    }
    proposal->learns_from_shortfall = true;
    return GX_OK;
}

/* An offloaded module's weights and values pass through the first GPU, which needs room for them.
 */
static void make_room_for_offloading(cutter *state)
{
    uint32_t gpus = state->line.gpu_count;
    if (!gpus || !solve(state) ||
        isfinite(state->best_ns[cell(state, gpus - 1, state->unit_count)])) {
        return;
    }
    double most_bytes = 0;
    for (uint32_t unit = 0; unit < state->unit_count; unit++) {
        most_bytes =
            fmax(most_bytes, state->cuts[unit + 1].held_bytes - state->cuts[unit].held_bytes);
    }
    const gx_graph *graph = state->search->problem->graph;
    double working_bytes = 0;
    for (uint32_t i = 0; i < graph->compute_count; i++) {
        working_bytes = fmax(
            working_bytes,
            (double)gx_working_bytes(graph, &graph->nodes.items[state->search->graph_order[i]]));
    }
    state->spared_bytes[state->line.items[0]] += most_bytes;
    state->room_bytes[state->line.items[0]] -= most_bytes + working_bytes;
}

/* Whether the plan that was just tried was short on any device. */
static bool shrink_rooms(cutter *state)
{
    bool is_short = false;
    for (uint32_t stage = state->line.count, to = state->unit_count; stage-- > 0;) {
        uint32_t from = state->starts[cell(state, stage, to)];
        uint32_t device = state->line.items[stage];
        double short_bytes = (double)state->search->last_shortfall_bytes[device];
        if (short_bytes > 0) {
            state->room_bytes[device] = state->cuts[to].held_bytes - state->cuts[from].held_bytes -
                                        short_bytes - state->spared_bytes[device];
            is_short = true;
        }
        to = from;
    }
    return is_short;
}

/* The cuts count weights alone. A plan that is short of memory shows how much its values take. */
static gx_status try_cuts(cutter *state, double spared_share)
{
    const gx_machine *machine = state->search->problem->machine;
    for (uint32_t id = 0; id < machine->devices.count; id++) {
        const gx_device *device = &machine->devices.items[id];
        state->spared_bytes[id] = spared_share * (double)device->memory_bytes;
        state->room_bytes[id] =
            (double)(device->memory_bytes - device->reserve_bytes - device->workspace_bytes) -
            state->spared_bytes[id];
    }
    make_room_for_offloading(state);
    bool is_settled = false;
    for (int round = 0; !is_settled && round < MOST_RETRIES && solve(state); round++) {
        GX_TRY(gx_search_try(state->search, follow_cuts, state));
        is_settled = !shrink_rooms(state);
    }
    return GX_OK;
}

gx_status gx_propose_module_runs(gx_search *search)
{
    cutter state = {search};
    GX_TRY(find_units(&state));
    if (!state.unit_count) {
        return GX_OK;
    }
    GX_TRY(add_up(&state));
    line_up(&state);
    GX_TRY(try_cuts(&state, SPARED_SHARE));
    return search->best ? GX_OK : try_cuts(&state, 0);
}
