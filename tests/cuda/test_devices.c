/* The CUDA module on the double: finding, opening and connecting GPUs, and failing cleanly. */
#include "cuda/on_double.h"

#include <cuda_runtime_api.h>
#include <stdio.h>

static const kernel_case relu = {"relu", "[37] -> [37]"};

static struct {
    gx_gpu_facts items[GX_MAX_GPUS];
    uint32_t count;
} gpus;

static gx_status list_gpus(void)
{
    return cuda_module()->list_gpus(gpus.items, &gpus.count, &test_error);
}

static gx_status open_and_close(int index)
{
    gx_backend_device *device = NULL;
    gx_status status =
        cuda_backend()->open(&(gx_device_setup){.cuda_index = index}, &device, &test_error);
    cuda_backend()->close(device);
    return status;
}

START_TEST(lists_each_gpu_with_its_peers)
{
    gx_double_config config = gx_double_defaults();
    config.device_count = 3;
    config.architecture[1] = 89;
    config.architecture[2] = 120;
    gx_double_reset(&config);
    ck_assert_int_eq(cuda_module()->abi, GX_CUDA_MODULE_ABI);
    assert_ok(list_gpus());
    ck_assert_uint_eq(gpus.count, 3);
    const gx_gpu_facts *gpu = &gpus.items[1];
    ck_assert_str_eq(gpu->name, "CUDA double 1");
    ck_assert_str_eq(gpu->pci, "0000:d1:00.0");
    ck_assert_int_eq(gpu->memory_bytes, INT64_C(40) << 30);
    ck_assert(gpu->compute_major == 8 && gpu->compute_minor == 9);
    ck_assert(gpu->multiprocessors == 108 && gpu->copy_engines == 3);
    ck_assert(gpu->clock_khz == 1410000 && gpu->memory_clock_khz == 1215000);
    ck_assert_int_eq(gpu->memory_bus_bits, 5120);
    ck_assert_uint_eq(gpu->peers, 1 << 0 | 1 << 2);
}
END_TEST

START_TEST(a_driver_without_gpus_is_not_an_error)
{
    gx_double_config config = gx_double_defaults();
    config.device_count = 0;
    gx_double_reset(&config);
    gpus.count = 1;
    assert_ok(list_gpus());
    ck_assert_uint_eq(gpus.count, 0);
    assert_fails(open_and_close(0), GX_FAILED, "no CUDA device 0: the driver shows 0");
}
END_TEST

START_TEST(tells_a_missing_driver_from_an_old_one)
{
    gx_double_config config = gx_double_defaults();
    config.driver_version = 0;
    gx_double_reset(&config);
    assert_fails(list_gpus(), GX_FAILED, "no NVIDIA driver");
    assert_fails(open_and_close(0), GX_FAILED, "no NVIDIA driver");

    char expected[100];
    snprintf(expected, sizeof expected,
             "too old: it supports CUDA 11.4, and this build uses CUDA %d.", CUDART_VERSION / 1000);
    config.driver_version = 11040;
    gx_double_reset(&config);
    assert_fails(list_gpus(), GX_FAILED, expected);
}
END_TEST

START_TEST(refuses_a_gpu_that_is_too_old_for_the_toolkit)
{
    gx_double_config config = gx_double_defaults();
    config.architecture[1] = 35;
    gx_double_reset(&config);
    assert_ok(open_and_close(0));
    assert_fails(open_and_close(1), GX_FAILED,
                 "too old for this build: it has compute capability 3.5");
    ck_assert_int_eq(gx_double_get_live().total, 0);
}
END_TEST

/* The double refuses a cubin of another generation, and NVRTC has none for the second GPU. */
START_TEST(unlike_gpus_each_get_code_that_they_can_run)
{
    gx_double_config config = gx_double_defaults();
    config.architecture[0] = 75;
    config.architecture[1] = 990;
    gx_double_reset(&config);
    conformance_target both = double_target;
    both.devices_differ = true;
    case_check(&both, &(kernel_case){"softmax", "[5 37] -> [5 37]", AXIS(1)}, 0);
}
END_TEST

static bool connect_rig(const test_rig *rig)
{
    bool connected;
    assert_ok(
        rig->backend->streams->connect(rig->devices[0], rig->devices[1], &connected, &test_error));
    return connected;
}

static void copy_both_ways(const test_rig *rig)
{
    guarded_buffer buffers[] = {rig_allocate(rig, 0, 4), rig_allocate(rig, 1, 4)};
    for (int from = 0; from < 2; from++) {
        const guarded_buffer *to = &buffers[1 - from];
        gx_copy copy = {to->device, to->data, buffers[from].device, buffers[from].data, 4};
        assert_ok(rig->backend->copy(rig->streams[from], &copy, &test_error));
        assert_ok(rig->backend->streams->finish_stream(rig->streams[from], &test_error));
    }
    rig_release(rig, &buffers[0]);
    rig_release(rig, &buffers[1]);
}

START_TEST(connecting_makes_copies_direct)
{
    test_rig rig = rig_open(&double_target);
    copy_both_ways(&rig);
    ck_assert_int_eq(gx_double_get_counters().staged_copies, 2);
    ck_assert(connect_rig(&rig));
    for (int device = 0; device < 2; device++) {
        ck_assert_int_eq(cudaSetDevice(device), cudaSuccess);
        ck_assert_int_eq(cudaDeviceEnablePeerAccess(1 - device, 0),
                         cudaErrorPeerAccessAlreadyEnabled);
    }
    ck_assert(connect_rig(&rig));
    ck_assert_int_eq(cudaGetLastError(), cudaSuccess);
    copy_both_ways(&rig);
    ck_assert_int_eq(gx_double_get_counters().peer_copies, 2);
    rig_close(&rig);
}
END_TEST

/* Run 0 has no peer access on offer. Runs 1 and 2 are refused it in one direction. */
START_TEST(a_refused_connection_leaves_copies_staged)
{
    gx_double_config config = gx_double_defaults();
    config.peer_access = _i > 0;
    gx_double_reset(&config);
    test_rig rig = rig_open(&double_target);
    gx_double_fail(_i > 0 ? "cudaDeviceEnablePeerAccess" : NULL, _i);
    ck_assert(!connect_rig(&rig));
    copy_both_ways(&rig);
    ck_assert_int_eq(gx_double_get_counters().staged_copies, 2);
    rig_close(&rig);
}
END_TEST

START_TEST(running_out_of_memory_says_how_much_is_free)
{
    gx_double_config config = gx_double_defaults();
    config.memory_bytes = 1 << 20;
    gx_double_reset(&config);
    test_rig rig = rig_open(&double_target);
    void *memory;
    assert_fails(rig.backend->allocate(rig.devices[0], 3 << 20, &memory, &test_error), GX_FAILED,
                 "out of memory on the GPU: cannot allocate 3.00 MiB, with 1.00 MiB of 1.00 MiB");
    ck_assert_int_eq(cudaGetLastError(), cudaSuccess);
    ck_assert(matches_reference(&rig, &relu));
    rig_close(&rig);
}
END_TEST

/* All that a small session holds. */
typedef struct {
    gx_backend_device *device;
    gx_stream *stream;
    gx_event *event;
    void *memory;
    void *pinned;
    gx_kernel *kernel;
} holdings;

static gx_status use_everything(const gx_kernel_request *request, holdings *held)
{
    const size_t half_bytes = 1024;
    const gx_backend *backend = cuda_backend();
    const gx_stream_api *api = backend->streams;
    GX_TRY(backend->open(&double_setup, &held->device, &test_error));
    GX_TRY(api->create_stream(held->device, &held->stream, &test_error));
    GX_TRY(api->create_event(held->device, false, &held->event, &test_error));
    GX_TRY(api->allocate_pinned(held->device, half_bytes, &held->pinned, &test_error));
    GX_TRY(backend->allocate(held->device, 2 * half_bytes, &held->memory, &test_error));
    GX_TRY(backend->write(held->device, held->memory, held->pinned, half_bytes, &test_error));
    GX_TRY(backend->prepare(held->device, request, &held->kernel, &test_error));
    const void *inputs[] = {held->memory, held->memory, held->memory};
    void *output = (char *)held->memory + half_bytes;
    GX_TRY(backend->launch(held->kernel, held->stream, inputs, output, &test_error));
    GX_TRY(api->record(held->stream, held->event, &test_error));
    return api->finish_stream(held->stream, &test_error);
}

static gx_status run_and_clean_up(const gx_kernel_request *request)
{
    const gx_backend *backend = cuda_backend();
    holdings held = {0};
    gx_status status = use_everything(request, &held);
    backend->streams->destroy_stream(held.stream);
    backend->streams->destroy_event(held.event);
    backend->destroy_kernel(held.kernel);
    backend->release(held.device, held.memory);
    backend->streams->release_pinned(held.device, held.pinned);
    backend->close(held.device);
    assert_double_is_clean();
    return status;
}

static const kernel_case with_libraries[] = {
    {"linear", "[2 3] [4 3] [4] -> [2 4]"},
    {"conv", "[1 2 4 4] [3 2 3 3] -> [1 3 4 4]", CONV(SQUARE(3, 1, 1), 1)},
};

START_TEST(whichever_call_fails_nothing_is_left_behind)
{
    const gx_double_config config = gx_double_defaults();
    test_rig host = rig_open(&reference_target);
    loaded_case loaded = case_load(&host, &with_libraries[_i]);
    long errors = 0;
    for (long call = 1;; call++) {
        gx_double_reset(&config);
        gx_double_fail("any", call);
        gx_status status = run_and_clean_up(&loaded.request);
        if (gx_double_get_counters().injected_failures == 0) {
            assert_ok(status);
            break;
        }
        ck_assert_int_eq(status != GX_OK, test_error != NULL);
        errors += status != GX_OK;
        test_forget_error();
    }
    ck_assert_int_gt(errors, 20);
    rig_close(&host);
}
END_TEST

START_TEST(a_kernel_that_faults_shows_when_its_stream_finishes)
{
    test_rig host = rig_open(&reference_target);
    loaded_case loaded = case_load(&host, &with_libraries[_i]);
    gx_double_fail("kernel", 1);
    assert_fails(run_and_clean_up(&loaded.request), GX_FAILED, "cudaStreamSynchronize: ");
    rig_close(&host);
}
END_TEST

START_TEST(a_device_that_is_left_open_fails_the_program)
{
    gx_backend_device *device;
    assert_ok(cuda_backend()->open(&double_setup, &device, &test_error));
}
END_TEST

void add_tests(TCase *tests)
{
    cuda_module();
    tcase_add_test(tests, lists_each_gpu_with_its_peers);
    tcase_add_test(tests, a_driver_without_gpus_is_not_an_error);
    tcase_add_test(tests, tells_a_missing_driver_from_an_old_one);
    tcase_add_test(tests, refuses_a_gpu_that_is_too_old_for_the_toolkit);
    tcase_add_test(tests, unlike_gpus_each_get_code_that_they_can_run);
    tcase_add_test(tests, connecting_makes_copies_direct);
    tcase_add_loop_test(tests, a_refused_connection_leaves_copies_staged, 0, 3);
    tcase_add_exit_test(tests, a_device_that_is_left_open_fails_the_program, GX_DOUBLE_EXIT_STATUS);
    tcase_add_test(tests, running_out_of_memory_says_how_much_is_free);
    tcase_add_loop_test(tests, whichever_call_fails_nothing_is_left_behind, 0,
                        GX_COUNT_OF(with_libraries));
    tcase_add_loop_test(tests, a_kernel_that_faults_shows_when_its_stream_finishes, 0,
                        GX_COUNT_OF(with_libraries));
}
