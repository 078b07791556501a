/* Reading a session's outputs as the user's graph has them. */
#ifndef GX_DRIVER_OUTPUTS_H
#define GX_DRIVER_OUTPUTS_H

#include "runtime/session.h"

/* Reads each of the user's outputs, as that iteration left them, into `arena`. Those of replicas
 * and micro-batches are joined along the batch, or else averaged. */
gx_status gx_read_outputs(gx_arena *arena, const gx_plan *plan, gx_session *session,
                          uint64_t iteration, gx_output_data **outputs, gx_error **error);

/* The same for the loss alone, of a plan that trains. */
gx_status gx_read_loss(const gx_plan *plan, gx_session *session, double *loss, gx_error **error);

#endif
