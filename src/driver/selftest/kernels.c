/* Every kernel against the reference, on one device of each model. */
#include "driver/selftest/tester.h"

#include "ops/support.h"

#include <string.h>

/* What every case may read. `h` depends on a weight, so training goes back through what reads it.
 */
#define SOURCES                                                                                    \
    "params: {n: %d}\n"                                                                            \
    "nodes:\n"                                                                                     \
    "- {name: x, op: input, shape: [2, 8, n, n], dtype: &type %s}\n"                               \
    "- {name: w, op: weight, shape: [8, n, n], dtype: *type}\n"                                    \
    "- {name: i, op: input, shape: [2, 8, n, n], dtype: i64, below: n}\n"                          \
    "- {name: h, op: add, inputs: [x, w]}\n"

/* The second step's `y` shows the first one's gradient. The rate makes that a large part of it. */
#define LEARNS "outputs: [y]\ntrain: {loss: mse, learning_rate: 2*n*n"

static const struct {
    const char *name;
    bool uses_libraries;
    const char *text;
} cases[] = {
    {"products", true,
     "- {name: matmul, op: matmul, inputs: [x, w]}\n"
     "- {name: rows, op: flatten, inputs: x, axis: 3}\n"
     "- {name: gemm, op: gemm, inputs: [rows, rows], trans_a: true, alpha: 0.5}\n"
     "- {name: layer, op: linear, inputs: x, units: n}\n"
     "- {name: sum, op: add, inputs: [layer, h]}\n"
     "- {name: linear, op: relu, inputs: sum}\n"
     "outputs: [matmul, gemm, linear]\n"},
    {"windows", true,
     "- {name: layer, op: conv, inputs: x, filters: 8, kernel_shape: 3, pads: 1}\n"
     "- {name: conv, op: relu, inputs: layer}\n"
     "- {name: grouped, op: conv, inputs: x, filters: 8, group: 8, kernel_shape: 3, strides: 2}\n"
     "- {name: max_pool, op: max_pool, inputs: x, kernel_shape: 3, strides: 2}\n"
     "- {name: average_pool, op: average_pool, inputs: x, kernel_shape: 2, pads: 1}\n"
     "- {name: global_pool, op: global_average_pool, inputs: x}\n"
     "- {name: lrn, op: lrn, inputs: x, size: 3, alpha: 1}\n"
     "outputs: [conv, grouped, max_pool, average_pool, global_pool, lrn]\n"},
    {"lines", false,
     "- {name: softmax, op: softmax, inputs: x}\n"
     "- {name: log_softmax, op: log_softmax, inputs: x, axis: 1}\n"
     "- {name: layer_norm, op: layer_normalization, inputs: x}\n"
     "- {name: reduce, op: reduce_sum, inputs: x, axes: [0, 2]}\n"
     "- {name: cum_sum, op: cum_sum, inputs: x, axis: 3}\n"
     "- {name: formula, op: gelu, inputs: h}\n"
     "- {name: labels, op: input, shape: [2, n, n], dtype: i64}\n"
     "- {name: cross_entropy, op: softmax_cross_entropy_loss, inputs: [x, labels]}\n"
     "outputs: [softmax, log_softmax, layer_norm, reduce, cum_sum, formula, cross_entropy]\n"},
    {"long lines and columns", false,
     "- {name: wide, op: input, shape: [3, 160 * n], dtype: *type}\n"
     "- {name: softmax, op: softmax, inputs: wide}\n"
     "- {name: layer_norm, op: layer_normalization, inputs: wide}\n"
     "- {name: reduce, op: reduce_mean, inputs: wide, axes: 1}\n"
     "- {name: softmax_of_columns, op: softmax, inputs: x, axis: 1}\n"
     "- {name: cum_sum_of_columns, op: cum_sum, inputs: x, axis: 1}\n"
     "outputs: [softmax, layer_norm, reduce, softmax_of_columns, cum_sum_of_columns]\n"},
    {"moves", false,
     "- {name: reshape, op: flatten, inputs: x}\n"
     "- {name: concat, op: concat, inputs: [x, h], axis: 1}\n"
     "- {name: transpose, op: transpose, inputs: x, perm: [0, 3, 1, 2]}\n"
     "- {name: pad, op: pad, inputs: x, pads: [0, 0, 1, 2, 0, 0, 2, 1], mode: reflect}\n"
     "- {name: trilu, op: trilu, inputs: x}\n"
     "- {name: slice, op: slice, inputs: x, starts: 1, ends: n, axes: 3, steps: 2}\n"
     "- {name: pairs, op: input, shape: [2, 2], dtype: i64, below: 2}\n"
     "- {name: gather, op: gather, inputs: [x, pairs], axis: 1}\n"
     "- {name: gather_elements, op: gather_elements, inputs: [x, i], axis: 3}\n"
     "- {name: gather_nd, op: gather_nd, inputs: [x, pairs]}\n"
     "outputs: [reshape, concat, transpose, pad, trilu, slice, gather, gather_elements, "
     "gather_nd]\n"},
    {"conv's input gradient", true,
     "- {name: y, op: conv, inputs: h, filters: 8, kernel_shape: 3, pads: 1}\n" LEARNS
     ", frozen: y}\n"},
    {"conv's weight gradient", true,
     "- {name: y, op: conv, inputs: x, filters: 8, kernel_shape: 3, pads: 1}\n"
     "outputs: [y]\ntrain: {loss: mse, learning_rate: 2}\n"},
    {"pools' gradients", false,
     "- {name: most, op: max_pool, inputs: h, kernel_shape: 2}\n"
     "- {name: y, op: average_pool, inputs: most, kernel_shape: 2}\n" LEARNS "}\n"},
    {"batch norm in training", false,
     "- {name: y, op: batch_normalization, inputs: h}\n" LEARNS ", frozen: y}\n"},
    {"dropout and scatter", false,
     "- {name: picked, op: gather_elements, inputs: [h, i], axis: 3}\n"
     "- {name: y, op: dropout, inputs: picked, ratio: 0.25}\n" LEARNS "}\n"},
};

/* An odd size takes kernels' plain paths, and a round one their vectorised ones. */
typedef struct {
    const char *dtype;
    const char *how; /* for a way that only a GPU's products and convolutions have; else empty */
    int size;
    bool tf32;
    bool avoids_libraries;
} variant;

static const variant variants[] = {
    {"f32", "", 7},
    {"f32", "", 16},
    {"f16", "", 16},
    {"bf16", "", 7},
    {"f32", ", as TF32", 16, .tf32 = true},
    {"f32", ", without the libraries", 7, .avoids_libraries = true},
};

/* A kernel that both kinds of device have, and no case ran, is a gap in these cases. */
static gx_status check_coverage(gx_tester *tester, const gx_device *device, const gx_names *ran)
{
    gx_error *cause = NULL;
    gx_status status = GX_OK;
    for (size_t i = 0; gx_gpu_kernel_name(i); i++) {
        if (gx_names_get(ran, gx_gpu_kernel_name(i)) == GX_NONE) {
            status = status == GX_OK ? gx_fail(&cause, GX_FAILED, "these were not tried:") : status;
            gx_error_append(&cause, " %s", gx_gpu_kernel_name(i));
        }
    }
    return gx_tester_note(
        tester, gx_arena_format(tester->report->arena, "every kernel on %s", device->name), status,
        &cause);
}

static gx_status test_variant(gx_tester *tester, const gx_device *device, variant way,
                              gx_names *ran)
{
    gx_arena *arena = tester->report->arena;
    for (size_t i = 0; i < GX_COUNT_OF(cases); i++) {
        if (*way.how && (!cases[i].uses_libraries || device->kind != GX_DEVICE_GPU)) {
            continue;
        }
        gx_graph_check check = {
            gx_arena_format(arena, "%s, in %s at size %d on %s%s", cases[i].name, way.dtype,
                            way.size, device->name, way.how),
            gx_arena_format(arena, SOURCES "%s", way.size, way.dtype, cases[i].text),
            {.devices = &device->name, .device_count = 1, .tf32 = way.tf32},
            ran,
        };
        tester->machine->avoids_libraries = way.avoids_libraries;
        gx_status status = gx_tester_run(tester, &check);
        tester->machine->avoids_libraries = false;
        GX_TRY(status);
    }
    return GX_OK;
}

static gx_status test_device(gx_tester *tester, const gx_device *device)
{
    gx_names ran = {0};
    for (size_t i = 0; i < GX_COUNT_OF(variants); i++) {
        GX_TRY(test_variant(tester, device, variants[i], &ran));
    }
    return tester->lacks_memory ? GX_OK : check_coverage(tester, device, &ran);
}

static bool is_alike(const gx_device *a, const gx_device *b)
{
    return a->kind == b->kind && (a->kind == GX_DEVICE_CPU || strcmp(a->model, b->model) == 0);
}

gx_status gx_test_kernels(gx_tester *tester)
{
    const gx_device *devices = tester->machine->devices.items;
    for (uint32_t id = 0; id < tester->machine->devices.count; id++) {
        uint32_t first = 0;
        while (!is_alike(&devices[first], &devices[id])) {
            first++;
        }
        GX_TRY(first == id ? test_device(tester, &devices[id]) : GX_OK);
    }
    return GX_OK;
}
