/* Compiled kernels on disk. The cache only saves time, so nothing here can fail. Any number of
 * processes may share a folder. */
#ifndef GX_RUNTIME_CUDA_CACHE_H
#define GX_RUNTIME_CUDA_CACHE_H

#include "base/file.h"

/* False unless the folder holds an undamaged image for `key`. The folder may be NULL. */
bool gx_cuda_cache_read(gx_arena *arena, const char *folder, uint64_t key, gx_file_contents *image);

/* Makes the folder if need be. */
void gx_cuda_cache_write(gx_arena *arena, const char *folder, uint64_t key,
                         const gx_file_contents *image);

#endif
