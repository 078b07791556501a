/* The state of a running kernel. Sets of lanes are bit masks. */
#ifndef GX_CUDA_DOUBLE_PTX_MACHINE_H
#define GX_CUDA_DOUBLE_PTX_MACHINE_H

#include "program.h"

#define PTX_ALL_LANES UINT32_MAX

/* Runs the statement that follows with `lane` set to each member of `lanes`. */
#define PTX_EACH_LANE(lane, lanes)                                                                 \
    for (uint32_t left_ = (lanes), (lane) = 0; left_ && ((lane) = __builtin_ctz(left_), true);     \
         left_ &= left_ - 1)

typedef struct ptx_warp {
    ptx_slot *slots;
    unsigned char *local; /* each lane's in turn */
    uint32_t positions[PTX_LANES];
    uint32_t alive;
    uint32_t at_barrier;
    uint32_t gathering; /* at a shuffle or warp barrier that other lanes have yet to reach */
} ptx_warp;

typedef struct ptx_machine {
    const ptx_kernel *kernel;
    const ptx_launch *launch;
    ptx_region shared;
    ptx_region dynamic_shared;
    ptx_outcome outcome;
    ptx_message *message;
} ptx_machine;

/* Ends the launch with `outcome`, blaming one thread. */
__attribute__((format(printf, 6, 7))) void ptx_fault(ptx_machine *machine, ptx_outcome outcome,
                                                     const ptx_warp *warp, uint32_t lane,
                                                     const ptx_instruction *instruction,
                                                     const char *format, ...);

/* Carries out a load or a store. */
void ptx_access(ptx_machine *machine, ptx_warp *warp, const ptx_instruction *instruction,
                uint32_t lanes);

/* Runs until every lane has exited or is at a block barrier, or there is a fault. */
void ptx_run_warp(ptx_machine *machine, ptx_warp *warp);

#endif
