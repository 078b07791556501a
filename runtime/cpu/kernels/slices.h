/* Sharing out a long sum whose result is small. Each slice of the depth has sums of its own. The
 * first's are the output, and the others' are added to them in order once the task has ended. */
#ifndef GX_RUNTIME_CPU_KERNELS_SLICES_H
#define GX_RUNTIME_CPU_KERNELS_SLICES_H

#include "runtime/cpu/kernel.h"

/* Sets the kernel's `slice_count`, which divides its threads, for products whose longer side is
 * `side`. It takes the kernel's `after` and its common bytes. */
void gx_cpu_plan_slices(gx_kernel *kernel, int64_t depth, int64_t side);

/* They are laid out like the output, and hold garbage at first. */
float *gx_cpu_slice_sums(const gx_cpu_launch *launch, int64_t slice);

#endif
