/* Kernels that sum along lines of a tensor. The order of every sum is fixed, so results repeat bit
 * for bit. A line may be read several times; after the first it comes from the caches. */
#ifndef GX_RUNTIME_CUDA_KERNELS_LINES_CUH
#define GX_RUNTIME_CUDA_KERNELS_LINES_CUH

#include "types.cuh"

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
    for (gx_index number = thread_in_grid() >> lines.team_shift; number < lines.starts.count;
         number += teams) {
        gx_index start = locate(lines.starts, number).first;
        body(line_share{number, start, int(threadIdx.x) & (team - 1), team, lines});
    }
}

/* Calls `body` with the number of each step along the line that this thread looks after. */
template <class Body> DEVICE void for_each_step(const line_share &share, Body body)
{
#pragma unroll 1
    for (gx_index step = share.member; step < share.line.steps.count; step += share.team) {
        body(step);
    }
}

/* Only for a line along one axis. */
DEVICE gx_index offset_of(const line_share &share, gx_index step)
{
    return share.start + step * share.line.steps.strides[0][0];
}

/* Gives every thread of the team the same result. */
template <class Value, class Join> DEVICE Value join_team(Value value, int team, Join join)
{
    const int warps = GX_BLOCK_THREADS / GX_WARP_THREADS;
    __shared__ Value of_warp[warps];
    if (team == 1) {
        return value;
    }
    value = join_warp(value, join);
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

template <class T, int width, class Term, class Join>
DEVICE auto join_group(group<T, width> values, Term term, Join join)
{
    auto joined = term(widen(values.items[0]));
#pragma unroll
    for (int lane = 1; lane < width; lane++) {
        joined = join(joined, term(widen(values.items[lane])));
    }
    return joined;
}

template <class Group, class Term, class Join>
DEVICE float join_line(const line_share &share, const Group *input, float empty, Term term,
                       Join join)
{
    float value = empty;
    for_each_step(share, [&](gx_index step) {
        value = join(value, join_group(input[offset_of(share, step)], term, join));
    });
    return join_team(value, share.team, join);
}

template <class T, int width, class Function, class... Others>
DEVICE group<T, width> map_group(Function function, group<T, width> first, Others... others)
{
    return narrow_group<T, width>(
        [&](int lane) { return function(widen(first.items[lane]), widen(others.items[lane])...); });
}

struct exponent_sum {
    float largest;
    float total; /* of exp(x - largest) */
};

template <class Group>
DEVICE exponent_sum sum_exponents(const line_share &share, const Group *input)
{
    /* fmaxf skips a NaN, which still reaches every output through the total. */
    float largest = join_line(
        share, input, -infinity(), [](float x) { return x; },
        [](float a, float b) { return fmaxf(a, b); });
    auto weight = [&](float x) { return expf(x - largest); };
    return {largest, join_line(share, input, 0.0f, weight, plus())};
}

/* Each is made from the sum of a line's weights, and maps an element less the largest. */
struct share_of_total {
    float scale;

    DEVICE share_of_total of(float total)
    {
        return {1.0f / total};
    }

    __device__ __forceinline__ float operator()(float x) const
    {
        return expf(x) * scale;
    }
};

struct log_share_of_total {
    float shift;

    DEVICE log_share_of_total of(float total)
    {
        return {logf(total)};
    }

    __device__ __forceinline__ float operator()(float x) const
    {
        return x - shift;
    }
};

template <class Group, class Result>
DEVICE void normalise_exponents(const gx_buffers &buffers, const gx_line_arguments &lines)
{
    const Group *input = static_cast<const Group *>(buffers.inputs[0]);
    Group *output = static_cast<Group *>(buffers.output);
    for_each_line(lines, [&](const line_share &share) {
        const exponent_sum exponents = sum_exponents(share, input);
        const Result result = Result::of(exponents.total);
        for_each_step(share, [&](gx_index step) {
            gx_index at = offset_of(share, step);
            output[at] =
                map_group([&](float x) { return result(x - exponents.largest); }, input[at]);
        });
    });
}

template <class T, int width>
DEVICE void softmax(const gx_buffers &buffers, const gx_line_arguments &lines)
{
    normalise_exponents<group<T, width>, share_of_total>(buffers, lines);
}

template <class T, int width>
DEVICE void log_softmax(const gx_buffers &buffers, const gx_line_arguments &lines)
{
    normalise_exponents<group<T, width>, log_share_of_total>(buffers, lines);
}

template <class Group, class Term>
DEVICE float mean_of_line(const line_share &share, const Group *input, Term term)
{
    return join_line(share, input, 0.0f, term, plus()) / float(share.line.divisor);
}

template <class T, int width>
DEVICE void layer_norm(const gx_buffers &buffers, const gx_line_arguments &lines)
{
    using Group = group<T, width>;
    const Group *input = static_cast<const Group *>(buffers.inputs[0]);
    const Group *scales = static_cast<const Group *>(buffers.inputs[1]);
    const Group *biases = static_cast<const Group *>(buffers.inputs[2]);
    Group *output = static_cast<Group *>(buffers.output);
    for_each_line(lines, [&](const line_share &share) {
        /* Measuring from one of the values keeps a large common offset from swamping the rest. */
        float origin = widen(input[share.start].items[0]);
        float centre = mean_of_line(share, input, [&](float x) { return x - origin; });
        auto deviation = [&](float x) { return (x - origin) - centre; };
        float variance =
            mean_of_line(share, input, [&](float x) { return deviation(x) * deviation(x); });
        float factor = 1.0f / sqrtf(variance + lines.epsilon);
        auto result = [&](float x, float scale, float bias) {
            return deviation(x) * factor * scale + bias;
        };
        for_each_step(share, [&](gx_index step) {
            gx_index at = offset_of(share, step);
            output[at] =
                map_group(result, input[at], scales[step], biases ? biases[step] : Group{});
        });
    });
}

DEVICE float share_of(float total, gx_index divisor)
{
    return total / float(divisor);
}

DEVICE i64 share_of(wrapping total, gx_index divisor)
{
    return divisor == 0 ? 0 : i64(total) / divisor;
}

/* One output for each line, which may cover any axes. */
template <class T, int width, class Result>
DEVICE void reduce(const gx_buffers &buffers, const gx_line_arguments &lines)
{
    const auto *input = static_cast<const group<T, width> *>(buffers.inputs[0]);
    auto term = [](wide<T> x) { return summand(x); };
    for_each_line(lines, [&](const line_share &share) {
        auto total = term(0);
        for_each_step(share, [&](gx_index step) {
            total += join_group(input[share.start + locate(lines.steps, step).first], term, plus());
        });
        total = join_team(total, share.team, plus());
        if (share.member == 0) {
            static_cast<Result *>(buffers.output)[share.number] =
                narrow<Result>(wide<Result>(share_of(total, lines.divisor)));
        }
    });
}

#endif
