/* Laying out blocks of known size and lifetime in as little memory as can be found quickly. */
#ifndef GX_PLAN_PACKING_H
#define GX_PLAN_PACKING_H

#include "base/arena.h"

/* In use from `start` up to, but not at, `end`, which is later. */
typedef struct {
    int64_t start;
    int64_t end;
    int64_t bytes; /* above 0 */
    int64_t alignment;
    int64_t offset; /* the result */
} gx_block;

/* Sets each offset so that blocks in use together do not overlap, and gives the room that they
 * take. */
gx_status gx_pack_blocks(gx_block *blocks, uint32_t count, int64_t *bytes);

#endif
