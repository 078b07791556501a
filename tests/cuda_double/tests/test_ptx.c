/* The PTX interpreter on real NVRTC output, against the same computations in C. */
#include "helpers.h"

#include <elf.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef unsigned long long u64;
typedef long long s64;
typedef unsigned u32;

#define KERNEL                                                                                     \
    "typedef unsigned long long u64; typedef long long s64; typedef unsigned u32;"                 \
    "extern \"C\" __global__ void k"

/* Each expression in these lists is compiled twice: as CUDA, and as the expected value. */
#define AS_CUDA(expression) "*out++ = " #expression ";"
#define AS_C(expression) (expression),
#define AS_TEXT(expression) #expression,

// clang-format off
#define INTEGER_CASES(X) \
    X(a + b) X(a - b) X(a * b) X(a / (b | 1)) X(a % (b | 1)) X(a / 7) X(a & ~b) X(a ^ b) \
    X((s64)a / (s64)(b | 2) / 3) X((s64)a % (s64)(b >> 3 | 1)) X((s64)a >> (b & 63)) \
    X(a << (b & 63)) X(a >> (b & 63)) X((u32)a / ((u32)b | 1)) X((u32)a % 1000) \
    X((int)a / (int)(b >> 40 | 1)) X((int)a % 13) X((int)a >> (b & 31)) X((s64)(int)a * (int)b) \
    X((u64)(u32)a * (u32)b + a) X((u32)a << 7 | (u32)a >> 25) X((int)a < (int)b ? a : b) \
    X((s64)a < (s64)b ? a : b) X(a > b ? a : b) X((u32)a >= (u32)b && (short)a < 0) \
    X((signed char)a + (short)b) X((unsigned char)(a >> 8)) X(a >> 11 & 0x3ff) \
    X((s64)a < 0 ? 0 - a : a) X((s64)(float)(int)a) X((u64)(double)(a >> 1)) \
    X((int)((float)(short)a / 8))

#define FLOAT_CASES(X) \
    X(a + b) X(a - b) X(a * b) X(a / b) X(-a) X(1 / a) X(fabsf(a)) X(fmaf(a, b, 0.5F)) \
    X(fmaxf(a, b)) X(fminf(a, b)) X(sqrtf(a)) X(expf(a)) X(logf(a)) X(tanhf(a)) X(erff(a)) \
    X(powf(a, b)) X(sinf(a)) X(floorf(a)) X(ceilf(a)) X(roundf(a)) X(rintf(a)) X(truncf(a)) \
    X(copysignf(a, b)) X(a < b ? a : 2) X(a != b ? b : 3) X(!(a >= b) ? b : 4) X(rsqrtf(a)) \
    X((float)((double)a / 3 + b)) X((float)exp((double)a))
// clang-format on

static float rsqrtf(float value)
{
    return 1 / sqrtf(value);
}

enum {
    PAIRS = 1024
};

/* Runs a kernel that turns pair i of `inputs` into row i of `outputs`. */
static void run_pairs(const char *source, const void *inputs, size_t input_bytes, void *outputs,
                      size_t output_bytes)
{
    void *in = upload(inputs, input_bytes);
    void *out = new_device_memory(output_bytes);
    int columns = (int)(2 * output_bytes / input_bytes);
    assert_success(
        launch(compile_kernel(source), PAIRS / 64, 64, (void *[]){&in, &out, &columns}, NULL));
    download(outputs, out, output_bytes);
}

#define PAIR_KERNEL(type, cases)                                                                   \
    KERNEL "(const " #type " *in, " #type " *out, int columns) {"                                  \
           "int i = blockIdx.x * blockDim.x + threadIdx.x; out += i * columns;" #type              \
           " a = in[2 * i], b = in[2 * i + 1];" cases(AS_CUDA) "}"

START_TEST(integer_arithmetic_is_exact)
{
    static const char *const names[] = {INTEGER_CASES(AS_TEXT)};
    static u64 inputs[PAIRS][2];
    static u64 outputs[PAIRS][COUNT_OF(names)];
    for (int i = 0; i < 2 * PAIRS; i++) {
        u64 magnitude = random_bits() >> (1 + random_bits() % 63);
        inputs[i / 2][i % 2] = random_bits() % 3 ? magnitude : 0 - magnitude;
    }
    run_pairs(PAIR_KERNEL(u64, INTEGER_CASES), inputs, sizeof inputs, outputs, sizeof outputs);
    for (int i = 0; i < PAIRS; i++) {
        u64 a = inputs[i][0];
        u64 b = inputs[i][1];
        const u64 expected[] = {INTEGER_CASES(AS_C)};
        for (size_t j = 0; j < COUNT_OF(names); j++) {
            if (outputs[i][j] != expected[j]) {
                ck_abort_msg("%s of %llx, %llx is %llx", names[j], a, b, outputs[i][j]);
            }
        }
    }
}
END_TEST

static bool is_close(float actual, float expected)
{
    return isfinite(expected) ? fabsf(actual - expected) <= 1e-6F * fabsf(expected) + 3e-45F
                              : actual == expected || (isnan(actual) && isnan(expected));
}

START_TEST(float_arithmetic_matches_the_c_library)
{
    static const char *const names[] = {FLOAT_CASES(AS_TEXT)};
    static const float special[] = {0, 1, -1, 2.5F, -0.5F, 100, -100, 1e20F, INFINITY, NAN, 1e-40F};
    static float inputs[PAIRS][2];
    static float outputs[PAIRS][COUNT_OF(names)];
    for (size_t i = 0; i < PAIRS; i++) {
        fill_random(inputs[i], 2);
        inputs[i][0] *= 9;
        if (i < COUNT_OF(special) * COUNT_OF(special)) {
            inputs[i][0] = special[i / COUNT_OF(special)];
            inputs[i][1] = special[i % COUNT_OF(special)];
        }
    }
    run_pairs(PAIR_KERNEL(float, FLOAT_CASES), inputs, sizeof inputs, outputs, sizeof outputs);
    for (int i = 0; i < PAIRS; i++) {
        float a = inputs[i][0];
        float b = inputs[i][1];
        const float expected[] = {FLOAT_CASES(AS_C)};
        for (size_t j = 0; j < COUNT_OF(names); j++) {
            if (!is_close(outputs[i][j], expected[j])) {
                ck_abort_msg("%s of %g, %g is %.9g", names[j], a, b, outputs[i][j]);
            }
        }
    }
}
END_TEST

START_TEST(a_struct_argument_drives_a_transpose)
{
    cudaKernel_t kernel =
        compile_kernel("struct view { int rank; long long sizes[4], strides[4]; };" KERNEL
                       "(char pad, view v, const short *in, short *out, s64 count) {"
                       "  for (s64 i = blockIdx.x * blockDim.x + threadIdx.x; i < count;"
                       "       i += gridDim.x * blockDim.x) {"
                       "    s64 at[4], rest = i, offset = 0;"
                       "    for (int d = v.rank - 1; d >= 0; d--) { at[d] = rest % v.sizes[d]; "
                       "rest /= v.sizes[d]; }"
                       "    for (int d = 0; d < v.rank; d++) offset += at[d] * v.strides[d];"
                       "    out[i] = in[offset] + pad; } }");
    struct {
        int rank;
        s64 sizes[4], strides[4];
    } view = {3, {7, 3, 11}, {1, 77, 7}};
    short in[3][11][7];
    short out[7][3][11];
    s64 count = sizeof in / sizeof(short);
    for (int i = 0; i < count; i++) {
        in[i / 77][i / 7 % 11][i % 7] = (short)(i - 100);
    }
    char pad = 5;
    void *source = upload(in, sizeof in);
    void *target = new_device_memory(sizeof out);
    assert_success(launch(kernel, 2, 40, (void *[]){&pad, &view, &source, &target, &count}, NULL));
    download(out, target, sizeof out);
    for (int i = 0; i < count; i++) {
        ck_assert_int_eq(out[i % 7][i / 77][i / 7 % 11], i - 100 + pad);
    }
}
END_TEST

START_TEST(blocks_reduce_with_shuffles_and_shared_memory)
{
    enum {
        ROWS = 6,
        VECTORS = 150
    };
    cudaKernel_t kernel = compile_kernel(
        KERNEL "(const float4 *in, float *out) {"
               "  extern __shared__ float sums[];"
               "  int t = threadIdx.y * blockDim.x + threadIdx.x;"
               "  int row = blockIdx.z * gridDim.y + blockIdx.y; float sum = 0;"
               "  for (int i = t; i < 150; i += 96) {"
               "    float4 v = in[row * 150 + i]; sum += v.x + 2 * v.y + 3 * v.z + 4 * v.w; }"
               "  for (int d = 16; d > 0; d /= 2) sum += __shfl_down_sync(~0u, sum, d);"
               "  if (t % 32 == 0) sums[t / 32] = sum;"
               "  __syncthreads();"
               "  if (t == 70) out[row] = sums[0] + sums[1] + sums[2]; }");
    float in[ROWS][4 * VECTORS];
    double expected[ROWS] = {0};
    for (int row = 0; row < ROWS; row++) {
        fill_random(in[row], COUNT_OF(in[row]));
        for (size_t i = 0; i < COUNT_OF(in[row]); i++) {
            expected[row] += (double)(1 + i % 4) * in[row][i];
        }
    }
    float out[ROWS];
    void *source = upload(in, sizeof in);
    void *target = new_device_memory(sizeof out);
    assert_success(cudaLaunchKernel(kernel, (dim3){1, 3, 2}, (dim3){8, 12, 1},
                                    (void *[]){&source, &target}, 3 * sizeof(float), NULL));
    download(out, target, sizeof out);
    for (int row = 0; row < ROWS; row++) {
        ck_assert_double_eq_tol(out[row], expected[row], 1e-4);
    }
}
END_TEST

START_TEST(shuffles_stay_within_their_width)
{
    cudaKernel_t kernel = compile_kernel(
        "__constant__ int table[2] = {100, 200};" KERNEL
        "(int4 *out) { int t = threadIdx.x, v = t + table[t % 2];"
        "  out[t] = make_int4(__shfl_up_sync(~0u, v, 3, 8), __shfl_down_sync(~0u, v, 3, 8),"
        "                     __shfl_xor_sync(~0u, v, 5), __shfl_sync(~0u, v, 18, 16)); }");
    int out[32][4];
    void *target = new_device_memory(sizeof out);
    assert_success(launch(kernel, 1, 32, (void *[]){&target}, NULL));
    download(out, target, sizeof out);
    for (int t = 0; t < 32; t++) {
        int from[] = {t % 8 < 3 ? t : t - 3, t % 8 < 5 ? t + 3 : t, t ^ 5, t / 16 * 16 + 2};
        for (int i = 0; i < 4; i++) {
            ck_assert_int_eq(out[t][i], from[i] + (from[i] % 2 ? 200 : 100));
        }
    }
}
END_TEST

START_TEST(a_missing_barrier_reads_poison)
{
    cudaKernel_t kernel = compile_kernel(KERNEL "(float *out) { __shared__ float s[64];"
                                                "  s[threadIdx.x] = threadIdx.x;"
                                                "  out[threadIdx.x] = s[63 - threadIdx.x]; }");
    float out[64];
    void *target = new_device_memory(sizeof out);
    assert_success(launch(kernel, 1, 64, (void *[]){&target}, NULL));
    download(out, target, sizeof out);
    ck_assert(isnan(out[0]) || isnan(out[63]));
}
END_TEST

static const struct {
    const char *source;
    cudaError_t error;
    const char *words;
} faults[] = {
#define FAULT(body) KERNEL "(float *p, int n) { int t = threadIdx.x;" body "}"
    {FAULT("p[t + 1] = 0;"), cudaErrorIllegalAddress, "thread (31, 0, 0)"},
    {FAULT("p[t] = p[t - 1];"), cudaErrorIllegalAddress, "reads 4 bytes at global"},
    {FAULT("*(float4 *)(p + n) = *(float4 *)p;"), cudaErrorMisalignedAddress, "16 bytes"},
    {FAULT("__shared__ float s[28]; s[t] = t; p[t] = s[n];"), cudaErrorIllegalAddress, "shared"},
    {FAULT("float a[9] = {1}; a[n] = 2; p[t] = a[t];"), cudaErrorIllegalAddress, "local"},
    {FAULT("if (t == n) __trap();"), cudaErrorLaunchFailure, "traps"},
    {FAULT("if (t) p[t] = __shfl_sync(~0u, t, n); __syncthreads();"), cudaErrorLaunchFailure,
     "never come"},
};

START_TEST(a_fault_is_described_and_sticks)
{
    void *memory = new_device_memory(32 * sizeof(float));
    int n = 5;
    assert_success(launch(compile_kernel(faults[_i].source), 1, 32, (void *[]){&memory, &n}, NULL));
    assert_complains(cudaDeviceSynchronize(), faults[_i].error, faults[_i].words);
    ck_assert_int_eq(cudaMalloc(&memory, 4), faults[_i].error);
}
END_TEST

START_TEST(an_unknown_instruction_is_named)
{
    size_t bytes = 0;
    char *image = compile_image(KERNEL "() { asm volatile(\"pmevent 1;\"); }", "sm_80", &bytes);
    cudaLibrary_t library = NULL;
    assert_complains(cudaLibraryLoadData(&library, image, NULL, NULL, 0, NULL, NULL, 0),
                     cudaErrorInvalidPtx, "instruction 'pmevent'");
    free(image);
}
END_TEST

START_TEST(a_cubin_from_elsewhere_is_refused)
{
    const Elf64_Ehdr cubin = {.e_ident = ELFMAG, .e_machine = EM_CUDA};
    cudaLibrary_t library = NULL;
    assert_complains(cudaLibraryLoadData(&library, &cubin, NULL, NULL, 0, NULL, NULL, 0),
                     cudaErrorInvalidKernelImage, "not compiled under the double");
}
END_TEST

START_TEST(truncated_ptx_is_refused)
{
    size_t bytes = 0;
    char *text = compile_image(KERNEL "(float *p) { if (*p > 0) p[1] = 2; }", "compute_80", &bytes);
    const char *kernel_start = strstr(text, ".entry");
    for (char *end = strrchr(text, '}'); end > kernel_start; end -= 7) {
        *end = '\0';
        cudaLibrary_t library = NULL;
        assert_complains(cudaLibraryLoadData(&library, text, NULL, NULL, 0, NULL, NULL, 0),
                         cudaErrorInvalidPtx, "PTX line");
    }
    free(text);
}
END_TEST

static const struct {
    const char *built_for;
    int device;
    cudaError_t status;
} images[] = {
    {"sm_80", 86, cudaSuccess},
    {"sm_120", 120, cudaSuccess},
    {"compute_80", 130, cudaSuccess},
    {"sm_86", 80, cudaErrorNoKernelImageForDevice},
    {"sm_80", 90, cudaErrorNoKernelImageForDevice},
    {"compute_90", 80, cudaErrorNoKernelImageForDevice},
};

START_TEST(an_image_must_suit_the_device)
{
    gx_double_config config = gx_double_defaults();
    config.architecture[0] = images[_i].device;
    gx_double_reset(&config);
    size_t bytes = 0;
    char *image = compile_image(KERNEL "(int *p) { *p = 7; }", images[_i].built_for, &bytes);
    cudaLibrary_t library = NULL;
    cudaKernel_t kernel = NULL;
    assert_success(cudaLibraryLoadData(&library, image, NULL, NULL, 0, NULL, NULL, 0));
    free(image);
    ck_assert_int_eq(cudaLibraryGetKernel(&kernel, library, "other"), cudaErrorSymbolNotFound);
    assert_success(cudaLibraryGetKernel(&kernel, library, "k"));
    int *result = new_pinned_memory(sizeof *result);
    assert_complains(launch(kernel, 1, 1, (void *[]){&result}, NULL), images[_i].status,
                     images[_i].status ? "is built for" : "");
    assert_success(cudaLibraryUnload(library));
    ck_assert_int_eq(*result, images[_i].status == cudaSuccess ? 7 : -1);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, integer_arithmetic_is_exact);
    tcase_add_test(tests, float_arithmetic_matches_the_c_library);
    tcase_add_test(tests, a_struct_argument_drives_a_transpose);
    tcase_add_test(tests, blocks_reduce_with_shuffles_and_shared_memory);
    tcase_add_test(tests, shuffles_stay_within_their_width);
    tcase_add_test(tests, a_missing_barrier_reads_poison);
    tcase_add_loop_test(tests, a_fault_is_described_and_sticks, 0, COUNT_OF(faults));
    tcase_add_test(tests, an_unknown_instruction_is_named);
    tcase_add_test(tests, a_cubin_from_elsewhere_is_refused);
    tcase_add_test(tests, truncated_ptx_is_refused);
    tcase_add_loop_test(tests, an_image_must_suit_the_device, 0, COUNT_OF(images));
}
