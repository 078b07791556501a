/* The operation graph of a convolution or a gradient. With an epilogue it is the pattern that cuDNN
 * has precompiled engines for: convolve, add the residual, add the bias, and apply a relu. */
#include "runtime/cuda/conv_graph.h"

#include "ops/params.h"

enum {
    LEAST_SPATIAL_RANK = 2, /* that cuDNN takes */
    ALIGNMENT_BYTES = 16,
    MOST_OPERATIONS = 4,
    FIRST_VIRTUAL_ID = GX_CONV_RESIDUAL + 1
};

/* A request in the form that cuDNN takes. It works out the groups from the channel counts. */
typedef struct {
    gx_descriptors *pool;
    gx_tensor_type first;
    gx_tensor_type second;
    gx_tensor_type output;
    gx_window window;
    bool channels_last;

    int operation_count; /* that there will be */
    int added;
    gx_descriptor operations[MOST_OPERATIONS];
    gx_descriptor result; /* of the latest */
} draft;

/* A line becomes an image of one row. */
static void add_height(draft *job)
{
    gx_tensor_type *types[] = {&job->first, &job->second, &job->output};
    for (size_t i = 0; i < GX_COUNT_OF(types); i++) {
        types[i]->rank = 4;
        types[i]->dims[3] = types[i]->dims[2];
        types[i]->dims[2] = 1;
    }
    const gx_window line = job->window;
    job->window = (gx_window){
        .rank = 2,
        .kernel = {1, line.kernel[0]},
        .strides = {1, line.strides[0]},
        .dilations = {1, line.dilations[0]},
        .pads_before = {0, line.pads_before[0]},
        .pads_after = {0, line.pads_after[0]},
    };
}

static void lay_out(const gx_tensor_type *type, bool channels_last, int64_t *strides)
{
    for (int axis = 0; axis < type->rank; axis++) {
        strides[axis] = gx_tensor_span(type, axis + 1, type->rank);
        strides[axis] *= channels_last && axis > 1 ? type->dims[1] : 1;
    }
    strides[1] = channels_last ? 1 : strides[1];
}

static gx_status describe_tensor(const draft *job, const gx_tensor_type *type, int64_t id,
                                 gx_descriptor *tensor, gx_error **error)
{
    static const cudnnDataType_t types[GX_DTYPE_COUNT] = {
        [GX_F32] = CUDNN_DATA_FLOAT, [GX_F16] = CUDNN_DATA_HALF, [GX_BF16] = CUDNN_DATA_BFLOAT16};
    const bool is_virtual = id >= FIRST_VIRTUAL_ID;
    int64_t strides[GX_MAX_RANK] = {0};
    lay_out(type, job->channels_last, strides);
    const gx_attribute attributes[] = {
        {CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, 1,
         &types[is_virtual ? GX_F32 : type->dtype]},
        {CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, type->rank, type->dims},
        {CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, type->rank, strides},
        {CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, 1, &id},
        {CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, 1, &(int64_t){ALIGNMENT_BYTES}},
        {CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, 1, &is_virtual},
        {0},
    };
    return gx_descriptors_add(job->pool, CUDNN_BACKEND_TENSOR_DESCRIPTOR, attributes, tensor,
                              error);
}

/* Of the next operation. Only the last one's is stored. */
static gx_status describe_result(draft *job, gx_error **error)
{
    bool is_last = job->added + 1 == job->operation_count;
    return describe_tensor(job, &job->output,
                           is_last ? GX_CONV_OUTPUT : FIRST_VIRTUAL_ID + job->added, &job->result,
                           error);
}

static gx_status describe_window(gx_descriptors *pool, const gx_window *window,
                                 gx_descriptor *described, gx_error **error)
{
    const int64_t rank = window->rank;
    const cudnnDataType_t arithmetic = CUDNN_DATA_FLOAT;
    const cudnnConvolutionMode_t mode = CUDNN_CROSS_CORRELATION;
    const gx_attribute attributes[] = {
        {CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &arithmetic},
        {CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, 1, &mode},
        {CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, CUDNN_TYPE_INT64, 1, &rank},
        {CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, CUDNN_TYPE_INT64, rank, window->pads_before},
        {CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, CUDNN_TYPE_INT64, rank, window->pads_after},
        {CUDNN_ATTR_CONVOLUTION_DILATIONS, CUDNN_TYPE_INT64, rank, window->dilations},
        {CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, CUDNN_TYPE_INT64, rank, window->strides},
        {0},
    };
    return gx_descriptors_add(pool, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR, attributes, described,
                              error);
}

/* What cuDNN calls an operation and its parts. The tensors are in a request's order. */
typedef struct {
    cudnnBackendDescriptorType_t operation;
    cudnnBackendAttributeName_t first, second, result, window, alpha, beta;
} operation_names;

#define NAMES(operation, kind, first, second, result)                                              \
    ((operation_names){CUDNN_BACKEND_OPERATION_CONVOLUTION_##operation##_DESCRIPTOR,               \
                       CUDNN_ATTR_OPERATION_CONVOLUTION_##kind##_##first,                          \
                       CUDNN_ATTR_OPERATION_CONVOLUTION_##kind##_##second,                         \
                       CUDNN_ATTR_OPERATION_CONVOLUTION_##kind##_##result,                         \
                       CUDNN_ATTR_OPERATION_CONVOLUTION_##kind##_CONV_DESC,                        \
                       CUDNN_ATTR_OPERATION_CONVOLUTION_##kind##_ALPHA,                            \
                       CUDNN_ATTR_OPERATION_CONVOLUTION_##kind##_BETA})

static operation_names names_of(gx_conv_kind kind)
{
    switch (kind) {
    case GX_CONV_INPUT_GRADIENT:
        return NAMES(BACKWARD_DATA, BWD_DATA, DY, W, DX);
    case GX_CONV_WEIGHT_GRADIENT:
        return NAMES(BACKWARD_FILTER, BWD_FILTER, DY, X, DW);
    default:
        return NAMES(FORWARD, FORWARD, X, W, Y);
    }
}

static gx_status add_convolution(draft *job, operation_names names, gx_error **error)
{
    gx_descriptor first;
    gx_descriptor second;
    gx_descriptor window;
    GX_TRY(describe_tensor(job, &job->first, GX_CONV_FIRST_INPUT, &first, error));
    GX_TRY(describe_tensor(job, &job->second, GX_CONV_SECOND_INPUT, &second, error));
    GX_TRY(describe_window(job->pool, &job->window, &window, error));
    GX_TRY(describe_result(job, error));
    const cudnnBackendAttributeType_t part = CUDNN_TYPE_BACKEND_DESCRIPTOR;
    const gx_attribute attributes[] = {
        {names.first, part, 1, &first},
        {names.second, part, 1, &second},
        {names.result, part, 1, &job->result},
        {names.window, part, 1, &window},
        {names.alpha, CUDNN_TYPE_FLOAT, 1, &(float){1}},
        {names.beta, CUDNN_TYPE_FLOAT, 1, &(float){0}},
        {0},
    };
    return gx_descriptors_add(job->pool, names.operation, attributes,
                              &job->operations[job->added++], error);
}

/* Of the latest result and, unless it is NULL, a second operand. */
static gx_status add_pointwise(draft *job, cudnnPointwiseMode_t mode, const gx_descriptor *second,
                               gx_error **error)
{
    const gx_attribute settings[] = {
        {CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, 1, &mode},
        {CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, 1,
         &(cudnnDataType_t){CUDNN_DATA_FLOAT}},
        {0},
    };
    gx_descriptor first = job->result;
    gx_descriptor function;
    GX_TRY(gx_descriptors_add(job->pool, CUDNN_BACKEND_POINTWISE_DESCRIPTOR, settings, &function,
                              error));
    GX_TRY(describe_result(job, error));
    const cudnnBackendAttributeType_t part = CUDNN_TYPE_BACKEND_DESCRIPTOR;
    const gx_attribute attributes[] = {
        {CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, part, 1, &function},
        {CUDNN_ATTR_OPERATION_POINTWISE_XDESC, part, 1, &first},
        {CUDNN_ATTR_OPERATION_POINTWISE_YDESC, part, 1, &job->result},
        {CUDNN_ATTR_OPERATION_POINTWISE_BDESC, part, 1, second},
        {0},
    };
    return gx_descriptors_add(job->pool, CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR, attributes,
                              &job->operations[job->added++], error);
}

static gx_status add_sum(draft *job, const gx_tensor_type *type, int64_t id, gx_error **error)
{
    gx_descriptor operand;
    GX_TRY(describe_tensor(job, type, id, &operand, error));
    return add_pointwise(job, CUDNN_POINTWISE_ADD, &operand, error);
}

static gx_status add_epilogue(draft *job, const gx_epilogue *epilogue, gx_error **error)
{
    gx_tensor_type bias = job->output;
    for (int axis = 0; axis < bias.rank; axis++) {
        bias.dims[axis] = axis == 1 ? bias.dims[axis] : 1;
    }
    GX_TRY(epilogue->adds_residual ? add_sum(job, &job->output, GX_CONV_RESIDUAL, error) : GX_OK);
    GX_TRY(add_sum(job, &bias, GX_CONV_BIAS, error));
    return epilogue->activation ? add_pointwise(job, CUDNN_POINTWISE_RELU_FWD, NULL, error) : GX_OK;
}

gx_status gx_cudnn_describe_conv(gx_descriptors *pool, cudnnHandle_t handle,
                                 const gx_kernel_request *request, gx_conv_kind kind,
                                 gx_descriptor *graph, gx_error **error)
{
    const gx_conv_params *params = request->params;
    const gx_epilogue *epilogue = &request->epilogue;
    const bool with_epilogue = kind == GX_CONV_WITH_EPILOGUE;
    draft job = {pool,           request->inputs[0],    request->inputs[1], request->output,
                 params->window, request->channels_last};
    job.operation_count =
        with_epilogue ? 2 + epilogue->adds_residual + (epilogue->activation != NULL) : 1;
    if (job.window.rank < LEAST_SPATIAL_RANK) {
        add_height(&job);
    }
    GX_TRY(add_convolution(&job, names_of(kind), error));
    GX_TRY(with_epilogue ? add_epilogue(&job, epilogue, error) : GX_OK);
    const gx_attribute attributes[] = {
        {CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR, job.added, job.operations},
        {CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, 1, &handle},
        {0},
    };
    return gx_descriptors_add(pool, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR, attributes, graph,
                              error);
}
