/* Launches of the project's own kernels. */
#ifndef GX_RUNTIME_CUDA_GRID_H
#define GX_RUNTIME_CUDA_GRID_H

#include "runtime/cuda/kernel.h"
#include "runtime/cuda/programs.h"

/* A launch of one of the templates that kernels/arguments.h lists. */
typedef struct {
    gx_cuda_function function;
    gx_cuda_variant variant;
    int64_t threads; /* that there is work for; where the grid has fewer, each takes more turns */
    gx_cuda_operands operands;
    size_t workspace_bytes; /* within the device's limit */
    union {
        gx_line_arguments lines;
        gx_pool_arguments pool;
        gx_move_arguments move;
        gx_tile_arguments tiles;
        gx_lrn_arguments lrn;
        gx_convolution_arguments convolution;
        gx_product_arguments product;
        gx_gather_arguments gather;
        gx_gather_elements_arguments gather_elements;
        gx_pad_arguments pad;
        gx_trilu_arguments trilu;
        gx_sum_arguments sums;
        gx_cross_entropy_arguments cross_entropy;
        gx_window_gradient_arguments window_gradient;
        gx_scatter_arguments scatter;
        gx_mask_arguments mask;
    } arguments;
} gx_cuda_grid;

/* A launch of any program. */
typedef struct {
    gx_cuda_program program;
    int64_t threads;
    gx_cuda_operands operands;
    size_t workspace_bytes;
    void *arguments; /* in the kernel's arena */
} gx_cuda_launch_plan;

/* Each appends a launch. The first use of a program on a device compiles or loads it. */
gx_status gx_cuda_add_launch(gx_kernel *kernel, const gx_cuda_launch_plan *plan, gx_error **error);
gx_status gx_cuda_add_grid(gx_kernel *kernel, const gx_cuda_grid *grid, gx_error **error);

#endif
