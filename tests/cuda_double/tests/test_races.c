/* The check for races and for reads of unwritten memory, on the devices and on the host. */
#include "helpers.h"

#include <stdlib.h>
#include <string.h>

enum {
    SEEDS = 8,
    PROGRAMS = 300,
    STREAMS = 4,
    JOBS = 10,
    ARENA_BYTES = 256,
    PAGE_BYTES = 4096
};

typedef struct job {
    int to, from, bytes; /* a fill has no source, and a `from` of -1 */
    unsigned after;      /* a bit for each job that is over before it starts */
} job;

static int draw(int limit)
{
    return (int)(random_bits() % (uint64_t)limit);
}

static bool overlap(int a, int a_bytes, int b, int b_bytes)
{
    return a >= 0 && b >= 0 && a < b + b_bytes && b < a + a_bytes;
}

static bool conflict(const job *a, const job *b)
{
    return overlap(a->to, a->bytes, b->to, b->bytes) ||
           overlap(a->to, a->bytes, b->from, b->bytes) ||
           overlap(a->from, a->bytes, b->to, b->bytes);
}

static job issue_random_job(char *arena, cudaStream_t stream)
{
    job made = {.bytes = 1 + draw(12)};
    made.to = draw(ARENA_BYTES - made.bytes + 1);
    made.from = draw(ARENA_BYTES - made.bytes + 1);
    if (overlap(made.to, made.bytes, made.from, made.bytes)) {
        made.from = -1;
        assert_success(cudaMemsetAsync(arena + made.to, 0, (size_t)made.bytes, stream));
    } else {
        assert_success(cudaMemcpyAsync(arena + made.to, arena + made.from, (size_t)made.bytes,
                                       cudaMemcpyDefault, stream));
    }
    return made;
}

/* Says whether the program has a race, by comparing every pair of its jobs. */
static bool issue_random_program(char *arena, cudaStream_t *streams, bool is_captured)
{
    job jobs[JOBS];
    unsigned before_stream[STREAMS] = {0};
    unsigned before_host = 0;
    bool has_race = false;
    for (int i = 0; i < JOBS; i++) {
        int own = draw(STREAMS);
        for (int waits = draw(5); waits > 0; waits--) {
            int other = draw(STREAMS);
            if (is_captured || draw(6)) {
                make_wait(streams[own], streams[other], 0);
                before_stream[own] |= before_stream[other];
            } else {
                assert_success(cudaStreamSynchronize(streams[other]));
                before_host |= before_stream[other];
            }
        }
        jobs[i] = issue_random_job(arena, streams[own]);
        jobs[i].after = before_stream[own] | before_host;
        before_stream[own] = jobs[i].after | 1U << i;
        for (int earlier = 0; earlier < i; earlier++) {
            has_race |= !(jobs[i].after >> earlier & 1) && conflict(&jobs[i], &jobs[earlier]);
        }
    }
    return has_race;
}

static bool launch_random_graph(char *arena, cudaStream_t *streams)
{
    begin_capture(streams[0]);
    for (int i = 1; i < STREAMS; i++) {
        make_wait(streams[i], streams[0], 0);
    }
    bool has_race = issue_random_program(arena, streams, true);
    for (int i = 1; i < STREAMS; i++) {
        make_wait(streams[0], streams[i], 0);
    }
    cudaGraphExec_t graph = end_capture(streams[0]);
    assert_success(cudaGraphLaunch(graph, streams[1]));
    assert_success(cudaGraphLaunch(graph, streams[2]));
    return has_race;
}

START_TEST(a_race_is_reported_exactly_when_there_is_one)
{
    cudaStream_t streams[STREAMS];
    for (int i = 0; i < STREAMS; i++) {
        streams[i] = new_stream();
    }
    char *arena = upload((char[ARENA_BYTES]){0}, ARENA_BYTES);
    int racy = 0;
    for (uint64_t program = 0; program < PROGRAMS; program++) {
        reset_double(program);
        bool has_race =
            _i ? launch_random_graph(arena, streams) : issue_random_program(arena, streams, false);
        assert_success(cudaDeviceSynchronize());
        ck_assert_int_eq(strstr(gx_double_last_complaint(), "race") != NULL, has_race);
        racy += has_race;
    }
    ck_assert(racy > PROGRAMS / 10 && racy < PROGRAMS * 9 / 10);
}
END_TEST

static const char strided_source[] =
    "extern \"C\" __global__ void k(short *p, int stride, int reads) {"
    "  volatile short *own = p + (blockIdx.x * 64 + threadIdx.x) * stride;"
    "  if (!reads) *own = 1;"
    "  *own += 1; }";

static void launch_strided(cudaKernel_t kernel, short *start, int stride, int reads,
                           cudaStream_t stream)
{
    assert_success(launch(kernel, 30, 64, (void *[]){&start, &stride, &reads}, stream));
}

START_TEST(a_kernel_answers_for_the_bytes_that_it_touches)
{
    cudaKernel_t kernel = compile_kernel(strided_source);
    short *arena = new_device_memory(4L * PAGE_BYTES);
    launch_strided(kernel, arena, 3, false, new_stream());
    launch_strided(kernel, arena + 1, 3, false, new_stream());
    assert_success(cudaDeviceSynchronize());
    launch_strided(kernel, arena + 1, 3, true, NULL);
    assert_success(cudaDeviceSynchronize());
    ck_assert_str_eq(gx_double_last_complaint(), "");

    launch_strided(kernel, arena, 1, true, NULL);
    assert_complains(
        cudaDeviceSynchronize(), cudaSuccess,
        "k reads bytes 4 to 5 of an allocation on device 0, which nothing has written");
    launch_strided(kernel, arena, 1, true, new_stream());
    launch_strided(kernel, arena + 30L * 64 - 1, 2, false, new_stream());
    assert_complains(cudaDeviceSynchronize(), cudaSuccess,
                     "bytes 3838 to 3839 of an allocation on device 0, in a race with k");
    gx_double_counters counters = gx_double_get_counters();
    ck_assert(counters.races == 1 && counters.unwritten_reads == 1);
}
END_TEST

enum {
    SOURCE = 100,
    DESTINATION = 104,
    NEIGHBOUR = 108
};

/* Copies four bytes of one pinned page to the next four, by way of the device. The copies run, but
 * the host does not learn of it. */
static volatile unsigned char *copy_unseen(bool is_registered, cudaStream_t stream)
{
    unsigned char *host =
        is_registered ? aligned_alloc(PAGE_BYTES, PAGE_BYTES) : new_pinned_memory(PAGE_BYTES);
    assert_success(is_registered ? cudaHostRegister(host, PAGE_BYTES, 0) : cudaSuccess);
    void *memory = new_device_memory(4);
    host[SOURCE] = 7;
    assert_success(cudaMemcpyAsync(memory, host + SOURCE, 4, cudaMemcpyDefault, stream));
    assert_success(cudaMemcpyAsync(host + DESTINATION, memory, 4, cudaMemcpyDefault, stream));
    assert_success(cudaFree(memory));
    return host;
}

START_TEST(the_host_may_use_all_but_the_bytes_in_flight)
{
    cudaStream_t stream = new_stream();
    volatile unsigned char *host = copy_unseen(_i, stream);
    host[NEIGHBOUR] = host[SOURCE];
    host[SOURCE - 1] = 1;
    assert_success(cudaStreamSynchronize(stream));
    ck_assert(host[DESTINATION] == 7 && host[NEIGHBOUR] == 7);
    host[SOURCE] = host[DESTINATION] = 0;
    ck_assert_str_eq(gx_double_last_complaint(), "");

    host = copy_unseen(_i, stream);
    (void)host[DESTINATION + 3];
    assert_contains(gx_double_last_complaint(), "the host touches byte 107 of pinned memory");
}
END_TEST

START_TEST(a_neighbour_does_not_hide_the_hosts_race)
{
    cudaStream_t stream = new_stream();
    volatile unsigned char *host = copy_unseen(false, stream);
    host[NEIGHBOUR] = 1;
    ck_assert_int_eq(host[DESTINATION], 0xff);
    host[_i ? SOURCE : DESTINATION] = 1;
    assert_complains(cudaStreamSynchronize(stream), cudaSuccess,
                     _i ? "written byte 100" : "written byte 104");
}
END_TEST

static void increment(void *value)
{
    ++*(int *)value;
}

START_TEST(a_host_function_may_use_pinned_memory_between_copies)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        reset_double(seed);
        int *host = new_pinned_memory(sizeof *host);
        int *memory = upload(&(int){1}, sizeof(int));
        cudaStream_t stream = new_stream();
        for (int i = 0; i < 2; i++) {
            assert_success(cudaMemcpyAsync(host, memory, sizeof *host, cudaMemcpyDefault, stream));
            assert_success(cudaLaunchHostFunc(stream, increment, host));
            assert_success(cudaMemcpyAsync(memory, host, sizeof *host, cudaMemcpyDefault, stream));
        }
        assert_success(cudaStreamSynchronize(stream));
        ck_assert_int_eq(*host, 3);
    }
}
END_TEST

START_TEST(a_complaint_that_nobody_reads_fails_the_program)
{
    download(&(char){0}, new_device_memory(1), 1);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_race_is_reported_exactly_when_there_is_one, 0, 2);
    tcase_add_test(tests, a_kernel_answers_for_the_bytes_that_it_touches);
    tcase_add_loop_test(tests, the_host_may_use_all_but_the_bytes_in_flight, 0, 2);
    tcase_add_loop_test(tests, a_neighbour_does_not_hide_the_hosts_race, 0, 2);
    tcase_add_test(tests, a_host_function_may_use_pinned_memory_between_copies);
    tcase_add_exit_test(tests, a_complaint_that_nobody_reads_fails_the_program,
                        GX_DOUBLE_EXIT_STATUS);
}
