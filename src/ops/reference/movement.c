/* Reference kernels that move elements of any type, bit for bit. */
#include "base/numbers.h"
#include "ops/reference/elements.h"
#include "ops/reference/kernels.h"

#include <string.h>

/* Fills an output from its start. */
typedef struct {
    char *next;
    int64_t element_bytes;
} writer;

static writer writer_of(const gx_kernel_request *request, void *output)
{
    return (writer){output, gx_dtype_bytes(request->output.dtype)};
}

static void append(writer *to, const void *data, int64_t first, int64_t count)
{
    if (count > 0) {
        memcpy(to->next, (const char *)data + first * to->element_bytes,
               (size_t)(count * to->element_bytes));
        to->next += count * to->element_bytes;
    }
}

gx_status gx_reference_reshape(const gx_kernel_request *request, const void *const *inputs,
                               void *output, gx_error **error)
{
    (void)error;
    memcpy(output, inputs[0], (size_t)gx_tensor_bytes(&request->output));
    return GX_OK;
}

gx_status gx_reference_concat(const gx_kernel_request *request, const void *const *inputs,
                              void *output, gx_error **error)
{
    (void)error;
    const gx_axis_params *params = request->params;
    writer to = writer_of(request, output);
    for (int64_t row = 0; row < gx_tensor_span(&request->output, 0, params->axis); row++) {
        for (uint32_t i = 0; i < request->input_count; i++) {
            int64_t count = gx_tensor_span(&request->inputs[i], params->axis, request->output.rank);
            append(&to, inputs[i], row * count, count);
        }
    }
    return GX_OK;
}

/* Kernels whose params say where each element comes from */

/* Gives the place in input 0 of the output's element `at`, or false for one that is filled in. */
typedef bool source_rule(const gx_kernel_request *request, const gx_coordinates *at,
                         gx_coordinates *source);

/* The filling is input 1, or zero. */
static gx_status rearrange(source_rule *find_source, const gx_kernel_request *request,
                           const void *const *inputs, void *output)
{
    static const int64_t zero = 0;
    const gx_tensor_type *type = &request->inputs[0];
    writer to = writer_of(request, output);
    gx_coordinates at = {0};
    for (int64_t left = gx_tensor_elements(&request->output); left > 0; left--) {
        gx_coordinates source;
        if (find_source(request, &at, &source)) {
            append(&to, inputs[0], gx_coordinates_index(&source, type->rank, type), 1);
        } else {
            append(&to, request->input_count > 1 ? inputs[1] : &zero, 0, 1);
        }
        gx_coordinates_advance(&at, &request->output);
    }
    return GX_OK;
}

static bool transposed(const gx_kernel_request *request, const gx_coordinates *at,
                       gx_coordinates *source)
{
    const gx_transpose_params *params = request->params;
    for (int axis = 0; axis < request->output.rank; axis++) {
        source->along[params->perm[axis]] = at->along[axis];
    }
    return true;
}

static bool sliced(const gx_kernel_request *request, const gx_coordinates *at,
                   gx_coordinates *source)
{
    const gx_slice_params *params = request->params;
    for (int axis = 0; axis < request->output.rank; axis++) {
        source->along[axis] = params->starts[axis] + at->along[axis] * params->steps[axis];
    }
    return true;
}

static int64_t modulo(int64_t value, int64_t period)
{
    return (value % period + period) % period;
}

/* Brings a place that may be outside an axis of `size` into it, unless the mode is constant. */
static int64_t fold_into(gx_pad_mode mode, int64_t place, int64_t size)
{
    switch (mode) {
    case GX_PAD_REFLECT: {
        int64_t period = gx_max(2 * size - 2, 1);
        return gx_min(modulo(place, period), period - modulo(place, period));
    }
    case GX_PAD_EDGE:
        return gx_min(gx_max(place, 0), size - 1);
    case GX_PAD_WRAP:
        return modulo(place, size);
    default:
        return place;
    }
}

static bool padded(const gx_kernel_request *request, const gx_coordinates *at,
                   gx_coordinates *source)
{
    const gx_pad_params *params = request->params;
    for (int axis = 0; axis < request->output.rank; axis++) {
        int64_t size = request->inputs[0].dims[axis];
        source->along[axis] = fold_into(params->mode, at->along[axis] - params->before[axis], size);
        if (source->along[axis] < 0 || source->along[axis] >= size) {
            return false;
        }
    }
    return true;
}

static bool in_triangle(const gx_kernel_request *request, const gx_coordinates *at,
                        gx_coordinates *source)
{
    const gx_trilu_params *params = request->params;
    int rank = request->output.rank;
    int64_t diagonal = at->along[rank - 1] - at->along[rank - 2];
    *source = *at;
    return params->upper ? diagonal >= params->diagonal : diagonal <= params->diagonal;
}

gx_status gx_reference_transpose(const gx_kernel_request *request, const void *const *inputs,
                                 void *output, gx_error **error)
{
    (void)error;
    return rearrange(transposed, request, inputs, output);
}

gx_status gx_reference_slice(const gx_kernel_request *request, const void *const *inputs,
                             void *output, gx_error **error)
{
    (void)error;
    return rearrange(sliced, request, inputs, output);
}

gx_status gx_reference_pad(const gx_kernel_request *request, const void *const *inputs,
                           void *output, gx_error **error)
{
    (void)error;
    return rearrange(padded, request, inputs, output);
}

gx_status gx_reference_trilu(const gx_kernel_request *request, const void *const *inputs,
                             void *output, gx_error **error)
{
    (void)error;
    return rearrange(in_triangle, request, inputs, output);
}

/* Kernels whose input 1 says it */

/* Moves `*block` down one axis of input 0, to the part that index number `i` names. */
static gx_status follow_index(const gx_kernel_request *request, const void *indices, int64_t i,
                              int axis, int64_t *block, gx_error **error)
{
    int64_t index = gx_whole_load(request->inputs[1].dtype, indices, i);
    int64_t size = request->inputs[0].dims[axis];
    GX_TRY(gx_index_check(index, axis, size, error));
    *block = *block * size + modulo(index, size);
    return GX_OK;
}

gx_status gx_reference_gather(const gx_kernel_request *request, const void *const *inputs,
                              void *output, gx_error **error)
{
    int axis = ((const gx_axis_params *)request->params)->axis;
    const gx_tensor_type *type = &request->inputs[0];
    int64_t block_size = gx_tensor_span(type, axis + 1, type->rank);
    writer to = writer_of(request, output);
    for (int64_t row = 0; row < gx_tensor_span(type, 0, axis); row++) {
        for (int64_t i = 0; i < gx_tensor_elements(&request->inputs[1]); i++) {
            int64_t block = row;
            GX_TRY(follow_index(request, inputs[1], i, axis, &block, error));
            append(&to, inputs[0], block * block_size, block_size);
        }
    }
    return GX_OK;
}

gx_status gx_reference_gather_elements(const gx_kernel_request *request, const void *const *inputs,
                                       void *output, gx_error **error)
{
    int axis = ((const gx_axis_params *)request->params)->axis;
    const gx_tensor_type *type = &request->inputs[0];
    writer to = writer_of(request, output);
    gx_coordinates at = {0};
    for (int64_t i = 0; i < gx_tensor_elements(&request->output); i++) {
        gx_coordinates source = at;
        source.along[axis] = 0;
        GX_TRY(follow_index(request, inputs[1], i, axis, &source.along[axis], error));
        append(&to, inputs[0], gx_coordinates_index(&source, type->rank, type), 1);
        gx_coordinates_advance(&at, &request->output);
    }
    return GX_OK;
}

gx_status gx_reference_gather_nd(const gx_kernel_request *request, const void *const *inputs,
                                 void *output, gx_error **error)
{
    int batch_rank = ((const gx_gather_nd_params *)request->params)->batch_rank;
    const gx_tensor_type *type = &request->inputs[0];
    const gx_tensor_type *indices = &request->inputs[1];
    int depth = (int)indices->dims[indices->rank - 1];
    int64_t batch_tuples = gx_tensor_span(indices, batch_rank, indices->rank - 1);
    int64_t block_size = gx_tensor_span(type, batch_rank + depth, type->rank);
    writer to = writer_of(request, output);
    for (int64_t tuple = 0; tuple < gx_tensor_span(indices, 0, indices->rank - 1); tuple++) {
        int64_t block = tuple / batch_tuples;
        for (int i = 0; i < depth; i++) {
            GX_TRY(
                follow_index(request, inputs[1], tuple * depth + i, batch_rank + i, &block, error));
        }
        append(&to, inputs[0], block * block_size, block_size);
    }
    return GX_OK;
}
