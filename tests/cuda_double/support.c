/* Allocation and random numbers for the double and its PTX interpreter. */
#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void dbl_abort(const char *reason)
{
    fprintf(stderr, "CUDA double: %s\n", reason);
    abort();
}

static void *checked(void *memory)
{
    if (!memory) {
        dbl_abort("out of host memory");
    }
    return memory;
}

void *dbl_allocate(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size ? size : 1));
}

void *dbl_duplicate(const void *data, size_t bytes)
{
    return memcpy(dbl_allocate(bytes, 1), data, bytes);
}

void *dbl_resize(void *memory, size_t bytes)
{
    return checked(realloc(memory, bytes));
}

void *dbl_grow(void *array, size_t count, size_t size)
{
    /* The capacity is the next power of two, so it need not be stored. */
    if ((count & (count - 1)) != 0) {
        return array;
    }
    return dbl_resize(array, (count ? 2 * count : 1) * size);
}

/* SplitMix64. */
uint64_t dbl_random(uint64_t *state, uint64_t limit)
{
    *state += 0x9e3779b97f4a7c15U;
    uint64_t bits = *state;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return (bits ^ (bits >> 31)) % limit;
}
