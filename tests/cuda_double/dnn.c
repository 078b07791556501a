/* The half of cuDNN that needs a GPU: handles, and executing a plan. */
#include "dnn.h"
#include "allocations.h"
#include "capture.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct cudnnContext {
    int device;
    cudaStream_t stream;
};

typedef struct convolution_job {
    dbl_graph graph;
    void *x, *w, *y;
    void *addends[DBL_MAX_POINTWISE];
    void *workspace;
    size_t workspace_bytes;
} convolution_job;

cudnnStatus_t dbl_cudnn_leave(cudnnStatus_t status)
{
    if (dbl_call.refusal == cudaErrorInsufficientDriver || dbl_call.refusal == cudaErrorNoDevice) {
        status = CUDNN_STATUS_NOT_INITIALIZED;
    } else if (dbl_call.refusal != cudaSuccess) {
        status = CUDNN_STATUS_EXECUTION_FAILED;
    }
    dbl_unlock();
    return status;
}

static cudnnStatus_t create(cudnnHandle_t *out)
{
    cudnnHandle_t handle = dbl_allocate(1, sizeof *handle);
    handle->device = dbl_current_device;
    dbl_register(DBL_CUDNN_HANDLE, handle, handle);
    *out = handle;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnCreate(cudnnHandle_t *handle)
{
    return DBL_CUDNN_CALL(create(handle));
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle)
{
    dbl_enter(__func__);
    if (!dbl_find(DBL_CUDNN_HANDLE, handle)) {
        return dbl_cudnn_leave(CUDNN_STATUS_BAD_PARAM);
    }
    dbl_unregister(DBL_CUDNN_HANDLE, handle);
    free(handle);
    return dbl_cudnn_leave(CUDNN_STATUS_SUCCESS);
}

static cudnnStatus_t set_stream(cudnnHandle_t handle, cudaStream_t stream_handle)
{
    if (!dbl_find(DBL_CUDNN_HANDLE, handle)) {
        return CUDNN_STATUS_BAD_PARAM;
    }
    const dbl_stream *stream = dbl_stream_find(stream_handle, handle->device);
    if (!stream) {
        return CUDNN_STATUS_BAD_PARAM;
    }
    if (stream->device != handle->device) {
        return DBL_REJECT(CUDNN_STATUS_BAD_PARAM_STREAM_MISMATCH,
                          "a handle of device %d is given a stream of device %d", handle->device,
                          stream->device);
    }
    handle->stream = stream_handle;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t streamId)
{
    return DBL_CUDNN_CALL(set_stream(handle, streamId));
}

static int64_t span(const dbl_tensor *tensor)
{
    int64_t last = 0;
    for (int64_t axis = 0; axis < tensor->rank; axis++) {
        last += (tensor->sizes[axis] - 1) * tensor->strides[axis];
    }
    return last + 1;
}

static void *reach(int device, const void *pointer, const dbl_tensor *tensor, const char *name)
{
    return dbl_reach(device, pointer, (size_t)span(tensor) * dbl_type_bytes(tensor->type), name);
}

static void note_use(const void *pointer, const dbl_tensor *tensor, dbl_use use)
{
    dbl_note_use((uintptr_t)pointer, (size_t)span(tensor) * dbl_type_bytes(tensor->type), use);
}

static const dbl_tensor *output_of(const dbl_graph *graph)
{
    int64_t count = graph->pointwise_count;
    return count > 0 ? &graph->pointwise[count - 1].y : &graph->convolution.y;
}

/* The element of `b` that is broadcast to the one at `offset` in the dense tensor `y`. */
static int64_t broadcast_offset(const dbl_tensor *b, const dbl_tensor *y, int64_t offset)
{
    int64_t found = 0;
    for (int64_t axis = 0; axis < y->rank; axis++) {
        found += offset / y->strides[axis] % b->sizes[axis] * b->strides[axis];
    }
    return found;
}

static bool apply(const dbl_pointwise *step, const void *addend, int device, float *values)
{
    bool adds = step->mode == CUDNN_POINTWISE_ADD;
    const void *b = adds ? reach(device, addend, &step->b, "an addend") : NULL;
    if (adds && !b) {
        return false;
    }
    if (adds) {
        note_use(addend, &step->b, DBL_READS);
    }
    for (int64_t i = 0, count = span(&step->y); i < count; i++) {
        values[i] =
            adds ? values[i] + dbl_load(step->b.type, b, broadcast_offset(&step->b, &step->y, i))
                 : fmaxf(values[i], 0);
    }
    return true;
}

static void store_all(const dbl_tensor *tensor, void *data, const float *values)
{
    for (int64_t i = 0, count = span(tensor); i < count; i++) {
        dbl_store(tensor->type, data, i, values[i]);
    }
}

static void note_operands(const convolution_job *job)
{
    const dbl_convolution *convolution = &job->graph.convolution;
    const struct {
        const void *pointer;
        const dbl_tensor *tensor;
    } operands[] = {
        [DBL_FORWARD] = {job->y, output_of(&job->graph)},
        [DBL_INPUT_GRADIENT] = {job->x, &convolution->x},
        [DBL_FILTER_GRADIENT] = {job->w, &convolution->w},
    };
    for (size_t i = 0; i < COUNT_OF(operands); i++) {
        if (i != convolution->direction || convolution->beta != 0) {
            note_use(operands[i].pointer, operands[i].tensor, DBL_READS);
        }
    }
    note_use(operands[convolution->direction].pointer, operands[convolution->direction].tensor,
             DBL_WRITES);
}

static cudaError_t run_convolution(const void *arguments, int device)
{
    const convolution_job *job = arguments;
    const dbl_convolution *convolution = &job->graph.convolution;
    const dbl_tensor *output = output_of(&job->graph);
    void *x = reach(device, job->x, &convolution->x, "the input");
    void *w = reach(device, job->w, &convolution->w, "the filter");
    void *y = reach(device, job->y, output, "the output");
    if (!x || !w || !y || !dbl_use_workspace(device, job->workspace, job->workspace_bytes)) {
        return cudaErrorIllegalAddress;
    }
    float *wide_x = dbl_widen(output->type, x, span(&convolution->x));
    float *wide_w = dbl_widen(output->type, w, span(&convolution->w));
    float *wide_y = dbl_widen(output->type, y, span(output));
    dbl_convolve(convolution, wide_x, wide_w, wide_y);
    bool reached = true;
    for (int64_t i = 0; i < job->graph.pointwise_count && reached; i++) {
        reached = apply(&job->graph.pointwise[i], job->addends[i], device, wide_y);
    }
    note_operands(job);
    if (convolution->direction == DBL_INPUT_GRADIENT) {
        store_all(&convolution->x, x, wide_x);
    } else if (convolution->direction == DBL_FILTER_GRADIENT) {
        store_all(&convolution->w, w, wide_w);
    } else {
        store_all(output, y, wide_y);
    }
    free(wide_x);
    free(wide_w);
    free(wide_y);
    return reached ? cudaSuccess : cudaErrorIllegalAddress;
}

/* Each operation must take the result of the one before, which is virtual, in f32, and laid out as
 * the output is. */
static bool is_chain(const dbl_graph *graph)
{
    const dbl_tensor *latest = &graph->convolution.y;
    for (int64_t i = 0; i < graph->pointwise_count; i++) {
        const dbl_pointwise *step = &graph->pointwise[i];
        if ((step->mode != CUDNN_POINTWISE_ADD && step->mode != CUDNN_POINTWISE_RELU_FWD) ||
            step->x.id != latest->id || !latest->is_virtual || latest->type != DBL_F32 ||
            memcmp(latest->strides, step->y.strides, sizeof latest->strides) != 0) {
            return false;
        }
        latest = &step->y;
    }
    return !latest->is_virtual &&
           (graph->pointwise_count == 0 || graph->convolution.direction == DBL_FORWARD);
}

static bool is_supported(const dbl_graph *graph)
{
    const dbl_tensor *x = &graph->convolution.x;
    const dbl_tensor *w = &graph->convolution.w;
    const dbl_tensor *y = output_of(graph);
    bool has_one_type =
        x->is_float && w->is_float && y->is_float && x->type == y->type && w->type == y->type;
    return has_one_type && graph->convolution.sums_in_f32 && is_chain(graph) && x->rank > 2 &&
           x->rank <= DBL_MAX_RANK && w->rank == x->rank && y->rank == x->rank &&
           x->sizes[1] % w->sizes[1] == 0 && w->sizes[0] % (x->sizes[1] / w->sizes[1]) == 0;
}

static bool bind(void **pointer, const dbl_tensor *tensor, const dbl_bindings *bindings)
{
    *pointer = NULL;
    for (int64_t i = 0; i < bindings->count; i++) {
        if (bindings->ids[i] == tensor->id) {
            *pointer = bindings->pointers[i];
        }
    }
    if (!*pointer) {
        return DBL_REJECT(false, "the variant pack lacks tensor %lld", (long long)tensor->id);
    }
    if (tensor->alignment > 0 && (uintptr_t)*pointer % (uintptr_t)tensor->alignment != 0) {
        return DBL_REJECT(false, "tensor %lld is not aligned to the %lld bytes that it declares",
                          (long long)tensor->id, (long long)tensor->alignment);
    }
    return true;
}

static bool bind_all(convolution_job *job, const dbl_bindings *bindings)
{
    const dbl_graph *graph = &job->graph;
    int64_t count = 3;
    for (int64_t i = 0; i < graph->pointwise_count; i++) {
        bool adds = graph->pointwise[i].mode == CUDNN_POINTWISE_ADD;
        if (adds && !bind(&job->addends[i], &graph->pointwise[i].b, bindings)) {
            return false;
        }
        count += adds;
    }
    return bind(&job->x, &graph->convolution.x, bindings) &&
           bind(&job->w, &graph->convolution.w, bindings) &&
           bind(&job->y, output_of(graph), bindings) &&
           (count == bindings->count ||
            DBL_REJECT(false, "the variant pack has tensors that the graph lacks"));
}

static cudnnStatus_t prepare(convolution_job *job, const dbl_descriptor *plan,
                             const dbl_descriptor *pack)
{
    if (plan->type != CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR || !plan->finalized ||
        pack->type != CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR || !pack->finalized) {
        return DBL_REJECT(CUDNN_STATUS_BAD_PARAM, "a finalized plan and variant pack are needed");
    }
    const dbl_bindings *bindings = &pack->bindings;
    if (!is_supported(&plan->graph) || bindings->count > DBL_MAX_BINDINGS) {
        return DBL_REJECT(CUDNN_STATUS_NOT_SUPPORTED,
                          "the double executes only a forward convolution and then additions and "
                          "relus, or a gradient alone, in one float type with sums in f32");
    }
    *job = (convolution_job){.graph = plan->graph,
                             .workspace = bindings->workspace,
                             .workspace_bytes = (size_t)plan->workspace_bytes};
    if (!bind_all(job, bindings)) {
        return CUDNN_STATUS_BAD_PARAM;
    }
    if (job->workspace_bytes > 0 && !job->workspace) {
        return DBL_REJECT(CUDNN_STATUS_BAD_PARAM, "the plan needs %zu bytes of workspace",
                          job->workspace_bytes);
    }
    return CUDNN_STATUS_SUCCESS;
}

static cudnnStatus_t execute(cudnnHandle_t handle, cudnnBackendDescriptor_t plan_handle,
                             cudnnBackendDescriptor_t pack_handle)
{
    const dbl_descriptor *plan = dbl_find(DBL_CUDNN_DESCRIPTOR, plan_handle);
    const dbl_descriptor *pack = dbl_find(DBL_CUDNN_DESCRIPTOR, pack_handle);
    if (!plan || !pack || !dbl_find(DBL_CUDNN_HANDLE, handle)) {
        return CUDNN_STATUS_BAD_PARAM;
    }
    convolution_job job;
    cudnnStatus_t status = prepare(&job, plan, pack);
    if (status != CUDNN_STATUS_SUCCESS) {
        return status;
    }
    dbl_stream *stream = dbl_stream_find_for_library(handle->stream, handle->device);
    if (!stream) {
        return CUDNN_STATUS_EXECUTION_FAILED;
    }
    gx_double_counters *counters = dbl_counters_of(stream);
    counters->convolutions[handle->device]++;
    counters->tf32_calls += job.graph.convolution.tf32;
    counters->tensor_core_convolutions += job.graph.convolution.tensor_cores;
    dbl_needs(stream, handle);
    dbl_needs(stream, plan_handle);
    dbl_submit(stream, DBL_JOB(DBL_WORK_KERNEL, "a convolution", run_convolution, &job));
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t executionPlan,
                                  cudnnBackendDescriptor_t variantPack)
{
    return DBL_CUDNN_CALL(execute(handle, executionPlan, variantPack));
}
