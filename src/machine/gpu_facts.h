/* What CUDA says of a GPU. The runtime hands this to discovery, which never calls CUDA itself. */
#ifndef GX_MACHINE_GPU_FACTS_H
#define GX_MACHINE_GPU_FACTS_H

#include <stdint.h>

enum {
    GX_MAX_GPUS = 64
};

typedef struct {
    char name[256];
    char pci[20]; /* like 0000:3b:00.0, in lower case */
    int compute_major;
    int compute_minor;
    int multiprocessors;
    int clock_khz;
    int memory_clock_khz;
    int memory_bus_bits;
    int copy_engines;
    int64_t memory_bytes;
    uint64_t peers; /* bit N: this GPU can reach the memory of CUDA's device N */
} gx_gpu_facts;

#endif
