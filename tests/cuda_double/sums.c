/* Brings the ranks of a sum together, and adds. */
#include "sums.h"
#include "allocations.h"
#include "peers.h"

#include <stdlib.h>

typedef struct sum {
    int size;
    bool goes_directly;
    dbl_share shares[GX_DOUBLE_MAX_DEVICES];
} sum;

struct dbl_meeting {
    sum sum;
    int arrived;
    dbl_mark *arrivals[GX_DOUBLE_MAX_DEVICES];
    dbl_mark *done;
    dbl_meeting *next;
};

/* NCCL sets up peer access for itself, whatever the program has enabled. */
static gx_double_link_kind fate_on_way_to(const sum *job, int rank, size_t bytes)
{
    int to = job->shares[rank].device;
    int from = job->shares[(rank + job->size - 1) % job->size].device;
    bool is_direct =
        job->goes_directly && dbl_offers_access(from, to) && dbl_offers_access(to, from);
    return is_direct ? dbl_fate_of(from, to, bytes) : GX_DOUBLE_LINK_GOOD;
}

/* Each addition is rounded to the type, as it is on the way round a ring. */
static cudaError_t run_sum(const void *arguments, int device)
{
    (void)device;
    const sum *job = arguments;
    const size_t count = job->shares[0].count;
    const dbl_type type = job->shares[0].type;
    const size_t bytes = count * dbl_type_bytes(type);
    const void *from[GX_DOUBLE_MAX_DEVICES];
    void *to[GX_DOUBLE_MAX_DEVICES];
    for (int i = 0; i < job->size; i++) {
        if (job->shares[i].count != count || job->shares[i].type != type) {
            return DBL_REJECT(cudaErrorLaunchTimeout,
                              "the ranks launched their sums in different orders");
        }
        from[i] = dbl_reach(job->shares[i].device, job->shares[i].from, bytes, "a rank's input");
        to[i] = dbl_reach(job->shares[i].device, job->shares[i].to, bytes, "a rank's output");
        if (!from[i] || !to[i]) {
            return cudaErrorIllegalAddress;
        }
    }
    void *totals = dbl_allocate(bytes, 1);
    for (int i = 0; i < job->size; i++) {
        for (int64_t at = 0; at < (int64_t)count; at++) {
            float term = dbl_load(type, from[i], at);
            dbl_store(type, totals, at, i ? dbl_load(type, totals, at) + term : term);
        }
    }
    for (int i = 0; i < job->size; i++) {
        dbl_deliver(fate_on_way_to(job, i, bytes), to[i], totals, bytes);
    }
    free(totals);
    return cudaSuccess;
}

/* Each rank answers for its own buffers on its own stream, since the end of one rank's part says
 * nothing of the others'. */
static cudaError_t note_share(const void *arguments, int device)
{
    const dbl_share *share = arguments;
    size_t bytes = share->count * dbl_type_bytes(share->type);
    bool reached = dbl_reach_to(DBL_READS, device, share->from, bytes, "a rank's input") &&
                   dbl_reach_to(DBL_WRITES, device, share->to, bytes, "a rank's output");
    return reached ? cudaSuccess : cudaErrorIllegalAddress;
}

static dbl_meeting *next_meeting_of(const struct gx_nccl_rank *rank)
{
    dbl_meeting **link = &rank->clique->unfinished;
    while (*link && (*link)->arrivals[rank->number]) {
        link = &(*link)->next;
    }
    if (!*link) {
        dbl_meeting meeting = {{rank->clique->size, rank->clique->goes_directly},
                               .done = dbl_mark_promise()};
        *link = dbl_duplicate(&meeting, sizeof meeting);
    }
    return *link;
}

static void end_oldest_meeting(dbl_clique *clique)
{
    dbl_meeting *meeting = clique->unfinished;
    clique->unfinished = meeting->next;
    for (int i = 0; i < clique->size; i++) {
        dbl_mark_release(meeting->arrivals[i]);
    }
    dbl_mark_release(meeting->done);
    free(meeting);
}

/* The stream of the last rank to come does the work, and the others wait for that. */
static void issue_share(dbl_stream *stream, const void *arguments)
{
    const dbl_share *share = arguments;
    dbl_clique *clique = share->rank->clique;
    if (clique->is_abandoned) {
        return;
    }
    dbl_meeting *meeting = next_meeting_of(share->rank);
    meeting->sum.shares[share->rank->number] = *share;
    meeting->arrivals[share->rank->number] = dbl_mark_end(stream);
    if (++meeting->arrived < clique->size) {
        dbl_queue_wait(stream, meeting->done);
    } else {
        for (int i = 0; i < clique->size; i++) {
            dbl_queue_wait(stream, meeting->arrivals[i]);
        }
        dbl_queue_job(stream, DBL_JOB(DBL_WORK_KERNEL, "a sum", run_sum, &meeting->sum));
        dbl_mark_place(meeting->done, stream);
        end_oldest_meeting(clique);
    }
    dbl_queue_job(stream, DBL_JOB(DBL_WORK_OTHER, "a sum", note_share, share));
}

void dbl_submit_share(dbl_stream *stream, const dbl_share *share)
{
    dbl_counters_of(stream)->all_reduces++;
    dbl_needs(stream, share->rank);
    dbl_issue(stream, issue_share, share, sizeof *share);
}

bool dbl_abandon_sums(dbl_clique *clique)
{
    bool found = clique->unfinished != NULL;
    clique->is_abandoned = true;
    while (clique->unfinished) {
        dbl_mark_break(clique->unfinished->done);
        end_oldest_meeting(clique);
    }
    return found;
}
