/* The answer that --verify compares with. */
#include "driver/reference.h"

#include "driver/loading.h"
#include "driver/outputs.h"
#include "passes/ensemble/assemble.h"
#include "plan/lower.h"

#include <math.h>
#include <string.h>

/* An output that cancels to nearly nothing is all rounding error, so it is judged as if its
 * elements were this large. */
#define LEAST_SCALE 0.01

/* Each training step starts from the rounding of those before it. */
#define TRAINING_DRIFT 10

static gx_status plan_on_one_device(gx_arena *arena, const gx_graph *graph,
                                    const gx_machine *machine, gx_plan **plan, gx_error **error)
{
    gx_placement placement;
    GX_TRY(gx_placement_new(arena, graph, &placement));
    GX_TRY(gx_sequence_nodes(arena, graph, NULL, NULL, placement.order, error));
    for (uint32_t i = 0; i < graph->compute_count; i++) {
        placement.devices[placement.order[i]] = 0;
    }
    return gx_lower(graph, machine, &placement, 1, plan, error);
}

/* It has the same replicas and micro-batches, since those may decide the results, and shares no
 * more with the plan than the gradients' rules and the optimizer. */
static gx_status assemble_on_one_device(gx_arena *arena, const gx_graph *graph,
                                        const gx_machine *machine, const gx_formation *like,
                                        gx_graph **ensemble, gx_error **error)
{
    gx_formation formation = {like->replicas, like->micro_batches, like->samples,
                              graph->training && like->replicas > 1 ? GX_EXCHANGE_DEVICE
                                                                    : GX_EXCHANGE_AUTO};
    gx_batches batches;
    GX_ALLOC(arena, formation.devices, (size_t)like->replicas * graph->nodes.count);
    GX_TRY(gx_find_batches(arena, graph, &batches));
    return gx_assemble(graph, &batches, machine, &formation, ensemble, error);
}

/* Only training has to go through the steps before. */
static gx_status run_up_to(gx_arena *arena, const gx_feed *feed, const gx_plan *plan,
                           gx_session *session, uint64_t batch, gx_output_data **outputs,
                           gx_error **error)
{
    GX_TRY(gx_feed_all(feed, plan, session, feed->graph->training ? 0 : batch, error));
    for (uint64_t step = 1; feed->graph->training && step <= batch; step++) {
        GX_TRY(gx_session_run(session, 1, error));
        GX_TRY(gx_feed_step(feed, plan, session, step, error));
    }
    GX_TRY(gx_session_run(session, 1, error));
    return gx_read_outputs(arena, plan, session, 0, outputs, error);
}

gx_status gx_run_reference(gx_arena *arena, const gx_feed *feed, const gx_formation *formation,
                           uint64_t batch, const volatile int *cancel, gx_output_data **outputs,
                           gx_error **error)
{
    static const char description[] = "devices: [{name: reference, kind: cpu}]";
    gx_device_binding binding = {.backend = &gx_reference_backend};
    gx_machine *machine = NULL;
    gx_graph *ensemble = NULL;
    gx_plan *plan = NULL;
    gx_session *session = NULL;
    gx_status status =
        gx_machine_parse("reference", description, strlen(description), &machine, error);
    if (status == GX_OK && formation) {
        status = assemble_on_one_device(arena, feed->graph, machine, formation, &ensemble, error);
    }
    if (status == GX_OK) {
        status =
            plan_on_one_device(arena, ensemble ? ensemble : feed->graph, machine, &plan, error);
    }
    if (status == GX_OK) {
        status = gx_session_new(plan, &(gx_session_options){.devices = &binding, .cancel = cancel},
                                &session, error);
    }
    if (status == GX_OK) {
        status = run_up_to(arena, feed, plan, session, batch, outputs, error);
    }
    gx_session_free(session);
    gx_plan_free(plan);
    gx_graph_free(ensemble);
    gx_machine_free(machine);
    return status;
}

double gx_relative_error(const gx_tensor_type *type, const void *actual, const void *expected)
{
    if (!gx_dtype_is_float(type->dtype)) {
        return memcmp(actual, expected, (size_t)gx_tensor_bytes(type)) == 0 ? 0 : INFINITY;
    }
    double error_squares = 0;
    double expected_squares = 0;
    for (int64_t i = 0, count = gx_tensor_elements(type); i < count; i++) {
        double got = gx_element_load(type->dtype, actual, i);
        double wanted = gx_element_load(type->dtype, expected, i);
        if (isfinite(got) && isfinite(wanted)) {
            error_squares += (got - wanted) * (got - wanted);
            expected_squares += wanted * wanted;
        } else if (got != wanted && !(isnan(got) && isnan(wanted))) {
            return INFINITY;
        }
    }
    double least_squares = LEAST_SCALE * LEAST_SCALE * (double)gx_tensor_elements(type);
    return error_squares == 0 ? 0 : sqrt(error_squares / fmax(expected_squares, least_squares));
}

double gx_error_tolerance(const gx_graph *graph, bool used_tf32)
{
    /* Rounding stays well below these. TF32 has f16's 10 fraction bits, and bf16 has 3 fewer. */
    static const double tolerances[GX_DTYPE_COUNT] = {
        [GX_F32] = 1e-4, [GX_F16] = 1e-2, [GX_BF16] = 8e-2};
    double tolerance = tolerances[used_tf32 ? GX_F16 : GX_F32];
    for (uint32_t i = 0; i < graph->values.count; i++) {
        const gx_value *value = &graph->values.items[i];
        if (value->type && gx_value_role(graph, i) == GX_ROLE_COMPUTE) {
            tolerance = fmax(tolerance, tolerances[value->type->dtype]);
        }
    }
    return graph->training ? fmin(TRAINING_DRIFT * tolerance, tolerances[GX_BF16]) : tolerance;
}
