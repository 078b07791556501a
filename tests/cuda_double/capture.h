/* The way onto a stream: what is given to one is queued, or taken down if the stream is capturing.
 *
 * A call that breaks a rule of capture, or comes after one that did, is turned down through
 * `dbl_call.refusal`. Its entry point then returns that, or its own library's word for it. */
#ifndef GX_CUDA_DOUBLE_CAPTURE_H
#define GX_CUDA_DOUBLE_CAPTURE_H

#include "recording.h"

/* Takes `job.arguments`. */
void dbl_submit(dbl_stream *stream, dbl_job job);

/* Calls `issuer` now, or at each launch of the graph, on a copy of the `bytes` at `arguments`. */
void dbl_issue(dbl_stream *stream, dbl_issuer *issuer, const void *arguments, size_t bytes);

/* Says that what the stream is given needs that object. */
void dbl_needs(dbl_stream *stream, const void *handle);

/* Where to count what the stream is given. */
gx_double_counters *dbl_counters_of(dbl_stream *stream);

/* Turns the call down with `status`, and invalidates the stream's capture, if it is in one. */
bool dbl_forbid_in_capture(dbl_stream *stream, cudaError_t status, const char *what);

/* A point in a capture, which may since have ended. */
typedef struct dbl_captured_mark {
    uint64_t capture; /* 0 for none */
    size_t command;
} dbl_captured_mark;

dbl_captured_mark dbl_capture_mark(dbl_stream *stream);

/* Draws `stream` into the mark's capture. */
void dbl_capture_wait(dbl_stream *stream, dbl_captured_mark mark);

/* Turns down the use of such a mark outside its capture, which it invalidates. */
void dbl_forbid_captured_mark(dbl_captured_mark mark);

/* Takes a stream that is being destroyed out of its capture. */
void dbl_leave_capture(dbl_stream *stream);

/* Why the captures in progress forbid this thread to call `function`, or cudaSuccess. */
cudaError_t dbl_capture_refusal(const char *function);

/* Invalidates the captures that this thread began. */
void dbl_spoil_own_captures(void);

void dbl_drop_captures(void);

/* For graphs.c, which has the runtime's functions. The recording is null after a failure. */
cudaError_t dbl_capture_begin(dbl_stream *origin, enum cudaStreamCaptureMode mode);
cudaError_t dbl_capture_end(dbl_stream *origin, dbl_recording **recording);
enum cudaStreamCaptureStatus dbl_capture_status(const dbl_stream *stream);
extern _Thread_local enum cudaStreamCaptureMode dbl_thread_capture_mode;

#endif
