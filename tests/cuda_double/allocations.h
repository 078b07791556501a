/* Device and pinned allocations, and who may reach them. */
#ifndef GX_CUDA_DOUBLE_ALLOCATIONS_H
#define GX_CUDA_DOUBLE_ALLOCATIONS_H

#include "shadow.h"
#include "state.h"

enum {
    DBL_HOST = -1
};

typedef struct dbl_allocation {
    int device;          /* or DBL_HOST */
    unsigned char *base; /* what the caller was given; it faults if the memory is a device's */
    unsigned char *data; /* where the bytes are */
    size_t bytes;
    bool is_registered; /* the caller's own memory, pinned by cudaHostRegister */
    dbl_shadow *shadow;
} dbl_allocation;

/* The allocation that holds `address`, or null. */
const dbl_allocation *dbl_allocation_at(uintptr_t address);

/* Where the `bytes` at `address` inside `allocation` are. Complains and returns null if they run
 * past its end. */
void *dbl_allocation_data(const dbl_allocation *allocation, uintptr_t address, size_t bytes);

/* A device reaches its own memory, pinned memory, and the peers that it has enabled. */
bool dbl_can_reach(int device, const dbl_allocation *allocation);

/* Where the `bytes` at `pointer` are, for work on `device`. Complains about `what` and returns null
 * if the device cannot reach them all. */
void *dbl_reach(int device, const void *pointer, size_t bytes, const char *what);

/* Tells the shadow that the running job uses those bytes, which have been reached. */
void dbl_note_use(uintptr_t address, size_t bytes, dbl_use use);

/* Both of those. */
void *dbl_reach_to(dbl_use use, int device, const void *pointer, size_t bytes, const char *what);

/* Spoils a library's workspace as using it would. False if `device` cannot reach it. */
bool dbl_use_workspace(int device, const void *workspace, size_t bytes);

#endif
