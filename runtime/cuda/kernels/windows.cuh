/* Pools, lrn, and the convolution of last resort. One thread computes one output, or a group
 * of those whose windows lie side by side, and neighbours read neighbouring windows. */
#include "types.cuh"

/* The part of a window along one axis that lies in the input: first, first + dilation and so on,
 * below `end`. */
struct taps {
    gx_index first;
    gx_index end;
    gx_index count_with_pads;
};

/* How many of 0, dilation, 2 * dilation and so on lie below a `distance` above 0. */
DEVICE gx_index taps_within(gx_index distance, gx_index dilation)
{
    return dilation == 1 ? distance : (distance + dilation - 1) / dilation;
}

/* Takes this axis's position off the output's `index`, and gives where its window starts. */
DEVICE gx_index split_off_start(gx_index &index, const gx_window_axis &axis)
{
    return split_off(index, axis.outputs) * axis.stride - axis.pad_before;
}

DEVICE taps split_off_taps(gx_index &index, const gx_window_axis &axis)
{
    gx_index start = split_off_start(index, axis);
    gx_index end = start + (axis.kernel - 1) * axis.dilation + 1;
    gx_index skipped = start < 0 ? taps_within(-start, axis.dilation) : 0;
    gx_index padded_end = axis.inputs + axis.pad_after;
    return {start + skipped * axis.dilation, min(end, axis.inputs),
            end <= padded_end ? axis.kernel : taps_within(padded_end - start, axis.dilation)};
}

/* Visits the offset of each input in the window of output `index`, and gives the window's size with
 * its pads. */
template <class Visit>
DEVICE gx_index visit_window(const gx_pool_arguments &pool, gx_index index, Visit visit)
{
    const gx_window_axis &depth = pool.axes[0];
    const gx_window_axis &height = pool.axes[1];
    const gx_window_axis &width = pool.axes[2];
    const gx_index channel = split_off(index, pool.interleaved);
    taps xs = split_off_taps(index, width);
    taps ys = split_off_taps(index, height);
    taps zs = split_off_taps(index, depth);
#pragma unroll 1
    for (gx_index z = zs.first; z < zs.end; z += depth.dilation) {
#pragma unroll 1
        for (gx_index y = ys.first; y < ys.end; y += height.dilation) {
            gx_index row = ((index * depth.inputs + z) * height.inputs + y) * width.inputs;
#pragma unroll 1
            for (gx_index x = xs.first; x < xs.end; x += width.dilation) {
                visit((row + x) * pool.interleaved.value + channel);
            }
        }
    }
    return xs.count_with_pads * ys.count_with_pads * zs.count_with_pads;
}

/* Calls visit(offset, lane, element) for each lane of each of x's groups in the window. */
template <class T, int width, class Visit>
DEVICE gx_index visit_elements(const gx_pool_arguments &pool, const void *x, gx_index index,
                               Visit visit)
{
    return visit_window(pool, index, [&](gx_index at) {
        const auto elements = static_cast<const group<T, width> *>(x)[at];
        for_each_lane<width>([&](int lane) { visit(at, lane, widen(elements.items[lane])); });
    });
}

template <class T, int width>
DEVICE void max_pool(const gx_buffers &buffers, const gx_pool_arguments &pool)
{
    for_each_index(pool.count, [&](gx_index index) {
        float largest[width];
        for_each_lane<width>([&](int lane) { largest[lane] = -infinity(); });
        /* Nothing compares as above a NaN, so one that is taken stays. */
        visit_elements<T, width>(pool, buffers.inputs[0], index, [&](gx_index, int lane, float x) {
            largest[lane] = x > largest[lane] || isnan(x) ? x : largest[lane];
        });
        static_cast<group<T, width> *>(buffers.output)[index] =
            narrow_group<T, width>([&](int lane) { return largest[lane]; });
    });
}

template <class T, int width>
DEVICE void average_pool(const gx_buffers &buffers, const gx_pool_arguments &pool)
{
    for_each_index(pool.count, [&](gx_index index) {
        float totals[width] = {};
        gx_index count = 0;
        auto add = [&](gx_index, int lane, float x) {
            totals[lane] += x;
            count += lane == 0;
        };
        gx_index count_with_pads = visit_elements<T, width>(pool, buffers.inputs[0], index, add);
        const float divisor = float(pool.count_include_pad ? count_with_pads : count);
        static_cast<group<T, width> *>(buffers.output)[index] =
            narrow_group<T, width>([&](int lane) { return totals[lane] / divisor; });
    });
}

/* Calls visit(tap, position) for each tap of a window at `start` that falls in the input. */
template <class Visit>
DEVICE void for_each_tap(const gx_window_axis &axis, gx_index start, Visit visit)
{
#pragma unroll 1
    for (gx_index tap = 0, at = start; tap < axis.kernel; tap++, at += axis.dilation) {
        if (at >= 0 && at < axis.inputs) {
            visit(tap, at);
        }
    }
}

template <class T>
DEVICE float dot(const T *a, gx_index a_step, const T *b, gx_index b_step, gx_index count)
{
    float sum = 0.0f;
#pragma unroll 1
    for (gx_index i = 0; i < count; i++) {
        sum += widen(a[i * a_step]) * widen(b[i * b_step]);
    }
    return sum;
}

template <class T>
DEVICE void convolution(const gx_buffers &buffers, const gx_convolution_arguments &job)
{
    const gx_window_axis &depth = job.window.axes[0];
    const gx_window_axis &height = job.window.axes[1];
    const gx_window_axis &width = job.window.axes[2];
    const gx_index pixels = depth.inputs * height.inputs * width.inputs;
    const gx_index taps = depth.kernel * height.kernel * width.kernel;
    const bool last = job.channels_last;
    const gx_index channel_step = last ? 1 : pixels;
    for_each_index(job.window.count, [&](gx_index index) {
        gx_index image = index;
        gx_index filter = split_off(image, job.window.interleaved);
        gx_index left = split_off_start(image, width);
        gx_index top = split_off_start(image, height);
        gx_index front = split_off_start(image, depth);
        filter = last ? filter : split_off(image, job.filters);
        gx_index group = filter;
        split_off(group, job.group_filters);
        const T *input = static_cast<const T *>(buffers.inputs[0]) + image * job.channels * pixels +
                         group * job.group_channels * channel_step;
        const T *weight =
            static_cast<const T *>(buffers.inputs[1]) + filter * job.group_channels * taps;
        float sum = 0.0f;
        for_each_tap(depth, front, [&](gx_index k, gx_index z) {
            for_each_tap(height, top, [&](gx_index j, gx_index y) {
                for_each_tap(width, left, [&](gx_index i, gx_index x) {
                    gx_index pixel = (z * height.inputs + y) * width.inputs + x;
                    gx_index tap = (k * height.kernel + j) * width.kernel + i;
                    sum += dot(input + pixel * (last ? job.channels : 1), channel_step,
                               weight + tap * (last ? job.group_channels : 1), last ? 1 : taps,
                               job.group_channels);
                });
            });
        });
        static_cast<T *>(buffers.output)[index] = narrow<T>(sum);
    });
}

template <class T, int width>
DEVICE void lrn(const gx_buffers &buffers, const gx_lrn_arguments &job)
{
    using Group = group<T, width>;
    for_each_index(job.count, [&](gx_index index) {
        const Group *centre = static_cast<const Group *>(buffers.inputs[0]) + index;
        gx_index rest = index;
        split_off(rest, job.channel_stride);
        gx_index channel = split_off(rest, job.channels);
        gx_index last = min(job.channels_after, job.channels.value - 1 - channel);
        float squares[width] = {};
#pragma unroll 1
        for (gx_index step = -min(job.channels_before, channel); step <= last; step++) {
            const Group x = centre[step * job.channel_stride.value];
            for_each_lane<width>(
                [&](int lane) { squares[lane] += widen(x.items[lane]) * widen(x.items[lane]); });
        }
        const Group x = *centre;
        static_cast<Group *>(buffers.output)[index] = narrow_group<T, width>([&](int lane) {
            return widen(x.items[lane]) / powf(job.bias + job.scale * squares[lane], job.exponent);
        });
    });
}
