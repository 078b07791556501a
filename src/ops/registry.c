/* Every op, one line each. */
#include "ops/op.h"

#include "base/nearest.h"
#include "base/text.h"

/* clang-format off */
#define OPS(OP)                                                                                    \
    OP(input)                                                                                      \
    OP(weight)                                                                                     \
    OP(constant)                                                                                   \
    OP(opaque)                                                                                     \
    OP(matmul)                                                                                     \
    OP(gemm)                                                                                       \
    OP(linear)                                                                                     \
    OP(conv)                                                                                       \
    OP(max_pool)                                                                                   \
    OP(average_pool)                                                                               \
    OP(global_average_pool)                                                                        \
    OP(add)                                                                                        \
    OP(sub)                                                                                        \
    OP(mul)                                                                                        \
    OP(div)                                                                                        \
    OP(relu)                                                                                       \
    OP(gelu)                                                                                       \
    OP(tanh)                                                                                       \
    OP(sigmoid)                                                                                    \
    OP(softmax)                                                                                    \
    OP(layer_normalization)                                                                        \
    OP(concat)                                                                                     \
    OP(reshape)                                                                                    \
    OP(flatten)                                                                                    \
    OP(transpose)

/* clang-format on */

#define DECLARE(name) extern const gx_op gx_op_##name;
#define ADDRESS(name) &gx_op_##name,

OPS(DECLARE)

const gx_op *const gx_ops[] = {OPS(ADDRESS)};
const size_t gx_op_count = GX_COUNT_OF(gx_ops);

gx_status gx_op_find(gx_mention name, const gx_op **op, gx_error **error)
{
    for (size_t i = 0; i < gx_op_count; i++) {
        const char *other = gx_ops[i]->other_name;
        if (gx_text_matches_loosely(name.text, gx_ops[i]->name) ||
            (other && gx_text_matches_loosely(name.text, other))) {
            *op = gx_ops[i];
            return GX_OK;
        }
    }
    gx_nearest nearest = {.word = name.text};
    for (size_t i = 0; i < gx_op_count; i++) {
        gx_nearest_offer(&nearest, gx_ops[i]->name);
    }
    gx_status status =
        gx_fail_at(error, name.at, "unknown op '%s'%s", name.text, gx_nearest_hint(&nearest));
    for (size_t i = 0; !nearest.best && i < gx_op_count; i++) {
        gx_error_append(error, "%s%s", i ? ", " : "; there are ", gx_ops[i]->name);
    }
    return status;
}
