/* cum_sum. An exclusive sum is never made by subtracting, which would spread an infinity. */
#include "lines.cuh"

/* The offset of the step that is summed at that turn. */
DEVICE gx_index offset_in_turn(const line_share &share, gx_index turn)
{
    return offset_of(share, share.line.reverse ? share.line.steps.count - 1 - turn : turn);
}

/* Adds x to `total`, and gives the result at x's place. */
template <class Sum> DEVICE Sum accumulate(Sum &total, Sum x, bool exclusive)
{
    const Sum before = total;
    total += x;
    return exclusive ? before : total;
}

template <class T, int width> DEVICE group<T, width> reverse_if(bool reverses, group<T, width> x)
{
    return group_of<T, width>([&](int lane) {
        const T ahead = x.items[lane];
        const T behind = x.items[width - 1 - lane];
        return reverses ? behind : ahead;
    });
}

/* Gives `carried` plus what the team's earlier threads own, and adds all that it owns to `carried`.
 */
template <class Sum> DEVICE Sum scan_team(const line_share &share, Sum own, Sum &carried)
{
    const Sum start = carried;
    if (share.team == 1) {
        carried += own;
        return start;
    }
    for (int distance = 1; distance < GX_WARP_THREADS; distance *= 2) {
        const Sum earlier = __shfl_up_sync(whole_warp, own, distance);
        own += share.member >= distance ? earlier : Sum(0);
    }
    carried += __shfl_sync(whole_warp, own, GX_WARP_THREADS - 1);
    const Sum before = __shfl_up_sync(whole_warp, own, 1);
    return share.member == 0 ? start : start + before;
}

/* A team, of a thread or a warp, takes as many steps at a time as it has threads. */
template <class T, int width>
DEVICE void cum_sum(const gx_buffers &buffers, const gx_line_arguments &lines)
{
    using Group = group<T, width>;
    using Sum = decltype(summand(wide<T>()));
    const Group *input = static_cast<const Group *>(buffers.inputs[0]);
    const gx_index length = lines.steps.count;
    for_each_line(lines, [&](const line_share &share) {
        Sum carried = 0;
#pragma unroll 1
        for (gx_index turn = share.member; turn - share.member < length; turn += share.team) {
            const gx_index at = offset_in_turn(share, min(turn, length - 1));
            const Group x = reverse_if(lines.reverse, input[at]);
            Sum own = 0;
            Sum sums[width];
            for_each_lane<width>([&](int lane) {
                sums[lane] = accumulate(own, summand(widen(x.items[lane])), lines.exclusive);
            });
            const Sum start = scan_team(share, own, carried);
            if (turn < length) {
                static_cast<Group *>(buffers.output)[at] = reverse_if(
                    lines.reverse,
                    narrow_group<T, width>([&](int lane) { return wide<T>(start + sums[lane]); }));
            }
        }
    });
}

/* For lines that lie side by side, as in columns.cuh. */
template <class T, int width>
DEVICE void cum_sum_of_columns(const gx_buffers &buffers, const gx_line_arguments &lines)
{
    using Group = group<T, width>;
    for_each_line(lines, [&](const line_share &share) {
        decltype(summand(wide<T>())) totals[width] = {};
        for_each_step(share, [&](gx_index turn) {
            const gx_index at = offset_in_turn(share, turn);
            const Group x = static_cast<const Group *>(buffers.inputs[0])[at];
            static_cast<Group *>(buffers.output)[at] = narrow_group<T, width>([&](int lane) {
                return wide<T>(
                    accumulate(totals[lane], summand(widen(x.items[lane])), lines.exclusive));
            });
        });
    });
}
