/* Kernels in which each output depends on one element of each operand. */
#include "common.cuh"

template <class Function>
DEVICE void map(const gx_buffers &buffers, const gx_unary_arguments &arguments, Function function)
{
    const float *input = floats(buffers.inputs[0]);
    float *output = floats(buffers.output);
    gx_index quads = arguments.count / GX_QUAD;
    for_each_index(0, quads, [&](gx_index quad) {
        quad_at(output + quad * GX_QUAD) = map_quad(function, quad_at(input + quad * GX_QUAD));
    });
    for_each_index(quads * GX_QUAD, arguments.count,
                   [&](gx_index index) { output[index] = function(input[index]); });
}

KERNEL gx_relu(const gx_buffers buffers, const gx_unary_arguments arguments)
{
    /* fmaxf would turn NaN into 0. */
    map(buffers, arguments, [](float x) { return x < 0.0f ? 0.0f : x; });
}

KERNEL gx_gelu(const gx_buffers buffers, const gx_unary_arguments arguments)
{
    map(buffers, arguments, [](float x) {
        const float root_of_half = 0.70710678f;
        return 0.5f * x * (1.0f + erff(x * root_of_half));
    });
}

KERNEL gx_gelu_tanh(const gx_buffers buffers, const gx_unary_arguments arguments)
{
    map(buffers, arguments, [](float x) {
        const float root_of_2_over_pi = 0.79788456f;
        return 0.5f * x * (1.0f + tanhf(root_of_2_over_pi * (x + 0.044715f * x * x * x)));
    });
}

KERNEL gx_tanh(const gx_buffers buffers, const gx_unary_arguments arguments)
{
    map(buffers, arguments, [](float x) { return tanhf(x); });
}

KERNEL gx_sigmoid(const gx_buffers buffers, const gx_unary_arguments arguments)
{
    map(buffers, arguments, [](float x) { return 1.0f / (1.0f + expf(-x)); });
}

/* Along axis 0 an operand is either dense or constant. */
DEVICE float4 load_quad(const float *first, gx_index stride)
{
    if (stride == 0) {
        return repeated(*first);
    }
    return quad_at(first);
}

template <class Function>
DEVICE void combine(void *result, const void *first, const void *second,
                    const gx_broadcast_arguments &arguments, Function function)
{
    const gx_grid_walk &walk = arguments.walk;
    const float *a = floats(first);
    const float *b = floats(second);
    float *output = floats(result);
    for_each_index(0, arguments.quads, [&](gx_index quad) {
        offset_pair at = locate(walk, quad * GX_QUAD);
        quad_at(output + quad * GX_QUAD) =
            map_quad(function, load_quad(a + at.first, walk.strides[0][0]),
                     load_quad(b + at.second, walk.strides[1][0]));
    });
    for_each_index(arguments.quads * GX_QUAD, walk.count, [&](gx_index index) {
        offset_pair at = locate(walk, index);
        output[index] = function(a[at.first], b[at.second]);
    });
}

KERNEL gx_add(const gx_buffers buffers, const gx_broadcast_arguments arguments)
{
    combine(buffers.output, buffers.inputs[0], buffers.inputs[1], arguments,
            [](float a, float b) { return a + b; });
}

KERNEL gx_sub(const gx_buffers buffers, const gx_broadcast_arguments arguments)
{
    combine(buffers.output, buffers.inputs[0], buffers.inputs[1], arguments,
            [](float a, float b) { return a - b; });
}

KERNEL gx_mul(const gx_buffers buffers, const gx_broadcast_arguments arguments)
{
    combine(buffers.output, buffers.inputs[0], buffers.inputs[1], arguments,
            [](float a, float b) { return a * b; });
}

KERNEL gx_div(const gx_buffers buffers, const gx_broadcast_arguments arguments)
{
    combine(buffers.output, buffers.inputs[0], buffers.inputs[1], arguments,
            [](float a, float b) { return a / b; });
}

/* output = scale * input. The input is both operands, and the unused loads compile away. */
KERNEL gx_spread(const gx_buffers buffers, const gx_broadcast_arguments arguments)
{
    combine(buffers.output, buffers.inputs[0], buffers.inputs[0], arguments,
            [&](float a, float) { return arguments.scale * a; });
}

/* output += input. The output is the first operand. */
KERNEL gx_add_to_output(const gx_buffers buffers, const gx_broadcast_arguments arguments)
{
    combine(buffers.output, buffers.output, buffers.inputs[0], arguments,
            [](float a, float b) { return a + b; });
}
