/* Which program a policy places. */
#include "placer/programs.h"

#include "passes/modules.h"
#include "passes/optimize/optimize.h"
#include "passes/training/derive.h"
#include "placer/ensemble/ensemble.h"

gx_status gx_programs_make(const gx_graph *graph, const gx_machine *machine,
                           const gx_place_options *options, gx_programs *programs, gx_error **error)
{
    *programs = (gx_programs){
        graph, graph, .unfused = options->no_fuse || options->op_cost || graph->placed_unfused};
    gx_ensemble_request request;
    gx_place_options by_hand = *options;
    by_hand.reassign = false;
    GX_TRY(gx_read_ensemble_request(graph, &by_hand, &request, error));
    programs->is_ensemble = gx_needs_ensemble(graph, &request);
    bool by_module = options->by_module || graph->placed_by_module;
    if (programs->is_ensemble) {
        return by_module ? gx_fail(error, GX_INVALID,
                                   "--by-module plans one forward pass, with no loss, replicas or "
                                   "micro-batches")
                         : GX_OK;
    }
    if (by_module) {
        gx_module_mode mode =
            gx_asks_for_throughput(graph, options) ? GX_MODULES_AS_STAGES : GX_MODULES_IN_TURN;
        GX_TRY(gx_group_by_module(graph, mode, &programs->owned[2], error));
        graph = programs->open = programs->by_hand = programs->owned[2];
    }
    gx_optimize_options how = {.keeps_hand = true, .one_device = machine->devices.count == 1};
    GX_TRY(programs->unfused ? GX_OK : gx_optimize(graph, how, &programs->owned[0]));
    if (programs->owned[0]) {
        programs->open = programs->by_hand = programs->owned[0];
    }
    if (options->reassign && programs->by_hand->is_split_by_hand) {
        how.keeps_hand = false;
        GX_TRY(gx_optimize(graph, how, &programs->owned[1]));
        programs->open = programs->owned[1];
    }
    return GX_OK;
}

gx_status gx_programs_of_pass(const gx_graph *graph, const gx_place_options *options,
                              gx_programs *programs, gx_error **error)
{
    gx_arena *scratch = gx_arena_new();
    gx_batches batches;
    gx_pass_graph pass = {0};
    gx_status status = gx_find_batches(scratch, graph, &batches);
    if (status == GX_OK) {
        status = gx_derive_pass(graph, &batches, (gx_pass_shape){1, 1, gx_graph_samples(graph)},
                                &pass, error);
    }
    gx_arena_free(scratch);
    *programs = (gx_programs){pass.graph, pass.graph, {NULL, pass.graph}};
    GX_TRY(status);
    GX_TRY(options->no_fuse || graph->placed_unfused
               ? GX_OK
               : gx_optimize(pass.graph, (gx_optimize_options){0}, &programs->owned[0]));
    programs->open = programs->by_hand = programs->owned[0] ? programs->owned[0] : pass.graph;
    return GX_OK;
}

/* What placing one program came to. Whoever has it frees the schedule or the error. */
typedef struct {
    gx_status status;
    gx_schedule *schedule;
    gx_error *error;
    gx_memory_findings memory;
} outcome;

static void discard(outcome result)
{
    gx_schedule_free(result.schedule);
    gx_error_free(result.error);
}

static outcome prefer(outcome kept, outcome dropped)
{
    discard(dropped);
    return kept;
}

static int64_t step_ns_of(outcome result)
{
    return result.schedule ? result.schedule->step_ns : INT64_MAX;
}

static bool was_cut_short(gx_status status)
{
    return status == GX_NO_MEMORY || status == GX_CANCELLED;
}

static outcome place_program(const gx_graph *program, const gx_machine *machine,
                             const gx_policy *policy, const gx_place_options *options)
{
    outcome result = {0};
    gx_arena *scratch = gx_arena_new();
    gx_problem problem;
    result.status = gx_problem_new(scratch, program, machine, options, !options->reassign, &problem,
                                   &result.error);
    if (result.status == GX_OK) {
        result.status = gx_search_run(&problem, policy, options, &result.schedule, &result.memory,
                                      &result.error);
    }
    gx_arena_free(scratch);
    return result;
}

/* Where splitting a fusion pays, as it may for memory, auto must still not lose to the hand that
 * did it. It then searches the hand's own program. */
static outcome place_either(const gx_programs *programs, const gx_machine *machine,
                            const gx_place_options *options)
{
    gx_place_options by_hand = *options;
    by_hand.reassign = false;
    by_hand.explain_count = 0;
    outcome manual = place_program(programs->by_hand, machine, &gx_policy_manual, &by_hand);
    if (was_cut_short(manual.status)) {
        return manual;
    }
    int64_t hand_ns = step_ns_of(manual);
    discard(manual);
    outcome best = place_program(programs->open, machine, &gx_policy_auto, options);
    bool memory_binds = manual.memory.binds || best.memory.binds;
    if (hand_ns < step_ns_of(best)) {
        discard(best);
        best = place_program(programs->by_hand, machine, &gx_policy_auto, options);
    }
    best.memory.binds = memory_binds;
    return best;
}

/* A step holds all its nodes' weights, and any changes of layout, at once. So the graph as written
 * may fit where the program does not, and it takes a proof for each to say that nothing fits. */
static outcome place_as_written(const gx_graph *graph, const gx_machine *machine,
                                const gx_policy *policy, const gx_place_options *options,
                                outcome fused)
{
    outcome plain = place_program(graph, machine, policy, options);
    if (step_ns_of(plain) < step_ns_of(fused)) {
        plain.schedule->unfused = true;
        plain.status = gx_strings_add(plain.schedule->arena, &plain.schedule->assumptions,
                                      "Memory is tight, so the graph is placed as by --no-fuse "
                                      "where only that fits, or is faster.");
        return prefer(plain, fused);
    }
    bool says_more =
        was_cut_short(plain.status) || (plain.status == GX_NO_FIT && fused.memory.no_fit_is_proved);
    return says_more ? prefer(plain, fused) : prefer(fused, plain);
}

gx_status gx_programs_place(const gx_programs *programs, const gx_machine *machine,
                            const gx_policy *policy, const gx_place_options *options,
                            gx_schedule **schedule, gx_error **error)
{
    if (programs->is_ensemble) {
        gx_ensemble_request request;
        GX_TRY(gx_read_ensemble_request(programs->by_hand, options, &request, error));
        return gx_place_ensemble(programs->by_hand, machine, policy, options, &request, schedule,
                                 error);
    }
    const gx_graph *program = options->reassign ? programs->open : programs->by_hand;
    outcome result = policy == &gx_policy_auto && program != programs->by_hand
                         ? place_either(programs, machine, options)
                         : place_program(program, machine, policy, options);
    /* Auto must not lose to a policy that had to fall back on the graph as written. */
    bool has_rivals = policy == &gx_policy_auto && !gx_users_graph(program)->module_mode &&
                      result.status == GX_OK && result.memory.binds;
    if (program->source && (result.status == GX_NO_FIT || has_rivals)) {
        result = place_as_written(program->source, machine, policy, options, result);
    }
    if (result.status == GX_OK) {
        result.schedule->unfused |= programs->unfused;
        *schedule = result.schedule;
        result.schedule = NULL;
    } else if (error) {
        *error = result.error;
        result.error = NULL;
    }
    discard(result);
    return result.status;
}
