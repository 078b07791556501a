/* Compiling programs with NVRTC, which needs no GPU. */
#ifndef GX_RUNTIME_CUDA_COMPILER_H
#define GX_RUNTIME_CUDA_COMPILER_H

#include "base/file.h"

typedef struct {
    const char *name;
    const char *text;
} gx_cuda_source;

/* The files of kernels/, embedded by the build. */
extern const gx_cuda_source gx_cuda_sources[];
extern const size_t gx_cuda_source_count;

typedef struct {
    int architecture; /* 86 is compute capability 8.6 */
    bool is_ptx;      /* for the driver to finish, rather than a cubin */
} gx_cuda_target;

/* A cubin if NVRTC knows the architecture, or else PTX for the closest earlier one. Fails for a GPU
 * that is older than all it knows. */
gx_status gx_cuda_choose_target(int architecture, gx_cuda_target *target, gx_error **error);

/* `text` may include any of the sources. */
gx_status gx_cuda_compile(gx_arena *arena, const char *text, gx_cuda_target target,
                          gx_file_contents *image, gx_error **error);

/* Compiles a cubin in the same way, and gives what the assembler says of its registers, stack and
 * spills. */
gx_status gx_cuda_report_resources(gx_arena *arena, const char *text, int architecture,
                                   const char **report, gx_error **error);

/* A hash of all that decides what gx_cuda_compile gives. */
uint64_t gx_cuda_compile_key(const char *text, gx_cuda_target target);

#endif
