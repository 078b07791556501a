/* What a generated formula kernel is made of: its terms, and the way to its operands.
 *
 * The output may be one of the operands. So a thread loads its elements before it stores them, and
 * no pointer is __restrict__, which would allow loads through the read-only cache. */
#include "terms.cuh"

/* One thread's `width` outputs, which lie along axis 0. */
template <int rank, int width> struct place {
    const gx_formula_arguments &shape;
    gx_index index;
    gx_index positions[rank];

    __device__ __forceinline__ place(const gx_formula_arguments &arguments, gx_index number)
        : shape(arguments), index(number)
    {
#pragma unroll
        for (int axis = 0; axis < rank; axis++) {
            positions[axis] = axis + 1 == rank ? number : split_off(number, shape.sizes[axis]);
        }
    }

    /* `axes` has a bit for each axis along which the operand is not broadcast. */
    template <unsigned axes> __device__ __forceinline__ gx_index offset() const
    {
        gx_index at = 0;
#pragma unroll
        for (int axis = rank - 1; axis >= 0; axis--) {
            at = axes >> axis & 1 ? at * shape.sizes[axis].value + positions[axis] : at;
        }
        return axes + 1 == 1U << rank ? index : at;
    }

    template <class T, unsigned axes>
    __device__ __forceinline__ group<T, width> load(const void *operand) const
    {
        if constexpr (axes & 1) {
            return static_cast<const group<T, width> *>(operand)[offset<axes>()];
        } else {
            T value = static_cast<const T *>(operand)[offset<axes>()];
            return group_of<T, width>([&](int) { return value; });
        }
    }

    /* Stores value(lane) for each of the outputs. */
    template <class T, class Value>
    __device__ __forceinline__ void store(void *output, Value value) const
    {
        static_cast<group<T, width> *>(output)[index] = narrow_group<T, width>(value);
    }
};

/* The same for rows that are not of whole groups. The groups run on from row to row, which keeps
 * them aligned in every operand that is not broadcast. Only the last may be cut short. */
template <int rank, int width> struct running_place {
    const gx_formula_arguments &shape;
    gx_index index;
    int lanes;

    __device__ __forceinline__ running_place(const gx_formula_arguments &arguments, gx_index number)
        : shape(arguments), index(number),
          lanes(int(min(arguments.elements - number * width, gx_index(width))))
    {
    }

    template <class T, unsigned axes>
    __device__ __forceinline__ group<T, width> load(const void *operand) const
    {
        if constexpr (axes + 1 == 1U << rank) {
            if (lanes == width) {
                return static_cast<const group<T, width> *>(operand)[index];
            }
        }
        return group_of<T, width>([&](int lane) {
            const place<rank, 1> element(shape, index * width + min(lane, lanes - 1));
            return static_cast<const T *>(operand)[element.template offset<axes>()];
        });
    }

    template <class T, class Value>
    __device__ __forceinline__ void store(void *output, Value value) const
    {
        const group<T, width> results = narrow_group<T, width>(value);
        if (lanes == width) {
            static_cast<group<T, width> *>(output)[index] = results;
            return;
        }
        for_each_lane<width - 1>([&](int lane) {
            if (lane < lanes) {
                static_cast<T *>(output)[index * width + lane] = results.items[lane];
            }
        });
    }
};
