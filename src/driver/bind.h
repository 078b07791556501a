/* Choosing what really runs each device of a schedule. */
#ifndef GX_DRIVER_BIND_H
#define GX_DRIVER_BIND_H

#include "runtime/session.h"

/* Gives a binding, in `arena`, for each of the machine's devices. Adds the back end and any
 * stand-ins to `venue`, whose strings also go in `arena`. */
gx_status gx_bind_devices(gx_arena *arena, const gx_schedule *schedule,
                          const gx_run_options *options, gx_venue *venue,
                          gx_device_binding **bindings, gx_error **error);

#endif
