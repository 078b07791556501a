/* Predicted times against times worked out by hand. At 1 GB/s, a megabyte takes a millisecond. */
#include "support/fixtures.h"

#define US INT64_C(1000)
#define MS INT64_C(1000000)

static const gx_schedule *simulate(const char *graph, const char *machine)
{
    return fixture_place(fixture_graph(graph), fixture_machine(machine), "manual");
}

static int64_t arrival_ns(const gx_schedule *schedule, const char *value, const char *device)
{
    return schedule->predicted.spans[copy_step(schedule->plan, value, device)].end_ns;
}

#define CARD                                                                                       \
    "devices: [{name: gpu0, flops: 1TFLOP/s, tf32_flops: 4TFLOP/s, memory_bandwidth: 100GB/s, "    \
    "launch: 7us}]"

static const struct {
    const char *node;
    int64_t ns;
    gx_limit limit;
} costs[] = {
    {"op: matmul, inputs: [x, x]", 2 * MS + 7 * US, GX_LIMIT_COMPUTE},
    {"op: relu, inputs: x", 80 * US + 7 * US, GX_LIMIT_MEMORY},
    {"op: opaque, flops: 1MFLOP, bytes: 200kB", 2 * US + 7 * US, GX_LIMIT_LAUNCH},
    {"op: opaque, flops: 1TFLOP, time: 3ms", 3 * MS, GX_LIMIT_COMPUTE},
    {"op: opaque, time: {cpu: 1ms, gpu0: 2ms, gpu: 3ms}", 2 * MS, GX_LIMIT_COMPUTE},
};

START_TEST(an_op_takes_its_roofline_or_its_stated_time)
{
    const gx_schedule *schedule =
        simulate(fixture_text("nodes: [{name: x, op: input, shape: [1000, 1000]}, {name: y, %s}]",
                              costs[_i].node),
                 CARD);
    ck_assert_int_eq(schedule->predicted.total_ns, costs[_i].ns);
    ck_assert_int_eq(schedule->lower_bound_ns, costs[_i].ns);
    ck_assert_int_eq(schedule->limited_by, costs[_i].limit);
}
END_TEST

START_TEST(tf32_is_costed_only_when_asked_for)
{
    const gx_graph *graph = fixture_graph("nodes: [{name: x, op: input, shape: [1000, 1000]}, "
                                          "{name: y, op: matmul, inputs: [x, x]}]");
    gx_place_options options = {.size = sizeof options, .tf32 = true};
    gx_schedule *schedule;
    assert_ok(gx_place(graph, fixture_machine(CARD), &options, &schedule, &test_error));
    ck_assert_int_eq(gx_schedule_predicted_ns(fixture_keep_schedule(schedule)), 507 * US);
}
END_TEST

START_TEST(a_time_too_long_to_count_is_refused)
{
    const gx_graph *graph = fixture_graph("nodes: [{name: y, op: opaque, flops: 1e24}]");
    gx_schedule *schedule;
    assert_fails(gx_place(graph, fixture_machine(CARD), NULL, &schedule, &test_error), GX_INVALID,
                 "70 years");
}
END_TEST

START_TEST(a_model_beats_a_kind)
{
    const gx_schedule *schedule =
        simulate("nodes: [{name: y, op: opaque, time: {RTX3090: 2ms, gpu: 3ms, V100: 1ms}}]",
                 "devices: [{name: gpu0, model: NVIDIA GeForce RTX 3090}]");
    ck_assert_int_eq(schedule->predicted.total_ns, 2 * MS);
}
END_TEST

/* 4 MB for gpu0 and 2 MB for gpu1, both from the host. */
static const char uploads[] =
    "nodes:\n- {name: x, op: input, shape: [1000000]}\n- {name: y, op: input, shape: [500000]}\n"
    "- {name: a, op: opaque, time: 1ms, inputs: x, device: gpu0}\n"
    "- {name: b, op: opaque, time: 1ms, inputs: y, device: gpu1}\n";

static const struct {
    const char *top;
    const char *uplink, *first, *second;
    int64_t x_ns, y_ns;
} trees[] = {
    /* Half each until y is done, and then x has it all. */
    {"", "1GB/s", "1GB/s", "1GB/s", 6 * MS, 4 * MS},
    {"contention: false", "1GB/s", "1GB/s", "1GB/s", 4 * MS, 2 * MS},
    /* The uplink has room for both. */
    {"", "2GB/s", "1GB/s", "1GB/s", 4 * MS, 2 * MS},
    /* y can use only a fifth, and x takes the rest. */
    {"", "1GB/s", "1GB/s", "200MB/s", 5 * MS, 10 * MS},
    /* y is alone while x spends its latency. */
    {"", "1GB/s", "1GB/s, latency: 1ms", "1GB/s", 6 * MS, 3 * MS},
};

START_TEST(copies_share_an_uplink)
{
    const gx_schedule *schedule = simulate(
        uploads,
        fixture_text(
            "%s\ndevices: [{name: cpu0}, {name: gpu0}, {name: gpu1}]\nswitches: [sw]\n"
            "links: [{between: [cpu0, sw], bandwidth: %s}, {between: [sw, gpu0], bandwidth: %s},"
            " {between: [sw, gpu1], bandwidth: %s}]",
            trees[_i].top, trees[_i].uplink, trees[_i].first, trees[_i].second));
    ck_assert_int_eq(arrival_ns(schedule, "x", "gpu0"), trees[_i].x_ns);
    ck_assert_int_eq(arrival_ns(schedule, "y", "gpu1"), trees[_i].y_ns);
    ck_assert_int_eq(schedule->limited_by, GX_LIMIT_LINK);
}
END_TEST

/* gpu0 takes in 4 MB while it computes for 1 ms, sends 3 MB back, and computes for 1 ms twice more.
 */
static const char traffic[] =
    "nodes:\n- {name: x, op: input, shape: [1000000]}\n"
    "- {name: a, op: opaque, time: 1ms, output_bytes: 3MB}\n"
    "- {name: b, op: opaque, time: 1ms}\n- {name: c, op: opaque, time: 1ms, inputs: x}\n";

static const struct {
    const char *engines;
    int64_t ns;
} engines[] = {{"", 5 * MS},
               {"copy_engines: 2", 5 * MS},
               {"copy_engines: 1", 7 * MS},
               {"copy_engines: 0", 10 * MS}};

START_TEST(links_are_duplex_but_engines_are_counted)
{
    const gx_schedule *schedule =
        simulate(traffic, fixture_text("devices: [{name: cpu0}, {name: gpu0, %s}]\n"
                                       "links: [{between: [cpu0, gpu0], bandwidth: 1GB/s}]",
                                       engines[_i].engines));
    ck_assert_int_eq(schedule->predicted.total_ns, engines[_i].ns);
    int64_t path_ns = 0;
    for (int limit = 0; limit < GX_LIMIT_COUNT; limit++) {
        path_ns += schedule->critical_ns[limit];
    }
    ck_assert_int_eq(path_ns, engines[_i].ns);
}
END_TEST

START_TEST(copies_between_one_pair_take_turns_unless_nothing_is_shared)
{
    const char *graph =
        "nodes:\n- {name: m, op: opaque, time: 0, outputs: {p: 1MB, q: 1MB, r: 0}, device: gpu0}\n"
        "- {name: n, op: opaque, time: 0, inputs: ['m:p', 'm:q', 'm:r'], device: gpu1}\n";
    const char *machine = "contention: %s\ndevices: [{name: gpu0}, {name: gpu1}]\n"
                          "links: [{between: [gpu0, gpu1], bandwidth: 1GB/s, latency: 10us}]";
    ck_assert_int_eq(simulate(graph, fixture_text(machine, "true"))->predicted.total_ns,
                     2 * MS + 30 * US);
    ck_assert_int_eq(simulate(graph, fixture_text(machine, "false"))->predicted.total_ns,
                     MS + 10 * US);
}
END_TEST

void add_tests(TCase *tests)
{
    fixtures_attach(tests);
    tcase_add_loop_test(tests, an_op_takes_its_roofline_or_its_stated_time, 0, GX_COUNT_OF(costs));
    tcase_add_test(tests, tf32_is_costed_only_when_asked_for);
    tcase_add_test(tests, a_time_too_long_to_count_is_refused);
    tcase_add_test(tests, a_model_beats_a_kind);
    tcase_add_loop_test(tests, copies_share_an_uplink, 0, GX_COUNT_OF(trees));
    tcase_add_loop_test(tests, links_are_duplex_but_engines_are_counted, 0, GX_COUNT_OF(engines));
    tcase_add_test(tests, copies_between_one_pair_take_turns_unless_nothing_is_shared);
}
