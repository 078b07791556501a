/* The runtime's peer access functions, and links that corrupt. */
#include "peers.h"

#include <string.h>

static gx_double_link link_of(int from, int to)
{
    gx_double_link link = dbl.config.links[dbl_card_of(from)][dbl_card_of(to)];
    if (link.kind == GX_DOUBLE_LINK_DEFAULT) {
        link.kind = dbl.config.peer_access ? GX_DOUBLE_LINK_GOOD : GX_DOUBLE_LINK_NONE;
    }
    return link;
}

bool dbl_offers_access(int device, int peer)
{
    return device != peer && link_of(device, peer).kind != GX_DOUBLE_LINK_NONE;
}

bool dbl_are_peers(int a, int b)
{
    return dbl.peer_enabled[a][b] || dbl.peer_enabled[b][a];
}

gx_double_link_kind dbl_fate_of(int from, int to, size_t bytes)
{
    gx_double_link link = link_of(from, to);
    bool corrupts = link.kind == GX_DOUBLE_LINK_ZEROS || link.kind == GX_DOUBLE_LINK_STALE;
    return corrupts && from != to && bytes > link.exact_bytes ? link.kind : GX_DOUBLE_LINK_GOOD;
}

void dbl_deliver(gx_double_link_kind fate, void *to, const void *from, size_t bytes)
{
    if (fate == GX_DOUBLE_LINK_ZEROS) {
        memset(to, 0, bytes);
    } else if (fate != GX_DOUBLE_LINK_STALE) {
        memcpy(to, from, bytes);
    }
}

static cudaError_t can_access_peer(int *can, int device, int peer)
{
    if (!dbl_is_device(device) || !dbl_is_device(peer)) {
        return cudaErrorInvalidDevice;
    }
    *can = dbl_offers_access(device, peer);
    return cudaSuccess;
}

cudaError_t cudaDeviceCanAccessPeer(int *canAccessPeer, int device, int peerDevice)
{
    return DBL_RUNTIME_CALL(can_access_peer(canAccessPeer, device, peerDevice));
}

static cudaError_t set_peer_access(int peer, bool enable)
{
    if (!dbl_is_device(peer) || peer == dbl_current_device) {
        return cudaErrorInvalidDevice;
    }
    if (enable && !dbl_offers_access(dbl_current_device, peer)) {
        return cudaErrorPeerAccessUnsupported;
    }
    if (enable && link_of(dbl_current_device, peer).kind == GX_DOUBLE_LINK_REFUSED) {
        return cudaErrorTooManyPeers;
    }
    bool *enabled = &dbl.peer_enabled[dbl_current_device][peer];
    if (*enabled == enable) {
        return enable ? cudaErrorPeerAccessAlreadyEnabled : cudaErrorPeerAccessNotEnabled;
    }
    *enabled = enable;
    return cudaSuccess;
}

cudaError_t cudaDeviceEnablePeerAccess(int peerDevice, unsigned int flags)
{
    return DBL_RUNTIME_CALL(flags ? cudaErrorInvalidValue : set_peer_access(peerDevice, true));
}

cudaError_t cudaDeviceDisablePeerAccess(int peerDevice)
{
    return DBL_RUNTIME_CALL(set_peer_access(peerDevice, false));
}
