/* The program in which bugs are seeded. Each changes one line, which names it. */
#include "seeded_program.h"
#include "convolutions.h"

#include <cublas_v2.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    CHANNELS = 8,
    PIXELS = 16,
    UNITS = 12,
    FEATURES = CHANNELS * PIXELS,
    RESULTS = CHANNELS * UNITS,
    NEIGHBOUR = 32,
    THREADS = 128
};

#define TRY(call)                                                                                  \
    do {                                                                                           \
        int tried = (int)(call);                                                                   \
        if (tried != 0) {                                                                          \
            return tried;                                                                          \
        }                                                                                          \
    } while (0)

static const problem convolution = {2,      {1, 8, 4, 4}, {8, 8, 3, 3}, {1, 8, 4, 4},
                                    {1, 1}, {1, 1},       {1, 1},       {1, 1}};

static bug seeded;
static float input[FEATURES], filter[CHANNELS * CHANNELS * 9], matrix[PIXELS * UNITS];
static cudnnHandle_t cudnn;
static descriptor plan;
static int planning_status;
static cudaKernel_t kernel;

typedef struct holdings {
    float *pinned_input, *pinned_result;
    float *input, *filter, *matrix, *features, *product, *workspace; /* on device 0 */
    float *arrived, *result;                                         /* on device 1 */
    cudaStream_t first, link, second;
    cudaEvent_t multiplied, sent;
    cublasHandle_t cublas;
} holdings;

static cudaKernel_t compile_sum_of_neighbours(void)
{
    char source[512];
    snprintf(source, sizeof source,
             "extern \"C\" __global__ void k(const float *in, float *out, long long count) {"
             "  __shared__ float s[128]; int t = threadIdx.x;"
             "  s[t] = t < count ? in[t] : 0; %s"
             "  if (t %s count) out[t] = s[t] + s[(t + 32) %% 96]; }",
             seeded == MISSING_SYNCTHREADS ? "" : "__syncthreads();",
             seeded == OFF_BY_ONE ? "<=" : "<");
    return compile_kernel(source);
}

void prepare_program(bug mistake)
{
    seeded = mistake;
    reset_double(0);
    fill_random(input, COUNT_OF(input));
    fill_random(filter, COUNT_OF(filter));
    fill_random(matrix, COUNT_OF(matrix));
    kernel = compile_sum_of_neighbours();
    problem described = convolution;
    described.w[1] -= seeded == CHANNEL_MISMATCH;
    described.flips = seeded == FLIPPED_FILTER;
    assert_success(cudnnCreate(&cudnn));
    planning_status = (int)cudnnBackendFinalize(describe_operation(&described));
    plan = planning_status ? NULL : make_plan(cudnn, &described, seeded == TF32_LEFT_ON);
}

static holdings acquire(void)
{
    holdings held = {
        .pinned_input = memcpy(new_pinned_memory(sizeof input), input, sizeof input),
        .pinned_result = new_pinned_memory(RESULTS * sizeof(float)),
        .input = new_device_memory(sizeof input),
        .filter = upload(filter, sizeof filter),
        .matrix = new_device_memory(sizeof matrix),
        .features = new_device_memory(FEATURES * sizeof(float)),
        .product = new_device_memory(RESULTS * sizeof(float)),
        .workspace = new_workspace(plan),
        .first = new_stream(),
        .link = new_stream(),
        .multiplied = new_event(),
    };
    assert_success(cublasCreate(&held.cublas));
    assert_success(cudaSetDevice(seeded == EVENT_ON_WRONG_DEVICE ? 1 : 0));
    held.sent = new_event();
    assert_success(cudaSetDevice(1));
    held.arrived = new_device_memory(RESULTS * sizeof(float));
    held.result = new_device_memory(RESULTS * sizeof(float));
    held.second = new_stream();
    assert_success(cudaSetDevice(0));
    return held;
}

/* After a sticky error these fail, but still release. */
static void release(const holdings *held)
{
    cudaStream_t streams[] = {held->first, held->link, held->second};
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        cudaStreamSynchronize(streams[i]);
        cudaStreamDestroy(streams[i]);
    }
    float *memory[] = {held->input,   held->filter,    held->matrix,  held->features,
                       held->product, held->workspace, held->arrived, held->result};
    for (size_t i = 0; i < COUNT_OF(memory); i++) {
        cudaFree(memory[i]);
    }
    cudaFreeHost(held->pinned_input);
    cudaFreeHost(held->pinned_result);
    cudaEventDestroy(held->multiplied);
    cudaEventDestroy(held->sent);
    cublasDestroy(held->cublas);
}

static int load(const holdings *held)
{
    TRY(seeded == MEMCPY_BEFORE_NON_BLOCKING_STREAM
            ? cudaMemcpy(held->matrix, matrix, sizeof matrix, cudaMemcpyDefault)
            : cudaMemcpyAsync(held->matrix, matrix, sizeof matrix, cudaMemcpyDefault, held->first));
    TRY(cudaMemcpyAsync(held->input, held->pinned_input, sizeof input, cudaMemcpyDefault,
                        held->first));
    if (seeded == HOST_OVERWRITES_PINNED_SOURCE) {
        held->pinned_input[0] = 0;
    }
    return 0;
}

/* A row-major product is the column-major one of the operands in the other order. */
static int multiply(const holdings *held)
{
    const bool swaps = seeded != ROW_MAJOR_TAKEN_FOR_COLUMN_MAJOR;
    const int rows = swaps ? UNITS : CHANNELS;
    const float beta = seeded == BETA_1_ON_UNWRITTEN_OUTPUT ? 1 : 0;
    TRY(seeded == CUBLAS_STREAM_UNSET ? 0 : cublasSetStream(held->cublas, held->first));
    return (int)cublasGemmEx(held->cublas, CUBLAS_OP_N, CUBLAS_OP_N, rows, RESULTS / rows, PIXELS,
                             &(float){1}, swaps ? held->matrix : held->features, CUDA_R_32F, rows,
                             swaps ? held->features : held->matrix, CUDA_R_32F, PIXELS, &beta,
                             held->product, CUDA_R_32F, rows, CUBLAS_COMPUTE_32F,
                             CUBLAS_GEMM_DEFAULT);
}

/* Sends the product across, and then uses its buffer again. */
static int send(const holdings *held)
{
    const size_t bytes = RESULTS * sizeof(float);
    const bool waits_early = seeded == WAIT_BEFORE_RECORD;
    TRY(waits_early ? cudaStreamWaitEvent(held->link, held->multiplied, 0) : 0);
    TRY(cudaEventRecord(held->multiplied, held->first));
    TRY(waits_early ? 0 : cudaStreamWaitEvent(held->link, held->multiplied, 0));
    TRY(cudaMemcpyPeerAsync(held->arrived, 1, held->product, 0, bytes, held->link));
    TRY(cudaEventRecord(held->sent, held->link));
    TRY(seeded == BUFFER_REUSED_DURING_ITS_COPY ? 0
                                                : cudaStreamWaitEvent(held->first, held->sent, 0));
    return (int)cudaMemsetAsync(held->product, 0, bytes, held->first);
}

static int add_neighbours(const holdings *held)
{
    /* CUDA copies eight bytes, so an int brings along whatever lies after it. */
    int narrow_count[] = {RESULTS, 1};
    long long count = RESULTS;
    const float *in = seeded == OTHER_DEVICES_POINTER ? held->features : held->arrived;
    float *out = held->result;
    void *arguments[] = {&in, &out, seeded == INT_FOR_LONG_LONG ? (void *)narrow_count : &count};
    TRY(seeded == NO_SET_DEVICE ? 0 : cudaSetDevice(1));
    TRY(seeded == MISSING_WAIT ? 0 : cudaStreamWaitEvent(held->second, held->sent, 0));
    return (int)launch(kernel, 1, THREADS, arguments, held->second);
}

static int compute(const holdings *held, float *results)
{
    const size_t bytes = RESULTS * sizeof(float);
    TRY(load(held));
    TRY(cudnnSetStream(cudnn, held->first));
    TRY(execute_in(held->workspace, cudnn, plan, held->input, held->filter, held->features));
    TRY(multiply(held));
    TRY(send(held));
    TRY(add_neighbours(held));
    TRY(cudaMemcpyAsync(held->pinned_result, held->result, bytes, cudaMemcpyDefault, held->second));
    TRY(cudaStreamSynchronize(seeded == HOST_WAITS_ON_WRONG_STREAM ? held->first : held->second));
    memcpy(results, seeded == HOST_READS_DEVICE_MEMORY ? held->result : held->pinned_result, bytes);
    return 0;
}

static double worst_error(const float *results)
{
    double products[RESULTS] = {0};
    for (int feature = 0; feature < FEATURES; feature++) {
        double value = convolve_one(&convolution, input, filter, feature);
        for (int unit = 0; unit < UNITS; unit++) {
            products[feature / PIXELS * UNITS + unit] +=
                value * matrix[feature % PIXELS * UNITS + unit];
        }
    }
    double worst = 0;
    for (int i = 0; i < RESULTS; i++) {
        double error = fabs(results[i] - products[i] - products[(i + NEIGHBOUR) % RESULTS]);
        worst = isnan(error) ? INFINITY : fmax(worst, error);
    }
    return worst;
}

outcome run_program(void)
{
    if (planning_status != 0) {
        return (outcome){planning_status};
    }
    float results[RESULTS];
    holdings held = acquire();
    int status = compute(&held, results);
    release(&held);
    return (outcome){status, status == 0 ? worst_error(results) : 0};
}
