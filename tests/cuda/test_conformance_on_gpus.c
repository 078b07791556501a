/* The conformance suite against the CUDA module, on real GPUs. Skipped where there are none. */
#include "base/numbers.h"
#include "cuda/module.h"
#include "cuda/paths.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_SKIPPED = 77
};

static struct {
    gx_gpu_facts items[GX_MAX_GPUS];
    uint32_t count;
} gpus;

static uint32_t every_gpu(gx_device_setup *setups)
{
    assert_ok(cuda_module()->list_gpus(gpus.items, &gpus.count, &test_error));
    uint32_t count = (uint32_t)gx_min(gpus.count, CONFORMANCE_MAX_DEVICES);
    for (uint32_t i = 0; i < count; i++) {
        setups[i] = (gx_device_setup){
            .cuda_index = (int)i,
            .workspace_bytes = AMPLE_WORKSPACE_BYTES,
            .cache_directory = gpu_kernel_cache(),
        };
    }
    return count;
}

static int look_for_gpus(void)
{
    gx_status status = cuda_module()->list_gpus(gpus.items, &gpus.count, &test_error);
    if (gpus.count > 0) {
        return EXIT_SUCCESS;
    }
    fprintf(stderr, "skipped: %s\n",
            status == GX_OK ? "the driver shows no GPU" : gx_error_message(test_error));
    return EXIT_SKIPPED;
}

/* Looks from a child, because CUDA is unusable in forks of a process that has started it. */
static void exit_without_gpus(void)
{
    pid_t child = fork();
    if (child == 0) {
        _exit(look_for_gpus());
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) != child || !WIFEXITED(status)) {
        exit(EXIT_FAILURE);
    }
    if (WEXITSTATUS(status) != EXIT_SUCCESS) {
        exit(WEXITSTATUS(status));
    }
}

void add_tests(TCase *tests)
{
    static const conformance_target target = {GX_DEVICE_GPU, cuda_backend, every_gpu,
                                              .devices_differ = true, .thorough = true};
    cuda_module();
    exit_without_gpus();
    add_conformance_and_paths(tests, &target);
}
