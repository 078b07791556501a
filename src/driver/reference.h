/* The answer that --verify compares with: the reference kernels, on one device. */
#ifndef GX_DRIVER_REFERENCE_H
#define GX_DRIVER_REFERENCE_H

#include "driver/feed.h"

/* Gives each of the graph's outputs for that batch, in `arena`. `formation` is that of the plan, if
 * any. */
gx_status gx_run_reference(gx_arena *arena, const gx_feed *feed, const gx_formation *formation,
                           uint64_t batch, const volatile int *cancel, gx_output_data **outputs,
                           gx_error **error);

/* The norm of the difference over the norm of `expected`, which has a floor. A NaN or an infinity
 * counts as right only where `expected` has the same, and otherwise makes the error infinite. */
double gx_relative_error(const gx_tensor_type *type, const void *actual, const void *expected);

/* The relative error that rounding may cause, by the narrowest float that the graph computes in. */
double gx_error_tolerance(const gx_graph *graph, bool used_tf32);

#endif
