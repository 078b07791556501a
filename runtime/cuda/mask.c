/* Prepares the kernel of kernels/mask.cuh. */
#include "ops/params.h"
#include "runtime/cuda/axes.h"
#include "runtime/cuda/grid.h"
#include "runtime/cuda/ops.h"

gx_status gx_cuda_prepare_random_mask(gx_kernel *kernel, const gx_kernel_request *request,
                                      gx_error **error)
{
    const gx_mask_params *params = request->params;
    int width = gx_cuda_width_for(gx_dtype_bytes(GX_BOOL), params->inner);
    gx_cuda_grid grid = {
        .function = gx_random_mask_id,
        .variant = {gx_cuda_type_name(GX_BOOL), gx_cuda_width_name(width)},
        .threads = gx_tensor_elements(&request->output) / width,
    };
    grid.arguments.mask = (gx_mask_arguments){
        .count = grid.threads,
        .outer = params->outer,
        .samples = gx_divisor_of(params->samples),
        .inner = gx_divisor_of(params->inner / width),
        .key = params->key,
        .dropped_below = params->dropped_below,
        .seed_entry = GX_CLOCK_SEED,
        .counter_entry = params->counter,
    };
    return gx_cuda_add_grid(kernel, &grid, error);
}
