/* An interpreter for the PTX that NVRTC makes of ordinary CUDA C. It keeps no global state. */
#ifndef GX_CUDA_DOUBLE_PTX_H
#define GX_CUDA_DOUBLE_PTX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct ptx_module ptx_module;
typedef struct ptx_kernel ptx_kernel;

typedef struct ptx_message {
    char text[384];
} ptx_message;

typedef struct ptx_parameter {
    size_t offset;
    size_t bytes;
} ptx_parameter;

typedef struct ptx_signature {
    char *name;
    ptx_parameter *parameters;
    size_t parameter_count;
    size_t parameter_bytes;
    size_t shared_bytes;  /* not counting dynamic shared memory */
    uint64_t max_threads; /* from __launch_bounds__, or 0 */
} ptx_signature;

/* Decodes every kernel. Returns null, with the line and the reason in `message`, if there is
 * anything in `text` that the interpreter does not know. */
ptx_module *ptx_parse(const char *text, ptx_message *message);
void ptx_module_free(ptx_module *module);

/* 80 for sm_80. */
int ptx_architecture(const ptx_module *module);

/* Kernels and signatures live as long as their module. */
size_t ptx_kernel_count(const ptx_module *module);
const ptx_kernel *ptx_kernel_at(const ptx_module *module, size_t index);
const ptx_signature *ptx_kernel_signature(const ptx_kernel *kernel);

typedef struct ptx_shape {
    uint32_t grid[3];
    uint32_t block[3];
    size_t dynamic_shared_bytes;
} ptx_shape;

/* The addresses from `start` on stand for the `bytes` at `data`. */
typedef struct ptx_region {
    uint64_t start;
    size_t bytes;
    unsigned char *data;
} ptx_region;

typedef struct ptx_launch {
    ptx_shape shape;
    const void *parameters; /* laid out as the signature says */
    /* Finds the global memory that holds `address`, if the kernel may use it. */
    bool (*find_region)(const void *context, uint64_t address, ptx_region *region);
    /* Hears of every access to global memory, with those of neighbouring lanes joined. */
    void (*note_access)(void *context, uint64_t address, size_t bytes, bool writes);
    void *context;
    uint64_t seed; /* picks the order of blocks and warps */
} ptx_launch;

typedef enum ptx_outcome {
    PTX_FINISHED,
    PTX_ILLEGAL_ADDRESS,
    PTX_MISALIGNED_ADDRESS,
    PTX_FAILED /* a trap, or threads that wait for each other for ever */
} ptx_outcome;

/* Runs the whole grid, or stops at the first fault and describes it in `message`. */
ptx_outcome ptx_run(const ptx_kernel *kernel, const ptx_launch *launch, ptx_message *message);

#endif
