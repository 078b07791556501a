/* Decoded PTX. An instruction runs on a whole warp at once, and all of its operands are slots: one
 * 64-bit value per lane. Registers, special registers and constants each have a slot.
 *
 * The bits of a value above its type's width are arbitrary; whoever reads it extends it. */
#ifndef GX_CUDA_DOUBLE_PTX_PROGRAM_H
#define GX_CUDA_DOUBLE_PTX_PROGRAM_H

#include "../support.h"
#include "ptx.h"

enum {
    PTX_LANES = 32,
    PTX_MAX_OUTPUTS = 4,
    PTX_MAX_INPUTS = 5, /* an address and four values */
    /* A generic address is an address in a space, with the space in its top byte. */
    PTX_SPACE_SHIFT = 56,
    /* Dynamic shared memory lies apart from the static, so that overruns of either show. */
    PTX_DYNAMIC_SHARED_START = 1 << 20
};

typedef uint64_t ptx_slot[PTX_LANES];

/* The first slots of every kernel. The vectors take three each. */
enum {
    PTX_SLOT_THREAD = 0,
    PTX_SLOT_BLOCK_SIZE = 3,
    PTX_SLOT_BLOCK = 6,
    PTX_SLOT_GRID_SIZE = 9,
    PTX_SLOT_LANE = 12,
    PTX_SLOT_DISCARD,
    PTX_FIRST_FREE_SLOT
};

typedef enum ptx_space {
    PTX_GLOBAL, /* also generic: global addresses have a top byte of 0 */
    PTX_SHARED,
    PTX_LOCAL,
    PTX_PARAMETER,
    PTX_CONSTANT,
    PTX_SPACE_COUNT
} ptx_space;

typedef struct ptx_type {
    char kind; /* 'b'its, 'u'nsigned, 's'igned, 'f'loat or 'p'redicate; 0 for none */
    unsigned char bits;
} ptx_type;

typedef enum ptx_action {
    PTX_COMPUTE,
    PTX_UNPACK,
    PTX_LOAD,
    PTX_STORE,
    PTX_SHUFFLE,
    PTX_BALLOT,
    PTX_WARP_BARRIER,
    PTX_BARRIER,
    PTX_BRANCH,
    PTX_EXIT,
    PTX_TRAP
} ptx_action;

typedef enum ptx_shuffle {
    PTX_SHUFFLE_UP,
    PTX_SHUFFLE_DOWN,
    PTX_SHUFFLE_BUTTERFLY,
    PTX_SHUFFLE_INDEX
} ptx_shuffle;

/* A comparison is the set of these outcomes for which it holds. */
enum {
    PTX_LESS = 1,
    PTX_EQUAL = 2,
    PTX_GREATER = 4,
    PTX_UNORDERED = 8
};

typedef struct ptx_instruction ptx_instruction;

/* Computes every lane, active or not, so it must be harmless on any input. */
typedef void ptx_compute(const ptx_instruction *instruction, uint64_t *restrict out,
                         const uint64_t *const *in);

struct ptx_instruction {
    ptx_action action;
    ptx_compute *compute;
    ptx_type type;
    ptx_type source_type; /* of a conversion */
    uint32_t outputs[PTX_MAX_OUTPUTS];
    uint32_t inputs[PTX_MAX_INPUTS]; /* an address comes first */
    int output_count;
    int input_count;
    bool guarded;
    bool guard_negated;
    uint32_t guard;
    int rounding; /* as in <fenv.h> */
    bool rounds_to_integer;
    bool flushes; /* subnormal floats to zero */
    bool saturates;
    unsigned comparison;
    ptx_shuffle shuffle;
    ptx_space space;
    uint64_t offset; /* added to the address */
    uint32_t target; /* of a branch */
    int line;
};

typedef struct ptx_constant {
    uint32_t slot;
    uint64_t value;
} ptx_constant;

struct ptx_kernel {
    ptx_signature signature;
    const ptx_module *module;
    ptx_instruction *instructions; /* the last is an exit */
    size_t instruction_count;
    ptx_constant *constants;
    size_t constant_count;
    uint32_t slot_count;
    size_t local_bytes;
    bool has_barrier;
};

struct ptx_module {
    int architecture;
    ptx_kernel *kernels;
    size_t kernel_count;
    unsigned char *constant_data; /* of .const and .global variables, which are all read-only */
    size_t constant_bytes;
};

/* The function and operand count for an opcode without its types and common modifiers, such as
 * "mul.wide". Null if the interpreter lacks it for `type`. */
ptx_compute *ptx_find_compute(const char *name, ptx_type type, int *input_count);

/* Joins the inputs into one value, the first in the lowest bits. */
ptx_compute ptx_pack;

static inline bool ptx_is_half(ptx_type type)
{
    return type.kind == 'f' && type.bits == 16;
}

/* The low bits of `value`, extended to 64 as `type` says. */
static inline uint64_t ptx_extend(uint64_t value, ptx_type type)
{
    unsigned spare = 64U - type.bits;
    return type.kind == 's' ? (uint64_t)((int64_t)(value << spare) >> spare)
                            : value << spare >> spare;
}

#endif
