/* Two heuristics, of which the better is kept. Going through time takes any number of blocks. Going
 * from the largest block down usually wastes less, but takes quadratic time. */
#include "plan/packing.h"

#include "base/heap.h"
#include "base/numbers.h"

#include <string.h>

enum {
    MOST_BLOCKS_BY_SIZE = 4000
};

typedef struct {
    int64_t first;
    int64_t end;
} hole;

/* Free ranges, ascending and never touching. The last has no end. */
typedef GX_VECTOR(hole) hole_list;

static gx_status insert_hole(gx_arena *scratch, hole_list *holes, uint32_t index, hole added)
{
    GX_PUSH(scratch, *holes, added);
    memmove(&holes->items[index + 1], &holes->items[index],
            (holes->count - 1 - index) * sizeof added);
    holes->items[index] = added;
    return GX_OK;
}

static void remove_hole(hole_list *holes, uint32_t index)
{
    holes->count--;
    memmove(&holes->items[index], &holes->items[index + 1], (holes->count - index) * sizeof(hole));
}

static gx_status release(gx_arena *scratch, hole_list *holes, hole freed)
{
    uint32_t above = 0;
    for (uint32_t limit = holes->count - 1; above < limit;) {
        uint32_t middle = above + (limit - above) / 2;
        bool below = holes->items[middle].first < freed.first;
        above = below ? middle + 1 : above;
        limit = below ? limit : middle;
    }
    bool joins_below = above > 0 && holes->items[above - 1].end == freed.first;
    if (holes->items[above].first == freed.end) {
        holes->items[above].first = joins_below ? holes->items[above - 1].first : freed.first;
        if (joins_below) {
            remove_hole(holes, above - 1);
        }
    } else if (joins_below) {
        holes->items[above - 1].end = freed.end;
    } else {
        return insert_hole(scratch, holes, above, freed);
    }
    return GX_OK;
}

/* Takes the smallest hole that will do. */
static gx_status claim(gx_arena *scratch, hole_list *holes, const gx_block *block, int64_t *offset)
{
    uint32_t best = holes->count - 1;
    int64_t least_spare = INT64_MAX;
    for (uint32_t i = 0; i + 1 < holes->count && least_spare > 0; i++) {
        const hole *free_range = &holes->items[i];
        int64_t spare =
            free_range->end - gx_round_up(free_range->first, block->alignment) - block->bytes;
        if (spare >= 0 && spare < least_spare) {
            best = i;
            least_spare = spare;
        }
    }
    hole used = holes->items[best];
    *offset = gx_round_up(used.first, block->alignment);
    holes->items[best].first = *offset + block->bytes;
    if (holes->items[best].first == used.end) {
        remove_hole(holes, best);
    }
    return *offset > used.first ? insert_hole(scratch, holes, best, (hole){used.first, *offset})
                                : GX_OK;
}

static gx_status pack_through_time(gx_arena *scratch, gx_block *blocks, uint32_t count,
                                   gx_heap_entry *order, int64_t *bytes)
{
    for (uint32_t i = 0; i < count; i++) {
        order[i] = (gx_heap_entry){blocks[i].start, i};
    }
    gx_heap_sort(order, count);
    hole_list holes = {0};
    gx_heap in_use = {0};
    GX_PUSH(scratch, holes, (hole){0, INT64_MAX});
    *bytes = 0;
    for (uint32_t i = 0; i < count && *bytes < GX_SATURATED; i++) {
        gx_block *block = &blocks[order[i].id];
        while (in_use.count && in_use.items[0].key <= block->start) {
            const gx_block *over = &blocks[gx_heap_pop(&in_use).id];
            GX_TRY(release(scratch, &holes, (hole){over->offset, over->offset + over->bytes}));
        }
        GX_TRY(claim(scratch, &holes, block, &block->offset));
        GX_TRY(gx_heap_push(scratch, &in_use, block->end, order[i].id));
        *bytes = gx_max(*bytes, gx_sum(block->offset, block->bytes));
    }
    return GX_OK;
}

/* Each block goes as low as it can. `placed` is kept in order of offset. */
static int64_t pack_by_size(const gx_block *blocks, uint32_t count, gx_heap_entry *order,
                            gx_heap_entry *placed)
{
    for (uint32_t i = 0; i < count; i++) {
        order[i] = (gx_heap_entry){-blocks[i].bytes, i};
    }
    gx_heap_sort(order, count);
    int64_t bytes = 0;
    for (uint32_t done = 0; done < count; done++) {
        const gx_block *block = &blocks[order[done].id];
        int64_t offset = 0;
        for (uint32_t i = 0; i < done && placed[i].key < offset + block->bytes; i++) {
            const gx_block *other = &blocks[placed[i].id];
            if (other->start < block->end && block->start < other->end) {
                offset =
                    gx_max(offset, gx_round_up(placed[i].key + other->bytes, block->alignment));
            }
        }
        uint32_t index = done;
        for (; index > 0 && placed[index - 1].key > offset; index--) {
            placed[index] = placed[index - 1];
        }
        placed[index] = (gx_heap_entry){offset, order[done].id};
        bytes = gx_max(bytes, offset + block->bytes);
    }
    return bytes;
}

static gx_status pack(gx_arena *scratch, gx_block *blocks, uint32_t count, int64_t *bytes)
{
    gx_heap_entry *order;
    GX_ALLOC(scratch, order, count);
    GX_TRY(pack_through_time(scratch, blocks, count, order, bytes));
    if (count > MOST_BLOCKS_BY_SIZE) {
        return GX_OK;
    }
    gx_heap_entry *placed;
    GX_ALLOC(scratch, placed, count);
    int64_t by_size = pack_by_size(blocks, count, order, placed);
    for (uint32_t i = 0; by_size < *bytes && i < count; i++) {
        blocks[placed[i].id].offset = placed[i].key;
    }
    *bytes = gx_min(*bytes, by_size);
    return GX_OK;
}

gx_status gx_pack_blocks(gx_block *blocks, uint32_t count, int64_t *bytes)
{
    gx_arena *scratch = gx_arena_new();
    gx_status status = pack(scratch, blocks, count, bytes);
    gx_arena_free(scratch);
    return status;
}
