/* The CUDA module as a conformance target, on the double. */
#ifndef GX_TESTS_CUDA_ON_DOUBLE_H
#define GX_TESTS_CUDA_ON_DOUBLE_H

#include "conformance/kernel_case.h"
#include "cuda/module.h"
#include "cuda_double.h"

/* Nothing is left alive, and no rule was broken. */
void assert_double_is_clean(void);

/* Two devices. Closing a rig asserts that the double is clean. */
extern const conformance_target double_target;

/* What both devices are opened with, but for their index. A test may change it. */
extern gx_device_setup double_setup;

/* Runs a case on the first device, and says whether the output matches the reference. */
bool matches_reference(const test_rig *rig, const kernel_case *source);

/* Prepares a kernel on the first device, and destroys it. */
gx_status try_to_prepare(const test_rig *rig, const kernel_case *source);

#endif
