/* The GX_DOUBLE_ variables. A malformed one aborts. None of this needs the lock. */
#ifndef GX_CUDA_DOUBLE_ENVIRONMENT_H
#define GX_CUDA_DOUBLE_ENVIRONMENT_H

#include "cuda_double.h"

typedef struct dbl_planned_failure {
    char name[64];
    long calls_left; /* 0 when none is planned */
} dbl_planned_failure;

gx_double_config dbl_config_from_environment(void);
dbl_planned_failure dbl_failure_from_environment(void);

#endif
