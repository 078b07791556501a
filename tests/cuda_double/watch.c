/* Protects the pages of pinned memory in flight, and judges the faults on them. */
#include "watch.h"
#include "allocations.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MAX_OPEN_PAGES = 16,
    MAX_PAGE_BYTES = 1 << 16
};

/* Of a byte; and of a page, the greatest of its bytes'. */
typedef enum role {
    UNWATCHED,
    SOURCE,
    DESTINATION
} role;

struct dbl_watch {
    uintptr_t start, end;
    role role;
    bool has_run;
    bool is_reported;
    dbl_moment moment;
};

/* Static, since the handler of a signal may not allocate. */
typedef struct open_page {
    uintptr_t start;
    unsigned char roles[MAX_PAGE_BYTES];
    unsigned char saved[MAX_PAGE_BYTES];
} open_page;

static dbl_watch **watches;
static size_t watch_count;
static open_page open_pages[MAX_OPEN_PAGES];
static size_t open_count;
static size_t page_bytes;
static uint64_t protection_changes;
static struct sigaction earlier_action;

static uintptr_t round_down(uintptr_t address)
{
    return address & ~(page_bytes - 1);
}

static uintptr_t round_up(uintptr_t address)
{
    return round_down(address + page_bytes - 1);
}

static unsigned char *bytes_at(uintptr_t address)
{
    return (unsigned char *)address; /* NOLINT(performance-no-int-to-ptr) */
}

static void protect(uintptr_t start, uintptr_t end, role guarded)
{
    static const int protections[] = {
        [UNWATCHED] = PROT_READ | PROT_WRITE, [SOURCE] = PROT_READ, [DESTINATION] = PROT_NONE};
    protection_changes++;
    if (mprotect(bytes_at(start), end - start, protections[guarded]) != 0) {
        dbl_abort("cannot change the protection of pinned memory");
    }
}

/* The role of the page at `start`. Brings `end` forward to where that may change. */
static role role_of_pages(uintptr_t start, uintptr_t *end)
{
    role found = UNWATCHED;
    for (size_t i = 0; i < watch_count; i++) {
        uintptr_t first = round_down(watches[i]->start);
        uintptr_t last = round_up(watches[i]->end);
        if (last > start) {
            uintptr_t change = first > start ? first : last;
            *end = change < *end ? change : *end;
            found = first <= start && watches[i]->role > found ? watches[i]->role : found;
        }
    }
    return found;
}

/* Protects the pages of a range as the watches ask. */
static void guard(uintptr_t start, uintptr_t end)
{
    for (start = round_down(start); start < end;) {
        uintptr_t next = round_up(end);
        role found = role_of_pages(start, &next);
        protect(start, next, found);
        start = next;
    }
}

static void report(uintptr_t address, const char *verb, role found)
{
    size_t offset = address - (uintptr_t)dbl_allocation_at(address)->base;
    dbl_complain("the host %s byte %zu of pinned memory, in a race with a copy, which %s it", verb,
                 offset, found == SOURCE ? "reads" : "writes");
    dbl.counters.races++;
}

static void close_page(const open_page *page)
{
    unsigned char *bytes = bytes_at(page->start);
    bool is_reported = false;
    for (size_t i = 0; i < page_bytes; i++) {
        role found = page->roles[i];
        if (found == UNWATCHED) {
            continue;
        }
        if (bytes[i] == (found == SOURCE ? page->saved[i] : DBL_POISON)) {
            if (found == DESTINATION) {
                bytes[i] = page->saved[i];
            }
        } else if (!is_reported) {
            report(page->start + i, "has written", found);
            is_reported = true;
        }
    }
    guard(page->start, page->start + page_bytes);
}

static void close_pages(void)
{
    while (open_count > 0) {
        close_page(&open_pages[--open_count]);
    }
}

/* Other threads may be using the unwatched bytes, so those are left alone. */
static void mark_watched_bytes(open_page *page)
{
    for (size_t w = 0; w < watch_count; w++) {
        const dbl_watch *watch = watches[w];
        uintptr_t first = watch->start > page->start ? watch->start : page->start;
        for (size_t i = first - page->start; i < page_bytes && page->start + i < watch->end; i++) {
            if (!watch->is_reported && watch->role > page->roles[i]) {
                page->roles[i] = (unsigned char)watch->role;
            }
        }
    }
    unsigned char *bytes = bytes_at(page->start);
    for (size_t i = 0; i < page_bytes; i++) {
        if (page->roles[i] != UNWATCHED) {
            page->saved[i] = bytes[i];
        }
        if (page->roles[i] == DESTINATION) {
            bytes[i] = DBL_POISON;
        }
    }
}

/* On a page that holds a destination too, a fault on a source may be a harmless read. */
static void judge(uintptr_t address, role of_page)
{
    for (size_t i = 0; i < watch_count; i++) {
        dbl_watch *watch = watches[i];
        if (watch->start <= address && address < watch->end && watch->role == of_page &&
            !watch->is_reported) {
            watch->is_reported = true;
            report(address, of_page == SOURCE ? "writes" : "touches", of_page);
        }
    }
}

/* A page that is readable now may not have been at the fault. Only a second fault, with no change
 * in between, shows that the access is a write. */
static bool has_faulted_twice(uintptr_t address)
{
    static _Thread_local uintptr_t last_address;
    static _Thread_local uint64_t changes_then;
    bool is_second = address == last_address && protection_changes == changes_then;
    last_address = address;
    changes_then = protection_changes;
    return is_second;
}

static void let_through(uintptr_t address, bool is_host)
{
    uintptr_t start = round_down(address);
    role found = role_of_pages(start, &(uintptr_t){start + page_bytes});
    for (size_t i = 0; i < open_count; i++) {
        found = open_pages[i].start == start ? UNWATCHED : found;
    }
    if (found == UNWATCHED || (found == SOURCE && !has_faulted_twice(address))) {
        return; /* another thread may have lifted the protection since the fault */
    }
    if (open_count == MAX_OPEN_PAGES) {
        close_pages();
    }
    open_page *page = &open_pages[open_count++];
    page->start = start;
    memset(page->roles, UNWATCHED, page_bytes);
    protect(start, start + page_bytes, UNWATCHED);
    if (is_host && dbl.sticky_error == cudaSuccess) {
        judge(address, found);
        mark_watched_bytes(page);
    }
}

/* Returning makes the access again. A thread that already holds the lock is running a job. */
static void on_fault(int signal_number, siginfo_t *fault, void *context)
{
    (void)context;
    int earlier_errno = errno;
    dbl_present_call interrupted = dbl_call;
    uintptr_t address = (uintptr_t)fault->si_addr;
    dbl_lock();
    dbl_call.function = "the host's own work";
    const dbl_allocation *allocation = fault->si_code > 0 ? dbl_allocation_at(address) : NULL;
    if (allocation && allocation->device == DBL_HOST) {
        let_through(address, interrupted.depth == 0);
    } else {
        if (allocation) {
            dbl_complain("the host touches the memory of device %d", allocation->device);
        }
        sigaction(SIGSEGV, &earlier_action, NULL);
        if (fault->si_code <= 0) {
            raise(signal_number); /* it was sent, so it would not come again */
        }
    }
    dbl_unlock();
    dbl_call = interrupted;
    errno = earlier_errno;
}

void dbl_catch_faults(void)
{
    if (page_bytes) {
        return;
    }
    page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    if (page_bytes > MAX_PAGE_BYTES || sigaction(SIGSEGV, &action, &earlier_action) != 0) {
        dbl_abort("cannot watch memory");
    }
}

dbl_watch *dbl_watch_start(const void *address, size_t bytes, bool is_destination)
{
    dbl_watch watch = {(uintptr_t)address, (uintptr_t)address + bytes,
                       is_destination ? DESTINATION : SOURCE};
    const dbl_allocation *allocation = address ? dbl_allocation_at(watch.start) : NULL;
    if (!allocation || allocation->device != DBL_HOST) {
        return NULL;
    }
    /* A page that is registered only in part may hold anything else. */
    uintptr_t base = (uintptr_t)allocation->base;
    uintptr_t limit = (allocation->is_registered ? round_down : round_up)(base + allocation->bytes);
    watch.start = watch.start > round_up(base) ? watch.start : round_up(base);
    watch.end = watch.end < limit ? watch.end : limit;
    if (watch.start >= watch.end) {
        return NULL;
    }
    close_pages();
    DBL_PUSH(watches, watch_count, dbl_duplicate(&watch, sizeof watch));
    guard(watch.start, watch.end);
    return watches[watch_count - 1];
}

void dbl_watches_pause(dbl_watch *const *own, size_t count)
{
    close_pages();
    for (size_t i = 0; i < count; i++) {
        if (own[i]) {
            protect(round_down(own[i]->start), round_up(own[i]->end), UNWATCHED);
        }
    }
}

void dbl_watches_resume(dbl_watch *const *own, size_t count, dbl_moment moment)
{
    close_pages();
    for (size_t i = 0; i < count; i++) {
        if (own[i]) {
            own[i]->has_run = true;
            own[i]->moment = moment;
            guard(own[i]->start, own[i]->end);
        }
    }
}

static void end_watch(size_t index)
{
    close_pages();
    dbl_watch *watch = watches[index];
    watches[index] = watches[--watch_count];
    guard(watch->start, watch->end);
    free(watch);
}

void dbl_watches_end_seen(const dbl_clock *host)
{
    for (size_t i = watch_count; i-- > 0;) {
        if (watches[i]->has_run && dbl_clock_has_seen(host, watches[i]->moment)) {
            end_watch(i);
        }
    }
}

void dbl_watches_end_within(uintptr_t start, size_t bytes)
{
    for (size_t i = watch_count; i-- > 0;) {
        if (watches[i]->has_run && watches[i]->start - start < bytes) {
            end_watch(i);
        }
    }
}
