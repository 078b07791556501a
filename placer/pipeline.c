/* Gives a placement as many steps in flight as are of use and fit, and simulates its steady state.
 */
#include "placer/lags.h"
#include "placer/model/loads.h"
#include "placer/predict.h"
#include "placer/simulate.h"
#include "plan/chains.h"
#include "plan/lower.h"

/* Simulating takes time and memory for each step of each iteration in flight. A plain pipeline of
 * its devices may have many of those; a more tangled one has to do with fewer. */
enum {
    MOST_IN_FLIGHT = 256,
    MOST_STEPS_IF_PLAIN = 4000000,
    MOST_STEPS_IF_TANGLED = 80000,

    /* Iterations, where they come to few steps: for the backlog to reach the slowest stage, and to
     * time. */
    SETTLING = 48,
    TIMED = 24,
    FEW_STEPS = 20000
};

typedef struct {
    const gx_model *model;
    const gx_placement *placement;
    gx_schedule *schedule;
    int64_t load_ns; /* of the busiest resource */
    uint32_t most_in_flight;
} pipeline;

static gx_status find_load(pipeline *line)
{
    gx_arena *scratch = gx_arena_new();
    gx_loads loads;
    gx_status status = gx_loads_new(scratch, line->model, &loads);
    for (uint32_t task = 0; status == GX_OK && task < line->model->task_count; task++) {
        gx_loads_move(&loads, task, line->placement->devices[line->model->tasks[task].node]);
    }
    line->load_ns = status == GX_OK ? gx_loads_most_ns(&loads) : 0;
    gx_arena_free(scratch);
    return status;
}

/* A plan that does not fit has been packed as tightly as it can be. */
static uint32_t count_slots_that_fit(const gx_plan *plan)
{
    int64_t slots = plan->in_flight;
    for (uint32_t device = 0; device < plan->machine->devices.count; device++) {
        int64_t short_bytes = gx_plan_shortfall_bytes(plan, device);
        if (short_bytes) {
            slots = gx_min(
                slots, plan->in_flight -
                           gx_divide_up(short_bytes, gx_max(1, plan->memory[device].slot_bytes)));
        }
    }
    return (uint32_t)gx_max(slots, 1);
}

/* Lowering may add waits to make room, so the lags are chosen again for the plan that fits. */
static gx_status make_plan(pipeline *line, gx_lag_request request, uint32_t in_flight,
                           gx_plan **plan)
{
    const gx_problem *problem = line->model->problem;
    for (;;) {
        GX_TRY(gx_lower(problem->graph, problem->machine, line->placement, in_flight, plan, NULL));
        if (gx_plan_count(*plan).shortfall_bytes == 0) {
            break;
        }
        in_flight = line->most_in_flight = count_slots_that_fit(*plan);
        gx_plan_free(*plan);
    }
    request.most_in_flight = in_flight;
    GX_TRY(gx_choose_lags(line->model, *plan, request));
    return gx_find_chains(*plan);
}

/* Iterations can end in bursts, so the time for each is taken over whole multiples of those in
 * flight, well clear of filling and draining. The trace is of the first of them. */
static gx_status simulate_steady_state(gx_arena *scratch, const pipeline *line, const gx_plan *plan,
                                       gx_trace *trace, int64_t *step_ns)
{
    uint32_t steps = plan->steps.count;
    int64_t wanted = gx_min(TIMED, FEW_STEPS / steps);
    uint32_t timed =
        plan->in_flight > 1 ? (uint32_t)gx_round_up(gx_max(wanted, 1), plan->in_flight) : 1;
    uint32_t first = plan->in_flight + 1 +
                     (plan->in_flight > 1 ? (uint32_t)gx_min(SETTLING, FEW_STEPS / steps) : 0);
    uint32_t iterations = first + timed + plan->in_flight - 1;
    gx_timeline timeline;
    GX_ALLOC(scratch, timeline.spans, (size_t)iterations * steps);
    GX_TRY(gx_simulate(scratch, line->model->problem, plan, iterations, &timeline));
    const int64_t *ends_ns = timeline.ends_ns;
    *step_ns =
        gx_max(line->load_ns, gx_divide_up(ends_ns[first + timed - 1] - ends_ns[first - 1], timed));
    int64_t admitted_ns = ends_ns[first - plan->in_flight];
    trace->total_ns = ends_ns[first] - admitted_ns;
    GX_ALLOC(line->schedule->arena, trace->spans, steps);
    for (uint32_t id = 0; id < steps; id++) {
        gx_span span = timeline.spans[(size_t)first * steps + id];
        trace->spans[id] = (gx_span){span.start_ns - admitted_ns, span.end_ns - admitted_ns};
    }
    return GX_OK;
}

static bool is_as_good(int64_t ns, int64_t best_ns)
{
    return ns <= best_ns + best_ns / 1000;
}

/* More in flight costs memory and latency, so it has to gain something. */
static gx_status try_plan(pipeline *line, gx_lag_request request, uint32_t in_flight)
{
    gx_schedule *schedule = line->schedule;
    gx_plan *plan = NULL;
    gx_trace trace;
    int64_t step_ns;
    gx_arena *scratch = gx_arena_new();
    gx_status status = make_plan(line, request, in_flight, &plan);
    if (status == GX_OK) {
        status = simulate_steady_state(scratch, line, plan, &trace, &step_ns);
    }
    if (status == GX_OK &&
        (!schedule->predicted.spans || !is_as_good(schedule->step_ns, step_ns))) {
        gx_plan *former = schedule->plan;
        schedule->plan = plan;
        schedule->predicted = trace;
        schedule->step_ns = step_ns;
        plan = former;
    }
    gx_plan_free(plan);
    gx_arena_free(scratch);
    return status;
}

static uint32_t limit_in_flight(const gx_problem *problem, const gx_plan *plan)
{
    int64_t plain = gx_min(2 * gx_plan_count(plan).devices_computing + 2,
                           MOST_STEPS_IF_PLAIN / plan->steps.count);
    int64_t most =
        gx_min(MOST_IN_FLIGHT, gx_max(2, gx_max(plain, MOST_STEPS_IF_TANGLED / plan->steps.count)));
    return (uint32_t)(problem->most_in_flight ? gx_min(most, problem->most_in_flight) : most);
}

gx_status gx_predict_pipeline(const gx_model *model, const gx_placement *placement,
                              gx_schedule *schedule)
{
    /* In periods. The first leaves a little room for real kernels, whose times vary. */
    static const double margins[] = {0.03, 0.25, 1};
    pipeline line = {model, placement, schedule};
    line.most_in_flight = limit_in_flight(model->problem, schedule->plan);
    GX_TRY(find_load(&line));
    for (size_t i = 0; i < GX_COUNT_OF(margins); i++) {
        gx_lag_request request = {line.load_ns, (int64_t)(margins[i] * (double)line.load_ns),
                                  line.most_in_flight};
        uint32_t in_flight;
        GX_TRY(gx_count_in_flight(model, schedule->plan, request, &in_flight));
        in_flight = (uint32_t)gx_min(in_flight + (uint32_t)i, line.most_in_flight);
        int64_t before_ns = schedule->step_ns;
        GX_TRY(try_plan(&line, request, in_flight));
        if (is_as_good(schedule->step_ns, line.load_ns) || schedule->step_ns == before_ns ||
            in_flight >= line.most_in_flight) {
            break;
        }
    }
    return GX_OK;
}

gx_status gx_predict_steady_state(const gx_model *model, gx_schedule *schedule)
{
    pipeline line = {model, &schedule->placement, schedule};
    GX_TRY(find_load(&line));
    gx_arena *scratch = gx_arena_new();
    gx_status status = simulate_steady_state(scratch, &line, schedule->plan, &schedule->predicted,
                                             &schedule->step_ns);
    gx_arena_free(scratch);
    return status;
}
