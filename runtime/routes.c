/* How a session's copies between GPUs go: directly over a link that has just been checked, or
 * staged. Discovery has checked the links of a live machine too, but a machine file may be old. */
#include "runtime/session_state.h"

#include "base/numbers.h"

gx_status gx_session_peers(gx_session *session, uint32_t a, uint32_t b, gx_peer_state *state,
                           gx_error **error)
{
    size_t count = session->plan->machine->devices.count;
    if (!session->peers) {
        GX_ALLOC(session->arena, session->peers, count * count);
    }
    gx_peer_state *known = &session->peers[a < b ? a * count + b : b * count + a];
    const gx_session_device *devices = session->devices;
    gx_status status = *known ? GX_OK
                              : gx_check_peers(devices[a].backend, devices[a].handle,
                                               devices[b].handle, known, error);
    if (status != GX_OK) {
        gx_error_prepend(error,
                         "cannot check the link to %s: ", gx_session_device_name(session, b));
        gx_error_append(error, "; " GX_NO_PEER_ADVICE);
        status = status == GX_CANCELLED ? GX_FAILED : status;
    }
    *state = *known;
    return gx_session_blame(session, a, status, error);
}

static gx_status note_detour(gx_session *session, gx_queue ends, gx_peer_state state)
{
    const char *first = gx_session_device_name(session, (uint32_t)gx_min(ends.from, ends.to));
    const char *second = gx_session_device_name(session, (uint32_t)gx_max(ends.from, ends.to));
    if (state == GX_PEERS_REFUSED) {
        return gx_strings_add(session->arena, &session->notes,
                              "The driver refused peer access between %s and %s, so those copies "
                              "are staged through the host, and slower than predicted.",
                              first, second);
    }
    return gx_strings_add(
        session->arena, &session->notes,
        "Direct copies between %s and %s corrupt data, so they are staged through the host, and "
        "slower than predicted. " GX_IOMMU_ADVICE
        " 'topo --refresh', or a new calibration, makes later plans allow for it.",
        first, second);
}

static gx_status route_channel(gx_session *session, gx_channel *channel, gx_error **error)
{
    gx_queue ends = channel->ends;
    if (gx_machine_route(session->plan->machine, ends.from, ends.to)->kind != GX_PATH_STAGED) {
        gx_peer_state state;
        GX_TRY(gx_session_peers(session, ends.from, ends.to, &state, error));
        if (state == GX_PEERS_WORK) {
            return GX_OK;
        }
        GX_TRY(note_detour(session, ends, state));
    }
    const gx_session_device *from = &session->devices[ends.from];
    gx_copy largest = {session->devices[ends.to].handle, NULL, from->handle, NULL,
                       (size_t)channel->most_bytes};
    gx_status status = gx_staging_open(&channel->staging, from->backend, &largest, error);
    if (status != GX_OK) {
        gx_error_prepend(error, "cannot prepare to stage copies to %s: ",
                         gx_session_device_name(session, ends.to));
    }
    return gx_session_blame(session, ends.from, status, error);
}

gx_status gx_routes_build(gx_session *session, gx_error **error)
{
    for (uint32_t id = 0; id < session->channels.count; id++) {
        gx_channel *channel = &session->channels.items[id];
        if (channel->most_bytes && gx_has_streams(session, channel->ends.from) &&
            gx_has_streams(session, channel->ends.to)) {
            GX_TRY(route_channel(session, channel, error));
        }
    }
    return GX_OK;
}
