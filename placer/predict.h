/* From a placement to a schedule: its plan, and that plan's simulated times. */
#ifndef GX_PLACER_PREDICT_H
#define GX_PLACER_PREDICT_H

#include "placer/model/model.h"

/* The schedule gets no times if its plan does not fit, and no placement in any case. Fails with
 * GX_INVALID where a value has no route. */
gx_status gx_predict(const gx_model *model, const gx_placement *placement, gx_schedule **schedule,
                     gx_error **error);

static inline bool gx_is_pipelined(const gx_model *model)
{
    return model->problem->for_throughput && model->is_countable && model->task_count;
}

/* Sets the times of a schedule that has its plan, for one step on an idle machine. */
gx_status gx_predict_latency(const gx_problem *problem, gx_schedule *schedule);

/* From pipeline.c: the same for throughput, given a schedule with the plan for one step in flight.
 */
gx_status gx_predict_pipeline(const gx_model *model, const gx_placement *placement,
                              gx_schedule *schedule);

/* Also from there: the times of a schedule whose plan already has its lags, and stays as it is. */
gx_status gx_predict_steady_state(const gx_model *model, gx_schedule *schedule);

/* Adds a step's time to the limits that it is spent on. */
void gx_split_step(const gx_problem *problem, const gx_schedule *schedule, uint32_t step,
                   int64_t limits_ns[GX_LIMIT_COUNT]);

#endif
