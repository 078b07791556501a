/* The calls that differ between versions, for oneDNN 2. */
#include "runtime/cpu/onednn/version.h"

#include <stdlib.h>

dnnl_status_t gx_onednn_desc_new(gx_onednn_desc **desc, int rank, const dnnl_dim_t *dims,
                                 const dnnl_dim_t *strides)
{
    *desc = malloc(sizeof(dnnl_memory_desc_t));
    if (!*desc) {
        return dnnl_out_of_memory;
    }
    return strides ? dnnl_memory_desc_init_by_strides(*desc, rank, dims, dnnl_f32, strides)
                   : dnnl_memory_desc_init_by_tag(*desc, rank, dims, dnnl_f32, dnnl_format_tag_any);
}

void gx_onednn_desc_free(gx_onednn_desc *desc)
{
    free(desc);
}

dnnl_status_t gx_onednn_find_matmul(dnnl_primitive_desc_t *found, const gx_onednn_query *query)
{
    dnnl_matmul_desc_t op;
    dnnl_status_t status =
        dnnl_matmul_desc_init(&op, query->source, query->weights, query->bias, query->result);
    if (status != dnnl_success) {
        return status;
    }
    return dnnl_primitive_desc_create(found, &op, query->attributes, query->engine, NULL);
}

dnnl_status_t gx_onednn_find_conv(dnnl_primitive_desc_t *found, const gx_onednn_query *query,
                                  const gx_onednn_window *window, dnnl_prop_kind_t purpose)
{
    dnnl_convolution_desc_t op;
    dnnl_status_t status = dnnl_dilated_convolution_forward_desc_init(
        &op, purpose, dnnl_convolution_direct, query->source, query->weights, query->bias,
        query->result, window->strides, window->gaps, window->pads_before, window->pads_after);
    if (status != dnnl_success) {
        return status;
    }
    return dnnl_primitive_desc_create(found, &op, query->attributes, query->engine, NULL);
}

dnnl_status_t gx_onednn_find_input_gradient(dnnl_primitive_desc_t *found,
                                            const gx_onednn_query *query,
                                            const gx_onednn_window *window,
                                            const_dnnl_primitive_desc_t hint)
{
    dnnl_convolution_desc_t op;
    dnnl_status_t status = dnnl_dilated_convolution_backward_data_desc_init(
        &op, dnnl_convolution_direct, query->source, query->weights, query->result, window->strides,
        window->gaps, window->pads_before, window->pads_after);
    if (status != dnnl_success) {
        return status;
    }
    return dnnl_primitive_desc_create(found, &op, query->attributes, query->engine, hint);
}

dnnl_status_t gx_onednn_find_weight_gradient(dnnl_primitive_desc_t *found,
                                             const gx_onednn_query *query,
                                             const gx_onednn_window *window,
                                             const_dnnl_primitive_desc_t hint)
{
    dnnl_convolution_desc_t op;
    dnnl_status_t status = dnnl_dilated_convolution_backward_weights_desc_init(
        &op, dnnl_convolution_direct, query->source, query->weights, NULL, query->result,
        window->strides, window->gaps, window->pads_before, window->pads_after);
    if (status != dnnl_success) {
        return status;
    }
    return dnnl_primitive_desc_create(found, &op, query->attributes, query->engine, hint);
}
