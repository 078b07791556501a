/* A kernel's footprint, as a bit for each byte of the tiles of addresses that it touches. */
#include "footprint.h"
#include "allocations.h"

#include <stdlib.h>
#include <string.h>

enum {
    WORD_BITS = 64,
    TILE_BYTES = 4096,
    TILE_WORDS = TILE_BYTES / WORD_BITS
};

struct dbl_tile {
    uint64_t number;
    uint64_t read[TILE_WORDS];
    uint64_t written[TILE_WORDS];
};

static dbl_tile *find_or_add_tile(dbl_footprint *footprint, uint64_t number)
{
    size_t low = 0;
    size_t high = footprint->tile_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (footprint->tiles[middle]->number < number) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    if (low == footprint->tile_count || footprint->tiles[low]->number != number) {
        DBL_PUSH(footprint->tiles, footprint->tile_count, NULL);
        dbl_tile **place = footprint->tiles + low;
        memmove(place + 1, place, (footprint->tile_count - 1 - low) * sizeof(dbl_tile *));
        *place = dbl_allocate(1, sizeof **place);
        (*place)->number = number;
    }
    return footprint->tiles[low];
}

void dbl_footprint_add(dbl_footprint *footprint, uint64_t address, size_t bytes, bool writes)
{
    while (bytes > 0) {
        uint64_t number = address / TILE_BYTES;
        dbl_tile **recent = &footprint->recent[number % DBL_RECENT_TILES];
        if (!*recent || (*recent)->number != number) {
            *recent = find_or_add_tile(footprint, number);
        }
        size_t word = address % TILE_BYTES / WORD_BITS;
        size_t first = address % WORD_BITS;
        size_t count = bytes < WORD_BITS - first ? bytes : WORD_BITS - first;
        uint64_t bits = UINT64_MAX >> (WORD_BITS - count) << first;
        if (writes) {
            (*recent)->written[word] |= bits;
        } else {
            (*recent)->read[word] |= bits & ~(*recent)->written[word];
        }
        address += count;
        bytes -= count;
    }
}

typedef struct run {
    uint64_t start, end;
    dbl_use use;
} run;

/* Starts a new run at `start`, unless the present one ends there. */
static void move_on(run *present, uint64_t start)
{
    if (start != present->end) {
        dbl_note_use(present->start, present->end - present->start, present->use);
        present->start = present->end = start;
    }
}

static void add_word(run *present, uint64_t address, uint64_t bits)
{
    while (bits) {
        int first = __builtin_ctzll(bits);
        uint64_t carried = bits + (UINT64_C(1) << first);
        move_on(present, address + (uint64_t)first);
        present->end = address + (uint64_t)(carried ? __builtin_ctzll(carried) : WORD_BITS);
        bits &= carried;
    }
}

static void hand_over(const dbl_footprint *footprint, dbl_use use)
{
    run present = {.use = use};
    for (size_t i = 0; i < footprint->tile_count; i++) {
        const dbl_tile *tile = footprint->tiles[i];
        const uint64_t *words = use == DBL_READS ? tile->read : tile->written;
        for (size_t word = 0; word < TILE_WORDS; word++) {
            add_word(&present, tile->number * TILE_BYTES + word * WORD_BITS, words[word]);
        }
    }
    move_on(&present, 0);
}

void dbl_footprint_finish(dbl_footprint *footprint)
{
    hand_over(footprint, DBL_READS);
    hand_over(footprint, DBL_WRITES);
    for (size_t i = 0; i < footprint->tile_count; i++) {
        free(footprint->tiles[i]);
    }
    free(footprint->tiles);
}
