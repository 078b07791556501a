/* Launches of the kernels that are built on kernels/sums.cuh. */
#ifndef GX_RUNTIME_CUDA_SUMS_H
#define GX_RUNTIME_CUDA_SUMS_H

#include "runtime/cuda/grid.h"

/* An array that lies in memory as [batches, outer, channels, inner]. Each channel of each batch is
 * summed. */
typedef struct {
    gx_dtype dtype;
    int64_t batches, outer, channels, inner;
} gx_cuda_channel_view;

/* Appends the sums or the means, of floats. */
gx_status gx_cuda_add_channel_totals(gx_kernel *kernel, gx_cuda_channel_view view, bool is_mean,
                                     gx_dtype result, gx_error **error);

/* For a kernel whose threads find their own terms, and add them all into one channel. */
gx_sum_arguments gx_cuda_single_sum(void);

/* Appends a launch with a block for each part of each tile, and if there are several parts, another
 * that joins them. There are as many as fill the GPU and fit in the workspace, up to `most_parts`.
 * `sums` is part of `grid`'s arguments, and both are changed. */
gx_status gx_cuda_add_sums(gx_kernel *kernel, gx_cuda_grid *grid, gx_sum_arguments *sums,
                           int64_t most_parts, gx_error **error);

#endif
