/* The runtime's allocation functions. */
#include "allocations.h"
#include "schedule.h"
#include "watch.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    POISON_TILE_BYTES = 4 << 20,
    /* Unusable addresses after each device allocation, so that an overrun lands in no other. */
    GUARD_BYTES = 1 << 20,
    /* Device addresses start this far into a page: cudaMalloc promises no better alignment. */
    DEVICE_ALIGNMENT = 256,
    SPOILED_WORKSPACE_BYTES = 64 << 10
};

static size_t used_bytes[GX_DOUBLE_MAX_DEVICES];

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static int poison_file(void)
{
    static int file = -1;
    if (file < 0) {
        void *tile = memset(dbl_allocate(POISON_TILE_BYTES, 1), DBL_POISON, POISON_TILE_BYTES);
        file = memfd_create("cuda-double-poison", MFD_CLOEXEC);
        if (file < 0 || write(file, tile, POISON_TILE_BYTES) != POISON_TILE_BYTES) {
            dbl_abort("cannot create the file that fresh memory is mapped from");
        }
        free(tile);
    }
    return file;
}

static unsigned char *reserve(size_t bytes)
{
    void *start = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

/* Copy-on-write views of one tile of poison, so that only the pages written cost anything. */
static unsigned char *map_poison(size_t bytes)
{
    unsigned char *start = reserve(bytes);
    for (size_t done = 0; start && done < bytes; done += POISON_TILE_BYTES) {
        if (mmap(start + done, smaller(bytes - done, POISON_TILE_BYTES), PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, poison_file(), 0) == MAP_FAILED) {
            munmap(start, bytes);
            return NULL;
        }
    }
    return start;
}

static dbl_kind kind_of(int device)
{
    return device == DBL_HOST ? DBL_PINNED_MEMORY : DBL_DEVICE_MEMORY;
}

static size_t free_bytes_of(int device)
{
    size_t taken_bytes = used_bytes[device] + (dbl_card_of(device) ? 0 : dbl.config.taken_bytes);
    return dbl.config.memory_bytes - smaller(taken_bytes, dbl.config.memory_bytes);
}

static void admit(dbl_allocation allocation)
{
    dbl_catch_faults();
    allocation.shadow = dbl_shadow_new(allocation.device);
    dbl_register(kind_of(allocation.device), allocation.base,
                 dbl_duplicate(&allocation, sizeof allocation));
}

/* The host learns nothing from this wait, which CUDA does not promise. */
static void retire(dbl_allocation *allocation)
{
    dbl_run_everything();
    dbl_watches_end_within((uintptr_t)allocation->base, allocation->bytes);
    dbl_unregister(kind_of(allocation->device), allocation->base);
    dbl_shadow_free(allocation->shadow);
}

static cudaError_t allocate(void **pointer, size_t bytes, int device)
{
    if (bytes == 0) {
        *pointer = NULL;
        return cudaSuccess;
    }
    if (device != DBL_HOST && bytes > free_bytes_of(device)) {
        return cudaErrorMemoryAllocation;
    }
    unsigned char *data = map_poison(bytes);
    if (!data) {
        return cudaErrorMemoryAllocation;
    }
    dbl_allocation allocation = {.device = device, .base = data, .data = data, .bytes = bytes};
    if (device != DBL_HOST) {
        unsigned char *addresses = reserve(bytes + GUARD_BYTES);
        if (!addresses) {
            munmap(data, bytes);
            return cudaErrorMemoryAllocation;
        }
        allocation.base = addresses + DEVICE_ALIGNMENT;
        used_bytes[device] += bytes;
    }
    admit(allocation);
    *pointer = allocation.base;
    return cudaSuccess;
}

static cudaError_t release(dbl_kind kind, void *pointer)
{
    if (!pointer) {
        return cudaSuccess;
    }
    dbl_allocation *allocation = dbl_find(kind, pointer);
    if (!allocation) {
        return cudaErrorInvalidValue;
    }
    if (allocation->is_registered) {
        return DBL_REJECT(cudaErrorInvalidValue, "the memory was pinned by cudaHostRegister");
    }
    retire(allocation);
    if (allocation->device != DBL_HOST) {
        used_bytes[allocation->device] -= allocation->bytes;
        munmap(allocation->base - DEVICE_ALIGNMENT, allocation->bytes + GUARD_BYTES);
    }
    munmap(allocation->data, allocation->bytes);
    free(allocation);
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **devPtr, size_t size)
{
    return DBL_RUNTIME_CALL(allocate(devPtr, size, dbl_current_device));
}

cudaError_t cudaFree(void *devPtr)
{
    return DBL_RUNTIME_RELEASE(release(DBL_DEVICE_MEMORY, devPtr));
}

cudaError_t cudaHostAlloc(void **pHost, size_t size, unsigned int flags)
{
    const unsigned known = cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined;
    return DBL_RUNTIME_CALL(flags & ~known ? cudaErrorInvalidValue
                                           : allocate(pHost, size, DBL_HOST));
}

cudaError_t cudaFreeHost(void *ptr)
{
    return DBL_RUNTIME_RELEASE(release(DBL_PINNED_MEMORY, ptr));
}

static cudaError_t register_memory(void *pointer, size_t bytes, unsigned flags)
{
    if (!pointer || bytes == 0 ||
        flags & ~(unsigned)(cudaHostRegisterPortable | cudaHostRegisterMapped)) {
        return DBL_REJECT(cudaErrorInvalidValue,
                          "the range is empty, or the double lacks flags %#x", flags);
    }
    uintptr_t start = (uintptr_t)pointer;
    const dbl_allocation *below = dbl_find_below(DBL_PINNED_MEMORY, start + bytes - 1);
    if (dbl_allocation_at(start) || (below && (uintptr_t)below->base >= start)) {
        return DBL_REJECT(cudaErrorHostMemoryAlreadyRegistered,
                          "some of the range is already CUDA's");
    }
    admit((dbl_allocation){DBL_HOST, pointer, pointer, bytes, .is_registered = true});
    return cudaSuccess;
}

cudaError_t cudaHostRegister(void *ptr, size_t size, unsigned int flags)
{
    return DBL_RUNTIME_CALL(register_memory(ptr, size, flags));
}

static cudaError_t unregister_memory(void *pointer)
{
    dbl_allocation *allocation = dbl_find(DBL_PINNED_MEMORY, pointer);
    if (!allocation) {
        return cudaErrorHostMemoryNotRegistered;
    }
    if (!allocation->is_registered) {
        return DBL_REJECT(cudaErrorHostMemoryNotRegistered, "the memory came from cudaHostAlloc");
    }
    retire(allocation);
    free(allocation);
    return cudaSuccess;
}

cudaError_t cudaHostUnregister(void *ptr)
{
    return DBL_RUNTIME_RELEASE(unregister_memory(ptr));
}

static cudaError_t get_memory_info(size_t *free_bytes, size_t *total_bytes)
{
    *total_bytes = dbl.config.memory_bytes;
    *free_bytes = free_bytes_of(dbl_current_device);
    return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t *free, size_t *total)
{
    return DBL_RUNTIME_CALL(get_memory_info(free, total));
}

const dbl_allocation *dbl_allocation_at(uintptr_t address)
{
    const dbl_kind kinds[] = {DBL_DEVICE_MEMORY, DBL_PINNED_MEMORY};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const dbl_allocation *allocation = dbl_find_below(kinds[i], address);
        if (allocation && address - (uintptr_t)allocation->base < allocation->bytes) {
            return allocation;
        }
    }
    return NULL;
}

void *dbl_allocation_data(const dbl_allocation *allocation, uintptr_t address, size_t bytes)
{
    size_t offset = address - (uintptr_t)allocation->base;
    if (bytes > allocation->bytes - offset) {
        return DBL_REJECT(NULL, "%zu bytes at offset %zu overrun an allocation of %zu bytes", bytes,
                          offset, allocation->bytes);
    }
    return allocation->data + offset;
}

bool dbl_can_reach(int device, const dbl_allocation *allocation)
{
    return allocation->device == DBL_HOST || allocation->device == device ||
           dbl.peer_enabled[device][allocation->device];
}

void *dbl_reach(int device, const void *pointer, size_t bytes, const char *what)
{
    const dbl_allocation *allocation = dbl_allocation_at((uintptr_t)pointer);
    if (!allocation) {
        return DBL_REJECT(NULL, "%s at %p is not in device or pinned memory", what, pointer);
    }
    if (!dbl_can_reach(device, allocation)) {
        return DBL_REJECT(NULL, "%s is on device %d, to which device %d has no peer access", what,
                          allocation->device, device);
    }
    return dbl_allocation_data(allocation, (uintptr_t)pointer, bytes);
}

/* A kernel's footprint can run on from one registered range into the next. */
void dbl_note_use(uintptr_t address, size_t bytes, dbl_use use)
{
    while (bytes > 0) {
        const dbl_allocation *allocation = dbl_allocation_at(address);
        size_t start = address - (uintptr_t)allocation->base;
        size_t inside = smaller(bytes, allocation->bytes - start);
        dbl_shadow_use(allocation->shadow, start, start + inside, use);
        address += inside;
        bytes -= inside;
    }
}

void *dbl_reach_to(dbl_use use, int device, const void *pointer, size_t bytes, const char *what)
{
    void *data = dbl_reach(device, pointer, bytes, what);
    if (data) {
        dbl_note_use((uintptr_t)pointer, bytes, use);
    }
    return data;
}

bool dbl_use_workspace(int device, const void *workspace, size_t bytes)
{
    if (bytes == 0) {
        return true;
    }
    unsigned char *data = dbl_reach_to(DBL_SPOILS, device, workspace, bytes, "the workspace");
    if (!data) {
        return false;
    }
    /* The two ends are where a neighbouring buffer would overlap it, and the rest stays cheap. */
    size_t spoiled = smaller(bytes, SPOILED_WORKSPACE_BYTES);
    memset(data, DBL_POISON, spoiled);
    memset(data + bytes - spoiled, DBL_POISON, spoiled);
    return true;
}
