/* Typing a YAML tree by a schema, with a located error for whatever does not fit. `what` names the
 * thing being read, as the subject of a sentence: "'memory'", "a device". */
#ifndef GX_IO_YAML_SCHEMA_H
#define GX_IO_YAML_SCHEMA_H

#include "base/units.h"
#include "io/yaml.h"

/* The value of `key` in `map`, or NULL. */
const gx_yaml *gx_yaml_get(const gx_yaml *map, const char *key);

/* Like gx_yaml_get, but the key must be there. */
gx_status gx_yaml_require(const gx_yaml_file *file, const gx_yaml *map, const char *what,
                          const char *key, const gx_yaml **value);

gx_status gx_yaml_expect(const gx_yaml_file *file, const gx_yaml *node, const char *what,
                         gx_yaml_kind kind);

/* `node` must be a map with no keys but `keys`, which ends with NULL. */
gx_status gx_yaml_check_keys(const gx_yaml_file *file, const gx_yaml *node, const char *what,
                             const char *const *keys);

/* Refuses a `version:` in the root map that is above `newest`. Call it before checking keys, since
 * a newer format may have new ones. */
gx_status gx_yaml_check_version(const gx_yaml_file *file, int newest);

/* Text that is not empty. It lives as long as the tree. */
gx_status gx_yaml_text(const gx_yaml_file *file, const gx_yaml *node, const char *what,
                       const char **text);
gx_status gx_yaml_bool(const gx_yaml_file *file, const gx_yaml *node, const char *what,
                       bool *value);
gx_status gx_yaml_integer(const gx_yaml_file *file, const gx_yaml *node, const char *what,
                          int64_t least, int64_t most, int64_t *value);
gx_status gx_yaml_quantity(const gx_yaml_file *file, const gx_yaml *node, const char *what,
                           gx_quantity kind, double *value);

/* `node` as a list: a lone item needs no brackets, and a null or a NULL is empty. */
gx_yaml gx_yaml_as_list(const gx_yaml *node);

#endif
