/* A run that is cancelled, at each of its stages, fails cleanly and leaves its schedule usable. */
#include "support/test.h"

#include <gpu-exec/runtime.h>

#include <string.h>

static const char two_stages[] = "nodes:\n"
                                 "  - {name: x, op: input, shape: [2, 4]}\n"
                                 "  - {name: a, op: softmax, inputs: x, device: gpu0}\n"
                                 "  - {name: b, op: softmax, inputs: a, device: gpu1}\n";

typedef struct {
    int cancel;
    unsigned reports; /* so far */
    unsigned cancel_at;
} canceller;

static void count_report(void *context, const char *task, unsigned done, unsigned total)
{
    (void)task, (void)done, (void)total;
    canceller *state = context;
    if (state->reports++ == state->cancel_at) {
        __atomic_store_n(&state->cancel, 1, __ATOMIC_RELAXED);
    }
}

/* The last report is of the reference's run, so work follows every one. */
static void cancel_at_each_report(const gx_schedule *schedule)
{
    for (unsigned report = 0;; report++) {
        canceller state = {.cancel_at = report};
        gx_run_options options = {
            sizeof options, .progress = count_report, .progress_context = &state, .steps = 2,
            .verify = 1,    .cancel = &state.cancel};
        gx_run *run;
        gx_status status = gx_run_schedule(schedule, &options, &run, &test_error);
        if (!state.cancel) {
            assert_ok(status);
            assert_ok(gx_run_check(run, &test_error));
            ck_assert_uint_gt(report, 5);
            gx_run_free(run);
            return;
        }
        assert_fails(status, GX_CANCELLED, "the run was cancelled");
        ck_assert_ptr_null(run);
        /* A pipeline may admit what it has room for before any lane looks. */
        ck_assert_uint_le(state.reports, report + 1 + gx_schedule_in_flight(schedule));
    }
}

START_TEST(a_run_stops_wherever_it_is_cancelled)
{
    gx_graph *graph;
    gx_machine *machine;
    gx_schedule *schedule;
    assert_ok(gx_graph_parse("graph", two_stages, strlen(two_stages), NULL, &graph, &test_error));
    gx_discover_options finding = {sizeof finding, graph, .backend = GX_BACKEND_CPU,
                                   .probe = GX_PROBE_NEVER};
    assert_ok(gx_machine_discover(&finding, &machine, &test_error));
    gx_place_options placing = {sizeof placing, .objective = (gx_objective)_i,
                                .most_in_flight = _i == GX_OBJECTIVE_THROUGHPUT ? 2 : 0};
    assert_ok(gx_place(graph, machine, &placing, &schedule, &test_error));
    cancel_at_each_report(schedule);
    gx_schedule_free(schedule);
    gx_machine_free(machine);
    gx_graph_free(graph);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_run_stops_wherever_it_is_cancelled, GX_OBJECTIVE_LATENCY,
                        GX_OBJECTIVE_THROUGHPUT + 1);
}
