/* The history of an allocation's bytes, from which races and reads of unwritten memory show.
 *
 * Jobs run in an order that keeps to every wait. So of two that use the same bytes, the second
 * finds the first here, and they race unless its clock has seen the first, whichever that was. */
#ifndef GX_CUDA_DOUBLE_SHADOW_H
#define GX_CUDA_DOUBLE_SHADOW_H

#include "clocks.h"

typedef struct dbl_shadow dbl_shadow;

typedef enum dbl_use {
    DBL_READS,
    DBL_WRITES,
    DBL_SPOILS /* writes, and leaves nothing that may be read */
} dbl_use;

/* Pinned memory counts as written throughout, since the host's writes are not seen. */
dbl_shadow *dbl_shadow_new(int device);
void dbl_shadow_free(dbl_shadow *shadow);

/* The job that the next uses are by. Its name must last for ever, and its clock until it ends. */
void dbl_shadow_begin_job(const char *name, int device, dbl_moment moment, const dbl_clock *clock);

/* Checks and notes a use of the bytes from `start` up to `end`. A job gets one complaint at most.
 */
void dbl_shadow_use(dbl_shadow *shadow, size_t start, size_t end, dbl_use use);

#endif
