/* The calls of training's kernels. As elsewhere, the small ones are for an interpreter too. */
#include "conformance/case_list.h"

/* clang-format off */
/* Both gradients of a convolution, from the shapes of its x, its weight and its result. */
#define CONV_GRADIENTS(x, weight, y, ...) \
    {"conv_input_gradient", y " " weight " -> " x, CONV(__VA_ARGS__)}, \
    {"conv_weight_gradient", y " " x " -> " weight, CONV(__VA_ARGS__)}

#define MAX_POOL_GRADIENT(x, y, values, ...) \
    {"max_pool_gradient", y " " x " -> " x, POOL(__VA_ARGS__), values}

/* Both kernels of batch normalisation, from the shapes of x and of its moments. */
#define CHANNEL_KERNELS(x, moments, values) \
    {"channel_moments", x " -> f32" moments, NULL, values}, \
    {"channel_sums", x " " x " f32" moments " -> f32" moments, NULL, values}
/* clang-format on */

/* A window reads: rank, kernel, strides, dilations, pads before, pads after. */
static const kernel_case small_rows[] = {
    CONV_GRADIENTS("[2 3 9 7]", "[5 3 3 3]", "[2 5 9 7]", SQUARE(3, 1, 1), 1),
    CONV_GRADIENTS("[2 19 3 5]", "[21 19 1 1]", "[2 21 3 5]", SQUARE(1, 1, 0), 1),
    CONV_GRADIENTS("[2 8 8 7]", "[9 8 1 1]", "[2 9 4 4]", SQUARE(1, 2, 0), 1),
    CONV_GRADIENTS("[2 5 8 7]", "[7 5 3 3]", "[2 7 4 4]", SQUARE(3, 2, 1), 1),
    CONV_GRADIENTS("[1 3 12 12]", "[4 3 7 7]", "[1 4 6 6]", SQUARE(7, 2, 3), 1),
    CONV_GRADIENTS("[1 2 8 10]", "[3 2 2 2]", "[1 3 3 3]", SQUARE(2, 3, 0), 1),
    CONV_GRADIENTS("[2 6 5 5]", "[9 2 3 3]", "[2 9 5 5]", SQUARE(3, 1, 1), 3),
    CONV_GRADIENTS("[2 11 9 8]", "[11 1 3 3]", "[2 11 5 4]", SQUARE(3, 2, 1), 11),
    CONV_GRADIENTS("[1 3 7 7]", "[6 1 3 3]", "[1 6 7 7]", SQUARE(3, 1, 1), 3),
    CONV_GRADIENTS("[1 3 11 13]", "[5 3 3 2]", "[1 5 9 5]",
                   {2, {3, 2}, {1, 2}, {2, 3}, {1, 0}, {1, 0}}, 1),
    CONV_GRADIENTS("[1 3 7 9]", "[5 3 2 3]", "[1 5 7 10]",
                   {2, {2, 3}, {1, 1}, {1, 1}, {0, 2}, {1, 1}}, 1),
    CONV_GRADIENTS("[1 3 5 5]", "[5 3 3 3]", "[1 5 9 9]", SQUARE(3, 1, 3), 1),
    CONV_GRADIENTS("[1 2 2 2]", "[3 2 5 5]", "[1 3 2 2]", SQUARE(5, 1, 2), 1),
    CONV_GRADIENTS("[2 3 17]", "[5 3 4]", "[2 5 7]", {1, {4}, {2}, {2}, {2}, {1}}, 1),
    CONV_GRADIENTS("[1 4 5 6 7]", "[6 2 2 3 2]", "[1 6 5 3 6]",
                   {3, {2, 3, 2}, {1, 2, 1}, {1, 1, 2}, {1, 1, 0}, {0, 1, 1}}, 2),
    {"conv_input_gradient", "[2 0 3 3] [0 5 3 3] -> [2 5 3 3]", CONV(SQUARE(3, 1, 1), 1)},
    {"conv_weight_gradient", "[0 5 3 3] [0 2 3 3] -> [5 2 3 3]", CONV(SQUARE(3, 1, 1), 1)},

    /* Some results are one longer, as ceil_mode makes them. */
    MAX_POOL_GRADIENT("[2 19 5 6]", "[2 19 3 3]", TIED, SQUARE(3, 2, 1)),
    MAX_POOL_GRADIENT("[2 3 9 8]", "[2 3 4 4]", ORDINARY, SQUARE(2, 2, 0)),
    MAX_POOL_GRADIENT("[1 3 8 10]", "[1 3 5 6]", NEGATIVE, SQUARE(3, 2, 1)),
    MAX_POOL_GRADIENT("[1 2 9 11]", "[1 2 6 4]", TIED, {2, {3, 2}, {1, 3}, {2, 2}, {1, 0}, {0, 1}}),
    MAX_POOL_GRADIENT("[1 2 9 9]", "[1 2 9 9]", SPECIAL, SQUARE(3, 1, 1)),
    MAX_POOL_GRADIENT("[1 3 4 4]", "[1 3 5 5]", MASKED, SQUARE(2, 1, 1)),
    MAX_POOL_GRADIENT("[2 3 17]", "[2 3 17]", TIED, {1, {3}, {1}, {1}, {1}, {1}}),
    MAX_POOL_GRADIENT("[1 2 5 6 7]", "[1 2 3 3 7]", TIED,
                      {3, {2, 3, 2}, {2, 2, 1}, {1, 1, 1}, {0, 1, 1}, {1, 0, 0}}),
    {"average_pool_gradient", "[2 19 3 3] -> [2 19 5 6]", POOL(SQUARE(3, 2, 1), false)},
    {"average_pool_gradient", "[2 3 4 4] -> [2 3 9 8]", POOL(SQUARE(2, 2, 0))},
    {"average_pool_gradient", "[1 3 5 6] -> [1 3 8 10]", POOL(SQUARE(3, 2, 1), false)},
    {"average_pool_gradient", "[1 3 5 6] -> [1 3 8 10]", POOL(SQUARE(3, 2, 1), true)},
    {"average_pool_gradient", "[1 2 6 4] -> [1 2 9 11]",
     POOL({2, {3, 2}, {1, 3}, {2, 2}, {1, 0}, {0, 1}}, true)},
    {"average_pool_gradient", "[2 3 6] -> [2 3 16]", POOL({1, {4}, {3}, {1}, {1}, {0}}, true)},
    {"average_pool_gradient", "[1 2 3 3 7] -> [1 2 5 6 7]",
     POOL({3, {2, 3, 2}, {2, 2, 1}, {1, 1, 1}, {0, 1, 1}, {1, 0, 0}}, false)},

    CHANNEL_KERNELS("[3 19 5 7]", "[2 19]", ORDINARY),
    CHANNEL_KERNELS("[3 5 19 7]", "[2 5]", LARGE_MEAN),
    CHANNEL_KERNELS("[9 37]", "[2 37]", WIDE),
    CHANNEL_KERNELS("[2 3 67]", "[2 3]", ORDINARY),
    CHANNEL_KERNELS("[2 3 2 3 5]", "[2 3]", ORDINARY),
    CHANNEL_KERNELS("[1 5 1 1]", "[2 5]", ORDINARY),
    CHANNEL_KERNELS("[0 5 3 3]", "[2 5]", ORDINARY),

    {"scatter_add", "[1 23 37] i64[23] -> [1 11 37]"},
    {"scatter_add", "[3 9 5] i32[9] -> [3 31 5]"},
    {"scatter_add", "[5 67 1] i64[67] -> [5 3 1]"},
    {"scatter_add", "[2 0 3] i64[0] -> [2 5 3]"},

    /* the key, the ratio, the counter, and the outer, sample and inner sizes */
    {"random_mask", "i64[3] -> [5 67]", MASK(1, 1U << 31, GX_CLOCK_SAMPLE, 1, 5, 67), LARGE},
    {"random_mask", "i64[3] -> [3 5 7]", MASK(UINT64_MAX, 1U << 29, GX_CLOCK_SAMPLE, 3, 5, 7)},
    {"random_mask", "i64[3] -> [131]", MASK(7, 7U << 29, GX_CLOCK_STEP, 1, 1, 131), LARGE},
    {"random_mask", "i64[3] -> [19]", MASK(7, 0, GX_CLOCK_STEP, 1, 19, 1)},

    {"mean_squared_error", "[5 37] [5 37] -> []", LOSS(GX_LOSS_MEAN)},
    {"mean_squared_error", "[1031] [1031] -> []", LOSS(GX_LOSS_SUM)},
    {"mean_squared_error", "[] [] -> []", LOSS(GX_LOSS_MEAN)},
    {"mean_squared_error", "[0 5] [0 5] -> []", LOSS(GX_LOSS_SUM)},

    /* Updates of weights. The second reads the old value in its last term too. */
    {"$0 $1 $2 mul sub", "[1031] [1031] [] -> [1031]", .in_place = true},
    {"$0 $1 mul tanh $0 add", "[5 37] [37] -> [5 37]", .in_place = true},
};

static const kernel_case large_rows[] = {
    CONV_GRADIENTS("[2 35 13 11]", "[37 35 3 3]", "[2 37 13 11]", SQUARE(3, 1, 1), 1),
    CONV_GRADIENTS("[3 67 13 15]", "[70 67 1 1]", "[3 70 13 15]", SQUARE(1, 1, 0), 1),
    CONV_GRADIENTS("[2 32 15 14]", "[48 32 3 3]", "[2 48 8 7]", SQUARE(3, 2, 1), 1),
    CONV_GRADIENTS("[2 35 23 21]", "[35 1 3 3]", "[2 35 23 21]", SQUARE(3, 1, 1), 35),
    CONV_GRADIENTS("[2 34 18 15]", "[38 17 3 3]", "[2 38 16 16]",
                   {2, {3, 3}, {1, 1}, {1, 1}, {0, 3}, {0, 0}}, 2),
    CONV_GRADIENTS("[3 17 29 27]", "[19 17 3 3]", "[3 19 29 27]", SQUARE(3, 1, 1), 1),
    CONV_GRADIENTS("[2 40 14 15]", "[70 40 3 3]", "[2 70 14 15]", SQUARE(3, 1, 1), 1),
    CONV_GRADIENTS("[3 75 9 3]", "[75 1 2 5]", "[3 75 5 3]",
                   {2, {2, 5}, {2, 1}, {3, 2}, {1, 4}, {2, 4}}, 75),
    CONV_GRADIENTS("[3 18 17 19]", "[10 9 1 1]", "[3 10 17 19]", SQUARE(1, 1, 0), 2),
    CONV_GRADIENTS("[2 3 47 45]", "[20 3 7 7]", "[2 20 24 23]", SQUARE(7, 2, 3), 1),
    CONV_GRADIENTS("[1 19 3 3]", "[1043 19 1 1]", "[1 1043 2 2]", SQUARE(1, 2, 0), 1),
    /* The gradient of a dense layer's weight, whose A lies the wrong way up. */
    {"gemm", "[401 37] [401 269] -> [37 269]", GEMM(1, 1, true, false)},
    MAX_POOL_GRADIENT("[2 35 23 21]", "[2 35 12 11]", TIED, SQUARE(3, 2, 1)),
    {"average_pool_gradient", "[2 35 12 11] -> [2 35 23 21]", POOL(SQUARE(3, 2, 1))},
    CHANNEL_KERNELS("[3 67 17 19]", "[2 67]", ORDINARY),
    CHANNEL_KERNELS("[3 7 47 45]", "[2 7]", LARGE_MEAN),
    {"scatter_add", "[1 191 181] i64[191] -> [1 67 181]"},
    {"random_mask", "i64[3] -> [3 7 2053]", MASK(3, 1U << 30, GX_CLOCK_SAMPLE, 3, 7, 2053), LARGE},
    {"softmax_cross_entropy_loss", "[37 1031] i64[37] -> []", LOSS(GX_LOSS_MEAN), WIDE},
    {"mean_squared_error", "[40001] [40001] -> []", LOSS(GX_LOSS_MEAN)},
    {"$0 $1 sub dup mul $1 sub", "[8461 31] [31] -> [8461 31]"},
    {"$0 0.9 mul $1 add", "[40001] [40001] -> [40001]", .in_place = true},
};

const case_table small_training_cases = {small_rows, GX_COUNT_OF(small_rows)};
const case_table large_training_cases = {large_rows, GX_COUNT_OF(large_rows)};
