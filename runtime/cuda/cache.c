/* Compiled kernels on disk. An entry is the image and then a checksum of the key and the image: the
 * driver is given no length, so it would read past the end of a truncated one. */
#include "runtime/cuda/cache.h"

#include "base/names.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MOST_ENTRY_BYTES = 64 << 20
};

typedef struct {
    const gx_file_contents *image;
    uint64_t checksum;
} entry;

static uint64_t checksum_of(uint64_t key, const gx_file_contents *image)
{
    return gx_hash(gx_hash(GX_HASH_START, &key, sizeof key), image->bytes, image->count);
}

/* NULL if there is no cache, or if something is in the way: opening a pipe would block. */
static const char *entry_path(gx_arena *arena, const char *folder, uint64_t key)
{
    if (!folder) {
        return NULL;
    }
    const char *path = gx_arena_format(arena, "%s/%016" PRIx64 ".kernels", folder, key);
    struct stat facts;
    return path && stat(path, &facts) == 0 && !S_ISREG(facts.st_mode) ? NULL : path;
}

bool gx_cuda_cache_read(gx_arena *arena, const char *folder, uint64_t key, gx_file_contents *image)
{
    const char *path = entry_path(arena, folder, key);
    uint64_t checksum;
    if (!path || gx_file_read(arena, path, MOST_ENTRY_BYTES, image, NULL) != GX_OK ||
        image->count <= sizeof checksum) {
        return false;
    }
    image->count -= sizeof checksum;
    memcpy(&checksum, image->bytes + image->count, sizeof checksum);
    image->bytes[image->count] = '\0';
    return checksum == checksum_of(key, image);
}

static gx_status write_entry(FILE *stream, const void *context, gx_error **error)
{
    (void)error;
    const entry *contents = context;
    fwrite(contents->image->bytes, 1, contents->image->count, stream);
    fwrite(&contents->checksum, sizeof contents->checksum, 1, stream);
    return GX_OK;
}

void gx_cuda_cache_write(gx_arena *arena, const char *folder, uint64_t key,
                         const gx_file_contents *image)
{
    const char *path = entry_path(arena, folder, key);
    if (path && gx_make_directories(folder, NULL) == GX_OK) {
        gx_file_write(path, write_entry, &(entry){image, checksum_of(key, image)}, NULL);
    }
}
