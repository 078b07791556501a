/* matmul, gemm and linear. A tiny product is one plain loop, and one with very few rows or columns
 * is oneDNN's. The rest run on our tiles. */
#include "runtime/cpu/kernels/product.h"

#include "base/numbers.h"
#include "runtime/cpu/kernels/epilogue.h"
#include "runtime/cpu/kernels/layers.h"
#include "runtime/op_walks.h"

#include <string.h>

enum {
    /* A plain loop finishes this many multiplications before any other way has begun. */
    MOST_PLAIN_PRODUCTS = 2048,
    MIN_ROWS_TO_PACK = 4,
    /* As gx_grid_for counts it. */
    ROW_COST = 8
};

typedef struct {
    gx_cpu_product product;
    gx_cpu_finish finish;
    gx_panels panels; /* if B is kept */
    gx_layers layers; /* if not */
    gx_grid grid;
} product_plan;

static bool has_only_bias(const gx_cpu_product *p)
{
    return p->alpha == 1 &&
           (p->beta == 0 || (p->beta == 1 && p->c.row == 0 && (p->c.column == 1 || p->n == 1)));
}

/* All that follows A B, for some columns of some rows of the output. */
static void scale_and_finish(const gx_cpu_launch *launch, gx_range rows, gx_range columns)
{
    const product_plan *plan = launch->kernel->plan;
    const gx_cpu_product *p = &plan->product;
    float alpha = p->alpha;
    float beta = p->beta;
    for (int64_t row = rows.first; row < rows.end; row++) {
        float *restrict y = (float *)launch->output + row * p->n;
        if (beta != 0) {
            const float *c = (const float *)launch->inputs[2] + row * p->c.row;
            for (int64_t j = columns.first; j < columns.end; j++) {
                y[j] = alpha * y[j] + beta * c[p->c.column ? j : 0];
            }
        } else if (alpha != 1) {
            for (int64_t j = columns.first; j < columns.end; j++) {
                y[j] *= alpha;
            }
        }
        gx_cpu_finish_range(launch, &plan->finish, row * p->n + columns.first,
                            columns.end - columns.first);
    }
}

/* An item is a row of the output. */
static void finish_rows(const gx_cpu_launch *launch, int64_t first, int64_t end)
{
    const product_plan *plan = launch->kernel->plan;
    scale_and_finish(launch, (gx_range){first, end}, (gx_range){0, plan->product.n});
}

/* One matrix by another, with nothing to follow: the least that a launch can be. */
static void run_bare(const gx_cpu_launch *launch, int64_t first, int64_t end)
{
    (void)first;
    (void)end;
    const gx_cpu_product *p = launch->kernel->plan;
    launch->kernel->loops->rows->multiply(launch->inputs[0], launch->inputs[1], launch->output,
                                          p->m, p->k, p->n);
}

static void multiply_strided(const gx_cpu_product *p, const float *a, const float *b, float *y)
{
    for (int64_t row = 0; row < p->m; row++) {
        for (int64_t j = 0; j < p->n; j++) {
            float sum = 0;
            for (int64_t i = 0; i < p->k; i++) {
                sum += a[row * p->a.row + i * p->a.column] * b[i * p->b.row + j * p->b.column];
            }
            y[row * p->n + j] = sum;
        }
    }
}

static bool is_row_major(const gx_cpu_product *p)
{
    return p->a.column == 1 && p->a.row == p->k && p->b.column == 1 && p->b.row == p->n;
}

/* An item is a matrix of the output. */
static void run_plain(const gx_cpu_launch *launch, int64_t first, int64_t end)
{
    const gx_cpu_product *p = launch->kernel->plan;
    gx_walk_position matrix = gx_walk_seek(&p->batch, first);
    for (int64_t i = first; i < end; i++, gx_walk_step(&p->batch, &matrix)) {
        float *y = (float *)launch->output + i * p->m * p->n;
        if (p->k == 0) {
            memset(y, 0, (size_t)(p->m * p->n) * sizeof *y);
            continue;
        }
        const float *a = (const float *)launch->inputs[0] + matrix.offsets[0] * p->m * p->k;
        const float *b = (const float *)launch->inputs[1] + matrix.offsets[1] * p->k * p->n;
        if (is_row_major(p)) {
            launch->kernel->loops->rows->multiply(a, b, y, p->m, p->k, p->n);
        } else {
            multiply_strided(p, a, b, y);
        }
    }
    finish_rows(launch, first * p->m, end * p->m);
}

/* `block` is some whole rows of the output, and lacks its B. */
static void multiply_by_plain(const gx_cpu_launch *launch, gx_cpu_block block, int64_t b_matrix,
                              gx_range columns)
{
    const product_plan *plan = launch->kernel->plan;
    const gx_cpu_product *p = &plan->product;
    block.depth = p->k;
    block.columns = columns.end - columns.first;
    block.b =
        (const float *)launch->inputs[1] + b_matrix * p->k * p->n + columns.first * p->b.column;
    block.c += columns.first;
    block.bias = block.bias ? block.bias + columns.first : NULL;
    block.residual = block.residual ? block.residual + columns.first : NULL;
    gx_layers_multiply(&plan->layers, launch->kernel->device, &block, launch->scratch);
}

static void multiply_part(const gx_cpu_launch *launch, int64_t item)
{
    const gx_kernel *kernel = launch->kernel;
    const product_plan *plan = kernel->plan;
    const gx_cpu_product *p = &plan->product;
    int64_t parts = gx_grid_parts(&plan->grid);
    gx_walk_position matrix = gx_walk_seek(&p->batch, item / parts);
    gx_range rows = gx_grid_rows(&plan->grid, item % parts);
    gx_range columns = gx_grid_columns(&plan->grid, item % parts);
    int64_t row = item / parts * p->m + rows.first;
    gx_cpu_block block = {
        .rows = rows.end - rows.first,
        .a = (const float *)launch->inputs[0] + matrix.offsets[0] * p->m * p->k +
             rows.first * p->a.row,
        .a_stride = p->a.row,
        .c = (float *)launch->output + row * p->n,
        .c_stride = p->n,
    };
    if (has_only_bias(p)) {
        block.bias = p->beta != 0 ? launch->inputs[2] : NULL;
        block.residual = gx_cpu_residual(launch, row * p->n);
        block.finish = &plan->finish;
    }
    if (kernel->weight) {
        block.b = gx_cpu_packed(launch) + matrix.offsets[1] * plan->panels.floats;
        gx_panels_multiply(&plan->panels, kernel->device->products, &block, columns);
    } else {
        multiply_by_plain(launch, block, matrix.offsets[1], columns);
    }
    if (!has_only_bias(p)) {
        scale_and_finish(launch, (gx_range){row, row + block.rows}, columns);
    }
}

/* An item is one part of one matrix of the output. */
static void run_tiles(const gx_cpu_launch *launch, int64_t first, int64_t end)
{
    for (int64_t item = first; item < end; item++) {
        multiply_part(launch, item);
    }
}

static void pack_matrices(const gx_kernel *kernel, const void *weight, float *packed, int64_t first,
                          int64_t end)
{
    const product_plan *plan = kernel->plan;
    const gx_cpu_product *p = &plan->product;
    gx_matrix_stack stack = {weight, p->b, p->k * p->n, 1};
    gx_panels_pack(&plan->panels, kernel->device, &stack, (gx_range){first, end}, packed);
}

static bool keeps_b(const gx_kernel *kernel, const gx_cpu_product *p)
{
    return kernel->request->fixed_weight && p->a.column == 1;
}

static gx_status plan_tiles(gx_kernel *kernel, product_plan *plan, gx_error **error)
{
    const gx_cpu_product *p = &plan->product;
    int64_t matrices = gx_walk_length(&p->batch);
    int64_t threads = kernel->device->thread_count;
    /* Whole matrices go round, where they leave no thread much more to do than another. */
    bool go_round = matrices % threads == 0 || matrices >= 8 * threads;
    plan->grid = gx_grid_for(p->m, p->n, go_round ? 1 : threads, ROW_COST);
    kernel->task = run_tiles;
    kernel->item_count = matrices * gx_grid_parts(&plan->grid);
    if (!keeps_b(kernel, p)) {
        plan->layers = gx_layers_for_grid(&plan->grid, p->k, p->a, p->b);
        kernel->scratch_bytes = plan->layers.scratch_floats * (int64_t)sizeof(float);
        return GX_OK;
    }
    plan->panels = gx_panels_for(p->k, p->n);
    int64_t count = gx_tensor_elements(&kernel->request->inputs[1]) / (p->k * p->n);
    return gx_cpu_plan_packing(kernel, pack_matrices, count * gx_panels_across(&plan->panels),
                               count * plan->panels.floats, error);
}

/* A B that is much narrower than a panel would be mostly padding. */
static bool suits_tiles(const gx_kernel *kernel, const gx_cpu_product *p)
{
    return kernel->device->products && p->n >= GX_CPU_PANEL / 4 &&
           (keeps_b(kernel, p) || p->m >= MIN_ROWS_TO_PACK);
}

static gx_status plan_product(gx_kernel *kernel, const gx_cpu_product *p, gx_error **error)
{
    const gx_kernel_request *request = kernel->request;
    product_plan *plan;
    GX_NEW_PLAN(kernel, plan, 1);
    plan->product = *p;
    GX_TRY(gx_cpu_plan_activation(kernel, &plan->finish, error));
    bool is_bare = p->alpha == 1 && p->beta == 0 && !request->epilogue.adds_residual &&
                   !request->epilogue.activation;
    bool is_plain = p->k <= MOST_PLAIN_PRODUCTS / (is_row_major(p) ? 1 : 4) / (p->m * p->n);
    if (is_plain || suits_tiles(kernel, p)) {
        kernel->work = gx_cpu_work_of_sums(kernel, p->k);
    }
    if (is_plain) {
        kernel->task = is_bare && p->batch.rank == 0 && is_row_major(p) ? run_bare : run_plain;
        kernel->item_count = gx_walk_length(&p->batch);
        return GX_OK;
    }
    if (suits_tiles(kernel, p)) {
        return plan_tiles(kernel, plan, error);
    }
    kernel->task = is_bare ? NULL : finish_rows;
    kernel->item_count = is_bare ? 0 : gx_walk_length(&p->batch) * p->m;
    gx_onednn_problem problem = gx_product_for_onednn(p, request->fixed_weight);
    return gx_cpu_plan_onednn(kernel, &problem, error);
}

gx_status gx_cpu_plan_matmul(gx_kernel *kernel, gx_error **error)
{
    gx_matmul_shape shape = gx_matmul_shape_of(kernel->request, INT64_MAX);
    gx_cpu_product p = {shape.m, shape.k, shape.n, .c = {0, 1}, .alpha = 1, .batch = shape.batch};
    p.a = (gx_matrix_steps){shape.k, 1};
    p.b = (gx_matrix_steps){shape.n, 1};
    p.beta = kernel->request->input_count > 2 ? 1 : 0;
    if (p.beta != 0 && kernel->request->inputs[1].rank == 1) {
        /* The output's last axis is then not B's. */
        return gx_cpu_plan_by_reference(kernel, error);
    }
    return plan_product(kernel, &p, error);
}

gx_status gx_cpu_plan_gemm(gx_kernel *kernel, gx_error **error)
{
    const gx_kernel_request *request = kernel->request;
    const gx_gemm_params *params = request->params;
    int64_t m = request->output.dims[0];
    int64_t k = request->inputs[0].dims[params->transpose_a ? 0 : 1];
    int64_t n = request->output.dims[1];
    gx_cpu_product p = {m, k, n, .alpha = params->alpha};
    p.a = params->transpose_a ? (gx_matrix_steps){1, m} : (gx_matrix_steps){k, 1};
    p.b = params->transpose_b ? (gx_matrix_steps){1, k} : (gx_matrix_steps){n, 1};
    if (request->input_count > 2) {
        int64_t strides[2];
        gx_tensor_broadcast_strides(&request->inputs[2], 2, strides);
        p.c = (gx_matrix_steps){strides[0], strides[1]};
        p.beta = params->beta;
    }
    return plan_product(kernel, &p, error);
}

gx_status gx_cpu_plan_linear(gx_kernel *kernel, gx_error **error)
{
    const gx_kernel_request *request = kernel->request;
    int64_t m = gx_tensor_span(&request->output, 0, request->output.rank - 1);
    int64_t k = request->inputs[1].dims[1];
    int64_t n = request->inputs[1].dims[0];
    gx_cpu_product p = {m, k, n, .a = {k, 1}, .b = {1, k}, .c = {0, 1}, .alpha = 1};
    p.beta = request->input_count > 2 ? 1 : 0;
    return plan_product(kernel, &p, error);
}
