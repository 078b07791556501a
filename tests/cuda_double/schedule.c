/* Decides when queued work runs. */
#include "schedule.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

/* Exactly one of `action`, `waits_for` and `reaches` is set. */
struct dbl_step {
    dbl_action *action;
    void *arguments;
    dbl_mark *waits_for;
    dbl_mark *reaches;
    double submitted_ms;
    dbl_step *next;
};

static dbl_stream *streams;
static dbl_stream *zero_streams[GX_DOUBLE_MAX_DEVICES];

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

dbl_stream *dbl_stream_open(int device, bool blocking)
{
    dbl_stream *stream = dbl_allocate(1, sizeof *stream);
    *stream = (dbl_stream){.device = device, .blocking = blocking, .next = streams};
    streams = stream;
    return stream;
}

static void free_closed_streams(void)
{
    dbl_stream **link = &streams;
    while (*link) {
        dbl_stream *stream = *link;
        if (stream->closed && !stream->first) {
            *link = stream->next;
            free(stream);
        } else {
            link = &stream->next;
        }
    }
}

void dbl_stream_close(dbl_stream *stream)
{
    stream->closed = true;
    free_closed_streams();
}

dbl_stream *dbl_stream_find(cudaStream_t handle, int device)
{
    if (handle) {
        return dbl_find(DBL_STREAM, handle);
    }
    if (!zero_streams[device]) {
        zero_streams[device] = dbl_stream_open(device, false);
    }
    return zero_streams[device];
}

dbl_stream *dbl_stream_find_current(cudaStream_t handle)
{
    dbl_stream *stream = dbl_stream_find(handle, dbl_current_device);
    if (stream && stream->device != dbl_current_device) {
        return DBL_REJECT(NULL, "the stream belongs to device %d, but device %d is current",
                          stream->device, dbl_current_device);
    }
    return stream;
}

dbl_stream *dbl_stream_find_for_library(cudaStream_t handle, int device)
{
    if (device != dbl_current_device) {
        return DBL_REJECT(NULL, "the handle belongs to device %d, but device %d is current", device,
                          dbl_current_device);
    }
    return dbl_stream_find_current(handle);
}

bool dbl_free_stranded_streams(const void *communicator)
{
    bool found = false;
    for (dbl_stream *stream = streams; stream; stream = stream->next) {
        if (stream->stranded_by == communicator) {
            stream->stranded_by = NULL;
            found = true;
        }
    }
    return found;
}

static void append(dbl_stream *stream, dbl_step contents)
{
    dbl_step *step = dbl_duplicate(&contents, sizeof contents);
    step->submitted_ms = now_ms();
    if (stream->first) {
        stream->last->next = step;
    } else {
        stream->first = step;
    }
    stream->last = step;
    stream->pending++;
}

static dbl_mark *append_mark(dbl_stream *stream)
{
    dbl_mark *mark = dbl_allocate(1, sizeof *mark);
    *mark = (dbl_mark){.stream = stream, .holders = 2}; /* the step and the caller */
    append(stream, (dbl_step){.reaches = mark});
    return mark;
}

/* Stream 0 and the blocking streams of its device wait for each other's earlier work. */
static void add_implicit_waits(dbl_stream *stream)
{
    const dbl_stream *zero = zero_streams[stream->device];
    for (dbl_stream *other = streams; other; other = other->next) {
        bool ordered = (stream == zero && other->blocking) || (other == zero && stream->blocking);
        if (ordered && other->device == stream->device && other->first) {
            append(stream, (dbl_step){.waits_for = append_mark(other)});
        }
    }
}

static cudaError_t fail_as_planned(const void *arguments, int device)
{
    (void)arguments;
    (void)device;
    return cudaErrorLaunchFailure;
}

void dbl_submit(dbl_stream *stream, dbl_work work, dbl_action *action, void *arguments)
{
    if ((work == DBL_WORK_KERNEL && dbl_failure_due("kernel")) ||
        (work == DBL_WORK_COPY && dbl_failure_due("copy"))) {
        action = fail_as_planned;
    }
    add_implicit_waits(stream);
    append(stream, (dbl_step){.action = action, .arguments = arguments});
}

dbl_mark *dbl_mark_end(dbl_stream *stream)
{
    add_implicit_waits(stream);
    return append_mark(stream);
}

void dbl_mark_release(dbl_mark *mark)
{
    if (mark && --mark->holders == 0) {
        free(mark);
    }
}

void dbl_submit_wait(dbl_stream *stream, dbl_mark *mark)
{
    mark->holders++;
    append(stream, (dbl_step){.waits_for = mark});
}

/* The stream that the first step of `stream` is waiting for, if any. */
static dbl_stream *blocker(const dbl_stream *stream)
{
    const dbl_mark *mark = stream->first ? stream->first->waits_for : NULL;
    return mark ? mark->stream : NULL;
}

static bool is_ready(const dbl_stream *stream)
{
    return stream->first && !blocker(stream);
}

/* Each stream keeps its own clock, as if it had run each step as early as it could. Event times
 * then respect every dependency and leave out other streams' work, whatever order was drawn. */
static void run_step(dbl_stream *stream)
{
    dbl_step *step = stream->first;
    stream->first = step->next;
    stream->pending--;
    stream->clock_ms = fmax(stream->clock_ms, step->submitted_ms);
    if (step->waits_for) {
        stream->clock_ms = fmax(stream->clock_ms, step->waits_for->time_ms);
        dbl_mark_release(step->waits_for);
    } else if (step->reaches) {
        step->reaches->stream = NULL;
        step->reaches->time_ms = stream->clock_ms;
        dbl_mark_release(step->reaches);
    } else if (dbl.sticky_error == cudaSuccess) {
        double start_ms = now_ms();
        dbl.sticky_error = step->action(step->arguments, stream->device);
        stream->clock_ms += now_ms() - start_ms;
    }
    free(step->arguments);
    free(step);
}

/* A stream whose next step is ready and has to run before `mark` can be reached. */
static dbl_stream *needed_stream(const dbl_mark *mark)
{
    dbl_stream *stream = mark->stream;
    while (blocker(stream)) {
        stream = blocker(stream);
    }
    return stream;
}

/* About half of the streams stand still, which exposes a reader that does not wait for its writer.
 * The rest may run ahead, which exposes a writer that does not wait for earlier readers. */
static void draw_allowances(void)
{
    for (dbl_stream *stream = streams; stream; stream = stream->next) {
        bool moves = stream->first && dbl_random(&dbl.random, 2);
        stream->allowance = moves ? 1 + dbl_random(&dbl.random, 2 * stream->pending) : 0;
    }
}

/* Runs a burst on one of the streams with an allowance, or with equal chance one needed step. */
static void advance(const dbl_mark *mark)
{
    dbl_stream *chosen = NULL;
    uint64_t candidates = 1;
    for (dbl_stream *stream = streams; stream; stream = stream->next) {
        if (stream->allowance && is_ready(stream) && dbl_random(&dbl.random, ++candidates) == 0) {
            chosen = stream;
        }
    }
    if (!chosen) {
        run_step(needed_stream(mark));
        return;
    }
    size_t burst = dbl_random(&dbl.random, 2) ? 1 : 1 + dbl_random(&dbl.random, chosen->allowance);
    for (; burst > 0 && is_ready(chosen); burst--) {
        chosen->allowance--;
        run_step(chosen);
    }
}

void dbl_run_until(const dbl_mark *mark)
{
    draw_allowances();
    while (mark->stream) {
        advance(mark);
    }
}

bool dbl_poll(const dbl_mark *mark)
{
    if (mark->stream) {
        draw_allowances();
        advance(mark);
    }
    return !mark->stream;
}

void dbl_run_stream(dbl_stream *stream)
{
    dbl_mark *end = dbl_mark_end(stream);
    dbl_run_until(end);
    dbl_mark_release(end);
}

void dbl_run_device(int device)
{
    for (dbl_stream *stream = streams; stream; stream = stream->next) {
        if (stream->device == device && stream->first) {
            dbl_run_stream(stream);
        }
    }
}

void dbl_run_everything(void)
{
    for (int device = 0; device < GX_DOUBLE_MAX_DEVICES; device++) {
        dbl_run_device(device);
    }
    free_closed_streams();
}

void dbl_drop_pending_work(void)
{
    /* After a sticky error, steps are retired without being carried out. */
    cudaError_t before = dbl.sticky_error;
    dbl.sticky_error = cudaErrorUnknown;
    dbl_run_everything();
    dbl.sticky_error = before;
}
