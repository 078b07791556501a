/* A random graph under a random placement, and its values worked out directly, for the executor's
 * tests. */
#ifndef GX_TESTS_RUNTIME_RANDOM_RUN_H
#define GX_TESTS_RUNTIME_RANDOM_RUN_H

#include "runtime/session.h"
#include "support/fixtures.h"

enum {
    RANDOM_DEVICES = 4,
    RANDOM_NODES = 40,
    RANDOM_SIDE = 9,
    RANDOM_ELEMENTS = RANDOM_SIDE * RANDOM_SIDE
};

typedef struct {
    gx_plan *plan; /* for cpu0, gpu0, gpu1 and gpu2, which a test binds as it likes */
    float values[RANDOM_NODES][RANDOM_ELEMENTS]; /* of n0, n1, ... */
} random_run;

/* With `tight`, every device is given so little memory that buffers are reused behind added waits.
 */
const random_run *random_run_new(uint64_t seed, uint32_t in_flight, bool tight);

/* Loads the inputs and weights. */
gx_status random_run_feed(const random_run *run, gx_session *session, gx_error **error);

/* Asserts that the session's outputs are the right ones. */
void random_run_check(const random_run *run, gx_session *session);

#endif
