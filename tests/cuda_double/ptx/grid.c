/* Runs a grid: one block at a time, and in a block one warp at a time from barrier to barrier. Both
 * orders are drawn from the seed, so a missing barrier or a dependence between blocks shows. */
#include "machine.h"

#include <stdlib.h>
#include <string.h>

typedef struct grid {
    ptx_machine machine;
    uint32_t thread_count; /* in a block */
    uint32_t warp_count;
    ptx_warp *warps;
    uint64_t random;
} grid;

/* The numbers below `count`, from a random start in a random direction. */
typedef struct order {
    uint64_t count;
    uint64_t start;
    bool backwards;
} order;

static order draw_order(uint64_t *random, uint64_t count)
{
    order drawn = {.count = count, .start = dbl_random(random, count)};
    drawn.backwards = dbl_random(random, 2);
    return drawn;
}

static uint64_t nth(const order *drawn, uint64_t index)
{
    uint64_t number = drawn->start + (drawn->backwards ? drawn->count - index : index);
    return number < drawn->count ? number : number - drawn->count;
}

static void broadcast(uint64_t *slot, uint64_t value)
{
    for (int lane = 0; lane < PTX_LANES; lane++) {
        slot[lane] = value;
    }
}

static void create_warp(ptx_warp *warp, const ptx_kernel *kernel, const ptx_shape *shape)
{
    warp->slots = dbl_allocate(kernel->slot_count, sizeof(ptx_slot));
    warp->local = dbl_allocate(PTX_LANES, kernel->local_bytes);
    for (size_t i = 0; i < kernel->constant_count; i++) {
        broadcast(warp->slots[kernel->constants[i].slot], kernel->constants[i].value);
    }
    for (int axis = 0; axis < 3; axis++) {
        broadcast(warp->slots[PTX_SLOT_BLOCK_SIZE + axis], shape->block[axis]);
        broadcast(warp->slots[PTX_SLOT_GRID_SIZE + axis], shape->grid[axis]);
    }
    for (uint32_t lane = 0; lane < PTX_LANES; lane++) {
        warp->slots[PTX_SLOT_LANE][lane] = lane;
    }
}

static void start_warp(const grid *run, ptx_warp *warp, uint64_t block, uint32_t index)
{
    const ptx_shape *shape = &run->machine.launch->shape;
    for (int axis = 0; axis < 3; axis++) {
        broadcast(warp->slots[PTX_SLOT_BLOCK + axis], block % shape->grid[axis]);
        block /= shape->grid[axis];
    }
    warp->alive = 0;
    for (uint32_t lane = 0; lane < PTX_LANES; lane++) {
        uint32_t thread = index * PTX_LANES + lane;
        warp->alive |= (uint32_t)(thread < run->thread_count) << lane;
        warp->positions[lane] = 0;
        for (int axis = 0; axis < 3; axis++) {
            warp->slots[PTX_SLOT_THREAD + axis][lane] = thread % shape->block[axis];
            thread /= shape->block[axis];
        }
    }
    memset(warp->local, DBL_POISON, PTX_LANES * run->machine.kernel->local_bytes);
}

static void run_block(grid *run, uint64_t block)
{
    ptx_machine *machine = &run->machine;
    memset(machine->shared.data, DBL_POISON, machine->shared.bytes);
    memset(machine->dynamic_shared.data, DBL_POISON, machine->dynamic_shared.bytes);
    bool unfinished = true;
    for (bool starting = true; unfinished && machine->outcome == PTX_FINISHED; starting = false) {
        order warps = draw_order(&run->random, run->warp_count);
        unfinished = false;
        for (uint32_t i = 0; i < run->warp_count; i++) {
            uint32_t index = (uint32_t)nth(&warps, i);
            ptx_warp *warp = &run->warps[machine->kernel->has_barrier ? index : 0];
            if (starting) {
                start_warp(run, warp, block, index);
            }
            warp->at_barrier = 0;
            ptx_run_warp(machine, warp);
            unfinished |= warp->alive != 0;
        }
    }
}

/* The compiler may read three aligned floats as a vector of four, so the size is rounded up. */
static ptx_region create_shared_memory(uint64_t start, size_t bytes)
{
    const size_t vector_bytes = 16;
    bytes = (bytes + vector_bytes - 1) / vector_bytes * vector_bytes;
    return (ptx_region){start, bytes, dbl_allocate(bytes, 1)};
}

ptx_outcome ptx_run(const ptx_kernel *kernel, const ptx_launch *launch, ptx_message *message)
{
    const ptx_shape *shape = &launch->shape;
    grid run = {
        .machine = {.kernel = kernel, .launch = launch, .message = message},
        .thread_count = shape->block[0] * shape->block[1] * shape->block[2],
        .random = launch->seed,
    };
    run.machine.shared = create_shared_memory(0, kernel->signature.shared_bytes);
    run.machine.dynamic_shared =
        create_shared_memory(PTX_DYNAMIC_SHARED_START, shape->dynamic_shared_bytes);
    run.warp_count = (run.thread_count + PTX_LANES - 1) / PTX_LANES;
    /* Without a barrier each warp runs to its end, and the next can reuse its registers. */
    uint32_t resident = kernel->has_barrier ? run.warp_count : 1;
    run.warps = dbl_allocate(resident, sizeof *run.warps);
    for (uint32_t i = 0; i < resident; i++) {
        create_warp(&run.warps[i], kernel, shape);
    }
    order blocks =
        draw_order(&run.random, (uint64_t)shape->grid[0] * shape->grid[1] * shape->grid[2]);
    for (uint64_t i = 0; i < blocks.count && run.machine.outcome == PTX_FINISHED; i++) {
        run_block(&run, nth(&blocks, i));
    }
    for (uint32_t i = 0; i < resident; i++) {
        free(run.warps[i].slots);
        free(run.warps[i].local);
    }
    free(run.warps);
    free(run.machine.shared.data);
    free(run.machine.dynamic_shared.data);
    return run.machine.outcome;
}
