/* Shorthand for the tests of the double. Each helper asserts that its calls succeed. */
#ifndef GX_CUDA_DOUBLE_TESTS_HELPERS_H
#define GX_CUDA_DOUBLE_TESTS_HELPERS_H

#include "cuda_double.h"
#include "support/test.h"

#include <cuda_runtime_api.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Success is 0 in the runtime, cuBLAS, cuDNN and NVRTC alike. */
#define assert_success(call) ck_assert_int_eq(call, 0)

#define assert_complains(call, status, words)                                                      \
    do {                                                                                           \
        ck_assert_int_eq(call, status);                                                            \
        assert_contains(gx_double_last_complaint(), words);                                        \
    } while (0)

void reset_double(uint64_t seed);

uint64_t random_bits(void);

/* From -1 to 1. */
void fill_random(float *values, size_t count);

/* These belong to the current device. */
cudaStream_t new_stream(void);
cudaEvent_t new_event(void);
void *new_device_memory(size_t bytes);
void *new_pinned_memory(size_t bytes);

/* Makes `stream` wait for what `awaited`, a stream of `device`, holds by now. */
void make_wait(cudaStream_t stream, cudaStream_t awaited, int device);

void begin_capture(cudaStream_t stream);
cudaGraphExec_t end_capture(cudaStream_t stream);

/* Both finish all the work of the current device. */
void *upload(const void *data, size_t bytes);
void download(void *data, const void *device_data, size_t bytes);

/* Compiles with the real NVRTC to a cubin for "sm_..." or to PTX for "compute_...". The caller
 * frees the image. */
char *compile_image(const char *source, const char *architecture, size_t *bytes);

/* The kernel named `k` in `source`, built for sm_80. */
cudaKernel_t compile_kernel(const char *source);

cudaError_t launch(cudaKernel_t kernel, unsigned blocks, unsigned threads, void **arguments,
                   cudaStream_t stream);

#endif
