/* Links between devices that are absent, one-way, refused or corrupting, and registered memory. */
#include "helpers.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_BYTES = 64,
    SENT = 1,
    STALE = 2
};

static int offers(int device, int peer)
{
    int answer = -1;
    assert_success(cudaDeviceCanAccessPeer(&answer, device, peer));
    return answer;
}

static cudaError_t enable(int device, int peer)
{
    assert_success(cudaSetDevice(device));
    return cudaDeviceEnablePeerAccess(peer, 0);
}

static char *filled(int device, int value)
{
    char bytes[MOST_BYTES];
    assert_success(cudaSetDevice(device));
    return upload(memset(bytes, value, sizeof bytes), sizeof bytes);
}

/* The last byte that arrives. */
static int send(int from, int to, size_t bytes, bool names_devices)
{
    char *source = filled(from, SENT);
    char *target = filled(to, STALE);
    assert_success(names_devices ? cudaMemcpyPeerAsync(target, to, source, from, bytes, NULL)
                                 : cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, NULL));
    char last = -1;
    download(&last, target + bytes - 1, 1);
    return last;
}

START_TEST(access_may_be_absent_one_way_or_refused)
{
    setenv("GX_DOUBLE_DEVICES", "3", 1);
    setenv("GX_DOUBLE_LINKS", "*-*=none,0-1=good,2-1=refused", 1);
    ck_assert(offers(0, 1) && !offers(1, 0) && offers(2, 1) && !offers(0, 2) && !offers(0, 0));
    ck_assert_int_eq(enable(1, 0), cudaErrorPeerAccessUnsupported);
    ck_assert_int_eq(enable(2, 1), cudaErrorTooManyPeers);
    ck_assert_int_eq(cudaDeviceDisablePeerAccess(1), cudaErrorPeerAccessNotEnabled);
    assert_success(enable(0, 1));
    ck_assert(send(0, 1, 8, true) == SENT && send(0, 2, 8, true) == SENT);
    ck_assert_int_eq(gx_double_get_counters().peer_copies, 1);
    assert_complains(cudaMemcpyAsync(filled(2, 0), filled(0, 0), 1, cudaMemcpyDefault, NULL),
                     cudaErrorInvalidValue, "without peer access");
}
END_TEST

START_TEST(only_direct_copies_of_the_chosen_pair_and_size_are_corrupted)
{
    const bool names_devices = _i;
    setenv("GX_DOUBLE_DEVICES", "3", 1);
    setenv("GX_DOUBLE_LINKS", "0-1=zeros,0-2=stale@16", 1);
    ck_assert_int_eq(send(0, 1, 1, names_devices), SENT);
    assert_success(enable(0, 1));
    assert_success(enable(0, 2));
    ck_assert_int_eq(send(0, 1, 1, names_devices), 0);
    ck_assert_int_eq(send(1, 0, 1, names_devices), SENT);
    ck_assert_int_eq(send(0, 2, 16, names_devices), SENT);
    ck_assert_int_eq(send(0, 2, 17, names_devices), STALE);
    assert_success(cudaSetDevice(0));
    assert_success(cudaDeviceDisablePeerAccess(2));
    ck_assert_int_eq(send(0, 2, 17, names_devices), SENT);
    ck_assert_int_eq(gx_double_get_counters().corrupted_copies, 2);
}
END_TEST

START_TEST(a_link_stays_with_its_cards)
{
    gx_double_config config = gx_double_defaults();
    config.reversed = true;
    config.links[0][1].kind = GX_DOUBLE_LINK_NONE;
    gx_double_reset(&config);
    ck_assert(offers(0, 1) && !offers(1, 0));
}
END_TEST

START_TEST(registered_memory_is_pinned)
{
    static char host[2][16] = {{7}};
    char *memory = new_device_memory(1);
    assert_success(cudaHostRegister(host, sizeof host, cudaHostRegisterPortable));
    assert_complains(cudaHostRegister(host[1], 1, 0), cudaErrorHostMemoryAlreadyRegistered,
                     "already");
    assert_success(cudaMemcpyAsync(memory, host[0], 1, cudaMemcpyDefault, NULL));
    assert_success(cudaMemcpyAsync(host[1], memory, 1, cudaMemcpyDefault, NULL));
    assert_success(cudaStreamSynchronize(NULL));
    ck_assert_int_eq(host[1][0], 7);
    ck_assert_int_eq(gx_double_get_counters().pageable_copies, 0);
    ck_assert_int_eq(gx_double_get_live().pinned_allocations, 1);
    assert_complains(cudaFreeHost(host), cudaErrorInvalidValue, "cudaHostRegister");
    assert_complains(cudaHostUnregister(new_pinned_memory(1)), cudaErrorHostMemoryNotRegistered,
                     "cudaHostAlloc");
    assert_success(cudaHostUnregister(host));
    ck_assert_int_eq(gx_double_get_live().pinned_allocations, 1);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, access_may_be_absent_one_way_or_refused);
    tcase_add_loop_test(tests, only_direct_copies_of_the_chosen_pair_and_size_are_corrupted, 0, 2);
    tcase_add_test(tests, a_link_stays_with_its_cards);
    tcase_add_test(tests, registered_memory_is_pinned);
}
