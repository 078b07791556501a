/* Text for people. */
#include "report/text.h"

#include "base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

enum {
    LINE_BYTES = 8192,
    COLUMN_GAP = 3
};

static void format_escaped(char *out, const char *format, va_list arguments)
{
    char raw[LINE_BYTES];
    vsnprintf(raw, sizeof raw, format, arguments);
    gx_text_escape(out, LINE_BYTES, raw);
}

void gx_print_line(FILE *stream, const char *format, ...)
{
    char line[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    format_escaped(line, format, arguments);
    va_end(arguments);
    fprintf(stream, "%s\n", line);
}

void gx_print_sentences(FILE *stream, const char *heading, const gx_strings *sentences)
{
    if (sentences->count) {
        fprintf(stream, "\n%s\n", heading);
    }
    for (uint32_t i = 0; i < sentences->count; i++) {
        gx_print_line(stream, "  %s", sentences->items[i]);
    }
}

gx_table gx_table_begin(const char *alignments)
{
    return (gx_table){.alignments = alignments, .arena = gx_arena_new()};
}

static gx_status add_cell(gx_table *table, const char *text)
{
    const char *copy;
    GX_KEEP(copy, gx_arena_string(table->arena, text));
    GX_PUSH(table->arena, table->cells, copy);
    return GX_OK;
}

void gx_table_cell(gx_table *table, const char *format, ...)
{
    char text[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    format_escaped(text, format, arguments);
    va_end(arguments);
    table->out_of_memory |= add_cell(table, text) != GX_OK;
}

void gx_table_row(gx_table *table, const char *const *cells)
{
    for (size_t column = 0; table->alignments[column]; column++) {
        gx_table_cell(table, "%s", cells[column]);
    }
}

/* A column that is left out gets a width of 0. */
static void measure_columns(const gx_table *table, size_t columns, size_t *widths)
{
    for (size_t column = 0; column < columns; column++) {
        bool used = false;
        for (size_t i = column; i < table->cells.count; i += columns) {
            size_t width = gx_text_width(table->cells.items[i]);
            widths[column] = width > widths[column] ? width : widths[column];
            used |= i >= columns && width > 0;
        }
        widths[column] = used ? widths[column] : 0;
    }
}

/* Spaces are held back until text follows them, so that no line ends with any. */
static void print_row(const gx_table *table, const char *const *cells, const size_t *widths,
                      FILE *stream)
{
    size_t spaces = 0;
    for (size_t column = 0; table->alignments[column]; column++) {
        if (!widths[column]) {
            continue;
        }
        size_t padding = widths[column] - gx_text_width(cells[column]);
        size_t before = table->alignments[column] == 'r' ? padding : 0;
        spaces += before;
        if (*cells[column]) {
            fprintf(stream, "%*s%s", (int)spaces, "", cells[column]);
            spaces = 0;
        }
        spaces += padding - before + COLUMN_GAP;
    }
    fputc('\n', stream);
}

gx_status gx_table_finish(gx_table *table, FILE *stream)
{
    size_t columns = strlen(table->alignments);
    size_t widths[GX_TABLE_MOST_COLUMNS] = {0};
    if (!table->out_of_memory) {
        measure_columns(table, columns, widths);
        for (size_t first = 0; first + columns <= table->cells.count; first += columns) {
            print_row(table, table->cells.items + first, widths, stream);
        }
    }
    gx_arena_free(table->arena);
    return table->out_of_memory ? GX_NO_MEMORY : GX_OK;
}

gx_status gx_report_finish(FILE *stream, gx_status status, gx_error **error)
{
    if (status == GX_OK && (fflush(stream) != 0 || ferror(stream))) {
        return gx_fail(error, GX_FAILED, "cannot write the result: %s", strerror(errno));
    }
    return status;
}
