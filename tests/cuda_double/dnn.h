/* What the two halves of the cuDNN double share: descriptors, and execution. */
#ifndef GX_CUDA_DOUBLE_DNN_H
#define GX_CUDA_DOUBLE_DNN_H

#include "numerics.h"
#include "state.h"

enum {
    DBL_MAX_BINDINGS = 8
};

/* The contents of a variant pack. */
typedef struct dbl_bindings {
    int64_t count;
    int64_t ids[DBL_MAX_BINDINGS];
    void *pointers[DBL_MAX_BINDINGS];
    void *workspace;
} dbl_bindings;

/* The double's notes on a descriptor of the real library. */
typedef struct dbl_descriptor {
    cudnnBackendDescriptorType_t type;
    bool finalized;
    bool has_device;
    dbl_tensor tensor;
    dbl_bindings bindings;
    /* Filled in by a convolution and its operation, and handed on from there to the plan. */
    dbl_convolution convolution;
    int64_t workspace_bytes;
} dbl_descriptor;

/* As dbl_leave, for cuDNN. */
cudnnStatus_t dbl_cudnn_leave(cudnnStatus_t status);

#define DBL_CUDNN_CALL(action)                                                                     \
    dbl_cudnn_leave(dbl_enter(__func__) ? (action) : CUDNN_STATUS_SUCCESS)

#endif
