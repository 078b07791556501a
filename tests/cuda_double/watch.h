/* Watches the host's use of pinned memory, from when a copy is issued until the host has learnt
 * that it is over. In that time the host may not write its source, or touch its destination.
 *
 * The pages are protected, and a fault on a watched byte is a race. A fault on another byte opens
 * the page until the next job runs. Its watched bytes are compared then, so a write still shows,
 * and until then a destination holds poison, so a read gives a wrong value. */
#ifndef GX_CUDA_DOUBLE_WATCH_H
#define GX_CUDA_DOUBLE_WATCH_H

#include "clocks.h"

typedef struct dbl_watch dbl_watch;

/* From now on, the host's touching of watched or device memory is reported. */
void dbl_catch_faults(void);

/* Null unless `address` is in pinned memory. */
dbl_watch *dbl_watch_start(const void *address, size_t bytes, bool is_destination);

/* Each job runs between these, with its own watches, of which any may be null. They are the
 * caller's only until then. */
void dbl_watches_pause(dbl_watch *const *own, size_t count);
void dbl_watches_resume(dbl_watch *const *own, size_t count, dbl_moment moment);

/* Ends the watches of the copies that the host's clock has seen. */
void dbl_watches_end_seen(const dbl_clock *host);

/* Ends those inside a range, all of whose copies have run. */
void dbl_watches_end_within(uintptr_t start, size_t bytes);

#endif
