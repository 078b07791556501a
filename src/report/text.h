/* Text for people: lines and aligned tables, in which users' names cannot drive the terminal. */
#ifndef GX_REPORT_TEXT_H
#define GX_REPORT_TEXT_H

#include "base/arena.h"

#include <stdio.h>

/* Like fprintf, then a newline. Control characters in the result are escaped. */
void gx_print_line(FILE *stream, const char *format, ...) GX_PRINTF(2, 3);

/* A blank line, a heading, and an indented line for each sentence; nothing if there are none. */
void gx_print_sentences(FILE *stream, const char *heading, const gx_strings *sentences);

typedef struct {
    const char *alignments;
    gx_arena *arena;
    gx_strings cells;
    bool out_of_memory;
} gx_table;

enum {
    GX_TABLE_MOST_COLUMNS = 16
};

/* `alignments` has an 'l' or an 'r' for each column. Every table must reach gx_table_finish. */
gx_table gx_table_begin(const char *alignments);

/* Adds the next cell, row by row. Running out of memory is remembered until the end. */
void gx_table_cell(gx_table *table, const char *format, ...) GX_PRINTF(2, 3);

/* Adds a whole row: one string for each column. */
void gx_table_row(gx_table *table, const char *const *cells);

/* Prints the table, leaving out columns that are empty below the first row, and frees it. */
gx_status gx_table_finish(gx_table *table, FILE *stream);

/* Flushes a finished report. Gives `status`, or an error if the stream could not take it all. */
gx_status gx_report_finish(FILE *stream, gx_status status, gx_error **error);

#endif
