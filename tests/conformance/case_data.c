/* From a kernel case to its request and its data. */
#include "base/random.h"
#include "conformance/formula_text.h"
#include "conformance/kernel_case.h"
#include "ops/reference/elements.h"

#include <stdlib.h>
#include <string.h>

/* Reads "i64[2 3]" and the spaces after it. */
static gx_tensor_type parse_type(gx_arena *arena, const char **text, gx_dtype dtype, bool *counts)
{
    const char *at = strchr(*text, '[');
    ck_assert_msg(at, "no shape at '%s'", *text);
    const char *prefix = gx_arena_format(arena, "%.*s", (int)(at - *text), *text);
    *counts = strcmp(prefix, "count") == 0;
    gx_tensor_type type = {.dtype = *counts ? GX_I32 : dtype};
    if (*prefix && !*counts) {
        assert_ok(gx_dtype_parse(prefix, &type.dtype, &test_error));
    }
    for (at++; *at != ']' && type.rank < GX_MAX_RANK; type.rank++) {
        char *end;
        type.dims[type.rank] = strtoll(at, &end, 10);
        at = end;
    }
    *text = at + 1 + strspn(at + 1, " ");
    return type;
}

static const char *name_case(gx_arena *arena, const kernel_case *source, const char *kernel)
{
    static const char *const values[] = {
        [ORDINARY] = "",        [NEGATIVE] = " negative",     [WIDE] = " wide",
        [LARGE] = " large",     [LARGE_MEAN] = " large_mean", [MASKED] = " masked",
        [SPECIAL] = " special", [EDGES] = " edges",           [REPEATED] = " repeated",
        [TIED] = " tied",
    };
    const char *formula = strcmp(kernel, source->op) == 0 ? source->activation : source->op;
    return gx_arena_format(
        arena, "%s %s %s%s%s%s%s%s%s", kernel, gx_dtype_name(source->dtype), source->shapes,
        values[source->values], source->channels_last ? " channels_last" : "",
        source->fixed_weight ? " fixed_weight" : "", source->adds_residual ? " residual" : "",
        source->in_place ? " in_place" : "",
        formula ? gx_arena_format(arena, " { %s }", formula) : "");
}

loaded_case case_parse(gx_arena *arena, const kernel_case *source)
{
    const char *kernel = kernel_named(source->op)->name;
    loaded_case loaded = {source, name_case(arena, source, kernel)};
    gx_tensor_type *types = gx_arena_array(arena, CASE_MAX_INPUTS, sizeof *types);
    ck_assert(types && loaded.name);
    const char *text = source->shapes;
    uint32_t count = 0;
    for (; *text != '-' && count + 1 < CASE_MAX_INPUTS; count++) {
        types[count] = parse_type(arena, &text, source->dtype, &loaded.counts[count]);
    }
    text += strspn(text, "-> ");
    types[count] = parse_type(arena, &text, source->dtype, &loaded.counts[count]);
    gx_kernel_request *request = &loaded.request;
    *request = (gx_kernel_request){kernel, source->params, types, count, types[count]};
    request->epilogue.adds_residual = source->adds_residual;
    request->channels_last = source->channels_last;
    request->fixed_weight = source->fixed_weight;
    if (source->activation) {
        request->epilogue.activation = formula_parse(arena, source->activation, &types[count], 1);
    }
    if (strcmp(kernel, source->op) != 0) {
        const gx_formula *formula = formula_parse(arena, source->op, types, count);
        request->params = formula;
        request->output.dtype = formula->terms[formula->count - 1].dtype;
    }
    return loaded;
}

static float draw_float(gx_random *random, case_values values, int64_t index)
{
    float value = gx_random_signed(random);
    switch (values) {
    case NEGATIVE:
        return value - 2;
    case WIDE:
        return value * 12;
    case LARGE:
        return value * 1000;
    case LARGE_MEAN:
        return value + 1000;
    case TIED:
        return rintf(value * 2);
    case MASKED:
        return index % 3 == 0 ? -INFINITY : value;
    default:
        return value;
    }
}

static int64_t draw_whole(gx_random *random, case_values values, gx_dtype dtype)
{
    if (dtype == GX_BOOL) {
        return gx_random_below(random, 2);
    }
    if (values == WIDE || values == LARGE) {
        return gx_whole_wrap(dtype, gx_random_next(random)) / (values == WIDE ? 256 : 1);
    }
    return (int64_t)gx_random_below(random, 19) - 9;
}

static void fill_numbers(void *data, const gx_tensor_type *type, case_values values,
                         gx_random *random)
{
    static const float specials[] = {NAN, INFINITY, -INFINITY, 0, -0.0F, NAN};
    int64_t count = gx_tensor_elements(type);
    if (!gx_dtype_is_float(type->dtype)) {
        for (int64_t i = 0; i < count; i++) {
            gx_whole_store(type->dtype, data, i, (uint64_t)draw_whole(random, values, type->dtype));
        }
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        gx_element_store(type->dtype, data, i, draw_float(random, values, i));
    }
    /* Far apart, so that most rows and windows meet one or none. */
    int64_t last = GX_COUNT_OF(specials) - 1;
    for (int64_t i = 0; values == SPECIAL && i <= last; i++) {
        gx_element_store(type->dtype, data, (count - 1) * i / last, specials[i]);
    }
}

/* Each round through the list starts `shift` further on. */
static void fill_edges(void *data, const gx_tensor_type *type, int64_t shift)
{
    /* 6e-8 is subnormal in f16, and 70000 overflows it. */
    static const float floats[CASE_EDGE_COUNT] = {
        NAN,  INFINITY, -INFINITY, 0,   -0.0F, 1,     -1,    0.5F,    -0.5F, 2,       -2,    3,
        2.5F, -7.25F,   80,        100, -100,  6e-8F, 70000, 0x1p31F, -3e9F, 0x1p63F, -1e30F};
    int64_t most = type->dtype == GX_I32 ? INT32_MAX : INT64_MAX;
    /* The last four are too long for an f32, an i32 or a double. */
    const int64_t wholes[CASE_EDGE_COUNT] = {0,
                                             1,
                                             -1,
                                             2,
                                             -2,
                                             3,
                                             -3,
                                             7,
                                             -7,
                                             31,
                                             32,
                                             63,
                                             64,
                                             -100,
                                             46341,
                                             most,
                                             most - 1,
                                             -most,
                                             -most - 1,
                                             0x1000001,
                                             0x80000005,
                                             0x100000000,
                                             0x20000000000001};
    for (int64_t i = 0; i < gx_tensor_elements(type); i++) {
        int64_t edge = (i + i / CASE_EDGE_COUNT * shift) % CASE_EDGE_COUNT;
        if (gx_dtype_is_float(type->dtype)) {
            gx_element_store(type->dtype, data, i, floats[edge]);
        } else {
            gx_whole_store(type->dtype, data, i,
                           (uint64_t)(type->dtype == GX_BOOL ? edge % 2 : wholes[edge]));
        }
    }
}

static void fill_bits(uint8_t *data, const gx_tensor_type *type, gx_random *random)
{
    for (int64_t i = 0, bytes = gx_tensor_bytes(type); i < bytes; i++) {
        data[i] = (uint8_t)gx_random_below(random, type->dtype == GX_BOOL ? 2 : 256);
    }
}

static bool is_scatter(const gx_kernel_request *request)
{
    return strcmp(request->op, "scatter_add") == 0;
}

/* The axis of input 0, or of a scatter's output, that element `i` of input 1 points along, or -1 if
 * it is no index. */
static int indexed_axis(const gx_kernel_request *request, int64_t i)
{
    const gx_tensor_type *indices = &request->inputs[1];
    if (strcmp(request->op, "gather") == 0 || strcmp(request->op, "gather_elements") == 0) {
        return ((const gx_axis_params *)request->params)->axis;
    }
    if (strcmp(request->op, "gather_nd") == 0) {
        return ((const gx_gather_nd_params *)request->params)->batch_rank +
               (int)(i % indices->dims[indices->rank - 1]);
    }
    return strcmp(request->op, "softmax_cross_entropy_loss") == 0 || is_scatter(request) ? 1 : -1;
}

/* Half of a gather's count from the end, which labels never do. */
static void fill_indices(void *data, const gx_kernel_request *request, gx_random *random)
{
    bool may_be_negative = kernel_named(request->op)->traits & MOVES_BITS || is_scatter(request);
    const gx_tensor_type *indexed = is_scatter(request) ? &request->output : &request->inputs[0];
    for (int64_t i = 0; i < gx_tensor_elements(&request->inputs[1]); i++) {
        int64_t size = indexed->dims[indexed_axis(request, i)];
        int64_t index = gx_random_below(random, (uint32_t)size);
        index -= may_be_negative && i % 2 ? size : 0;
        gx_whole_store(request->inputs[1].dtype, data, i, (uint64_t)index);
    }
}

static uint32_t input_with_values(const gx_kernel_request *request)
{
    return strcmp(request->op, "max_pool_gradient") == 0 ||
           strcmp(request->op, "channel_sums") == 0;
}

/* The means of channel_sums lie among the values of x. */
static bool takes_values(const gx_kernel_request *request, uint32_t input, case_values values)
{
    bool is_mean = input == 2 && strcmp(request->op, "channel_sums") == 0;
    return values == TIED || input == input_with_values(request) ||
           (is_mean && values == LARGE_MEAN);
}

static void fill_input(const loaded_case *loaded, uint32_t input, gx_random *random)
{
    const gx_kernel_request *request = &loaded->request;
    const gx_tensor_type *type = &request->inputs[input];
    case_values values = loaded->source->values;
    void *data = loaded->inputs[input];
    if (loaded->counts[input]) {
        for (int64_t i = 0; i < gx_tensor_elements(type); i++) {
            gx_whole_store(type->dtype, data, i, (uint64_t)i);
        }
    } else if (input == 1 && indexed_axis(request, 0) >= 0) {
        fill_indices(data, request, random);
    } else if (kernel_named(request->op)->traits & MOVES_BITS) {
        fill_bits(data, type, random);
    } else if (values == EDGES) {
        fill_edges(data, type, input);
    } else {
        fill_numbers(data, type, takes_values(request, input, values) ? values : ORDINARY, random);
    }
}

loaded_case case_load(const test_rig *rig, const kernel_case *source)
{
    loaded_case loaded = case_parse(rig->arena, source);
    gx_random random = {1};
    for (uint32_t i = 0; i < gx_request_operand_count(&loaded.request); i++) {
        if (source->values == REPEATED && i > 0) {
            loaded.inputs[i] = loaded.inputs[0];
        } else {
            loaded.inputs[i] =
                rig_host_memory(rig, (size_t)gx_tensor_bytes(&loaded.request.inputs[i]));
            fill_input(&loaded, i, &random);
        }
    }
    return loaded;
}
