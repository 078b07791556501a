/* The gradients of pools, and those of the convolution of last resort. Each output gathers what
 * reaches it, so that nothing is added to twice. */
#include "windows.cuh"

/* Calls visit(tap, output) for each output along the axis whose window has a tap at `position`. */
template <class Visit>
DEVICE void for_each_reader(const gx_window_axis &axis, const gx_reader_axis &divisors,
                            gx_index position, Visit visit)
{
    const gx_index span = (axis.kernel - 1) * axis.dilation;
    gx_index output = position + axis.pad_before;
    split_off(output, divisors.stride);
    output = min(output, axis.outputs.value - 1);
#pragma unroll 1
    for (gx_index distance = position + axis.pad_before - output * axis.stride;
         output >= 0 && distance <= span; output--, distance += axis.stride) {
        gx_index tap = distance;
        if (split_off(tap, divisors.dilation) == 0) {
            visit(tap, output);
        }
    }
}

/* An element of x. With its channels last they are `interleaved`, and otherwise part of `plane`. */
struct input_place {
    gx_index interleaved;
    gx_index x, y, z;
    gx_index plane;
};

DEVICE input_place place_of(gx_index index, const gx_window_gradient_arguments &job)
{
    gx_index interleaved = split_off(index, job.interleaved);
    gx_index x = split_off(index, job.axes[2].inputs);
    gx_index y = split_off(index, job.axes[1].inputs);
    gx_index z = split_off(index, job.axes[0].inputs);
    return {interleaved, x, y, z, index};
}

/* Calls visit(tap, pixel) for each window that covers `at`. Both count in row-major order. */
template <class Visit>
DEVICE void for_each_window(const gx_window_gradient_arguments &job, const input_place &at,
                            Visit visit)
{
    const gx_window_axis &height = job.forward.window.axes[1];
    const gx_window_axis &width = job.forward.window.axes[2];
    for_each_reader(job.forward.window.axes[0], job.axes[0], at.z, [&](gx_index k, gx_index z) {
        for_each_reader(height, job.axes[1], at.y, [&](gx_index j, gx_index y) {
            for_each_reader(width, job.axes[2], at.x, [&](gx_index i, gx_index x) {
                visit((k * height.kernel + j) * width.kernel + i,
                      (z * height.outputs.value + y) * width.outputs.value + x);
            });
        });
    });
}

/* share_out(index, window) gives a function of a lane and the window's gradient there: what that
 * element of x gets of it. */
template <class T, int width, class ShareOut>
DEVICE void pool_gradient(const gx_buffers &buffers, const gx_window_gradient_arguments &job,
                          ShareOut share_out)
{
    using Group = group<T, width>;
    const gx_index interleaved = job.interleaved.value;
    for_each_index(job.count, [&](gx_index index) {
        const input_place at = place_of(index, job);
        float sums[width] = {};
        for_each_window(job, at, [&](gx_index, gx_index pixel) {
            gx_index window = (at.plane * job.output_pixels + pixel) * interleaved + at.interleaved;
            const auto part = share_out(index, window);
            const Group dy = static_cast<const Group *>(buffers.inputs[0])[window];
            for_each_lane<width>(
                [&](int lane) { sums[lane] += part(lane, widen(dy.items[lane])); });
        });
        static_cast<Group *>(buffers.output)[index] =
            narrow_group<T, width>([&](int lane) { return sums[lane]; });
    });
}

template <class T, int width>
DEVICE void max_pool_gradient(const gx_buffers &buffers, const gx_window_gradient_arguments &job)
{
    pool_gradient<T, width>(buffers, job, [&](gx_index index, gx_index window) {
        const auto owns = static_cast<const group<T, width> *>(buffers.inputs[1])[index];
        unsigned beaten = 0; /* a bit for each lane */
        auto compare = [&](gx_index at, int lane, float rival) {
            const float own = widen(owns.items[lane]);
            bool is_above = rival > own || (isnan(rival) && !isnan(own));
            bool is_level = rival == own || isnan(rival);
            beaten |= unsigned(is_above || (is_level && at < index)) << lane;
        };
        visit_elements<T, width>(job.forward.window, buffers.inputs[1], window, compare);
        return [beaten](int lane, float dy) { return beaten >> lane & 1 ? 0.0f : dy; };
    });
}

template <class T, int width>
DEVICE void average_pool_gradient(const gx_buffers &buffers,
                                  const gx_window_gradient_arguments &job)
{
    const gx_pool_arguments &pool = job.forward.window;
    pool_gradient<T, width>(buffers, job, [&](gx_index, gx_index window) {
        split_off(window, pool.interleaved);
        gx_index count = 1;
#pragma unroll
        for (int i = GX_WINDOW_AXES - 1; i >= 0; i--) {
            taps along = split_off_taps(window, pool.axes[i]);
            count *= pool.count_include_pad
                         ? along.count_with_pads
                         : taps_within(along.end - along.first, pool.axes[i].dilation);
        }
        return [divisor = float(count)](int, float dy) { return dy / divisor; };
    });
}

template <class T>
DEVICE void conv_input_gradient(const gx_buffers &buffers, const gx_window_gradient_arguments &job)
{
    const gx_convolution_arguments &conv = job.forward;
    const bool last = conv.channels_last;
    const gx_index filter_step = last ? 1 : job.output_pixels;
    for_each_index(job.count, [&](gx_index index) {
        const input_place at = place_of(index, job);
        gx_index image = last ? at.plane : at.plane / conv.channels;
        gx_index channel = last ? at.interleaved : at.plane % conv.channels;
        gx_index filter = channel / conv.group_channels * conv.group_filters.value;
        const T *dy = static_cast<const T *>(buffers.inputs[0]) +
                      image * conv.filters.value * job.output_pixels + filter * filter_step;
        const T *weight = static_cast<const T *>(buffers.inputs[1]) +
                          filter * conv.group_channels * job.taps +
                          channel % conv.group_channels * (last ? 1 : job.taps);
        float sum = 0.0f;
        for_each_window(job, at, [&](gx_index tap, gx_index pixel) {
            sum += dot(dy + pixel * (last ? conv.filters.value : 1), filter_step,
                       weight + tap * (last ? conv.group_channels : 1),
                       conv.group_channels * job.taps, conv.group_filters.value);
        });
        static_cast<T *>(buffers.output)[index] = narrow<T>(sum);
    });
}

/* Takes a pixel of the result off `index`, and gives the pixel of x that its `tap` reads, or -1. */
DEVICE gx_index split_off_source(gx_index &index, const gx_pool_arguments &window,
                                 const gx_index (&tap)[GX_WINDOW_AXES])
{
    gx_index source = 0;
    gx_index stride = 1;
    bool is_inside = true;
#pragma unroll
    for (int i = GX_WINDOW_AXES - 1; i >= 0; i--) {
        const gx_window_axis &axis = window.axes[i];
        gx_index at = split_off_start(index, axis) + tap[i] * axis.dilation;
        is_inside = is_inside && at >= 0 && at < axis.inputs;
        source += at * stride;
        stride *= axis.inputs;
    }
    return is_inside ? source : -1;
}

/* One warp computes one output, since there are few of them and each is a long sum. */
template <class T>
DEVICE void conv_weight_gradient(const gx_buffers &buffers, const gx_window_gradient_arguments &job)
{
    const gx_convolution_arguments &conv = job.forward;
    const gx_window_axis(&axes)[GX_WINDOW_AXES] = conv.window.axes;
    const gx_index pixels = axes[0].inputs * axes[1].inputs * axes[2].inputs;
    const bool last = conv.channels_last;
    for_each_warp_task(job.count, [&](gx_index index, int lane) {
        gx_index filter = index / (conv.group_channels * job.taps);
        gx_index flat_tap = (last ? index / conv.group_channels : index) % job.taps;
        gx_index channel = (last ? index : index / job.taps) % conv.group_channels +
                           filter / conv.group_filters.value * conv.group_channels;
        const gx_index tap[] = {flat_tap / axes[2].kernel / axes[1].kernel,
                                flat_tap / axes[2].kernel % axes[1].kernel,
                                flat_tap % axes[2].kernel};
        float sum = 0.0f;
#pragma unroll 1
        for (gx_index step = lane; step < job.images * job.output_pixels; step += GX_WARP_THREADS) {
            gx_index image = step;
            gx_index source = split_off_source(image, conv.window, tap);
            gx_index in_dy =
                last ? step * conv.filters.value + filter
                     : step + (image * (conv.filters.value - 1) + filter) * job.output_pixels;
            gx_index in_x = last ? (image * pixels + source) * conv.channels + channel
                                 : (image * conv.channels + channel) * pixels + source;
            if (source >= 0) {
                sum += widen(static_cast<const T *>(buffers.inputs[0])[in_dy]) *
                       widen(static_cast<const T *>(buffers.inputs[1])[in_x]);
            }
        }
        sum = join_warp(sum, plus());
        if (lane == 0) {
            static_cast<T *>(buffers.output)[index] = narrow<T>(sum);
        }
    });
}
