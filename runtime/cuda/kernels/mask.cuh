/* Dropout's mask. It must give the bits of gx_mask_keeps in ops/params.h, which NVRTC cannot read.
 */
#include "types.cuh"

/* SplitMix64's output number `index`, counting from 0. */
DEVICE wrapping random_bits(wrapping seed, wrapping index)
{
    wrapping bits = seed + (index + 1) * 0x9e3779b97f4a7c15ULL;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ULL;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebULL;
    return bits ^ bits >> 31;
}

template <class T, int width>
DEVICE void random_mask(const gx_buffers &buffers, const gx_mask_arguments &job)
{
    const wrapping *clock = static_cast<const wrapping *>(buffers.inputs[0]);
    const wrapping seed = random_bits(clock[job.seed_entry] + job.key, 0);
    const wrapping first_sample = clock[job.counter_entry];
    for_each_index(job.count, [&](gx_index index) {
        gx_index outer = index;
        gx_index inner = split_off(outer, job.inner);
        wrapping sample = first_sample + split_off(outer, job.samples);
        wrapping first = ((sample * job.outer + outer) * job.inner.value + inner) * width;
        static_cast<group<T, width> *>(buffers.output)[index] = narrow_group<T, width>(
            [&](int lane) { return random_bits(seed, first + lane) >> 32 >= job.dropped_below; });
    });
}
