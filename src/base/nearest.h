/* Finding the name that a misspelt one was meant to be. */
#ifndef GX_BASE_NEAREST_H
#define GX_BASE_NEAREST_H

#include <stddef.h>

/* Start one as `{.word = typed}`, offer it every valid name, then print its hint. */
typedef struct {
    const char *word;
    const char *best; /* NULL while nothing is close */
    size_t distance;
    char hint[160];
} gx_nearest;

/* `candidate` must outlive `nearest`. The first of equally close candidates is kept. */
void gx_nearest_offer(gx_nearest *nearest, const char *candidate);

/* "; did you mean 'NAME'?", or "" if nothing was close. */
const char *gx_nearest_hint(gx_nearest *nearest);

#endif
