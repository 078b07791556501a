/* How matmul and transpose step through their operands, on any back end. */
#include "runtime/op_walks.h"

#include "base/numbers.h"
#include "ops/params.h"

static gx_tensor_type first_axes(gx_tensor_type type, int count)
{
    type.rank = (int)gx_max(count, 0);
    return type;
}

static void stack_rows(gx_matmul_shape *shape, int64_t most_rows)
{
    gx_walk outer = shape->batch;
    gx_walk_axis stacked = gx_walk_pop(&outer);
    if (stacked.strides[1] != 0 || shape->m * stacked.size > most_rows) {
        return;
    }
    for (int i = 0; i < outer.rank; i++) {
        outer.axes[i].strides[0] /= stacked.size;
    }
    shape->m *= stacked.size;
    shape->batch = outer;
}

/* As in numpy, a vector is one row of A or one column of B, and that axis is not in the output. */
gx_matmul_shape gx_matmul_shape_of(const gx_kernel_request *request, int64_t most_rows)
{
    const gx_tensor_type *a = &request->inputs[0];
    const gx_tensor_type *b = &request->inputs[1];
    gx_tensor_type a_batch = first_axes(*a, a->rank - 2);
    gx_tensor_type b_batch = first_axes(*b, b->rank - 2);
    gx_tensor_type batch = first_axes(request->output, (int)gx_max(a_batch.rank, b_batch.rank));
    gx_matmul_shape shape = {
        .m = a->rank > 1 ? a->dims[a->rank - 2] : 1,
        .k = a->dims[a->rank - 1],
        .n = b->rank > 1 ? b->dims[b->rank - 1] : 1,
        .batch = gx_walk_broadcast(&a_batch, &b_batch, &batch),
    };
    if (shape.batch.rank > 0) {
        stack_rows(&shape, most_rows);
    }
    return shape;
}

gx_walk gx_walk_of_transpose(const gx_kernel_request *request, int64_t element_size)
{
    const gx_transpose_params *params = request->params;
    const gx_tensor_type *input = &request->inputs[0];
    const gx_tensor_type *output = &request->output;
    gx_walk walk = {0};
    for (int axis = 0; axis < output->rank; axis++) {
        gx_walk_axis next = {.size = output->dims[axis]};
        next.strides[GX_TO] = gx_tensor_span(output, axis + 1, output->rank) * element_size;
        next.strides[GX_FROM] =
            gx_tensor_span(input, params->perm[axis] + 1, input->rank) * element_size;
        gx_walk_push(&walk, next);
    }
    return walk;
}
