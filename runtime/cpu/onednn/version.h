/* The calls that differ between oneDNN 2 and 3, in the shape of version 3. The build picks
 * version_2.c or version_3.c. */
#ifndef GX_RUNTIME_CPU_ONEDNN_VERSION_H
#define GX_RUNTIME_CPU_ONEDNN_VERSION_H

#include <dnnl.h>

/* A memory descriptor is a struct in version 2 and a handle in version 3. Both are passed by
 * pointer, so a void pointer suits either. */
typedef void gx_onednn_desc;

typedef struct {
    dnnl_engine_t engine;
    const_dnnl_primitive_attr_t attributes;
    const gx_onednn_desc *source;
    const gx_onednn_desc *weights;
    const gx_onednn_desc *bias; /* or NULL */
    const gx_onednn_desc *result;
} gx_onednn_query;

typedef struct {
    dnnl_dims_t strides;
    dnnl_dims_t gaps; /* between taps: one less than the dilation */
    dnnl_dims_t pads_before;
    dnnl_dims_t pads_after;
} gx_onednn_window;

/* Describes floats. Without strides, the layout is left to the primitive. */
dnnl_status_t gx_onednn_desc_new(gx_onednn_desc **desc, int rank, const dnnl_dim_t *dims,
                                 const dnnl_dim_t *strides);
void gx_onednn_desc_free(gx_onednn_desc *desc);

dnnl_status_t gx_onednn_find_matmul(dnnl_primitive_desc_t *found, const gx_onednn_query *query);
dnnl_status_t gx_onednn_find_conv(dnnl_primitive_desc_t *found, const gx_onednn_query *query,
                                  const gx_onednn_window *window, dnnl_prop_kind_t purpose);

/* The query and the hint are the forward convolution's. */
dnnl_status_t gx_onednn_find_input_gradient(dnnl_primitive_desc_t *found,
                                            const gx_onednn_query *query,
                                            const gx_onednn_window *window,
                                            const_dnnl_primitive_desc_t hint);
dnnl_status_t gx_onednn_find_weight_gradient(dnnl_primitive_desc_t *found,
                                             const gx_onednn_query *query,
                                             const gx_onednn_window *window,
                                             const_dnnl_primitive_desc_t hint);

#endif
