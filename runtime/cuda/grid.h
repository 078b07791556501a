/* Launches of the project's own kernels, which kernels/arguments.h lists. */
#ifndef GX_RUNTIME_CUDA_GRID_H
#define GX_RUNTIME_CUDA_GRID_H

#include "runtime/cuda/kernel.h"

#define GX_CUDA_FUNCTION_ID(name, file, arguments) name##_id,

/* gx_relu_id and so on. */
typedef enum {
    GX_KERNELS(GX_CUDA_FUNCTION_ID)
} gx_cuda_function;

typedef struct {
    gx_cuda_function function;
    int64_t threads; /* that there is work for; where the grid has fewer, each takes more turns */
    gx_cuda_operands operands;
    union {
        gx_unary_arguments unary;
        gx_broadcast_arguments broadcast;
        gx_line_arguments lines;
        gx_pool_arguments pool;
        gx_move_arguments move;
        gx_tile_arguments tiles;
    } arguments;
} gx_cuda_grid;

/* Appends a launch. The first use of a kernel file on a device compiles or loads it. */
gx_status gx_cuda_add_grid(gx_kernel *kernel, const gx_cuda_grid *grid, gx_error **error);

#endif
