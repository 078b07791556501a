/* What a prediction rests on: the machine's figures, and whatever in the graph the model treats
 * loosely. */
#include "placer/assumptions.h"

static gx_status copy_all(gx_schedule *schedule, const gx_strings *sentences)
{
    for (uint32_t i = 0; i < sentences->count; i++) {
        GX_TRY(gx_strings_add(schedule->arena, &schedule->assumptions, "%s", sentences->items[i]));
    }
    return GX_OK;
}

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

static bool is_read_only_on(const gx_schedule *schedule, const gx_value *value,
                            const char *selector)
{
    for (uint32_t i = 0; i < value->reader_count; i++) {
        if (!gx_machine_match(schedule->plan->machine,
                              schedule->placement.devices[value->readers[i]], selector)) {
            return false;
        }
    }
    return true;
}

/* Inputs and weights go where they are read. Where the user said otherwise, they are told. */
static gx_status note_unplaced_data(const gx_problem *problem, gx_schedule *schedule)
{
    const gx_graph *graph = problem->graph;
    for (uint32_t id = 0; id < graph->nodes.count; id++) {
        const gx_node *node = &graph->nodes.items[id];
        if (node->role == GX_ROLE_COMPUTE) {
            continue;
        }
        const gx_constraints *said = &node->constraints;
        const gx_value *value = &graph->values.items[node->first_output];
        bool kept = said->only_on_count == 0;
        for (uint32_t i = 0; !kept && i < said->only_on_count; i++) {
            kept = is_read_only_on(schedule, value, said->only_on[i].text);
        }
        if (!kept || (problem->keeps_hand && said->device.text &&
                      !is_read_only_on(schedule, value, said->device.text))) {
            return gx_strings_add(
                schedule->arena, &schedule->assumptions,
                "Inputs and weights, such as '%s', go to each device that reads them, "
                "whatever their own 'device' or 'only_on' says.",
                node->name);
        }
    }
    return GX_OK;
}

gx_status gx_list_assumptions(const gx_problem *problem, gx_schedule *schedule)
{
    GX_TRY(copy_all(schedule, &problem->machine->assumptions));
    GX_TRY(copy_all(schedule, &problem->assumptions));
    GX_TRY(note_cost_model(problem->graph, schedule));
    return note_unplaced_data(problem, schedule);
}
