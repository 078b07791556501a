/* matmul, gemm and linear, which all come to alpha * A B + beta * C over a batch.
 *
 * oneDNN makes A B, and a task then scales it and adds C. An item is a row of the output. */
#include "runtime/cpu/kernel.h"

#include "base/numbers.h"
#include "runtime/op_walks.h"

enum {
    /* A plain loop finishes this many multiplications before a call to oneDNN has begun. */
    MAX_PLAIN_PRODUCTS = 512,
    /* See better_as_convolution. */
    MIN_CONVOLUTION_ROWS = 32,
    MIN_CONVOLUTION_WEIGHTS = 1 << 18
};

/* Elements from one row to the next, and from one column to the next. */
typedef struct {
    int64_t row;
    int64_t column;
} matrix_steps;

/* A is m by k, and B is k by n. */
typedef struct {
    int64_t m, k, n;
    matrix_steps a, b, c;
    gx_walk batch; /* its strides count whole matrices of A and of B */
    float alpha;
    float beta; /* 0 where there is no C */
} product;

static void scale_and_add(const gx_cpu_launch *launch, int64_t first, int64_t end)
{
    const product p = *(const product *)launch->kernel->plan;
    for (int64_t row = first; row < end; row++) {
        float *restrict y = (float *)launch->output + row * p.n;
        if (p.beta == 0) {
            for (int64_t j = 0; j < p.n; j++) {
                y[j] *= p.alpha;
            }
        } else {
            const float *c = (const float *)launch->inputs[2] + row * p.c.row;
            for (int64_t j = 0; j < p.n; j++) {
                y[j] = p.alpha * y[j] + p.beta * c[p.c.column ? j : 0];
            }
        }
    }
}

static bool needs_scale_and_add(const product *p)
{
    return p->alpha != 1 || p->beta != 0;
}

static void multiply_plainly(const gx_cpu_launch *launch, int64_t first, int64_t end)
{
    const product *p = launch->kernel->plan;
    const float *a = launch->inputs[0];
    const float *b = launch->inputs[1];
    float *y = launch->output;
    for (int64_t row = first; row < end; row++) {
        gx_walk_position matrix = gx_walk_seek(&p->batch, row / p->m);
        int64_t a_row = matrix.offsets[0] * p->m * p->k + row % p->m * p->a.row;
        for (int64_t j = 0; j < p->n; j++) {
            int64_t b_column = matrix.offsets[1] * p->k * p->n + j * p->b.column;
            float sum = 0;
            for (int64_t i = 0; i < p->k; i++) {
                sum += a[a_row + i * p->a.column] * b[b_column + i * p->b.row];
            }
            y[row * p->n + j] = sum;
        }
    }
    if (needs_scale_and_add(p)) {
        scale_and_add(launch, first, end);
    }
}

static void append_axis(gx_onednn_array *array, int64_t size, int64_t stride)
{
    array->dims[array->rank] = size;
    array->strides[array->rank++] = stride;
}

/* A single row or column is the same either way up, and oneDNN is surest of the usual way. */
static void append_matrix(gx_onednn_array *array, int64_t rows, int64_t columns, matrix_steps steps)
{
    bool is_vector = rows == 1 || columns == 1;
    append_axis(array, rows, is_vector ? columns : steps.row);
    append_axis(array, columns, is_vector ? 1 : steps.column);
}

static gx_onednn_problem as_matrix_product(const product *p)
{
    gx_onednn_problem problem = {0};
    int64_t a_span = p->m * p->k;
    int64_t b_span = p->k * p->n;
    gx_tensor_type a = {GX_F32, p->batch.rank};
    gx_tensor_type b = a;
    gx_tensor_type result = a;
    for (int i = 0; i < p->batch.rank; i++) {
        const gx_walk_axis *axis = &p->batch.axes[i];
        a.dims[i] = axis->strides[0] ? axis->size : 1;
        b.dims[i] = axis->strides[1] ? axis->size : 1;
        result.dims[i] = axis->size;
    }
    for (int i = 0; i < p->batch.rank; i++) {
        append_axis(&problem.source, a.dims[i], gx_tensor_span(&a, i + 1, a.rank) * a_span);
        append_axis(&problem.weights, b.dims[i], gx_tensor_span(&b, i + 1, b.rank) * b_span);
        append_axis(&problem.result, result.dims[i],
                    gx_tensor_span(&result, i + 1, result.rank) * p->m * p->n);
    }
    append_matrix(&problem.source, p->m, p->k, p->a);
    append_matrix(&problem.weights, p->k, p->n, p->b);
    append_matrix(&problem.result, p->m, p->n, (matrix_steps){p->n, 1});
    return problem;
}

/* With a large row-major B, oneDNN's matrix product falls to half speed at some sizes, such as 128
 * by 768 by 3072. A 1x1 convolution has no such cliffs, even though B is reordered for every run. A
 * transposed B, as in linear, is fastest as it is. */
static bool better_as_convolution(const product *p)
{
    return p->batch.rank == 0 && p->a.column == 1 && p->b.column == 1 &&
           gx_min(p->m, gx_min(p->k, p->n)) >= MIN_CONVOLUTION_ROWS &&
           p->k * p->n >= MIN_CONVOLUTION_WEIGHTS;
}

/* A is then an image one pixel high and m wide, with its k channels last. */
static gx_onednn_problem as_convolution(const product *p)
{
    static const gx_window one_by_one = {2, {1, 1}, {1, 1}, {1, 1}};
    int64_t m = p->m;
    int64_t k = p->k;
    int64_t n = p->n;
    return (gx_onednn_problem){
        .source = {4, {1, k, 1, m}, {m * k, 1, m * k, k}},
        .weights = {4, {n, k, 1, 1}, {1, n, 1, 1}, .may_reorder = true},
        .result = {4, {1, n, 1, m}, {m * n, 1, m * n, n}},
        .window = &one_by_one,
    };
}

static gx_status plan_product(gx_kernel *kernel, const product *p, gx_error **error)
{
    product *plan;
    GX_NEW_PLAN(kernel, plan, 1);
    *plan = *p;
    int64_t rows = gx_walk_length(&p->batch) * p->m;
    bool is_plain = p->k <= MAX_PLAIN_PRODUCTS / (rows * p->n);
    if (is_plain || needs_scale_and_add(p)) {
        kernel->task = is_plain ? multiply_plainly : scale_and_add;
        kernel->item_count = rows;
    }
    if (is_plain) {
        return GX_OK;
    }
    gx_onednn_problem problem = better_as_convolution(p) ? as_convolution(p) : as_matrix_product(p);
    return gx_onednn_prepare(kernel->device, &problem, &kernel->onednn, error);
}

gx_status gx_cpu_plan_matmul(gx_kernel *kernel, gx_error **error)
{
    gx_matmul_shape shape = gx_matmul_shape_of(&kernel->request, INT64_MAX);
    product p = {shape.m, shape.k, shape.n, .batch = shape.batch, .alpha = 1};
    p.a = (matrix_steps){shape.k, 1};
    p.b = (matrix_steps){shape.n, 1};
    return plan_product(kernel, &p, error);
}

gx_status gx_cpu_plan_gemm(gx_kernel *kernel, gx_error **error)
{
    const gx_kernel_request *request = &kernel->request;
    const gx_gemm_params *params = request->params;
    int64_t m = request->output.dims[0];
    int64_t k = request->inputs[0].dims[params->transpose_a ? 0 : 1];
    int64_t n = request->output.dims[1];
    product p = {m, k, n, .alpha = params->alpha};
    p.a = params->transpose_a ? (matrix_steps){1, m} : (matrix_steps){k, 1};
    p.b = params->transpose_b ? (matrix_steps){1, k} : (matrix_steps){n, 1};
    if (request->input_count > 2) {
        int64_t strides[2];
        gx_tensor_broadcast_strides(&request->inputs[2], 2, strides);
        p.c = (matrix_steps){strides[0], strides[1]};
        p.beta = params->beta;
    }
    return plan_product(kernel, &p, error);
}

gx_status gx_cpu_plan_linear(gx_kernel *kernel, gx_error **error)
{
    const gx_kernel_request *request = &kernel->request;
    int64_t m = gx_tensor_span(&request->output, 0, request->output.rank - 1);
    int64_t k = request->inputs[1].dims[1];
    int64_t n = request->inputs[1].dims[0];
    product p = {m, k, n, .a = {k, 1}, .b = {1, k}, .c = {0, 1}, .alpha = 1};
    p.beta = request->input_count > 2 ? 1 : 0;
    return plan_product(kernel, &p, error);
}
