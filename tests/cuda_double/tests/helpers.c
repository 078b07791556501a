/* Shorthand for the tests of the double. */
#include "helpers.h"

#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((constructor)) static void leave_cleaning_up_to_the_exit(void)
{
    gx_double_allow_leaks();
}

void reset_double(uint64_t seed)
{
    gx_double_config config = gx_double_defaults();
    config.seed = seed;
    gx_double_reset(&config);
}

uint64_t random_bits(void)
{
    static uint64_t state = 88172645463325252U;
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    return state;
}

void fill_random(float *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        values[i] = (float)(random_bits() >> 40) * 0x1p-23F - 1;
    }
}

cudaStream_t new_stream(void)
{
    cudaStream_t stream = NULL;
    assert_success(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

cudaEvent_t new_event(void)
{
    cudaEvent_t event = NULL;
    assert_success(cudaEventCreateWithFlags(&event, cudaEventDefault));
    return event;
}

void *new_device_memory(size_t bytes)
{
    void *memory = NULL;
    assert_success(cudaMalloc(&memory, bytes));
    return memory;
}

void *new_pinned_memory(size_t bytes)
{
    void *memory = NULL;
    assert_success(cudaHostAlloc(&memory, bytes, cudaHostAllocPortable));
    return memory;
}

void make_wait(cudaStream_t stream, cudaStream_t awaited, int device)
{
    int current = 0;
    assert_success(cudaGetDevice(&current));
    assert_success(cudaSetDevice(device));
    cudaEvent_t event = new_event();
    assert_success(cudaEventRecord(event, awaited));
    assert_success(cudaStreamWaitEvent(stream, event, cudaEventWaitDefault));
    assert_success(cudaEventDestroy(event));
    assert_success(cudaSetDevice(current));
}

void begin_capture(cudaStream_t stream)
{
    assert_success(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
}

cudaGraphExec_t end_capture(cudaStream_t stream)
{
    cudaGraph_t graph = NULL;
    cudaGraphExec_t executable = NULL;
    assert_success(cudaStreamEndCapture(stream, &graph));
    assert_success(cudaGraphInstantiate(&executable, graph, 0));
    assert_success(cudaGraphDestroy(graph));
    return executable;
}

void *upload(const void *data, size_t bytes)
{
    void *memory = new_device_memory(bytes);
    assert_success(cudaMemcpyAsync(memory, data, bytes, cudaMemcpyHostToDevice, NULL));
    assert_success(cudaDeviceSynchronize());
    return memory;
}

void download(void *data, const void *device_data, size_t bytes)
{
    assert_success(cudaDeviceSynchronize());
    assert_success(cudaMemcpyAsync(data, device_data, bytes, cudaMemcpyDeviceToHost, NULL));
}

static void assert_compiles(nvrtcProgram program, const char *architecture)
{
    char option[32];
    snprintf(option, sizeof option, "-arch=%s", architecture);
    if (nvrtcCompileProgram(program, 1, (const char *[]){option}) != NVRTC_SUCCESS) {
        static char log[1 << 16];
        size_t bytes = 0;
        if (nvrtcGetProgramLogSize(program, &bytes) == NVRTC_SUCCESS && bytes <= sizeof log) {
            nvrtcGetProgramLog(program, log);
        }
        ck_abort_msg("%.1500s", log);
    }
}

char *compile_image(const char *source, const char *architecture, size_t *bytes)
{
    nvrtcProgram program = NULL;
    assert_success(nvrtcCreateProgram(&program, source, "test.cu", 0, NULL, NULL));
    assert_compiles(program, architecture);
    bool is_cubin = strncmp(architecture, "sm_", 3) == 0;
    assert_success((is_cubin ? nvrtcGetCUBINSize : nvrtcGetPTXSize)(program, bytes));
    char *image = malloc(*bytes);
    ck_assert_ptr_nonnull(image);
    assert_success((is_cubin ? nvrtcGetCUBIN : nvrtcGetPTX)(program, image));
    assert_success(nvrtcDestroyProgram(&program));
    return image;
}

cudaKernel_t compile_kernel(const char *source)
{
    size_t bytes = 0;
    char *image = compile_image(source, "sm_80", &bytes);
    cudaLibrary_t library = NULL;
    cudaKernel_t kernel = NULL;
    cudaError_t status = cudaLibraryLoadData(&library, image, NULL, NULL, 0, NULL, NULL, 0);
    free(image);
    assert_success(status);
    assert_success(cudaLibraryGetKernel(&kernel, library, "k"));
    return kernel;
}

cudaError_t launch(cudaKernel_t kernel, unsigned blocks, unsigned threads, void **arguments,
                   cudaStream_t stream)
{
    return cudaLaunchKernel(kernel, (dim3){blocks, 1, 1}, (dim3){threads, 1, 1}, arguments, 0,
                            stream);
}
