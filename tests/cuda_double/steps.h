/* What the two halves of schedule.h share: queue.c adds steps to streams, and schedule.c runs them.
 */
#ifndef GX_CUDA_DOUBLE_STEPS_H
#define GX_CUDA_DOUBLE_STEPS_H

#include "schedule.h"
#include "watch.h"

/* Exactly one of `job`, `waits_for` and `reaches` is set. */
struct dbl_step {
    dbl_job job;
    dbl_clock host_clock; /* at the job's submission, unless the stream already had it */
    dbl_watch *watches[2];
    dbl_mark *waits_for;
    dbl_mark *reaches;
    double submitted_ms;
    dbl_step *next;
};

double dbl_now_ms(void);

/* Places `mark` at the end of `stream`, with none of stream 0's implicit waits. */
void dbl_append_mark(dbl_stream *stream, dbl_mark *mark);

/* Frees those that are empty. Their work stays in their device's clock of closed streams. */
void dbl_free_closed_streams(void);
extern dbl_clock dbl_closed_streams_clocks[GX_DOUBLE_MAX_DEVICES];

/* The host learns that all which `clock` has seen is over, and so will each job from now on. */
void dbl_teach_host(const dbl_clock *clock);

#endif
