/* Stream capture: what a graph keeps and orders, and the rules that spoil a capture. */
#include "helpers.h"

#include <pthread.h>

enum {
    SEEDS = 16
};

static const char add_source[] = "extern \"C\" __global__ void k(int *p, int term) { *p += term; }";

static enum cudaStreamCaptureStatus status_of(cudaStream_t stream)
{
    enum cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    assert_success(cudaStreamIsCapturing(stream, &status));
    return status;
}

static void assert_capture_is_spoiled(cudaStream_t stream)
{
    cudaGraph_t graph = (cudaGraph_t)&graph;
    ck_assert_int_eq(status_of(stream), cudaStreamCaptureStatusInvalidated);
    ck_assert_int_eq(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureInvalidated);
    ck_assert_ptr_null(graph);
    assert_success(cudaStreamSynchronize(stream));
    ck_assert_int_eq(gx_double_get_live().captures, 0);
}

START_TEST(a_graph_keeps_its_arguments_and_crosses_devices)
{
    cudaKernel_t add = compile_kernel(add_source);
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        reset_double(seed);
        int *host = new_pinned_memory(2 * sizeof *host);
        cudaStream_t origin = new_stream();
        assert_success(cudaSetDevice(1));
        cudaStream_t side = new_stream();
        int *memory = new_device_memory(sizeof *memory);
        int term = 5;

        begin_capture(origin);
        make_wait(side, origin, 0);
        ck_assert_int_eq(status_of(side), cudaStreamCaptureStatusActive);
        assert_success(cudaMemcpyAsync(memory, host, sizeof *host, cudaMemcpyDefault, side));
        assert_success(launch(add, 1, 1, (void *[]){&memory, &term}, side));
        assert_success(cudaMemcpyAsync(host + 1, memory, sizeof *host, cudaMemcpyDefault, side));
        make_wait(origin, side, 1);
        cudaGraphExec_t graph = end_capture(origin);
        ck_assert_int_eq(status_of(side), cudaStreamCaptureStatusNone);
        ck_assert_int_eq(gx_double_get_counters().kernel_launches[1], 0);

        term = 0;
        assert_success(cudaGraphUpload(graph, origin));
        for (host[0] = 0; host[0] < 3; host[0]++) {
            assert_success(cudaGraphLaunch(graph, origin));
            assert_success(cudaStreamSynchronize(origin));
            ck_assert_int_eq(host[1], host[0] + 5);
        }
        gx_double_counters counters = gx_double_get_counters();
        ck_assert(counters.captures == 1 && counters.graph_launches == 3);
        ck_assert(counters.kernel_launches[1] == 3 && counters.complaints == 0);
        ck_assert_int_eq(gx_double_get_live().graphs, 1);
        assert_success(cudaGraphExecDestroy(graph));
    }
}
END_TEST

static int order;

static void note(void *digit)
{
    order = 10 * order + *(int *)digit;
}

static void note_on(cudaStream_t stream, int digit)
{
    static int digits[] = {0, 1, 2, 3, 4};
    assert_success(cudaLaunchHostFunc(stream, note, &digits[digit]));
}

START_TEST(branches_run_in_either_order_but_launches_do_not_overlap)
{
    cudaStream_t origin = new_stream();
    cudaStream_t side = new_stream();
    begin_capture(origin);
    make_wait(side, origin, 0);
    note_on(origin, 1);
    note_on(side, 2);
    make_wait(origin, side, 0);
    note_on(origin, 3);
    cudaGraphExec_t graph = end_capture(origin);
    int swapped = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        reset_double(seed);
        order = 0;
        assert_success(cudaGraphLaunch(graph, origin));
        assert_success(cudaGraphLaunch(graph, side));
        assert_success(cudaStreamSynchronize(side));
        ck_assert(order == 123123 || order == 123213 || order == 213123 || order == 213213);
        swapped += order / 1000 == 213;
    }
    ck_assert(swapped > 0 && swapped < SEEDS);
}
END_TEST

START_TEST(external_events_join_graphs_and_time_them)
{
    cudaStream_t first = new_stream();
    cudaStream_t second = new_stream();
    cudaEvent_t start = new_event();
    cudaEvent_t end = new_event();
    begin_capture(second);
    assert_success(cudaStreamWaitEvent(second, end, cudaEventWaitExternal));
    note_on(second, 2);
    cudaGraphExec_t consumer = end_capture(second);
    begin_capture(first);
    assert_success(cudaEventRecordWithFlags(start, first, cudaEventRecordExternal));
    note_on(first, 1);
    assert_success(cudaEventRecordWithFlags(end, first, cudaEventRecordExternal));
    cudaGraphExec_t producer = end_capture(first);
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        reset_double(seed);
        order = 0;
        float ms = -1;
        assert_success(cudaGraphLaunch(producer, first));
        assert_success(cudaGraphLaunch(consumer, second));
        while (cudaStreamQuery(second) == cudaErrorNotReady) {
        }
        assert_success(cudaEventElapsedTime(&ms, start, end));
        ck_assert(order == 12 && ms >= 0);
    }
    assert_complains(cudaEventRecordWithFlags(end, first, cudaEventRecordExternal),
                     cudaErrorIllegalState, "outside");
    assert_complains(cudaStreamWaitEvent(first, end, cudaEventWaitExternal), cudaErrorInvalidValue,
                     "outside");
    assert_success(cudaEventDestroy(end));
    assert_complains(cudaGraphLaunch(consumer, second), cudaErrorInvalidValue, "released event");
}
END_TEST

START_TEST(a_forbidden_call_spoils_the_capture)
{
    const cudaError_t unsupported = cudaErrorStreamCaptureUnsupported;
    char *memory = new_device_memory(2);
    cudaStream_t stream = NULL;
    assert_success(cudaStreamCreateWithFlags(&stream, cudaStreamDefault));
    cudaStream_t other = new_stream();
    cudaEvent_t outside = new_event();
    cudaEvent_t inside = new_event();
    assert_success(cudaEventRecord(outside, other));
    begin_capture(other);
    cudaGraphExec_t graph = end_capture(other);
    assert_success(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
    assert_success(cudaEventRecord(inside, stream));
    switch (_i) {
    case 0:
        assert_complains(cudaMemcpyPeerAsync(memory, 0, memory + 1, 0, 1, stream), unsupported,
                         "Peer");
        break;
    case 1:
        assert_complains(cudaMemcpyAsync(memory, "", 1, cudaMemcpyDefault, stream), unsupported,
                         "pageable");
        break;
    case 2:
        assert_complains(cudaStreamSynchronize(stream), unsupported, "synchronisation");
        break;
    case 3:
        assert_complains(cudaDeviceSynchronize(), unsupported, "forbidden");
        break;
    case 4:
        assert_complains(cudaEventQuery(inside), cudaErrorCapturedEvent, "recorded in a capture");
        break;
    case 5:
        assert_complains(cudaStreamWaitEvent(stream, outside, 0), cudaErrorStreamCaptureIsolation,
                         "from outside");
        break;
    case 6:
        assert_complains(cudaMemsetAsync(memory, 0, 1, NULL), cudaErrorStreamCaptureImplicit,
                         "stream 0");
        break;
    case 7:
        assert_complains(cudaGraphLaunch(graph, stream), unsupported, "a graph");
        break;
    default:
        begin_capture(other);
        assert_complains(cudaStreamWaitEvent(other, inside, 0), cudaErrorStreamCaptureMerge,
                         "merge");
        ck_assert_int_eq(cudaStreamEndCapture(other, &(cudaGraph_t){0}),
                         cudaErrorStreamCaptureInvalidated);
        break;
    }
    ck_assert_int_eq(cudaMemsetAsync(memory, 0, 1, stream), cudaErrorStreamCaptureInvalidated);
    assert_capture_is_spoiled(stream);
    assert_complains(cudaStreamWaitEvent(stream, inside, 0), cudaErrorCapturedEvent, "outside it");
}
END_TEST

/* In run 0 the side stream is never joined back; in run 1 it is, before its last work. */
START_TEST(every_stream_must_be_joined_back)
{
    cudaStream_t origin = new_stream();
    cudaStream_t side = new_stream();
    cudaGraph_t graph = NULL;
    begin_capture(origin);
    make_wait(side, origin, 0);
    if (_i == 1) {
        make_wait(origin, side, 0);
        note_on(side, 1);
    }
    assert_complains(cudaStreamEndCapture(origin, &graph), cudaErrorStreamCaptureUnjoined,
                     "joined");
    ck_assert(!graph && status_of(side) == cudaStreamCaptureStatusNone);
}
END_TEST

typedef struct attempt {
    cudaStream_t stream_to_end; /* or null, to allocate */
    enum cudaStreamCaptureMode mode;
    cudaError_t status;
} attempt;

static void *make_attempt(void *argument)
{
    attempt *self = argument;
    cudaThreadExchangeStreamCaptureMode(&self->mode);
    self->status = self->stream_to_end
                       ? cudaStreamEndCapture(self->stream_to_end, &(cudaGraph_t){0})
                       : cudaMalloc(&(void *){0}, 1);
    return NULL;
}

static cudaError_t on_another_thread(attempt what)
{
    pthread_t thread;
    assert_success(pthread_create(&thread, NULL, make_attempt, &what));
    assert_success(pthread_join(thread, NULL));
    return what.status;
}

START_TEST(the_mode_says_which_threads_may_allocate_and_end)
{
    const enum cudaStreamCaptureMode mode = (enum cudaStreamCaptureMode)_i;
    const bool is_relaxed = mode == cudaStreamCaptureModeRelaxed;
    const cudaError_t unsupported = cudaErrorStreamCaptureUnsupported;
    cudaStream_t stream = new_stream();
    assert_success(cudaStreamBeginCapture(stream, mode));
    assert_success(on_another_thread((attempt){.mode = cudaStreamCaptureModeThreadLocal}));
    bool is_global = mode == cudaStreamCaptureModeGlobal;
    ck_assert_int_eq(on_another_thread((attempt){0}), is_global ? unsupported : cudaSuccess);
    ck_assert_int_eq(status_of(stream) == cudaStreamCaptureStatusInvalidated, is_global);
    ck_assert_int_eq(cudaMalloc(&(void *){0}, 1), is_relaxed ? cudaSuccess : unsupported);
    assert_complains(on_another_thread((attempt){stream}),
                     is_relaxed ? cudaSuccess : cudaErrorStreamCaptureWrongThread,
                     is_relaxed ? "" : "another thread");
}
END_TEST

START_TEST(a_capture_begins_once_and_ends_where_it_began)
{
    const enum cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
    cudaStream_t origin = new_stream();
    cudaStream_t side = new_stream();
    cudaGraph_t graph = NULL;
    assert_complains(cudaStreamBeginCapture(NULL, mode), cudaErrorStreamCaptureUnsupported,
                     "stream 0");
    assert_complains(cudaStreamEndCapture(origin, &graph), cudaErrorIllegalState, "not capturing");
    begin_capture(origin);
    make_wait(side, origin, 0);
    assert_complains(cudaStreamBeginCapture(side, mode), cudaErrorIllegalState, "already");
    assert_complains(cudaStreamEndCapture(side, &graph), cudaErrorStreamCaptureUnmatched,
                     "another stream");
    assert_capture_is_spoiled(origin);
}
END_TEST

START_TEST(planned_failures_reach_captures_and_graphs)
{
    void *memory = new_device_memory(1);
    cudaStream_t stream = new_stream();
    begin_capture(stream);
    gx_double_fail("cudaMemsetAsync", 1);
    ck_assert_int_eq(cudaMemsetAsync(memory, 0, 1, stream), cudaErrorUnknown);
    assert_capture_is_spoiled(stream);

    begin_capture(stream);
    gx_double_fail("cudaStreamEndCapture", 1);
    ck_assert_int_eq(cudaStreamEndCapture(stream, &(cudaGraph_t){0}), cudaErrorUnknown);
    ck_assert_int_eq(gx_double_get_live().total, 2);

    void *host = new_pinned_memory(1);
    gx_double_fail("copy", 2);
    begin_capture(stream);
    assert_success(cudaMemcpyAsync(memory, host, 1, cudaMemcpyDefault, stream));
    cudaGraphExec_t graph = end_capture(stream);
    for (int nth = 1; nth <= 2; nth++) {
        assert_success(cudaGraphLaunch(graph, stream));
        ck_assert_int_eq(cudaStreamSynchronize(stream), nth == 1 ? 0 : cudaErrorLaunchFailure);
    }
}
END_TEST

START_TEST(a_graph_that_outlives_its_memory_faults)
{
    void *memory = new_device_memory(1);
    cudaStream_t stream = new_stream();
    begin_capture(stream);
    assert_success(cudaMemsetAsync(memory, 0, 1, stream));
    cudaGraphExec_t graph = end_capture(stream);
    assert_success(cudaFree(memory));
    assert_success(cudaGraphLaunch(graph, stream));
    assert_complains(cudaStreamSynchronize(stream), cudaErrorIllegalAddress, "not in device");
}
END_TEST

static void call_cuda(void *status)
{
    *(cudaError_t *)status = cudaSetDevice(0);
}

START_TEST(a_host_function_may_not_call_cuda)
{
    cudaError_t status = cudaSuccess;
    assert_success(cudaLaunchHostFunc(NULL, call_cuda, &status));
    assert_success(cudaDeviceSynchronize());
    assert_complains(status, cudaErrorNotPermitted, "host function");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_graph_keeps_its_arguments_and_crosses_devices);
    tcase_add_test(tests, branches_run_in_either_order_but_launches_do_not_overlap);
    tcase_add_test(tests, external_events_join_graphs_and_time_them);
    tcase_add_loop_test(tests, a_forbidden_call_spoils_the_capture, 0, 9);
    tcase_add_loop_test(tests, every_stream_must_be_joined_back, 0, 2);
    tcase_add_loop_test(tests, the_mode_says_which_threads_may_allocate_and_end, 0, 3);
    tcase_add_test(tests, a_capture_begins_once_and_ends_where_it_began);
    tcase_add_test(tests, planned_failures_reach_captures_and_graphs);
    tcase_add_test(tests, a_graph_that_outlives_its_memory_faults);
    tcase_add_test(tests, a_host_function_may_not_call_cuda);
}
