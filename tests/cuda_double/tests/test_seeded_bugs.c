/* A correct program passes clean, and each of 19 one-line mistakes in it is caught, on every seed.
 */
#include "helpers.h"
#include "seeded_program.h"

#include <cudnn.h>
#include <signal.h>

enum {
    SEEDS = 16
};

static const double tolerance = 1e-4;

typedef enum sign {
    CLEAN,
    RACE,
    UNWRITTEN_READ,
    FAILED_CALL,
    WRONG_VALUES /* with no complaint, since the calls are legal */
} sign;

static const struct {
    sign sign;
    int status;
    const char *words; /* of the last complaint, where the seed cannot change them */
} expected[] = {
    [NO_BUG] = {CLEAN},
    [MISSING_WAIT] = {RACE},
    [WAIT_BEFORE_RECORD] = {RACE},
    [BUFFER_REUSED_DURING_ITS_COPY] = {RACE, .words = "a fill"},
    [CUBLAS_STREAM_UNSET] = {RACE},
    [MEMCPY_BEFORE_NON_BLOCKING_STREAM] = {RACE, .words = "a GEMM"},
    [EVENT_ON_WRONG_DEVICE] = {FAILED_CALL, cudaErrorInvalidResourceHandle, "event of device 1"},
    [NO_SET_DEVICE] = {FAILED_CALL, cudaErrorInvalidResourceHandle, "device 0 is current"},
    [OTHER_DEVICES_POINTER] = {FAILED_CALL, cudaErrorIllegalAddress, "out of this device's reach"},
    [HOST_WAITS_ON_WRONG_STREAM] = {RACE, .words = "the host touches"},
    [HOST_OVERWRITES_PINNED_SOURCE] = {RACE, .words = "the host writes byte 0"},
    [ROW_MAJOR_TAKEN_FOR_COLUMN_MAJOR] = {WRONG_VALUES},
    [CHANNEL_MISMATCH] = {FAILED_CALL, CUDNN_STATUS_BAD_PARAM},
    [FLIPPED_FILTER] = {WRONG_VALUES},
    [TF32_LEFT_ON] = {WRONG_VALUES},
    [BETA_1_ON_UNWRITTEN_OUTPUT] = {UNWRITTEN_READ, .words = "a GEMM reads bytes 0 to 383"},
    [OFF_BY_ONE] = {FAILED_CALL, cudaErrorIllegalAddress, "thread (96, 0, 0)"},
    [MISSING_SYNCTHREADS] = {WRONG_VALUES},
    [INT_FOR_LONG_LONG] = {FAILED_CALL, cudaErrorIllegalAddress, "reads 4 bytes"},
};

static sign sign_of(outcome result)
{
    gx_double_counters counters = gx_double_get_counters();
    if (result.status != 0) {
        return FAILED_CALL;
    }
    if (counters.complaints > 0) {
        ck_assert_int_eq(counters.complaints, counters.races + counters.unwritten_reads);
        return counters.races > 0 ? RACE : UNWRITTEN_READ;
    }
    return result.error > tolerance ? WRONG_VALUES : CLEAN;
}

/* One test for them all, since cuDNN is slow to start. */
START_TEST(each_bug_is_caught_on_every_seed)
{
    for (bug mistake = NO_BUG; mistake < HOST_READS_DEVICE_MEMORY; mistake++) {
        prepare_program(mistake);
        long live = gx_double_get_live().total;
        for (uint64_t seed = 0; seed < SEEDS; seed++) {
            reset_double(seed);
            outcome result = run_program();
            sign found = sign_of(result);
            ck_assert_msg(found == expected[mistake].sign &&
                              result.status == expected[mistake].status,
                          "bug %d, seed %d: sign %d, status %d, error %g", mistake, (int)seed,
                          found, result.status, result.error);
            const char *words = expected[mistake].words;
            assert_contains(gx_double_last_complaint(), words ? words : "");
            ck_assert_int_eq(gx_double_get_live().total, live);
        }
    }
}
END_TEST

START_TEST(the_host_faults_on_device_memory)
{
    signal(SIGSEGV, SIG_DFL); /* in place of a sanitizer's handler */
    prepare_program(HOST_READS_DEVICE_MEMORY);
    run_program();
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, each_bug_is_caught_on_every_seed);
    tcase_add_test_raise_signal(tests, the_host_faults_on_device_memory, SIGSEGV);
}
