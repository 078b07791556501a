/* Runs one warp. Lanes at the same instruction run together; when they part, those furthest behind
 * go first, which tends to bring them together again. */
#include "machine.h"

#include <fenv.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    F32_EXPONENT = 0x7f800000,
    F32_ONE = 0x3f800000,
    F32_MAGNITUDE = 0x7fffffff
};

void ptx_fault(ptx_machine *machine, ptx_outcome outcome, const ptx_warp *warp, uint32_t lane,
               const ptx_instruction *instruction, const char *format, ...)
{
    char *text = machine->message->text;
    ptx_slot *thread = &warp->slots[PTX_SLOT_THREAD];
    ptx_slot *block = &warp->slots[PTX_SLOT_BLOCK];
    int used =
        snprintf(text, sizeof machine->message->text,
                 "%.100s, PTX line %d: thread (%" PRIu64 ", %" PRIu64 ", %" PRIu64
                 ") of block (%" PRIu64 ", %" PRIu64 ", %" PRIu64 ") ",
                 machine->kernel->signature.name, instruction->line, thread[0][lane],
                 thread[1][lane], thread[2][lane], block[0][lane], block[1][lane], block[2][lane]);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + used, sizeof machine->message->text - (size_t)used, format, arguments);
    va_end(arguments);
    machine->outcome = outcome;
}

static uint32_t lane_bit(uint32_t lane)
{
    return UINT32_C(1) << lane;
}

static void write_lanes(uint64_t *slot, const uint64_t *values, uint32_t lanes)
{
    if (lanes == PTX_ALL_LANES) {
        memcpy(slot, values, sizeof(ptx_slot));
        return;
    }
    PTX_EACH_LANE (lane, lanes) {
        slot[lane] = values[lane];
    }
}

static bool is_f32(ptx_type type)
{
    return type.kind == 'f' && type.bits == 32;
}

static void flush_subnormals(uint64_t *out, const uint64_t *in)
{
    for (int lane = 0; lane < PTX_LANES; lane++) {
        out[lane] = in[lane] & F32_EXPONENT ? in[lane] : in[lane] & ~(uint64_t)F32_MAGNITUDE;
    }
}

/* To the range from 0 to 1. Negative numbers and NaNs have greater bits than infinity. */
static void saturate(uint64_t *values)
{
    for (int lane = 0; lane < PTX_LANES; lane++) {
        uint32_t bits = (uint32_t)values[lane];
        values[lane] = bits > F32_EXPONENT ? 0 : (bits > F32_ONE ? F32_ONE : bits);
    }
}

static void compute(ptx_warp *warp, const ptx_instruction *instruction, uint32_t lanes)
{
    const uint64_t *in[PTX_MAX_INPUTS];
    ptx_slot flushed[PTX_MAX_INPUTS];
    for (int i = 0; i < PTX_MAX_INPUTS; i++) {
        in[i] = warp->slots[instruction->inputs[i]];
    }
    ptx_type source = instruction->source_type.kind ? instruction->source_type : instruction->type;
    for (int i = 0; instruction->flushes && is_f32(source) && i < instruction->input_count; i++) {
        flush_subnormals(flushed[i], warp->slots[instruction->inputs[i]]);
        in[i] = flushed[i];
    }
    ptx_slot result;
    if (instruction->rounding == FE_TONEAREST) {
        instruction->compute(instruction, result, in);
    } else {
        fesetround(instruction->rounding);
        instruction->compute(instruction, result, in);
        fesetround(FE_TONEAREST);
    }
    if (instruction->flushes && is_f32(instruction->type) && !instruction->comparison) {
        flush_subnormals(result, result);
    }
    if (instruction->saturates) {
        saturate(result);
    }
    write_lanes(warp->slots[instruction->outputs[0]], result, lanes);
}

static void unpack(ptx_warp *warp, const ptx_instruction *instruction, uint32_t lanes)
{
    int part_bits = instruction->type.bits / instruction->output_count;
    PTX_EACH_LANE (lane, lanes) {
        uint64_t whole = warp->slots[instruction->inputs[0]][lane];
        for (int i = 0; i < instruction->output_count; i++) {
            warp->slots[instruction->outputs[i]][lane] = whole >> i * part_bits;
        }
    }
}

/* The lane that `lane` reads, or -1 if that is outside its segment of the warp. */
static int shuffle_source(ptx_shuffle mode, int lane, int operand, int control)
{
    int segment = control >> 8 & 31;
    int first = lane & segment;
    int bound = first | (control & 31 & ~segment);
    int source = first | (operand & ~segment);
    if (mode == PTX_SHUFFLE_UP) {
        return lane - operand >= bound ? lane - operand : -1;
    }
    if (mode == PTX_SHUFFLE_DOWN) {
        source = lane + operand;
    } else if (mode == PTX_SHUFFLE_BUTTERFLY) {
        source = lane ^ operand;
    }
    return source <= bound ? source : -1;
}

static void shuffle(ptx_warp *warp, const ptx_instruction *instruction, uint32_t lanes)
{
    const uint64_t *values = warp->slots[instruction->inputs[0]];
    const uint64_t *operands = warp->slots[instruction->inputs[1]];
    const uint64_t *controls = warp->slots[instruction->inputs[2]];
    const uint64_t *members = warp->slots[instruction->inputs[3]];
    ptx_slot results = {0};
    ptx_slot in_range = {0};
    PTX_EACH_LANE (lane, lanes) {
        int found = shuffle_source(instruction->shuffle, (int)lane, (int)(operands[lane] & 31),
                                   (int)(controls[lane] & 0xffff));
        uint32_t source = found < 0 ? lane : (uint32_t)found;
        /* Reading a lane that takes no part is undefined, so it gives poison. */
        results[lane] = lanes & members[lane] & lane_bit(source) ? values[source] : UINT64_MAX;
        in_range[lane] = found >= 0;
    }
    write_lanes(warp->slots[instruction->outputs[0]], results, lanes);
    write_lanes(warp->slots[instruction->outputs[1]], in_range, lanes);
}

static void ballot(ptx_warp *warp, const ptx_instruction *instruction, uint32_t lanes)
{
    uint32_t votes = 0;
    PTX_EACH_LANE (lane, lanes) {
        votes |= warp->slots[instruction->inputs[0]][lane] & 1 ? lane_bit(lane) : 0;
    }
    PTX_EACH_LANE (lane, lanes) {
        warp->slots[instruction->outputs[0]][lane] =
            votes & warp->slots[instruction->inputs[1]][lane];
    }
}

static void move_to(ptx_warp *warp, uint32_t lanes, uint32_t position)
{
    PTX_EACH_LANE (lane, lanes) {
        warp->positions[lane] = position;
    }
}

/* A shuffle, ballot or warp barrier takes place once all the living lanes that it names have come
 * to it. */
static void gather(ptx_machine *machine, ptx_warp *warp, uint32_t position, uint32_t lanes)
{
    const ptx_instruction *instruction = &machine->kernel->instructions[position];
    const uint64_t *members = warp->slots[instruction->inputs[instruction->input_count - 1]];
    PTX_EACH_LANE (lane, warp->gathering) {
        lanes |= warp->positions[lane] == position ? lane_bit(lane) : 0;
    }
    uint32_t ready = 0;
    PTX_EACH_LANE (lane, lanes) {
        if (!(members[lane] & lane_bit(lane))) {
            ptx_fault(machine, PTX_FAILED, warp, lane, instruction, "is not in its own lane mask");
            return;
        }
        ready |= members[lane] & warp->alive & ~lanes ? 0 : lane_bit(lane);
    }
    if (instruction->action == PTX_SHUFFLE) {
        shuffle(warp, instruction, ready);
    } else if (instruction->action == PTX_BALLOT) {
        ballot(warp, instruction, ready);
    }
    move_to(warp, lanes & ~ready, position);
    move_to(warp, ready, position + 1);
    warp->gathering = (warp->gathering | lanes) & ~ready;
}

static uint32_t apply_guard(const ptx_warp *warp, const ptx_instruction *instruction,
                            uint32_t lanes)
{
    if (!instruction->guarded) {
        return lanes;
    }
    const uint64_t *predicates = warp->slots[instruction->guard];
    uint32_t set = 0;
    for (uint32_t lane = 0; lane < PTX_LANES; lane++) {
        set |= (uint32_t)(predicates[lane] & 1) << lane;
    }
    return lanes & (instruction->guard_negated ? ~set : set);
}

/* Carries out an instruction that may part the lanes or hold them up. Those in `lanes` but not in
 * `enabled` skip it. */
static void control(ptx_machine *machine, ptx_warp *warp, uint32_t position, uint32_t lanes,
                    uint32_t enabled)
{
    const ptx_instruction *instruction = &machine->kernel->instructions[position];
    move_to(warp, lanes, position + 1);
    switch (instruction->action) {
    case PTX_BRANCH:
        move_to(warp, enabled, instruction->target);
        break;
    case PTX_BARRIER:
        warp->at_barrier |= enabled;
        break;
    case PTX_EXIT:
        warp->alive &= ~enabled;
        warp->gathering = 0; /* they may have been waiting for these lanes, and look again */
        break;
    case PTX_TRAP:
        ptx_fault(machine, PTX_FAILED, warp, (uint32_t)__builtin_ctz(enabled), instruction,
                  "traps");
        break;
    default:
        gather(machine, warp, position, enabled);
        break;
    }
}

/* Runs `lanes` from `position` until they part, stop, or catch up with others at `limit`. */
static void run_together(ptx_machine *machine, ptx_warp *warp, uint32_t lanes, uint32_t position,
                         uint32_t limit)
{
    while (position < limit && machine->outcome == PTX_FINISHED) {
        const ptx_instruction *instruction = &machine->kernel->instructions[position++];
        ptx_action action = instruction->action;
        uint32_t enabled = apply_guard(warp, instruction, lanes);
        if (!enabled) {
            continue;
        }
        if (action == PTX_COMPUTE) {
            compute(warp, instruction, enabled);
        } else if (action == PTX_LOAD || action == PTX_STORE) {
            ptx_access(machine, warp, instruction, enabled);
        } else if (action == PTX_UNPACK) {
            unpack(warp, instruction, enabled);
        } else if (action == PTX_BRANCH && enabled == lanes) {
            position = instruction->target;
        } else {
            control(machine, warp, position - 1, lanes, enabled);
            return;
        }
    }
    move_to(warp, lanes, position);
}

void ptx_run_warp(ptx_machine *machine, ptx_warp *warp)
{
    while (machine->outcome == PTX_FINISHED) {
        uint32_t lanes = 0;
        uint32_t first = UINT32_MAX;
        uint32_t second = UINT32_MAX;
        PTX_EACH_LANE (lane, warp->alive & ~warp->at_barrier & ~warp->gathering) {
            uint32_t position = warp->positions[lane];
            if (position < first) {
                second = first;
                first = position;
                lanes = lane_bit(lane);
            } else if (position == first) {
                lanes |= lane_bit(lane);
            } else if (position < second) {
                second = position;
            }
        }
        if (lanes) {
            run_together(machine, warp, lanes, first, second);
        } else if (warp->gathering) {
            uint32_t lane = (uint32_t)__builtin_ctz(warp->gathering);
            ptx_fault(machine, PTX_FAILED, warp, lane,
                      &machine->kernel->instructions[warp->positions[lane]],
                      "waits for lanes of its warp that never come");
        } else {
            return;
        }
    }
}
