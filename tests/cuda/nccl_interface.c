/* Compiles only if what the module declares of NCCL agrees with NCCL's own header. */
#include "runtime/cuda/nccl/interface.h"

#include <nccl.h>

#define SAME(ours, theirs) _Static_assert((int)(ours) == (int)(theirs), #ours)

SAME(GX_NCCL_OLDEST_VERSION, NCCL_VERSION(2, 13, 0));
SAME(GX_NCCL_SUCCESS, ncclSuccess);
SAME(GX_NCCL_CUDA_ERROR, ncclUnhandledCudaError);
SAME(GX_NCCL_INVALID_ARGUMENT, ncclInvalidArgument);
SAME(GX_NCCL_INVALID_USAGE, ncclInvalidUsage);
SAME(GX_NCCL_F16, ncclFloat16);
SAME(GX_NCCL_F32, ncclFloat32);
SAME(GX_NCCL_BF16, ncclBfloat16);
SAME(GX_NCCL_SUM, ncclSum);
SAME(sizeof(gx_nccl_result), sizeof(ncclResult_t));
SAME(sizeof(gx_nccl_type), sizeof(ncclDataType_t));
SAME(sizeof(gx_nccl_operation), sizeof(ncclRedOp_t));
