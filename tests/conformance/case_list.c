/* Running each row of the tables in several ways. All the combinations would take too long, so the
 * rows take turns with the types and the epilogues. */
#include "conformance/case_list.h"

#include "conformance/formula_text.h"

static const struct {
    const char *activation;
    bool adds_residual;
} epilogues[] = {
    {"relu"},
    {"relu", true},
    {NULL, true},
    {"gelu"},
    {"silu"},
    {"-0.25 max 0.5 min"},
    {"dup 0.25 mul 0.5 add 0 max 1 min mul 0.125 sub", true},
    {"gelu_tanh"},
    {"sigmoid"},
    {"0 max 6 min", true},
    {"tanh"},
};

enum {
    EPILOGUE_COUNT = GX_COUNT_OF(epilogues),
    QUICK_EPILOGUE_COUNT = 7 /* the first, since a GPU compiles a kernel for each */
};

static gx_status append(case_list *list, kernel_case added)
{
    GX_PUSH(list->arena, list->cases, added);
    return GX_OK;
}

void case_list_add(case_list *list, kernel_case added)
{
    ck_assert_int_eq(append(list, added), GX_OK);
}

static void add_with_epilogue(case_list *list, kernel_case row, size_t number)
{
    number %= list->thorough ? EPILOGUE_COUNT : QUICK_EPILOGUE_COUNT;
    row.activation = epilogues[number].activation;
    row.adds_residual = epilogues[number].adds_residual;
    case_list_add(list, row);
}

/* A fused activation need not keep a NaN, since the libraries' do not. */
static bool takes_epilogue(const kernel_case *row)
{
    return gx_dtype_is_float(row->dtype) && row->values != SPECIAL;
}

static void add_product(case_list *list, kernel_case row, size_t turn, bool first)
{
    bool in_depth = row.dtype == GX_F32 && (list->thorough || first);
    for (int fixed = 0; fixed < 2; fixed++) {
        row.fixed_weight = fixed;
        bool its_turn = turn % 2 == (size_t)fixed;
        if (its_turn || (in_depth && (first || !takes_epilogue(&row)))) {
            case_list_add(list, row);
        }
        if (!takes_epilogue(&row)) {
            continue;
        }
        if (first && list->thorough) {
            for (size_t i = 0; i < EPILOGUE_COUNT; i++) {
                add_with_epilogue(list, row, i);
            }
        } else if (in_depth && first) {
            for (size_t i = (size_t)fixed; i < QUICK_EPILOGUE_COUNT; i += 2) {
                add_with_epilogue(list, row, i);
            }
        } else if (!its_turn) {
            add_with_epilogue(list, row, list->thorough ? turn : 1);
        }
    }
}

static void add_layouts(case_list *list, kernel_case row, size_t turn, bool first)
{
    unsigned traits = kernel_named(row.op)->traits;
    bool has_two =
        traits & HAS_LAYOUTS && case_parse(list->arena, &row).request.inputs[0].rank == 4;
    for (size_t layout = 0; layout < (has_two ? 2 : 1); layout++) {
        row.channels_last = layout;
        if (traits & IS_PRODUCT) {
            add_product(list, row, turn + layout, first);
        } else {
            case_list_add(list, row);
        }
    }
}

/* The types that a row makes sense in. Only f32 can tell numbers near 1000 apart. */
static unsigned types_for(gx_arena *arena, const kernel_case *row)
{
    const kernel_facts *kernel = kernel_named(row->op);
    unsigned dtypes = kernel->dtypes;
    gx_kernel_request request = case_parse(arena, row).request;
    if (kernel == kernel_named("formula")) {
        const gx_formula *formula = request.params;
        for (uint32_t i = 0; i < formula->count; i++) {
            const gx_term *term = &formula->terms[i];
            dtypes &= all_terms[term->kind].word ? all_terms[term->kind].dtypes : ALL_TYPES;
        }
    } else if (request.output.dtype == GX_F32 &&
               case_parse(arena, &(kernel_case){row->op, row->shapes, .dtype = GX_I32})
                       .request.output.dtype == GX_F32) {
        dtypes &= FLOATS; /* only floats are widened to f32 */
    }
    if (row->values == LARGE_MEAN) {
        return 1 << GX_F32;
    }
    return row->values == MASKED || row->values == SPECIAL ? dtypes & FLOATS : dtypes;
}

static unsigned first_type(unsigned dtypes)
{
    return dtypes & -dtypes;
}

/* The first of the types, and one of the others. */
static unsigned types_in_turn(unsigned dtypes, size_t turn)
{
    unsigned others = dtypes ^ first_type(dtypes);
    for (size_t i = others ? turn % (size_t)__builtin_popcount(others) : 0; i > 0; i--) {
        others ^= first_type(others);
    }
    return first_type(dtypes) | first_type(others);
}

static void add_table(case_list *list, const kernel_facts *kernel, const case_table *table,
                      bool small)
{
    size_t turn = 0;
    for (size_t i = 0; i < table->count; i++) {
        kernel_case row = table->rows[i];
        if (kernel_named(row.op) != kernel) {
            continue;
        }
        bool first = small && list->cases.count == 0;
        unsigned dtypes = types_for(list->arena, &row);
        if (!first && !(small && list->thorough)) {
            /* A GPU compiles a formula anew for each type and each way to broadcast. */
            bool costly = small && kernel == kernel_named("formula");
            dtypes = costly ? first_type(dtypes) : types_in_turn(dtypes, turn);
        }
        for (row.dtype = 0; row.dtype < GX_DTYPE_COUNT; row.dtype++) {
            if (dtypes >> row.dtype & 1) {
                add_layouts(list, row, turn + row.dtype, first);
            }
        }
        turn++;
    }
}

case_list case_list_of(gx_arena *arena, const kernel_facts *kernel, bool thorough)
{
    case_list list = {arena, thorough};
    add_table(&list, kernel, &small_cases, true);
    add_table(&list, kernel, &small_training_cases, true);
    if (kernel == kernel_named("formula")) {
        case_list_add_formulas(&list);
    }
    if (thorough) {
        add_table(&list, kernel, &large_cases, false);
        add_table(&list, kernel, &large_training_cases, false);
    }
    return list;
}
