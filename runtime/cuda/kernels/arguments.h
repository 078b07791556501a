/* The project's GPU kernels and their arguments, read by both the C compiler and NVRTC.
 *
 * A launch copies its arguments as bare bytes, so this file is all that keeps the two sides in
 * step. It includes nothing, because NVRTC has no standard headers.
 *
 * A kernel with a `width` takes that many neighbouring elements, a group, in one access. Its
 * counts, sizes and strides are then of groups, except where they are said to be of elements. */
#ifndef GX_RUNTIME_CUDA_KERNELS_ARGUMENTS_H
#define GX_RUNTIME_CUDA_KERNELS_ARGUMENTS_H

typedef long long gx_index;

enum {
    GX_BLOCK_THREADS = 256, /* of every launch, all along x */
    GX_WARP_THREADS = 32,
    GX_WIDEST_WORD_BYTES = 16,
    GX_MOST_INPUTS = 64,
    GX_FORMULA_NUMBERS = 161,
    GX_WALK_AXES = 8,
    GX_WINDOW_AXES = 3,
    GX_SUM_PART_BYTES = 16 /* of workspace, for each part of each channel's sums */
};

/* Words along each side of a transposed tile, of which a thread takes `width` together. */
#define GX_TILE_SIDE(width) ((width) > 4 ? 8 * (width) : 32)

/* A program may define these lower. Each sizes the last member of an argument, so its kernel takes
 * only the first part of what the host holds. */
#ifndef GX_INPUTS_TAKEN
#define GX_INPUTS_TAKEN GX_MOST_INPUTS
#endif
#ifndef GX_NUMBERS_TAKEN
#define GX_NUMBERS_TAKEN GX_FORMULA_NUMBERS
#endif

/* The first argument of every kernel. Inputs that the node lacks are null. */
typedef struct {
    void *output;
    void *workspace;
    const void *inputs[GX_INPUTS_TAKEN];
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

typedef union {
    long long whole;
    float real;
} gx_number;

/* Where groups run on from one row into the next, the sizes are of elements. */
typedef struct {
    gx_index count;
    gx_index elements;
    gx_divisor sizes[GX_WALK_AXES];
    gx_number numbers[GX_NUMBERS_TAKEN];
} gx_formula_arguments;

/* Lines, each of which one team of threads sums. The walks give offsets in the input. */
typedef struct {
    gx_grid_walk starts;
    gx_grid_walk steps; /* from a line's start; there may be none */
    gx_index divisor;   /* of a sum: the elements in a line, for a mean */
    int team_shift;     /* a team of 1 << team_shift threads is one thread, a warp or a block */
    float epsilon;      /* layer_norm only */
    int exclusive;      /* cum_sum only: 0 or 1 */
    int reverse;        /* likewise */
} gx_line_arguments;

/* The input is [batches, steps / run, batch_columns, run]. A block takes one part of the steps of a
 * tile of 1 << across_shift columns. */
typedef struct {
    gx_index channels;
    gx_index columns; /* of all the batches */
    gx_divisor batch_columns;
    gx_index steps;
    gx_divisor run;
    gx_divisor tiles;
    gx_index parts;          /* with more than one, results go to the workspace */
    gx_index channel_stride; /* between the channels' first elements */
    double scale;            /* of a sum: 1 / the elements in a channel, for a mean */
    int column_channels;     /* more than one if a thread's elements are of different channels */
    int across_shift;
    int joins_parts; /* the input is the parts that an earlier launch left */
} gx_sum_arguments;

typedef struct {
    gx_line_arguments lines; /* along the classes */
    gx_sum_arguments sums;
    gx_index classes;
    gx_index ignored_label; /* negative for none */
    int keeps_each;         /* line's loss, rather than their total */
    int is_mean;
} gx_cross_entropy_arguments;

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
    gx_divisor interleaved; /* the channels if they come last, or else 1 */
    int count_include_pad;
} gx_pool_arguments;

typedef struct {
    gx_pool_arguments window;
    gx_divisor filters;
    gx_divisor group_filters;
    gx_index channels;
    gx_index group_channels;
    int channels_last;
} gx_convolution_arguments;

/* What leads from an input of a gx_window_axis to the windows that cover it. */
typedef struct {
    gx_divisor inputs;
    gx_divisor stride;
    gx_divisor dilation;
} gx_reader_axis;

typedef struct {
    gx_index count;
    gx_convolution_arguments forward; /* a pool has only the window */
    gx_reader_axis axes[GX_WINDOW_AXES];
    gx_divisor interleaved; /* as in the window, but for x */
    gx_index images;
    gx_index output_pixels; /* in one plane of the forward op's result */
    gx_index taps;          /* in one window */
} gx_window_gradient_arguments;

/* alpha * a sum of `depth` products + beta * a bias, which is not read if beta is 0. */
typedef struct {
    gx_grid_walk sums;   /* over the output: where a sum starts in A, and in B */
    gx_grid_walk biases; /* over the output */
    gx_index depth;
    gx_index steps[2]; /* from term to term, in A and in B */
    float alpha;
    float beta;
    int scales_are_whole; /* which keeps integers exact */
} gx_product_arguments;

/* x / (bias + scale * the sum of the squares in a window of channels) ^ exponent */
typedef struct {
    gx_index count;
    gx_divisor channels;
    gx_divisor channel_stride;
    gx_index channels_before;
    gx_index channels_after;
    float bias;
    float scale;
    float exponent;
} gx_lrn_arguments;

/* The walk gives offsets in words: first in the output, then in the input. */
typedef struct {
    gx_grid_walk walk;
} gx_move_arguments;

/* Matrices whose rows are dense in the input and whose columns are dense in the output. All
 * counts are of words. */
typedef struct {
    gx_grid_walk matrices; /* where each starts, in words: first in the output, then in the input */
    gx_index rows;
    gx_index columns;
    gx_index input_row_stride;
    gx_index output_column_stride;
    gx_divisor tiles_down;
    gx_divisor tiles_across;
} gx_tile_arguments;

/* The output is [batches, tuples, block], and the data [batches, sizes..., block]. Each tuple of
 * `depth` indices chooses a block. */
typedef struct {
    gx_index count; /* of words */
    gx_divisor block_words;
    gx_divisor tuples;
    gx_index batch_stride; /* in tuples; 0 if all batches have the same ones */
    gx_index sizes[GX_WALK_AXES];
    int depth;
} gx_gather_arguments;

/* The output has the indices' shape, and each chooses along one axis of the data. */
typedef struct {
    gx_grid_walk
        walk; /* over the output's elements: the offset in the data, less that along the axis */
    gx_index axis_size;
    gx_index axis_stride;
} gx_gather_elements_arguments;

typedef enum {
    GX_PADDING_CONSTANT,
    GX_PADDING_EDGE,
    GX_PADDING_PERIODIC /* a period that is longer than the input goes there and back */
} gx_padding;

typedef struct {
    gx_divisor outputs;
    gx_index inputs;
    gx_index input_stride;
    gx_index
        shift; /* from an output's position to the input's; not negative if there is a period */
    gx_divisor period;
} gx_pad_axis;

/* Axis 0 moves fastest. */
typedef struct {
    gx_index count;
    int rank;
    gx_padding padding;
    gx_pad_axis axes[GX_WALK_AXES];
} gx_pad_arguments;

typedef struct {
    gx_index count;
    gx_divisor rows;
    gx_divisor columns;
    gx_index diagonal;
    int upper;
} gx_trilu_arguments;

/* From [outer, rows, inner] to [outer, size, inner]. A warp takes one tile of the outer * inner
 * columns of one row. */
typedef struct {
    gx_index rows;
    gx_index size;
    gx_divisor inner;
    gx_index columns;
    gx_divisor tiles;
} gx_scatter_arguments;

/* As gx_mask_params, with the places in the clock that are read. */
typedef struct {
    gx_index count;
    gx_index outer;
    gx_divisor samples;
    gx_divisor inner;
    unsigned long long key;
    unsigned dropped_below;
    int seed_entry;
    int counter_entry;
} gx_mask_arguments;

/* X(a function template, the .cuh file that defines it, its second argument). */
#define GX_KERNELS(X)                                                                              \
    X(softmax, lines, gx_line_arguments)                                                           \
    X(log_softmax, lines, gx_line_arguments)                                                       \
    X(layer_norm, lines, gx_line_arguments)                                                        \
    X(reduce, lines, gx_line_arguments)                                                            \
    X(cum_sum, running_sums, gx_line_arguments)                                                    \
    X(softmax_of_columns, columns, gx_line_arguments)                                              \
    X(log_softmax_of_columns, columns, gx_line_arguments)                                          \
    X(cum_sum_of_columns, running_sums, gx_line_arguments)                                         \
    X(max_pool, windows, gx_pool_arguments)                                                        \
    X(average_pool, windows, gx_pool_arguments)                                                    \
    X(lrn, windows, gx_lrn_arguments)                                                              \
    X(convolution, windows, gx_convolution_arguments)                                              \
    X(product, products, gx_product_arguments)                                                     \
    X(move, layout, gx_move_arguments)                                                             \
    X(transpose, layout, gx_tile_arguments)                                                        \
    X(gather, lookups, gx_gather_arguments)                                                        \
    X(gather_elements, lookups, gx_gather_elements_arguments)                                      \
    X(pad, lookups, gx_pad_arguments)                                                              \
    X(trilu, lookups, gx_trilu_arguments)                                                          \
    X(channel_moments, channels, gx_sum_arguments)                                                 \
    X(channel_sums, channels, gx_sum_arguments)                                                    \
    X(channel_totals, channels, gx_sum_arguments)                                                  \
    X(mean_squared_error, losses, gx_sum_arguments)                                                \
    X(cross_entropy, losses, gx_cross_entropy_arguments)                                           \
    X(max_pool_gradient, window_gradients, gx_window_gradient_arguments)                           \
    X(average_pool_gradient, window_gradients, gx_window_gradient_arguments)                       \
    X(conv_input_gradient, window_gradients, gx_window_gradient_arguments)                         \
    X(conv_weight_gradient, window_gradients, gx_window_gradient_arguments)                        \
    X(scatter_add, scatter, gx_scatter_arguments)                                                  \
    X(random_mask, mask, gx_mask_arguments)

#endif
