/* Describes, plans and executes convolutions with cuDNN's graph API. */
#include "convolutions.h"

enum {
    MAX_CONFIGURATIONS = 32
};

enum {
    X_ID = 1,
    W_ID,
    Y_ID
};

#define SET(target, name, type, count, values)                                                     \
    assert_success(                                                                                \
        cudnnBackendSetAttribute(target, CUDNN_ATTR_##name, CUDNN_TYPE_##type, count, values))

#define GET(source, name, type, capacity, count, values)                                           \
    assert_success(cudnnBackendGetAttribute(source, CUDNN_ATTR_##name, CUDNN_TYPE_##type,          \
                                            capacity, count, values))

static descriptor create(cudnnBackendDescriptorType_t type)
{
    descriptor created = NULL;
    assert_success(cudnnBackendCreateDescriptor(type, &created));
    return created;
}

static descriptor finalized(descriptor target)
{
    assert_success(cudnnBackendFinalize(target));
    return target;
}

int64_t lay_out(const problem *p, const int64_t *sizes, int64_t *strides)
{
    int64_t count = p->channels_last ? sizes[1] : 1;
    for (int64_t axis = p->spatial + 1; axis >= 0; axis--) {
        bool innermost = p->channels_last && axis == 1;
        strides[axis] = innermost ? 1 : count;
        count *= innermost ? 1 : sizes[axis];
    }
    return count;
}

static descriptor describe_tensor(const problem *p, const int64_t *sizes, int64_t id)
{
    int64_t strides[5] = {0};
    lay_out(p, sizes, strides);
    descriptor tensor = create(CUDNN_BACKEND_TENSOR_DESCRIPTOR);
    SET(tensor, TENSOR_DATA_TYPE, DATA_TYPE, 1, &(cudnnDataType_t){CUDNN_DATA_FLOAT});
    SET(tensor, TENSOR_DIMENSIONS, INT64, p->spatial + 2, sizes);
    SET(tensor, TENSOR_STRIDES, INT64, p->spatial + 2, strides);
    SET(tensor, TENSOR_UNIQUE_ID, INT64, 1, &id);
    SET(tensor, TENSOR_BYTE_ALIGNMENT, INT64, 1, &(int64_t){16});
    return finalized(tensor);
}

descriptor describe_operation(const problem *p)
{
    cudnnConvolutionMode_t mode = p->flips ? CUDNN_CONVOLUTION : CUDNN_CROSS_CORRELATION;
    descriptor window = create(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR);
    SET(window, CONVOLUTION_COMP_TYPE, DATA_TYPE, 1, &(cudnnDataType_t){CUDNN_DATA_FLOAT});
    SET(window, CONVOLUTION_CONV_MODE, CONVOLUTION_MODE, 1, &mode);
    SET(window, CONVOLUTION_SPATIAL_DIMS, INT64, 1, &p->spatial);
    SET(window, CONVOLUTION_FILTER_STRIDES, INT64, p->spatial, p->strides);
    SET(window, CONVOLUTION_DILATIONS, INT64, p->spatial, p->dilations);
    SET(window, CONVOLUTION_PRE_PADDINGS, INT64, p->spatial, p->before);
    SET(window, CONVOLUTION_POST_PADDINGS, INT64, p->spatial, p->after);
    descriptor parts[] = {describe_tensor(p, p->x, X_ID), describe_tensor(p, p->w, W_ID),
                          describe_tensor(p, p->y, Y_ID), finalized(window)};
    descriptor operation = create(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR);
    SET(operation, OPERATION_CONVOLUTION_FORWARD_X, BACKEND_DESCRIPTOR, 1, &parts[0]);
    SET(operation, OPERATION_CONVOLUTION_FORWARD_W, BACKEND_DESCRIPTOR, 1, &parts[1]);
    SET(operation, OPERATION_CONVOLUTION_FORWARD_Y, BACKEND_DESCRIPTOR, 1, &parts[2]);
    SET(operation, OPERATION_CONVOLUTION_FORWARD_CONV_DESC, BACKEND_DESCRIPTOR, 1, &parts[3]);
    SET(operation, OPERATION_CONVOLUTION_FORWARD_ALPHA, FLOAT, 1, &(float){2});
    SET(operation, OPERATION_CONVOLUTION_FORWARD_BETA, FLOAT, 1, &(float){0});
    return operation;
}

static bool uses_tensor_cores(descriptor configuration)
{
    descriptor engine = create(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
    cudnnBackendNumericalNote_t notes[CUDNN_NUMERICAL_NOTE_TYPE_COUNT];
    int64_t count = 0;
    GET(configuration, ENGINECFG_ENGINE, BACKEND_DESCRIPTOR, 1, &count, &engine);
    GET(engine, ENGINE_NUMERICAL_NOTE, NUMERICAL_NOTE, COUNT_OF(notes), &count, notes);
    assert_success(cudnnBackendDestroyDescriptor(engine));
    bool found = false;
    for (int64_t i = 0; i < count; i++) {
        found |= notes[i] == CUDNN_NUMERICAL_NOTE_TENSOR_CORE;
    }
    return found;
}

descriptor make_plan(cudnnHandle_t handle, const problem *p, bool tensor_cores)
{
    descriptor operation = finalized(describe_operation(p));
    descriptor graph = create(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
    SET(graph, OPERATIONGRAPH_HANDLE, HANDLE, 1, &handle);
    SET(graph, OPERATIONGRAPH_OPS, BACKEND_DESCRIPTOR, 1, &operation);
    descriptor heuristics = create(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
    SET(heuristics, ENGINEHEUR_OPERATION_GRAPH, BACKEND_DESCRIPTOR, 1,
        (descriptor[]){finalized(graph)});
    cudnnBackendHeurMode_t mode = p->falls_back ? CUDNN_HEUR_MODE_FALLBACK : CUDNN_HEUR_MODE_A;
    SET(heuristics, ENGINEHEUR_MODE, HEUR_MODE, 1, &mode);
    descriptor configurations[MAX_CONFIGURATIONS];
    for (int i = 0; i < MAX_CONFIGURATIONS; i++) {
        configurations[i] = create(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
    }
    int64_t count = 0;
    GET(finalized(heuristics), ENGINEHEUR_RESULTS, BACKEND_DESCRIPTOR, 0, &count, NULL);
    ck_assert_int_gt(count, 0);
    GET(heuristics, ENGINEHEUR_RESULTS, BACKEND_DESCRIPTOR, MAX_CONFIGURATIONS, &count,
        configurations);
    int chosen = 0;
    while (chosen < count && uses_tensor_cores(configurations[chosen]) != tensor_cores) {
        chosen++;
    }
    ck_assert_int_lt(chosen, count);
    descriptor plan = create(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
    SET(plan, EXECUTION_PLAN_HANDLE, HANDLE, 1, &handle);
    SET(plan, EXECUTION_PLAN_ENGINE_CONFIG, BACKEND_DESCRIPTOR, 1, &configurations[chosen]);
    return finalized(plan);
}

void *new_workspace(descriptor plan)
{
    int64_t count = 0;
    int64_t bytes = 0;
    GET(plan, EXECUTION_PLAN_WORKSPACE_SIZE, INT64, 1, &count, &bytes);
    return new_device_memory((size_t)bytes);
}

cudnnStatus_t execute_in(void *workspace, cudnnHandle_t handle, descriptor plan, void *x, void *w,
                         void *y)
{
    const int64_t ids[] = {Y_ID, X_ID, W_ID};
    void *pointers[] = {y, x, w};
    descriptor pack = create(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
    SET(pack, VARIANT_PACK_UNIQUE_IDS, INT64, 3, ids);
    SET(pack, VARIANT_PACK_DATA_POINTERS, VOID_PTR, 3, pointers);
    SET(pack, VARIANT_PACK_WORKSPACE, VOID_PTR, 1, &workspace);
    cudnnStatus_t status = cudnnBackendExecute(handle, plan, finalized(pack));
    assert_success(cudnnBackendDestroyDescriptor(pack));
    return status;
}

double convolve_one(const problem *p, const float *x, const float *w, int64_t offset)
{
    int64_t xs[5] = {0}, ws[5] = {1, 1, 1, 1, 1}, ys[5] = {1, 1, 1, 1, 1};
    lay_out(p, p->x, xs);
    lay_out(p, p->y, ys);
    int64_t weights = lay_out(p, p->w, ws);
    int64_t filter = offset / ys[1] % p->y[1];
    int64_t group = filter * (p->x[1] / p->w[1]) / p->w[0];
    double sum = 0;
    for (int64_t i = 0; i < weights; i++) {
        bool counts = i / ws[0] == filter;
        int64_t source = offset / ys[0] * xs[0] + (group * p->w[1] + i / ws[1] % p->w[1]) * xs[1];
        for (int64_t d = 0, axis = 2; counts && d < p->spatial && axis < 5; d++, axis++) {
            int64_t tap = i / ws[axis] % p->w[axis];
            int64_t at = offset / ys[axis] % p->y[axis] * p->strides[d] - p->before[d] +
                         (p->flips ? p->w[axis] - 1 - tap : tap) * p->dilations[d];
            counts = at >= 0 && at < p->x[axis];
            source += at * xs[axis];
        }
        sum += counts ? 2.0 * x[source] * w[i] : 0;
    }
    return sum;
}
