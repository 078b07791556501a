/* The executor on CPU devices, with random delays and planted failures. Under ThreadSanitizer this
 * also shows that it orders every access, so it runs the reference kernels, which the sanitizer can
 * see into. */
#include "base/random.h"
#include "plan/lower.h"
#include "plan/verify.h"
#include "random_run.h"

#include <stdatomic.h>
#include <unistd.h>

/* Relaxed, so that counting adds no ordering that could hide a race. */
static atomic_uint calls;
static unsigned failing_call;    /* from 1; 0 for none */
static unsigned cancelling_call; /* likewise */
static int cancel;

static gx_status disturb(gx_error **error)
{
    unsigned call = atomic_fetch_add_explicit(&calls, 1, memory_order_relaxed) + 1;
    gx_random random = {call};
    if (gx_random_below(&random, 4) == 0) {
        usleep(gx_random_below(&random, 300));
    }
    if (call == cancelling_call) {
        __atomic_store_n(&cancel, 1, __ATOMIC_RELAXED);
    }
    return call == failing_call ? gx_fail(error, GX_FAILED, "planted") : GX_OK;
}

static gx_status disturbed_launch(gx_kernel *kernel, gx_stream *stream, const void *const *inputs,
                                  void *output, gx_error **error)
{
    GX_TRY(disturb(error));
    return gx_reference_backend.launch(kernel, stream, inputs, output, error);
}

static gx_status disturbed_copy(gx_stream *stream, const gx_copy *copy, gx_error **error)
{
    GX_TRY(disturb(error));
    return gx_reference_backend.copy(stream, copy, error);
}

static const gx_backend *disturbed_backend(void)
{
    gx_backend *backend = gx_arena_copy(fixture_arena(), &gx_reference_backend, 1, sizeof *backend);
    backend->launch = disturbed_launch;
    backend->copy = disturbed_copy;
    atomic_store(&calls, 0);
    return backend;
}

static gx_session *open_session(const random_run *run, const gx_backend *backend)
{
    gx_device_binding devices[RANDOM_DEVICES];
    for (int i = 0; i < RANDOM_DEVICES; i++) {
        devices[i] = (gx_device_binding){.backend = backend};
    }
    gx_session *session;
    assert_ok(gx_session_new(run->plan,
                             &(gx_session_options){devices, .traceable = true, .cancel = &cancel},
                             &session, &test_error));
    assert_ok(random_run_feed(run, session, &test_error));
    return session;
}

START_TEST(any_timing_gives_the_right_values)
{
    const random_run *run = random_run_new((uint64_t)_i, 1 + (uint32_t)_i % 3, _i % 2);
    gx_session *session = open_session(run, _i % 5 ? disturbed_backend() : &gx_cpu_backend);
    for (uint32_t iterations = 1; iterations <= 4; iterations += 3) {
        assert_ok(gx_session_run(session, iterations, &test_error));
        random_run_check(run, session, iterations - 1);
    }
    gx_session_free(session);
}
END_TEST

START_TEST(any_lags_give_each_iteration_its_own_values)
{
    const random_run *run = random_pipeline_new((uint64_t)_i);
    gx_session *session = open_session(run, _i % 7 ? disturbed_backend() : &gx_cpu_backend);
    random_run_stream(run, session);
    gx_session_free(session);
}
END_TEST

START_TEST(each_step_runs_once_an_iteration)
{
    const random_run *run = _i ? random_pipeline_new((uint64_t)_i) : random_run_new(1, 2, false);
    gx_session *session = open_session(run, disturbed_backend());
    assert_ok(gx_session_run(session, 7, &test_error));
    ck_assert_uint_eq(atomic_load(&calls), (uintmax_t)7 * run->plan->steps.count);
    gx_session_free(session);
}
END_TEST

START_TEST(a_trace_keeps_to_the_waits)
{
    const random_run *run = _i ? random_pipeline_new(4) : random_run_new(2, 1, true);
    const gx_plan *plan = run->plan;
    gx_session *session = open_session(run, disturbed_backend());
    gx_trace trace = {gx_arena_array(fixture_arena(), plan->steps.count, sizeof(gx_span)), 0};
    assert_ok(gx_session_trace(session, &trace, &test_error));
    for (uint32_t id = 0; id < plan->steps.count; id++) {
        gx_span span = trace.spans[id];
        ck_assert(0 < span.start_ns && span.start_ns <= span.end_ns &&
                  span.end_ns <= trace.total_ns);
        for (uint32_t i = 0; i < plan->steps.items[id].waits.count; i++) {
            ck_assert_int_le(trace.spans[plan->steps.items[id].waits.items[i].step].end_ns,
                             span.start_ns);
        }
    }
    gx_session_free(session);
}
END_TEST

/* With the first step waiting for the last step of the iteration before, the two must alternate. */
static bool out_of_turn;

static gx_status alternating_launch(gx_kernel *kernel, gx_stream *stream, const void *const *inputs,
                                    void *output, gx_error **error)
{
    static _Thread_local int role = -1;
    unsigned call = atomic_fetch_add(&calls, 1);
    role = role < 0 ? (int)(call % 2) : role;
    out_of_turn |= (int)(call % 2) != role;
    usleep(role ? 500 : 0);
    return gx_reference_backend.launch(kernel, stream, inputs, output, error);
}

START_TEST(a_wait_can_reach_into_the_iteration_before)
{
    const gx_graph *graph = fixture_graph("nodes: [{name: x, op: input, shape: [4]}, {name: a, op: "
                                          "relu, inputs: x}, {name: b, op: relu, inputs: a}]");
    const gx_machine *machine = fixture_machine("devices: [{name: cpu0}, {name: cpu1}]\nlinks: "
                                                "[{between: [cpu0, cpu1], bandwidth: 1GB/s}]");
    gx_placement placement = {(uint32_t[]){GX_NONE, 0, 1}, NULL, (uint32_t[]){1, 2}};
    gx_plan *plan;
    assert_ok(gx_lower(graph, machine, &placement, 3, &plan, &test_error));
    gx_step *first = &fixture_keep_plan(plan)->steps.items[op_step(plan, "a")];
    first->waits.items = &(gx_wait){op_step(plan, "b"), 1};
    first->waits.count = 1;
    assert_ok(gx_plan_verify(plan, &test_error));

    gx_backend backend = gx_reference_backend;
    backend.launch = alternating_launch;
    gx_device_binding devices[] = {{&backend}, {&backend}};
    gx_session *session;
    assert_ok(
        gx_session_new(plan, &(gx_session_options){.devices = devices}, &session, &test_error));
    assert_ok(gx_session_write(session, first->reads[0], (float[4]){0}, &test_error));
    assert_ok(gx_session_run(session, 20, &test_error));
    ck_assert(!out_of_turn && atomic_load(&calls) == 40);
    gx_session_free(session);
}
END_TEST

START_TEST(a_failure_anywhere_is_named_and_hangs_nothing)
{
    const random_run *run =
        _i < 2 ? random_run_new(3, 1 + (uint32_t)_i, false) : random_pipeline_new((uint64_t)_i);
    for (failing_call = 1; failing_call <= 2 * run->plan->steps.count; failing_call += 3) {
        gx_session *session = open_session(run, disturbed_backend());
        ck_assert_int_eq(gx_session_run(session, 9, &test_error), GX_FAILED);
        const char *message = gx_error_message(test_error);
        const char *node = gx_error_node(test_error);
        assert_contains(message, " failed: planted");
        if (node) {
            const gx_step *step = &run->plan->steps.items[op_step(run->plan, node)];
            assert_contains(
                message,
                fixture_text(
                    "%s: ",
                    run->plan->machine->devices.items[gx_step_ends(run->plan, step).from].name));
        }
        assert_contains(message, node ? fixture_text("'%s' failed", node) : "the copy of 'n");
        test_forget_error();
        gx_session_free(session);
    }
    failing_call = 0;
}
END_TEST

/* The run would otherwise never end. */
START_TEST(cancelling_anywhere_hangs_nothing)
{
    const random_run *run = _i ? random_pipeline_new((uint64_t)_i) : random_run_new(3, 1, false);
    for (cancelling_call = 1; cancelling_call <= 2 * run->plan->steps.count;
         cancelling_call += 29) {
        gx_session *session = open_session(run, disturbed_backend());
        assert_fails(gx_session_run(session, UINT32_MAX, &test_error), GX_CANCELLED, "cancelled");
        gx_session_free(session);
        cancel = 0;
    }
    cancelling_call = 0;
}
END_TEST

static gx_status fail_the_sixth(void *context, uint64_t iteration, gx_error **error)
{
    (void)context;
    return iteration == 5 ? gx_fail(error, GX_INVALID, "no more data") : GX_OK;
}

START_TEST(a_hook_that_fails_ends_the_run)
{
    gx_session *session = open_session(random_pipeline_new(3), disturbed_backend());
    const gx_session_hooks hooks[] = {{.before = fail_the_sixth}, {.after = fail_the_sixth}};
    assert_fails(gx_session_run_with(session, 20, &hooks[_i], &test_error), GX_INVALID,
                 "no more data");
    unsigned calls_on_return = atomic_load(&calls);
    gx_session_free(session);
    ck_assert_uint_eq(atomic_load(&calls), calls_on_return);
}
END_TEST

START_TEST(what_has_no_kernel_is_refused_before_anything_starts)
{
    const gx_graph *graph = fixture_graph("nodes: [{name: y, op: opaque, time: 1ms}]");
    const gx_machine *machine =
        fixture_machine("devices: [{name: cpu0, flops: 1GFLOP/s, memory_bandwidth: 1GB/s}]");
    const gx_plan *plan = fixture_place(graph, machine, NULL)->plan;
    gx_session *session;
    assert_fails(gx_session_new(plan, &(gx_session_options){&(gx_device_binding){&gx_cpu_backend}},
                                &session, &test_error),
                 GX_INVALID, "opaque 'y' can be placed but not run");
}
END_TEST

/* So the chains are as long as they can be, and the verifier can fail. */
START_TEST(a_chain_cannot_be_made_longer)
{
    gx_plan *plan = random_run_new((uint64_t)_i, 1, _i % 2)->plan;
    bool has_started[RANDOM_DEVICES] = {false};
    uint32_t tried = 0;
    plan->replays = true;
    for (gx_step *step = plan->steps.items; step < plan->steps.items + plan->steps.count; step++) {
        uint32_t device = gx_step_ends(plan, step).from;
        if (step->kind != GX_STEP_OP || !gx_machine_is(plan->machine, device, GX_DEVICE_GPU)) {
            continue;
        }
        if (has_started[device] && !step->is_chained) {
            step->is_chained = true;
            assert_fails(gx_plan_verify(plan, &test_error), GX_FAILED, "within a chain");
            step->is_chained = false;
            tried++;
        }
        has_started[device] = true;
    }
    ck_assert_uint_gt(tried, 0);
}
END_TEST

void add_tests(TCase *tests)
{
    fixtures_attach(tests);
    tcase_add_loop_test(tests, any_timing_gives_the_right_values, 0, 30);
    tcase_add_loop_test(tests, any_lags_give_each_iteration_its_own_values, 0, 30);
    tcase_add_loop_test(tests, each_step_runs_once_an_iteration, 0, 4);
    tcase_add_loop_test(tests, a_trace_keeps_to_the_waits, 0, 2);
    tcase_add_test(tests, a_wait_can_reach_into_the_iteration_before);
    tcase_add_loop_test(tests, a_failure_anywhere_is_named_and_hangs_nothing, 0, 4);
    tcase_add_loop_test(tests, cancelling_anywhere_hangs_nothing, 0, 3);
    tcase_add_loop_test(tests, a_hook_that_fails_ends_the_run, 0, 2);
    tcase_add_test(tests, what_has_no_kernel_is_refused_before_anything_starts);
    tcase_add_loop_test(tests, a_chain_cannot_be_made_longer, 0, 6);
}
