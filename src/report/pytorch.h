/* A plan in the forms that PyTorch takes: the environment that shows it the right GPUs, and for a
 * plan by module, a device map or a pipeline's split points. */
#ifndef GX_REPORT_PYTORCH_H
#define GX_REPORT_PYTORCH_H

#include "plan/results.h"
#include "report/json.h"

/* NULL when memory runs out. */
json_t *gx_json_pytorch(const gx_schedule *schedule);

/* As Python, to paste. */
gx_status gx_report_pytorch(const gx_schedule *schedule, FILE *stream);

/* A line such as "Apply: CUDA_VISIBLE_DEVICES=0,2"; nothing if no GPU computes. */
void gx_report_environment(const gx_schedule *schedule, FILE *stream);

#endif
