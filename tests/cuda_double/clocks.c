/* Vector clocks. */
#include "clocks.h"
#include "support.h"

#include <stdlib.h>

static dbl_clock latest;

static void widen(dbl_clock *clock, size_t count)
{
    if (clock->count >= count) {
        return;
    }
    uint64_t *ticks = dbl_allocate(count, sizeof *ticks);
    for (size_t i = 0; i < clock->count; i++) {
        ticks[i] = clock->ticks[i];
    }
    free(clock->ticks);
    *clock = (dbl_clock){ticks, count};
}

void dbl_clock_join(dbl_clock *clock, const dbl_clock *other)
{
    widen(clock, other->count);
    for (size_t i = 0; i < other->count; i++) {
        clock->ticks[i] = clock->ticks[i] > other->ticks[i] ? clock->ticks[i] : other->ticks[i];
    }
}

void dbl_clock_free(dbl_clock *clock)
{
    free(clock->ticks);
    *clock = (dbl_clock){0};
}

static bool may_extend(const dbl_clock *clock, size_t timeline)
{
    return timeline >= latest.count ||
           dbl_clock_has_seen(clock, (dbl_moment){timeline, latest.ticks[timeline]});
}

dbl_moment dbl_clock_tick(dbl_clock *clock, dbl_moment before)
{
    size_t timeline = before.timeline;
    for (size_t other = 0; !may_extend(clock, timeline); other++) {
        timeline = other;
    }
    widen(&latest, timeline + 1);
    widen(clock, timeline + 1);
    clock->ticks[timeline] = ++latest.ticks[timeline];
    return (dbl_moment){timeline, clock->ticks[timeline]};
}
