/* Softmax and layer normalisation. */
#include "runtime/cpu/kernel.h"

#include "base/numbers.h"

/* An item is a row. */
static void run_softmax_rows(const gx_cpu_launch *launch, int64_t first, int64_t end)
{
    const gx_kernel *kernel = launch->kernel;
    const gx_axis_params *params = kernel->request.params;
    int64_t length = kernel->request.output.dims[params->axis];
    const float *x = launch->inputs[0];
    float *y = launch->output;
    for (int64_t row = first; row < end; row++) {
        kernel->loops->softmax_row(x + row * length, y + row * length, length);
    }
}

/* Along an outer axis, each matrix is cut into bands of columns, and an item is a band. */
static int64_t band_count(int64_t columns)
{
    return gx_divide_up(columns, GX_CPU_MAX_SOFTMAX_COLUMNS);
}

static void run_softmax_bands(const gx_cpu_launch *launch, int64_t first, int64_t end)
{
    const gx_kernel *kernel = launch->kernel;
    const gx_axis_params *params = kernel->request.params;
    const gx_tensor_type *type = &kernel->request.output;
    int64_t rows = type->dims[params->axis];
    int64_t columns = gx_tensor_span(type, params->axis + 1, type->rank);
    const float *x = launch->inputs[0];
    float *y = launch->output;
    for (int64_t band = first; band < end; band++) {
        int64_t column = band % band_count(columns) * GX_CPU_MAX_SOFTMAX_COLUMNS;
        int64_t start = band / band_count(columns) * rows * columns + column;
        kernel->loops->softmax_columns(x + start, y + start, rows, columns,
                                       gx_min(GX_CPU_MAX_SOFTMAX_COLUMNS, columns - column));
    }
}

gx_status gx_cpu_plan_softmax(gx_kernel *kernel, gx_error **error)
{
    (void)error;
    const gx_axis_params *params = kernel->request.params;
    const gx_tensor_type *type = &kernel->request.output;
    int64_t columns = gx_tensor_span(type, params->axis + 1, type->rank);
    kernel->task = columns == 1 ? run_softmax_rows : run_softmax_bands;
    kernel->item_count = gx_tensor_span(type, 0, params->axis) * band_count(columns);
    return GX_OK;
}

/* An item is a row. */
static void run_layer_normalization(const gx_cpu_launch *launch, int64_t first, int64_t end)
{
    const gx_kernel *kernel = launch->kernel;
    const gx_layer_norm_params *params = kernel->request.params;
    int64_t length = gx_tensor_elements(&kernel->request.inputs[1]);
    const float *x = launch->inputs[0];
    const float *bias = kernel->request.input_count > 2 ? launch->inputs[2] : NULL;
    float *y = launch->output;
    for (int64_t row = first; row < end; row++) {
        kernel->loops->normalize_row(x + row * length, launch->inputs[1], bias, params->epsilon,
                                     y + row * length, length);
    }
}

gx_status gx_cpu_plan_layer_normalization(gx_kernel *kernel, gx_error **error)
{
    (void)error;
    const gx_layer_norm_params *params = kernel->request.params;
    kernel->task = run_layer_normalization;
    kernel->item_count = gx_tensor_span(&kernel->request.output, 0, params->axis);
    return GX_OK;
}
