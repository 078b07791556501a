/* Reference kernels that sum along axes: softmax, the losses, layer normalisation, reductions and
 * running sums. */
#include "ops/reference/elements.h"
#include "ops/reference/kernels.h"

#include <inttypes.h>

/* The elements of input 0 that differ only along some neighbouring axes. */
typedef struct {
    gx_dtype dtype;
    const void *data;
    int64_t length, stride;
    int64_t first;
} line;

static int64_t line_count(const gx_tensor_type *type, int first_axis, int end_axis)
{
    return gx_tensor_span(type, 0, first_axis) * gx_tensor_span(type, end_axis, type->rank);
}

static line line_of(const gx_tensor_type *type, const void *data, int first_axis, int end_axis,
                    int64_t number)
{
    int64_t length = gx_tensor_span(type, first_axis, end_axis);
    int64_t stride = gx_tensor_span(type, end_axis, type->rank);
    return (line){type->dtype, data, length, stride,
                  number / stride * length * stride + number % stride};
}

static int64_t index_in(const line *of, int64_t i)
{
    return of->first + i * of->stride;
}

static double read_at(const line *of, int64_t i)
{
    return gx_element_load(of->dtype, of->data, index_in(of, i));
}

/* Softmax and the losses */

/* The logarithm of an element's softmax is the element less both of these. */
typedef struct {
    double most;
    double log_sum;
} softmax_shift;

static softmax_shift shift_of(const line *x)
{
    double most = -INFINITY;
    double sum = 0;
    for (int64_t i = 0; i < x->length; i++) {
        most = gx_larger(most, read_at(x, i));
    }
    for (int64_t i = 0; i < x->length; i++) {
        sum += exp(read_at(x, i) - most);
    }
    return (softmax_shift){most, log(sum)};
}

static double log_softmax_at(const line *x, softmax_shift shift, int64_t i)
{
    return read_at(x, i) - shift.most - shift.log_sum;
}

static gx_status softmax(const gx_kernel_request *request, const void *data, void *output,
                         bool logarithm)
{
    int axis = ((const gx_axis_params *)request->params)->axis;
    for (int64_t number = 0; number < line_count(&request->output, axis, axis + 1); number++) {
        line x = line_of(&request->output, data, axis, axis + 1, number);
        softmax_shift shift = shift_of(&x);
        for (int64_t i = 0; i < x.length; i++) {
            double value = log_softmax_at(&x, shift, i);
            gx_element_store(x.dtype, output, index_in(&x, i), logarithm ? value : exp(value));
        }
    }
    return GX_OK;
}

gx_status gx_reference_softmax(const gx_kernel_request *request, const void *const *inputs,
                               void *output, gx_error **error)
{
    (void)error;
    return softmax(request, inputs[0], output, false);
}

gx_status gx_reference_log_softmax(const gx_kernel_request *request, const void *const *inputs,
                                   void *output, gx_error **error)
{
    (void)error;
    return softmax(request, inputs[0], output, true);
}

gx_status gx_reference_softmax_cross_entropy_loss(const gx_kernel_request *request,
                                                  const void *const *inputs, void *output,
                                                  gx_error **error)
{
    const gx_loss_params *params = request->params;
    gx_dtype dtype = request->output.dtype;
    double losses = 0;
    double weights = 0;
    for (int64_t number = 0; number < line_count(&request->inputs[0], 1, 2); number++) {
        line scores = line_of(&request->inputs[0], inputs[0], 1, 2, number);
        int64_t label = gx_whole_load(request->inputs[1].dtype, inputs[1], number);
        double loss = 0;
        if (!params->ignores || label != params->ignored_label) {
            if (label < 0 || label >= scores.length) {
                return gx_fail(error, GX_INVALID,
                               "label %" PRId64 " is out of range for %" PRId64 " classes", label,
                               scores.length);
            }
            double weight = request->input_count > 2 ? gx_element_load(dtype, inputs[2], label) : 1;
            loss = -weight * log_softmax_at(&scores, shift_of(&scores), label);
            weights += weight;
        }
        losses += loss;
        if (params->reduction == GX_LOSS_NONE) {
            gx_element_store(dtype, output, number, loss);
        }
    }
    if (params->reduction != GX_LOSS_NONE) {
        gx_element_store(dtype, output, 0,
                         params->reduction == GX_LOSS_MEAN ? losses / weights : losses);
    }
    return GX_OK;
}

gx_status gx_reference_mean_squared_error(const gx_kernel_request *request,
                                          const void *const *inputs, void *output, gx_error **error)
{
    (void)error;
    const gx_loss_params *params = request->params;
    gx_dtype dtype = request->inputs[0].dtype;
    int64_t count = gx_tensor_elements(&request->inputs[0]);
    double squares = 0;
    for (int64_t i = 0; i < count; i++) {
        double distance =
            gx_element_load(dtype, inputs[0], i) - gx_element_load(dtype, inputs[1], i);
        squares += distance * distance;
    }
    gx_element_store(request->output.dtype, output, 0,
                     params->reduction == GX_LOSS_MEAN ? squares / (double)count : squares);
    return GX_OK;
}

/* Layer normalisation */

static double mean_of(const line *x)
{
    double sum = 0;
    for (int64_t i = 0; i < x->length; i++) {
        sum += read_at(x, i);
    }
    return sum / (double)x->length;
}

static double deviation_of(const line *x, double mean, double epsilon)
{
    double squares = 0;
    for (int64_t i = 0; i < x->length; i++) {
        double distance = read_at(x, i) - mean;
        squares += distance * distance;
    }
    return sqrt(squares / (double)x->length + epsilon);
}

gx_status gx_reference_layer_normalization(const gx_kernel_request *request,
                                           const void *const *inputs, void *output,
                                           gx_error **error)
{
    (void)error;
    const gx_layer_norm_params *params = request->params;
    const gx_tensor_type *type = &request->inputs[0];
    for (int64_t number = 0; number < line_count(type, params->axis, type->rank); number++) {
        line x = line_of(type, inputs[0], params->axis, type->rank, number);
        double mean = mean_of(&x);
        double deviation = deviation_of(&x, mean, params->epsilon);
        for (int64_t i = 0; i < x.length; i++) {
            double scale = gx_element_load(x.dtype, inputs[1], i);
            double bias = request->input_count > 2 ? gx_element_load(x.dtype, inputs[2], i) : 0;
            gx_element_store(x.dtype, output, index_in(&x, i),
                             (read_at(&x, i) - mean) / deviation * scale + bias);
        }
    }
    return GX_OK;
}

gx_status gx_reference_inverse_deviation(const gx_kernel_request *request,
                                         const void *const *inputs, void *output, gx_error **error)
{
    (void)error;
    const gx_layer_norm_params *params = request->params;
    const gx_tensor_type *type = &request->inputs[0];
    for (int64_t number = 0; number < line_count(type, params->axis, type->rank); number++) {
        line x = line_of(type, inputs[0], params->axis, type->rank, number);
        gx_element_store(request->output.dtype, output, number,
                         1 / deviation_of(&x, mean_of(&x), params->epsilon));
    }
    return GX_OK;
}

/* Sums of floats or of integers */

typedef struct {
    double real;
    uint64_t whole;
} total;

static void add_element(total *sum, gx_dtype dtype, const void *data, int64_t index)
{
    if (gx_dtype_is_float(dtype)) {
        sum->real += gx_element_load(dtype, data, index);
    } else {
        sum->whole += (uint64_t)gx_whole_load(dtype, data, index);
    }
}

static void store_total(total sum, int64_t divisor, gx_dtype dtype, void *data, int64_t index)
{
    if (gx_dtype_is_float(dtype)) {
        gx_element_store(dtype, data, index, sum.real / (double)divisor);
    } else {
        gx_whole_store(dtype, data, index, divisor ? (uint64_t)((int64_t)sum.whole / divisor) : 0);
    }
}

gx_status gx_reference_reduce(const gx_kernel_request *request, const void *const *inputs,
                              void *output, gx_error **error)
{
    (void)error;
    const gx_reduce_params *params = request->params;
    const gx_tensor_type *type = &request->inputs[0];
    gx_tensor_type kept = *type;
    gx_tensor_type reduced = *type;
    for (int axis = 0; axis < type->rank; axis++) {
        (params->axes >> axis & 1 ? &kept : &reduced)->dims[axis] = 1;
    }
    int64_t count = gx_tensor_elements(&reduced);
    gx_coordinates outer = {0};
    for (int64_t i = 0; i < gx_tensor_elements(&kept); i++) {
        int64_t first = gx_coordinates_index(&outer, type->rank, type);
        gx_coordinates inner = {0};
        total sum = {0};
        for (int64_t j = 0; j < count; j++) {
            add_element(&sum, type->dtype, inputs[0],
                        first + gx_coordinates_index(&inner, type->rank, type));
            gx_coordinates_advance(&inner, &reduced);
        }
        store_total(sum, params->mean ? count : 1, request->output.dtype, output, i);
        gx_coordinates_advance(&outer, &kept);
    }
    return GX_OK;
}

gx_status gx_reference_cum_sum(const gx_kernel_request *request, const void *const *inputs,
                               void *output, gx_error **error)
{
    (void)error;
    const gx_cum_sum_params *params = request->params;
    int axis = params->axis;
    for (int64_t number = 0; number < line_count(&request->output, axis, axis + 1); number++) {
        line x = line_of(&request->output, inputs[0], axis, axis + 1, number);
        total sum = {0};
        for (int64_t i = 0; i < x.length; i++) {
            int64_t index = index_in(&x, params->reverse ? x.length - 1 - i : i);
            total before = sum;
            add_element(&sum, x.dtype, x.data, index);
            store_total(params->exclusive ? before : sum, 1, x.dtype, output, index);
        }
    }
    return GX_OK;
}
