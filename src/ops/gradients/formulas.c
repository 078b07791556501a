/* The gradient of every elementwise op: its formula, differentiated term by term. */
#include "ops/gradients.h"

#include <string.h>

/* Of y = f(a, b, c), given y's gradient g. Where it will do, a rule reads y and not a, since y is
 * kept for the next op in any case. */
#define OF "g, y, a, b, c: "

#define TANH_GELU_CURVE "tanh(a * (0.7978845608028654 + 0.035677408136300125 * a * a))"

static const char *const derivatives[GX_TERM_KIND_COUNT][3] = {
    [GX_TERM_CAST] = {OF "g"},
    [GX_TERM_NEG] = {OF "-g"},
    [GX_TERM_RELU] = {OF "where(0 < y, g, 0)"},
    [GX_TERM_SQRT] = {OF "g / (y + y)"},
    [GX_TERM_EXP] = {OF "g * y"},
    [GX_TERM_LOG] = {OF "g / a"},
    [GX_TERM_ERF] = {OF "g * 1.1283791670955126 * exp(-(a * a))"},
    [GX_TERM_TANH] = {OF "g * (1 - y * y)"},
    [GX_TERM_SIGMOID] = {OF "g * y * (1 - y)"},
    [GX_TERM_GELU] = {OF "g * (0.5 + 0.5 * erf(a * 0.7071067811865476)"
                         " + a * 0.3989422804014327 * exp(-(0.5 * a * a)))"},
    [GX_TERM_GELU_TANH] = {OF "g * 0.5 * (1 + " TANH_GELU_CURVE ") * (1 + a * (1 - " TANH_GELU_CURVE
                              ") * (0.7978845608028654 + 0.10703222440890037 * a * a))"},
    [GX_TERM_SILU] = {OF "g * sigmoid(a) * (1 + a * (1 - sigmoid(a)))"},
    [GX_TERM_ADD] = {OF "g", OF "g"},
    [GX_TERM_SUB] = {OF "g", OF "-g"},
    [GX_TERM_MUL] = {OF "g * b", OF "g * a"},
    [GX_TERM_DIV] = {OF "g / b", OF "-(g * y / b)"},
    [GX_TERM_MOD] = {OF "g", OF "g * (y - a) / b"},
    [GX_TERM_FMOD] = {OF "g", OF "g * (y - a) / b"},
    [GX_TERM_POW] = {OF "where(b == 0, 0, g * b * pow(a, b - 1))",
                     OF "where(y == 0, 0, g * y * log(a))"},
    [GX_TERM_MAX] = {OF "where(a == b, 0.5 * g, where(b < a, g, 0))",
                     OF "where(a == b, 0.5 * g, where(a < b, g, 0))"},
    [GX_TERM_MIN] = {OF "where(a == b, 0.5 * g, where(a < b, g, 0))",
                     OF "where(a == b, 0.5 * g, where(b < a, g, 0))"},
    [GX_TERM_WHERE] = {NULL, OF "where(a, g, 0)", OF "where(a, 0, g)"},
};

/* As in PyTorch, a tie with a fixed bound gives the whole gradient, and a tie between two operands
 * half to each. */
static const char *choose_derivative(const gx_terms *terms, const gx_term *term, uint32_t argument)
{
    const gx_term *right = &terms->items[term->arguments[1]];
    bool has_number = argument == 0 && right->kind == GX_TERM_NUMBER;
    if (has_number && term->kind == GX_TERM_POW && (right->number == 2 || right->number == 3)) {
        return right->number == 2 ? OF "g * 2 * a" : OF "g * 3 * a * a";
    }
    if (has_number && (term->kind == GX_TERM_MAX || term->kind == GX_TERM_MIN)) {
        return term->kind == GX_TERM_MAX ? OF "where(b <= a, g, 0)" : OF "where(a <= b, g, 0)";
    }
    return derivatives[term->kind][argument];
}

enum {
    NO_TERM = UINT8_MAX
};

typedef struct {
    gx_terms terms;
    uint32_t forward_count;
    bool depends[GX_FORMULA_MOST_TERMS];      /* on the operand in hand, through floats */
    uint8_t gradients[GX_FORMULA_MOST_TERMS]; /* of each forward term */
} differentiation;

/* Copies the forward terms, with constants written in. */
static void copy_forward(const gx_backward *call, uint32_t operand, differentiation *state)
{
    const gx_formula *formula = call->params;
    state->forward_count = formula->count;
    state->terms = (gx_terms){.count = (uint8_t)formula->count};
    memset(state->gradients, NO_TERM, sizeof state->gradients);
    for (uint32_t id = 0; id < formula->count; id++) {
        gx_term term = formula->terms[id];
        bool is_operand = term.kind == GX_TERM_OPERAND;
        state->depends[id] = is_operand && term.operand == operand;
        for (uint32_t i = 0; gx_dtype_is_float(term.dtype) && i < gx_term_arity(term.kind); i++) {
            state->depends[id] |= state->depends[term.arguments[i]];
        }
        if (is_operand &&
            gx_constant_scalar(call->tape->graph, call->x[term.operand].value, &term.number)) {
            term.kind = GX_TERM_NUMBER;
        }
        state->terms.items[id] = term;
    }
}

static void pass_back(differentiation *state, uint8_t id, uint8_t result)
{
    gx_terms *terms = &state->terms;
    gx_term term = terms->items[id];
    uint8_t of[] = {state->gradients[id], result, term.arguments[0], term.arguments[1],
                    term.arguments[2]};
    if (term.kind == GX_TERM_POW) {
        of[3] = gx_terms_cast(terms, of[3], term.dtype);
    }
    for (uint32_t i = 0; i < gx_term_arity(term.kind); i++) {
        uint8_t argument = term.arguments[i];
        if (!state->depends[argument]) {
            continue;
        }
        uint8_t part = gx_terms_write(terms, choose_derivative(terms, &term, i), of, term.dtype);
        part = gx_terms_cast(terms, part, terms->items[argument].dtype);
        uint8_t *sum = &state->gradients[argument];
        *sum = *sum == NO_TERM ? part : gx_terms_binary(terms, GX_TERM_ADD, *sum, part);
    }
}

/* The gradient for each element of the result, before any broadcasting is summed away. */
static uint8_t differentiate(const gx_backward *call, uint32_t operand, differentiation *state)
{
    copy_forward(call, operand, state);
    gx_terms *terms = &state->terms;
    uint8_t last = (uint8_t)(state->forward_count - 1);
    uint8_t y = gx_terms_operand(terms, call->y.type.dtype, call->count);
    state->gradients[last] = gx_terms_operand(terms, call->y.type.dtype, call->count + 1);
    uint8_t found = NO_TERM;
    for (uint8_t id = last + 1; id-- > 0 && !terms->is_overfull;) {
        if (!state->depends[id] || state->gradients[id] == NO_TERM) {
            continue;
        }
        if (terms->items[id].kind == GX_TERM_OPERAND) {
            found = state->gradients[id];
        } else {
            pass_back(state, id, id == last ? y : id);
        }
    }
    return found;
}

static void give_gradient(gx_backward *call, uint32_t operand)
{
    differentiation state;
    uint8_t result = differentiate(call, operand, &state);
    if (result == NO_TERM && !state.terms.is_overfull) {
        return;
    }
    uint8_t kept[GX_FORMULA_MOST_TERMS];
    gx_expression expression = {state.terms};
    if (!state.terms.is_overfull) {
        expression.operand_count = gx_terms_trim(&expression.terms, result, kept);
    }
    if (state.terms.is_overfull || expression.operand_count > GX_FORMULA_MOST_OPERANDS) {
        call->tape->status = GX_INVALID;
        return;
    }
    for (uint32_t i = 0; i < expression.operand_count; i++) {
        expression.operands[i] = kept[i] < call->count    ? call->x[kept[i]]
                                 : kept[i] == call->count ? call->y
                                                          : call->dy;
    }
    const gx_tensor_type *own = &call->x[operand].type;
    gx_view spread =
        gx_tape_expression(call->tape, &expression, gx_retyped(call->y.type, own->dtype));
    call->dx[operand] = gx_tape_sum_to(call->tape, spread, own);
}

void gx_formula_gradient(gx_backward *call)
{
    for (uint32_t operand = 0; operand < call->count && call->tape->status == GX_OK; operand++) {
        if (call->wanted[operand]) {
            give_gradient(call, operand);
        }
    }
}
