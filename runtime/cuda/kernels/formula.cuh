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
            group<T, width> copies;
            T value = static_cast<const T *>(operand)[offset<axes>()];
#pragma unroll
            for (int lane = 0; lane < width; lane++) {
                copies.items[lane] = value;
            }
            return copies;
        }
    }

    /* Stores value(lane) for each of the outputs. */
    template <class T, class Value>
    __device__ __forceinline__ void store(void *output, Value value) const
    {
        group<T, width> results;
#pragma unroll
        for (int lane = 0; lane < width; lane++) {
            results.items[lane] = narrow<T>(value(lane));
        }
        static_cast<group<T, width> *>(output)[index] = results;
    }
};
