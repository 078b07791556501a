/* Loads and stores, checked for bounds and alignment. Like a GPU, the host is little-endian. */
#include "machine.h"

#include <inttypes.h>
#include <string.h>

static const char *const space_names[PTX_SPACE_COUNT] = {
    [PTX_GLOBAL] = "global",       [PTX_SHARED] = "shared",     [PTX_LOCAL] = "local",
    [PTX_PARAMETER] = "parameter", [PTX_CONSTANT] = "constant",
};

static uint64_t window(ptx_space space)
{
    return (uint64_t)space << PTX_SPACE_SHIFT;
}

static ptx_space space_of(uint64_t address)
{
    uint64_t top = address >> PTX_SPACE_SHIFT;
    return top < PTX_SPACE_COUNT ? (ptx_space)top : PTX_GLOBAL;
}

/* The region around a generic address; empty if there is none that allows the access. */
static ptx_region find_region(const ptx_machine *machine, const ptx_warp *warp, uint32_t lane,
                              uint64_t address, bool writes)
{
    const ptx_kernel *kernel = machine->kernel;
    const ptx_launch *launch = machine->launch;
    ptx_space space = space_of(address);
    ptx_region region = {0};
    if (space == PTX_GLOBAL) {
        return launch->find_region(launch->context, address, &region) ? region : (ptx_region){0};
    }
    if (space == PTX_SHARED) {
        bool is_dynamic = address - window(space) >= PTX_DYNAMIC_SHARED_START;
        region = is_dynamic ? machine->dynamic_shared : machine->shared;
    } else if (space == PTX_LOCAL) {
        region = (ptx_region){0, kernel->local_bytes, warp->local + lane * kernel->local_bytes};
    } else if (space == PTX_PARAMETER && !writes) {
        region = (ptx_region){0, kernel->signature.parameter_bytes, (void *)launch->parameters};
    } else if (!writes) {
        region = (ptx_region){0, kernel->module->constant_bytes, kernel->module->constant_data};
    }
    region.start += window(space);
    return region;
}

static bool holds(const ptx_region *region, uint64_t address, size_t bytes)
{
    uint64_t offset = address - region->start;
    return offset < region->bytes && bytes <= region->bytes - offset;
}

static void note_run(const ptx_launch *launch, uint64_t start, uint64_t end, bool writes)
{
    if (start < end && space_of(start) == PTX_GLOBAL) {
        launch->note_access(launch->context, start, end - start, writes);
    }
}

/* Finds where each lane's `bytes` are, or raises a fault. */
static bool locate(ptx_machine *machine, const ptx_warp *warp, const ptx_instruction *instruction,
                   uint32_t lanes, size_t bytes, unsigned char **places)
{
    const uint64_t *bases = warp->slots[instruction->inputs[0]];
    const uint64_t width = instruction->space == PTX_GLOBAL ? UINT64_MAX : UINT32_MAX;
    const bool writes = instruction->action == PTX_STORE;
    ptx_region region = {0};
    uint64_t run_start = 0;
    uint64_t run_end = 0;
    PTX_EACH_LANE (lane, lanes) {
        uint64_t address =
            ((bases[lane] + instruction->offset) & width) + window(instruction->space);
        ptx_space space = space_of(address);
        if (space == PTX_LOCAL || !holds(&region, address, bytes)) {
            region = find_region(machine, warp, lane, address, writes);
        }
        bool legal = holds(&region, address, bytes);
        if (!legal || (address & (bytes - 1)) != 0) {
            ptx_fault(machine, legal ? PTX_MISALIGNED_ADDRESS : PTX_ILLEGAL_ADDRESS, warp, lane,
                      instruction, "%s %zu bytes at %s address %#" PRIx64 ", which is %s",
                      writes ? "writes" : "reads", bytes, space_names[space],
                      address - window(space),
                      legal ? "misaligned" : "out of bounds or out of this device's reach");
            return false;
        }
        places[lane] = region.data + (address - region.start);
        if (address != run_end && address + bytes != run_end) {
            note_run(machine->launch, run_start, run_end, writes);
            run_start = address;
        }
        run_end = address + bytes;
    }
    note_run(machine->launch, run_start, run_end, writes);
    return true;
}

/* A copy of a constant size compiles to one move. */
static void copy_value(void *to, const void *from, size_t bytes)
{
    if (bytes == 4) {
        memcpy(to, from, 4);
    } else if (bytes == 8) {
        memcpy(to, from, 8);
    } else {
        memcpy(to, from, bytes);
    }
}

static uint64_t load_value(const unsigned char *place, ptx_type type)
{
    if (type.bits == 32) {
        uint32_t word;
        memcpy(&word, place, sizeof word);
        return ptx_extend(word, type);
    }
    uint64_t value = 0;
    copy_value(&value, place, type.bits / 8);
    return ptx_extend(value, type);
}

void ptx_access(ptx_machine *machine, ptx_warp *warp, const ptx_instruction *instruction,
                uint32_t lanes)
{
    const bool loads = instruction->action == PTX_LOAD;
    const ptx_type type = instruction->type;
    const size_t value_bytes = type.bits / 8;
    const size_t count = (size_t)(loads ? instruction->output_count : instruction->input_count - 1);
    unsigned char *places[PTX_LANES];
    if (!locate(machine, warp, instruction, lanes, count * value_bytes, places)) {
        return;
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t *values =
            warp->slots[loads ? instruction->outputs[i] : instruction->inputs[1 + i]];
        PTX_EACH_LANE (lane, lanes) {
            if (loads) {
                values[lane] = load_value(places[lane] + i * value_bytes, type);
            } else {
                copy_value(places[lane] + i * value_bytes, &values[lane], value_bytes);
            }
        }
    }
}
