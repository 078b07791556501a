/* Chooses among arrangements, counts of micro-batches and ways to exchange gradients. */
#include "placer/ensemble/planner.h"

#include "base/numbers.h"
#include "placer/reasons.h"

#include <inttypes.h>
#include <string.h>

enum {
    MOST_CHOSEN_MICRO_BATCHES = 64,
    MOST_STEPS = 2000000
};

/* What more devices, and more micro-batches, have to gain. */
#define DEVICE_GAIN 1.01
#define MICRO_BATCH_GAIN 1.02

/* An arrangement that has been tried, and whether it fitted. */
typedef struct {
    const uint32_t *devices;
    bool fits;
} tried;

typedef struct {
    gx_planner planner;
    const gx_policy *policy;
    bool may_cut; /* the batch, of our own accord */
    GX_VECTOR(tried) tried;
    gx_attempt best;   /* or, while nothing fits, the nearest */
    gx_error *refusal; /* the first attempt's that could not be made at all */
} chooser;

static gx_plan_totals totals_of(const gx_attempt *attempt)
{
    return gx_plan_count(attempt->schedule->plan);
}

/* Of two that are as good, the earlier stays. */
static bool beats(const gx_attempt *next, const gx_attempt *held)
{
    if (!held->schedule || next->fits != held->fits) {
        return !held->schedule || next->fits;
    }
    if (!next->fits) {
        return totals_of(next).shortfall_bytes < totals_of(held).shortfall_bytes;
    }
    double gain = (double)held->schedule->step_ns / (double)gx_max(next->schedule->step_ns, 1);
    uint32_t next_devices = totals_of(next).devices_computing;
    uint32_t held_devices = totals_of(held).devices_computing;
    if (next_devices != held_devices) {
        return next_devices > held_devices ? gain >= DEVICE_GAIN : gain > 1 / DEVICE_GAIN;
    }
    return gain >
           (gx_schedule_micro_batches(next->schedule) > gx_schedule_micro_batches(held->schedule)
                ? MICRO_BATCH_GAIN
                : 1);
}

/* Keeps the better, and frees the other. */
static bool offer(gx_attempt *held, gx_attempt next)
{
    bool wins = next.schedule && beats(&next, held);
    gx_schedule_free(wins ? held->schedule : next.schedule);
    *held = wins ? next : *held;
    return wins;
}

static uint32_t count_stages(const gx_planner *planner, gx_arrangement arrangement)
{
    gx_device_set used = {0};
    for (uint32_t id = 0; id < planner->graph->nodes.count; id++) {
        if (gx_planner_runs(planner, id)) {
            gx_device_set_add(&used, arrangement.devices[id]);
        }
    }
    return used.count;
}

/* A pipeline is full with one more micro-batch under way than it has stages. Fewer take less
 * memory. */
static gx_status try_depths(chooser *state, gx_arrangement arrangement, uint32_t micro_batches,
                            gx_exchange exchange, gx_attempt *held, bool *won)
{
    const gx_place_options *options = state->planner.options;
    uint32_t stages = count_stages(&state->planner, arrangement);
    uint32_t depth = stages > 1 ? (uint32_t)gx_min(stages + 1, micro_batches) : 1;
    for (bool fits = false; !fits && depth; depth = depth > 2 ? (depth + 1) / 2 : depth - 1) {
        if (options->watch && options->watch(options->callback_context) == GX_SEARCH_CANCEL) {
            return gx_fail(state->planner.error, GX_CANCELLED, "the placement was cancelled");
        }
        gx_attempt next = {.arrangement = arrangement, .depth = depth};
        gx_status status =
            gx_attempt_plan(&state->planner, micro_batches, exchange, &next, &state->refusal);
        if (status != GX_OK) {
            return status == GX_INVALID ? GX_OK : status;
        }
        fits = next.fits;
        *won |= offer(held, next);
    }
    return GX_OK;
}

/* Once one way has fitted and won, later counts of micro-batches keep to it. */
static gx_status try_exchanges(chooser *state, gx_arrangement arrangement, uint32_t micro_batches,
                               gx_attempt *held, bool *won)
{
    const gx_planner *planner = &state->planner;
    gx_exchange exchange =
        held->fits ? gx_schedule_formation(held->schedule)->exchange : planner->request.exchange;
    bool is_needed =
        planner->graph->training && (planner->request.replicas > 1 || exchange == GX_EXCHANGE_HOST);
    if (!is_needed || exchange != GX_EXCHANGE_AUTO) {
        return try_depths(state, arrangement, micro_batches,
                          is_needed ? exchange : GX_EXCHANGE_AUTO, held, won);
    }
    bool has_host =
        planner->survey.kind == GX_DEVICE_GPU && gx_machine_count(planner->machine, GX_DEVICE_CPU);
    for (exchange = GX_EXCHANGE_RING;
         exchange <= (has_host ? GX_EXCHANGE_HOST : GX_EXCHANGE_DEVICE); exchange++) {
        GX_TRY(try_depths(state, arrangement, micro_batches, exchange, held, won));
    }
    return GX_OK;
}

/* The next count that divides the batch and is well above this one; 0 if there is none. */
static uint32_t more_micro_batches(const chooser *state, uint32_t count)
{
    const gx_planner *planner = &state->planner;
    int64_t most = gx_min(MOST_CHOSEN_MICRO_BATCHES, MOST_STEPS / (planner->survey.pass_steps + 1) /
                                                         planner->request.replicas);
    for (uint32_t next = count + (count + 1) / 2; state->may_cut && next <= most; next++) {
        if (planner->request.samples % next == 0) {
            return next;
        }
    }
    return 0;
}

static bool weights_fit(const gx_plan *plan)
{
    bool fit = true;
    for (uint32_t device = 0; device < plan->machine->devices.count; device++) {
        fit &= gx_plan_shortfall_bytes(plan, device) <= plan->memory[device].slot_bytes;
    }
    return fit;
}

/* On one device, more micro-batches only save memory. On several, they gain until launches and
 * small kernels cost more than the overlap saves. */
static gx_status try_micro_batches(chooser *state, gx_arrangement arrangement, gx_attempt *held)
{
    uint32_t patience = count_stages(&state->planner, arrangement) > 1 ? 2 : 0;
    uint32_t losses = 0;
    uint32_t count = (uint32_t)gx_max(state->planner.request.micro_batches, 1);
    while (count) {
        bool won = false;
        GX_TRY(try_exchanges(state, arrangement, count, held, &won));
        losses = won ? 0 : losses + 1;
        bool is_done = !held->schedule ||
                       (held->fits ? losses >= patience : !weights_fit(held->schedule->plan));
        count = is_done ? 0 : more_micro_batches(state, count);
    }
    return GX_OK;
}

static gx_status try_arrangement(chooser *state, gx_arrangement arrangement, bool *fits)
{
    size_t size = state->planner.graph->nodes.count * sizeof *arrangement.devices;
    for (uint32_t i = 0; i < state->tried.count; i++) {
        if (memcmp(state->tried.items[i].devices, arrangement.devices, size) == 0) {
            *fits = state->tried.items[i].fits;
            return GX_OK;
        }
    }
    gx_attempt held = {0};
    gx_status status = try_micro_batches(state, arrangement, &held);
    *fits = held.fits;
    offer(&state->best, held);
    GX_TRY(status);
    GX_PUSH(state->planner.arena, state->tried, (tried){arrangement.devices, *fits});
    return GX_OK;
}

/* The summary's memory is only an estimate, so where the plan proves it wrong it is asked again
 * with another. Ignoring memory comes last, and shows by how much a step is too large. */
static gx_status try_policy(chooser *state, gx_summary_question question)
{
    static const double pressures[] = {1, 1.4, 0.5, 0.2, 0.02, -1};
    bool fits = false;
    bool is_too_high = false;
    for (size_t i = 0; !fits && i < GX_COUNT_OF(pressures); i++) {
        gx_arrangement arrangement;
        question.pressure = pressures[i];
        if ((is_too_high && question.pressure > 1) ||
            (question.pressure < 0 && state->best.schedule)) {
            continue;
        }
        gx_status status = gx_arrange(&state->planner, question, &arrangement, &state->refusal);
        is_too_high = status == GX_NO_FIT;
        if (status != GX_OK && !is_too_high) {
            return status == GX_INVALID ? GX_OK : status;
        }
        GX_TRY(is_too_high ? GX_OK : try_arrangement(state, arrangement, &fits));
    }
    return GX_OK;
}

/* Every other policy is among auto's candidates, and so is the hand placement that it has set
 * aside. */
static gx_status try_policies(chooser *state)
{
    const gx_planner *planner = &state->planner;
    bool keeps_hand = !planner->options->reassign;
    GX_TRY(try_policy(state, (gx_summary_question){state->policy, keeps_hand}));
    if (state->policy != &gx_policy_auto || planner->width == 1) {
        return GX_OK;
    }
    for (size_t i = 0; i < gx_policy_count; i++) {
        bool is_manual = gx_policies[i] == &gx_policy_manual;
        if (gx_policies[i] != &gx_policy_auto &&
            (!is_manual || (!planner->width && gx_graph_first_hand_placed(planner->graph)))) {
            GX_TRY(
                try_policy(state, (gx_summary_question){gx_policies[i], keeps_hand || is_manual}));
        }
    }
    bool can_pipeline = state->may_cut || planner->request.micro_batches > 1;
    return can_pipeline
               ? try_policy(state, (gx_summary_question){&gx_policy_auto, keeps_hand, true})
               : GX_OK;
}

static gx_status fail_too_few(const gx_planner *planner, uint32_t width)
{
    uint32_t has = planner->survey.devices.count;
    bool is_gpu = planner->survey.kind == GX_DEVICE_GPU;
    gx_status status = gx_fail(
        planner->error, GX_INVALID, "%u replicas need %" PRIu64 " %ss, and %u can be used here",
        planner->request.replicas, (uint64_t)planner->request.replicas * width,
        is_gpu ? "GPU" : "CPU device", has);
    if (width > 1) {
        gx_error_append(planner->error,
                        "; the hand placement gives each %u, and --reassign sets it aside", width);
    } else if (!is_gpu && planner->machine->live) {
        gx_error_append(planner->error, "; --cpu-devices splits the cores among more");
    }
    return status;
}

/* A replica gets as few devices as it fits on. */
static gx_status try_widths(chooser *state)
{
    gx_planner *planner = &state->planner;
    uint32_t replicas = planner->request.replicas;
    if (replicas == 1 && (!planner->request.keeps_together || !planner->survey.devices.count)) {
        return try_policies(state);
    }
    gx_ids pinned = {0};
    GX_TRY(gx_list_pinned(planner, &pinned));
    uint32_t least = (uint32_t)gx_max(gx_max(pinned.count, 1), planner->request.width);
    uint32_t most = planner->survey.devices.count / replicas;
    if (least > most) {
        return fail_too_few(planner, least);
    }
    most = planner->request.width ? least : most;
    for (uint32_t width = least; width <= most && !state->best.fits;
         width = width < most ? (uint32_t)gx_min(width + 1 + width / 4, most) : most + 1) {
        state->tried.count = 0;
        GX_TRY(gx_choose_team(planner, width));
        GX_TRY(try_policies(state));
    }
    return GX_OK;
}

static gx_status fail_no_plan(chooser *state)
{
    const gx_planner *planner = &state->planner;
    if (!state->best.schedule && state->refusal && planner->error && !*planner->error) {
        *planner->error = state->refusal;
        state->refusal = NULL;
    }
    if (!state->best.schedule) {
        return gx_fail(planner->error, GX_INVALID, "no plan could be made");
    }
    gx_status status =
        state->policy == &gx_policy_auto
            ? gx_fail(planner->error, GX_NO_FIT,
                      "no placement was found that fits in memory. In the closest,")
            : gx_fail(planner->error, GX_NO_FIT,
                      "the %s placement does not fit in memory:", state->policy->name);
    gx_append_shortfalls(state->best.schedule->plan, planner->error);
    if (planner->batches.mixer != GX_NONE && !planner->request.micro_batches &&
        planner->request.samples > 1 && weights_fit(state->best.schedule->plan)) {
        gx_error_append(planner->error,
                        "; --micro-batches N would need less, but can change what '%s' gives",
                        planner->graph->nodes.items[planner->batches.mixer].name);
    }
    return status;
}

static gx_status check_batch(const gx_planner *planner)
{
    const gx_ensemble_request *request = &planner->request;
    const gx_batches *batches = &planner->batches;
    if (request->micro_batches <= 1 && request->samples == gx_graph_samples(planner->graph)) {
        return GX_OK;
    }
    if (batches->samples == 0) {
        return gx_fail(planner->error, GX_INVALID,
                       "the batch cannot be cut or changed, since no input has one");
    }
    if (batches->loser != GX_NONE) {
        const gx_node *loser = &planner->graph->nodes.items[batches->loser];
        return gx_fail_at(planner->error, loser->at,
                          "the batch cannot be cut or changed, since '%s' does not keep its "
                          "samples apart; an input that all samples share needs 'batch_axis: none'",
                          loser->name);
    }
    if (request->micro_batches && request->samples % request->micro_batches) {
        return gx_fail(planner->error, GX_INVALID,
                       "%u micro-batches do not divide a batch of %" PRId64, request->micro_batches,
                       request->samples);
    }
    return GX_OK;
}

static gx_status check_size(const gx_planner *planner)
{
    const gx_ensemble_request *request = &planner->request;
    if (request->exchange == GX_EXCHANGE_HOST &&
        !gx_machine_count(planner->machine, GX_DEVICE_CPU)) {
        return gx_fail(planner->error, GX_INVALID,
                       "an exchange through the host needs a CPU device, and the machine has none");
    }
    if (request->micro_batches > 1 &&
        (double)request->micro_batches * request->replicas * planner->survey.pass_steps >
            MOST_STEPS) {
        return gx_fail(planner->error, GX_INVALID,
                       "%u micro-batches would make more than the %d ops that a step can have",
                       request->micro_batches, MOST_STEPS);
    }
    return GX_OK;
}

static gx_status start_planner(gx_planner *planner)
{
    const gx_graph *graph = planner->graph;
    const gx_place_options *options = planner->options;
    planner->is_fused = !options->no_fuse && !graph->placed_unfused;
    planner->for_throughput = options->objective ? options->objective == GX_OBJECTIVE_THROUGHPUT
                                                 : graph->placed_for_throughput;
    GX_TRY(gx_find_batches(planner->arena, graph, &planner->batches));
    GX_TRY(check_batch(planner));
    GX_TRY(gx_survey_graph(planner));
    return check_size(planner);
}

static gx_status choose(chooser *state)
{
    gx_planner *planner = &state->planner;
    GX_TRY(start_planner(planner));
    state->may_cut = !planner->request.micro_batches && planner->batches.samples &&
                     planner->batches.mixer == GX_NONE && planner->batches.loser == GX_NONE;
    GX_TRY(try_widths(state));
    return state->best.fits ? gx_conclude_ensemble(planner, state->policy, &state->best)
                            : fail_no_plan(state);
}

gx_status gx_place_ensemble(const gx_graph *graph, const gx_machine *machine,
                            const gx_policy *policy, const gx_place_options *options,
                            const gx_ensemble_request *request, gx_schedule **schedule,
                            gx_error **error)
{
    chooser state = {{gx_arena_new(), graph, machine, options, *request, .error = error}, policy};
    gx_status status = choose(&state);
    *schedule = status == GX_OK ? state.best.schedule : NULL;
    gx_schedule_free(status == GX_OK ? NULL : state.best.schedule);
    gx_error_free(state.refusal);
    gx_arena_free(state.planner.arena);
    return status == GX_CANCELLED ? gx_fail(error, status, "the placement was cancelled") : status;
}

gx_status gx_count_replica_devices(const gx_graph *graph, const gx_machine *machine,
                                   const gx_place_options *options, uint32_t *count,
                                   gx_device_kind *kind, gx_error **error)
{
    gx_planner planner = {
        gx_arena_new(), graph, machine, options, {1, .samples = gx_graph_samples(graph)},
        .error = error};
    gx_status status = start_planner(&planner);
    *count = planner.survey.devices.count;
    *kind = planner.survey.kind;
    gx_arena_free(planner.arena);
    return status;
}
