/* NCCL, as one thread uses it for all of a clique's ranks: sums that are issued in groups. */
#include "allocations.h"
#include "elements.h"
#include "peers.h"
#include "runtime/cuda/nccl/interface.h"
#include "schedule.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC visibility push(default)
gx_nccl_version_query ncclGetVersion;
gx_nccl_starter ncclCommInitAll;
gx_nccl_ender ncclCommDestroy, ncclCommAbort;
gx_nccl_bracket ncclGroupStart, ncclGroupEnd;
gx_nccl_reducer ncclAllReduce;
gx_nccl_result_text ncclGetErrorString;
gx_nccl_error_text ncclGetLastError;
#pragma GCC visibility pop

struct gx_nccl_rank {
    long clique;
    int size; /* of the clique */
    int number;
    int device;
    bool goes_directly; /* wherever both devices are offered peer access */
};

typedef struct share {
    gx_nccl_rank *rank; /* NULL until it joins */
    int device;
    const void *from;
    void *to;
    cudaStream_t stream;
} share;

typedef struct sum {
    gx_nccl_rank first; /* to join */
    size_t count;
    dbl_type type;
    int joined;
    share shares[GX_DOUBLE_MAX_DEVICES];
} sum;

static _Thread_local struct {
    bool is_open;
    gx_nccl_result failure; /* of any call in it, which drops the whole group */
    sum sum;
} group;

__attribute__((constructor)) static void take_nccls_name(void)
{
    if (!dlopen(NCCL_NAME_LIBRARY, RTLD_NOW | RTLD_LOCAL)) {
        dbl_abort(dlerror());
    }
}

static gx_nccl_result leave(gx_nccl_result result)
{
    result = dbl.refusal == cudaSuccess ? result : GX_NCCL_CUDA_ERROR;
    dbl_unlock();
    return result;
}

#define NCCL_CALL(action) leave(dbl_enter(__func__) ? (action) : GX_NCCL_SUCCESS)

gx_nccl_result ncclGetVersion(int *version)
{
    dbl_lock();
    *version = dbl.config.nccl_version;
    return leave(GX_NCCL_SUCCESS);
}

const char *ncclGetErrorString(gx_nccl_result result)
{
    switch (result) {
    case GX_NCCL_SUCCESS:
        return "no error";
    case GX_NCCL_CUDA_ERROR:
        return "unhandled cuda error";
    case GX_NCCL_INVALID_ARGUMENT:
        return "invalid argument";
    default:
        return "invalid usage";
    }
}

const char *ncclGetLastError(gx_nccl_rank *rank)
{
    (void)rank;
    return gx_double_last_complaint();
}

static gx_nccl_result create_clique(gx_nccl_rank **ranks, int count, const int *devices)
{
    static long cliques;
    if (dbl.config.nccl_version == 0 || count < 1) {
        return DBL_REJECT(GX_NCCL_INVALID_ARGUMENT, "there is no NCCL, or there are no ranks");
    }
    bool is_taken[GX_DOUBLE_MAX_DEVICES] = {0};
    for (int i = 0; i < count; i++) {
        if (!dbl_is_device(devices[i])) {
            return DBL_REJECT(GX_NCCL_INVALID_ARGUMENT, "there is no device %d", devices[i]);
        }
        if (is_taken[devices[i]]) {
            return DBL_REJECT(GX_NCCL_INVALID_USAGE, "two ranks are on device %d", devices[i]);
        }
        is_taken[devices[i]] = true;
    }
    cliques++;
    const char *disabled = getenv("NCCL_P2P_DISABLE");
    bool goes_directly = !disabled || strcmp(disabled, "1") != 0;
    for (int i = 0; i < count; i++) {
        gx_nccl_rank rank = {cliques, count, i, devices[i], goes_directly};
        ranks[i] = dbl_duplicate(&rank, sizeof rank);
        dbl_register(DBL_COMMUNICATOR, ranks[i], ranks[i]);
    }
    return GX_NCCL_SUCCESS;
}

gx_nccl_result ncclCommInitAll(gx_nccl_rank **ranks, int count, const int *devices)
{
    return NCCL_CALL(create_clique(ranks, count, devices));
}

static gx_nccl_result release(gx_nccl_rank *rank, bool aborts)
{
    if (!dbl_find(DBL_COMMUNICATOR, rank)) {
        return GX_NCCL_INVALID_ARGUMENT;
    }
    bool would_hang = dbl_free_stranded_streams(rank) && !aborts;
    dbl_unregister(DBL_COMMUNICATOR, rank);
    free(rank);
    return would_hang ? DBL_REJECT(GX_NCCL_INVALID_USAGE, "it would wait for a sum that never ends")
                      : GX_NCCL_SUCCESS;
}

gx_nccl_result ncclCommDestroy(gx_nccl_rank *rank)
{
    dbl_enter(__func__);
    return leave(release(rank, false));
}

gx_nccl_result ncclCommAbort(gx_nccl_rank *rank)
{
    dbl_enter(__func__);
    return leave(release(rank, true));
}

static gx_nccl_result open_group(void)
{
    if (group.is_open) {
        return DBL_REJECT(GX_NCCL_INVALID_USAGE, "the double does not nest groups");
    }
    memset(&group, 0, sizeof group);
    group.is_open = true;
    return GX_NCCL_SUCCESS;
}

gx_nccl_result ncclGroupStart(void)
{
    return NCCL_CALL(open_group());
}

static bool is_on_device(const void *pointer, size_t bytes, int device)
{
    const dbl_allocation *allocation = dbl_allocation_at((uintptr_t)pointer);
    if (!allocation || allocation->device != device) {
        return DBL_REJECT(false, "the buffer at %p is not on device %d", pointer, device);
    }
    return dbl_allocation_data(allocation, (uintptr_t)pointer, bytes) != NULL;
}

static bool is_valid(const share *given, size_t bytes)
{
    const dbl_stream *stream = dbl_stream_find(given->stream, given->device);
    if (!stream || !is_on_device(given->from, bytes, given->device) ||
        !is_on_device(given->to, bytes, given->device)) {
        return false;
    }
    if (stream->device != given->device) {
        return DBL_REJECT(false, "a rank on device %d is given a stream of device %d",
                          given->device, stream->device);
    }
    uintptr_t from = (uintptr_t)given->from;
    uintptr_t to = (uintptr_t)given->to;
    return from == to || from + bytes <= to || to + bytes <= from ||
           DBL_REJECT(false, "the buffers overlap without being the same");
}

static gx_nccl_result join(share given, size_t count, gx_nccl_type type,
                           gx_nccl_operation operation)
{
    const gx_nccl_rank *rank = dbl_find(DBL_COMMUNICATOR, given.rank);
    if (!rank) {
        return GX_NCCL_INVALID_ARGUMENT;
    }
    if (operation != GX_NCCL_SUM ||
        (type != GX_NCCL_F32 && type != GX_NCCL_F16 && type != GX_NCCL_BF16)) {
        return DBL_REJECT(GX_NCCL_INVALID_ARGUMENT, "the double only sums f32, f16 and bf16");
    }
    dbl_type element = type == GX_NCCL_F32 ? DBL_F32 : type == GX_NCCL_F16 ? DBL_F16 : DBL_BF16;
    given.device = rank->device;
    if (!is_valid(&given, count * dbl_type_bytes(element))) {
        return GX_NCCL_INVALID_ARGUMENT;
    }
    sum *job = &group.sum;
    if (job->joined == 0) {
        *job = (sum){*rank, count, element};
    }
    if (!group.is_open || rank->clique != job->first.clique || job->shares[rank->number].rank) {
        return DBL_REJECT(GX_NCCL_INVALID_USAGE, "the double needs a group around each sum");
    }
    if (count != job->count || element != job->type) {
        return DBL_REJECT(GX_NCCL_INVALID_USAGE, "ranks %d and %d differ in count or type",
                          job->first.number, rank->number);
    }
    job->shares[rank->number] = given;
    job->joined++;
    dbl.counters.all_reduces++;
    return GX_NCCL_SUCCESS;
}

gx_nccl_result ncclAllReduce(const void *from, void *to, size_t count, gx_nccl_type type,
                             gx_nccl_operation operation, gx_nccl_rank *rank, cudaStream_t stream)
{
    share given = {.rank = rank, .from = from, .to = to, .stream = stream};
    gx_nccl_result result = NCCL_CALL(join(given, count, type, operation));
    group.failure = result == GX_NCCL_SUCCESS ? group.failure : result;
    return result;
}

/* NCCL sets up peer access for itself, whatever the program has enabled. */
static gx_double_link_kind fate_on_way_to(const sum *job, int rank, size_t bytes)
{
    int to = job->shares[rank].device;
    int from = job->shares[(rank + job->joined - 1) % job->joined].device;
    bool is_direct =
        job->first.goes_directly && dbl_offers_access(from, to) && dbl_offers_access(to, from);
    return is_direct ? dbl_fate_of(from, to, bytes) : GX_DOUBLE_LINK_GOOD;
}

/* Each addition is rounded to the type, as it is on the way round a ring. */
static cudaError_t run_sum(const void *arguments, int device)
{
    (void)device;
    const sum *job = arguments;
    size_t bytes = job->count * dbl_type_bytes(job->type);
    const void *from[GX_DOUBLE_MAX_DEVICES];
    void *to[GX_DOUBLE_MAX_DEVICES];
    for (int i = 0; i < job->joined; i++) {
        from[i] = dbl_reach(job->shares[i].device, job->shares[i].from, bytes, "a rank's input");
        to[i] = dbl_reach(job->shares[i].device, job->shares[i].to, bytes, "a rank's output");
        if (!from[i] || !to[i]) {
            return cudaErrorIllegalAddress;
        }
    }
    void *totals = dbl_allocate(bytes, 1);
    for (int i = 0; i < job->joined; i++) {
        for (int64_t at = 0; at < (int64_t)job->count; at++) {
            float term = dbl_load(job->type, from[i], at);
            dbl_store(job->type, totals, at, i ? dbl_load(job->type, totals, at) + term : term);
        }
    }
    for (int i = 0; i < job->joined; i++) {
        dbl_deliver(fate_on_way_to(job, i, bytes), to[i], totals, bytes);
    }
    free(totals);
    return cudaSuccess;
}

static void make_wait(dbl_stream *waiter, dbl_stream *awaited)
{
    dbl_mark *mark = dbl_mark_end(awaited);
    dbl_submit_wait(waiter, mark);
    dbl_mark_release(mark);
}

/* Rank 0's stream does the work once every stream has got this far, and holds them until then. A
 * launch that fails has started rank 0 alone. */
static gx_nccl_result launch(const sum *job, bool fails)
{
    if (job->joined != job->first.size) {
        return DBL_REJECT(GX_NCCL_INVALID_USAGE, "only %d of %d ranks are in the group",
                          job->joined, job->first.size);
    }
    dbl_stream *streams[GX_DOUBLE_MAX_DEVICES];
    for (int i = 0; i < job->joined; i++) {
        streams[i] = dbl_stream_find(job->shares[i].stream, job->shares[i].device);
        if (!streams[i] || !dbl_find(DBL_COMMUNICATOR, job->shares[i].rank)) {
            return GX_NCCL_INVALID_ARGUMENT;
        }
    }
    if (fails) {
        streams[0]->stranded_by = job->shares[0].rank;
        return GX_NCCL_CUDA_ERROR;
    }
    for (int i = 1; i < job->joined; i++) {
        make_wait(streams[0], streams[i]);
    }
    dbl_submit(streams[0], DBL_WORK_KERNEL, run_sum, dbl_duplicate(job, sizeof *job));
    for (int i = 1; i < job->joined; i++) {
        make_wait(streams[i], streams[0]);
    }
    return GX_NCCL_SUCCESS;
}

gx_nccl_result ncclGroupEnd(void)
{
    bool fails = !dbl_enter(__func__);
    if (!group.is_open) {
        return leave(DBL_REJECT(GX_NCCL_INVALID_USAGE, "no group is open"));
    }
    group.is_open = false;
    bool has_work = group.failure == GX_NCCL_SUCCESS && group.sum.joined > 0;
    return leave(has_work ? launch(&group.sum, fails) : group.failure);
}
