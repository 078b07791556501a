/* A comparison's conclusion, in one sentence. */
#include "plan/results.h"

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
    if (gx_plan_count(best->schedule->plan).devices_computing <= 1) {
        return has_split(comparison) ? "no split that was tried is faster"
                                     : "no policy uses a second device";
    }
    if (!single) {
        return "it does not fit on one device";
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

gx_status gx_comparison_judge(gx_comparison *comparison)
{
    gx_arena *arena = comparison->arena;
    const gx_comparison_row *best = best_row(comparison);
    const gx_comparison_row *manual = gx_comparison_find(comparison, "manual");
    const char *basis = best->measured ? "measured" : "predicted";
    const char *devices;
    const char *gain;
    GX_KEEP(devices, gx_plan_device_names(arena, best->schedule->plan));
    GX_KEEP(gain, against_one_device(comparison, best));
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
