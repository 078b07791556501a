/* Kernels that work out, for each word of the output, which word of the input it is, if any. */
#include "types.cuh"

template <class Word, class Index>
DEVICE void gather(const gx_buffers &buffers, const gx_gather_arguments &job)
{
    for_each_index(job.count, [&](gx_index index) {
        gx_index block = index;
        gx_index word = split_off(block, job.block_words);
        gx_index tuple = split_off(block, job.tuples);
        const Index *indices = static_cast<const Index *>(buffers.inputs[1]) +
                               (block * job.batch_stride + tuple) * job.depth;
        bool found = true;
#pragma unroll 1
        for (int axis = 0; axis < job.depth && found; axis++) {
            gx_index size = job.sizes[axis];
            gx_index position = indices[axis];
            position += position < 0 ? size : 0;
            found = position >= 0 && position < size;
            block = found ? block * size + position : 0;
        }
        const Word *input = static_cast<const Word *>(buffers.inputs[0]);
        static_cast<Word *>(buffers.output)[index] =
            found ? input[block * job.block_words.value + word] : Word{};
    });
}

/* A group lies along the walk's axis 0. */
template <class Word, int width, class Index>
DEVICE void gather_elements(const gx_buffers &buffers, const gx_gather_elements_arguments &job)
{
    for_each_index(job.walk.count / width, [&](gx_index index) {
        const auto positions = static_cast<const group<Index, width> *>(buffers.inputs[1])[index];
        const Word *first_line =
            static_cast<const Word *>(buffers.inputs[0]) + locate(job.walk, index * width).first;
        static_cast<group<Word, width> *>(buffers.output)[index] =
            group_of<Word, width>([&](int lane) {
                gx_index position = positions.items[lane];
                position += position < 0 ? job.axis_size : 0;
                bool found = position >= 0 && position < job.axis_size;
                const Word *line = first_line + lane * job.walk.strides[0][0];
                return found ? line[position * job.axis_stride] : Word{};
            });
    });
}

/* The position in the input, which is out of range where the padding is constant. */
DEVICE gx_index unpadded(gx_index position, const gx_pad_axis &axis, gx_padding padding)
{
    position += axis.shift;
    if (padding == GX_PADDING_CONSTANT) {
        return position;
    }
    if (padding == GX_PADDING_EDGE) {
        return max(min(position, axis.inputs - 1), gx_index(0));
    }
    gx_index phase = split_off(position, axis.period);
    return phase < axis.inputs ? phase : axis.period.value - phase;
}

template <class Word, int width>
DEVICE void pad(const gx_buffers &buffers, const gx_pad_arguments &job)
{
    using Group = group<Word, width>;
    const Word *filling = static_cast<const Word *>(buffers.inputs[1]);
    for_each_index(job.count, [&](gx_index index) {
        gx_index rest = index;
        gx_index offset = 0;
        bool found = true;
#pragma unroll 1
        for (int i = 0; i < job.rank && found; i++) {
            const gx_pad_axis &axis = job.axes[i];
            gx_index position = unpadded(split_off(rest, axis.outputs), axis, job.padding);
            found = position >= 0 && position < axis.inputs;
            offset += found ? position * axis.input_stride : 0;
        }
        Group *output = static_cast<Group *>(buffers.output) + index;
        if (found) {
            *output = static_cast<const Group *>(buffers.inputs[0])[offset];
        } else {
            const Word value = filling ? *filling : Word{};
            *output = group_of<Word, width>([&](int) { return value; });
        }
    });
}

/* What is cleared whole is not read. */
template <class Word, int width>
DEVICE void trilu(const gx_buffers &buffers, const gx_trilu_arguments &job)
{
    using Group = group<Word, width>;
    for_each_index(job.count, [&](gx_index index) {
        gx_index rest = index;
        const gx_index column = split_off(rest, job.columns) * width;
        const gx_index diagonal = column - split_off(rest, job.rows);
        auto is_kept = [&](int lane) {
            return job.upper ? diagonal + lane >= job.diagonal : diagonal + lane <= job.diagonal;
        };
        Group words = {};
        if (is_kept(0) || is_kept(width - 1)) {
            words = static_cast<const Group *>(buffers.inputs[0])[index];
        }
        static_cast<Group *>(buffers.output)[index] = group_of<Word, width>(
            [&](int lane) { return is_kept(lane) ? words.items[lane] : Word{}; });
    });
}
