/* Looking up a node's attributes. */
#include "ir/attrs.h"

#include <string.h>

const gx_attr *gx_attr_find(gx_attrs attrs, const char *name)
{
    for (uint32_t i = 0; i < attrs.count; i++) {
        if (strcmp(attrs.items[i].spec->name, name) == 0) {
            return &attrs.items[i];
        }
    }
    return NULL;
}

int64_t gx_attr_integer(gx_attrs attrs, const char *name, int64_t fallback)
{
    const gx_attr *attr = gx_attr_find(attrs, name);
    return attr ? attr->integer : fallback;
}

double gx_attr_real(gx_attrs attrs, const char *name, double fallback)
{
    const gx_attr *attr = gx_attr_find(attrs, name);
    return attr ? attr->real : fallback;
}
