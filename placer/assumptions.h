/* What a prediction rests on. */
#ifndef GX_PLACER_ASSUMPTIONS_H
#define GX_PLACER_ASSUMPTIONS_H

#include "placer/problem.h"

/* Fills in the schedule's assumptions. */
gx_status gx_list_assumptions(const gx_problem *problem, gx_schedule *schedule);

#endif
