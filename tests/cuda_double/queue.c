/* Opens and closes streams, and adds jobs, marks and waits to them. */
#include "steps.h"

#include <stdlib.h>
#include <time.h>

dbl_stream *dbl_streams;

/* The double cannot see how threads wait for each other, so all know what any has learnt. */
static dbl_clock host_clock;
static uint64_t host_lessons;

dbl_clock dbl_closed_streams_clocks[GX_DOUBLE_MAX_DEVICES];

void dbl_teach_host(const dbl_clock *clock)
{
    dbl_clock_join(&host_clock, clock);
    host_lessons++;
    dbl_watches_end_seen(&host_clock);
}

double dbl_now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

dbl_stream *dbl_stream_open(int device, bool blocking)
{
    dbl_stream *stream = dbl_allocate(1, sizeof *stream);
    *stream = (dbl_stream){.device = device, .blocking = blocking, .next = dbl_streams};
    dbl_streams = stream;
    return stream;
}

void dbl_free_closed_streams(void)
{
    dbl_stream **link = &dbl_streams;
    while (*link) {
        dbl_stream *stream = *link;
        if (stream->closed && !stream->first) {
            *link = stream->next;
            if (!stream->is_branch) {
                dbl_clock_join(&dbl_closed_streams_clocks[stream->device], &stream->clock);
            }
            dbl_clock_free(&stream->clock);
            free(stream);
        } else {
            link = &stream->next;
        }
    }
}

void dbl_stream_close(dbl_stream *stream)
{
    stream->closed = true;
    dbl_free_closed_streams();
}

static void append(dbl_stream *stream, dbl_step contents)
{
    dbl_step *step = dbl_duplicate(&contents, sizeof contents);
    step->submitted_ms = dbl_now_ms();
    if (stream->first) {
        stream->last->next = step;
    } else {
        stream->first = step;
    }
    stream->last = step;
    stream->pending++;
}

dbl_mark *dbl_mark_promise(void)
{
    return dbl_duplicate(&(dbl_mark){.holders = 1}, sizeof(dbl_mark));
}

void dbl_append_mark(dbl_stream *stream, dbl_mark *mark)
{
    mark->stream = stream;
    mark->holders++;
    append(stream, (dbl_step){.reaches = mark});
}

/* Stream 0 and the blocking streams of its device wait for each other's earlier work. */
static void add_implicit_waits(dbl_stream *stream)
{
    if (!stream->is_zero && !stream->blocking) {
        return;
    }
    for (dbl_stream *other = dbl_streams; other; other = other->next) {
        if (other->device == stream->device &&
            (stream->is_zero ? other->blocking : other->is_zero)) {
            dbl_mark *mark = dbl_mark_promise();
            dbl_append_mark(other, mark);
            append(stream, (dbl_step){.waits_for = mark});
        }
    }
}

static cudaError_t fail_as_planned(const void *arguments, int device)
{
    (void)arguments;
    (void)device;
    return cudaErrorLaunchFailure;
}

void dbl_queue_job(dbl_stream *stream, dbl_job job)
{
    if ((job.work == DBL_WORK_KERNEL && dbl_failure_due("kernel")) ||
        (job.work == DBL_WORK_COPY && dbl_failure_due("copy"))) {
        job.action = fail_as_planned;
    }
    add_implicit_waits(stream);
    dbl_step step = {job, .watches = {dbl_watch_start(job.copy.from, job.copy.bytes, false),
                                      dbl_watch_start(job.copy.to, job.copy.bytes, true)}};
    if (stream->host_lessons != host_lessons) {
        stream->host_lessons = host_lessons;
        dbl_clock_join(&step.host_clock, &host_clock);
    }
    append(stream, step);
}

void dbl_mark_place(dbl_mark *mark, dbl_stream *stream)
{
    add_implicit_waits(stream);
    dbl_append_mark(stream, mark);
    dbl_wake_waiters();
}

void dbl_mark_break(dbl_mark *mark)
{
    mark->is_reached = true;
    dbl_wake_waiters();
}

dbl_mark *dbl_mark_end(dbl_stream *stream)
{
    dbl_mark *mark = dbl_mark_promise();
    add_implicit_waits(stream);
    dbl_append_mark(stream, mark);
    return mark;
}

void dbl_mark_release(dbl_mark *mark)
{
    if (mark && --mark->holders == 0) {
        dbl_clock_free(&mark->clock);
        free(mark);
    }
}

void dbl_queue_wait(dbl_stream *stream, dbl_mark *mark)
{
    mark->holders++;
    append(stream, (dbl_step){.waits_for = mark});
}

void dbl_queue_wait_for_end(dbl_stream *stream, dbl_stream *awaited)
{
    append(stream, (dbl_step){.waits_for = dbl_mark_end(awaited)});
}
