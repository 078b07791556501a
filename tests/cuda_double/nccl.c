/* NCCL, as one thread uses it for all of a clique's ranks: sums that are issued in groups. */
#include "allocations.h"
#include "nccl_exports.h"
#include "sums.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local struct {
    bool is_open;
    gx_nccl_result failure; /* of any call in it, which drops the whole group */
    int joined;
    int size;        /* of the clique */
    dbl_share first; /* to join */
    dbl_share shares[GX_DOUBLE_MAX_DEVICES];
    cudaStream_t streams[GX_DOUBLE_MAX_DEVICES];
} group;

__attribute__((constructor)) static void take_nccls_name(void)
{
    if (!dlopen(NCCL_NAME_LIBRARY, RTLD_NOW | RTLD_LOCAL)) {
        dbl_abort(dlerror());
    }
}

static gx_nccl_result leave(gx_nccl_result result)
{
    result = dbl_call.refusal == cudaSuccess ? result : GX_NCCL_CUDA_ERROR;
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
    dbl_lock();
    const char *text = dbl_last_complaint();
    dbl_unlock();
    return text;
}

static gx_nccl_result create_clique(gx_nccl_rank **ranks, int count, const int *devices)
{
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
    const char *disabled = getenv("NCCL_P2P_DISABLE");
    dbl_clique *clique = dbl_allocate(1, sizeof *clique);
    *clique = (dbl_clique){count, count, .goes_directly = !disabled || strcmp(disabled, "1") != 0};
    for (int i = 0; i < count; i++) {
        gx_nccl_rank rank = {clique, i, devices[i]};
        ranks[i] = dbl_duplicate(&rank, sizeof rank);
        dbl_register(DBL_COMMUNICATOR, ranks[i], ranks[i]);
    }
    return GX_NCCL_SUCCESS;
}

gx_nccl_result ncclCommInitAll(gx_nccl_rank **ranks, int count, const int *devices)
{
    return NCCL_CALL(create_clique(ranks, count, devices));
}

static bool free_stranded_streams(const gx_nccl_rank *rank)
{
    bool found = false;
    for (dbl_stream *stream = dbl_streams; stream; stream = stream->next) {
        if (stream->stranded_by == rank) {
            stream->stranded_by = NULL;
            found = true;
        }
    }
    return found;
}

/* Both ways of ending a rank wait until every graph that captured it has been destroyed. */
static gx_nccl_result release(gx_nccl_rank *rank, bool aborts)
{
    if (!dbl_find(DBL_COMMUNICATOR, rank)) {
        return GX_NCCL_INVALID_ARGUMENT;
    }
    gx_nccl_result result = GX_NCCL_SUCCESS;
    bool was_stranded = free_stranded_streams(rank);
    if ((dbl_abandon_sums(rank->clique) || was_stranded) && !aborts) {
        result = DBL_REJECT(GX_NCCL_INVALID_USAGE, "it would wait for a sum that never ends");
    }
    while (result == GX_NCCL_SUCCESS && dbl_any_recording_needs(rank)) {
        if (!dbl_wait_for_other_threads()) {
            result = DBL_REJECT(
                GX_NCCL_INVALID_USAGE,
                "it would wait for ever for a graph that holds the communicator to be destroyed");
        }
    }
    dbl_unregister(DBL_COMMUNICATOR, rank);
    if (--rank->clique->live_ranks == 0) {
        free(rank->clique);
    }
    free(rank);
    return result;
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

static bool is_valid(const dbl_share *given, cudaStream_t handle)
{
    size_t bytes = given->count * dbl_type_bytes(given->type);
    const dbl_stream *stream = dbl_stream_find(handle, given->device);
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

static gx_nccl_result join(dbl_share given, cudaStream_t stream, gx_nccl_type type,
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
    given.type = type == GX_NCCL_F32 ? DBL_F32 : type == GX_NCCL_F16 ? DBL_F16 : DBL_BF16;
    given.device = rank->device;
    if (!is_valid(&given, stream)) {
        return GX_NCCL_INVALID_ARGUMENT;
    }
    if (group.joined == 0) {
        group.first = given;
        group.size = rank->clique->size;
    }
    if (!group.is_open || rank->clique != group.first.rank->clique ||
        group.shares[rank->number].rank) {
        return DBL_REJECT(GX_NCCL_INVALID_USAGE, "the double needs a group around each sum");
    }
    if (given.count != group.first.count || given.type != group.first.type) {
        return DBL_REJECT(GX_NCCL_INVALID_USAGE, "ranks %d and %d differ in count or type",
                          group.first.rank->number, rank->number);
    }
    group.shares[rank->number] = given;
    group.streams[rank->number] = stream;
    group.joined++;
    return GX_NCCL_SUCCESS;
}

gx_nccl_result ncclAllReduce(const void *from, void *to, size_t count, gx_nccl_type type,
                             gx_nccl_operation operation, gx_nccl_rank *rank, cudaStream_t stream)
{
    dbl_share given = {.rank = rank, .from = from, .to = to, .count = count};
    gx_nccl_result result = NCCL_CALL(join(given, stream, type, operation));
    group.failure = result == GX_NCCL_SUCCESS ? group.failure : result;
    return result;
}

/* A launch that fails has started rank 0 alone. */
static gx_nccl_result launch(bool fails)
{
    if (group.joined != group.size) {
        return DBL_REJECT(GX_NCCL_INVALID_USAGE, "only %d of %d ranks are in the group",
                          group.joined, group.size);
    }
    dbl_stream *streams[GX_DOUBLE_MAX_DEVICES];
    const int size = group.size;
    for (int i = 0; i < size; i++) {
        streams[i] = dbl_stream_find(group.streams[i], group.shares[i].device);
        if (!streams[i] || !dbl_find(DBL_COMMUNICATOR, group.shares[i].rank)) {
            return GX_NCCL_INVALID_ARGUMENT;
        }
        if (!streams[i]->capture != !streams[0]->capture) {
            return DBL_REJECT(GX_NCCL_INVALID_USAGE, "all or none of a group must be captured");
        }
    }
    for (int i = 0; i < size; i++) {
        if (!fails) {
            dbl_submit_share(streams[i], &group.shares[i]);
        } else if (i == 0 && !streams[i]->capture) {
            streams[i]->stranded_by = group.shares[i].rank;
        }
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
    bool has_work = group.failure == GX_NCCL_SUCCESS && group.joined > 0;
    return leave(has_work ? launch(fails) : group.failure);
}
