/* Turning a draft into a graph. */
#ifndef GX_PASSES_FINISH_H
#define GX_PASSES_FINISH_H

#include "ir/draft.h"

/* Makes layers' weights, resolves names, sorts the nodes, infers shapes and work, and scales seeded
 * weights, all into draft->graph. The draft is used up. */
gx_status gx_draft_finish(gx_draft *draft, gx_error **error);

#endif
