/* Kernel cases for each path that the CUDA module chooses between by shape. */
#include "cuda/paths.h"

#include "conformance/kernel_case.h"

static const kernel_case cases[] = {
    /* The longest batch axis is the first, the middle or the last; rows are stacked or not. */
    {"matmul", "[5 1 2 3] [1 2 3 4] -> [5 2 2 4]"},
    {"matmul", "[2 1 3 2 3] [1 5 1 3 4] -> [2 5 3 2 4]"},
    {"matmul", "[2 1 3 2 3] [1 5 3 3 4] -> [2 5 3 2 4]"},
    {"matmul", "[3 2 4 2 3] [3 1 1 3 4] -> [3 2 4 2 4]"},

    /* Groups, from operands that are dense or constant along the row. */
    {"sub", "[3 5 8] [8] -> [3 5 8]"},
    {"sub", "[3 1 1] [3 5 8] -> [3 5 8]"},
    {"div", "[3 5 1] [3 1 12] -> [3 5 12]"},
    {"linear", "[5 3] [8 3] [8] -> [5 8]"},
    {"gemm", "[5 3] [3 8] [5 1] -> [5 8]", GEMM(1, -2)},
    {"conv", "[2 2 4 4] [3 2 1 1] [3] -> [2 3 4 4]", CONV(SQUARE(1, 1, 0), 1)},

    /* Groups of each size, of operands whose types differ, and in place. */
    {"sub", "[3 5 8] [8] -> [3 5 8]", .dtype = GX_F16},
    {"sub", "[3 5 12] [12] -> [3 5 12]", .dtype = GX_F16},
    {"sub", "[5 6] [6] -> [5 6]", .dtype = GX_I64},
    {"and", "[3 32] [32] -> [3 32]", .dtype = GX_BOOL},
    {"where", "bool[3 16] [3 16] [] -> [3 16]", .dtype = GX_BF16},

    /* Groups that run on across odd rows, with a tail of each length or none. */
    {"sub", "[28 37] [37] -> [28 37]"},
    {"sub", "[29 37] [37] -> [29 37]"},
    {"sub", "[30 37] [37] -> [30 37]"},
    {"sub", "[31 37] [37] -> [31 37]"},
    {"sub", "[3 7 7 7] [7 1 1] -> [3 7 7 7]", .dtype = GX_F16, .in_place = true},
    {"and", "[1039] [1039] -> [1039]", .dtype = GX_BOOL},

    /* A thread, a warp and a block to a line, in groups and strided. */
    {"softmax", "[300 8] -> [300 8]", AXIS(1)},
    {"softmax", "[11 132] -> [11 132]", AXIS(1), SPECIAL},
    {"softmax", "[3 1028] -> [3 1028]", AXIS(1), LARGE},
    {"softmax", "[2 9 2049] -> [2 9 2049]", AXIS(1)},
    {"softmax", "[1027 2] -> [1027 2]", AXIS(0), WIDE},
    {"layer_normalization", "[300 4] [4] [4] -> [300 4]", NORM(1, 1e-5F)},
    {"layer_normalization", "[11 132] [132] [132] -> [11 132]", NORM(1, 1e-5F)},
    {"layer_normalization", "[3 1028] [1028] -> [3 1028]", NORM(1, 1e-5F)},
    {"layer_normalization", "[11 136] [136] [136] -> [11 136]", NORM(1, 1e-5F), .dtype = GX_F16},
    {"cum_sum", "[3 132] -> [3 132]", CUM_SUM(1, true), SPECIAL},
    {"cum_sum", "[3 132] -> [3 132]", CUM_SUM(1, false, true)},
    {"cum_sum", "[3 8] -> [3 8]", CUM_SUM(1, true, true)},
    {"cum_sum", "[3 70] -> [3 70]", CUM_SUM(1, true, true), LARGE, GX_I64},
    {"global_average_pool", "[2 5 8 8] -> [2 5 1 1]"},
    {"global_average_pool", "[1 3 36 36] -> [1 3 1 1]"},

    /* Groups of lines that lie side by side. */
    {"softmax", "[3 7 12] -> [3 7 12]", AXIS(1), SPECIAL},
    {"softmax", "[2 9 2052] -> [2 9 2052]", AXIS(1), LARGE},
    {"log_softmax", "[3 5 16] -> [3 5 16]", AXIS(1), WIDE, GX_BF16},
    {"cum_sum", "[3 5 8] -> [3 5 8]", CUM_SUM(1, true, true), SPECIAL},
    {"cum_sum", "[3 5 8] -> [3 5 8]", CUM_SUM(1)},

    /* Sums down columns, in batches and in parts; of few, long lines; and of neither shape. */
    {"reduce", "[300 132] -> [132]", SUM(0x1)},
    {"reduce", "[3 150 132] -> [3 132]", MEAN(0x2), WIDE},
    {"reduce", "[3 2 1028] -> [3 1028]", SUM(0x2), SPECIAL},
    {"reduce", "[2 3 2 5468] -> [2 2]", SUM(0xA), NEGATIVE},
    {"reduce", "[16500] -> []", MEAN(0x1), NEGATIVE},
    {"reduce", "[3 19 24] -> f32[3 24]", MEAN(0x2), .dtype = GX_F16},
    {"global_average_pool", "[3 12 3 5] -> [3 12 1 1]", .channels_last = true},

    /* Groups of channels, whose windows have their maxima in different places. */
    {"max_pool", "[2 12 5 6] -> [2 12 3 3]", POOL(SQUARE(3, 2, 1)), SPECIAL, .channels_last = true},
    {"average_pool", "[2 16 5 6] -> [2 16 3 3]", POOL(SQUARE(3, 2, 1)), .dtype = GX_F16,
     .channels_last = true},
    {"max_pool_gradient", "[2 12 3 3] [2 12 5 6] -> [2 12 5 6]", POOL(SQUARE(3, 2, 1)), TIED,
     .channels_last = true},
    {"average_pool_gradient", "[2 12 3 3] -> [2 12 5 6]", POOL(SQUARE(3, 2, 1)),
     .channels_last = true},
    {"lrn", "[2 7 3 4] -> [2 7 3 4]", LRN(5, 0.1F, 0.75F, 1), WIDE},

    /* Dilated windows that start in the padding and end past it. */
    {"average_pool", "[1 2 9] -> [1 2 4]", POOL({1, {3}, {3}, {3}, {4}, {1}}, true)},
    {"average_pool", "[1 2 9] -> [1 2 4]", POOL({1, {3}, {3}, {3}, {4}, {1}}, false)},

    /* Tiles of each size of word, whole and cut short. */
    {"transpose", "[2 33 9] -> [2 9 33]", PERM(0, 2, 1), .dtype = GX_BOOL},
    {"transpose", "[9 2 33] -> [33 2 9]", PERM(2, 1, 0), .dtype = GX_F16},
    {"transpose", "[64 32] -> [32 64]", PERM(1, 0)},
    {"transpose", "[35 9 2] -> [9 35 2]", PERM(1, 0, 2)},
    {"transpose", "[2 35 9 4] -> [2 9 35 4]", PERM(0, 2, 1, 3)},

    {"transpose", "[2 36 44] -> [2 44 36]", PERM(0, 2, 1)},
    {"transpose", "[72 3 80] -> [80 3 72]", PERM(2, 1, 0), .dtype = GX_F16},
    {"transpose", "[144 160] -> [160 144]", PERM(1, 0), .dtype = GX_BOOL},
    {"transpose", "[34 10] -> [10 34]", PERM(1, 0), .dtype = GX_I64},

    /* Groups that are looked up, and padding that would cut them or turn them round. */
    {"pad", "[3 5 8] [] -> [4 7 20]", PAD(CONSTANT, 0, 1, 4)},
    {"pad", "[3 16] [] -> [4 8]", PAD(CONSTANT, 1, -4)},
    {"pad", "[3 8] [] -> [3 12]", PAD(CONSTANT, 0, 1)},
    {"pad", "[3 8] -> [7 8]", PAD(REFLECT, 2, 0)},
    {"pad", "[3 8] -> [3 16]", PAD(REFLECT, 0, 4)},
    {"trilu", "[2 19 12] -> [2 19 12]", UPPER(-2)},
    {"trilu", "[19 32] -> [19 32]", LOWER(1), .dtype = GX_BOOL},
    {"gather_elements", "[3 5 12] i32[2 9 8] -> [2 9 8]", AXIS(1)},
    {"gather_elements", "[3 5] i32[3 8] -> [3 8]", AXIS(1)},
    {"random_mask", "i64[3] -> [3 5 32]", MASK(9, 1U << 31, GX_CLOCK_SAMPLE, 3, 5, 32), LARGE,
     GX_BOOL},

    /* Words that the width, the offset or the output's rows keep from growing. */
    {"concat", "[3 32] [3 16] -> [3 48]", AXIS(1), .dtype = GX_BOOL},
    {"concat", "[3 1] [3 4] [3 3] -> [3 8]", AXIS(1)},
    {"concat", "[3 2] [3 4] [3 2] -> [3 8]", AXIS(1)},
    {"concat", "[3 4] [3 1] -> [3 5]", AXIS(1)},
    {"concat", "[9 4] [9 4] -> [9 8]", AXIS(1)},

    /* Sums in several parts: of groups along a plane, of groups of channels, and of few channels.
     */
    {"channel_moments", "[3 2 48 44] -> f32[2 2]", NULL, LARGE_MEAN},
    {"channel_moments", "[2 12 23 25] -> f32[2 12]", NULL, LARGE_MEAN, .channels_last = true},
    {"channel_moments", "[1100 3] -> f32[2 3]", NULL, WIDE},
    {"channel_moments", "[5 132] -> f32[2 132]", NULL, SPECIAL},
    {"channel_moments", "[5 7 4] -> f32[2 7]"},
    {"channel_sums", "[3 2 48 44] [3 2 48 44] f32[2 2] -> f32[2 2]"},
    {"channel_sums", "[140 132] [140 132] f32[2 132] -> f32[2 132]", NULL, LARGE_MEAN},
    {"channel_moments", "[19 24] -> f32[2 24]", NULL, WIDE, GX_BF16},
    {"mean_squared_error", "[16500] [16500] -> []", LOSS(GX_LOSS_MEAN)},

    /* A thread, a warp and a block to a line of scores, in several blocks. */
    {"softmax_cross_entropy_loss", "[300 8] i64[300] [8] -> []", LOSS(GX_LOSS_SUM, true, 2)},
    {"softmax_cross_entropy_loss", "[19 132] i64[19] -> []", LOSS(GX_LOSS_MEAN, true, 2), WIDE},
    {"softmax_cross_entropy_loss", "[3 1028] i64[3] -> []", LOSS(GX_LOSS_MEAN), LARGE},
    {"softmax_cross_entropy_loss", "[3 1028] i64[3] -> [3]", LOSS(GX_LOSS_NONE)},

    /* Groups, in more than one tile, with more rows to an index than a warp has lanes. */
    {"scatter_add", "[2 75 68] i64[75] -> [2 2 68]"},

    /* More blocks than a grid is given on 108 multiprocessors, so that they take second turns. */
    {"transpose", "[3500 8 8] -> [3500 8 8]", PERM(0, 2, 1), .dtype = GX_BOOL},
    {"global_average_pool", "[1 27700 9] -> [1 27700 1]"},
    {"global_average_pool", "[1 3470 1028] -> [1 3470 1]"},
    {"add", "[7 1 105 1] [9 1 135] -> [7 9 105 135]"},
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
