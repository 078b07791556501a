/* Running and judging a kernel case. */
#include "conformance/kernel_case.h"

#include "ops/reference.h"
#include "ops/reference/elements.h"

#include <inttypes.h>
#include <string.h>

/* As a share of an element's size plus the output's mean size. Sums of floats stay within about
 * 5e-6 of that, and TF32 is out by 3e-4. A float near 1000 is itself only good to 6e-5. The narrow
 * types get two of their last places, since a product may be rounded before its epilogue. */
static const double tolerances[] = {[GX_F32] = 2e-5, [GX_F16] = 0x1p-9, [GX_BF16] = 0x1p-6};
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

/* Each launch gets its own output, so that a kernel cannot hold on to an address. */
typedef struct {
    gx_kernel *kernel;
    const void *inputs[CASE_MAX_INPUTS];
    guarded_buffer outputs[2];
    bool in_place;
    gx_status status;
} two_launches;

static const void *const *inputs_of(two_launches *call, int launch)
{
    if (call->in_place) {
        call->inputs[0] = call->outputs[launch].data;
    }
    return call->inputs;
}

static gx_status launch_twice(const gx_backend *backend, gx_stream *stream, void *context)
{
    two_launches *call = context;
    for (int i = 0; i < 2 && call->status == GX_OK; i++) {
        call->status = backend->launch(call->kernel, stream, inputs_of(call, i),
                                       call->outputs[i].data, &test_error);
    }
    if (call->status == GX_OK && backend->streams) {
        call->status = backend->streams->finish_stream(stream, &test_error);
    }
    return GX_OK;
}

static void assert_done(const loaded_case *loaded, gx_status status)
{
    ck_assert_msg(status == GX_OK, "%.1500s: %.1500s", loaded->name, gx_error_message(test_error));
}

/* A wrong weight and then the right one, from an odd address that is spoilt afterwards. */
static void load_weight(const test_rig *rig, const loaded_case *loaded, gx_kernel *kernel)
{
    size_t bytes = (size_t)gx_tensor_bytes(&loaded->request.inputs[1]);
    char *unaligned = (char *)rig_host_memory(rig, bytes + 1) + 1;
    memset(unaligned, 0x3C, bytes);
    assert_done(loaded, rig->backend->load_weight(kernel, unaligned, &test_error));
    memcpy(unaligned, loaded->inputs[1], bytes);
    assert_done(loaded, rig->backend->load_weight(kernel, unaligned, &test_error));
    memset(unaligned, 0xFF, bytes);
}

static void prepare(const test_rig *rig, uint32_t device, const loaded_case *loaded,
                    two_launches *call)
{
    const gx_backend *backend = rig->backend;
    assert_done(loaded, backend->prepare(rig->devices[device], &loaded->request, &call->kernel,
                                         &test_error));
    if (backend->keeps_weight && backend->keeps_weight(call->kernel)) {
        ck_assert_msg(loaded->request.fixed_weight, "%s: keeps a weight that is not fixed",
                      loaded->name);
        load_weight(rig, loaded, call->kernel);
        call->inputs[1] = NULL;
    }
    size_t bytes = (size_t)gx_tensor_bytes(&loaded->request.output);
    for (int i = 0; i < 2; i++) {
        call->outputs[i] = rig_allocate(rig, device, bytes);
        if (call->in_place) {
            rig_write(rig, &call->outputs[i], loaded->inputs[0]);
        }
        if (backend->bind) {
            assert_done(loaded, backend->bind(call->kernel, inputs_of(call, i),
                                              call->outputs[i].data, &test_error));
        }
    }
    /* The first starts as NaN, which could pass for a right answer. */
    if (!call->in_place) {
        rig_write(rig, &call->outputs[1], memset(rig_host_memory(rig, bytes), 0x5A, bytes));
    }
}

static void *read_outputs(const test_rig *rig, const loaded_case *loaded, const two_launches *call)
{
    void *first = rig_read(rig, &call->outputs[0], loaded->name);
    const void *second = rig_read(rig, &call->outputs[1], loaded->name);
    ck_assert_msg(call->status != GX_OK || memcmp(first, second, call->outputs[0].bytes) == 0,
                  "%s: a second launch differs", loaded->name);
    return call->status == GX_OK ? first : NULL;
}

void *case_try(const test_rig *rig, uint32_t device, const loaded_case *loaded)
{
    const gx_kernel_request *request = &loaded->request;
    uint32_t operand_count = gx_request_operand_count(request);
    uint32_t buffer_count = loaded->source->values == REPEATED ? 1 : operand_count;
    guarded_buffer buffers[CASE_MAX_INPUTS] = {0};
    two_launches call = {.in_place = loaded->source->in_place};
    for (uint32_t i = 0; i < buffer_count; i++) {
        buffers[i] = rig_allocate(rig, device, (size_t)gx_tensor_bytes(&request->inputs[i]));
        rig_write(rig, &buffers[i], loaded->inputs[i]);
    }
    for (uint32_t i = 0; i < operand_count; i++) {
        call.inputs[i] = buffers[i < buffer_count ? i : 0].data;
    }
    prepare(rig, device, loaded, &call);

    rig_issue(rig, device, launch_twice, &call);

    /* A GPU's failures are sticky, so nothing can be read back after one. */
    if (rig->backend->streams) {
        assert_done(loaded, call.status);
    }
    void *output = read_outputs(rig, loaded, &call);
    for (uint32_t i = 0; i < buffer_count; i++) {
        const void *after = rig_read(rig, &buffers[i], loaded->name);
        ck_assert_msg(memcmp(after, loaded->inputs[i], buffers[i].bytes) == 0,
                      "%s: changed input %u", loaded->name, i);
        rig_release(rig, &buffers[i]);
    }
    rig_release(rig, &call.outputs[0]);
    rig_release(rig, &call.outputs[1]);
    rig->backend->destroy_kernel(call.kernel);
    return output;
}

void *case_run(const test_rig *rig, uint32_t device, const loaded_case *loaded)
{
    void *output = case_try(rig, device, loaded);
    assert_done(loaded, output ? GX_OK : GX_FAILED);
    return output;
}

static bool is_formula(const loaded_case *loaded)
{
    return strcmp(loaded->request.op, "formula") == 0;
}

/* A formula sums nothing, so one element's size is no excuse for another's error. An
 * activation that clamps a product makes its results smaller, but not their errors. */
static double typical_size(const loaded_case *loaded, const void *values)
{
    const gx_tensor_type *type = &loaded->request.output;
    int64_t count = gx_tensor_elements(type);
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        double value = gx_element_load(type->dtype, values, i);
        sum += isfinite(value) ? fabs(value) : 0;
    }
    double least = loaded->request.epilogue.activation ? 1 : 0;
    return fmin(fmax(sum / (double)count, least), is_formula(loaded) ? 1 : INFINITY);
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
    if (!gx_dtype_is_float(type->dtype) || kernel_named(loaded->request.op)->traits & MOVES_BITS) {
        for (int64_t i = 0, bytes = gx_tensor_bytes(type); i < bytes; i++) {
            if (((const char *)expected)[i] != ((const char *)actual)[i]) {
                return i / gx_dtype_bytes(type->dtype);
            }
        }
        return -1;
    }
    double tolerance =
        loaded->source->values == LARGE_MEAN ? LARGE_MEAN_TOLERANCE : tolerances[type->dtype];
    double typical = typical_size(loaded, expected);
    for (int64_t i = 0, count = gx_tensor_elements(type); i < count; i++) {
        double wanted = gx_element_load(type->dtype, expected, i);
        double got = gx_element_load(type->dtype, actual, i);
        if (!is_close(wanted, got, tolerance * (fabs(wanted) + typical))) {
            return i;
        }
    }
    return -1;
}

static const char *show_element(gx_arena *arena, gx_dtype dtype, const void *data, int64_t index)
{
    if (gx_dtype_is_float(dtype)) {
        return gx_arena_format(arena, "%.9g", gx_element_load(dtype, data, index));
    }
    int64_t value =
        dtype == GX_BOOL ? ((const uint8_t *)data)[index] : gx_whole_load(dtype, data, index);
    return gx_arena_format(arena, "%" PRId64, value);
}

/* What a formula's element was made from. */
static const char *show_operands(gx_arena *arena, const loaded_case *loaded, int64_t element)
{
    const gx_kernel_request *request = &loaded->request;
    const char *text = ", from";
    gx_coordinates at = {0};
    for (int64_t i = 0; i < element; i++) {
        gx_coordinates_advance(&at, &request->output);
    }
    for (uint32_t i = 0; i < request->input_count; i++) {
        const gx_tensor_type *type = &request->inputs[i];
        int64_t index = gx_coordinates_index(&at, request->output.rank, type);
        text = gx_arena_format(arena, "%s %s", text,
                               show_element(arena, type->dtype, loaded->inputs[i], index));
    }
    return text;
}

const char *case_compare(const test_rig *rig, const kernel_case *source, uint32_t turn)
{
    loaded_case loaded = case_load(rig, source);
    const gx_kernel_request *request = &loaded.request;
    void *expected = rig_host_memory(rig, (size_t)gx_tensor_bytes(&request->output));
    assert_done(&loaded, gx_reference_find(request->op)(request, (const void *const *)loaded.inputs,
                                                        expected, &test_error));
    for (uint32_t device = 0; device < rig->device_count; device++) {
        if (!rig->target->devices_differ && device != turn % rig->device_count) {
            continue;
        }
        const void *actual = case_run(rig, device, &loaded);
        int64_t at = case_first_mismatch(&loaded, expected, actual);
        if (at >= 0) {
            return gx_arena_format(
                rig->arena, "%s on device %u: element %" PRId64 " is %s, not %s%s", loaded.name,
                device, at, show_element(rig->arena, request->output.dtype, actual, at),
                show_element(rig->arena, request->output.dtype, expected, at),
                is_formula(&loaded) ? show_operands(rig->arena, &loaded, at) : "");
        }
    }
    return NULL;
}

void case_check(const conformance_target *target, const kernel_case *source, uint32_t turn)
{
    test_rig rig = rig_open(target);
    const char *difference = case_compare(&rig, source, turn);
    ck_assert_msg(!difference, "%s", difference);
    rig_close(&rig);
}
