/* Marks the ops that are issued with the one before them. */
#include "plan/chains.h"

/* For each step: whether another queue waits for it, and the last compute queue to do so. */
typedef struct {
    bool is_awaited;
    uint32_t awaited_by;
} audience;

/* A wait that an earlier op of the queue has made already holds nothing up. */
static bool has_new_wait(const gx_plan *plan, const gx_step *step, audience *audiences)
{
    bool has = false;
    for (uint32_t i = 0; i < step->waits.count; i++) {
        gx_wait wait = step->waits.items[i];
        audience *awaited = &audiences[wait.step];
        if (plan->steps.items[wait.step].queue == step->queue) {
            continue;
        }
        has |= awaited->awaited_by != step->queue || wait.iterations_back;
        awaited->is_awaited = true;
        awaited->awaited_by =
            step->kind == GX_STEP_OP && !wait.iterations_back ? step->queue : awaited->awaited_by;
    }
    return has;
}

static gx_status find_chains(gx_arena *scratch, gx_plan *plan)
{
    audience *audiences;
    uint32_t *latest;
    GX_ALLOC(scratch, audiences, plan->steps.count);
    GX_KEEP(latest, gx_arena_no_ids(scratch, plan->queues.count));
    for (uint32_t id = 0; id < plan->steps.count; id++) {
        gx_step *step = &plan->steps.items[id];
        audiences[id].awaited_by = GX_NONE;
        step->is_chained =
            !has_new_wait(plan, step, audiences) && step->kind == GX_STEP_OP &&
            gx_machine_is(plan->machine, gx_step_ends(plan, step).from, GX_DEVICE_GPU);
    }
    plan->replays = false;
    for (uint32_t id = 0; id < plan->steps.count; id++) {
        gx_step *step = &plan->steps.items[id];
        uint32_t before = latest[step->queue];
        step->is_chained &= before != GX_NONE && !audiences[before].is_awaited &&
                            plan->steps.items[before].lag == step->lag;
        plan->replays |= step->is_chained;
        latest[step->queue] = id;
    }
    return GX_OK;
}

gx_status gx_find_chains(gx_plan *plan)
{
    if (!plan->machine->replays || gx_users_graph(plan->graph)->module_mode) {
        return GX_OK;
    }
    gx_arena *scratch = gx_arena_new();
    gx_status status = find_chains(scratch, plan);
    gx_arena_free(scratch);
    return status;
}
