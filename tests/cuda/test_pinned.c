/* Pinned memory is asked for under the memory policy of the GPU's NUMA node, which the double gives
 * as 0. This program stands between the module and the double to see that. */
#include "cuda/on_double.h"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <linux/mempolicy.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef struct {
    int mode; /* -1 where a container forbids asking */
    unsigned long nodes[16];
} policy;

static policy while_allocating;

static policy read_policy(void)
{
    policy found = {-1};
    syscall(SYS_get_mempolicy, &found.mode, found.nodes, 8 * sizeof found.nodes, NULL, 0UL);
    return found;
}

__attribute__((visibility("default"))) cudaError_t cudaHostAlloc(void **pHost, size_t size,
                                                                 unsigned int flags)
{
    cudaError_t (*next)(void **, size_t, unsigned int);
    *(void **)&next = dlsym(RTLD_NEXT, "cudaHostAlloc");
    while_allocating = read_policy();
    return next(pHost, size, flags);
}

static void pin_some_memory(void)
{
    test_rig rig = rig_open(&double_target);
    void *memory;
    assert_ok(rig.backend->streams->allocate_pinned(rig.devices[1], 4096, &memory, &test_error));
    rig.backend->streams->release_pinned(rig.devices[1], memory);
    rig_close(&rig);
}

START_TEST(the_gpus_node_is_preferred_for_that_call_alone)
{
    pin_some_memory();
    ck_assert_int_eq(while_allocating.mode, MPOL_PREFERRED);
    ck_assert_uint_eq(while_allocating.nodes[0], 1);
    ck_assert_int_eq(read_policy().mode, MPOL_DEFAULT);
}
END_TEST

START_TEST(the_users_own_policy_stays)
{
    ck_assert_int_eq(syscall(SYS_set_mempolicy, MPOL_INTERLEAVE, &(unsigned long){1}, 2UL), 0);
    pin_some_memory();
    ck_assert_int_eq(while_allocating.mode, MPOL_INTERLEAVE);
    ck_assert_int_eq(read_policy().mode, MPOL_INTERLEAVE);
}
END_TEST

void add_tests(TCase *tests)
{
    enum {
        SKIPPED = 77
    };
    cuda_module();
    if (read_policy().mode != MPOL_DEFAULT) {
        puts("this process may not choose its memory policy");
        exit(SKIPPED);
    }
    tcase_add_test(tests, the_gpus_node_is_preferred_for_that_call_alone);
    tcase_add_test(tests, the_users_own_policy_stays);
}
