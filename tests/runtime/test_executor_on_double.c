/* The executor with a CPU device and three doubled GPUs, whose streams run in a seeded random
 * order. */
#include "cuda/module.h"
#include "cuda_double.h"
#include "plan/lower.h"
#include "plan/verify.h"
#include "random_run.h"
#include "runtime/copy_check.h"
#include "runtime/counter.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static gx_status open_session_on(const gx_backend *gpus, const gx_plan *plan, uint64_t seed,
                                 gx_session **session)
{
    gx_double_config config = gx_double_defaults();
    config.device_count = RANDOM_DEVICES - 1;
    config.seed = seed;
    gx_double_reset(&config);
    gx_device_binding devices[RANDOM_DEVICES] = {{&gx_reference_backend}};
    for (int i = 1; i < RANDOM_DEVICES; i++) {
        devices[i] = (gx_device_binding){
            gpus, {.cuda_index = i - 1, .cache_directory = double_kernel_cache()}};
    }
    return gx_session_new(plan, &(gx_session_options){devices, .traceable = true}, session,
                          &test_error);
}

static gx_status open_session(const gx_plan *plan, uint64_t seed, gx_session **session)
{
    return open_session_on(cuda_backend(), plan, seed, session);
}

static void close_session(gx_session *session)
{
    gx_session_free(session);
    ck_assert_int_eq(gx_double_get_live().total, 0);
}

START_TEST(any_order_of_streams_gives_the_right_values)
{
    const random_run *run = random_run_new((uint64_t)_i, 1 + (uint32_t)_i % 3, _i % 2);
    gx_session *session;
    assert_ok(open_session(run->plan, (uint64_t)_i, &session));
    assert_ok(random_run_feed(run, session, &test_error));
    gx_double_counters set_up = gx_double_get_counters();
    for (uint32_t iterations = 1; iterations <= 4; iterations += 3) {
        assert_ok(gx_session_run(session, iterations, &test_error));
        random_run_check(run, session, iterations - 1);
        assert_ok(iterations == 1 && _i % 4 < 2 ? gx_session_capture(session, &test_error) : GX_OK);
    }
    gx_trace trace = {gx_arena_array(fixture_arena(), run->plan->steps.count, sizeof(gx_span)), 0};
    assert_ok(gx_session_trace(session, &trace, &test_error));
    random_run_check(run, session, 0);

    gx_double_counters counters = gx_double_get_counters();
    ck_assert_int_eq(counters.complaints, 0);
    ck_assert_int_eq(counters.pageable_copies, set_up.pageable_copies);
    ck_assert_int_gt(counters.peer_copies, set_up.peer_copies);
    ck_assert_int_eq(counters.staged_copies, 0);
    ck_assert_int_eq(counters.graph_launches > 0, _i % 4 < 2 && run->plan->replays);
    close_session(session);
}
END_TEST

START_TEST(any_lags_give_each_iteration_its_own_values)
{
    const random_run *run = random_pipeline_new((uint64_t)_i);
    gx_session *session;
    assert_ok(open_session(run->plan, (uint64_t)_i, &session));
    assert_ok(random_run_feed(run, session, &test_error));
    gx_trace trace = {gx_arena_array(fixture_arena(), run->plan->steps.count, sizeof(gx_span)), 0};
    assert_ok(gx_session_trace(session, &trace, &test_error));
    random_run_check(run, session, 0);
    assert_ok(_i % 3 ? gx_session_capture(session, &test_error) : GX_OK);

    gx_double_live ready = gx_double_get_live();
    random_run_stream(run, session);
    ck_assert_int_eq(gx_double_get_live().total, ready.total);
    ck_assert_int_eq(gx_double_get_counters().complaints, 0);
    close_session(session);
}
END_TEST

static bool is_awaited(const gx_plan *plan, uint32_t awaited)
{
    for (uint32_t id = awaited; id < plan->steps.count; id++) {
        for (uint32_t i = 0; i < plan->steps.items[id].waits.count; i++) {
            if (plan->steps.items[id].waits.items[i].step == awaited) {
                return true;
            }
        }
    }
    return false;
}

/* Without contention, each download has a queue, and so a lag, of its own. An early one on a shared
 * stream is made to run last, and nothing but the iteration's end waits for it. */
START_TEST(an_iteration_is_not_over_before_its_most_lagged_copy)
{
    const random_run *run = random_pipeline_new(2 * (uint64_t)_i);
    gx_plan *plan = run->plan;
    ck_assert(!plan->machine->contention);
    for (uint32_t id = 0; id < plan->steps.count; id++) {
        plan->steps.items[id].lag = 0;
    }
    uint32_t delayed = 0;
    for (uint32_t output = 0; output < plan->graph->outputs.count; output++) {
        uint32_t id = plan->buffers.items[plan->outputs[output]].writer;
        gx_step *step = &plan->steps.items[id];
        step->lag = step->kind == GX_STEP_TRANSFER && !delayed && !is_awaited(plan, id);
        delayed += step->lag;
    }
    ck_assert_uint_eq(delayed, 1);
    assert_ok(gx_plan_verify(plan, &test_error));

    gx_session *session;
    assert_ok(open_session(plan, (uint64_t)_i, &session));
    assert_ok(random_run_feed(run, session, &test_error));
    random_run_stream(run, session);
    close_session(session);
}
END_TEST

/* Shows that the tests above can fail. It races on purpose, so ThreadSanitizer is spared it. */
#ifndef __SANITIZE_THREAD__
START_TEST(a_plan_without_its_waits_gives_wrong_values)
{
    const random_run *run = random_run_new(1, 1, false);
    gx_plan *plan = run->plan;
    for (uint32_t id = 0; id < plan->steps.count; id++) {
        gx_step *step = &plan->steps.items[id];
        if (step->kind == GX_STEP_OP && gx_step_ends(plan, step).from > 0) {
            step->waits.count = 0;
        }
    }
    gx_session *session;
    assert_ok(open_session(plan, 1, &session));
    assert_ok(random_run_feed(run, session, &test_error));
    assert_ok(gx_session_run(session, 1, &test_error));
    float got[RANDOM_ELEMENTS];
    assert_ok(gx_session_read(session, plan->outputs[plan->graph->outputs.count - 1], 0, got,
                              &test_error));
    ck_assert(!(fabsf(got[0] - run->values[0][RANDOM_NODES - 1][0]) < 1e-3F));
    ck_assert(gx_double_get_counters().races > 0 && *gx_double_last_complaint());
    close_session(session);
}
END_TEST
#endif

START_TEST(a_step_creates_nothing)
{
    const gx_graph *graph = fixture_graph(
        "nodes:\n- {name: x, op: input, shape: [1, 2, 5, 5]}\n"
        "- {name: c, op: conv, inputs: x, filters: 2, kernel_shape: 3, device: gpu0}\n"
        "- {name: l, op: linear, inputs: c, units: 2, device: gpu1}\n");
    const gx_machine *machine = fixture_machine(
        "devices: [{name: cpu0}, {name: gpu0, model: A10}, {name: gpu1, model: A10}]\n"
        "links: [{between: [cpu0, gpu0], bandwidth: 1GB/s}, {between: [cpu0, gpu1], bandwidth: "
        "1GB/s}]");
    const gx_plan *plan = fixture_place(graph, machine, NULL)->plan;
    gx_session *session;
    assert_ok(open_session(plan, 1, &session));
    for (uint32_t id = 0; id < plan->buffers.count; id++) {
        const gx_buffer *buffer = &plan->buffers.items[id];
        if (buffer->writer == GX_NONE) {
            const void *zeros = gx_arena_array(fixture_arena(), (size_t)buffer->bytes, 1);
            assert_ok(gx_session_write(session, id, zeros, &test_error));
        }
    }
    gx_double_live ready = gx_double_get_live();
    assert_ok(gx_session_run(session, 2, &test_error));
    ck_assert_int_eq(gx_double_get_live().total, ready.total);
    ck_assert_int_eq(gx_double_get_counters().convolutions[0], 2);
    close_session(session);
}
END_TEST

/* A GPU that ends nothing until enough kernels have been issued to it. */
static gx_counter launches;
static uint64_t launches_wanted;

static gx_status counted_launch(gx_kernel *kernel, gx_stream *stream, const void *const *inputs,
                                void *output, gx_error **error)
{
    gx_counter_raise(&launches, atomic_load(&launches.value) + 1);
    return cuda_backend()->launch(kernel, stream, inputs, output, error);
}

static gx_status held_finish_stream(gx_stream *stream, gx_error **error)
{
    gx_counter_await(&launches, launches_wanted);
    return cuda_backend()->streams->finish_stream(stream, error);
}

static gx_status held_finish_event(gx_event *event, gx_error **error)
{
    gx_counter_await(&launches, launches_wanted);
    return cuda_backend()->streams->finish_event(event, error);
}

/* A thread that waited for its streams between rounds would never return. */
START_TEST(a_gpu_is_issued_all_that_is_in_flight_before_any_of_it_ends)
{
    const gx_graph *graph =
        fixture_graph("nodes: [{name: x, op: input, shape: [4]}, {name: a, op: relu, inputs: x}]");
    const gx_machine *machine = fixture_machine("devices: [{name: cpu0}, {name: gpu0}]\nlinks: "
                                                "[{between: [cpu0, gpu0], bandwidth: 1GB/s}]");
    gx_placement placement = {(uint32_t[]){GX_NONE, 1}, NULL, (uint32_t[]){1}};
    gx_plan *plan;
    assert_ok(gx_lower(graph, machine, &placement, 3, &plan, &test_error));
    launches_wanted = fixture_keep_plan(plan)->in_flight;
    gx_counter_init(&launches);

    gx_stream_api streams = *cuda_backend()->streams;
    streams.finish_stream = held_finish_stream;
    streams.finish_event = held_finish_event;
    gx_backend backend = *cuda_backend();
    backend.launch = counted_launch;
    backend.streams = &streams;
    gx_session *session;
    assert_ok(open_session_on(&backend, plan, 1, &session));
    assert_ok(gx_session_run(session, 10, &test_error));
    ck_assert_uint_eq(atomic_load(&launches.value), 10);
    close_session(session);
    gx_counter_destroy(&launches);
}
END_TEST

static gx_status never_done(gx_stream *stream, bool *is_done, gx_error **error)
{
    (void)error;
    (void)stream;
    *is_done = false;
    return GX_OK;
}

/* The check leaves what the copy uses, so this ends without the double's count of leaks. */
START_TEST(a_copy_that_hangs_is_given_up_on)
{
    gx_stream_api streams = *cuda_backend()->streams;
    gx_backend backend = *cuda_backend();
    gx_backend_device *device;
    size_t wrong_bytes;
    streams.poll_stream = never_done;
    backend.streams = &streams;
    assert_ok(backend.open(&(gx_device_setup){0}, &device, &test_error));
    gx_copy_path path = {&backend, device, device, .patience_ns = 1000000};
    assert_fails(gx_check_copy_path(path, &wrong_bytes, &test_error), GX_CANCELLED,
                 "a copy of 4 B has not ended");
    _exit(EXIT_SUCCESS);
}
END_TEST

static const char *const failures[] = {"kernel",
                                       "copy",
                                       "cudaLaunchKernel",
                                       "cudaMemcpyPeerAsync",
                                       "cudaEventRecord",
                                       "cudaStreamWaitEvent",
                                       "cudaEventSynchronize"};

static void check_failure(const random_run *run, const char *name, long nth, uint64_t iterations)
{
    gx_session *session;
    assert_ok(open_session(run->plan, (uint64_t)nth, &session));
    assert_ok(random_run_feed(run, session, &test_error));
    gx_double_fail(name, nth);
    ck_assert_int_eq(gx_session_run(session, iterations, &test_error), GX_FAILED);
    const char *message = gx_error_message(test_error);
    ck_assert_msg(strncmp(message, "gpu", 3) == 0 && strstr(message, "'n"), "%s", message);
    test_forget_error();
    close_session(session);
}

START_TEST(a_failure_names_a_gpu_and_its_work_and_leaks_nothing)
{
    const random_run *run = random_run_new(4, 1, false);
    for (long nth = 1; nth <= 13; nth += 4) {
        check_failure(run, failures[_i], nth, 20);
    }
}
END_TEST

START_TEST(so_does_a_failure_with_several_iterations_in_flight)
{
    const random_run *run = random_pipeline_new((uint64_t)_i);
    for (long nth = 1; nth <= 81; nth *= 3) {
        check_failure(run, failures[_i], nth, 100);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    cuda_module();
    fixtures_attach(tests);
    tcase_add_loop_test(tests, any_order_of_streams_gives_the_right_values, 0, 24);
    tcase_add_loop_test(tests, any_lags_give_each_iteration_its_own_values, 0, 12);
    tcase_add_loop_test(tests, an_iteration_is_not_over_before_its_most_lagged_copy, 0, 4);
#ifndef __SANITIZE_THREAD__
    tcase_add_test(tests, a_plan_without_its_waits_gives_wrong_values);
#endif
    tcase_add_test(tests, a_step_creates_nothing);
    tcase_add_exit_test(tests, a_copy_that_hangs_is_given_up_on, EXIT_SUCCESS);
    tcase_add_test(tests, a_gpu_is_issued_all_that_is_in_flight_before_any_of_it_ends);
    tcase_add_loop_test(tests, a_failure_names_a_gpu_and_its_work_and_leaks_nothing, 0,
                        GX_COUNT_OF(failures));
    tcase_add_loop_test(tests, so_does_a_failure_with_several_iterations_in_flight, 0,
                        GX_COUNT_OF(failures));
}
