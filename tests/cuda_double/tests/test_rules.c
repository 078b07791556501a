/* The runtime's rules for devices, memory, streams and errors, and the double's controls. */
#include "helpers.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>

static const char store_source[] = "extern \"C\" __global__ void k(int *p) { *p = 7; }";

START_TEST(the_environment_describes_the_devices)
{
    setenv("GX_DOUBLE_DEVICES", "3", 1);
    setenv("GX_DOUBLE_PEER", "0", 1);
    setenv("GX_DOUBLE_FAIL", "cudaSetDevice:2", 1);
    int value = 0;
    assert_success(cudaGetDeviceCount(&value));
    ck_assert_int_eq(value, 3);
    assert_success(cudaDeviceCanAccessPeer(&value, 0, 1));
    ck_assert_int_eq(value, 0);
    ck_assert_int_eq(cudaDeviceEnablePeerAccess(1, 0), cudaErrorPeerAccessUnsupported);
    assert_success(cudaDeviceGetAttribute(&value, cudaDevAttrComputeCapabilityMajor, 2));
    ck_assert_int_eq(value, 8);
    struct cudaDeviceProp properties;
    assert_success(cudaGetDeviceProperties(&properties, 2));
    ck_assert_str_eq(properties.name, "CUDA double 2");
    char address[16];
    assert_success(cudaDeviceGetPCIBusId(address, sizeof address, 2));
    ck_assert_str_eq(address, "0000:d2:00.0");
    ck_assert_int_eq(cudaSetDevice(3), cudaErrorInvalidDevice);
    ck_assert_int_eq(cudaSetDevice(2), cudaErrorUnknown);
    assert_success(cudaSetDevice(2));
}
END_TEST

START_TEST(a_missing_or_old_driver_or_no_device_is_reported)
{
    const int drivers[] = {0, CUDART_VERSION - 1000, CUDART_VERSION};
    gx_double_config config = gx_double_defaults();
    config.driver_version = drivers[_i];
    config.device_count = 0;
    gx_double_reset(&config);
    int value = -1;
    ck_assert_int_eq(cudaGetDeviceCount(&value),
                     _i < 2 ? cudaErrorInsufficientDriver : cudaErrorNoDevice);
    ck_assert_int_eq(value, -1);
    assert_success(cudaDriverGetVersion(&value));
    ck_assert_int_eq(value, drivers[_i]);
}
END_TEST

START_TEST(the_host_cannot_read_device_memory)
{
    volatile int *memory = new_device_memory(sizeof *memory);
    signal(SIGSEGV, SIG_DFL); /* in place of a sanitizer's handler */
    ck_assert_int_eq(*memory, 0);
}
END_TEST

START_TEST(fresh_memory_is_poison_and_runs_out)
{
    size_t count = (size_t)1 << 28;
    float *memory = new_device_memory(count * sizeof *memory);
    float last = 0;
    download(&last, memory + count - 1, sizeof last);
    ck_assert(isnan(last));
    assert_contains(gx_double_last_complaint(), "which nothing has written");
    size_t left = 0;
    size_t total = 0;
    assert_success(cudaMemGetInfo(&left, &total));
    ck_assert_uint_eq(total - left, count * sizeof *memory);
    void *more = NULL;
    ck_assert_int_eq(cudaMalloc(&more, left + 1), cudaErrorMemoryAllocation);
    ck_assert_int_eq(cudaGetLastError(), cudaErrorMemoryAllocation);
    assert_success(cudaGetLastError());
}
END_TEST

START_TEST(copies_are_checked)
{
    char host[16] = {0};
    char *first = new_device_memory(8);
    assert_success(cudaSetDevice(1));
    char *second = new_device_memory(8);
    const cudaError_t invalid = cudaErrorInvalidValue;
    assert_complains(cudaMemcpyAsync(first + 1, host, 8, cudaMemcpyDefault, NULL), invalid,
                     "overrun");
    assert_complains(cudaMemcpyAsync(first, host, 8, cudaMemcpyDeviceToHost, NULL), invalid,
                     "kind");
    assert_complains(cudaMemcpyAsync(first, first + 2, 4, cudaMemcpyDefault, NULL), invalid,
                     "overlap");
    assert_complains(cudaMemcpyPeerAsync(first, 1, second, 0, 8, NULL), invalid, "pointers say");
    assert_complains(cudaMemsetAsync(first, 0, 8, NULL), invalid, "no peer access");
    assert_complains(cudaFree(first + 1), invalid, "not a live device allocation");
    ck_assert_int_eq(gx_double_get_counters().complaints, 6);
}
END_TEST

START_TEST(copies_are_counted_by_route)
{
    int *pinned = new_pinned_memory(sizeof *pinned);
    int *first = upload(&(int){42}, sizeof(int));
    assert_success(cudaSetDevice(1));
    int *second = new_device_memory(sizeof *second);
    assert_success(cudaMemcpyPeerAsync(second, 1, first, 0, sizeof(int), NULL));
    assert_success(cudaDeviceEnablePeerAccess(0, 0));
    ck_assert_int_eq(cudaDeviceEnablePeerAccess(0, 0), cudaErrorPeerAccessAlreadyEnabled);
    assert_success(cudaMemcpyPeerAsync(first, 0, second, 1, sizeof(int), NULL));
    assert_success(cudaMemcpyAsync(pinned, second, sizeof(int), cudaMemcpyDefault, NULL));
    assert_success(cudaStreamSynchronize(NULL));
    ck_assert_int_eq(*pinned, 42);
    gx_double_counters counters = gx_double_get_counters();
    ck_assert(counters.staged_copies == 1 && counters.peer_copies == 1);
    ck_assert(counters.uploads == 1 && counters.downloads == 1 && counters.pageable_copies == 1);
}
END_TEST

START_TEST(streams_and_events_belong_to_a_device)
{
    cudaKernel_t kernel = compile_kernel(store_source);
    void *memory = new_device_memory(sizeof(int));
    cudaStream_t stream = new_stream();
    cudaEvent_t here = new_event();
    assert_success(cudaSetDevice(1));
    cudaEvent_t there = new_event();
    const cudaError_t invalid = cudaErrorInvalidResourceHandle;
    assert_complains(launch(kernel, 1, 1, (void *[]){&memory}, stream), invalid, "is current");
    assert_complains(cudaEventRecord(there, stream), invalid, "event of device 1");
    assert_success(cudaEventRecord(here, stream));
    assert_success(cudaEventRecord(there, NULL));
    assert_success(cudaStreamWaitEvent(stream, there, 0));
    assert_success(cudaStreamSynchronize(stream));
    float ms = 0;
    assert_complains(cudaEventElapsedTime(&ms, here, there), invalid, "devices 0 and 1");
    assert_success(cudaStreamDestroy(stream));
    assert_complains(cudaStreamSynchronize(stream), invalid, "not a live stream");
}
END_TEST

START_TEST(a_launch_needs_a_legal_shape)
{
    cudaKernel_t kernel = compile_kernel(store_source);
    void *memory = new_device_memory(sizeof(int));
    void *arguments[] = {&memory};
    const cudaError_t invalid = cudaErrorInvalidConfiguration;
    ck_assert_int_eq(launch(kernel, 0, 1, arguments, NULL), invalid);
    ck_assert_int_eq(launch(kernel, 1, 1025, arguments, NULL), invalid);
    assert_complains(
        cudaLaunchKernel(kernel, (dim3){1, 65536, 1}, (dim3){1, 1, 1}, arguments, 0, NULL), invalid,
        "too large");
}
END_TEST

START_TEST(a_kernel_reaches_only_the_peers_that_its_device_enabled)
{
    cudaKernel_t kernel = compile_kernel(store_source);
    void *first = new_device_memory(sizeof(int));
    assert_success(cudaSetDevice(1));
    void *second = new_device_memory(sizeof(int));
    assert_success(cudaDeviceEnablePeerAccess(0, 0));
    assert_success(launch(kernel, 1, 1, (void *[]){&first}, NULL));
    assert_success(cudaDeviceSynchronize());
    ck_assert_int_eq(gx_double_get_counters().kernel_launches[1], 1);
    assert_success(cudaSetDevice(0));
    assert_success(launch(kernel, 1, 1, (void *[]){&second}, NULL));
    assert_complains(cudaDeviceSynchronize(), cudaErrorIllegalAddress, "out of this device");
}
END_TEST

START_TEST(an_asynchronous_failure_sticks_and_objects_can_still_be_released)
{
    cudaStream_t stream = new_stream();
    cudaEvent_t event = new_event();
    void *pinned = new_pinned_memory(4);
    void *memory = new_device_memory(4);
    ck_assert_int_eq(gx_double_get_live().total, 4);
    gx_double_fail("copy", 2);
    assert_success(cudaMemcpyAsync(memory, pinned, 4, cudaMemcpyDefault, stream));
    assert_success(cudaStreamSynchronize(stream));
    assert_success(cudaMemcpyAsync(memory, pinned, 4, cudaMemcpyDefault, stream));
    assert_success(cudaEventRecord(event, stream));
    const cudaError_t failure = cudaErrorLaunchFailure;
    ck_assert_int_eq(cudaEventSynchronize(event), failure);
    ck_assert_int_eq(cudaGetLastError(), failure);
    ck_assert_int_eq(cudaGetLastError(), failure);
    ck_assert_int_eq(cudaStreamDestroy(stream), failure);
    ck_assert_int_eq(cudaEventDestroy(event), failure);
    ck_assert_int_eq(cudaFreeHost(pinned), failure);
    ck_assert_int_eq(cudaFree(memory), failure);
    ck_assert_int_eq(gx_double_get_live().total, 0);
    ck_assert_int_eq(gx_double_get_counters().injected_failures, 1);
    reset_double(1);
    assert_success(cudaDeviceSynchronize());
}
END_TEST

START_TEST(no_work_runs_after_a_failed_kernel)
{
    cudaKernel_t kernel = compile_kernel(store_source);
    int *results = new_pinned_memory(3 * sizeof *results);
    gx_double_fail("kernel", 2);
    for (int *result = results; result < results + 3; result++) {
        *result = 0;
        assert_success(launch(kernel, 1, 1, (void *[]){&result}, NULL));
    }
    ck_assert_int_eq(cudaDeviceSynchronize(), cudaErrorLaunchFailure);
    ck_assert(results[0] == 7 && results[1] == 0 && results[2] == 0);
}
END_TEST

START_TEST(any_call_can_be_made_to_fail)
{
    void *memory = NULL;
    gx_double_fail("any", 2);
    assert_success(cudaSetDevice(1));
    ck_assert_int_eq(cudaMalloc(&memory, 4), cudaErrorMemoryAllocation);
    assert_success(cudaMalloc(&memory, 4));
    gx_double_fail("cudaFree", 1);
    gx_double_fail(NULL, 0);
    assert_success(cudaFree(memory));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_environment_describes_the_devices);
    tcase_add_loop_test(tests, a_missing_or_old_driver_or_no_device_is_reported, 0, 3);
    tcase_add_test_raise_signal(tests, the_host_cannot_read_device_memory, SIGSEGV);
    tcase_add_test(tests, fresh_memory_is_poison_and_runs_out);
    tcase_add_test(tests, copies_are_checked);
    tcase_add_test(tests, copies_are_counted_by_route);
    tcase_add_test(tests, streams_and_events_belong_to_a_device);
    tcase_add_test(tests, a_launch_needs_a_legal_shape);
    tcase_add_test(tests, a_kernel_reaches_only_the_peers_that_its_device_enabled);
    tcase_add_test(tests, an_asynchronous_failure_sticks_and_objects_can_still_be_released);
    tcase_add_test(tests, no_work_runs_after_a_failed_kernel);
    tcase_add_test(tests, any_call_can_be_made_to_fail);
}
