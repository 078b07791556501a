/* Kernels that reduce along lines of a tensor. The order of every sum is fixed, so results repeat
 * bit for bit. A line is read several times; after the first it comes from the caches. */
#include "common.cuh"

/* One thread's share of one line. */
struct line_share {
    gx_index number;
    gx_index start;
    int member; /* this thread's place in its team */
    int team;
    const gx_line_arguments &line;
};

/* A whole team takes the same turns, so `body` may synchronise it. */
template <class Body> DEVICE void for_each_line(const gx_line_arguments &lines, Body body)
{
    int team = 1 << lines.team_shift;
    gx_index teams = threads_in_grid() >> lines.team_shift;
#pragma unroll 1
    for (gx_index number = thread_in_grid() >> lines.team_shift; number < lines.count;
         number += teams) {
        gx_index outer = number;
        gx_index inner = split_off(outer, lines.stride);
        gx_index start = outer * lines.length * lines.stride.value + inner;
        body(line_share{number, start, int(threadIdx.x) & (team - 1), team, lines});
    }
}

/* Calls one of the two with each position in the line that this thread looks after. */
template <class OnQuad, class OnSingle>
DEVICE void for_each_position(const line_share &share, OnQuad on_quad, OnSingle on_single)
{
    if (share.line.quads > 0) {
#pragma unroll 1
        for (gx_index quad = share.member; quad < share.line.quads; quad += share.team) {
            on_quad(quad * GX_QUAD);
        }
        return;
    }
#pragma unroll 1
    for (gx_index index = share.member; index < share.line.length; index += share.team) {
        on_single(index * share.line.stride.value);
    }
}

/* Gives every thread of the team the same result. */
template <class Join> DEVICE float join_team(float value, int team, Join join)
{
    const unsigned whole_warp = 0xffffffffU;
    const int warps = GX_BLOCK_THREADS / GX_WARP_THREADS;
    __shared__ float of_warp[warps];
    if (team == 1) {
        return value;
    }
    for (int distance = GX_WARP_THREADS / 2; distance > 0; distance /= 2) {
        value = join(value, __shfl_xor_sync(whole_warp, value, distance));
    }
    if (team == GX_WARP_THREADS) {
        return value;
    }
    if (threadIdx.x % GX_WARP_THREADS == 0) {
        of_warp[threadIdx.x / GX_WARP_THREADS] = value;
    }
    __syncthreads();
    value = of_warp[0];
    for (int warp = 1; warp < warps; warp++) {
        value = join(value, of_warp[warp]);
    }
    /* The next reduction writes of_warp again. */
    __syncthreads();
    return value;
}

template <class Term, class Join>
DEVICE float reduce(const line_share &share, const float *line, float empty, Term term, Join join)
{
    float value = empty;
    for_each_position(
        share,
        [&](gx_index at) {
            float4 terms = map_quad(term, quad_at(line + at));
            value = join(value, join(join(terms.x, terms.y), join(terms.z, terms.w)));
        },
        [&](gx_index at) { value = join(value, term(line[at])); });
    return join_team(value, share.team, join);
}

template <class Term> DEVICE float sum(const line_share &share, const float *line, Term term)
{
    return reduce(share, line, 0.0f, term, [](float a, float b) { return a + b; });
}

template <class Term> DEVICE float mean(const line_share &share, const float *line, Term term)
{
    return sum(share, line, term) / float(share.line.length);
}

/* Sets each element of the line `output` to `function` of the same element of each operand. */
template <class Function, class... Lines>
DEVICE void map_line(const line_share &share, float *output, Function function, Lines... operands)
{
    for_each_position(
        share,
        [&](gx_index at) { quad_at(output + at) = map_quad(function, quad_at(operands + at)...); },
        [&](gx_index at) { output[at] = function(operands[at]...); });
}

KERNEL gx_softmax(const gx_buffers buffers, const gx_line_arguments arguments)
{
    for_each_line(arguments, [&](const line_share &share) {
        const float *input = floats(buffers.inputs[0]) + share.start;
        /* fmaxf skips a NaN, which still reaches every output through the total. */
        float largest = reduce(
            share, input, -infinity(), [](float x) { return x; },
            [](float a, float b) { return fmaxf(a, b); });
        auto weight = [&](float x) { return expf(x - largest); };
        float scale = 1.0f / sum(share, input, weight);
        auto probability = [&](float x) { return weight(x) * scale; };
        map_line(share, floats(buffers.output) + share.start, probability, input);
    });
}

KERNEL gx_layer_norm(const gx_buffers buffers, const gx_line_arguments arguments)
{
    const float *scales = floats(buffers.inputs[1]);
    const float *biases = floats(buffers.inputs[2]);
    for_each_line(arguments, [&](const line_share &share) {
        const float *input = floats(buffers.inputs[0]) + share.start;
        float *output = floats(buffers.output) + share.start;
        /* Measuring from one of the values keeps a large common offset from swamping the rest. */
        float origin = input[0];
        float centre = mean(share, input, [&](float x) { return x - origin; });
        auto deviation = [&](float x) { return (x - origin) - centre; };
        float variance = mean(share, input, [&](float x) { return deviation(x) * deviation(x); });
        float factor = 1.0f / sqrtf(variance + arguments.epsilon);
        auto scaled = [&](float x, float scale) { return deviation(x) * factor * scale; };
        auto biased = [&](float x, float scale, float bias) { return scaled(x, scale) + bias; };
        if (biases) {
            map_line(share, output, biased, input, scales, biases);
        } else {
            map_line(share, output, scaled, input, scales);
        }
    });
}

/* One output for each line. */
KERNEL gx_mean(const gx_buffers buffers, const gx_line_arguments arguments)
{
    for_each_line(arguments, [&](const line_share &share) {
        const float *input = floats(buffers.inputs[0]) + share.start;
        float value = mean(share, input, [](float x) { return x; });
        if (share.member == 0) {
            floats(buffers.output)[share.number] = value;
        }
    });
}
