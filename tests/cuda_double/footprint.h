/* The bytes that one kernel reads and writes, gathered from its many small accesses. */
#ifndef GX_CUDA_DOUBLE_FOOTPRINT_H
#define GX_CUDA_DOUBLE_FOOTPRINT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct dbl_tile dbl_tile;

enum {
    DBL_RECENT_TILES = 256
};

/* All zeros is an empty one. */
typedef struct dbl_footprint {
    dbl_tile **tiles; /* in the order of their addresses */
    size_t tile_count;
    dbl_tile *recent[DBL_RECENT_TILES];
} dbl_footprint;

/* A read of what the kernel has written itself does not count. */
void dbl_footprint_add(dbl_footprint *footprint, uint64_t address, size_t bytes, bool writes);

/* Hands the reads and then the writes to the allocations' shadows, and frees the footprint. */
void dbl_footprint_finish(dbl_footprint *footprint);

#endif
