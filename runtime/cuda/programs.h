/* The programs that NVRTC is given. Each holds one kernel, in one variant, so that a run compiles
 * only what it launches. */
#ifndef GX_RUNTIME_CUDA_PROGRAMS_H
#define GX_RUNTIME_CUDA_PROGRAMS_H

#include "base/arena.h"
#include "ir/tensor.h"
#include "runtime/cuda/kernels/arguments.h"

typedef struct {
    const char *kernel; /* the name of the function to launch */
    const char *text;   /* which may include any file of kernels/ */
} gx_cuda_program;

#define GX_CUDA_FUNCTION_ID(name, file, arguments) gx_##name##_id,

/* gx_softmax_id and so on. */
typedef enum {
    GX_KERNELS(GX_CUDA_FUNCTION_ID) GX_CUDA_FUNCTION_COUNT
} gx_cuda_function;

/* The arguments of a function's template, and then NULLs. */
typedef const char *gx_cuda_variant[3];

/* The names in kernels/types.cuh. A word has a power of 2 up to GX_WIDEST_WORD_BYTES. */
const char *gx_cuda_type_name(gx_dtype dtype);
const char *gx_cuda_word_name(int64_t bytes);

/* How many elements a thread takes together, where groups must divide `count`: those that make 16
 * bytes, or else 8, or else one. To divide several counts, give their bitwise or. */
int gx_cuda_width_for(int64_t element_bytes, int64_t count);
const char *gx_cuda_width_name(int width);

gx_status gx_cuda_write_program(gx_arena *arena, gx_cuda_function function,
                                const gx_cuda_variant variant, gx_cuda_program *program);

#endif
