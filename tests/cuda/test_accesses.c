/* How wide the kernels' accesses to memory are, read from the PTX of what the module compiles for
 * ordinary shapes. Nothing is launched, so the shapes can be large. */
#include "base/file.h"
#include "cuda/on_double.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

enum {
    WIDE_BYTES = 16,
    MOST_FILE_BYTES = 1 << 24
};

/* What a kernel may do besides accesses of 16 bytes. */
enum {
    SOME_NARROW_LOADS = 1, /* of indices, labels, tails, or a value that a whole row shares */
    NARROW_STORES = 2,     /* of one result for many elements, or of a tail */
    NO_WIDE_LOADS = 4
};

#define WINDOW POOL(SQUARE(3, 2, 1)), .channels_last = true

static const struct {
    kernel_case source;
    unsigned exceptions;
} cases[] = {
    {{"add", "[1024 768] [768] -> [1024 768]"}},
    {{"gelu", "[1024 3072] -> [1024 3072]", .dtype = GX_F16}},
    {{"add", "[1024 768] [1024 768] -> [1024 768]", .dtype = GX_I64}},
    {{"and", "[1024 1024] [1024] -> [1024 1024]", .dtype = GX_BOOL}},
    {{"add", "[1023 50257] [50257] -> [1023 50257]", .dtype = GX_BF16},
     SOME_NARROW_LOADS | NARROW_STORES},
    {{"softmax", "[12 1024 1024] -> [12 1024 1024]", AXIS(2), .dtype = GX_F16}},
    {{"log_softmax", "[8 21 4096] -> [8 21 4096]", AXIS(1), .dtype = GX_BF16}},
    {{"layer_normalization", "[1024 768] [768] [768] -> [1024 768]", NORM(1, 1e-5F),
      .dtype = GX_BF16},
     SOME_NARROW_LOADS},
    {{"cum_sum", "[64 1024] -> [64 1024]", CUM_SUM(1), .dtype = GX_F16}},
    {{"cum_sum", "[64 8192] -> [64 8192]", CUM_SUM(0)}},
    {{"reduce", "[1024 768] -> [1024]", MEAN(0x2), .dtype = GX_F16}, NARROW_STORES},
    {{"reduce", "[8192 768] -> [768]", SUM(0x1), .dtype = GX_BF16}, NARROW_STORES},
    {{"global_average_pool", "[32 2048 7 7] -> [32 2048 1 1]", .channels_last = true},
     NARROW_STORES},
    {{"channel_moments", "[32 64 56 56] -> f32[2 64]", .dtype = GX_F16, .channels_last = true},
     SOME_NARROW_LOADS | NARROW_STORES},
    {{"channel_sums", "[32 64 56 56] [32 64 56 56] f32[2 64] -> f32[2 64]"},
     SOME_NARROW_LOADS | NARROW_STORES},
    {{"mean_squared_error", "[32 4096] [32 4096] -> []", LOSS(GX_LOSS_MEAN), .dtype = GX_F16},
     NARROW_STORES},
    {{"softmax_cross_entropy_loss", "[32 1000] i64[32] -> []", LOSS(GX_LOSS_MEAN), .dtype = GX_F16},
     SOME_NARROW_LOADS | NARROW_STORES},
    {{"max_pool", "[32 64 112 112] -> [32 64 56 56]", WINDOW, .dtype = GX_F16}},
    {{"average_pool", "[32 64 112 112] -> [32 64 56 56]", WINDOW}},
    {{"max_pool_gradient", "[32 64 56 56] [32 64 112 112] -> [32 64 112 112]", WINDOW}},
    {{"average_pool_gradient", "[32 64 56 56] -> [32 64 112 112]", WINDOW, .dtype = GX_BF16}},
    {{"lrn", "[32 64 56 56] -> [32 64 56 56]", LRN(5, 1, 1, 1)}},
    {{"transpose", "[1024 12 64] -> [12 1024 64]", PERM(1, 0, 2), .dtype = GX_F16}},
    {{"transpose", "[1024 12 64] -> [12 64 1024]", PERM(1, 2, 0), .dtype = GX_F16}},
    {{"transpose", "[1024 768] -> [768 1024]", PERM(1, 0)}},
    {{"gather", "[50257 768] i64[1024] -> [1024 768]", AXIS(0)}, SOME_NARROW_LOADS},
    {{"gather_elements", "[64 512] i32[64 128] -> [64 128]", AXIS(1)}, SOME_NARROW_LOADS},
    {{"scatter_add", "[1 1024 768] i64[1024] -> [1 50257 768]", .dtype = GX_F16},
     SOME_NARROW_LOADS},
    {{"pad", "[8 56 56 64] [] -> [8 58 58 64]", PAD(CONSTANT, 0, 1, 1, 0), .dtype = GX_F16},
     SOME_NARROW_LOADS},
    {{"trilu", "[1024 1024] -> [1024 1024]", UPPER(1), .dtype = GX_BOOL}},
    {{"random_mask", "i64[3] -> [32 4096]", MASK(1, 1, GX_CLOCK_SAMPLE, 1, 32, 4096),
      .dtype = GX_BOOL},
     SOME_NARROW_LOADS | NO_WIDE_LOADS},
};

typedef struct {
    int wide;
    int narrow;
} counts;

/* Of an instruction such as "ld.global.nc.v4.f32 ". */
static long bytes_of(const char *instruction)
{
    const char *end = instruction + strcspn(instruction, " \t");
    const char *type = memrchr(instruction, '.', (size_t)(end - instruction));
    const char *vector = memmem(instruction, (size_t)(type - instruction), ".v", 2);
    return strtol(type + 2, NULL, 10) / 8 * (vector ? strtol(vector + 2, NULL, 10) : 1);
}

static counts count_accesses(const char *ptx, const char *instruction)
{
    counts found = {0};
    for (const char *at = ptx; (at = strstr(at, instruction)); at++) {
        bool is_wide = bytes_of(at) == WIDE_BYTES;
        found.wide += is_wide;
        found.narrow += !is_wide;
    }
    return found;
}

/* The double leaves the PTX in each cubin that is cached. */
static const char *ptx_of(gx_arena *arena, const kernel_case *source)
{
    double_setup.cache_directory = test_path("cache");
    test_rig rig = rig_open(&double_target);
    loaded_case parsed = case_parse(arena, source);
    gx_kernel *kernel;
    assert_ok(rig.backend->prepare(rig.devices[0], &parsed.request, &kernel, &test_error));
    rig.backend->destroy_kernel(kernel);
    rig_close(&rig);

    glob_t cached;
    gx_file_contents image;
    ck_assert_int_eq(glob(test_path("cache/*"), 0, NULL, &cached), 0);
    ck_assert_uint_eq(cached.gl_pathc, 1);
    assert_ok(gx_file_read(arena, cached.gl_pathv[0], MOST_FILE_BYTES, &image, &test_error));
    globfree(&cached);
    const char *ptx =
        memmem(image.bytes, image.count, ".visible .entry", strlen(".visible .entry"));
    ck_assert_ptr_nonnull(ptx);
    return ptx;
}

START_TEST(aligned_data_moves_16_bytes_at_a_time)
{
    /* NVRTC has another compiler for Blackwell, so the cases take turns. */
    gx_double_config config = gx_double_defaults();
    config.architecture[0] = _i % 2 ? 120 : 80;
    gx_double_reset(&config);
    gx_arena *arena = gx_arena_new();
    const char *ptx = ptx_of(arena, &cases[_i].source);
    counts loads = count_accesses(ptx, "ld.global");
    counts stores = count_accesses(ptx, "st.global");
    unsigned exceptions = cases[_i].exceptions;
    ck_assert_msg((loads.wide > 0 || exceptions & NO_WIDE_LOADS) &&
                      (loads.narrow == 0 || exceptions & SOME_NARROW_LOADS) &&
                      (stores.wide > 0 || exceptions & NARROW_STORES) &&
                      (stores.narrow == 0 || exceptions & NARROW_STORES),
                  "%s has %d wide loads and %d narrow, and %d wide stores and %d narrow",
                  case_parse(arena, &cases[_i].source).name, loads.wide, loads.narrow, stores.wide,
                  stores.narrow);
    gx_arena_free(arena);
}
END_TEST

START_TEST(misaligned_lines_are_taken_an_element_at_a_time)
{
    gx_arena *arena = gx_arena_new();
    const char *ptx = ptx_of(arena, &(kernel_case){"softmax", "[8 50257] -> [8 50257]", AXIS(1)});
    counts loads = count_accesses(ptx, "ld.global");
    ck_assert_int_eq(loads.wide, 0);
    ck_assert_int_gt(loads.narrow, 0);
    gx_arena_free(arena);
}
END_TEST

void add_tests(TCase *tests)
{
    cuda_module();
    tcase_add_loop_test(tests, aligned_data_moves_16_bytes_at_a_time, 0, GX_COUNT_OF(cases));
    tcase_add_test(tests, misaligned_lines_are_taken_an_element_at_a_time);
}
