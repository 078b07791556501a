/* Correct programs give the right answer for every seed, and ordering bugs give a wrong one for
 * some. */
#include "helpers.h"

#include <pthread.h>

enum {
    SEEDS = 64
};

typedef enum bug {
    NO_BUG,
    READER_DOES_NOT_WAIT,
    WAIT_BEFORE_RECORD,
    WRITER_DOES_NOT_WAIT,
    HOST_WAITS_ON_WRONG_STREAM,
    HOST_REUSES_PINNED_SOURCE,
    WRITER_USES_STREAM_ZERO,
    BUG_COUNT
} bug;

/* Device 0 uploads a value, device 1 fetches it and hands it to the host, and device 0 then reuses
 * its buffer. Says whether the value arrived. */
static bool relay(bug mistake, uint64_t seed)
{
    reset_double(seed);
    int *host = new_pinned_memory(2 * sizeof(int));
    int *first = new_device_memory(sizeof(int));
    cudaStream_t writer = new_stream();
    cudaEvent_t written = new_event();
    assert_success(cudaSetDevice(1));
    int *second = new_device_memory(sizeof(int));
    cudaStream_t reader = new_stream();
    cudaEvent_t fetched = new_event();

    host[0] = 42;
    assert_success(cudaMemcpyAsync(first, host, sizeof(int), cudaMemcpyDefault,
                                   mistake == WRITER_USES_STREAM_ZERO ? NULL : writer));
    if (mistake == HOST_REUSES_PINNED_SOURCE) {
        host[0] = 0;
    }
    if (mistake == WAIT_BEFORE_RECORD) {
        assert_success(cudaStreamWaitEvent(reader, written, 0));
    }
    assert_success(cudaEventRecord(written, writer));
    if (mistake != READER_DOES_NOT_WAIT && mistake != WAIT_BEFORE_RECORD) {
        assert_success(cudaStreamWaitEvent(reader, written, 0));
    }
    assert_success(cudaMemcpyPeerAsync(second, 1, first, 0, sizeof(int), reader));
    assert_success(cudaEventRecord(fetched, reader));
    if (mistake != WRITER_DOES_NOT_WAIT) {
        assert_success(cudaStreamWaitEvent(writer, fetched, 0));
    }
    assert_success(cudaMemsetAsync(first, 0, sizeof(int), writer));
    assert_success(cudaMemcpyAsync(host + 1, second, sizeof(int), cudaMemcpyDefault, reader));
    assert_success(cudaStreamSynchronize(mistake == HOST_WAITS_ON_WRONG_STREAM ? writer : reader));
    bool arrived = host[1] == 42;

    assert_success(cudaStreamDestroy(writer));
    assert_success(cudaStreamDestroy(reader));
    return arrived;
}

START_TEST(only_the_correct_program_passes_every_seed)
{
    int wrong = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        bool arrived = relay((bug)_i, seed);
        ck_assert_msg(relay((bug)_i, seed) == arrived, "a seed must repeat");
        assert_success(cudaSetDevice(1));
        assert_success(cudaDeviceSynchronize());
        assert_success(cudaSetDevice(0));
        assert_success(cudaDeviceSynchronize());
        ck_assert_int_eq(*gx_double_last_complaint() != 0, _i != NO_BUG);
        wrong += !arrived;
    }
    if (_i == NO_BUG) {
        ck_assert_int_eq(wrong, 0);
    } else {
        ck_assert_int_ge(wrong, SEEDS / 8);
    }
}
END_TEST

START_TEST(a_wait_keeps_the_record_that_it_saw)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        reset_double(seed);
        char *host = new_pinned_memory(2);
        cudaStream_t writer = new_stream();
        cudaStream_t reader = new_stream();
        cudaEvent_t event = new_event();
        assert_success(cudaMemsetAsync(host, 1, 1, writer));
        assert_success(cudaEventRecord(event, writer));
        assert_success(cudaStreamWaitEvent(reader, event, 0));
        assert_success(cudaEventRecord(event, reader));
        assert_success(cudaEventDestroy(event));
        assert_success(cudaStreamDestroy(writer));
        assert_success(cudaMemcpyAsync(host + 1, host, 1, cudaMemcpyDefault, reader));
        assert_success(cudaStreamSynchronize(reader));
        ck_assert_int_eq(host[1], 1);
    }
}
END_TEST

START_TEST(a_blocking_stream_is_ordered_against_stream_zero)
{
    cudaStream_t blocking = NULL;
    assert_success(cudaStreamCreateWithFlags(&blocking, cudaStreamDefault));
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        reset_double(seed);
        char *host = new_pinned_memory(3);
        assert_success(cudaMemsetAsync(host, 1, 1, NULL));
        assert_success(cudaMemcpyAsync(host + 1, host, 1, cudaMemcpyDefault, blocking));
        assert_success(cudaMemcpyAsync(host + 2, host + 1, 1, cudaMemcpyDefault, NULL));
        assert_success(cudaStreamSynchronize(NULL));
        ck_assert_int_eq(host[2], 1);
    }
}
END_TEST

START_TEST(polling_an_event_ends)
{
    char *host = new_pinned_memory(1);
    cudaStream_t stream = new_stream();
    cudaEvent_t start = new_event();
    cudaEvent_t end = new_event();
    assert_success(cudaEventRecord(start, stream));
    assert_success(cudaMemsetAsync(host, 1, 1, stream));
    assert_success(cudaEventRecord(end, stream));
    float ms = -1;
    ck_assert_int_eq(cudaEventElapsedTime(&ms, start, end), cudaErrorNotReady);
    while (cudaEventQuery(end) == cudaErrorNotReady) {
    }
    ck_assert_int_eq(*host, 1);
    assert_success(cudaEventElapsedTime(&ms, start, end));
    ck_assert(ms >= 0);
    assert_success(cudaGetLastError());
}
END_TEST

typedef struct worker {
    pthread_t thread;
    int *host; /* two values, in an allocation that the workers share */
    int device;
    bool passed;
} worker;

static void *echo_values(void *argument)
{
    worker *self = argument;
    int device = -1;
    void *memory = NULL;
    cudaStream_t stream = NULL;
    bool ok = !cudaGetDevice(&device) && device == 0 && !cudaSetDevice(self->device) &&
              !cudaMalloc(&memory, sizeof(int)) &&
              !cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    for (int value = 0; ok && value < 500; value++) {
        self->host[0] = value;
        ok = !cudaMemcpyAsync(memory, self->host, sizeof(int), cudaMemcpyDefault, stream) &&
             !cudaMemcpyAsync(self->host + 1, memory, sizeof(int), cudaMemcpyDefault, stream) &&
             !cudaStreamSynchronize(stream) && self->host[1] == value;
    }
    self->passed = ok && !cudaGetDevice(&device) && device == self->device &&
                   !cudaStreamDestroy(stream) && !cudaFree(memory);
    return NULL;
}

START_TEST(threads_work_side_by_side)
{
    worker workers[4];
    int *host = new_pinned_memory(2 * COUNT_OF(workers) * sizeof(int));
    assert_success(cudaSetDevice(1));
    for (size_t i = 0; i < COUNT_OF(workers); i++) {
        workers[i] = (worker){.host = host + 2 * i, .device = (int)i % 2};
        assert_success(pthread_create(&workers[i].thread, NULL, echo_values, &workers[i]));
    }
    for (size_t i = 0; i < COUNT_OF(workers); i++) {
        assert_success(pthread_join(workers[i].thread, NULL));
        ck_assert(workers[i].passed);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, only_the_correct_program_passes_every_seed, NO_BUG, BUG_COUNT);
    tcase_add_test(tests, a_wait_keeps_the_record_that_it_saw);
    tcase_add_test(tests, a_blocking_stream_is_ordered_against_stream_zero);
    tcase_add_test(tests, polling_an_event_ends);
    tcase_add_test(tests, threads_work_side_by_side);
}
