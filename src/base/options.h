/* Reading the public options structs, which start with their size and only grow. */
#ifndef GX_BASE_OPTIONS_H
#define GX_BASE_OPTIONS_H

#include "base/error.h"

#include <string.h>

/* A field that was added in a struct's tail padding would not change its size, and an older
 * caller's padding would then be read as that option. */
#define GX_ASSERT_ENDS_WITH(type, field)                                                           \
    _Static_assert(offsetof(type, field) + sizeof(((type *)0)->field) == sizeof(type),             \
                   #type " must end without padding")

/* Fills `known` from the caller's struct, which may be NULL, or older and so shorter. Whatever it
 * lacks is zero, and zero is every option's default. */
static inline gx_status gx_options_read(void *known, size_t known_size, const void *given,
                                        gx_error **error)
{
    memset(known, 0, known_size);
    *(size_t *)known = known_size;
    if (!given) {
        return GX_OK;
    }
    size_t size = *(const size_t *)given;
    if (size < sizeof size) {
        return gx_fail(error, GX_INVALID, "an options struct needs its size field set");
    }
    for (size_t i = known_size; i < size; i++) {
        if (memcmp((const char *)given + i, "", 1) != 0) {
            return gx_fail(error, GX_INVALID, "an option is set that this library is too old for");
        }
    }
    memcpy(known, given, size < known_size ? size : known_size);
    *(size_t *)known = known_size;
    return GX_OK;
}

#endif
