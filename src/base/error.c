/* The error object. It has a fixed size, so adding context cannot fail. */
#include "base/error.h"

#include "base/text.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MESSAGE_BYTES = 4096,
    NODE_BYTES = 1024
};

struct gx_error {
    char message[MESSAGE_BYTES];
    char file[PATH_MAX];
    char node[NODE_BYTES];
    uint32_t line;
    uint32_t column;
};

static void append_formatted(gx_error *error, const char *format, va_list arguments)
{
    char raw[MESSAGE_BYTES];
    vsnprintf(raw, sizeof raw, format, arguments);
    size_t used = strlen(error->message);
    gx_text_escape(error->message + used, sizeof error->message - used, raw);
}

void gx_error_set(gx_error **error, gx_location at, const char *format, ...)
{
    if (!error || *error) {
        return;
    }
    *error = calloc(1, sizeof **error);
    if (!*error) {
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    append_formatted(*error, format, arguments);
    va_end(arguments);
    gx_error_locate(error, at);
}

void gx_error_append(gx_error **error, const char *format, ...)
{
    if (!error || !*error) {
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    append_formatted(*error, format, arguments);
    va_end(arguments);
}

void gx_error_prepend(gx_error **error, const char *format, ...)
{
    if (!error || !*error) {
        return;
    }
    char rest[MESSAGE_BYTES];
    memcpy(rest, (*error)->message, sizeof rest);
    (*error)->message[0] = '\0';
    va_list arguments;
    va_start(arguments, format);
    append_formatted(*error, format, arguments);
    va_end(arguments);
    gx_error_append(error, "%s", rest);
}

void gx_error_set_node(gx_error **error, const char *node)
{
    if (error && *error) {
        snprintf((*error)->node, sizeof(*error)->node, "%s", node);
    }
}

void gx_error_locate(gx_error **error, gx_location at)
{
    if (!error || !*error || !at.file || (*error)->file[0]) {
        return;
    }
    gx_text_escape((*error)->file, sizeof(*error)->file, at.file);
    (*error)->line = at.line;
    (*error)->column = at.column;
}

const char *gx_error_message(const gx_error *error)
{
    return error ? error->message : "out of memory";
}

const char *gx_error_file(const gx_error *error)
{
    return error && error->file[0] ? error->file : NULL;
}

unsigned gx_error_line(const gx_error *error)
{
    return error ? error->line : 0;
}

unsigned gx_error_column(const gx_error *error)
{
    return error ? error->column : 0;
}

const char *gx_error_node(const gx_error *error)
{
    return error && error->node[0] ? error->node : NULL;
}

void gx_error_free(gx_error *error)
{
    free(error);
}
