/* The last stage of finishing a graph: what its loader delivers, and what it trains. */
#ifndef GX_PASSES_TRAINING_SETUP_H
#define GX_PASSES_TRAINING_SETUP_H

#include "ir/draft.h"

/* Finds or adds the loss, makes it an output, and marks the weights that a step changes. */
gx_status gx_set_up_training(gx_draft *draft, gx_error **error);

/* Adds the stock loss that `training` names, on the graph's first output, with its inputs.
 * Its `loss` is GX_NONE if there is no such loss. */
gx_status gx_add_stock_loss(gx_graph *graph, gx_training *training, gx_error **error);

/* Whether a gradient can flow through it. */
static inline bool gx_is_differentiable(const gx_value *value)
{
    return !value->type || gx_dtype_is_float(value->type->dtype);
}

#endif
