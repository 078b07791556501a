/* The data that a caller gives for inputs and weights: .npy files, and arrays in memory. */
#ifndef GX_IO_GIVEN_H
#define GX_IO_GIVEN_H

#include "io/npy.h"

/* Has a path or an array. */
typedef struct {
    const char *name;
    const char *path;
    const gx_named_array *array;
} gx_given;

/* These take a gx_graph_options or a gx_run_options. The files come first. */
#define GX_GIVEN_COUNT(options) ((options)->input_count + (options)->array_count)
#define GX_GIVEN(options, index)                                                                   \
    gx_given_at((options)->inputs, (options)->input_count, (options)->arrays, index)

gx_given gx_given_at(const gx_binding *files, size_t file_count, const gx_named_array *arrays,
                     size_t index);

/* What starts an error about its name: the flag that gives files, or nothing. */
const char *gx_given_flag(gx_given given);

/* Where an error about its contents lies. */
gx_location gx_given_location(gx_given given);

/* Fails unless the graph has a node of its name. */
gx_status gx_given_find_node(gx_given given, const gx_graph *graph, uint32_t *node,
                             gx_error **error);

/* As gx_npy_load and gx_npy_read_shape. The result may borrow the caller's array. */
gx_status gx_given_load(gx_arena *arena, gx_given given, gx_dtype dtype, gx_array *array,
                        gx_error **error);
gx_status gx_given_read_shape(gx_given given, gx_tensor_type *shape, bool *known, gx_error **error);

#endif
