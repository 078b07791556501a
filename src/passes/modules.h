/* A framework places modules, and not ops. This pass says so in the graph's own terms. */
#ifndef GX_PASSES_MODULES_H
#define GX_PASSES_MODULES_H

#include "ir/graph.h"

/* Gives a graph that borrows from `graph`, in which each `module` is a group. An op of no module
 * joins its operands' groups into one, since nothing would move them for it. So does a weight that
 * several modules read, unless they are to be a pipeline's stages, which each keep a copy. */
gx_status gx_group_by_module(const gx_graph *graph, gx_module_mode mode, gx_graph **grouped,
                             gx_error **error);

#endif
