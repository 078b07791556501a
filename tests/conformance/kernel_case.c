/* Filling, running and judging a kernel case. */
#include "conformance/kernel_case.h"

#include "base/random.h"
#include "ops/support.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* As a share of an element's size plus the output's mean size. Sums of floats stay within about
 * 5e-6 of that, and TF32 is out by 3e-4. A float near 1000 is itself only good to 6e-5. */
#define TOLERANCE 2e-5
#define LARGE_MEAN_TOLERANCE 1e-3

static const gx_backend *load_reference(void)
{
    return &gx_reference_backend;
}

static uint32_t two_unpinned_devices(gx_device_setup *setups)
{
    (void)setups;
    return 2;
}

const conformance_target reference_target = {GX_DEVICE_CPU, load_reference, two_unpinned_devices};

/* Reads "[2 3]" and the spaces after it. */
static gx_tensor_type parse_type(const char **text, gx_dtype dtype)
{
    gx_tensor_type type = {.dtype = dtype};
    const char *at = *text;
    ck_assert_msg(*at == '[', "no shape at '%s'", at);
    for (at++; *at != ']'; type.rank++) {
        char *end;
        ck_assert_int_lt(type.rank, GX_MAX_RANK);
        type.dims[type.rank] = strtoll(at, &end, 10);
        at = end;
    }
    *text = at + 1 + strspn(at + 1, " ");
    return type;
}

/* An op that takes integers as well as floats does no arithmetic. */
static bool only_moves_data(const char *op)
{
    return gx_kernel_exists(GX_DEVICE_CPU, op, GX_I32);
}

static float draw(gx_random *random, case_values values, int64_t index)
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
    case MASKED:
        return index % 3 == 0 ? -INFINITY : value;
    default:
        return value;
    }
}

static void fill_floats(float *data, int64_t count, case_values values, gx_random *random)
{
    static const float specials[] = {NAN, INFINITY, -INFINITY, 0, -0.0F, NAN};
    for (int64_t i = 0; i < count; i++) {
        data[i] = draw(random, values, i);
    }
    /* Far apart, so that most rows and windows meet one or none. */
    for (size_t i = 0; values == SPECIAL && i < GX_COUNT_OF(specials); i++) {
        data[(size_t)(count - 1) * i / (GX_COUNT_OF(specials) - 1)] = specials[i];
    }
}

static void fill_bits(uint8_t *data, const gx_tensor_type *type, gx_random *random)
{
    for (int64_t i = 0, bytes = gx_tensor_bytes(type); i < bytes; i++) {
        data[i] = (uint8_t)gx_random_below(random, type->dtype == GX_BOOL ? 2 : 256);
    }
}

loaded_case case_load(const test_rig *rig, const kernel_case *source)
{
    loaded_case loaded = {.source = source};
    loaded.name = gx_arena_format(rig->arena, "%s %s", source->op, source->shapes);
    gx_tensor_type *types = rig_host_memory(rig, CASE_MAX_INPUTS * sizeof *types);
    gx_random random = {1};
    const char *text = source->shapes;
    uint32_t count = 0;
    for (; *text == '['; count++) {
        ck_assert_uint_lt(count, CASE_MAX_INPUTS);
        const gx_tensor_type *type = &types[count];
        types[count] = parse_type(&text, source->dtype);
        loaded.inputs[count] = rig_host_memory(rig, (size_t)gx_tensor_bytes(type));
        if (source->values == REPEATED && count > 0) {
            loaded.inputs[count] = loaded.inputs[0];
        } else if (only_moves_data(source->op)) {
            fill_bits(loaded.inputs[count], type, &random);
        } else {
            fill_floats(loaded.inputs[count], gx_tensor_elements(type),
                        count == 0 ? source->values : ORDINARY, &random);
        }
    }
    text += strspn(text, "-> ");
    gx_tensor_type output = parse_type(&text, source->dtype);
    loaded.request = (gx_kernel_request){source->op, source->params, types, count, output};
    return loaded;
}

typedef struct {
    gx_kernel *kernel;
    const void *inputs[CASE_MAX_INPUTS];
    void *output;
} launch_arguments;

static gx_status launch(const gx_backend *backend, gx_stream *stream, void *context)
{
    launch_arguments *call = context;
    return backend->launch(call->kernel, stream, call->inputs, call->output, &test_error);
}

/* Each launch gets a new buffer, so that a kernel cannot hold on to an address. */
static void *launch_twice(const test_rig *rig, uint32_t device, const loaded_case *loaded,
                          launch_arguments *call)
{
    size_t bytes = (size_t)gx_tensor_bytes(&loaded->request.output);
    guarded_buffer outputs[] = {rig_allocate(rig, device, bytes), rig_allocate(rig, device, bytes)};
    /* The first starts as NaN, which could pass for a right answer. */
    rig_write(rig, &outputs[1], memset(rig_host_memory(rig, bytes), 0x5A, bytes));
    void *results[2];
    for (int i = 0; i < 2; i++) {
        call->output = outputs[i].data;
        rig_run(rig, device, launch, call);
        results[i] = rig_read(rig, &outputs[i], loaded->name);
    }
    ck_assert_msg(memcmp(results[0], results[1], bytes) == 0, "%s: a second launch differs",
                  loaded->name);
    rig_release(rig, &outputs[0]);
    rig_release(rig, &outputs[1]);
    return results[0];
}

void *case_run(const test_rig *rig, uint32_t device, const loaded_case *loaded)
{
    const gx_kernel_request *request = &loaded->request;
    uint32_t buffer_count = loaded->source->values == REPEATED ? 1 : request->input_count;
    guarded_buffer buffers[CASE_MAX_INPUTS] = {0};
    launch_arguments call = {0};
    for (uint32_t i = 0; i < buffer_count; i++) {
        buffers[i] = rig_allocate(rig, device, (size_t)gx_tensor_bytes(&request->inputs[i]));
        rig_write(rig, &buffers[i], loaded->inputs[i]);
    }
    for (uint32_t i = 0; i < request->input_count; i++) {
        call.inputs[i] = buffers[i < buffer_count ? i : 0].data;
    }
    gx_status status =
        rig->backend->prepare(rig->devices[device], request, &call.kernel, &test_error);
    ck_assert_msg(status == GX_OK, "%s: %s", loaded->name, gx_error_message(test_error));

    void *output = launch_twice(rig, device, loaded, &call);

    for (uint32_t i = 0; i < buffer_count; i++) {
        const void *after = rig_read(rig, &buffers[i], loaded->name);
        ck_assert_msg(memcmp(after, loaded->inputs[i], buffers[i].bytes) == 0,
                      "%s: changed input %u", loaded->name, i);
        rig_release(rig, &buffers[i]);
    }
    rig->backend->destroy_kernel(call.kernel);
    return output;
}

static double mean_finite_size(const float *values, int64_t count)
{
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        sum += isfinite(values[i]) ? fabsf(values[i]) : 0;
    }
    return sum / (double)count;
}

static bool is_close(double expected, double actual, double allowed)
{
    if (!isfinite(expected)) {
        return isnan(expected) ? isnan(actual) : actual == expected;
    }
    return fabs(actual - expected) <= allowed;
}

int64_t case_first_mismatch(const loaded_case *loaded, const void *expected, const void *actual)
{
    const gx_tensor_type *type = &loaded->request.output;
    if (only_moves_data(loaded->request.op)) {
        for (int64_t i = 0, bytes = gx_tensor_bytes(type); i < bytes; i++) {
            if (((const char *)expected)[i] != ((const char *)actual)[i]) {
                return i / gx_dtype_bytes(type->dtype);
            }
        }
        return -1;
    }
    const float *wanted = expected;
    int64_t count = gx_tensor_elements(type);
    double tolerance = loaded->source->values == LARGE_MEAN ? LARGE_MEAN_TOLERANCE : TOLERANCE;
    double typical = mean_finite_size(wanted, count);
    for (int64_t i = 0; i < count; i++) {
        double allowed = tolerance * (fabsf(wanted[i]) + typical);
        if (!is_close(wanted[i], ((const float *)actual)[i], allowed)) {
            return i;
        }
    }
    return -1;
}

void case_check(const conformance_target *target, const kernel_case *source, uint32_t turn)
{
    test_rig reference = rig_open(&reference_target);
    test_rig rig = rig_open(target);
    loaded_case loaded = case_load(&rig, source);
    const void *expected = case_run(&reference, 0, &loaded);
    for (uint32_t device = 0; device < rig.device_count; device++) {
        if (!target->devices_differ && device != turn % rig.device_count) {
            continue;
        }
        const void *actual = case_run(&rig, device, &loaded);
        int64_t at = case_first_mismatch(&loaded, expected, actual);
        ck_assert_msg(at < 0, "%s on device %u: element %" PRId64 " is %.9g, not %.9g", loaded.name,
                      device, at, gx_element_load(source->dtype, actual, at),
                      gx_element_load(source->dtype, expected, at));
    }
    rig_close(&rig);
    rig_close(&reference);
}
