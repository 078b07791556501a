/* A schedule's or a comparison's conclusion, in one sentence. */
#include "plan/results.h"

#include "base/units.h"

/* Predictions repeat exactly, and measurements do not. A gap below these is called a tie. */
#define PREDICTED_TIE 1.01
#define MEASURED_TIE 1.05

static const gx_comparison_row *planned_row(const gx_comparison *comparison, const char *policy)
{
    const gx_comparison_row *row = gx_comparison_find(comparison, policy);
    return row && row->schedule ? row : NULL;
}

/* How many times as fast as `b` the row `a` is. */
static double speed_up(const gx_comparison_row *a, const gx_comparison_row *b)
{
    return (double)gx_comparison_time_ns(b) / (double)gx_comparison_time_ns(a);
}

static bool beats(const gx_comparison_row *a, const gx_comparison_row *b)
{
    return speed_up(a, b) >= (a->measured ? MEASURED_TIE : PREDICTED_TIE);
}

/* The earliest row that no other beats: the hand placement, then auto, then the baselines. */
static const gx_comparison_row *best_row(const gx_comparison *comparison)
{
    const gx_comparison_row *rows = comparison->rows.items;
    const gx_comparison_row *best = NULL;
    for (uint32_t i = comparison->rows.count; i-- > 0;) {
        bool beaten = !rows[i].schedule;
        for (uint32_t j = 0; !beaten && j < comparison->rows.count; j++) {
            beaten = rows[j].schedule && beats(&rows[j], &rows[i]);
        }
        best = beaten ? best : &rows[i];
    }
    return best;
}

/* For a row that no other beats. */
static const char *standing(const gx_comparison *comparison, const gx_comparison_row *row)
{
    for (uint32_t i = 0; i < comparison->rows.count; i++) {
        const gx_comparison_row *other = &comparison->rows.items[i];
        if (other->schedule && speed_up(other, row) > 1) {
            return row->measured ? "within 5% of the fastest here"
                                 : "within 1% of the fastest here";
        }
    }
    return "the fastest here";
}

static bool has_split(const gx_comparison *comparison)
{
    for (uint32_t i = 0; i < comparison->rows.count; i++) {
        const gx_schedule *schedule = comparison->rows.items[i].schedule;
        if (schedule && gx_plan_count(schedule->plan).devices_computing > 1) {
            return true;
        }
    }
    return false;
}

static const char *against_one_device(gx_comparison *comparison, const gx_comparison_row *best)
{
    const gx_comparison_row *single = planned_row(comparison, "single");
    if (!best->measured && best->schedule->limited_by == GX_LIMIT_INPUT) {
        return "the loader sets the pace";
    }
    if (gx_plan_count(best->schedule->plan).devices_computing <= 1) {
        return has_split(comparison) ? "no split that was tried is faster"
                                     : "no policy uses a second device";
    }
    if (!single) {
        return gx_comparison_find(comparison, "single")->out_of_memory
                   ? "it does not fit on one device"
                   : "keeping to one device gives no plan";
    }
    const char *names = gx_plan_device_names(comparison->arena, single->schedule->plan);
    if (!names) {
        return NULL;
    }
    if (gx_plan_count(single->schedule->plan).devices_computing > 1) {
        return gx_arena_format(comparison->arena,
                               "%.2fx the speed of keeping to one device where possible",
                               speed_up(best, single));
    }
    return beats(best, single) ? gx_arena_format(comparison->arena, "%.2fx the speed of %s alone",
                                                 speed_up(best, single), names)
                               : gx_arena_format(comparison->arena, "%s alone is as fast", names);
}

static const char *describe_fewer(gx_arena *arena, const gx_schedule *schedule)
{
    if (!schedule->fewer_devices) {
        return "";
    }
    return gx_arena_format(arena, ", but just %s would be within 1%%, at %s",
                           schedule->fewer_devices, gx_show_ns(schedule->fewer_devices_ns).text);
}

/* The search's findings are predictions, so they stay out of a measured verdict. */
static const char *add_findings(gx_comparison *comparison, const gx_comparison_row *best,
                                const char *gain)
{
    const gx_schedule *searched = gx_comparison_find(comparison, "auto")->schedule;
    const gx_comparison_row *single = planned_row(comparison, "single");
    if (!gain || best->measured) {
        return gain;
    }
    /* With `prefer_gpus` a hand placement may use devices that the search may not, and so beat its
     * bound. */
    bool is_optimal = best->schedule->step_ns == searched->lower_bound_ns;
    if (gx_plan_count(best->schedule->plan).devices_computing <= 1 &&
        best->schedule->limited_by != GX_LIMIT_INPUT) {
        return is_optimal ? "no other placement is faster" : gain;
    }
    const char *fewer =
        !single || beats(best, single) ? describe_fewer(comparison->arena, searched) : "";
    return fewer ? gx_arena_format(comparison->arena, "%s%s%s", gain,
                                   is_optimal ? ", and no placement is faster" : "", fewer)
                 : NULL;
}

gx_status gx_comparison_judge(gx_comparison *comparison)
{
    gx_arena *arena = comparison->arena;
    const gx_comparison_row *best = best_row(comparison);
    const gx_comparison_row *manual = gx_comparison_find(comparison, "manual");
    const char *basis = best->measured ? "measured" : "predicted";
    const char *devices;
    const char *gain;
    GX_KEEP(devices, gx_plan_device_names(arena, best->schedule->plan));
    GX_KEEP(gain, add_findings(comparison, best, against_one_device(comparison, best)));
    if (best == manual) {
        comparison->verdict = gx_arena_format(arena, "Your placement is %s, on %s: %s (%s).",
                                              standing(comparison, manual), devices, gain, basis);
    } else if (manual && manual->schedule) {
        comparison->verdict = gx_arena_format(
            arena, "The %s placement, on %s, has %.2fx the speed of yours: %s (%s).", best->policy,
            devices, speed_up(best, manual), gain, basis);
    } else {
        comparison->verdict =
            gx_arena_format(arena, "%s %s placement is best, on %s: %s (%s).",
                            manual ? "The manual row has no plan, and the" : "The", best->policy,
                            devices, gain, basis);
    }
    return comparison->verdict ? GX_OK : GX_NO_MEMORY;
}

static bool has_hand_placed(const gx_schedule *schedule)
{
    bool has = false;
    for (uint32_t id = 0; id < schedule->plan->graph->nodes.count; id++) {
        has |= schedule->placement.reasons[id] == GX_REASON_HAND;
    }
    return has;
}

static const char *describe_pace(const gx_schedule *schedule, const char *devices)
{
    const char *limit = gx_limit_words(schedule->limited_by);
    if (!schedule->bottleneck) {
        return gx_arena_format(schedule->arena,
                               "A step is predicted to take %s on %s, limited by %s",
                               gx_show_ns(schedule->step_ns).text, devices, limit);
    }
    return gx_arena_format(
        schedule->arena,
        "A step is predicted to end every %s on %s, with %u in flight, limited by %s (%s)",
        gx_show_ns(schedule->step_ns).text, devices, schedule->plan->in_flight,
        schedule->bottleneck, limit);
}

static const char *describe_bound(const gx_schedule *schedule)
{
    const char *scope = has_hand_placed(schedule) ? " that keeps the hand placement" : "";
    if (gx_schedule_is_optimal(schedule)) {
        return gx_arena_format(schedule->arena, "that is optimal%s",
                               *scope ? ", given the hand placement" : "");
    }
    double gap = 100 * (1 - (double)schedule->lower_bound_ns / (double)schedule->step_ns);
    return gx_arena_format(schedule->arena,
                           "no plan%s can beat the lower bound of %s, which is %s%.1f%% less",
                           scope, gx_show_ns(schedule->lower_bound_ns).text,
                           gap < 0.1 ? "under " : "", gap < 0.1 ? 0.1 : gap);
}

static const char *judge_by_samples(const gx_schedule *schedule, const char *devices)
{
    const char *limit = gx_limit_words(schedule->limited_by);
    if (schedule->limited_by == GX_LIMIT_INPUT) {
        limit = gx_arena_format(
            schedule->arena, "%s: the devices could take %s samples/s, and no placement helps",
            limit, gx_show_rate(gx_samples_per_s(schedule->samples, schedule->unfed_ns)).text);
    }
    return !limit ? NULL
                  : gx_arena_format(
                        schedule->arena,
                        "A %sstep is predicted to take %s on %s, which is %s samples/s, limited by "
                        "%s.",
                        schedule->plan->graph->training ? "training " : "",
                        gx_show_ns(schedule->step_ns).text, devices,
                        gx_show_rate(gx_samples_per_s(schedule->samples, schedule->step_ns)).text,
                        limit);
}

gx_status gx_schedule_judge(gx_schedule *schedule)
{
    const char *devices;
    const char *pace;
    const char *bound;
    const char *fewer;
    GX_KEEP(devices, gx_plan_device_names(schedule->arena, schedule->plan));
    if (gx_schedule_formation(schedule) || schedule->limited_by == GX_LIMIT_INPUT) {
        GX_KEEP(schedule->verdict, judge_by_samples(schedule, devices));
        return GX_OK;
    }
    GX_KEEP(pace, describe_pace(schedule, devices));
    GX_KEEP(bound, describe_bound(schedule));
    GX_KEEP(fewer, describe_fewer(schedule->arena, schedule));
    GX_KEEP(schedule->verdict, gx_arena_format(schedule->arena, "%s; %s%s.", pace, bound, fewer));
    return GX_OK;
}
