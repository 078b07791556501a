/* The sums of batch normalisation, and the reductions that are laid out like them. Each reads its
 * operands once. */
#include "sums.cuh"

/* An origin that is not finite would spoil the elements that are. */
template <class T> DEVICE float as_origin(T element)
{
    float value = widen(element);
    return fabsf(value) < infinity() ? value : 0.0f;
}

/* Measuring from one of the values keeps a large mean from swamping the variance. Each thread
 * measures from its own first element, so that one outlier costs few digits, and then moves its
 * sums to the channel's first. */
template <class T, int width>
DEVICE void channel_moments(const gx_buffers &buffers, const gx_sum_arguments &job)
{
    const auto *x = static_cast<const group<T, width> *>(buffers.inputs[0]);
    auto origin_of = [&](gx_index channel) {
        const T *first = static_cast<const T *>(buffers.inputs[0]) + channel * job.channel_stride;
        return job.steps > 0 ? double(as_origin(*first)) : 0.0;
    };
    auto gather = [&](const column_share &share, sum_pair(&totals)[width]) {
        if (share.first_step >= job.steps) {
            return;
        }
        const group<T, width> origins = x[share.offset(share.first_step)];
        unsigned count = 0;
        auto add = [&](int lane, float2 &sums, float value) {
            float distance = value - as_origin(origins.items[lane]);
            sums.x += distance;
            sums.y += distance * distance;
            count += lane == 0;
        };
        add_up(share, totals, add, x);
#pragma unroll
        for (int lane = 0; lane < width; lane++) {
            double shift = as_origin(origins.items[lane]) - origin_of(share.channel(lane));
            double moved = totals[lane].first + count * shift;
            totals[lane] = {moved, totals[lane].second + shift * (totals[lane].first + moved)};
        }
    };
    sum_channels<width>(buffers, job, gather, [&](gx_index channel, sum_pair total) {
        double centre = total.first * job.scale;
        float variance = float(total.second * job.scale - centre * centre);
        float *moments = static_cast<float *>(buffers.output);
        moments[channel] = float(origin_of(channel) + centre);
        moments[job.channels + channel] = variance < 0.0f ? 0.0f : variance;
    });
}

template <class T, int width>
DEVICE void channel_sums(const gx_buffers &buffers, const gx_sum_arguments &job)
{
    using Group = group<T, width>;
    auto gather = [&](const column_share &share, sum_pair(&totals)[width]) {
        float means[width];
#pragma unroll
        for (int lane = 0; lane < width; lane++) {
            means[lane] = static_cast<const float *>(buffers.inputs[2])[share.channel(lane)];
        }
        auto add = [&](int lane, float2 &sums, float dy, float x) {
            sums.x += dy;
            sums.y += dy * (x - means[lane]);
        };
        add_up(share, totals, add, static_cast<const Group *>(buffers.inputs[0]),
               static_cast<const Group *>(buffers.inputs[1]));
    };
    sum_channels<width>(buffers, job, gather, [&](gx_index channel, sum_pair total) {
        float *sums = static_cast<float *>(buffers.output);
        sums[channel] = float(total.first);
        sums[job.channels + channel] = float(total.second);
    });
}

template <class T, int width, class Result>
DEVICE void channel_totals(const gx_buffers &buffers, const gx_sum_arguments &job)
{
    auto gather = [&](const column_share &share, sum_pair(&totals)[width]) {
        add_up(
            share, totals, [](int, float2 &sums, float x) { sums.x += x; },
            static_cast<const group<T, width> *>(buffers.inputs[0]));
    };
    sum_channels<width>(buffers, job, gather, [&](gx_index channel, sum_pair total) {
        static_cast<Result *>(buffers.output)[channel] =
            narrow<Result>(float(total.first * job.scale));
    });
}
