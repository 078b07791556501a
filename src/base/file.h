/* Reading whole files, and writing them so that a failure leaves the old one standing. */
#ifndef GX_BASE_FILE_H
#define GX_BASE_FILE_H

#include "base/arena.h"

#include <stdio.h>

typedef struct {
    char *bytes; /* followed by a NUL */
    size_t count;
} gx_file_contents;

/* Works on pipes too. Fails with GX_INVALID if the file is unreadable or above `most_bytes`. */
gx_status gx_file_read(gx_arena *arena, const char *path, size_t most_bytes,
                       gx_file_contents *contents, gx_error **error);

/* Need not check its own writes: the stream's error flag is checked afterwards. */
typedef gx_status gx_file_writer(FILE *stream, const void *context, gx_error **error);

/* Writes beside `path`, then renames. A symbolic link is followed and a file's mode is kept; a pipe
 * or a device is written directly. */
gx_status gx_file_write(const char *path, gx_file_writer *writer, const void *context,
                        gx_error **error);

/* Like mkdir -p. */
gx_status gx_make_directories(const char *path, gx_error **error);

#endif
