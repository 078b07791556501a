/* A random graph under a random placement, and its values worked out directly. */
#include "random_run.h"

#include "base/random.h"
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

static const gx_graph *random_graph(gx_random *random, random_run *run)
{
    static const char *const ops[OP_COUNT] = {"matmul", "sub", "tanh", "transpose"};
    const char *text = "outputs: [n9, n19, n29, n37, n38, n39]\nnodes:\n";
    for (uint32_t id = 0; id < SOURCES; id++) {
        for (int i = 0; i < RANDOM_ELEMENTS; i++) {
            run->values[id][i] = gx_random_signed(random);
        }
        text = fixture_text("%s- {name: n%u, op: %s, shape: [%d, %d]}\n", text, id,
                            id ? "input" : "weight", RANDOM_SIDE, RANDOM_SIDE);
    }
    for (uint32_t id = SOURCES; id < RANDOM_NODES;) {
        uint32_t op = gx_random_below(random, OP_COUNT);
        uint32_t a = id - 1 - gx_random_below(random, SOURCES);
        uint32_t b = gx_random_below(random, id);
        if (a != b && evaluate(op, run->values[a], run->values[b], run->values[id])) {
            text = fixture_text("%s- {name: n%u, op: %s, inputs: [n%u, %s]}\n", text, id, ops[op],
                                a, op <= SUB ? fixture_text("n%u", b) : "");
            id++;
        }
    }
    return fixture_graph(text);
}

static gx_plan *lower_for(const gx_graph *graph, const gx_placement *placement, uint32_t in_flight,
                          const int64_t *memory)
{
    const char *devices = fixture_text("{name: cpu0, memory: %ld}", memory[0]);
    const char *links = "{between: [cpu0, sw], bandwidth: 1GB/s}";
    for (uint32_t gpu = 0; gpu + 1 < RANDOM_DEVICES; gpu++) {
        devices = fixture_text("%s, {name: gpu%u, memory: %ld, peer: %s}", devices, gpu,
                               memory[gpu + 1], gpu == 2 ? "false" : "true");
        links = fixture_text("%s, {between: [gpu%u, sw], bandwidth: 1GB/s}", links, gpu);
    }
    const gx_machine *machine =
        fixture_machine(fixture_text("devices: [%s]\nswitches: [sw]\nlinks: [%s]", devices, links));
    gx_plan *plan;
    assert_ok(gx_lower(graph, machine, placement, in_flight, &plan, &test_error));
    return fixture_keep_plan(plan);
}

const random_run *random_run_new(uint64_t seed, uint32_t in_flight, bool tight)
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
    run->plan = lower_for(graph, &placement, in_flight, memory);
    if (tight) {
        /* A plan that cannot fit shows the least that its devices need. */
        for (uint32_t device = 0; device < RANDOM_DEVICES; device++) {
            memory[device] = gx_plan_peak_bytes(run->plan, device);
        }
        run->plan = lower_for(graph, &placement, in_flight, memory);
    }
    assert_ok(gx_plan_verify(run->plan, &test_error));
    return run;
}

gx_status random_run_feed(const random_run *run, gx_session *session, gx_error **error)
{
    for (uint32_t id = 0; id < run->plan->buffers.count; id++) {
        const gx_buffer *buffer = &run->plan->buffers.items[id];
        GX_TRY(buffer->writer == GX_NONE
                   ? gx_session_write(session, id, run->values[buffer->value], error)
                   : GX_OK);
    }
    return GX_OK;
}

void random_run_check(const random_run *run, gx_session *session)
{
    const gx_graph *graph = run->plan->graph;
    for (uint32_t output = 0; output < graph->outputs.count; output++) {
        float got[RANDOM_ELEMENTS];
        assert_ok(gx_session_read(session, run->plan->outputs[output], got, &test_error));
        const float *expected = run->values[graph->outputs.items[output].value];
        bool close = true;
        for (int i = 0; i < RANDOM_ELEMENTS; i++) {
            close &= fabsf(got[i] - expected[i]) < 1e-3F;
        }
        ck_assert_msg(close, "%s is wrong", graph->outputs.items[output].name);
    }
}
