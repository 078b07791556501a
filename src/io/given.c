/* An array in memory is read as a .npy file's elements are, so the two convert alike. */
#include "io/given.h"

#include "ir/graph.h"

gx_given gx_given_at(const gx_binding *files, size_t file_count, const gx_named_array *arrays,
                     size_t index)
{
    if (index < file_count) {
        return (gx_given){files[index].name, .path = files[index].value};
    }
    const gx_named_array *array = &arrays[index - file_count];
    return (gx_given){array->name ? array->name : "", .array = array};
}

const char *gx_given_flag(gx_given given)
{
    return given.array ? "" : "--input: ";
}

gx_location gx_given_location(gx_given given)
{
    return given.array ? GX_NOWHERE : (gx_location){given.path, 1, 1};
}

gx_status gx_given_find_node(gx_given given, const gx_graph *graph, uint32_t *node,
                             gx_error **error)
{
    gx_status status = gx_graph_require_node(graph, given.name, GX_NOWHERE, node, error);
    if (status != GX_OK) {
        gx_error_prepend(error, "%s", gx_given_flag(given));
    }
    return status;
}

/* An array has no file to be known by. */
static gx_status name_array(gx_given given, gx_status status, gx_error **error)
{
    if (status != GX_OK) {
        gx_error_prepend(error, "the array for '%s': ", given.name);
        gx_error_set_node(error, given.name);
    }
    return status;
}

static gx_status read_array_shape(const gx_named_array *array, gx_tensor_type *shape,
                                  gx_error **error)
{
    if (array->rank > GX_MAX_RANK) {
        return gx_fail(error, GX_INVALID, "it has %zu axes, and a tensor can have %d", array->rank,
                       GX_MAX_RANK);
    }
    if (array->rank && !array->shape) {
        return gx_fail(error, GX_INVALID, "it has no shape");
    }
    *shape = (gx_tensor_type){.rank = (int)array->rank};
    for (int axis = 0; axis < shape->rank; axis++) {
        shape->dims[axis] = array->shape[axis];
        if (shape->dims[axis] < 0) {
            return gx_fail(error, GX_INVALID, "its size along axis %d is negative", axis);
        }
    }
    return gx_tensor_within_limit(shape) ? GX_OK : gx_fail(error, GX_INVALID, "it is too large");
}

static gx_status load_array(gx_arena *arena, const gx_named_array *given, gx_dtype dtype,
                            gx_array *array, gx_error **error)
{
    static const int64_t no_elements; /* data of NULL would mean that none was given */
    gx_tensor_type type;
    GX_TRY(read_array_shape(given, &type, error));
    type.dtype = dtype;
    if (!given->data && gx_tensor_elements(&type) > 0) {
        return gx_fail(error, GX_INVALID, "it has no data");
    }
    return gx_npy_adopt(arena, given->dtype ? given->dtype : "",
                        given->data ? given->data : &no_elements, &type, array, error);
}

gx_status gx_given_load(gx_arena *arena, gx_given given, gx_dtype dtype, gx_array *array,
                        gx_error **error)
{
    return given.array
               ? name_array(given, load_array(arena, given.array, dtype, array, error), error)
               : gx_npy_load(arena, given.path, dtype, array, error);
}

gx_status gx_given_read_shape(gx_given given, gx_tensor_type *shape, bool *known, gx_error **error)
{
    if (!given.array) {
        return gx_npy_read_shape(given.path, shape, known, error);
    }
    *known = true;
    return name_array(given, read_array_shape(given.array, shape, error), error);
}
