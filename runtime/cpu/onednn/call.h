/* One oneDNN matrix product or convolution, with the reorders that lead into and out of it. */
#ifndef GX_RUNTIME_CPU_ONEDNN_CALL_H
#define GX_RUNTIME_CPU_ONEDNN_CALL_H

#include "ops/params.h"
#include "runtime/backend.h"

typedef struct gx_onednn_call gx_onednn_call;

/* What all of a device's calls share. The first call starts it. */
typedef struct gx_onednn_engine gx_onednn_engine;
void gx_onednn_stop(gx_onednn_engine *engine);

/* How an array of floats lies in our memory. No dimension is 0. */
typedef struct {
    int rank;
    int64_t dims[GX_MAX_RANK];
    int64_t strides[GX_MAX_RANK];
    /* Lets oneDNN work on a copy in the layout that it likes best, made at every run. */
    bool may_reorder;
} gx_onednn_array;

/* A convolution's gradient has dy for its `source`. The weight's has x for its `weights`. */
typedef enum {
    GX_ONEDNN_FORWARD,
    GX_ONEDNN_INPUT_GRADIENT,
    GX_ONEDNN_WEIGHT_GRADIENT
} gx_onednn_pass;

typedef struct {
    gx_onednn_array source;
    gx_onednn_array weights;
    gx_onednn_array bias; /* of rank 0 for none */
    gx_onednn_array result;
    const gx_window *window; /* NULL for a matrix product */
    gx_onednn_pass pass;
} gx_onednn_problem;

/* Dense and row-major. */
gx_onednn_array gx_onednn_dense(const gx_tensor_type *type, bool may_reorder);

/* The call must be made and run under the same OpenMP thread count, but not on the same thread.
 * It works in the device's workspace. Free `*call` even after a failure. */
gx_status gx_onednn_prepare(gx_backend_device *device, const gx_onednn_problem *problem,
                            bool fixed_weights, gx_onednn_call **call, gx_error **error);
void gx_onednn_free(gx_onednn_call *call);

/* Above 0 if the fixed weights are wanted in another layout. Runs must then be given what
 * gx_onednn_pack made of them. */
int64_t gx_onednn_packed_bytes(const gx_onednn_call *call);
gx_status gx_onednn_pack(gx_onednn_call *call, const void *weights, void *packed, gx_error **error);

gx_status gx_onednn_run(gx_onednn_call *call, const void *source, const void *weights,
                        const void *bias, void *result, gx_error **error);

#endif
