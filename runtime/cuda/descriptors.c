/* Descriptors of cuDNN's graph API, made from lists of attributes. */
#include "runtime/cuda/descriptors.h"

gx_status gx_descriptors_add_empty(gx_descriptors *pool, cudnnBackendDescriptorType_t type,
                                   gx_descriptor *descriptor, gx_error **error)
{
    /* The slot comes first, so that running out of memory cannot lose a descriptor. */
    GX_PUSH(pool->arena, pool->owned, NULL);
    GX_TRY(GX_CUDNN(error, cudnnBackendCreateDescriptor, type, descriptor));
    pool->owned.items[pool->owned.count - 1] = *descriptor;
    return GX_OK;
}

gx_status gx_descriptors_add(gx_descriptors *pool, cudnnBackendDescriptorType_t type,
                             const gx_attribute *attributes, gx_descriptor *descriptor,
                             gx_error **error)
{
    GX_TRY(gx_descriptors_add_empty(pool, type, descriptor, error));
    cudnnStatus_t status = gx_descriptor_finish(*descriptor, attributes);
    pool->was_unsupported = gx_cudnn_is_unsupported(status);
    return gx_cudnn_check(status, "cudnnBackendFinalize", error);
}

bool gx_cudnn_is_unsupported(cudnnStatus_t status)
{
    return CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED;
}

void gx_descriptors_keep(gx_descriptors *pool, uint32_t count)
{
    while (pool->owned.count > count) {
        gx_descriptor newest = pool->owned.items[--pool->owned.count];
        if (newest) {
            cudnnBackendDestroyDescriptor(newest);
        }
    }
}

cudnnStatus_t gx_descriptor_finish(gx_descriptor descriptor, const gx_attribute *attributes)
{
    for (const gx_attribute *next = attributes; next->values; next++) {
        cudnnStatus_t status =
            cudnnBackendSetAttribute(descriptor, next->name, next->type, next->count, next->values);
        if (status != CUDNN_STATUS_SUCCESS) {
            return status;
        }
    }
    return cudnnBackendFinalize(descriptor);
}
