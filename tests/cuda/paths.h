/* Kernel cases for each path that the CUDA module chooses between by shape. */
#ifndef GX_TESTS_CUDA_PATHS_H
#define GX_TESTS_CUDA_PATHS_H

#include "conformance/conformance.h"

/* Adds them after the conformance suite, for the same target. */
void add_conformance_and_paths(TCase *tests, const conformance_target *target);

#endif
