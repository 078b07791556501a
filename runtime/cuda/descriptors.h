/* Descriptors of cuDNN's graph API, made from lists of attributes. */
#ifndef GX_RUNTIME_CUDA_DESCRIPTORS_H
#define GX_RUNTIME_CUDA_DESCRIPTORS_H

#include "base/arena.h"
#include "runtime/cuda/check.h"

typedef cudnnBackendDescriptor_t gx_descriptor;

/* A list ends with an attribute whose values are NULL. */
typedef struct {
    cudnnBackendAttributeName_t name;
    cudnnBackendAttributeType_t type;
    int64_t count;
    const void *values;
} gx_attribute;

/* Descriptors may point into those that they were made from, so they are kept together and
 * destroyed newest first. Starts zeroed but for its arena. */
typedef struct {
    gx_arena *arena;
    GX_VECTOR(gx_descriptor) owned;
    bool was_unsupported; /* the last to be finished was valid, but beyond this cuDNN or GPU */
} gx_descriptors;

/* An empty descriptor, for cuDNN or gx_descriptor_finish to fill in. */
gx_status gx_descriptors_add_empty(gx_descriptors *pool, cudnnBackendDescriptorType_t type,
                                   gx_descriptor *descriptor, gx_error **error);

/* A finished descriptor. */
gx_status gx_descriptors_add(gx_descriptors *pool, cudnnBackendDescriptorType_t type,
                             const gx_attribute *attributes, gx_descriptor *descriptor,
                             gx_error **error);

/* Whether cuDNN declined something valid. */
bool gx_cudnn_is_unsupported(cudnnStatus_t status);

/* Destroys all but the oldest `count`. */
void gx_descriptors_keep(gx_descriptors *pool, uint32_t count);

/* Sets the attributes and finalizes, which is where cuDNN says what it does not support. */
cudnnStatus_t gx_descriptor_finish(gx_descriptor descriptor, const gx_attribute *attributes);

#endif
