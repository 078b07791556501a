/* Adding nodes to a graph that is derived from the user's, such as those of a backward pass.
 *
 * A tape keeps its first failure, after which its functions add nothing and still give views of the
 * right types. So rules are written as plain expressions, and checked once. */
#ifndef GX_OPS_TAPE_H
#define GX_OPS_TAPE_H

#include "ops/expressions.h"
#include "ops/sources.h"

typedef struct gx_backward gx_backward;
typedef void gx_gradient_rule(gx_backward *call);

/* The params of a node that a tape made. */
typedef struct {
    gx_kernel_request request;
    gx_params_speller *spell_params;

    /* If there is a `rule`, gradients go by it to `reaches`, and not to the operands. */
    gx_gradient_rule *rule;
    const void *rule_context;
    const gx_view *reaches;
    uint32_t reach_count;
} gx_made_params;

/* What a step adds to a weight that is not trained but tracks a statistic. */
typedef struct {
    uint32_t weight; /* a value */
    gx_view addend;
    double kept; /* the share of the old value that stays */
} gx_statistic;

struct gx_tape {
    gx_graph *graph;
    gx_arena *scratch;
    gx_status status;

    /* New nodes take their place in the file, their constraints and their origin from this. */
    gx_node owner;
    const char *suffix; /* they are named OWNER/SUFFIX, OWNER/SUFFIX2, ... */
    uint32_t made;

    uint32_t clock;         /* the input that holds it, or GX_NONE until one is needed */
    double statistic_share; /* of the step's statistics, that one run of the graph gives */
    GX_VECTOR(gx_statistic) statistics;
};

/* Starts on the nodes for one of the user's. */
void gx_tape_begin(gx_tape *tape, const gx_node *owner, const char *suffix);

/* The value, in its own shape. */
gx_view gx_tape_view(const gx_tape *tape, uint32_t value);

/* Adds any node, whose `output_count` values have their names, types and sizes already. Gives the
 * first. Its inputs are copied. */
uint32_t gx_tape_add(gx_tape *tape, gx_node node, const gx_value *values);

/* A node that is like the owner, with the next name, and has no inputs or outputs yet. */
gx_node gx_tape_blank(gx_tape *tape, const gx_op *op);

/* Adds a call of a kernel that made.c lists. `params` are copied. */
gx_view gx_tape_call(gx_tape *tape, const char *kernel, const void *params, size_t params_size,
                     gx_tensor_type output, const gx_view *operands, uint32_t count);

/* These add a formula, unless it would only copy an operand. */
gx_view gx_tape_expression(gx_tape *tape, const gx_expression *expression, gx_tensor_type output);
gx_view gx_tape_formula(gx_tape *tape, gx_tensor_type output, const char *text,
                        const gx_view *views, uint32_t count);

/* Sums or averages over the axes in `axes`, which keep a size of 1. */
gx_view gx_tape_reduce(gx_tape *tape, gx_view x, uint32_t axes, bool mean);

/* Sums over the axes along which something of that shape would have been broadcast. */
gx_view gx_tape_sum_to(gx_tape *tape, gx_view x, const gx_tensor_type *shape);

/* `size` places from `start` along one axis. */
gx_view gx_tape_slice(gx_tape *tape, gx_view x, int axis, int64_t start, int64_t size);

/* An input, a weight or a constant. */
gx_view gx_tape_source(gx_tape *tape, const gx_op *op, gx_tensor_type type,
                       gx_source_params params);

/* A constant that counts its own elements from 0. */
gx_view gx_tape_count_off(gx_tape *tape, gx_tensor_type type);

gx_view gx_tape_clock(gx_tape *tape);

/* A copy that lasts as long as the graph; NULL after a failure. */
void *gx_tape_keep(gx_tape *tape, const void *items, size_t count, size_t size);

/* The node that made `result`; NULL after a failure. Adding a node moves it. */
gx_node *gx_tape_maker(const gx_tape *tape, gx_view result);

/* Has `rule` take the gradient of a result that the tape made. */
void gx_tape_set_rule(gx_tape *tape, gx_view result, gx_gradient_rule *rule, const void *context,
                      const gx_view *reaches, uint32_t count);

/* NULL for a node that is one of the user's. */
const gx_made_params *gx_made_params_of(const gx_node *node);

/* From made.c: the op of made calls of a kernel, how its params are spelt, and a call's work. */
const gx_op *gx_made_op(const char *kernel);
gx_params_speller *gx_made_speller(const gx_op *op);
gx_work gx_made_work(const gx_kernel_request *request);

static inline gx_tensor_type gx_retyped(gx_tensor_type type, gx_dtype dtype)
{
    type.dtype = dtype;
    return type;
}

#endif
