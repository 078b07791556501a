/* The losses. Their totals are sums over a single channel. */
#include "lines.cuh"
#include "sums.cuh"

template <class T, int width>
DEVICE void mean_squared_error(const gx_buffers &buffers, const gx_sum_arguments &job)
{
    using Group = group<T, width>;
    auto gather = [&](const column_share &share, sum_pair(&totals)[width]) {
        add_up(
            share, totals, [](int, float2 &sums, float a, float b) { sums.x += (a - b) * (a - b); },
            static_cast<const Group *>(buffers.inputs[0]),
            static_cast<const Group *>(buffers.inputs[1]));
    };
    sum_channels<width>(buffers, job, gather, [&](gx_index, sum_pair total) {
        *static_cast<T *>(buffers.output) = narrow<T>(float(total.first * job.scale));
    });
}

/* Less the logarithm of the label's softmax. The whole team must call it. */
template <class T, int width>
DEVICE float surprise(const line_share &share, const group<T, width> *scores, gx_index label)
{
    exponent_sum exponents = sum_exponents(share, scores);
    float score = widen(scores[offset_of(share, label / width)].items[label % width]);
    return logf(exponents.total) - (score - exponents.largest);
}

/* A label that is out of range is ignored. */
template <class T, int width, class Label>
DEVICE void cross_entropy(const gx_buffers &buffers, const gx_cross_entropy_arguments &job)
{
    const auto *scores = static_cast<const group<T, width> *>(buffers.inputs[0]);
    const T *weights = static_cast<const T *>(buffers.inputs[2]);
    T *output = static_cast<T *>(buffers.output);
    sum_pair own = {}; /* the losses, and their weights */
    auto add_line = [&](const line_share &share) {
        gx_index label = static_cast<const Label *>(buffers.inputs[1])[share.number];
        float weight = 0.0f;
        float loss = 0.0f;
        if (label >= 0 && label < job.classes && label != job.ignored_label) {
            weight = weights ? widen(weights[label]) : 1.0f;
            loss = weight * surprise(share, scores, label);
        }
        if (share.member == 0 && job.keeps_each) {
            output[share.number] = narrow<T>(loss);
        } else if (share.member == 0) {
            own += {loss, weight};
        }
    };
    if (!job.sums.joins_parts) {
        for_each_line(job.lines, add_line);
    }
    if (!job.keeps_each) {
        sum_channels<1>(
            buffers, job.sums, [&](const column_share &, sum_pair *totals) { *totals = own; },
            [&](gx_index, sum_pair total) {
                *output = narrow<T>(float(total.first) / (job.is_mean ? float(total.second) : 1));
            });
    }
}
