/* Two sums over each channel, shared out between all the blocks of a grid. Each block leaves its
 * part in the workspace, and a second launch joins the parts, so the order of every sum is fixed.
 * A thread adds up its own elements in f32, and everything after that is in double. */
#include "types.cuh"

struct alignas(GX_SUM_PART_BYTES) sum_pair {
    double first;
    double second;

    __device__ __forceinline__ void operator+=(sum_pair other)
    {
        first += other.first;
        second += other.second;
    }
};

/* The steps down one column that one thread takes. */
struct column_share {
    gx_index column;
    gx_index start; /* the offset of step 0 */
    gx_index first_step;
    gx_index stride;
    const gx_sum_arguments &job;

    __device__ __forceinline__ gx_index channel(int lane) const
    {
        return job.column_channels == 1 ? column : column * job.column_channels + lane;
    }

    __device__ __forceinline__ gx_index offset(gx_index step) const
    {
        gx_index along_run = split_off(step, job.run);
        return start + step * job.batch_columns.value * job.run.value + along_run;
    }

    template <class Body> __device__ __forceinline__ void for_each_offset(Body body) const
    {
#pragma unroll 1
        for (gx_index step = first_step; step < job.steps; step += stride) {
            body(offset(step));
        }
    }
};

DEVICE gx_index start_of_column(gx_index column, const gx_sum_arguments &job)
{
    gx_index batch = column;
    column = split_off(batch, job.batch_columns);
    return batch * job.steps * job.batch_columns.value + column * job.run.value;
}

/* The block's threads form rows of `across`. Those of the first row get their column's total. */
DEVICE sum_pair join_rows(sum_pair own, int across)
{
    __shared__ sum_pair of_thread[GX_BLOCK_THREADS];
#pragma unroll 1
    for (int half = GX_BLOCK_THREADS / 2; half >= across; half /= 2) {
        if (threadIdx.x >= half && threadIdx.x < 2 * half) {
            of_thread[threadIdx.x] = own;
        }
        __syncthreads();
        if (threadIdx.x < half) {
            own += of_thread[threadIdx.x + half];
        }
    }
    /* The next join writes of_thread again. */
    __syncthreads();
    return own;
}

/* gather(share, totals) sets a thread's total for each of its `width` lanes, and
 * finish(channel, total) stores what a whole channel comes to. */
template <int width, class Gather, class Finish>
DEVICE void sum_channels(const gx_buffers &buffers, const gx_sum_arguments &job, Gather gather,
                         Finish finish)
{
    sum_pair *parts = static_cast<sum_pair *>(buffers.workspace);
    const int across = 1 << job.across_shift;
    const int down = GX_BLOCK_THREADS >> job.across_shift;
    const int row = threadIdx.x >> job.across_shift;
#pragma unroll 1
    for (gx_index turn = blockIdx.x; turn < job.tiles.value * job.parts; turn += gridDim.x) {
        gx_index part = turn;
        gx_index column = split_off(part, job.tiles) * across + (threadIdx.x & (across - 1));
        const column_share share = {column, start_of_column(column, job), part * down + row,
                                    job.parts * down, job};
        sum_pair totals[width] = {};
        if (column < job.columns && job.joins_parts) {
            share.for_each_offset([&](gx_index at) { totals[0] += parts[at]; });
        } else if (column < job.columns) {
            gather(share, totals);
        }
#pragma unroll
        for (int lane = width - 1; lane >= 0; lane--) {
            if (lane >= job.column_channels) {
                totals[0] += totals[lane];
                continue;
            }
            sum_pair total = join_rows(totals[lane], across);
            if (row == 0 && column < job.columns && job.parts > 1) {
                parts[part * job.channels + share.channel(lane)] = total;
            } else if (row == 0 && column < job.columns) {
                finish(share.channel(lane), total);
            }
        }
    }
}

template <int width, class Add, class... Groups>
DEVICE void add_lanes(float2 (&sums)[width], Add add, Groups... groups)
{
#pragma unroll
    for (int lane = 0; lane < width; lane++) {
        add(lane, sums[lane], widen(groups.items[lane])...);
    }
}

/* Calls add(lane, sums, x...) with each of the thread's elements of each operand, where `sums` is
 * that lane's float2. */
template <class T, int width, class Add, class... Others>
DEVICE void add_up(const column_share &share, sum_pair (&totals)[width], Add add,
                   const group<T, width> *first, const Others *...others)
{
    float2 sums[width] = {};
    share.for_each_offset([&](gx_index at) { add_lanes(sums, add, first[at], others[at]...); });
#pragma unroll
    for (int lane = 0; lane < width; lane++) {
        totals[lane] = {sums[lane].x, sums[lane].y};
    }
}
