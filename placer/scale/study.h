/* What the parts of gx_scale share. */
#ifndef GX_PLACER_SCALE_STUDY_H
#define GX_PLACER_SCALE_STUDY_H

#include "placer/ensemble/ensemble.h"
#include "plan/scaling.h"

/* Devices are unlike if one is this many times as fast, or as busy. */
#define GX_UNEVEN_RATIO 1.2

/* All that a what-if can change. */
typedef struct {
    const gx_machine *machine;
    gx_ensemble_request request; /* for any count; it has no samples */
    int64_t batch;
} gx_setting;

typedef struct {
    gx_scaling *scaling;
    gx_place_options placing;
    gx_setting setting;
    uint32_t fixed_replicas; /* or 0 */
    uint32_t width;          /* else: the devices that a replica needs */
    uint32_t device_count;   /* that the machine has for replicas */
    gx_error **error;
} gx_study;

/* From scale.c. Fails with GX_INVALID or GX_NO_FIT where that count has no plan. */
gx_status gx_study_plan(const gx_study *study, const gx_setting *setting, uint32_t devices,
                        gx_schedule **schedule, gx_error **error);

/* The same for the figures alone, which are 0 where there is no plan. */
typedef struct {
    int64_t step_ns;
    int64_t unfed_ns;
    double samples_per_s;
} gx_pace_found;

gx_status gx_study_try(const gx_study *study, const gx_setting *setting, uint32_t devices,
                       gx_pace_found *found);

/* From limits.c: sets what limits a row that has a plan. */
gx_status gx_find_row_limit(gx_scaling *scaling, gx_scaling_row *row);

/* From anchors.c. The first adds a row for each of the user's times, and the second says how well
 * the finished rows match. */
gx_status gx_read_anchors(gx_study *study, const gx_scale_options *options);
gx_status gx_judge_anchors(const gx_study *study);

/* From fit.c: fits the setting to those times. */
gx_status gx_fit_anchors(gx_study *study);

/* From uplink.c: a machine whose links, switches and routes can be changed. It borrows the rest. */
gx_status gx_copy_wiring(gx_arena *arena, const gx_machine *machine, gx_machine **copy,
                         gx_route **routes);

/* Such a copy, in which all that goes between GPUs over PCIe also crosses one link. */
gx_status gx_add_shared_uplink(gx_arena *arena, const gx_machine *machine, double bytes_per_s,
                               const gx_machine **crowded);

/* How much longer a framework's step is for waiting on the slowest of that many replicas. */
double gx_straggling(uint32_t replicas);

/* From scale.c: the row of that count, which is added in its place if it is new. */
gx_status gx_study_row(gx_study *study, uint32_t devices, gx_scaling_row **row);

/* From remedies.c. */
gx_status gx_find_break_even(const gx_study *study);
gx_status gx_find_remedies(const gx_study *study);

/* From totals.c: a graph that stands for a model of which only the count of parameters is known. */
gx_status gx_graph_of_totals(const gx_scale_options *options, gx_graph **graph, gx_error **error);

#endif
