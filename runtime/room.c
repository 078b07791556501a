/* Checks that a plan's memory is free, before any is taken. Plans go by what a device has in all,
 * so that they do not depend on what else happens to be running. */
#include "runtime/session_state.h"

#include "base/numbers.h"
#include "machine/device_set.h"
#include "runtime/host_memory.h"

/* The context exists by now, so the reserve is no longer among what is free. */
static gx_status check_gpu(const gx_session *session, uint32_t id, gx_error **error)
{
    const gx_session_device *device = &session->devices[id];
    int64_t needed_bytes =
        gx_sum(gx_plan_arena_bytes(session->plan, id), session->plan->memory[id].workspace_bytes);
    int64_t free_bytes;
    gx_status status =
        device->backend->streams->count_free_bytes(device->handle, &free_bytes, error);
    if (status != GX_OK) {
        gx_error_prepend(error, "cannot count its free memory: ");
        return status;
    }
    if (needed_bytes <= free_bytes) {
        return GX_OK;
    }
    return gx_fail(error, GX_NO_FIT,
                   "the plan needs %s of its memory, and only %s is free; end the other programs "
                   "that use it (nvidia-smi lists them), leave it out with --devices or "
                   "CUDA_VISIBLE_DEVICES, or raise its "
                   "'reserve' in the file that 'calibrate' writes",
                   gx_show_bytes(needed_bytes).text, gx_show_bytes(free_bytes).text);
}

/* Host memory is only mapped, so taking too much would show later, as the process being killed. */
static gx_status check_host(const gx_session *session, gx_error **error)
{
    const gx_machine *machine = session->plan->machine;
    gx_device_set users = {0};
    int64_t needed_bytes = 0;
    for (uint32_t id = 0; id < machine->devices.count; id++) {
        if (session->devices[id].handle && !gx_has_streams(session, id)) {
            gx_device_set_add(&users, id);
            needed_bytes = gx_sum(needed_bytes, gx_plan_arena_bytes(session->plan, id));
        }
    }
    gx_host_memory host = gx_read_host_memory("");
    if (needed_bytes <= host.free_bytes) {
        return GX_OK;
    }
    return gx_fail(error, GX_NO_FIT,
                   "%s: the plan needs %s of the host's memory, and only %s is free%s, or make the "
                   "graph smaller",
                   gx_show_devices(machine, &users).text, gx_show_bytes(needed_bytes).text,
                   gx_show_bytes(host.free_bytes).text,
                   host.by_cgroup ? " under this process's cgroup limit; raise that limit"
                                  : "; end other programs");
}

gx_status gx_session_check_room(const gx_session *session, gx_error **error)
{
    for (uint32_t id = 0; id < session->plan->machine->devices.count; id++) {
        if (session->devices[id].handle && gx_has_streams(session, id)) {
            GX_TRY(gx_session_blame(session, id, check_gpu(session, id, error), error));
        }
    }
    return check_host(session, error);
}
