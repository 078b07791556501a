/* A random graph under a random placement, and its values worked out directly. */
#include "random_run.h"

#include "base/numbers.h"
#include "base/random.h"
#include "plan/chains.h"
#include "plan/lower.h"
#include "plan/verify.h"

#include <math.h>
#include <stdlib.h>

enum {
    SOURCES = 3
};
enum {
    MATMUL,
    SUB,
    TANH,
    TRANSPOSE,
    OP_COUNT
};

/* False if the numbers grow, so that one tolerance fits them all. */
static bool evaluate(uint32_t op, const float *a, const float *b, float *result)
{
    bool small = true;
    for (int i = 0; i < RANDOM_ELEMENTS; i++) {
        int row = i / RANDOM_SIDE;
        int column = i % RANDOM_SIDE;
        double product = 0;
        for (int k = 0; k < RANDOM_SIDE; k++) {
            product += (double)a[row * RANDOM_SIDE + k] * b[k * RANDOM_SIDE + column];
        }
        const float results[OP_COUNT] = {(float)product, a[i] - b[i], tanhf(a[i]),
                                         a[column * RANDOM_SIDE + row]};
        result[i] = results[op];
        small &= fabsf(result[i]) < 4;
    }
    return small;
}

static bool evaluate_batches(random_run *run, uint32_t op, uint32_t a, uint32_t b, uint32_t result)
{
    bool small = true;
    for (int batch = 0; small && batch < RANDOM_BATCHES; batch++) {
        small =
            evaluate(op, run->values[batch][a], run->values[batch][b], run->values[batch][result]);
    }
    return small;
}

/* n0 is a weight, so it is the same in every batch. */
static void draw_source(gx_random *random, random_run *run, uint32_t id)
{
    for (int batch = 0; batch < RANDOM_BATCHES; batch++) {
        for (int i = 0; i < RANDOM_ELEMENTS; i++) {
            run->values[batch][id][i] =
                id == 0 && batch > 0 ? run->values[0][id][i] : gx_random_signed(random);
        }
    }
}

static const gx_graph *random_graph(gx_random *random, random_run *run)
{
    static const char *const ops[OP_COUNT] = {"matmul", "sub", "tanh", "transpose"};
    const char *text = "outputs: [n9, n19, n29, n37, n38, n39]\nnodes:\n";
    for (uint32_t id = 0; id < SOURCES; id++) {
        draw_source(random, run, id);
        text = fixture_text("%s- {name: n%u, op: %s, shape: [%d, %d]}\n", text, id,
                            id ? "input" : "weight", RANDOM_SIDE, RANDOM_SIDE);
    }
    for (uint32_t id = SOURCES; id < RANDOM_NODES;) {
        uint32_t op = gx_random_below(random, OP_COUNT);
        uint32_t a = id - 1 - gx_random_below(random, SOURCES);
        uint32_t b = gx_random_below(random, id);
        if (a != b && evaluate_batches(run, op, a, b, id)) {
            text = fixture_text("%s- {name: n%u, op: %s, inputs: [n%u, %s]}\n", text, id, ops[op],
                                a, op <= SUB ? fixture_text("n%u", b) : "");
            id++;
        }
    }
    return fixture_graph(text);
}

static gx_plan *lower_for(const gx_graph *graph, const gx_placement *placement, uint32_t in_flight,
                          const int64_t *memory, bool contention)
{
    const char *devices = fixture_text("{name: cpu0, memory: %ld}", memory[0]);
    const char *links = "{between: [cpu0, sw], bandwidth: 1GB/s}";
    for (uint32_t gpu = 0; gpu + 1 < RANDOM_DEVICES; gpu++) {
        devices = fixture_text("%s, {name: gpu%u, memory: %ld, peer: %s}", devices, gpu,
                               memory[gpu + 1], gpu == 2 ? "false" : "true");
        links = fixture_text("%s, {between: [gpu%u, sw], bandwidth: 1GB/s}", links, gpu);
    }
    const gx_machine *machine =
        fixture_machine(fixture_text("devices: [%s]\nswitches: [sw]\nlinks: [%s]\ncontention: %s",
                                     devices, links, contention ? "true" : "false"));
    gx_plan *plan;
    ((gx_machine *)machine)->replays = true;
    assert_ok(gx_lower(graph, machine, placement, in_flight, &plan, &test_error));
    return fixture_keep_plan(plan);
}

static random_run *make_run(uint64_t seed, uint32_t in_flight, bool tight, bool contention)
{
    gx_random random = {seed};
    random_run *run = gx_arena_array(fixture_arena(), 1, sizeof *run);
    const gx_graph *graph = random_graph(&random, run);
    gx_placement placement;
    assert_ok(gx_placement_new(fixture_arena(), graph, &placement));
    for (uint32_t id = SOURCES; id < RANDOM_NODES; id++) {
        placement.order[id - SOURCES] = id;
        placement.devices[id] = gx_random_below(&random, RANDOM_DEVICES);
    }
    int64_t memory[RANDOM_DEVICES];
    for (uint32_t device = 0; device < RANDOM_DEVICES; device++) {
        memory[device] = tight ? 1 : 1 << 30;
    }
    run->plan = lower_for(graph, &placement, in_flight, memory, contention);
    if (tight) {
        /* A plan that cannot fit shows the least that its devices need. */
        for (uint32_t device = 0; device < RANDOM_DEVICES; device++) {
            memory[device] = gx_plan_peak_bytes(run->plan, device);
        }
        run->plan = lower_for(graph, &placement, in_flight, memory, contention);
    }
    assert_ok(gx_plan_verify(run->plan, &test_error));
    return run;
}

const random_run *random_run_new(uint64_t seed, uint32_t in_flight, bool tight)
{
    return make_run(seed, in_flight, tight, true);
}

/* Each step lags as little as it may, or now and then more. */
static void draw_lags(gx_random *random, gx_plan *plan)
{
    uint32_t *queue_lags = gx_arena_array(fixture_arena(), plan->queues.count, sizeof *queue_lags);
    for (uint32_t id = 0; id < plan->steps.count; id++) {
        gx_step *step = &plan->steps.items[id];
        int64_t lag = queue_lags[step->queue];
        for (uint32_t i = 0; i < step->waits.count; i++) {
            lag = gx_max(lag, plan->steps.items[step->waits.items[i].step].lag);
        }
        if (gx_random_below(random, 12) == 0) {
            lag += 1 + gx_random_below(random, 1 + plan->in_flight / 4);
        }
        step->lag = queue_lags[step->queue] = (uint32_t)gx_min(lag, plan->in_flight - 1);
    }
}

const random_run *random_pipeline_new(uint64_t seed)
{
    uint32_t in_flight = seed % 11 == 10 ? 200 : 2 + (uint32_t)(seed % 5);
    random_run *run = make_run(seed, in_flight, seed % 3 == 1, seed % 2);
    draw_lags(&(gx_random){seed}, run->plan);
    assert_ok(gx_find_chains(run->plan));
    assert_ok(gx_plan_verify(run->plan, &test_error));
    return run;
}

gx_status random_run_feed(const random_run *run, gx_session *session, gx_error **error)
{
    for (uint32_t id = 0; id < run->plan->buffers.count; id++) {
        const gx_buffer *buffer = &run->plan->buffers.items[id];
        GX_TRY(buffer->writer == GX_NONE
                   ? gx_session_write(session, id, run->values[0][buffer->value], error)
                   : GX_OK);
    }
    return GX_OK;
}

static void check_batch(const random_run *run, gx_session *session, uint64_t iteration,
                        uint64_t batch)
{
    const gx_graph *graph = run->plan->graph;
    for (uint32_t output = 0; output < graph->outputs.count; output++) {
        float got[RANDOM_ELEMENTS];
        assert_ok(
            gx_session_read(session, run->plan->outputs[output], iteration, got, &test_error));
        const float *expected = run->values[batch][graph->outputs.items[output].value];
        bool close = true;
        for (int i = 0; i < RANDOM_ELEMENTS; i++) {
            close &= fabsf(got[i] - expected[i]) < 1e-3F;
        }
        ck_assert_msg(close, "%s is wrong", graph->outputs.items[output].name);
    }
}

void random_run_check(const random_run *run, gx_session *session, uint64_t iteration)
{
    check_batch(run, session, iteration, 0);
}

typedef struct {
    const random_run *run;
    gx_session *session;
    uint64_t first_batch;
    uint64_t fed;
    uint64_t checked;
} batch_stream;

static uint64_t batch_of(const batch_stream *stream, uint64_t iteration)
{
    return (stream->first_batch + iteration) % RANDOM_BATCHES;
}

static gx_status feed_iteration(void *context, uint64_t iteration, gx_error **error)
{
    batch_stream *stream = context;
    const gx_plan *plan = stream->run->plan;
    ck_assert(iteration == stream->fed && iteration < stream->checked + plan->in_flight);
    stream->fed++;
    for (uint32_t id = 0; id < plan->buffers.count; id++) {
        const gx_buffer *buffer = &plan->buffers.items[id];
        if (buffer->kind == GX_BUFFER_INPUT) {
            const float *data = stream->run->values[batch_of(stream, iteration)][buffer->value];
            GX_TRY(gx_session_write_for(stream->session, id, iteration, data, error));
        }
    }
    return GX_OK;
}

static gx_status check_iteration(void *context, uint64_t iteration, gx_error **error)
{
    (void)error;
    batch_stream *stream = context;
    ck_assert_uint_eq(iteration, stream->checked);
    stream->checked++;
    check_batch(stream->run, stream->session, iteration, batch_of(stream, iteration));
    return GX_OK;
}

void random_run_stream(const random_run *run, gx_session *session)
{
    const uint64_t counts[] = {1, 2, run->plan->in_flight + 9, 0, 3};
    for (size_t i = 0; i < GX_COUNT_OF(counts); i++) {
        batch_stream stream = {run, session, .first_batch = i + 1};
        gx_session_hooks hooks = {feed_iteration, check_iteration, &stream};
        assert_ok(gx_session_run_with(session, counts[i], &hooks, &test_error));
        ck_assert_uint_eq(stream.checked, counts[i]);
    }
}
