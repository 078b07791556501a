/* Trying a copy path before trusting it. With the IOMMU on, a copy between peers can deliver zeros
 * or leave stale bytes while every call succeeds. A pass is evidence, and no proof. */
#ifndef GX_RUNTIME_COPY_CHECK_H
#define GX_RUNTIME_COPY_CHECK_H

#include "runtime/backend.h"

/* On a back end with streams. A null device is pinned host memory. */
typedef struct {
    const gx_backend *backend;
    gx_backend_device *from;
    gx_backend_device *to;
    bool is_staged;      /* between two devices */
    int64_t patience_ns; /* for one copy; 0 for ten seconds */
} gx_copy_path;

/* Copies a pattern at several sizes, by the calls that a step would use. `*wrong_bytes` is the size
 * of the first copy that did not arrive as it was sent, or 0. A copy that does not end gives
 * GX_CANCELLED, and what it uses is never freed, since that would wait for it. */
gx_status gx_check_copy_path(gx_copy_path path, size_t *wrong_bytes, gx_error **error);

typedef enum {
    GX_PEERS_UNTRIED,
    GX_PEERS_WORK,
    GX_PEERS_REFUSED, /* the driver gives no access, or only one way */
    GX_PEERS_CORRUPT
} gx_peer_state;

/* Connects two devices, and checks both directions. */
gx_status gx_check_peers(const gx_backend *backend, gx_backend_device *a, gx_backend_device *b,
                         gx_peer_state *state, gx_error **error);

/* What to add to an error from a check. */
#define GX_NO_PEER_ADVICE "--no-peer stages copies between GPUs without trying their links"

/* What to tell the user after saying that a link corrupts. */
#define GX_IOMMU_ADVICE                                                                            \
    "The usual cause is the IOMMU: turn it off in the firmware, or on the kernel's command line."

#endif
