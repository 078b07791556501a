/* What a device map's "cpu" means. accelerate keeps such a module's weights in host memory, and
 * copies them to a GPU to run it, in every step. */
#include "placer/problem_builder.h"

#include "base/numbers.h"

static int64_t weight_bytes_of(const gx_graph *graph, const gx_node *node)
{
    int64_t bytes = node->work.held_bytes;
    for (uint32_t i = 0; i < node->input_count; i++) {
        bool is_weight = gx_value_role(graph, node->inputs[i]) == GX_ROLE_WEIGHT;
        bytes = gx_sum(bytes, is_weight ? graph->values.items[node->inputs[i]].bytes : 0);
    }
    return bytes;
}

void gx_cost_offloading(const gx_problem_builder *builder, const gx_node *node, int64_t *times,
                        gx_obstacle *obstacles)
{
    const gx_problem *problem = builder->problem;
    const gx_machine *machine = problem->machine;
    uint32_t gpu = GX_NONE;
    for (uint32_t id = 0; id < machine->devices.count; id++) {
        bool can = gx_machine_is(machine, id, GX_DEVICE_GPU) && times[id] != GX_CANNOT;
        gpu = can && (gpu == GX_NONE || times[id] < times[gpu]) ? id : gpu;
    }
    for (uint32_t id = 0; gpu != GX_NONE && id < machine->devices.count; id++) {
        const gx_route *route = gx_machine_route(machine, id, gpu);
        bool is_open = obstacles[id] == GX_ALLOWED || obstacles[id] == GX_NO_RATE ||
                       obstacles[id] == GX_NO_STATED_TIME;
        if (gx_machine_is(machine, id, GX_DEVICE_CPU) && is_open && route->link_count) {
            int64_t bytes = weight_bytes_of(problem->graph, node);
            times[id] = gx_sum(times[gpu], bytes ? gx_route_time_ns(route, bytes) : 0);
            obstacles[id] = GX_ALLOWED;
        }
    }
}
