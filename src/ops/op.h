/* An op is defined once, here: its attributes, its shape rule and its work. Passes ask the
 * definition and never switch on the op. */
#ifndef GX_OPS_OP_H
#define GX_OPS_OP_H

#include "ir/stored.h"
#include "ops/request.h"

/* What an op needs of seeded data in one of its operands, for its result to be valid. */
typedef struct {
    uint32_t operand;
    int64_t below; /* above 0 for whole numbers from 0 up to this */
    bool positive;
} gx_seed_limit;

/* One node while its shapes are being worked out. */
typedef struct {
    gx_arena *arena; /* the graph's */
    gx_node *node;
    gx_attrs attrs; /* with the operands that are read at load among them */
    gx_stored stored;
    bool trains; /* each step of the graph is a training step */

    /* The other operands, closed up. A rule may lower node->input_count, if it wants the last of
     * them only for their types. */
    const gx_tensor_type *inputs; /* unset for an op that `takes_untyped` */
    const gx_mention *input_names;
    uint32_t input_count;
    uint32_t omitted; /* which of the op's `omissible` operands were left out before a later one */
    gx_error **error;

    /* The result. An untyped one has its size here instead, unless `ports` give several. */
    gx_tensor_type output;
    bool untyped;
    int64_t untyped_bytes;

    /* It starts as enough for the last output that something names. Only an op with
     * GX_ANY_OUTPUTS changes it. */
    uint32_t output_count;
    const gx_tensor_type *later_outputs; /* the types of all but the first; see gx_add_outputs */

    gx_seed_limit seed_limit;
} gx_inference;

/* How an input or a weight is filled when the user gives no data. */
typedef enum {
    GX_FILL_RANDOM,
    GX_FILL_ZEROS,
    GX_FILL_ONES
} gx_fill;

enum {
    GX_MOST_NAMED_OPERANDS = 5
};

/* An operand that a node makes for itself, as the node NAME.SUFFIX. */
typedef struct {
    const char *suffix;
    gx_fill fill;
} gx_made_operand;

/* For an op that can make its own weights or constants. */
typedef struct {
    /* A bit for each operand that this node makes; none of them may also be given. */
    uint32_t (*choose)(gx_attrs attrs, uint32_t input_count);

    /* Sets the output to that operand's type. Only inputs[0] is known. It is a weight unless this
     * makes it a constant. */
    gx_status (*infer)(gx_inference *layer, uint32_t operand);

    gx_made_operand operands[GX_MOST_NAMED_OPERANDS];
} gx_layer;

/* How a value depends on the batch. */
typedef enum {
    GX_BATCH_SHARED, /* not at all */
    GX_BATCH_ROWS,   /* each sample has elements of its own */
    GX_BATCH_MEAN,   /* it is the mean of what equal parts of the batch would give */
    GX_BATCH_SUM,    /* or their sum */
    GX_BATCH_LOST    /* in some way that cannot be followed */
} gx_batch_kind;

/* Rows lie in memory as [outer, samples, the rest]. */
typedef struct {
    gx_batch_kind kind;
    int64_t outer;
    int64_t samples;
} gx_batching;

/* ops/tape.h and ops/expressions.h have these. */
typedef struct gx_tape gx_tape;
typedef struct gx_view gx_view;

/* Writes a node's work in training mode, and gives a view for each of its outputs. `batching` is
 * that of its first operand. */
typedef void gx_training_mode(gx_tape *tape, const gx_node *node, const gx_view *operands,
                              gx_batching batching, gx_view *results);

typedef void gx_params_speller(FILE *stream, const void *params, const gx_tensor_type *output);

struct gx_op {
    const char *name;
    const char *other_name; /* a common one that people type, or NULL */
    gx_role role;
    uint32_t least_inputs;
    uint32_t most_inputs;
    uint32_t most_outputs;     /* 0 for just one */
    const gx_attr_spec *attrs; /* ends with a NULL name; NULL for none */

    /* Sets the output and the node's params, or fails with an error that need not name the node. */
    gx_status (*infer)(gx_inference *inference);

    /* Called after `infer`. An op that has one also moves its operands and its result through
     * memory once. Without one, the work is whatever `infer` set. */
    double (*flops)(const gx_inference *inference);

    /* For an op that does not read the whole of each operand. May be NULL. */
    int64_t (*read_bytes)(const gx_inference *inference);

    gx_work_kind work_kind;

    /* Sets the part of `work` that only its kind has. NULL for the kinds that have none. */
    void (*shape_work)(const gx_inference *inference, gx_work *work);

    /* How many products are summed into each output; seeded weights are scaled by it. May be NULL.
     */
    int64_t (*fan_in)(const gx_inference *inference);

    gx_params_speller *spell_params; /* see ops/signature.h; NULL if it has none */

    /* The kernel that runs it, and whose params the node has; NULL for the one of its own name. */
    const char *kernel;

    /* Changes the call for one output: its kernel, its params, how many of the node's inputs it
     * reads, or the shapes that it sees them in. May be NULL. */
    void (*adjust_request)(uint32_t port, gx_tensor_type *inputs, gx_kernel_request *request);

    gx_training_mode *train; /* for a node that is `in_training_mode` */

    /* A bit for each float operand that gets no gradient. In training mode, they are statistics of
     * the batch, which steps track. */
    uint32_t untrained;

    const gx_layer *layer;
    const char *ports; /* the GX_ATTR_SIZES attribute that names several outputs, or NULL */

    /* For each input that is read at load and not at run time, the attribute that it stands for. A
     * node may give either one, and the rule sees only the attribute. */
    const char *load_operands[GX_MOST_NAMED_OPERANDS];

    /* Whether one of those can go unread, given the later ones. May be NULL. */
    bool (*ignores_operand)(const gx_inference *inference, uint32_t operand);

    uint32_t omissible; /* a bit for each other operand that may be left out before a later one */
    gx_term_kind term;  /* for an elementwise op that applies one term */
    bool takes_untyped;
    bool only_moves_data;
};

#define GX_ANY_INPUTS UINT32_MAX
#define GX_ANY_OUTPUTS UINT32_MAX

/* The attribute that an input stands for, or NULL if that input is read at run time. */
const gx_attr_spec *gx_op_load_attr(const gx_op *op, uint32_t operand);

/* The registry. */
extern const gx_op *const gx_ops[];
extern const size_t gx_op_count;

/* Finds an op by our spelling or ONNX's, or fails at `name.at` with a near miss. */
gx_status gx_op_find(gx_mention name, const gx_op **op, gx_error **error);

#endif
