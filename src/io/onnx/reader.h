/* What the parts of the ONNX reader share. Their errors have no location, and need not name the
 * node or the tensor: their callers add both. */
#ifndef GX_IO_ONNX_READER_H
#define GX_IO_ONNX_READER_H

#include "io/elements.h"
#include "io/neighbours.h"
#include "io/onnx/onnx.h"
#include "io/onnx/wire.h"
#include "ops/op.h"

/* A node of the graph, or of a function that has been written out into it. */
typedef struct {
    const gx_onnx_node *node;
    int64_t opset;
    bool is_from_function;
    const char *name; /* in our graph */
} gx_onnx_step;

typedef enum {
    GX_LACKS_OPERATOR,
    GX_LACKS_ATTRIBUTE,
    GX_LACKS_TYPE,
    GX_LACKS_FEATURE
} gx_lack_kind;

typedef struct {
    gx_lack_kind kind;
    const char *what;
    uint32_t count;
} gx_lack;

typedef struct {
    const gx_onnx_file *file;
    const gx_graph_options *options;
    gx_draft *draft;
    gx_location at;
    gx_error **error;

    const gx_onnx_model *model;
    GX_VECTOR(gx_onnx_step) steps;
    GX_VECTOR(const gx_onnx_value_info *) inputs; /* those that are not initializers too */
    const char *shapeless_input; /* an error, which waits until all that we lack has been listed */

    gx_names zero_initializers; /* that the exporter dropped, and so have no numbers in the file */

    gx_names value_ids;   /* by ONNX's name */
    gx_strings spellings; /* for each value, how the draft names it */

    gx_neighbours external_files;
    uint32_t converted_elements; /* a bit for each gx_element that became another */

    gx_names lack_ids;
    GX_VECTOR(gx_lack) lacks;
} gx_onnx_reader;

/* lacking.c: counts one use of something that we lack. Reading goes on, to find the rest. */
gx_status gx_onnx_lack(gx_onnx_reader *reader, gx_lack_kind kind, const char *format, ...)
    GX_PRINTF(3, 4);

/* Fails with the whole list, unless it is empty. */
gx_status gx_onnx_refuse_lacks(const gx_onnx_reader *reader);

/* functions.c: sets `steps`, but for their names. */
gx_status gx_onnx_list_steps(gx_onnx_reader *reader);

bool gx_onnx_is_default_domain(const char *domain);

/* parameters.c: edits `steps` and the model's initializers so that they are PyTorch's parameters,
 * if the graph trains or is to run with a checkpoint. */
gx_status gx_onnx_recover_parameters(gx_onnx_reader *reader);

/* names.c: sets `inputs`, names every step, and finds how each value is spelt. */
gx_status gx_onnx_choose_names(gx_onnx_reader *reader);

/* Fails if nothing makes the value. */
gx_status gx_onnx_mention(const gx_onnx_reader *reader, const char *value, gx_mention *mention);

/* tensors.c: our type for one of ONNX's. If there is none, that is counted and it gives f32. */
gx_status gx_onnx_read_dtype(gx_onnx_reader *reader, int64_t data_type, gx_dtype *dtype);

/* Finds a tensor's numbers, which last as long as the graph. */
gx_status gx_onnx_read_tensor(gx_onnx_reader *reader, const gx_onnx_tensor *tensor,
                              gx_tensor_type *type, gx_stored *stored);

/* inputs.c: settles the open dimensions as the graph's params, and adds the input nodes. */
gx_status gx_onnx_add_inputs(gx_onnx_reader *reader);

/* nodes.c: adds an input, a weight or a constant of that type, as the draft's last node. */
gx_status gx_onnx_add_source(gx_onnx_reader *reader, const char *op, const char *name,
                             const gx_tensor_type *type, gx_stored stored);

/* Gathers the names that layers read, and sums, which may be of a bias. */
gx_status gx_onnx_find_parameters(const gx_onnx_reader *reader, gx_names *parameters);
gx_status gx_onnx_add_initializer(gx_onnx_reader *reader, const gx_onnx_tensor *tensor,
                                  const gx_names *parameters);
gx_status gx_onnx_add_step(gx_onnx_reader *reader, const gx_onnx_step *step);

/* attributes.c */
typedef enum {
    GX_ONNX_FLOAT = 1,
    GX_ONNX_INT,
    GX_ONNX_STRING,
    GX_ONNX_TENSOR,
    GX_ONNX_GRAPH,
    GX_ONNX_FLOATS,
    GX_ONNX_INTS
} gx_onnx_attribute_type;

gx_onnx_attribute_type gx_onnx_type_of(const gx_onnx_attribute *attribute);

/* Gives `node` one of its op's attributes by name, unless it has it. */
gx_status gx_onnx_set_attr(gx_onnx_reader *reader, gx_draft_node *node, const char *name,
                           gx_attr attr);

/* Gives `node` the step's attributes, with what they meant in its opset said as in opset 20. */
gx_status gx_onnx_read_attrs(gx_onnx_reader *reader, const gx_onnx_step *step, gx_draft_node *node);

#endif
