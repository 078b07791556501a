/* What a capture has taken down, which is all that a graph is. Each stream of the capture is a
 * branch, and a launch plays the commands again on a new stream for each branch. */
#ifndef GX_CUDA_DOUBLE_RECORDING_H
#define GX_CUDA_DOUBLE_RECORDING_H

#include "schedule.h"

/* Puts something on a stream that is not capturing. It keeps nothing of `arguments`. */
typedef void dbl_issuer(dbl_stream *stream, const void *arguments);

typedef enum dbl_verb {
    DBL_ISSUE,
    DBL_MARK,
    DBL_WAIT
} dbl_verb;

typedef struct dbl_command {
    dbl_verb verb;
    size_t branch;
    size_t awaited; /* for a wait, the number of the command that made the mark */
    dbl_issuer *issuer;
    void *arguments; /* owned */
} dbl_command;

typedef struct dbl_recording {
    dbl_command *commands;
    size_t command_count;
    int *devices; /* of each branch; the first is the origin */
    size_t branch_count;
    const void **needs; /* the handles of objects that must live for as long as it is launched */
    size_t need_count;
    const char *lost;            /* the kind of such an object that has been released, or null */
    gx_double_counters counters; /* what a launch adds */
    int holders;
    struct dbl_recording *next;
} dbl_recording;

dbl_recording *dbl_recording_new(void);
void dbl_recording_release(dbl_recording *recording);

/* Each gives the number of what it adds. */
size_t dbl_recording_add_branch(dbl_recording *recording, int device);
size_t dbl_recording_add(dbl_recording *recording, dbl_command command);

void dbl_recording_need(dbl_recording *recording, const void *handle);

/* Whether the origin's end comes after every branch's start and all of its work. */
bool dbl_recording_is_joined(const dbl_recording *recording);

/* Queues it all behind what `stream` holds, and makes the stream's later work wait for it. */
void dbl_recording_play(const dbl_recording *recording, dbl_stream *stream);

bool dbl_any_recording_needs(const void *handle);
void dbl_recordings_lose(const void *handle, const char *noun);

#endif
