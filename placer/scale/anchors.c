/* Step times that the user measured in their own framework. */
#include "placer/scale/study.h"

#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The model fails to explain a time that it misses by more. */
#define MOST_ERROR 0.12

/* Fitted to PyTorch's published DistributedDataParallel times on a DGX-1; see docs/scaling.md. */
#define STRAGGLING 0.03

/* The greatest of n draws from a bell curve grows as the root of log n. */
double gx_straggling(uint32_t replicas)
{
    return 1 + STRAGGLING * sqrt(log(replicas));
}

static gx_status read_anchor(gx_study *study, const char *text)
{
    const char *equals = strchr(text, '=');
    char *end = NULL;
    unsigned long devices = equals ? strtoul(text, &end, 10) : 1;
    double ns;
    if (equals && (end + strspn(end, " ") != equals || devices < 1 || devices > GX_MAX_DEVICES)) {
        return gx_fail(study->error, GX_INVALID,
                       "'%s' should be a time, or a count of devices and a time, as in 4=1182ms",
                       text);
    }
    GX_TRY(gx_quantity_parse(GX_QUANTITY_TIME, equals ? equals + 1 + strspn(equals + 1, " ") : text,
                             &ns, study->error));
    gx_scaling_row *row;
    GX_TRY(gx_study_row(study, (uint32_t)devices, &row));
    if (ns < 1 || row->given_ns) {
        return gx_fail(study->error, GX_INVALID,
                       row->given_ns ? "'%s' is a second time for that count of devices"
                                     : "a step cannot take %s",
                       text);
    }
    row->given_ns = (int64_t)ns;
    return GX_OK;
}

gx_status gx_read_anchors(gx_study *study, const gx_scale_options *options)
{
    for (size_t i = 0; i < options->step_time_count; i++) {
        gx_status status = read_anchor(study, options->step_times[i]);
        if (status != GX_OK) {
            gx_error_prepend(study->error, "--step-time: ");
            return status;
        }
    }
    return GX_OK;
}

gx_status gx_judge_anchors(const gx_study *study)
{
    gx_scaling *scaling = study->scaling;
    for (const gx_scaling_row *row = scaling->rows.items;
         row < scaling->rows.items + scaling->rows.count; row++) {
        if (!row->given_ns ||
            (row->schedule &&
             fabs((double)row->schedule->step_ns / (double)row->given_ns - 1) <= MOST_ERROR)) {
            continue;
        }
        scaling->is_explained = false;
        GX_TRY(gx_strings_add(
            scaling->arena, &scaling->findings,
            "The model cannot explain your %s on %u %s%s: it gives %s, so do not trust it there.",
            gx_show_ns(row->given_ns).text, row->devices, gx_scaling_noun(scaling),
            gx_plural(row->devices),
            row->schedule ? gx_show_ns(row->schedule->step_ns).text : "no plan"));
    }
    if (study->setting.request.op_factor > 0) {
        return gx_strings_add(scaling->arena, &scaling->assumptions,
                              "Replicas in a framework wait for the slowest of them, which is "
                              "taken to add %.1f%% to two and %.1f%% to eight.",
                              100 * (gx_straggling(2) - 1), 100 * (gx_straggling(8) - 1));
    }
    return GX_OK;
}
