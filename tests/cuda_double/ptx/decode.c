/* Decodes one PTX instruction: its opcode, modifiers and operands. */
#include "parser.h"

#include <fenv.h>
#include <stdio.h>
#include <string.h>

/* What is left of an opcode once its types and common modifiers have been taken out. */
typedef struct opcode {
    char name[64];
    int vector_length;
} opcode;

static bool take_rounding(ptx_instruction *instruction, ptx_token part)
{
    static const struct {
        const char *name, *integer_name;
        int mode;
    } modes[] = {
        {".rn", ".rni", FE_TONEAREST},
        {".rz", ".rzi", FE_TOWARDZERO},
        {".rm", ".rmi", FE_DOWNWARD},
        {".rp", ".rpi", FE_UPWARD},
    };
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        if (ptx_is(part, modes[i].name) || ptx_is(part, modes[i].integer_name)) {
            instruction->rounding = modes[i].mode;
            instruction->rounds_to_integer = ptx_is(part, modes[i].integer_name);
            return true;
        }
    }
    return false;
}

static bool take_comparison(ptx_instruction *instruction, ptx_token part)
{
    /* In the order of the sets that they stand for, from PTX_LESS on. */
    static const char *const names[] = {".lt",  ".eq",  ".le",  ".gt",  ".ne",  ".ge",  ".num",
                                        ".nan", ".ltu", ".equ", ".leu", ".gtu", ".neu", ".geu"};
    for (unsigned i = 0; i < COUNT_OF(names); i++) {
        if (ptx_is(part, names[i])) {
            instruction->comparison = i + 1;
            return true;
        }
    }
    return false;
}

/* These permit an optimisation, or ask for an ordering that the interpreter always gives. */
static bool is_hint(ptx_token part)
{
    static const char *const hints[] = {".uni",  ".nc",   ".volatile", ".approx",
                                        ".full", ".sync", ".aligned"};
    for (size_t i = 0; i < COUNT_OF(hints); i++) {
        if (ptx_is(part, hints[i])) {
            return true;
        }
    }
    return false;
}

static bool take_modifier(ptx_instruction *instruction, opcode *code, ptx_token part)
{
    ptx_type type = ptx_type_named(part);
    ptx_space space = ptx_space_named(part);
    if (type.kind) {
        *(instruction->type.kind ? &instruction->source_type : &instruction->type) = type;
    } else if (space != PTX_SPACE_COUNT) {
        instruction->space = space;
    } else if (ptx_is(part, ".v2") || ptx_is(part, ".v4")) {
        code->vector_length = part.text[2] - '0';
    } else if (ptx_is(part, ".ftz")) {
        instruction->flushes = true;
    } else if (ptx_is(part, ".sat")) {
        instruction->saturates = true;
    } else {
        return take_rounding(instruction, part) || take_comparison(instruction, part) ||
               is_hint(part);
    }
    return true;
}

static opcode split_opcode(ptx_instruction *instruction, ptx_token word)
{
    opcode code = {.vector_length = 1};
    const char *end = word.text + word.length;
    for (const char *start = word.text; start < end;) {
        const char *dot = memchr(start + 1, '.', (size_t)(end - start - 1));
        ptx_token part = {start, (int)((dot ? dot : end) - start)};
        if (start == word.text || !take_modifier(instruction, &code, part)) {
            size_t used = strlen(code.name);
            snprintf(code.name + used, sizeof code.name - used, "%.*s", part.length, part.text);
        }
        start += part.length;
    }
    return code;
}

static uint32_t constant_slot(ptx_kernel *kernel, uint64_t value)
{
    for (size_t i = 0; i < kernel->constant_count; i++) {
        if (kernel->constants[i].value == value) {
            return kernel->constants[i].slot;
        }
    }
    kernel->constants = dbl_grow(kernel->constants, kernel->constant_count, sizeof(ptx_constant));
    kernel->constants[kernel->constant_count++] = (ptx_constant){kernel->slot_count, value};
    return kernel->slot_count++;
}

static uint32_t parse_operand(ptx_parser *parser)
{
    if (ptx_at_number(parser)) {
        return constant_slot(parser->kernel, ptx_number(parser));
    }
    ptx_token name = ptx_next(parser);
    ptx_symbol symbol;
    if (!ptx_lookup(parser, name, &symbol)) {
        ptx_fail_unknown(parser, "operand", name);
        return PTX_SLOT_DISCARD;
    }
    return symbol.kind == PTX_REGISTER ? (uint32_t)symbol.value
                                       : constant_slot(parser->kernel, symbol.value);
}

/* Adds one operand, or a list in braces, to the `*count` in `slots`. Returns how many it added. */
static int parse_group(ptx_parser *parser, uint32_t *slots, int *count, int capacity)
{
    int before = *count;
    bool braced = ptx_accept(parser, "{");
    do {
        if (*count == capacity) {
            ptx_fail(parser, "too many operands");
            break;
        }
        slots[(*count)++] = parse_operand(parser);
    } while (braced && ptx_accept(parser, ","));
    if (braced) {
        ptx_expect(parser, "}");
    }
    return *count - before;
}

static int parse_outputs(ptx_parser *parser, ptx_instruction *instruction)
{
    return parse_group(parser, instruction->outputs, &instruction->output_count, PTX_MAX_OUTPUTS);
}

static int parse_inputs(ptx_parser *parser, ptx_instruction *instruction)
{
    return parse_group(parser, instruction->inputs, &instruction->input_count, PTX_MAX_INPUTS);
}

static void parse_address(ptx_parser *parser, ptx_instruction *instruction)
{
    ptx_expect(parser, "[");
    parse_inputs(parser, instruction);
    if (ptx_accept(parser, "+")) {
        instruction->offset = ptx_number(parser);
    }
    ptx_expect(parser, "]");
}

/* Outputs, with an optional predicate after a bar, then every input. */
static void parse_operands(ptx_parser *parser, ptx_instruction *instruction)
{
    parse_outputs(parser, instruction);
    if (ptx_accept(parser, "|")) {
        parse_outputs(parser, instruction);
    }
    while (ptx_accept(parser, ",")) {
        parse_inputs(parser, instruction);
    }
}

/* Each of the decode_ functions returns false if the instruction is not one that it supports. */

static bool decode_memory(ptx_parser *parser, ptx_instruction *instruction, const opcode *code)
{
    int values = 0;
    if (strcmp(code->name, "ld") == 0) {
        instruction->action = PTX_LOAD;
        values = parse_outputs(parser, instruction);
        ptx_expect(parser, ",");
        parse_address(parser, instruction);
    } else {
        instruction->action = PTX_STORE;
        parse_address(parser, instruction);
        ptx_expect(parser, ",");
        values = parse_inputs(parser, instruction);
    }
    return values == code->vector_length && instruction->type.bits >= 8;
}

static bool decode_shuffle(ptx_parser *parser, ptx_instruction *instruction, const opcode *code)
{
    static const char *const names[] = {
        [PTX_SHUFFLE_UP] = "shfl.up",
        [PTX_SHUFFLE_DOWN] = "shfl.down",
        [PTX_SHUFFLE_BUTTERFLY] = "shfl.bfly",
        [PTX_SHUFFLE_INDEX] = "shfl.idx",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(code->name, names[i]) == 0) {
            instruction->action = PTX_SHUFFLE;
            instruction->shuffle = (ptx_shuffle)i;
            instruction->outputs[1] = PTX_SLOT_DISCARD;
            parse_operands(parser, instruction);
            return instruction->input_count == 4 && !instruction->guarded;
        }
    }
    return false;
}

/* All that is done with f16 is to convert it to f32, and back by rounding to nearest. */
static bool misuses_half(const ptx_instruction *instruction)
{
    bool makes_half = ptx_is_half(instruction->type);
    ptx_type other = makes_half ? instruction->source_type : instruction->type;
    return (makes_half || ptx_is_half(instruction->source_type)) &&
           (other.kind != 'f' || other.bits != 32 || instruction->rounding != FE_TONEAREST);
}

static bool decode_compute(ptx_parser *parser, ptx_instruction *instruction, const opcode *code)
{
    int input_count = 0;
    ptx_type type = instruction->type;
    instruction->action = PTX_COMPUTE;
    instruction->compute = ptx_find_compute(code->name, type, &input_count);
    bool converts = strcmp(code->name, "cvt") == 0;
    if (!instruction->compute || !type.kind || converts != (instruction->source_type.kind != 0) ||
        misuses_half(instruction) ||
        (instruction->saturates && (type.kind != 'f' || type.bits != 32))) {
        return false;
    }
    parse_operands(parser, instruction);
    if (strcmp(code->name, "mov") == 0 && type.kind == 'b' && code->vector_length == 1) {
        if (instruction->output_count > 1 && instruction->input_count == 1) {
            instruction->action = PTX_UNPACK;
            return true;
        }
        if (instruction->input_count == 2 || instruction->input_count == 4) {
            instruction->compute = ptx_pack;
            input_count = instruction->input_count;
        }
    }
    return instruction->output_count == 1 && instruction->input_count == input_count;
}

static bool decode_action(ptx_parser *parser, ptx_instruction *instruction, const opcode *code)
{
    const char *name = code->name;
    if (strcmp(name, "ld") == 0 || strcmp(name, "st") == 0) {
        return decode_memory(parser, instruction, code);
    }
    if (strncmp(name, "shfl", 4) == 0) {
        return decode_shuffle(parser, instruction, code);
    }
    if (strcmp(name, "vote.ballot") == 0) {
        instruction->action = PTX_BALLOT;
        parse_operands(parser, instruction);
        return instruction->input_count == 2 && !instruction->guarded;
    }
    if (strcmp(name, "bar") == 0 || strcmp(name, "barrier") == 0) {
        instruction->action = PTX_BARRIER;
        parser->kernel->has_barrier = true;
        return ptx_accept(parser, "0") && ptx_is(parser->token, ";");
    }
    if (strcmp(name, "bar.warp") == 0) {
        instruction->action = PTX_WARP_BARRIER;
        return parse_inputs(parser, instruction) == 1 && !instruction->guarded;
    }
    if (strcmp(name, "bra") == 0) {
        instruction->action = PTX_BRANCH;
        instruction->target = ptx_label(parser, ptx_next(parser));
    } else if (strcmp(name, "ret") == 0 || strcmp(name, "exit") == 0) {
        instruction->action = PTX_EXIT;
    } else if (strcmp(name, "trap") == 0) {
        instruction->action = PTX_TRAP;
    } else {
        return decode_compute(parser, instruction, code);
    }
    return true;
}

ptx_instruction ptx_decode(ptx_parser *parser, ptx_token first)
{
    ptx_instruction instruction = {.rounding = FE_TONEAREST, .line = parser->line};
    ptx_token word = first;
    if (ptx_is(first, "@")) {
        instruction.guarded = true;
        instruction.guard_negated = ptx_accept(parser, "!");
        instruction.guard = parse_operand(parser);
        word = ptx_next(parser);
    }
    opcode code = split_opcode(&instruction, word);
    if (!decode_action(parser, &instruction, &code)) {
        ptx_fail_unknown(parser, "instruction", word);
    }
    ptx_expect(parser, ";");
    return instruction;
}
