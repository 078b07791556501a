/* Convolutions for the tests of the double: planned by the real cuDNN, and by their definition.
 * Each doubles its result, so that the scale is tested. */
#ifndef GX_CUDA_DOUBLE_TESTS_CONVOLUTIONS_H
#define GX_CUDA_DOUBLE_TESTS_CONVOLUTIONS_H

#include "helpers.h"

#include <cudnn.h>

typedef cudnnBackendDescriptor_t descriptor;

typedef struct problem {
    int64_t spatial;
    int64_t x[5], w[5], y[5];
    int64_t strides[3], dilations[3], before[3], after[3];
    bool channels_last;
    bool flips;
    bool falls_back; /* to the heuristics of last resort */
} problem;

/* Returns the number of elements. */
int64_t lay_out(const problem *p, const int64_t *sizes, int64_t *strides);

/* Not finalized. */
descriptor describe_operation(const problem *p);

descriptor make_plan(cudnnHandle_t handle, const problem *p, bool tensor_cores);
void *new_workspace(descriptor plan);
cudnnStatus_t execute_in(void *workspace, cudnnHandle_t handle, descriptor plan, void *x, void *w,
                         void *y);

/* The output at `offset`, as a sum over every element of the filter tensor. */
double convolve_one(const problem *p, const float *x, const float *w, int64_t offset);

#endif
