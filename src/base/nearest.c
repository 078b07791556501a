/* Near misses by edit distance, where swapping two neighbours is one edit and case is free. */
#include "base/nearest.h"

#include <gpu-exec/error.h>

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum {
    LONGEST_WORD = 100
};

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t rows[3][LONGEST_WORD + 1] = {{0}};
    for (size_t j = 0; j <= b_length; j++) {
        rows[0][j] = j;
    }
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3];
        const size_t *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            size_t replace = above[j - 1] + !same_letter(a[i - 1], b[j - 1]);
            row[j] = smaller(replace, smaller(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1])) {
                row[j] = smaller(row[j], two_above[j - 2] + 1);
            }
        }
    }
    return rows[a_length % 3][b_length];
}

void gx_nearest_offer(gx_nearest *nearest, const char *candidate)
{
    size_t length = strlen(nearest->word);
    size_t other = strlen(candidate);
    if (length > LONGEST_WORD || other > LONGEST_WORD) {
        return;
    }
    size_t longer = length > other ? length : other;
    size_t distance = edit_distance(nearest->word, length, candidate, other);
    bool few_edits = distance <= (longer + 2) / 4 && distance < longer;
    bool cut_short = length >= 3 && strncmp(nearest->word, candidate, length) == 0;
    if ((few_edits || cut_short) && (!nearest->best || distance < nearest->distance)) {
        nearest->best = candidate;
        nearest->distance = distance;
    }
}

const char *gx_nearest_hint(gx_nearest *nearest)
{
    if (!nearest->best) {
        return "";
    }
    snprintf(nearest->hint, sizeof nearest->hint, "; did you mean '%s'?", nearest->best);
    return nearest->hint;
}

const char *gx_suggest(const char *word, const char *const *choices, size_t count)
{
    gx_nearest nearest = {.word = word};
    for (size_t i = 0; i < count; i++) {
        gx_nearest_offer(&nearest, choices[i]);
    }
    return nearest.best;
}
