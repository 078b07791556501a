/* Words the error for a failure while a plan runs. */
#include "runtime/failure.h"

#include "ops/op.h"

gx_status gx_blame_issued_work(gx_failure *failure, const gx_lane *issuer, uint32_t issued,
                               gx_status status)
{
    if (status != GX_OK) {
        gx_error_prepend(&failure->error, "a kernel or a copy failed: ");
        failure->suspect = issuer;
        failure->suspect_steps = issued;
    }
    return gx_session_blame(issuer->session, issuer->device, status, &failure->error);
}

gx_status gx_blame_step(gx_lane *lane, uint32_t id, gx_status status)
{
    if (status == GX_OK) {
        return GX_OK;
    }
    const gx_session *session = lane->session;
    const gx_plan *plan = session->plan;
    const gx_step *step = &plan->steps.items[id];
    gx_error **error = &lane->failure.error;
    if (step->kind != GX_STEP_TRANSFER) {
        const gx_node *node = &plan->graph->nodes.items[step->node];
        gx_error_prepend(error, "%s '%s' failed: ", node->op->name, node->name);
        gx_error_set_node(error, node->name);
    } else {
        gx_error_prepend(error, "the copy of '%s' from %s to %s failed: ", gx_step_name(plan, step),
                         gx_session_device_name(session, gx_step_ends(plan, step).from),
                         gx_session_device_name(session, gx_step_ends(plan, step).to));
    }
    if (gx_channel_of(session, id)->stream) {
        lane->failure.suspect = lane;
        lane->failure.suspect_steps = session->tasks[id].rank;
    }
    return gx_session_blame(session, lane->device, status, error);
}

void gx_failure_declare(gx_session *session, gx_failure *failure, gx_status status)
{
    if (status != GX_OK) {
        gx_failure *none = NULL;
        failure->status = status;
        atomic_compare_exchange_strong(&session->failed, &none, failure);
        atomic_store(&session->stopping, true);
        gx_teams_abandon(session);
    }
}

/* Work on a stream fails some time after it is issued, so any of the lane's steps so far may be at
 * fault. */
static void name_unfinished(const gx_lane *lane, uint32_t issued, const char *lead,
                            gx_error **error)
{
    enum {
        MOST_NAMED = 8
    };
    const gx_plan *plan = lane->session->plan;
    for (uint32_t rank = 0; rank < issued && rank < MOST_NAMED; rank++) {
        const gx_step *step = &plan->steps.items[lane->steps.items[rank]];
        gx_error_append(error, "%s%s'%s'", rank ? ", " : lead,
                        step->kind == GX_STEP_TRANSFER ? "the copy of " : "",
                        gx_step_name(plan, step));
    }
    if (issued > MOST_NAMED) {
        gx_error_append(error, " and %u more, up to '%s'", issued - MOST_NAMED,
                        gx_step_name(plan, &plan->steps.items[lane->steps.items[issued - 1]]));
    }
}

/* Where iterations overlap, a lane's later steps may be running too, for other iterations. So may
 * the rest of a chain that was replayed. */
static uint32_t count_suspect_steps(const gx_session *session, const gx_failure *failure)
{
    uint32_t unfinished = failure->suspect->unfinished;
    bool overlapped = session->flight.iterations > 1 || session->is_replaying;
    return overlapped && unfinished > failure->suspect_steps ? unfinished : failure->suspect_steps;
}

/* A fault on one GPU can fail calls on them all, so the first to meet it may not be its cause. */
static void name_suspects(const gx_session *session, gx_failure *failure)
{
    name_unfinished(failure->suspect, count_suspect_steps(session, failure),
                    "; not known to have finished: ", &failure->error);
    for (uint32_t id = 0; id < session->lane_count; id++) {
        const gx_lane *other = &session->lanes[id];
        if (other != failure->suspect && other->unfinished) {
            gx_error_append(&failure->error, "; or, on %s",
                            gx_session_device_name(session, other->device));
            name_unfinished(other, other->unfinished, ": ", &failure->error);
        }
    }
}

gx_status gx_failure_report(const gx_session *session, gx_failure *failure, gx_error **error)
{
    if (error && !*error) {
        if (failure->suspect) {
            name_suspects(session, failure);
        }
        *error = failure->error;
        failure->error = NULL;
    }
    return failure->status;
}
