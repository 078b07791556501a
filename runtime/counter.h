/* A number that only grows, which threads can wait on. All ordering between the executor's threads
 * goes through these. */
#ifndef GX_RUNTIME_COUNTER_H
#define GX_RUNTIME_COUNTER_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

typedef struct {
    _Atomic uint64_t value;
    atomic_int sleepers;
    pthread_mutex_t lock;
    pthread_cond_t raised;
} gx_counter;

/* Releases every waiter, now and later. */
#define GX_COUNTER_END UINT64_MAX

void gx_counter_init(gx_counter *counter);
void gx_counter_destroy(gx_counter *counter);

/* Only one thread raises a counter. What it wrote before is visible to whoever then stops waiting.
 */
void gx_counter_raise(gx_counter *counter, uint64_t value);
void gx_counter_await(gx_counter *counter, uint64_t value);

#endif
