/* Parses the structure of a PTX module: directives, variables and kernels. */
#include "parser.h"

#include <stdlib.h>
#include <string.h>

typedef struct variable {
    ptx_token name;
    size_t alignment;
    size_t element_bytes;
    size_t bytes; /* 0 for an array without a size */
} variable;

static void declare_built_in_names(ptx_parser *parser)
{
    static const char *const registers[PTX_FIRST_FREE_SLOT] = {
        "%tid.x",   "%tid.y",   "%tid.z",    "%ntid.x",   "%ntid.y",   "%ntid.z", "%ctaid.x",
        "%ctaid.y", "%ctaid.z", "%nctaid.x", "%nctaid.y", "%nctaid.z", "%laneid", "_",
    };
    for (size_t slot = 0; slot < COUNT_OF(registers); slot++) {
        ptx_token name = {registers[slot], (int)strlen(registers[slot])};
        ptx_declare(parser, (ptx_symbol){.kind = PTX_REGISTER, .name = name, .value = slot});
    }
    ptx_token warp_size = {"WARP_SZ", sizeof "WARP_SZ" - 1};
    ptx_declare(parser, (ptx_symbol){.kind = PTX_VARIABLE, .name = warp_size, .value = PTX_LANES});
}

static ptx_type parse_type(ptx_parser *parser)
{
    ptx_token name = ptx_next(parser);
    ptx_type type = ptx_type_named(name);
    if (!type.kind) {
        ptx_fail_unknown(parser, "type", name);
    }
    return type;
}

static variable parse_variable(ptx_parser *parser)
{
    variable declared = {.alignment = ptx_accept(parser, ".align") ? ptx_number(parser) : 0};
    declared.bytes = declared.element_bytes = parse_type(parser).bits / 8;
    if (declared.alignment == 0) {
        declared.alignment = declared.bytes ? declared.bytes : 1;
    }
    /* A pointer parameter may describe what it points to. */
    if (ptx_accept(parser, ".ptr")) {
        ptx_accept(parser, ".global");
        if (ptx_accept(parser, ".align")) {
            ptx_number(parser);
        }
    }
    declared.name = ptx_next(parser);
    while (ptx_accept(parser, "[")) {
        declared.bytes *= ptx_is(parser->token, "]") ? 0 : ptx_number(parser);
        ptx_expect(parser, "]");
    }
    return declared;
}

/* Puts the variable at the end of a space that has `*space_bytes` so far, and returns its offset.
 */
static size_t place(const variable *declared, size_t *space_bytes)
{
    size_t alignment = declared->alignment;
    size_t offset = (*space_bytes + alignment - 1) / alignment * alignment;
    *space_bytes = offset + declared->bytes;
    return offset;
}

static void declare_variable(ptx_parser *parser, const variable *declared, uint64_t address)
{
    ptx_declare(parser,
                (ptx_symbol){.kind = PTX_VARIABLE, .name = declared->name, .value = address});
}

static void parse_stored_variable(ptx_parser *parser, size_t *space_bytes)
{
    variable declared = parse_variable(parser);
    declare_variable(parser, &declared,
                     declared.bytes ? place(&declared, space_bytes) : PTX_DYNAMIC_SHARED_START);
    ptx_expect(parser, ";");
}

static void parse_constant_data(ptx_parser *parser, ptx_space space)
{
    ptx_module *module = parser->module;
    variable declared = parse_variable(parser);
    size_t old_bytes = module->constant_bytes;
    size_t offset = place(&declared, &module->constant_bytes);
    unsigned char *data = dbl_allocate(module->constant_bytes, 1);
    if (module->constant_data) {
        memcpy(data, module->constant_data, old_bytes);
    }
    free(module->constant_data);
    module->constant_data = data;
    /* A .global variable is known by its generic address, which leads to the constant space. */
    uint64_t window = space == PTX_GLOBAL ? (uint64_t)PTX_CONSTANT << PTX_SPACE_SHIFT : 0;
    declare_variable(parser, &declared, window + offset);
    if (ptx_accept(parser, "=")) {
        bool braced = ptx_accept(parser, "{");
        while (offset < module->constant_bytes) {
            uint64_t value = ptx_number(parser);
            memcpy(data + offset, &value, declared.element_bytes);
            offset += declared.element_bytes;
            if (!ptx_accept(parser, ",")) {
                break;
            }
        }
        if (braced) {
            ptx_expect(parser, "}");
        }
    }
    ptx_expect(parser, ";");
}

static void parse_registers(ptx_parser *parser)
{
    parse_type(parser);
    do {
        ptx_symbol symbol = {PTX_REGISTER, ptx_next(parser), parser->kernel->slot_count, 0};
        if (ptx_accept(parser, "<")) {
            symbol.count = ptx_number(parser);
            ptx_expect(parser, ">");
        }
        parser->kernel->slot_count += symbol.count ? (uint32_t)symbol.count : 1;
        ptx_declare(parser, symbol);
    } while (ptx_accept(parser, ","));
    ptx_expect(parser, ";");
}

static void add_instruction(ptx_kernel *kernel, ptx_instruction instruction)
{
    kernel->instructions =
        dbl_grow(kernel->instructions, kernel->instruction_count, sizeof instruction);
    kernel->instructions[kernel->instruction_count++] = instruction;
}

static void parse_statement(ptx_parser *parser, ptx_token first)
{
    ptx_kernel *kernel = parser->kernel;
    if (ptx_is(first, ".reg")) {
        parse_registers(parser);
    } else if (ptx_is(first, ".local")) {
        parse_stored_variable(parser, &kernel->local_bytes);
    } else if (ptx_is(first, ".shared")) {
        parse_stored_variable(parser, &kernel->signature.shared_bytes);
    } else if (ptx_is(first, ".pragma")) {
        while (parser->token.length && !ptx_is(ptx_next(parser), ";")) {
        }
    } else if (ptx_accept(parser, ":")) {
        uint32_t label = ptx_label(parser, first);
        if (parser->symbols[label].value != PTX_UNPLACED) {
            ptx_fail(parser, "the label '%.*s' is defined twice", first.length, first.text);
        }
        parser->symbols[label].value = kernel->instruction_count;
    } else {
        add_instruction(kernel, ptx_decode(parser, first));
    }
}

static void parse_body(ptx_parser *parser)
{
    ptx_expect(parser, "{");
    for (int depth = 1; depth > 0 && !parser->failed;) {
        ptx_token first = ptx_next(parser);
        if (first.length == 0) {
            ptx_fail(parser, "the text ends inside the kernel");
        } else if (ptx_is(first, "{")) {
            depth++;
        } else if (ptx_is(first, "}")) {
            depth--;
        } else {
            parse_statement(parser, first);
        }
    }
    add_instruction(parser->kernel, (ptx_instruction){.action = PTX_EXIT});
}

static void resolve_branches(ptx_parser *parser)
{
    for (size_t i = 0; i < parser->kernel->instruction_count; i++) {
        ptx_instruction *instruction = &parser->kernel->instructions[i];
        if (instruction->action == PTX_BRANCH) {
            const ptx_symbol *label = &parser->symbols[instruction->target];
            if (label->value == PTX_UNPLACED) {
                ptx_fail_unknown(parser, "label", label->name);
            }
            instruction->target = (uint32_t)label->value;
        }
    }
}

static void parse_signature(ptx_parser *parser, ptx_signature *signature)
{
    ptx_expect(parser, "(");
    while (ptx_accept(parser, ".param")) {
        variable declared = parse_variable(parser);
        size_t offset = place(&declared, &signature->parameter_bytes);
        declare_variable(parser, &declared, offset);
        signature->parameters =
            dbl_grow(signature->parameters, signature->parameter_count, sizeof(ptx_parameter));
        signature->parameters[signature->parameter_count++] =
            (ptx_parameter){offset, declared.bytes};
        ptx_accept(parser, ",");
    }
    ptx_expect(parser, ")");
    if (ptx_accept(parser, ".maxntid")) {
        signature->max_threads = 1;
        do {
            signature->max_threads *= ptx_number(parser);
        } while (ptx_accept(parser, ","));
    }
    if (ptx_accept(parser, ".minnctapersm")) {
        ptx_number(parser);
    }
}

static void parse_kernel(ptx_parser *parser)
{
    ptx_module *module = parser->module;
    module->kernels = dbl_grow(module->kernels, module->kernel_count, sizeof(ptx_kernel));
    ptx_kernel *kernel = &module->kernels[module->kernel_count++];
    *kernel = (ptx_kernel){.module = module, .slot_count = PTX_FIRST_FREE_SLOT};
    ptx_token name = ptx_next(parser);
    kernel->signature.name = dbl_allocate((size_t)name.length + 1, 1);
    memcpy(kernel->signature.name, name.text, (size_t)name.length);
    kernel->signature.shared_bytes = parser->shared_bytes;

    size_t outer_symbols = parser->symbol_count;
    parser->kernel = kernel;
    parse_signature(parser, &kernel->signature);
    parse_body(parser);
    resolve_branches(parser);
    parser->kernel = NULL;
    parser->symbol_count = outer_symbols;
}

static void parse_directive(ptx_parser *parser)
{
    ptx_token word = ptx_next(parser);
    ptx_space space = ptx_space_named(word);
    if (ptx_is(word, ".version") || ptx_is(word, ".address_size")) {
        ptx_next(parser);
    } else if (ptx_is(word, ".target") && strncmp(parser->token.text, "sm_", 3) == 0) {
        parser->module->architecture = (int)strtol(ptx_next(parser).text + 3, NULL, 10);
    } else if (ptx_is(word, ".entry")) {
        parse_kernel(parser);
    } else if (space == PTX_SHARED) {
        parse_stored_variable(parser, &parser->shared_bytes);
    } else if (space == PTX_GLOBAL || space == PTX_CONSTANT) {
        parse_constant_data(parser, space);
    } else if (ptx_is(word, ".func")) {
        ptx_fail(parser, "the interpreter does not call functions, and one was not inlined");
    } else if (!ptx_is(word, ".visible") && !ptx_is(word, ".extern") && !ptx_is(word, ".weak")) {
        ptx_fail_unknown(parser, "directive", word);
    }
}

ptx_module *ptx_parse(const char *text, ptx_message *message)
{
    ptx_parser parser = {.rest = text, .line = 1, .message = message};
    parser.module = dbl_allocate(1, sizeof *parser.module);
    declare_built_in_names(&parser);
    ptx_next(&parser);
    while (parser.token.length) {
        parse_directive(&parser);
    }
    if (parser.module->architecture == 0) {
        ptx_fail(&parser, "there is no .target");
    }
    free(parser.symbols);
    if (parser.failed) {
        ptx_module_free(parser.module);
        return NULL;
    }
    return parser.module;
}

void ptx_module_free(ptx_module *module)
{
    for (size_t i = 0; i < module->kernel_count; i++) {
        ptx_kernel *kernel = &module->kernels[i];
        free(kernel->signature.name);
        free(kernel->signature.parameters);
        free(kernel->instructions);
        free(kernel->constants);
    }
    free(module->kernels);
    free(module->constant_data);
    free(module);
}

int ptx_architecture(const ptx_module *module)
{
    return module->architecture;
}

size_t ptx_kernel_count(const ptx_module *module)
{
    return module->kernel_count;
}

const ptx_kernel *ptx_kernel_at(const ptx_module *module, size_t index)
{
    return &module->kernels[index];
}

const ptx_signature *ptx_kernel_signature(const ptx_kernel *kernel)
{
    return &kernel->signature;
}
