/* Prepares the kernel of kernels/scatter.cuh. */
#include "base/numbers.h"
#include "runtime/cuda/axes.h"
#include "runtime/cuda/grid.h"
#include "runtime/cuda/ops.h"

gx_status gx_cuda_prepare_scatter_add(gx_kernel *kernel, const gx_kernel_request *request,
                                      gx_error **error)
{
    const gx_tensor_type *output = &request->output;
    const gx_tensor_type *indices = &request->inputs[1];
    GX_TRY(gx_cuda_add_zeros(kernel, gx_tensor_bytes(output)));
    if (gx_tensor_elements(indices) == 0) {
        return GX_OK;
    }
    int width = gx_cuda_width_for(gx_dtype_bytes(output->dtype), output->dims[2]);
    int64_t columns = output->dims[0] * output->dims[2] / width;
    gx_scatter_arguments job = {
        .rows = gx_tensor_elements(indices),
        .size = output->dims[1],
        .inner = gx_divisor_of(output->dims[2] / width),
        .columns = columns,
        .tiles = gx_divisor_of(gx_divide_up(columns, GX_WARP_THREADS)),
    };
    gx_cuda_grid grid = {
        .function = gx_scatter_add_id,
        .variant = {gx_cuda_type_name(output->dtype), gx_cuda_width_name(width),
                    gx_cuda_type_name(indices->dtype)},
        .threads = job.rows * job.tiles.value * GX_WARP_THREADS,
        .arguments.scatter = job,
    };
    return gx_cuda_add_grid(kernel, &grid, error);
}
