/* The CUDA module's cache of compiled kernels, on the double. */
#include "cuda/on_double.h"

#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* Opens a device, checks a kernel of the file that compiles soonest, and closes it. */
static long compilations_in_a_run(void)
{
    const kernel_case pool = {"max_pool", "[1 1 4 4] -> [1 1 2 2]", POOL(SQUARE(2, 2, 0))};
    long before = gx_double_get_counters().cubins_compiled;
    case_check(&double_target, &pool, 0);
    return gx_double_get_counters().cubins_compiled - before;
}

/* Fills a new cache, and gives the path of its only file. */
static const char *fill_cache(void)
{
    static char path[4096];
    double_setup.cache_directory = test_path("new/cache");
    ck_assert_int_eq(compilations_in_a_run(), 1);
    glob_t found;
    ck_assert_int_eq(glob(test_path("new/cache/*"), 0, NULL, &found), 0);
    ck_assert_uint_eq(found.gl_pathc, 1);
    snprintf(path, sizeof path, "%s", found.gl_pathv[0]);
    globfree(&found);
    return path;
}

START_TEST(a_second_run_compiles_nothing)
{
    fill_cache();
    ck_assert_int_eq(compilations_in_a_run(), 0);
}
END_TEST

START_TEST(each_architecture_has_its_own_entry)
{
    fill_cache();
    gx_double_config config = gx_double_defaults();
    config.architecture[0] = 86;
    gx_double_reset(&config);
    ck_assert_int_eq(compilations_in_a_run(), 1);
    config = gx_double_defaults();
    gx_double_reset(&config);
    ck_assert_int_eq(compilations_in_a_run(), 0);
}
END_TEST

static void flip_a_bit(const char *path)
{
    const long position = 1000;
    FILE *stream = fopen(path, "r+b");
    ck_assert_ptr_nonnull(stream);
    fseek(stream, position, SEEK_SET);
    int byte = fgetc(stream);
    fseek(stream, position, SEEK_SET);
    fputc(byte ^ 1, stream);
    ck_assert_int_eq(fclose(stream), 0);
}

START_TEST(a_damaged_entry_is_replaced)
{
    const char *path = fill_cache();
    flip_a_bit(path);
    ck_assert_int_eq(compilations_in_a_run(), 1);
    ck_assert_int_eq(truncate(path, 1000), 0);
    ck_assert_int_eq(compilations_in_a_run(), 1);
    ck_assert_int_eq(truncate(path, 0), 0);
    ck_assert_int_eq(compilations_in_a_run(), 1);
    ck_assert_int_eq(compilations_in_a_run(), 0);
}
END_TEST

/* A driver that loads lazily, as they do by default, refuses only when it is asked about the
 * kernel. */
START_TEST(an_entry_that_the_driver_refuses_is_compiled_again)
{
    fill_cache();
    gx_double_fail(_i == 0 ? "cudaLibraryLoadData" : "cudaFuncGetAttributes", 1);
    ck_assert_int_eq(compilations_in_a_run(), 1);
}
END_TEST

START_TEST(a_pipe_in_the_place_of_an_entry_is_left_alone)
{
    const char *path = fill_cache();
    ck_assert_int_eq(unlink(path), 0);
    ck_assert_int_eq(mkfifo(path, 0600), 0);
    ck_assert_int_eq(compilations_in_a_run(), 1);
}
END_TEST

/* Permissions do not stop root, but a file in the place of a folder stops everyone. */
START_TEST(runs_without_a_cache_that_it_can_write)
{
    test_file("file", "");
    double_setup.cache_directory = _i == 0 ? test_path("file/cache") : NULL;
    ck_assert_int_eq(compilations_in_a_run(), 1);
    ck_assert_int_eq(compilations_in_a_run(), 1);
}
END_TEST

void add_tests(TCase *tests)
{
    cuda_module();
    tcase_add_test(tests, a_second_run_compiles_nothing);
    tcase_add_test(tests, each_architecture_has_its_own_entry);
    tcase_add_test(tests, a_damaged_entry_is_replaced);
    tcase_add_loop_test(tests, an_entry_that_the_driver_refuses_is_compiled_again, 0, 2);
    tcase_add_test(tests, a_pipe_in_the_place_of_an_entry_is_left_alone);
    tcase_add_loop_test(tests, runs_without_a_cache_that_it_can_write, 0, 2);
}
