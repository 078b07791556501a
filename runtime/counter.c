/* A waiter spins for a few microseconds, which is much quicker than being woken, and then sleeps,
 * because spinning on a core that the awaited thread needs costs a whole time slice. */
#include "runtime/counter.h"

enum {
    SPINS = 4000
};

void gx_counter_init(gx_counter *counter)
{
    *counter = (gx_counter){.lock = PTHREAD_MUTEX_INITIALIZER, .raised = PTHREAD_COND_INITIALIZER};
}

void gx_counter_destroy(gx_counter *counter)
{
    pthread_cond_destroy(&counter->raised);
    pthread_mutex_destroy(&counter->lock);
}

/* Both sides write one atomic and then read the other, in sequential order, so either the raiser
 * sees the sleeper or the sleeper sees the new value. */
void gx_counter_raise(gx_counter *counter, uint64_t value)
{
    atomic_store(&counter->value, value);
    if (atomic_load(&counter->sleepers) > 0) {
        pthread_mutex_lock(&counter->lock);
        pthread_mutex_unlock(&counter->lock);
        pthread_cond_broadcast(&counter->raised);
    }
}

void gx_counter_await(gx_counter *counter, uint64_t value)
{
    for (int spin = 0; spin < SPINS; spin++) {
        if (atomic_load_explicit(&counter->value, memory_order_acquire) >= value) {
            return;
        }
    }
    pthread_mutex_lock(&counter->lock);
    atomic_fetch_add(&counter->sleepers, 1);
    while (atomic_load(&counter->value) < value) {
        pthread_cond_wait(&counter->raised, &counter->lock);
    }
    atomic_fetch_sub(&counter->sleepers, 1);
    pthread_mutex_unlock(&counter->lock);
}
