/* Carries PTX inside NVRTC's cubins.
 *
 * The interpreter needs PTX, but programs load cubins, perhaps from a cache that another process
 * wrote. So the double appends the PTX to each cubin that NVRTC hands out, and notes where it
 * starts in the padding of the ELF header. */
#ifndef GX_CUDA_DOUBLE_CUBINS_H
#define GX_CUDA_DOUBLE_CUBINS_H

/* Null if the cubin has none. */
const char *dbl_ptx_of_cubin(const char *cubin);

#endif
