/* The live objects of each kind, sorted by handle. */
#include "recording.h"

#include <string.h>

typedef struct entry {
    uintptr_t handle;
    void *object;
} entry;

typedef struct table {
    const char *noun;
    entry *entries;
    size_t count;
} table;

static table tables[DBL_KIND_COUNT] = {
    [DBL_DEVICE_MEMORY] = {.noun = "device allocation"},
    [DBL_PINNED_MEMORY] = {.noun = "pinned allocation"},
    [DBL_STREAM] = {.noun = "stream"},
    [DBL_EVENT] = {.noun = "event"},
    [DBL_LIBRARY] = {.noun = "library"},
    [DBL_KERNEL] = {.noun = "kernel"},
    [DBL_CUBLAS_HANDLE] = {.noun = "cuBLAS handle"},
    [DBL_CUDNN_HANDLE] = {.noun = "cuDNN handle"},
    [DBL_CUDNN_DESCRIPTOR] = {.noun = "cuDNN descriptor"},
    [DBL_COMMUNICATOR] = {.noun = "communicator"},
    [DBL_CAPTURE] = {.noun = "capture"},
    [DBL_GRAPH] = {.noun = "graph"},
    [DBL_EXECUTABLE_GRAPH] = {.noun = "executable graph"},
};

static size_t count_up_to(const table *objects, uintptr_t handle)
{
    size_t low = 0;
    size_t high = objects->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (objects->entries[middle].handle <= handle) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

void dbl_register(dbl_kind kind, const void *handle, void *object)
{
    table *objects = &tables[kind];
    size_t place = count_up_to(objects, (uintptr_t)handle);
    objects->entries = dbl_grow(objects->entries, objects->count, sizeof(entry));
    entry *slot = &objects->entries[place];
    memmove(slot + 1, slot, (objects->count - place) * sizeof(entry));
    *slot = (entry){(uintptr_t)handle, object};
    objects->count++;
}

void dbl_unregister(dbl_kind kind, const void *handle)
{
    table *objects = &tables[kind];
    size_t after = count_up_to(objects, (uintptr_t)handle);
    entry *next = &objects->entries[after];
    memmove(next - 1, next, (objects->count - after) * sizeof(entry));
    objects->count--;
    dbl_recordings_lose(handle, objects->noun);
}

void *dbl_find(dbl_kind kind, const void *handle)
{
    const table *objects = &tables[kind];
    size_t after = count_up_to(objects, (uintptr_t)handle);
    if (after == 0 || objects->entries[after - 1].handle != (uintptr_t)handle) {
        return DBL_REJECT(NULL, "%p is not a live %s", handle, objects->noun);
    }
    return objects->entries[after - 1].object;
}

void *dbl_find_below(dbl_kind kind, uintptr_t address)
{
    size_t after = count_up_to(&tables[kind], address);
    return after ? tables[kind].entries[after - 1].object : NULL;
}

void dbl_complain_of_live_objects(void)
{
    for (dbl_kind kind = 0; kind < DBL_KIND_COUNT; kind++) {
        if (tables[kind].count > 0 && kind != DBL_KERNEL) {
            dbl_complain("a leak: %s, %zu times", tables[kind].noun, tables[kind].count);
        }
    }
}

gx_double_live gx_double_get_live(void)
{
    dbl_lock();
    gx_double_live live = {
        .device_allocations = (long)tables[DBL_DEVICE_MEMORY].count,
        .pinned_allocations = (long)tables[DBL_PINNED_MEMORY].count,
        .streams = (long)tables[DBL_STREAM].count,
        .events = (long)tables[DBL_EVENT].count,
        .libraries = (long)tables[DBL_LIBRARY].count,
        .cublas_handles = (long)tables[DBL_CUBLAS_HANDLE].count,
        .cudnn_handles = (long)tables[DBL_CUDNN_HANDLE].count,
        .cudnn_descriptors = (long)tables[DBL_CUDNN_DESCRIPTOR].count,
        .communicators = (long)tables[DBL_COMMUNICATOR].count,
        .captures = (long)tables[DBL_CAPTURE].count,
        .graphs = (long)(tables[DBL_GRAPH].count + tables[DBL_EXECUTABLE_GRAPH].count),
    };
    dbl_unlock();
    live.total = live.device_allocations + live.pinned_allocations + live.streams + live.events +
                 live.libraries + live.cublas_handles + live.cudnn_handles +
                 live.cudnn_descriptors + live.communicators + live.captures + live.graphs;
    return live;
}
