/* Softmax along lines that lie side by side. A group holds one element of each of `width` lines,
 * and one thread takes them from end to end. */
#include "lines.cuh"

/* Calls body(lane, x) with each element of the thread's lines. */
template <class T, int width, class Body>
DEVICE void for_each_element(const line_share &share, const group<T, width> *input, Body body)
{
    for_each_step(share, [&](gx_index step) {
        const group<T, width> x = input[offset_of(share, step)];
        for_each_lane<width>([&](int lane) { body(lane, widen(x.items[lane])); });
    });
}

template <class T, int width, class Result>
DEVICE void normalise_columns(const gx_buffers &buffers, const gx_line_arguments &lines)
{
    using Group = group<T, width>;
    const Group *input = static_cast<const Group *>(buffers.inputs[0]);
    for_each_line(lines, [&](const line_share &share) {
        float largest[width];
        float totals[width] = {};
        Result results[width];
        for_each_lane<width>([&](int lane) { largest[lane] = -infinity(); });
        for_each_element(share, input,
                         [&](int lane, float x) { largest[lane] = fmaxf(largest[lane], x); });
        for_each_element(share, input,
                         [&](int lane, float x) { totals[lane] += expf(x - largest[lane]); });
        for_each_lane<width>([&](int lane) { results[lane] = Result::of(totals[lane]); });
        for_each_step(share, [&](gx_index step) {
            const gx_index at = offset_of(share, step);
            const Group x = input[at];
            static_cast<Group *>(buffers.output)[at] = narrow_group<T, width>(
                [&](int lane) { return results[lane](widen(x.items[lane]) - largest[lane]); });
        });
    });
}

template <class T, int width>
DEVICE void softmax_of_columns(const gx_buffers &buffers, const gx_line_arguments &lines)
{
    normalise_columns<T, width, share_of_total>(buffers, lines);
}

template <class T, int width>
DEVICE void log_softmax_of_columns(const gx_buffers &buffers, const gx_line_arguments &lines)
{
    normalise_columns<T, width, log_share_of_total>(buffers, lines);
}
