/* Where each node runs, in what order, and why. It says nothing of copies or queues. */
#ifndef GX_PLAN_PLACEMENT_H
#define GX_PLAN_PLACEMENT_H

#include "ir/graph.h"

typedef enum {
    GX_REASON_POLICY,      /* the policy's own choice */
    GX_REASON_HAND,        /* the hand placement */
    GX_REASON_ONLY_DEVICE, /* no other device can run it */
    GX_REASON_GROUP,       /* an earlier node of its `colocate` group went there */
    GX_REASON_FALLBACK     /* it cannot run on the device that the policy wanted */
} gx_reason;

typedef struct {
    uint32_t *devices;  /* for each node; GX_NONE for one that does not run */
    gx_reason *reasons; /* for each node */
    uint32_t *order;    /* the nodes that run, topologically; each device keeps to this order */
} gx_placement;

/* A placement with no node placed yet. */
gx_status gx_placement_new(gx_arena *arena, const gx_graph *graph, gx_placement *placement);

gx_status gx_placement_copy(gx_arena *arena, const gx_graph *graph, const gx_placement *from,
                            gx_placement *to);

/* Lists the nodes that run, each after its producers and after the node that it `follows`, if any.
 * Of those that are ready, the least `priority` goes first, then the least id. Either array may be
 * NULL. No node may be followed by two. Fails if `follows` contradicts the graph. */
gx_status gx_sequence_nodes(gx_arena *scratch, const gx_graph *graph, const int64_t *priority,
                            const uint32_t *follows, uint32_t *order, gx_error **error);

#endif
