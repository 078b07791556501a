/* For each timeline, the last job to read and to write each byte. Earlier jobs of a timeline can be
 * forgotten: whatever races with one of them races with a later one too. */
#include "shadow.h"
#include "allocations.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct span {
    size_t start, end;
    uint64_t tick; /* above 0 */
    const char *job;
} span;

/* In order, and not overlapping. */
typedef struct span_list {
    span *spans;
    size_t count;
    size_t capacity;
    uint64_t last_tick;
} span_list;

typedef struct history {
    span_list reads, writes;
} history;

struct dbl_shadow {
    int device;
    span_list written;
    history *timelines;
    size_t timeline_count;
};

static struct {
    const char *name;
    int device;
    dbl_moment moment;
    const dbl_clock *clock;
    bool is_reported;
} job;

dbl_shadow *dbl_shadow_new(int device)
{
    return dbl_duplicate(&(dbl_shadow){device}, sizeof(dbl_shadow));
}

void dbl_shadow_free(dbl_shadow *shadow)
{
    for (size_t i = 0; i < shadow->timeline_count; i++) {
        free(shadow->timelines[i].reads.spans);
        free(shadow->timelines[i].writes.spans);
    }
    free(shadow->timelines);
    free(shadow->written.spans);
    free(shadow);
}

void dbl_shadow_begin_job(const char *name, int device, dbl_moment moment, const dbl_clock *clock)
{
    job = (__typeof__(job)){name, device, moment, clock};
}

/* The number of the first span that ends after `offset`. */
static size_t first_after(const span_list *list, size_t offset)
{
    size_t low = 0;
    size_t high = list->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (list->spans[middle].end <= offset) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static void splice(span_list *list, size_t first, size_t end, const span *parts, size_t count)
{
    size_t total = list->count - (end - first) + count;
    if (total >= list->capacity) {
        list->capacity = 2 * total + 1;
        list->spans = dbl_resize(list->spans, list->capacity * sizeof(span));
    }
    if (total != list->count) {
        memmove(list->spans + first + count, list->spans + end, (list->count - end) * sizeof(span));
    }
    memcpy(list->spans + first, parts, count * sizeof(span));
    list->count = total;
}

/* Lays `added` over the list, joined with like neighbours. A tick of 0 only erases. */
static void overlay(span_list *list, span added)
{
    size_t first = added.start ? first_after(list, added.start - 1) : 0;
    size_t end = first;
    while (end < list->count && list->spans[end].start <= added.end) {
        end++;
    }
    span left = first < end ? list->spans[first] : added;
    span right = first < end ? list->spans[end - 1] : added;
    span parts[3];
    size_t count = 0;
    if (left.start < added.start && left.tick == added.tick) {
        added.start = left.start;
    } else if (left.start < added.start) {
        parts[count++] = (span){left.start, added.start, left.tick, left.job};
    }
    if (right.end > added.end && right.tick == added.tick) {
        added.end = right.end;
    }
    if (added.tick) {
        parts[count++] = added;
    }
    if (right.end > added.end) {
        parts[count++] = (span){added.end, right.end, right.tick, right.job};
    }
    splice(list, first, end, parts, count);
    list->last_tick = added.tick;
}

static void report(const dbl_shadow *shadow, const char *verb, size_t start, size_t end,
                   const char *trouble)
{
    char place[32] = "pinned memory";
    if (shadow->device != DBL_HOST) {
        snprintf(place, sizeof place, "an allocation on device %d", shadow->device);
    }
    dbl_complain("on device %d, %s %s bytes %zu to %zu of %s, %s", job.device, job.name, verb,
                 start, end - 1, place, trouble);
    job.is_reported = true;
}

/* A span of that timeline's that overlaps the range and is not ordered before the job, or null. */
static const span *find_rival(const span_list *list, size_t timeline, size_t start, size_t end)
{
    if (dbl_clock_has_seen(job.clock, (dbl_moment){timeline, list->last_tick})) {
        return NULL;
    }
    for (size_t i = first_after(list, start); i < list->count && list->spans[i].start < end; i++) {
        if (!dbl_clock_has_seen(job.clock, (dbl_moment){timeline, list->spans[i].tick})) {
            return &list->spans[i];
        }
    }
    return NULL;
}

static void check_for_race(const dbl_shadow *shadow, size_t start, size_t end, dbl_use use)
{
    for (size_t i = 0; i < shadow->timeline_count && !job.is_reported; i++) {
        const span *writer = find_rival(&shadow->timelines[i].writes, i, start, end);
        const span *rival = writer || use == DBL_READS
                                ? writer
                                : find_rival(&shadow->timelines[i].reads, i, start, end);
        if (rival) {
            char trouble[200];
            snprintf(trouble, sizeof trouble, "in a race with %s, which %s them", rival->job,
                     writer ? "writes" : "reads");
            report(shadow, use == DBL_READS ? "reads" : "writes",
                   start > rival->start ? start : rival->start, end < rival->end ? end : rival->end,
                   trouble);
            dbl.counters.races++;
        }
    }
}

static void check_is_written(const dbl_shadow *shadow, size_t start, size_t end)
{
    const span_list *written = &shadow->written;
    size_t i = first_after(written, start);
    if (i < written->count && written->spans[i].start <= start) {
        start = written->spans[i++].end;
    }
    if (i < written->count && written->spans[i].start < end) {
        end = written->spans[i].start;
    }
    if (start < end && !job.is_reported) {
        report(shadow, "reads", start, end, "which nothing has written");
        dbl.counters.unwritten_reads++;
    }
}

void dbl_shadow_use(dbl_shadow *shadow, size_t start, size_t end, dbl_use use)
{
    if (start == end) {
        return;
    }
    check_for_race(shadow, start, end, use);
    if (use != DBL_READS) {
        overlay(&shadow->written, (span){start, end, use == DBL_WRITES});
    } else if (shadow->device != DBL_HOST) {
        check_is_written(shadow, start, end);
    }
    while (shadow->timeline_count <= job.moment.timeline) {
        DBL_PUSH(shadow->timelines, shadow->timeline_count, (history){0});
    }
    history *own = &shadow->timelines[job.moment.timeline];
    overlay(use == DBL_READS ? &own->reads : &own->writes,
            (span){start, end, job.moment.tick, job.name});
}
