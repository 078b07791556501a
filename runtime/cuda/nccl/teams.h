/* Collectives on NCCL. runtime/backend.h has the contracts. */
#ifndef GX_RUNTIME_CUDA_NCCL_TEAMS_H
#define GX_RUNTIME_CUDA_NCCL_TEAMS_H

#include "runtime/backend.h"

extern const gx_collective_api gx_cuda_collectives;

#endif
