/* The state of the PTX parser, its tokens and its names. After the first error the present token is
 * always the end of the text, so callers need check only in their loops. */
#ifndef GX_CUDA_DOUBLE_PTX_PARSER_H
#define GX_CUDA_DOUBLE_PTX_PARSER_H

#include "program.h"

/* A word such as `ld.global.f32`, `%r1` or `42`, or one punctuation mark. Empty at the end. */
typedef struct ptx_token {
    const char *text;
    int length;
} ptx_token;

typedef enum ptx_symbol_kind {
    PTX_REGISTER, /* the value is its slot */
    PTX_VARIABLE, /* the value is its address */
    PTX_LABEL     /* the value is the index of an instruction, or PTX_UNPLACED */
} ptx_symbol_kind;

#define PTX_UNPLACED UINT64_MAX

typedef struct ptx_symbol {
    ptx_symbol_kind kind;
    ptx_token name;
    uint64_t value;
    uint64_t count; /* above 0 for a run of registers, such as %r<9> */
} ptx_symbol;

typedef struct ptx_parser {
    ptx_token token;
    const char *rest;
    int line;
    bool failed;
    ptx_message *message;
    ptx_symbol *symbols; /* the innermost last */
    size_t symbol_count;
    ptx_module *module;
    ptx_kernel *kernel;  /* being parsed, or null */
    size_t shared_bytes; /* declared outside kernels */
} ptx_parser;

__attribute__((format(printf, 2, 3))) void ptx_fail(ptx_parser *parser, const char *format, ...);
void ptx_fail_unknown(ptx_parser *parser, const char *what, ptx_token token);

/* Returns the present token and moves past it. */
ptx_token ptx_next(ptx_parser *parser);
bool ptx_is(ptx_token token, const char *text);
bool ptx_accept(ptx_parser *parser, const char *text);
void ptx_expect(ptx_parser *parser, const char *text);

/* An integer, or the bits of a float written as 0f... or 0d.... */
uint64_t ptx_number(ptx_parser *parser);
bool ptx_at_number(const ptx_parser *parser);

/* The type that a name such as ".u32" stands for; its kind is 0 if there is none. */
ptx_type ptx_type_named(ptx_token name);

/* As above for ".shared" and so on, or PTX_SPACE_COUNT. */
ptx_space ptx_space_named(ptx_token name);

void ptx_declare(ptx_parser *parser, ptx_symbol symbol);

/* Finds a register or a variable. A register from a run gets its own slot as the value. */
bool ptx_lookup(const ptx_parser *parser, ptx_token name, ptx_symbol *found);

/* The index in `symbols` of a label, which is declared if it is new. */
uint32_t ptx_label(ptx_parser *parser, ptx_token name);

/* Decodes the rest of an instruction that began with `first`. A branch's target is left as an index
 * in `symbols`. */
ptx_instruction ptx_decode(ptx_parser *parser, ptx_token first);

#endif
