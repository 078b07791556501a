/* Prepares the kernels of kernels/elementwise.cu. */
#include "base/numbers.h"
#include "ops/params.h"
#include "runtime/cuda/axes.h"
#include "runtime/cuda/grid.h"
#include "runtime/cuda/ops.h"

/* A thread takes a quad, and then one of the elements that are left over. */
static int64_t threads_for(int64_t count, int64_t quads)
{
    return gx_max(quads, count - quads * GX_QUAD);
}

static gx_status add_unary(gx_kernel *kernel, gx_cuda_function function,
                           const gx_kernel_request *request, gx_error **error)
{
    int64_t count = gx_tensor_elements(&request->output);
    gx_cuda_grid grid = {
        .function = function,
        .threads = threads_for(count, count / GX_QUAD),
        .arguments.unary.count = count,
    };
    return gx_cuda_add_grid(kernel, &grid, error);
}

static gx_cuda_grid broadcast_grid(gx_cuda_function function, const gx_tensor_type *output,
                                   const gx_tensor_type *first, const gx_tensor_type *second)
{
    gx_walk steps = gx_walk_broadcast(first, second, output);
    gx_grid_walk walk = gx_grid_walk_of(&steps);
    /* Rows of whole quads also keep each operand's quads aligned. */
    bool in_quads = walk.rank == 1 || walk.sizes[0].value % GX_QUAD == 0;
    int64_t quads = in_quads ? walk.count / GX_QUAD : 0;
    return (gx_cuda_grid){
        .function = function,
        .threads = threads_for(walk.count, quads),
        .arguments.broadcast = {.walk = walk, .quads = quads},
    };
}

static gx_status add_binary(gx_kernel *kernel, gx_cuda_function function,
                            const gx_kernel_request *request, gx_error **error)
{
    gx_cuda_grid grid =
        broadcast_grid(function, &request->output, &request->inputs[0], &request->inputs[1]);
    return gx_cuda_add_grid(kernel, &grid, error);
}

gx_status gx_cuda_add_bias_fill(gx_kernel *kernel, const gx_tensor_type *output,
                                const gx_tensor_type *bias, float scale, gx_error **error)
{
    gx_cuda_grid grid = broadcast_grid(gx_spread_id, output, bias, bias);
    grid.operands.first_input = GX_CUDA_BIAS_INPUT;
    grid.arguments.broadcast.scale = scale;
    return gx_cuda_add_grid(kernel, &grid, error);
}

gx_status gx_cuda_add_bias_sum(gx_kernel *kernel, const gx_tensor_type *output,
                               const gx_tensor_type *bias, gx_error **error)
{
    gx_cuda_grid grid = broadcast_grid(gx_add_to_output_id, output, output, bias);
    grid.operands.first_input = GX_CUDA_BIAS_INPUT;
    return gx_cuda_add_grid(kernel, &grid, error);
}

gx_status gx_cuda_prepare_add(gx_kernel *kernel, const gx_kernel_request *request, gx_error **error)
{
    return add_binary(kernel, gx_add_id, request, error);
}

gx_status gx_cuda_prepare_sub(gx_kernel *kernel, const gx_kernel_request *request, gx_error **error)
{
    return add_binary(kernel, gx_sub_id, request, error);
}

gx_status gx_cuda_prepare_mul(gx_kernel *kernel, const gx_kernel_request *request, gx_error **error)
{
    return add_binary(kernel, gx_mul_id, request, error);
}

gx_status gx_cuda_prepare_div(gx_kernel *kernel, const gx_kernel_request *request, gx_error **error)
{
    return add_binary(kernel, gx_div_id, request, error);
}

gx_status gx_cuda_prepare_relu(gx_kernel *kernel, const gx_kernel_request *request,
                               gx_error **error)
{
    return add_unary(kernel, gx_relu_id, request, error);
}

gx_status gx_cuda_prepare_gelu(gx_kernel *kernel, const gx_kernel_request *request,
                               gx_error **error)
{
    const gx_gelu_params *params = request->params;
    return add_unary(kernel, params->tanh_approximation ? gx_gelu_tanh_id : gx_gelu_id, request,
                     error);
}

gx_status gx_cuda_prepare_tanh(gx_kernel *kernel, const gx_kernel_request *request,
                               gx_error **error)
{
    return add_unary(kernel, gx_tanh_id, request, error);
}

gx_status gx_cuda_prepare_sigmoid(gx_kernel *kernel, const gx_kernel_request *request,
                                  gx_error **error)
{
    return add_unary(kernel, gx_sigmoid_id, request, error);
}
