/* A node as the calls of gpu-exec/builder.h describe it. */
#ifndef GX_IO_DESCRIBED_NODE_H
#define GX_IO_DESCRIBED_NODE_H

#include "ir/draft.h"

typedef GX_VECTOR(gx_mention) gx_mentions;
typedef GX_VECTOR(gx_named_amount) gx_named_amounts;

/* Its figures have been checked. Its name and its constraints are in the graph's arena, and its
 * other lists and text in the draft's scratch arena. */
typedef struct {
    const char *name;
    const gx_op *op; /* opaque, input or weight */
    gx_mentions inputs;

    int64_t ns; /* on any device, or GX_NO_TIME */
    gx_named_amounts times;
    gx_named_amounts backward_times;
    bool has_work;
    double flops;
    int64_t moved_bytes;
    int64_t weight_bytes;

    int64_t output_bytes;
    gx_named_amounts outputs;

    const char *device;
    gx_mentions only_on;
    const char *group;
} gx_described_node;

/* Appends the node to `draft`, with the attributes that a file would give it. The error need not
 * name the node. */
gx_status gx_draft_described_node(gx_draft *draft, const gx_described_node *node, gx_error **error);

#endif
