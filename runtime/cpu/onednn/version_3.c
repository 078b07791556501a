/* The calls that differ between versions, for oneDNN 3. */
#include "runtime/cpu/onednn/version.h"

dnnl_status_t gx_onednn_desc_new(gx_onednn_desc **desc, int rank, const dnnl_dim_t *dims,
                                 const dnnl_dim_t *strides)
{
    dnnl_memory_desc_t made = NULL;
    dnnl_status_t status =
        strides
            ? dnnl_memory_desc_create_with_strides(&made, rank, dims, dnnl_f32, strides)
            : dnnl_memory_desc_create_with_tag(&made, rank, dims, dnnl_f32, dnnl_format_tag_any);
    *desc = made;
    return status;
}

void gx_onednn_desc_free(gx_onednn_desc *desc)
{
    dnnl_memory_desc_destroy(desc);
}

dnnl_status_t gx_onednn_find_matmul(dnnl_primitive_desc_t *found, const gx_onednn_query *query)
{
    return dnnl_matmul_primitive_desc_create(found, query->engine, query->source, query->weights,
                                             query->bias, query->result, query->attributes);
}

dnnl_status_t gx_onednn_find_conv(dnnl_primitive_desc_t *found, const gx_onednn_query *query,
                                  const gx_onednn_window *window, dnnl_prop_kind_t purpose)
{
    return dnnl_convolution_forward_primitive_desc_create(
        found, query->engine, purpose, dnnl_convolution_direct, query->source, query->weights,
        query->bias, query->result, window->strides, window->gaps, window->pads_before,
        window->pads_after, query->attributes);
}

dnnl_status_t gx_onednn_find_input_gradient(dnnl_primitive_desc_t *found,
                                            const gx_onednn_query *query,
                                            const gx_onednn_window *window,
                                            const_dnnl_primitive_desc_t hint)
{
    return dnnl_convolution_backward_data_primitive_desc_create(
        found, query->engine, dnnl_convolution_direct, query->source, query->weights, query->result,
        window->strides, window->gaps, window->pads_before, window->pads_after, hint,
        query->attributes);
}

dnnl_status_t gx_onednn_find_weight_gradient(dnnl_primitive_desc_t *found,
                                             const gx_onednn_query *query,
                                             const gx_onednn_window *window,
                                             const_dnnl_primitive_desc_t hint)
{
    return dnnl_convolution_backward_weights_primitive_desc_create(
        found, query->engine, dnnl_convolution_direct, query->source, query->weights, NULL,
        query->result, window->strides, window->gaps, window->pads_before, window->pads_after, hint,
        query->attributes);
}
