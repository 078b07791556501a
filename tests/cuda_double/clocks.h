/* Vector clocks, which say what work is sure to be over at some point of a stream or of the host.
 *
 * Each job that runs takes the next tick of a timeline, along which every job comes after the one
 * before. A job may use any timeline whose last job it comes after, so there are about as many as
 * there are jobs that could run at once, however many streams come and go. */
#ifndef GX_CUDA_DOUBLE_CLOCKS_H
#define GX_CUDA_DOUBLE_CLOCKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct dbl_moment {
    size_t timeline;
    uint64_t tick; /* from 1 */
} dbl_moment;

/* All zeros is a clock that has seen nothing. */
typedef struct dbl_clock {
    uint64_t *ticks; /* the last that it has seen of each timeline */
    size_t count;
} dbl_clock;

static inline bool dbl_clock_has_seen(const dbl_clock *clock, dbl_moment moment)
{
    return moment.tick <= (moment.timeline < clock->count ? clock->ticks[moment.timeline] : 0);
}

void dbl_clock_join(dbl_clock *clock, const dbl_clock *other);
void dbl_clock_free(dbl_clock *clock);

/* The moment of a new job, which the clock has then seen. `before` is its stream's last. */
dbl_moment dbl_clock_tick(dbl_clock *clock, dbl_moment before);

#endif
