/* The project's GPU kernels and their arguments, read by both the C compiler and NVRTC.
 *
 * A launch copies its arguments as bare bytes, so this file is all that keeps the two sides in
 * step. It includes nothing, because NVRTC has no standard headers. */
#ifndef GX_RUNTIME_CUDA_KERNELS_ARGUMENTS_H
#define GX_RUNTIME_CUDA_KERNELS_ARGUMENTS_H

typedef long long gx_index;

enum {
    GX_BLOCK_THREADS = 256, /* of every launch, all along x */
    GX_WARP_THREADS = 32,
    GX_QUAD = 4,       /* floats in one 16-byte access */
    GX_TILE_SIDE = 32, /* words along each side of a transposed tile */
    GX_KERNEL_INPUTS = 3,
    GX_WALK_AXES = 8,
    GX_WINDOW_AXES = 3
};

/* The first argument of every kernel. Inputs that the node lacks are null. */
typedef struct {
    void *output;
    const void *inputs[GX_KERNEL_INPUTS];
} gx_buffers;

/* A GPU has no divide instruction, so for n below 2^63, n / value is computed as
 * (n + the high half of n * multiplier) >> shift. */
typedef struct {
    gx_index value;
    unsigned long long multiplier;
    int shift;
} gx_divisor;

/* Turns an index below `count` into offsets in two arrays. Axis 0 moves fastest. */
typedef struct {
    gx_index count;
    int rank; /* at least 1 */
    gx_divisor sizes[GX_WALK_AXES];
    gx_index strides[2][GX_WALK_AXES];
} gx_grid_walk;

typedef struct {
    gx_index count;
} gx_unary_arguments;

/* The output is dense, and the walk gives the offsets in the two operands. */
typedef struct {
    gx_grid_walk walk;
    gx_index quads; /* leading groups of GX_QUAD outputs that each lie along axis 0 */
    float scale;    /* gx_spread only */
} gx_broadcast_arguments;

/* Lines of `length` floats that lie `stride` apart, each reduced by one team of threads. */
typedef struct {
    gx_index count;
    gx_index length;
    gx_divisor stride;
    gx_index quads; /* 16-byte accesses that cover a line, or 0 where none can */
    int team_shift; /* a team of 1 << team_shift threads is one thread, a warp or a block */
    float epsilon;  /* gx_layer_norm only */
} gx_line_arguments;

typedef struct {
    gx_divisor outputs;
    gx_index inputs;
    gx_index kernel;
    gx_index stride;
    gx_index dilation;
    gx_index pad_before;
    gx_index pad_after;
} gx_window_axis;

/* Depth, height and width. A window of lower rank has leading axes of size 1. */
typedef struct {
    gx_index count;
    gx_window_axis axes[GX_WINDOW_AXES];
    int count_include_pad;
} gx_pool_arguments;

/* The walk gives offsets in words: first in the output, then in the input. */
typedef struct {
    gx_grid_walk walk;
} gx_move_arguments;

/* Matrices whose rows are dense in the input and whose columns are dense in the output. */
typedef struct {
    gx_grid_walk matrices; /* where each starts, in words: first in the output, then in the input */
    gx_index rows;
    gx_index columns;
    gx_index input_row_stride;
    gx_index output_column_stride;
    gx_divisor tiles_down;
    gx_divisor tiles_across;
} gx_tile_arguments;

/* X(name, the .cu file that defines it, its second argument). A number in a name is the size of a
 * word in bytes. */
#define GX_KERNELS(X)                                                                              \
    X(gx_relu, elementwise, gx_unary_arguments)                                                    \
    X(gx_gelu, elementwise, gx_unary_arguments)                                                    \
    X(gx_gelu_tanh, elementwise, gx_unary_arguments)                                               \
    X(gx_tanh, elementwise, gx_unary_arguments)                                                    \
    X(gx_sigmoid, elementwise, gx_unary_arguments)                                                 \
    X(gx_add, elementwise, gx_broadcast_arguments)                                                 \
    X(gx_sub, elementwise, gx_broadcast_arguments)                                                 \
    X(gx_mul, elementwise, gx_broadcast_arguments)                                                 \
    X(gx_div, elementwise, gx_broadcast_arguments)                                                 \
    X(gx_spread, elementwise, gx_broadcast_arguments)                                              \
    X(gx_add_to_output, elementwise, gx_broadcast_arguments)                                       \
    X(gx_softmax, lines, gx_line_arguments)                                                        \
    X(gx_layer_norm, lines, gx_line_arguments)                                                     \
    X(gx_mean, lines, gx_line_arguments)                                                           \
    X(gx_max_pool, windows, gx_pool_arguments)                                                     \
    X(gx_average_pool, windows, gx_pool_arguments)                                                 \
    X(gx_move_1, layout, gx_move_arguments)                                                        \
    X(gx_move_2, layout, gx_move_arguments)                                                        \
    X(gx_move_4, layout, gx_move_arguments)                                                        \
    X(gx_move_8, layout, gx_move_arguments)                                                        \
    X(gx_move_16, layout, gx_move_arguments)                                                       \
    X(gx_transpose_1, layout, gx_tile_arguments)                                                   \
    X(gx_transpose_2, layout, gx_tile_arguments)                                                   \
    X(gx_transpose_4, layout, gx_tile_arguments)                                                   \
    X(gx_transpose_8, layout, gx_tile_arguments)                                                   \
    X(gx_transpose_16, layout, gx_tile_arguments)

#endif
