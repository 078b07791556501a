/* The reference back end: each op as its definition reads, summed in double precision.
 *
 * It shares no arithmetic or indexing with the fast kernels, because it is what they are checked
 * against. */
#include "runtime/cpu/device.h"

#include "base/arena.h"
#include "base/numbers.h"
#include "ops/params.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef void kernel_function(const gx_kernel_request *request, const void *const *inputs,
                             void *output);

/* Where element `index` of a row-major walk over `dims` lies, given a stride for each axis. */
static int64_t offset_of(int64_t index, int rank, const int64_t *dims, const int64_t *strides)
{
    int64_t offset = 0;
    for (int axis = rank - 1; axis >= 0; axis--) {
        offset += index % dims[axis] * strides[axis];
        index /= dims[axis];
    }
    return offset;
}

/* The element of `from` that broadcasting puts at element `index` of `to`. */
static int64_t broadcast_source(const gx_tensor_type *from, const gx_tensor_type *to, int64_t index)
{
    int64_t strides[GX_MAX_RANK];
    gx_tensor_broadcast_strides(from, to->rank, strides);
    return offset_of(index, to->rank, to->dims, strides);
}

/* Matrix products */

typedef struct {
    const float *data;
    int64_t row_stride;
    int64_t column_stride;
} matrix;

/* alpha * a b + beta * c, where a is m by k, b is k by n, and c may have no data. */
typedef struct {
    int64_t m, k, n;
    matrix a, b, c;
    double alpha, beta;
} product;

static double entry(const matrix *of, int64_t row, int64_t column)
{
    return of->data[row * of->row_stride + column * of->column_stride];
}

/* A band of columns at a time, so that its part of b stays in the cache whichever way b lies. */
static void multiply(const product *p, float *output)
{
    enum {
        BAND = 32
    };
    for (int64_t first = 0; first < p->n; first += BAND) {
        int64_t width = gx_min(BAND, p->n - first);
        for (int64_t row = 0; row < p->m; row++) {
            double sums[BAND] = {0};
            for (int64_t i = 0; i < p->k; i++) {
                for (int64_t j = 0; j < width; j++) {
                    sums[j] += entry(&p->a, row, i) * entry(&p->b, i, first + j);
                }
            }
            for (int64_t j = 0; j < width; j++) {
                double added = p->c.data ? p->beta * entry(&p->c, row, first + j) : 0;
                output[row * p->n + first + j] = (float)(p->alpha * sums[j] + added);
            }
        }
    }
}

static gx_tensor_type leading_axes(gx_tensor_type type, int count)
{
    type.rank = count > 0 ? count : 0;
    return type;
}

static void matmul(const gx_kernel_request *request, const void *const *inputs, void *output)
{
    const gx_tensor_type *a = &request->inputs[0];
    const gx_tensor_type *b = &request->inputs[1];
    int64_t m = a->rank > 1 ? a->dims[a->rank - 2] : 1;
    int64_t k = a->dims[a->rank - 1];
    int64_t n = b->rank > 1 ? b->dims[b->rank - 1] : 1;
    gx_tensor_type a_batch = leading_axes(*a, a->rank - 2);
    gx_tensor_type b_batch = leading_axes(*b, b->rank - 2);
    gx_tensor_type batch = leading_axes(request->output, (int)gx_max(a_batch.rank, b_batch.rank));
    for (int64_t i = 0; i < gx_tensor_elements(&batch); i++) {
        const float *left = inputs[0];
        const float *right = inputs[1];
        if (k > 0) {
            left += broadcast_source(&a_batch, &batch, i) * m * k;
            right += broadcast_source(&b_batch, &batch, i) * k * n;
        }
        product p = {m, k, n, .a = {left, k, 1}, .b = {right, n, 1}, .alpha = 1};
        multiply(&p, (float *)output + i * m * n);
    }
}

static void gemm(const gx_kernel_request *request, const void *const *inputs, void *output)
{
    const gx_gemm_params *params = request->params;
    int64_t m = request->output.dims[0];
    int64_t k = request->inputs[0].dims[params->transpose_a ? 0 : 1];
    int64_t n = request->output.dims[1];
    product p = {m, k, n, .alpha = params->alpha, .beta = params->beta};
    p.a = params->transpose_a ? (matrix){inputs[0], 1, m} : (matrix){inputs[0], k, 1};
    p.b = params->transpose_b ? (matrix){inputs[1], 1, k} : (matrix){inputs[1], n, 1};
    if (request->input_count > 2 && params->beta != 0) {
        int64_t strides[2];
        gx_tensor_broadcast_strides(&request->inputs[2], 2, strides);
        p.c = (matrix){inputs[2], strides[0], strides[1]};
    }
    multiply(&p, output);
}

static void linear(const gx_kernel_request *request, const void *const *inputs, void *output)
{
    int64_t m = gx_tensor_span(&request->output, 0, request->output.rank - 1);
    int64_t k = request->inputs[1].dims[1];
    int64_t n = request->inputs[1].dims[0];
    product p = {m, k, n, .a = {inputs[0], k, 1}, .b = {inputs[1], 1, k}, .alpha = 1, .beta = 1};
    p.c = (matrix){request->input_count > 2 ? inputs[2] : NULL, 0, 1};
    multiply(&p, output);
}

/* Windows. A plane is one channel of one sample, and a tap is one element of the window. */

enum {
    IN_PADDING = -1,
    PAST_PADDING = -2
};

static int64_t plane_size(const gx_tensor_type *type)
{
    return gx_tensor_span(type, 2, type->rank);
}

static int64_t tap_count(const gx_window *window)
{
    int64_t count = 1;
    for (int axis = 0; axis < window->rank; axis++) {
        count *= window->kernel[axis];
    }
    return count;
}

/* The element of an input plane that `tap` reads for element `position` of an output plane. */
static int64_t tap_source(const gx_kernel_request *request, const gx_window *window,
                          int64_t position, int64_t tap)
{
    int64_t source = 0;
    int64_t stride = 1;
    bool inside = true;
    for (int axis = window->rank - 1; axis >= 0; axis--) {
        int64_t input_size = request->inputs[0].dims[2 + axis];
        int64_t output_size = request->output.dims[2 + axis];
        int64_t at = position % output_size * window->strides[axis] - window->pads_before[axis] +
                     tap % window->kernel[axis] * window->dilations[axis];
        if (at >= input_size + window->pads_after[axis]) {
            return PAST_PADDING;
        }
        inside = inside && at >= 0 && at < input_size;
        source += inside ? at * stride : 0;
        stride *= input_size;
        position /= output_size;
        tap /= window->kernel[axis];
    }
    return inside ? source : IN_PADDING;
}

static void conv(const gx_kernel_request *request, const void *const *inputs, void *output)
{
    const gx_conv_params *params = request->params;
    const float *x = inputs[0];
    const float *weight = inputs[1];
    const float *bias = request->input_count > 2 ? inputs[2] : NULL;
    int64_t filters = request->output.dims[1];
    int64_t channels = request->inputs[1].dims[1]; /* in one group */
    int64_t taps = tap_count(&params->window);
    int64_t input_plane = plane_size(&request->inputs[0]);
    int64_t output_plane = plane_size(&request->output);
    for (int64_t plane = 0; plane < gx_tensor_span(&request->output, 0, 2); plane++) {
        int64_t filter = plane % filters;
        int64_t group = filter / (filters / params->groups);
        int64_t first_plane = (plane / filters * params->groups + group) * channels;
        for (int64_t position = 0; position < output_plane; position++) {
            double sum = bias ? bias[filter] : 0;
            for (int64_t tap = 0; tap < taps; tap++) {
                int64_t source = tap_source(request, &params->window, position, tap);
                for (int64_t channel = 0; source >= 0 && channel < channels; channel++) {
                    sum += (double)x[(first_plane + channel) * input_plane + source] *
                           weight[(filter * channels + channel) * taps + tap];
                }
            }
            ((float *)output)[plane * output_plane + position] = (float)sum;
        }
    }
}

/* Unlike fmax, this keeps a NaN. */
static double larger(double a, double b)
{
    return a > b || isnan(a) ? a : b;
}

static void max_pool(const gx_kernel_request *request, const void *const *inputs, void *output)
{
    const gx_pool_params *params = request->params;
    int64_t input_plane = plane_size(&request->inputs[0]);
    int64_t output_plane = plane_size(&request->output);
    for (int64_t i = 0; i < gx_tensor_elements(&request->output); i++) {
        const float *plane = (const float *)inputs[0] + i / output_plane * input_plane;
        double most = -INFINITY;
        for (int64_t tap = 0; tap < tap_count(&params->window); tap++) {
            int64_t source = tap_source(request, &params->window, i % output_plane, tap);
            if (source >= 0) {
                most = larger(most, plane[source]);
            }
        }
        ((float *)output)[i] = (float)most;
    }
}

static void average_pool(const gx_kernel_request *request, const void *const *inputs, void *output)
{
    const gx_pool_params *params = request->params;
    int64_t input_plane = plane_size(&request->inputs[0]);
    int64_t output_plane = plane_size(&request->output);
    for (int64_t i = 0; i < gx_tensor_elements(&request->output); i++) {
        const float *plane = (const float *)inputs[0] + i / output_plane * input_plane;
        double sum = 0;
        double count = 0;
        for (int64_t tap = 0; tap < tap_count(&params->window); tap++) {
            int64_t source = tap_source(request, &params->window, i % output_plane, tap);
            sum += source >= 0 ? plane[source] : 0;
            count += source >= 0 || (source == IN_PADDING && params->count_include_pad);
        }
        ((float *)output)[i] = (float)(sum / count);
    }
}

/* Of x[first] and the `count` - 1 after it. */
static double mean_of(const float *x, int64_t first, int64_t count)
{
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        sum += x[first + i];
    }
    return sum / (double)count;
}

static void global_average_pool(const gx_kernel_request *request, const void *const *inputs,
                                void *output)
{
    int64_t size = plane_size(&request->inputs[0]);
    for (int64_t plane = 0; plane < gx_tensor_elements(&request->output); plane++) {
        ((float *)output)[plane] = (float)mean_of(inputs[0], plane * size, size);
    }
}

/* Elementwise ops. Each takes two doubles or one, and the table says which. */

static double add(double a, double b)
{
    return a + b;
}

static double subtract(double a, double b)
{
    return a - b;
}

static double times(double a, double b)
{
    return a * b;
}

static double divide(double a, double b)
{
    return a / b;
}

static double relu(double x)
{
    return larger(x, 0);
}

static double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

static double gelu_by_erf(double x)
{
    return x / 2 * (1 + erf(x / sqrt(2)));
}

static double gelu_by_tanh(double x)
{
    return x / 2 * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
}

static void map_two(double (*function)(double, double), const gx_kernel_request *request,
                    const void *const *inputs, float *output)
{
    const float *a = inputs[0];
    const float *b = inputs[1];
    for (int64_t i = 0; i < gx_tensor_elements(&request->output); i++) {
        output[i] = (float)function(a[broadcast_source(&request->inputs[0], &request->output, i)],
                                    b[broadcast_source(&request->inputs[1], &request->output, i)]);
    }
}

static void map_one(double (*function)(double), const gx_kernel_request *request, const float *x,
                    float *output)
{
    for (int64_t i = 0; i < gx_tensor_elements(&request->output); i++) {
        output[i] = (float)function(x[i]);
    }
}

static void gelu(const gx_kernel_request *request, const void *const *inputs, void *output)
{
    const gx_gelu_params *params = request->params;
    map_one(params->tanh_approximation ? gelu_by_tanh : gelu_by_erf, request, inputs[0], output);
}

/* Normalisations */

static void softmax(const gx_kernel_request *request, const void *const *inputs, void *output)
{
    const gx_axis_params *params = request->params;
    const gx_tensor_type *type = &request->output;
    int64_t length = type->dims[params->axis];
    int64_t stride = gx_tensor_span(type, params->axis + 1, type->rank);
    for (int64_t line = 0; line < gx_tensor_elements(type) / length; line++) {
        int64_t first = line / stride * length * stride + line % stride;
        const float *x = (const float *)inputs[0] + first;
        double most = -INFINITY;
        double sum = 0;
        for (int64_t i = 0; i < length; i++) {
            most = larger(most, x[i * stride]);
        }
        for (int64_t i = 0; i < length; i++) {
            sum += exp(x[i * stride] - most);
        }
        for (int64_t i = 0; i < length; i++) {
            ((float *)output)[first + i * stride] = (float)(exp(x[i * stride] - most) / sum);
        }
    }
}

static void layer_normalization(const gx_kernel_request *request, const void *const *inputs,
                                void *output)
{
    const gx_layer_norm_params *params = request->params;
    const float *x = inputs[0];
    const float *scale = inputs[1];
    const float *bias = request->input_count > 2 ? inputs[2] : NULL;
    int64_t length = gx_tensor_span(&request->output, params->axis, request->output.rank);
    for (int64_t first = 0; first < gx_tensor_elements(&request->output); first += length) {
        double mean = mean_of(x, first, length);
        double squares = 0;
        for (int64_t i = 0; i < length; i++) {
            squares += (x[first + i] - mean) * (x[first + i] - mean);
        }
        double deviation = sqrt(squares / (double)length + params->epsilon);
        for (int64_t i = 0; i < length; i++) {
            double normal = (x[first + i] - mean) / deviation;
            ((float *)output)[first + i] = (float)(normal * scale[i] + (bias ? bias[i] : 0));
        }
    }
}

/* Ops that move elements of any type */

static void concat(const gx_kernel_request *request, const void *const *inputs, void *output)
{
    const gx_axis_params *params = request->params;
    int64_t rows = gx_tensor_span(&request->output, 0, params->axis);
    char *to = output;
    for (int64_t row = 0; row < rows; row++) {
        for (uint32_t i = 0; i < request->input_count; i++) {
            int64_t bytes = gx_tensor_bytes(&request->inputs[i]) / rows;
            if (bytes > 0) {
                memcpy(to, (const char *)inputs[i] + row * bytes, (size_t)bytes);
                to += bytes;
            }
        }
    }
}

static void reshape(const gx_kernel_request *request, const void *const *inputs, void *output)
{
    memcpy(output, inputs[0], (size_t)gx_tensor_bytes(&request->output));
}

static void transpose(const gx_kernel_request *request, const void *const *inputs, void *output)
{
    const gx_transpose_params *params = request->params;
    const gx_tensor_type *type = &request->output;
    int64_t bytes = gx_dtype_bytes(type->dtype);
    int64_t strides[GX_MAX_RANK];
    for (int axis = 0; axis < type->rank; axis++) {
        strides[axis] = gx_tensor_span(&request->inputs[0], params->perm[axis] + 1, type->rank);
    }
    for (int64_t i = 0; i < gx_tensor_elements(type); i++) {
        int64_t source = offset_of(i, type->rank, type->dims, strides);
        memcpy((char *)output + i * bytes, (const char *)inputs[0] + source * bytes, (size_t)bytes);
    }
}

/* The back end */

/* An op has one of the three functions. */
typedef struct {
    const char *op;
    kernel_function *whole;
    bool any_dtype;
    double (*of_one)(double);
    double (*of_two)(double, double);
} definition;

static const definition definitions[] = {
    {"matmul", matmul},
    {"gemm", gemm},
    {"linear", linear},
    {"conv", conv},
    {"max_pool", max_pool},
    {"average_pool", average_pool},
    {"global_average_pool", global_average_pool},
    {"add", .of_two = add},
    {"sub", .of_two = subtract},
    {"mul", .of_two = times},
    {"div", .of_two = divide},
    {"relu", .of_one = relu},
    {"gelu", gelu},
    {"tanh", .of_one = tanh},
    {"sigmoid", .of_one = sigmoid},
    {"softmax", softmax},
    {"layer_normalization", layer_normalization},
    {"concat", concat, .any_dtype = true},
    {"reshape", reshape, .any_dtype = true},
    {"flatten", reshape, .any_dtype = true},
    {"transpose", transpose, .any_dtype = true},
};

struct gx_kernel {
    const definition *definition;
    gx_kernel_request request;
};

static const definition *find(const char *op, gx_dtype dtype)
{
    for (size_t i = 0; i < GX_COUNT_OF(definitions); i++) {
        if (strcmp(definitions[i].op, op) == 0 && (dtype == GX_F32 || definitions[i].any_dtype)) {
            return &definitions[i];
        }
    }
    return NULL;
}

static bool has_kernel(const char *op, gx_dtype dtype)
{
    return find(op, dtype) != NULL;
}

static gx_status prepare(gx_backend_device *device, const gx_kernel_request *request,
                         gx_kernel **kernel, gx_error **error)
{
    (void)device;
    const definition *found = find(request->op, request->output.dtype);
    if (!found) {
        return gx_fail(error, GX_INVALID, "there is no reference kernel for %s of %s", request->op,
                       gx_dtype_name(request->output.dtype));
    }
    GX_KEEP(*kernel, malloc(sizeof **kernel));
    **kernel = (gx_kernel){found, *request};
    return GX_OK;
}

static void destroy_kernel(gx_kernel *kernel)
{
    free(kernel);
}

static gx_status launch(gx_kernel *kernel, gx_stream *stream, const void *const *inputs,
                        void *output, gx_error **error)
{
    (void)stream;
    (void)error;
    const definition *op = kernel->definition;
    if (op->of_one) {
        map_one(op->of_one, &kernel->request, inputs[0], output);
    } else if (op->of_two) {
        map_two(op->of_two, &kernel->request, inputs, output);
    } else {
        op->whole(&kernel->request, inputs, output);
    }
    return GX_OK;
}

const gx_backend gx_reference_backend = {
    .name = "reference",
    .open = gx_cpu_open,
    .close = gx_cpu_close,
    .attach_thread = gx_cpu_pin_thread,
    .allocate = gx_cpu_allocate,
    .release = gx_cpu_release,
    .write = gx_cpu_read_or_write,
    .read = gx_cpu_read_or_write,
    .has_kernel = has_kernel,
    .prepare = prepare,
    .destroy_kernel = destroy_kernel,
    .launch = launch,
    .copy = gx_cpu_copy,
};
