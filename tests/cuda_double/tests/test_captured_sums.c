/* NCCL's sums in one graph for all ranks, and in a graph for each. */
#include "helpers.h"
#include "nccl_exports.h"

#include <pthread.h>

enum {
    RANKS = 2,
    SEEDS = 8,
    SHORT_PATIENCE_MS = 10
};

typedef struct member {
    gx_nccl_rank *rank;
    cudaStream_t stream;
    float *value;
    cudaGraphExec_t graph;
    cudaError_t status;
} member;

static member members[RANKS];

static void open_ranks(uint64_t seed, bool is_patient)
{
    gx_double_config config = gx_double_defaults();
    config.seed = seed;
    config.patience_ms = is_patient ? config.patience_ms : SHORT_PATIENCE_MS;
    gx_double_reset(&config);
    gx_nccl_rank *ranks[RANKS];
    assert_success(ncclCommInitAll(ranks, RANKS, (int[]){0, 1}));
    for (int i = 0; i < RANKS; i++) {
        assert_success(cudaSetDevice(i));
        members[i] =
            (member){ranks[i], new_stream(), upload(&(float){1 + (float)i}, sizeof(float))};
    }
}

static gx_nccl_result sum(void)
{
    assert_success(ncclGroupStart());
    for (member *self = members; self < members + RANKS; self++) {
        assert_success(ncclAllReduce(self->value, self->value, 1, GX_NCCL_F32, GX_NCCL_SUM,
                                     self->rank, self->stream));
    }
    return ncclGroupEnd();
}

static void capture_a_graph_for_each(void)
{
    begin_capture(members[0].stream);
    begin_capture(members[1].stream);
    assert_success(sum());
    members[0].graph = end_capture(members[0].stream);
    members[1].graph = end_capture(members[1].stream);
}

static void *launch_twice(void *argument)
{
    member *self = argument;
    for (int i = 0; i < 2 && self->status == cudaSuccess; i++) {
        cudaGraphLaunch(self->graph, self->stream);
        self->status = cudaStreamSynchronize(self->stream);
    }
    return NULL;
}

static void assert_summed_twice(void)
{
    for (member *self = members; self < members + RANKS; self++) {
        float value = 0;
        assert_success(self->status);
        download(&value, self->value, sizeof value);
        ck_assert_float_eq(value, 6);
    }
    ck_assert_int_eq(gx_double_get_counters().all_reduces, 2L * RANKS);
    ck_assert_str_eq(gx_double_last_complaint(), "");
}

START_TEST(one_graph_holds_every_rank)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        open_ranks(seed, true);
        begin_capture(members[0].stream);
        make_wait(members[1].stream, members[0].stream, 0);
        assert_success(sum());
        make_wait(members[0].stream, members[1].stream, 1);
        members[0].graph = end_capture(members[0].stream);
        launch_twice(&members[0]);
        assert_summed_twice();
    }
}
END_TEST

START_TEST(each_rank_launches_its_own_graph_from_its_own_thread)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        open_ranks(seed, true);
        capture_a_graph_for_each();
        pthread_t thread;
        assert_success(pthread_create(&thread, NULL, launch_twice, &members[1]));
        launch_twice(&members[0]);
        assert_success(pthread_join(thread, NULL));
        assert_summed_twice();
    }
}
END_TEST

START_TEST(a_rank_that_never_comes_is_a_hang)
{
    open_ranks(1, false);
    capture_a_graph_for_each();
    launch_twice(&members[0]);
    assert_complains(members[0].status, cudaErrorLaunchTimeout, "never ends");
}
END_TEST

START_TEST(a_communicator_ends_only_after_its_graphs)
{
    gx_nccl_ender *end = _i ? ncclCommAbort : ncclCommDestroy;
    open_ranks(1, false);
    capture_a_graph_for_each();
    assert_success(cudaGraphExecDestroy(members[0].graph));
    assert_success(end(members[0].rank));
    assert_complains(end(members[1].rank), GX_NCCL_INVALID_USAGE, "a graph that holds");
}
END_TEST

START_TEST(a_group_is_captured_whole)
{
    open_ranks(1, true);
    begin_capture(members[0].stream);
    assert_complains(sum(), GX_NCCL_INVALID_USAGE, "all or none");
}
END_TEST

START_TEST(one_ranks_end_says_nothing_of_anothers_buffer)
{
    open_ranks(1, true);
    assert_success(sum());
    assert_success(cudaStreamSynchronize(members[_i].stream));
    assert_success(cudaMemcpyAsync(&(float){0}, members[1 - _i].value, sizeof(float),
                                   cudaMemcpyDefault, NULL));
    assert_complains(cudaStreamSynchronize(members[1 - _i].stream), cudaSuccess, "a sum");
    ck_assert_int_eq(gx_double_get_counters().races, 1);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, one_graph_holds_every_rank);
    tcase_add_test(tests, each_rank_launches_its_own_graph_from_its_own_thread);
    tcase_add_test(tests, a_rank_that_never_comes_is_a_hang);
    tcase_add_loop_test(tests, a_communicator_ends_only_after_its_graphs, 0, 2);
    tcase_add_loop_test(tests, one_ranks_end_says_nothing_of_anothers_buffer, 0, RANKS);
    tcase_add_test(tests, a_group_is_captured_whole);
}
