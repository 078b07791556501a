/* The CUDA module as a conformance target, on the double. */
#ifndef GX_TESTS_CUDA_ON_DOUBLE_H
#define GX_TESTS_CUDA_ON_DOUBLE_H

#include "conformance/kernel_case.h"
#include "cuda/module.h"
#include "cuda_double.h"

/* Two devices. Closing a rig asserts that nothing is left alive and that no rule was broken. */
extern const conformance_target double_target;

/* What both devices are opened with, but for their index. A test may change it. */
extern gx_device_setup double_setup;

/* Runs a case on the first device, and says whether the output matches the reference. */
bool matches_reference(const test_rig *rig, const kernel_case *source);

/* Prepares a kernel on the first device, and destroys it. */
gx_status try_to_prepare(const test_rig *rig, const kernel_case *source);

#endif
