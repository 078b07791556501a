/* Making the ensemble of a graph: see ops/ensemble.h. */
#ifndef GX_PASSES_ENSEMBLE_ASSEMBLE_H
#define GX_PASSES_ENSEMBLE_ASSEMBLE_H

#include "machine/machine.h"
#include "ops/ensemble.h"
#include "passes/training/batches.h"

/* The ensemble borrows the graph, copies the rest, and is freed with gx_graph_free. The
 * micro-batches must divide the samples, and an exchange through the host needs a CPU device. */
gx_status gx_assemble(const gx_graph *graph, const gx_batches *batches, const gx_machine *machine,
                      const gx_formation *formation, gx_graph **ensemble, gx_error **error);

#endif
