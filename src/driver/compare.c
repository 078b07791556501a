/* Adds measured times to a comparison. */
#include "driver/measure.h"

#include <stdio.h>

/* Puts the row's policy before each task of its run. */
typedef struct {
    gx_progress_fn *progress;
    void *context;
    const char *policy;
} row_progress;

static void report_row_progress(void *context, const char *task, unsigned done, unsigned total)
{
    const row_progress *row = context;
    char label[100];
    snprintf(label, sizeof label, "measuring %s: %s", row->policy, task);
    row->progress(row->context, label, done, total);
}

static gx_status keep_results(gx_comparison *comparison, gx_comparison_row *row, const gx_run *run)
{
    row->timings = run->timings;
    if (run->timings.trace.spans) {
        GX_KEEP(row->timings.trace.spans,
                gx_arena_copy(comparison->arena, run->timings.trace.spans,
                              row->schedule->plan->steps.count, sizeof(gx_span)));
    }
    return gx_venue_join(comparison->arena, &comparison->venue, &run->venue);
}

static gx_status measure_row(gx_comparison *comparison, gx_bench *bench, uint32_t index,
                             gx_error **error)
{
    gx_comparison_row *row = &comparison->rows.items[index];
    for (uint32_t earlier = 0; earlier < index; earlier++) {
        const gx_comparison_row *twin = &comparison->rows.items[earlier];
        if (twin->schedule && gx_plan_is_same(twin->schedule->plan, row->schedule->plan)) {
            row->timings = twin->timings;
            return GX_OK;
        }
    }
    gx_run *run;
    GX_TRY(gx_bench_run(bench, row->schedule, &run, error));
    gx_status status = gx_run_check(run, error);
    if (status == GX_OK) {
        status = keep_results(comparison, row, run);
    }
    gx_run_free(run);
    return status;
}

/* Rows count as measured only once all are, so that a verdict never mixes the two kinds of time. */
static gx_status measure_rows(gx_comparison *comparison, gx_bench *bench, row_progress *progress,
                              gx_error **error)
{
    for (uint32_t i = 0; i < comparison->rows.count; i++) {
        progress->policy = comparison->rows.items[i].policy;
        gx_status status =
            comparison->rows.items[i].schedule ? measure_row(comparison, bench, i, error) : GX_OK;
        if (status == GX_FAILED) {
            gx_error_append(error, " (under the %s placement)", progress->policy);
        }
        GX_TRY(status);
    }
    for (uint32_t i = 0; i < comparison->rows.count; i++) {
        comparison->rows.items[i].measured = comparison->rows.items[i].schedule != NULL;
    }
    comparison->verified = bench->options.verify;
    return gx_comparison_judge(comparison);
}

gx_status gx_comparison_measure(gx_comparison *comparison, const gx_run_options *options,
                                gx_error **error)
{
    gx_bench bench;
    gx_status status = gx_bench_open(&bench, comparison->graph, options, error);
    row_progress progress = {bench.options.progress, bench.options.progress_context, NULL};
    if (progress.progress) {
        bench.options.progress = report_row_progress;
        bench.options.progress_context = &progress;
    }
    if (status == GX_OK) {
        status = measure_rows(comparison, &bench, &progress, error);
    }
    gx_bench_close(&bench);
    return status;
}

const char *gx_comparison_note(const gx_comparison *comparison, size_t index)
{
    return index < comparison->venue.notes.count ? comparison->venue.notes.items[index] : NULL;
}
