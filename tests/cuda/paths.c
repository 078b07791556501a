/* Kernel cases for each path that the CUDA module chooses between by shape. */
#include "cuda/paths.h"

#include "conformance/kernel_case.h"

static const kernel_case cases[] = {
    /* The longest batch axis is the first, the middle or the last; rows are stacked or not. */
    {"matmul", "[5 1 2 3] [1 2 3 4] -> [5 2 2 4]"},
    {"matmul", "[2 1 3 2 3] [1 5 1 3 4] -> [2 5 3 2 4]"},
    {"matmul", "[2 1 3 2 3] [1 5 3 3 4] -> [2 5 3 2 4]"},
    {"matmul", "[3 2 4 2 3] [3 1 1 3 4] -> [3 2 4 2 4]"},

    /* Quads, from operands that are dense or constant along the row. */
    {"sub", "[3 5 8] [8] -> [3 5 8]"},
    {"sub", "[3 1 1] [3 5 8] -> [3 5 8]"},
    {"div", "[3 5 1] [3 1 12] -> [3 5 12]"},
    {"linear", "[5 3] [8 3] [8] -> [5 8]"},
    {"gemm", "[5 3] [3 8] [5 1] -> [5 8]", GEMM(1, -2)},
    {"conv", "[2 2 4 4] [3 2 1 1] [3] -> [2 3 4 4]", CONV(SQUARE(1, 1, 0), 1)},

    /* A thread, a warp and a block to a line, in quads and strided. */
    {"softmax", "[300 8] -> [300 8]", AXIS(1)},
    {"softmax", "[11 132] -> [11 132]", AXIS(1), SPECIAL},
    {"softmax", "[3 1028] -> [3 1028]", AXIS(1), LARGE},
    {"softmax", "[2 9 2049] -> [2 9 2049]", AXIS(1)},
    {"softmax", "[1027 2] -> [1027 2]", AXIS(0), WIDE},
    {"layer_normalization", "[300 4] [4] [4] -> [300 4]", NORM(1, 1e-5F)},
    {"layer_normalization", "[11 132] [132] [132] -> [11 132]", NORM(1, 1e-5F)},
    {"layer_normalization", "[3 1028] [1028] -> [3 1028]", NORM(1, 1e-5F)},
    {"global_average_pool", "[2 5 8 8] -> [2 5 1 1]"},
    {"global_average_pool", "[1 3 36 36] -> [1 3 1 1]"},

    /* Dilated windows that start in the padding and end past it. */
    {"average_pool", "[1 2 9] -> [1 2 4]", POOL({1, {3}, {3}, {3}, {4}, {1}}, true)},
    {"average_pool", "[1 2 9] -> [1 2 4]", POOL({1, {3}, {3}, {3}, {4}, {1}}, false)},

    /* Tiles of each size of word, whole and cut short. */
    {"transpose", "[2 33 9] -> [2 9 33]", PERM(0, 2, 1), .dtype = GX_BOOL},
    {"transpose", "[9 2 33] -> [33 2 9]", PERM(2, 1, 0), .dtype = GX_F16},
    {"transpose", "[64 32] -> [32 64]", PERM(1, 0)},
    {"transpose", "[35 9 2] -> [9 35 2]", PERM(1, 0, 2)},
    {"transpose", "[2 35 9 4] -> [2 9 35 4]", PERM(0, 2, 1, 3)},

    /* Words that the width, the offset or the output's rows keep from growing. */
    {"concat", "[3 32] [3 16] -> [3 48]", AXIS(1), .dtype = GX_BOOL},
    {"concat", "[3 1] [3 4] [3 3] -> [3 8]", AXIS(1)},
    {"concat", "[3 2] [3 4] [3 2] -> [3 8]", AXIS(1)},
    {"concat", "[3 4] [3 1] -> [3 5]", AXIS(1)},
    {"concat", "[9 4] [9 4] -> [9 8]", AXIS(1)},

    /* Sums in several parts: of quads along a plane, of quads of channels, and of few channels. */
    {"channel_moments", "[3 2 48 44] -> f32[2 2]", NULL, LARGE_MEAN},
    {"channel_moments", "[2 12 23 25] -> f32[2 12]", NULL, LARGE_MEAN, .channels_last = true},
    {"channel_moments", "[1100 3] -> f32[2 3]", NULL, WIDE},
    {"channel_moments", "[5 132] -> f32[2 132]", NULL, SPECIAL},
    {"channel_moments", "[5 7 4] -> f32[2 7]"},
    {"channel_sums", "[3 2 48 44] [3 2 48 44] f32[2 2] -> f32[2 2]"},
    {"channel_sums", "[140 132] [140 132] f32[2 132] -> f32[2 132]", NULL, LARGE_MEAN},
    {"mean_squared_error", "[16500] [16500] -> []", LOSS(GX_LOSS_MEAN)},

    /* A thread, a warp and a block to a line of scores, in several blocks. */
    {"softmax_cross_entropy_loss", "[300 8] i64[300] [8] -> []", LOSS(GX_LOSS_SUM, true, 2)},
    {"softmax_cross_entropy_loss", "[19 132] i64[19] -> []", LOSS(GX_LOSS_MEAN, true, 2), WIDE},
    {"softmax_cross_entropy_loss", "[3 1028] i64[3] -> []", LOSS(GX_LOSS_MEAN), LARGE},
    {"softmax_cross_entropy_loss", "[3 1028] i64[3] -> [3]", LOSS(GX_LOSS_NONE)},

    /* Quads, in more than one tile, with more rows to an index than a warp has lanes. */
    {"scatter_add", "[2 75 68] i64[75] -> [2 2 68]"},

    /* More blocks than a grid is given on 108 multiprocessors, so that they take second turns. */
    {"transpose", "[3500 8 8] -> [3500 8 8]", PERM(0, 2, 1), .dtype = GX_BOOL},
    {"global_average_pool", "[1 27700 9] -> [1 27700 1]"},
    {"global_average_pool", "[1 3470 1028] -> [1 3470 1]"},
    {"add", "[943 1] [943] -> [943 943]"},
};

static const conformance_target *tested;

START_TEST(path_matches_the_reference)
{
    case_check(tested, &cases[_i], (uint32_t)_i);
}
END_TEST

void add_conformance_and_paths(TCase *tests, const conformance_target *target)
{
    tested = target;
    conformance_add_tests(tests, target);
    tcase_add_loop_test(tests, path_matches_the_reference, 0, GX_COUNT_OF(cases));
}
