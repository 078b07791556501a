/* scatter_add, without atomics. Of the rows that share an index, the first adds them all up in
 * order. A warp takes some columns of one row, and searches the indices 32 at a time. */
#include "types.cuh"

/* Adds the rows that have a bit in `chosen`, a few at a time so that their loads overlap. */
template <class T, int width>
DEVICE void add_rows(float (&sums)[width], const group<T, width> *rows, gx_index row_stride,
                     unsigned chosen)
{
    const int at_once = 4;
#pragma unroll 1
    while (chosen) {
        group<T, width> loaded[at_once] = {};
#pragma unroll
        for (int i = 0; i < at_once; i++, chosen &= chosen - 1) {
            if (chosen) {
                loaded[i] = rows[__popc(~chosen & (chosen - 1)) * row_stride];
            }
        }
#pragma unroll
        for (int i = 0; i < at_once * width; i++) {
            sums[i % width] += widen(loaded[i / width].items[i % width]);
        }
    }
}

/* The output holds zeros already. */
template <class T, int width, class Index>
DEVICE void scatter_add(const gx_buffers &buffers, const gx_scatter_arguments &job)
{
    using Group = group<T, width>;
    auto target_of = [&](gx_index row) {
        gx_index index = static_cast<const Index *>(buffers.inputs[1])[row];
        return index < 0 ? index + job.size : index;
    };
    for_each_warp_task(job.rows * job.tiles.value, [&](gx_index row, int lane) {
        const gx_index column = split_off(row, job.tiles) * GX_WARP_THREADS + lane;
        const gx_index target = target_of(row);
        auto find_alike = [&](gx_index first, gx_index end) {
            return __ballot_sync(whole_warp,
                                 first + lane < end && target_of(first + lane) == target);
        };
        bool leads = target >= 0 && target < job.size;
#pragma unroll 1
        for (gx_index first = 0; first < row && leads; first += GX_WARP_THREADS) {
            leads = find_alike(first, row) == 0;
        }
        if (!leads) {
            return;
        }
        gx_index outer = column;
        const gx_index inner = split_off(outer, job.inner);
        const Group *rows = static_cast<const Group *>(buffers.inputs[0]) +
                            outer * job.rows * job.inner.value + inner;
        float sums[width] = {};
#pragma unroll 1
        for (gx_index first = row; first < job.rows; first += GX_WARP_THREADS) {
            unsigned alike = find_alike(first, job.rows);
            add_rows(sums, rows + first * job.inner.value, job.inner.value,
                     column < job.columns ? alike : 0);
        }
        const Group result = narrow_group<T, width>([&](int i) { return sums[i]; });
        if (column < job.columns) {
            static_cast<Group *>(
                buffers.output)[(outer * job.size + target) * job.inner.value + inner] = result;
        }
    });
}
