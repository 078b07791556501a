/* Lower bounds on one step's time. Copies count as free, which can only lower a bound. */
#include "placer/problem.h"

#include "base/numbers.h"

gx_status gx_lower_bound(gx_arena *scratch, const gx_problem *problem, int64_t *bound_ns)
{
    const gx_graph *graph = problem->graph;
    int64_t *path_ns; /* the longest path that ends with each node */
    GX_ALLOC(scratch, path_ns, graph->nodes.count);
    int64_t forced_ns[GX_MAX_DEVICES] = {0};
    bool usable[GX_MAX_DEVICES] = {false};
    int64_t usable_count = 0;
    int64_t total_ns = 0;
    *bound_ns = 0;
    for (uint32_t id = 0; id < graph->nodes.count; id++) {
        const gx_node *node = &graph->nodes.items[id];
        int64_t least_ns = GX_SATURATED;
        uint32_t choices = 0;
        uint32_t last_choice = 0;
        for (uint32_t device = 0; device < problem->device_count; device++) {
            if (gx_problem_time(problem, id, device) != GX_CANNOT) {
                least_ns = gx_min(least_ns, gx_problem_time(problem, id, device));
                choices++;
                last_choice = device;
                usable_count += !usable[device];
                usable[device] = true;
            }
        }
        if (choices == 0) {
            continue;
        }
        for (uint32_t i = 0; i < node->input_count; i++) {
            path_ns[id] =
                gx_max(path_ns[id], path_ns[graph->values.items[node->inputs[i]].producer]);
        }
        path_ns[id] = gx_sum(path_ns[id], least_ns);
        total_ns = gx_sum(total_ns, least_ns);
        forced_ns[last_choice] = gx_sum(forced_ns[last_choice], choices == 1 ? least_ns : 0);
        *bound_ns = gx_max(*bound_ns, gx_max(path_ns[id], forced_ns[last_choice]));
    }
    if (usable_count) {
        *bound_ns = gx_max(*bound_ns, gx_divide_up(total_ns, usable_count));
    }
    return GX_OK;
}
