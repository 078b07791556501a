/* Choosing the cuDNN engine that runs an operation graph. */
#include "runtime/cuda/engines.h"

typedef struct {
    const gx_backend_device *device;
    gx_descriptors *pool;
    const gx_cudnn_graph *graph;
    gx_cudnn_plan *plan;
} search;

static bool is_acceptable(const search *job, cudnnBackendNumericalNote_t note)
{
    bool is_f32 = job->graph->dtype == GX_F32;
    switch (note) {
    case CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS:
    case CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION:
    case CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC:
        return false;
    /* No note says TF32: it is what tensor cores do to f32. */
    case CUDNN_NUMERICAL_NOTE_TENSOR_CORE:
        return !is_f32 || job->device->allow_tf32;
    /* These transform their operands, which loses digits. 16 bits have none to spare. */
    case CUDNN_NUMERICAL_NOTE_WINOGRAD:
        return is_f32;
    case CUDNN_NUMERICAL_NOTE_FFT:
    case CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_6x6:
    case CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_13x13:
        return is_f32 && job->device->allow_tf32;
    default:
        return true;
    }
}

static gx_status check_precompiled(gx_descriptor engine, bool *is_precompiled, gx_error **error)
{
    cudnnBackendBehaviorNote_t notes[4 * CUDNN_BEHAVIOR_NOTE_TYPE_COUNT];
    int64_t capacity = (int64_t)GX_COUNT_OF(notes);
    int64_t count = 0;
    GX_TRY(GX_CUDNN(error, cudnnBackendGetAttribute, engine, CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE,
                    CUDNN_TYPE_BEHAVIOR_NOTE, capacity, &count, notes));
    *is_precompiled = true;
    for (int64_t i = 0; i < count && i < capacity; i++) {
        *is_precompiled = *is_precompiled && notes[i] != CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION;
    }
    return GX_OK;
}

static gx_status check_notes(const search *job, gx_descriptor configuration, bool *acceptable,
                             gx_error **error)
{
    /* The library may be newer than its header, and know more notes. */
    cudnnBackendNumericalNote_t notes[4 * CUDNN_NUMERICAL_NOTE_TYPE_COUNT];
    int64_t capacity = (int64_t)GX_COUNT_OF(notes);
    int64_t count = 0;
    gx_descriptor engine;
    GX_TRY(gx_descriptors_add_empty(job->pool, CUDNN_BACKEND_ENGINE_DESCRIPTOR, &engine, error));
    GX_TRY(GX_CUDNN(error, cudnnBackendGetAttribute, configuration, CUDNN_ATTR_ENGINECFG_ENGINE,
                    CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &count, &engine));
    GX_TRY(GX_CUDNN(error, cudnnBackendGetAttribute, engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE,
                    CUDNN_TYPE_NUMERICAL_NOTE, capacity, &count, notes));
    *acceptable = true;
    for (int64_t i = 0; i < count && i < capacity; i++) {
        *acceptable = *acceptable && is_acceptable(job, notes[i]);
    }
    return *acceptable && job->graph->is_optional ? check_precompiled(engine, acceptable, error)
                                                  : GX_OK;
}

/* Sets the plan if the configuration will do. */
static gx_status try_configuration(const search *job, gx_descriptor configuration, gx_error **error)
{
    bool acceptable;
    GX_TRY(check_notes(job, configuration, &acceptable, error));
    if (!acceptable) {
        return GX_OK;
    }
    const gx_attribute attributes[] = {
        {CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, 1, &job->device->cudnn},
        {CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &configuration},
        {0},
    };
    gx_descriptor plan;
    GX_TRY(
        gx_descriptors_add_empty(job->pool, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR, &plan, error));
    /* The heuristics are not promised to offer only what works. */
    if (gx_descriptor_finish(plan, attributes) != CUDNN_STATUS_SUCCESS) {
        return GX_OK;
    }
    int64_t count = 0;
    int64_t bytes = 0;
    GX_TRY(GX_CUDNN(error, cudnnBackendGetAttribute, plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE,
                    CUDNN_TYPE_INT64, 1, &count, &bytes));
    if ((size_t)bytes <= job->device->workspace_limit_bytes) {
        *job->plan = (gx_cudnn_plan){plan, (size_t)bytes};
    }
    return GX_OK;
}

static gx_status try_results(const search *job, gx_descriptor heuristics, gx_error **error)
{
    int64_t room = 0;
    GX_TRY(GX_CUDNN(error, cudnnBackendGetAttribute, heuristics, CUDNN_ATTR_ENGINEHEUR_RESULTS,
                    CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, &room, NULL));
    if (room == 0) {
        return GX_OK;
    }
    gx_descriptor *configurations;
    GX_ALLOC(job->pool->arena, configurations, (size_t)room);
    for (int64_t i = 0; i < room; i++) {
        GX_TRY(gx_descriptors_add_empty(job->pool, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
                                        &configurations[i], error));
    }
    int64_t count = 0;
    GX_TRY(GX_CUDNN(error, cudnnBackendGetAttribute, heuristics, CUDNN_ATTR_ENGINEHEUR_RESULTS,
                    CUDNN_TYPE_BACKEND_DESCRIPTOR, room, &count, configurations));
    for (int64_t i = 0; i < count && i < room; i++) {
        uint32_t before = job->pool->owned.count;
        GX_TRY(try_configuration(job, configurations[i], error));
        if (job->plan->descriptor) {
            break;
        }
        gx_descriptors_keep(job->pool, before);
    }
    return GX_OK;
}

static gx_status try_mode(const search *job, cudnnBackendHeurMode_t mode, gx_error **error)
{
    const gx_attribute attributes[] = {
        {CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1,
         &job->graph->descriptor},
        {CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, 1, &mode},
        {0},
    };
    gx_descriptor heuristics;
    GX_TRY(gx_descriptors_add_empty(job->pool, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR, &heuristics,
                                    error));
    cudnnStatus_t status = gx_descriptor_finish(heuristics, attributes);
    if (gx_cudnn_is_unsupported(status)) {
        return GX_OK;
    }
    GX_TRY(gx_cudnn_check(status, "cuDNN's heuristics", error));
    return try_results(job, heuristics, error);
}

gx_status gx_cudnn_choose_plan(const gx_backend_device *device, gx_descriptors *pool,
                               const gx_cudnn_graph *graph, gx_cudnn_plan *plan, gx_error **error)
{
    static const cudnnBackendHeurMode_t modes[] = {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK};
    const search job = {device, pool, graph, plan};
    *plan = (gx_cudnn_plan){0};
    size_t count = graph->is_optional ? 1 : GX_COUNT_OF(modes);
    for (size_t i = 0; i < count && !plan->descriptor; i++) {
        GX_TRY(try_mode(&job, modes[i], error));
    }
    return GX_OK;
}
