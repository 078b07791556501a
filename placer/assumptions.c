/* What a prediction rests on: the machine's figures, and whatever in the graph the model treats
 * loosely. */
#include "placer/assumptions.h"

static gx_status note_cost_model(const gx_graph *graph, gx_schedule *schedule)
{
    bool modelled = false;
    bool other_types = false;
    for (uint32_t id = 0; id < graph->nodes.count; id++) {
        const gx_node *node = &graph->nodes.items[id];
        const gx_tensor_type *type = graph->values.items[node->first_output].type;
        if (node->role == GX_ROLE_COMPUTE && node->time_count == 0) {
            modelled = true;
            other_types |= node->work.flops > 0 && type && type->dtype != GX_F32;
        }
    }
    const char *sentences[] = {
        modelled ? "An op takes its launch, plus its arithmetic or its memory traffic at the "
                   "device's full "
                   "rate, whichever is longer; small ops are slower than that."
                 : NULL,
        other_types ? "Arithmetic in types other than f32 is costed at the f32 rate." : NULL,
        modelled && schedule->tf32 ? "Products use TF32 on the GPUs that have it." : NULL,
    };
    for (size_t i = 0; i < GX_COUNT_OF(sentences); i++) {
        if (sentences[i]) {
            GX_PUSH(schedule->arena, schedule->assumptions, sentences[i]);
        }
    }
    return GX_OK;
}

static bool matches_any(const gx_machine *machine, uint32_t device, const gx_mention *selectors,
                        uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        if (gx_machine_match(machine, device, selectors[i].text)) {
            return true;
        }
    }
    return count == 0;
}

/* The key of an input or a weight that being on `device` goes against, or NULL. */
static const char *contradicted_key(const gx_problem *problem, const gx_node *node, uint32_t device,
                                    const uint32_t *group_devices)
{
    const gx_constraints *said = &node->constraints;
    if (problem->keeps_hand && said->device.text &&
        !matches_any(problem->machine, device, &said->device, 1)) {
        return "device";
    }
    if (!matches_any(problem->machine, device, said->only_on, said->only_on_count)) {
        return "only_on";
    }
    uint32_t group_device = node->group == GX_NONE ? GX_NONE : group_devices[node->group];
    return group_device != GX_NONE && group_device != device ? "colocate" : NULL;
}

/* Inputs and weights go where they are read. Where the user said otherwise, they are told. */
static gx_status note_unplaced_data(const gx_problem *problem, gx_schedule *schedule)
{
    const gx_graph *graph = problem->graph;
    const uint32_t *devices = schedule->placement.devices;
    uint32_t *group_devices;
    GX_KEEP(group_devices, gx_arena_no_ids(schedule->arena, graph->group_count));
    for (uint32_t id = 0; id < graph->nodes.count; id++) {
        if (graph->nodes.items[id].group != GX_NONE && devices[id] != GX_NONE) {
            group_devices[graph->nodes.items[id].group] = devices[id];
        }
    }
    for (uint32_t id = 0; id < graph->nodes.count; id++) {
        const gx_node *node = &graph->nodes.items[id];
        const gx_value *value = &graph->values.items[node->first_output];
        for (uint32_t i = 0; node->role != GX_ROLE_COMPUTE && i < value->reader_count; i++) {
            uint32_t device = devices[value->readers[i]];
            const char *key = contradicted_key(problem, node, device, group_devices);
            if (key) {
                return gx_strings_add(schedule->arena, &schedule->assumptions,
                                      "Inputs and weights go to each device that reads them, so "
                                      "'%s' is on %s in spite of its '%s'.",
                                      node->name, problem->machine->devices.items[device].name,
                                      key);
            }
        }
    }
    return GX_OK;
}

gx_status gx_list_assumptions(const gx_problem *problem, gx_schedule *schedule)
{
    GX_TRY(gx_strings_add_all(schedule->arena, &schedule->assumptions,
                              &problem->machine->assumptions));
    GX_TRY(gx_strings_add_all(schedule->arena, &schedule->assumptions, &problem->assumptions));
    GX_TRY(note_cost_model(problem->graph, schedule));
    return note_unplaced_data(problem, schedule);
}
