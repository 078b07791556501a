/* Typing a YAML tree by a schema. */
#include "io/yaml_schema.h"

#include "base/nearest.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

const gx_yaml *gx_yaml_get(const gx_yaml *map, const char *key)
{
    for (uint32_t entry = 0; map->kind == GX_YAML_MAP && entry < map->count; entry++) {
        if (strcmp(gx_yaml_key(map, entry)->text, key) == 0) {
            return gx_yaml_value(map, entry);
        }
    }
    return NULL;
}

/* `{k:1}` is the one key "k:1" to YAML, which is never what was meant. */
static bool lacks_space(const gx_yaml *map, uint32_t entry)
{
    return gx_yaml_value(map, entry)->kind == GX_YAML_NULL &&
           strchr(gx_yaml_key(map, entry)->text, ':');
}

static gx_status fail_lacking_space(const gx_yaml_file *file, const gx_yaml *key)
{
    return gx_yaml_fail(file, key, "'%s' needs a space after its colon", key->text);
}

gx_status gx_yaml_require(const gx_yaml_file *file, const gx_yaml *map, const char *what,
                          const char *key, const gx_yaml **value)
{
    GX_TRY(gx_yaml_expect(file, map, what, GX_YAML_MAP));
    *value = gx_yaml_get(map, key);
    if (*value) {
        return GX_OK;
    }
    for (uint32_t entry = 0; entry < map->count; entry++) {
        const gx_yaml *written = gx_yaml_key(map, entry);
        if (lacks_space(map, entry)) {
            return fail_lacking_space(file, written);
        }
        if (gx_suggest(written->text, &key, 1)) {
            return gx_yaml_fail(file, written, "unknown key '%s' in %s; did you mean '%s'?",
                                written->text, what, key);
        }
    }
    return gx_yaml_fail(file, map, "%s needs '%s'", what, key);
}

gx_status gx_yaml_expect(const gx_yaml_file *file, const gx_yaml *node, const char *what,
                         gx_yaml_kind kind)
{
    static const char *const kinds[] = {"empty", "a single value", "a list", "a map"};
    if (node->kind == kind) {
        return GX_OK;
    }
    return gx_yaml_fail(file, node, "%s must be %s, but is %s", what, kinds[kind],
                        kinds[node->kind]);
}

static gx_status fail_unknown_key(const gx_yaml_file *file, const gx_yaml *key, const char *what,
                                  const char *const *keys)
{
    gx_nearest nearest = {.word = key->text};
    for (size_t i = 0; keys[i]; i++) {
        gx_nearest_offer(&nearest, keys[i]);
    }
    gx_status status = gx_yaml_fail(file, key, "unknown key '%s' in %s%s", key->text, what,
                                    gx_nearest_hint(&nearest));
    for (size_t i = 0; !nearest.best && keys[i]; i++) {
        gx_error_append(file->error, "%s%s", i ? ", " : "; it takes ", keys[i]);
    }
    return status;
}

gx_status gx_yaml_check_keys(const gx_yaml_file *file, const gx_yaml *node, const char *what,
                             const char *const *keys)
{
    GX_TRY(gx_yaml_expect(file, node, what, GX_YAML_MAP));
    for (uint32_t entry = 0; entry < node->count; entry++) {
        const gx_yaml *key = gx_yaml_key(node, entry);
        const char *const *known = keys;
        while (*known && strcmp(*known, key->text) != 0) {
            known++;
        }
        if (!*known) {
            return lacks_space(node, entry) ? fail_lacking_space(file, key)
                                            : fail_unknown_key(file, key, what, keys);
        }
    }
    return GX_OK;
}

gx_status gx_yaml_check_version(const gx_yaml_file *file, int newest)
{
    const gx_yaml *node = gx_yaml_get(&file->root, "version");
    int64_t version = newest;
    if (node) {
        GX_TRY(gx_yaml_integer(file, node, "'version'", 1, INT32_MAX, &version));
    }
    if (version > newest) {
        return gx_yaml_fail(file, node,
                            "this file has format version %" PRId64
                            ", and this gpu-exec reads up to version %d; upgrade it",
                            version, newest);
    }
    return GX_OK;
}

gx_status gx_yaml_text(const gx_yaml_file *file, const gx_yaml *node, const char *what,
                       const char **text)
{
    GX_TRY(gx_yaml_expect(file, node, what, GX_YAML_SCALAR));
    *text = node->text;
    return **text ? GX_OK : gx_yaml_fail(file, node, "%s cannot be empty", what);
}

gx_status gx_yaml_bool(const gx_yaml_file *file, const gx_yaml *node, const char *what, bool *value)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    const char *text;
    GX_TRY(gx_yaml_text(file, node, what, &text));
    for (size_t i = 0; i < GX_COUNT_OF(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *value = i % 2;
            return GX_OK;
        }
    }
    return gx_yaml_fail(file, node, "%s must be true or false, not '%s'", what, text);
}

gx_status gx_yaml_integer(const gx_yaml_file *file, const gx_yaml *node, const char *what,
                          int64_t least, int64_t most, int64_t *value)
{
    const char *text;
    GX_TRY(gx_yaml_text(file, node, what, &text));
    double number;
    const char *rest = gx_number_scan(text, &number);
    if (!rest || *rest || number != floor(number) || number < (double)least ||
        number > (double)most) {
        return gx_yaml_fail(file, node,
                            "%s must be a whole number from %" PRId64 " to %" PRId64 ", not '%s'",
                            what, least, most, text);
    }
    *value = (int64_t)number;
    return GX_OK;
}

gx_status gx_yaml_quantity(const gx_yaml_file *file, const gx_yaml *node, const char *what,
                           gx_quantity kind, double *value)
{
    const char *text;
    GX_TRY(gx_yaml_text(file, node, what, &text));
    gx_status status = gx_quantity_parse(kind, text, value, file->error);
    gx_error_locate(file->error, gx_yaml_at(file, node));
    return status;
}

gx_yaml gx_yaml_as_list(const gx_yaml *node)
{
    if (!node || node->kind == GX_YAML_NULL) {
        return (gx_yaml){.kind = GX_YAML_LIST};
    }
    if (node->kind == GX_YAML_LIST) {
        return *node;
    }
    return (gx_yaml){GX_YAML_LIST, node->line, node->column, 1, {.items = node}};
}
