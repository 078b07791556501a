/* Allocation and random numbers for the double and its PTX interpreter. */
#ifndef GX_CUDA_DOUBLE_SUPPORT_H
#define GX_CUDA_DOUBLE_SUPPORT_H

#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Every float and double made of this byte is a NaN. */
enum {
    DBL_POISON = 0xff
};

/* For trouble in the double itself, which must never pass for an answer from CUDA. */
_Noreturn void dbl_abort(const char *reason);

/* Zeroed memory, to be released with free(). These abort rather than fail. */
void *dbl_allocate(size_t count, size_t size);
void *dbl_duplicate(const void *data, size_t bytes);
void *dbl_resize(void *memory, size_t bytes);

/* Returns `array`, which holds `count` items and grew only through here, with room for another. */
void *dbl_grow(void *array, size_t count, size_t size);

#define DBL_PUSH(array, count, item)                                                               \
    ((array) = dbl_grow(array, count, sizeof(__typeof__(*(array)))), (array)[(count)++] = (item))

/* A number below `limit`, which must be positive. */
uint64_t dbl_random(uint64_t *state, uint64_t limit);

#endif
