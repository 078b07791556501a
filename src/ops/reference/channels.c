/* Reference kernels that sum over each channel of a batch, for batch normalisation. */
#include "ops/reference/image.h"
#include "ops/reference/kernels.h"

/* One channel of an operand, through all the samples. */
typedef struct {
    gx_dtype dtype;
    const void *data;
    gx_image image;
    int64_t number;
} channel;

static channel channel_of(const gx_kernel_request *request, const void *const *inputs, int input,
                          int64_t number)
{
    const gx_tensor_type *type = &request->inputs[input];
    return (channel){type->dtype, inputs[input], gx_image_of(request, type), number};
}

static int64_t length_of(const channel *of)
{
    return of->image.samples * of->image.positions;
}

static double read_at(const channel *of, int64_t i)
{
    int64_t positions = of->image.positions;
    return gx_element_load(of->dtype, of->data,
                           gx_image_index(&of->image, i / positions, of->number, i % positions));
}

static double sum_of(const channel *x)
{
    double sum = 0;
    for (int64_t i = 0; i < length_of(x); i++) {
        sum += read_at(x, i);
    }
    return sum;
}

gx_status gx_reference_channel_moments(const gx_kernel_request *request, const void *const *inputs,
                                       void *output, gx_error **error)
{
    (void)error;
    float *moments = output;
    int64_t channels = request->output.dims[1];
    for (int64_t number = 0; number < channels; number++) {
        channel x = channel_of(request, inputs, 0, number);
        double mean = sum_of(&x) / (double)length_of(&x);
        double squares = 0;
        for (int64_t i = 0; i < length_of(&x); i++) {
            double distance = read_at(&x, i) - mean;
            squares += distance * distance;
        }
        moments[number] = (float)mean;
        moments[channels + number] = (float)(squares / (double)length_of(&x));
    }
    return GX_OK;
}

gx_status gx_reference_channel_sums(const gx_kernel_request *request, const void *const *inputs,
                                    void *output, gx_error **error)
{
    (void)error;
    const float *means = inputs[2];
    float *sums = output;
    int64_t channels = request->output.dims[1];
    for (int64_t number = 0; number < channels; number++) {
        channel dy = channel_of(request, inputs, 0, number);
        channel x = channel_of(request, inputs, 1, number);
        double products = 0;
        for (int64_t i = 0; i < length_of(&x); i++) {
            products += read_at(&dy, i) * (read_at(&x, i) - means[number]);
        }
        sums[number] = (float)sum_of(&dy);
        sums[channels + number] = (float)products;
    }
    return GX_OK;
}
