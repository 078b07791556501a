/* Pieces that several ops' shape rules share. */
#ifndef GX_OPS_RULES_H
#define GX_OPS_RULES_H

#include "ops/op.h"
#include "ops/params.h"
#include "ops/signature.h"

#include <inttypes.h>

#define GX_GIVEN_TWICE "give '%s' once: as a key, or as an input"

/* Each makes an error and has GX_INVALID as its value. */
#define gx_reject(inference, ...) gx_fail_at((inference)->error, (inference)->node->at, __VA_ARGS__)
#define gx_reject_attr(inference, attr, ...) gx_fail_at((inference)->error, (attr)->at, __VA_ARGS__)
#define gx_reject_given_twice(inference, attr)                                                     \
    gx_reject_attr(inference, attr, GX_GIVEN_TWICE, (attr)->spec->name)

typedef struct {
    char text[400];
} gx_shown_operand;

/* Like "'x' [64, 1024]". */
gx_shown_operand gx_show_operand(const gx_inference *inference, uint32_t operand);

/* Gives the node a copy of its params. */
gx_status gx_keep_params(gx_inference *inference, const void *params, size_t size);

/* Makes room for the types of the outputs after the first, for the rule to fill in. */
gx_status gx_add_outputs(gx_inference *inference, gx_tensor_type **later);

/* Finds an attribute that may also have been given as an input, and must be there. */
gx_status gx_require_attr(const gx_inference *inference, const char *name, const gx_attr **attr);

/* These check the operands' types, and give the output that type. */
gx_status gx_require_same_dtype(gx_inference *inference);
gx_status gx_require_numbers(gx_inference *inference);
gx_status gx_require_floats(gx_inference *inference);

/* These check only the operands that they are given. Indices are i32 or i64. */
gx_status gx_require_number_operand(const gx_inference *inference, uint32_t operand);
gx_status gx_require_float_operand(const gx_inference *inference, uint32_t operand);
gx_status gx_require_alike(const gx_inference *inference, uint32_t first, uint32_t second);
gx_status gx_require_indices(const gx_inference *inference, uint32_t operand);

/* That `dtype` can hold a number, which a float may round. */
gx_status gx_require_held(const gx_inference *inference, gx_dtype dtype, double number,
                          gx_location at);

gx_status gx_require_rank(const gx_inference *inference, uint32_t operand, int least, int most);

/* The `axis` attribute, counted from the front. It may be from -rank to `most`. */
gx_status gx_read_axis(const gx_inference *inference, int fallback, int most, int *axis);

/* A list of different axes of something with `rank` of them, counted from the front: in order, and
 * as a bit for each. */
typedef struct {
    int items[GX_MAX_RANK];
    uint32_t count;
    uint32_t bits;
} gx_axes;

/* The `axes` attribute, or without it the first `fallback_count` axes. */
gx_status gx_read_axes(const gx_inference *inference, int rank, int fallback_count, gx_axes *axes);

/* Sets the output from the `shape` attribute, which must be there, and from `dtype`. */
gx_status gx_read_type(gx_inference *inference);

/* A whole-number attribute that must be at least 1. */
gx_status gx_read_count(const gx_inference *inference, const char *name, int64_t fallback,
                        int64_t *count);

/* numpy's rule. Sets only the shape of `result`, and is false if the two do not broadcast. */
bool gx_broadcast_shapes(const gx_tensor_type *a, const gx_tensor_type *b, gx_tensor_type *result);

/* For a layer: none if its weights are given as inputs, else both, or one with `bias: false`. */
uint32_t gx_choose_weight_and_bias(gx_attrs attrs, uint32_t input_count);

/* Checks that any `bias:` agrees with whether there is an operand 2. */
gx_status gx_check_bias_flag(const gx_inference *inference);

/* The same, and that operand 2, if there is one, is a vector of `size` numbers. */
gx_status gx_check_bias(const gx_inference *inference, int64_t size);

/* Work: none, and one operation for each element of the first operand. */
double gx_no_flops(const gx_inference *inference);
double gx_flop_per_input(const gx_inference *inference);

/* Work: a multiply and an add for each of `fan_in` terms of each output, and any bias. */
double gx_product_flops(const gx_inference *inference);

/* The fields of an op that does no arithmetic. */
#define GX_MOVES_DATA .flops = gx_no_flops, .work_kind = GX_WORK_STREAM, .only_moves_data = true

static inline const gx_tensor_type *gx_inferred_type(const gx_inference *inference, uint32_t port)
{
    return port ? &inference->later_outputs[port - 1] : &inference->output;
}

/* Sets the node's work from its op, once its outputs are known. */
void gx_set_work(const gx_inference *inference);

/* Whether `training_mode` is on, as it is by default where the graph trains. */
bool gx_asks_for_training_mode(const gx_inference *inference);

/* Puts the node in training mode, which is an error unless the graph trains. */
gx_status gx_enter_training_mode(const gx_inference *inference);

/* A slice that starts at 0 and steps by 1 along every axis. */
gx_slice_params gx_whole_slice(void);

/* Turns a call into a plain copy of its first operand. */
void gx_request_copy(gx_kernel_request *request);

#endif
