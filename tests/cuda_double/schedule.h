/* Streams as queues of work that runs as late as the rules allow, in a seeded random order. */
#ifndef GX_CUDA_DOUBLE_SCHEDULE_H
#define GX_CUDA_DOUBLE_SCHEDULE_H

#include "state.h"

typedef struct dbl_step dbl_step;

typedef struct dbl_stream {
    int device;
    bool blocking;           /* ordered against the device's stream 0 */
    bool closed;             /* destroyed by its owner, and freed once it is empty */
    const void *stranded_by; /* the communicator whose sum it is in, if the others never come */
    dbl_step *first;
    dbl_step *last;
    size_t pending;
    size_t allowance; /* steps that it may still run unasked in the present synchronisation */
    double clock_ms;
    struct dbl_stream *next;
} dbl_stream;

/* A point in a stream. An event holds the latest one recorded into it, and a wait keeps the one
 * that the event held at the time of the call. */
typedef struct dbl_mark {
    dbl_stream *stream; /* null once the stream has got this far */
    double time_ms;
    int holders;
} dbl_mark;

/* Does one piece of work on `device`. An error becomes the sticky error. */
typedef cudaError_t dbl_action(const void *arguments, int device);

typedef enum dbl_work {
    DBL_WORK_KERNEL,
    DBL_WORK_COPY,
    DBL_WORK_FILL
} dbl_work;

dbl_stream *dbl_stream_open(int device, bool blocking);
void dbl_stream_close(dbl_stream *stream);

/* The stream behind a handle, where 0 is stream 0 of `device`; null if the handle is not live. */
dbl_stream *dbl_stream_find(cudaStream_t handle, int device);

/* As dbl_stream_find, for compute: also null unless the stream is the current device's. */
dbl_stream *dbl_stream_find_current(cudaStream_t handle);

/* The same, for a library's handle that was made on `device`: also null unless that is current. */
dbl_stream *dbl_stream_find_for_library(cudaStream_t handle, int device);

/* Ends the sums that `communicator` has left waiting, and says whether there were any. */
bool dbl_free_stranded_streams(const void *communicator);

/* Queues `action`, and takes `arguments`, which will be passed to free(). */
void dbl_submit(dbl_stream *stream, dbl_work work, dbl_action *action, void *arguments);

/* Marks the present end of `stream`. The caller releases the mark; releasing null does nothing. */
dbl_mark *dbl_mark_end(dbl_stream *stream);
void dbl_mark_release(dbl_mark *mark);
void dbl_submit_wait(dbl_stream *stream, dbl_mark *mark);

/* Each runs the work that it must, and a random part of the rest. */
void dbl_run_until(const dbl_mark *mark);
void dbl_run_stream(dbl_stream *stream);
void dbl_run_device(int device);

/* Runs a little, so that polling ends, and says whether `mark` has been reached. */
bool dbl_poll(const dbl_mark *mark);

void dbl_run_everything(void);
void dbl_drop_pending_work(void);

#endif
