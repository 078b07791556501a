/* Kernels that only move data, in words of 1 to 16 bytes, whatever its type. */
#include "types.cuh"

template <class Word> DEVICE void move(const gx_buffers &buffers, const gx_move_arguments &job)
{
    const Word *input = static_cast<const Word *>(buffers.inputs[0]);
    Word *output = static_cast<Word *>(buffers.output);
    for_each_index(job.walk.count, [&](gx_index index) {
        offset_pair at = locate(job.walk, index);
        output[at.first] = input[at.second];
    });
}

/* Shares out the groups of a square tile, and calls body(line, the group's first word in it). */
template <int width, class Body> DEVICE void for_each_group_in_tile(Body body)
{
    const int side = GX_TILE_SIDE(width);
    const int line_groups = side / width;
#pragma unroll
    for (int pass = 0; pass < side; pass += GX_BLOCK_THREADS / line_groups) {
        body(pass + int(threadIdx.x / line_groups), int(threadIdx.x % line_groups) * width);
    }
}

/* A block takes a tile through shared memory, so that both its reads and its writes coalesce. */
template <class Word, int width>
DEVICE void transpose(const gx_buffers &buffers, const gx_tile_arguments &job)
{
    using Group = group<Word, width>;
    const int side = GX_TILE_SIDE(width);
    /* A spare bank's worth in each row spreads a column over the memory banks. */
    __shared__ Word tile[side][side + (sizeof(Word) < 4 ? 4 / sizeof(Word) : 1)];
    const gx_index tiles = job.matrices.count * job.tiles_down.value * job.tiles_across.value;
#pragma unroll 1
    for (gx_index number = blockIdx.x; number < tiles; number += gridDim.x) {
        gx_index matrix = number;
        gx_index left = split_off(matrix, job.tiles_across) * side;
        gx_index top = split_off(matrix, job.tiles_down) * side;
        offset_pair start = locate(job.matrices, matrix);
        for_each_group_in_tile<width>([&](int row, int column) {
            if (top + row < job.rows && left + column < job.columns) {
                size_t at = start.second + (top + row) * job.input_row_stride + left + column;
                const Group words = static_cast<const Group *>(buffers.inputs[0])[at / width];
                for_each_lane<width>([&](int i) { tile[row][column + i] = words.items[i]; });
            }
        });
        __syncthreads();
        for_each_group_in_tile<width>([&](int column, int row) {
            if (top + row < job.rows && left + column < job.columns) {
                size_t at = start.first + (left + column) * job.output_column_stride + top + row;
                static_cast<Group *>(buffers.output)[at / width] =
                    group_of<Word, width>([&](int i) { return tile[row + i][column]; });
            }
        });
        __syncthreads();
    }
}
