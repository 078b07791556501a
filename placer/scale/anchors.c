/* Step times that the user measured in their own framework. The least count's sets how long ops
 * take. The others' show what the model leaves out, which is taken for a slow loader or for serial
 * host time if that fits. */
#include "placer/scale/study.h"

#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    FITTING_ROUNDS = 4
};

/* A measurement and a prediction agree within the first, and the model fails to explain one past
 * the second. */
#define NOISE 0.05
#define MOST_ERROR 0.12

/* Ops that seem to take this many times what the model gives them may have been waiting for data.
 */
#define SUSPECT_FACTOR 1.5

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

static const gx_scaling_row *first_anchor(const gx_scaling *scaling)
{
    for (uint32_t i = 0; i < scaling->rows.count; i++) {
        if (scaling->rows.items[i].given_ns) {
            return &scaling->rows.items[i];
        }
    }
    return NULL;
}

static gx_status try_or_refuse(const gx_study *study, const gx_scaling_row *anchor,
                               gx_pace_found *found)
{
    gx_schedule *schedule;
    gx_status status =
        gx_study_plan(study, &study->setting, anchor->devices, &schedule, study->error);
    if (status != GX_OK) {
        gx_error_prepend(study->error, "--step-time has a time for %u device%s, but ",
                         anchor->devices, gx_plural(anchor->devices));
        return status;
    }
    *found = (gx_pace_found){schedule->step_ns, schedule->unfed_ns,
                             gx_samples_per_s(schedule->samples, schedule->step_ns)};
    gx_schedule_free(schedule);
    return GX_OK;
}

static gx_status note_factor(const gx_study *study)
{
    gx_scaling *scaling = study->scaling;
    double factor = study->setting.request.op_factor;
    if (scaling->own_graph) {
        return GX_OK;
    }
    const char *doubt = factor > 2.5 ? " That is far more than kernels vary, so the loader or the "
                                       "host may be what you measured."
                        : factor < 0.4 ? " That is far less than kernels vary: is the precision "
                                         "the graph's, and did the clock wait for the GPU?"
                                       : "";
    scaling->is_explained = !*doubt;
    return gx_strings_add(scaling->arena, &scaling->findings,
                          "To match your time, ops take %.2fx what the model gives them.%s", factor,
                          doubt);
}

/* Samples per second that stay the same on more devices, well below what the model gives each
 * count, are a loader's. */
static gx_status fit_loader(gx_study *study, const gx_scaling_row *first)
{
    gx_scaling *scaling = study->scaling;
    double least = INFINITY;
    double most = 0;
    uint32_t count = 0;
    for (const gx_scaling_row *row = first; row < scaling->rows.items + scaling->rows.count;
         row++) {
        gx_pace_found found = {0};
        GX_TRY(row->given_ns ? gx_study_try(study, &study->setting, row->devices, &found) : GX_OK);
        if (!found.step_ns) {
            continue;
        }
        double rate = found.samples_per_s * (double)found.step_ns / (double)row->given_ns;
        least = fmin(least, rate);
        most = fmax(most, rate);
        count++;
        if (found.samples_per_s < SUSPECT_FACTOR * rate || most > (1 + NOISE) * least) {
            return GX_OK;
        }
    }
    if (count < 2) {
        return GX_OK;
    }
    study->setting.request.loader_samples_per_s = least;
    return gx_strings_add(scaling->arena, &scaling->findings,
                          "Your times give about %s samples/s on every count, well below what the "
                          "model gives. That is taken for the "
                          "loader's rate, which is inferred: time the loader alone to be sure.",
                          gx_show_rate(least).text);
}

/* A step that the loader paces says nothing of the ops, except that they are faster. */
static gx_status fit_ops(gx_study *study, const gx_scaling_row *anchor)
{
    gx_scaling *scaling = study->scaling;
    gx_ensemble_request *request = &study->setting.request;
    gx_pace_found found;
    GX_TRY(try_or_refuse(study, anchor, &found));
    bool is_starved = found.step_ns > found.unfed_ns &&
                      (double)anchor->given_ns < (1 + NOISE) * (double)found.step_ns;
    if (is_starved && !scaling->own_graph) {
        return gx_strings_add(scaling->arena, &scaling->findings,
                              "Your time is the loader's, so the ops keep the model's times.");
    }
    request->op_factor = 1;
    for (int round = 0; round < FITTING_ROUNDS; round++) {
        GX_TRY(try_or_refuse(study, anchor, &found));
        double miss = (double)anchor->given_ns / (double)gx_max(found.unfed_ns, 1);
        request->op_factor *= miss;
        round = fabs(miss - 1) < 1e-3 ? FITTING_ROUNDS : round;
    }
    return note_factor(study);
}

/* By least squares, each round from what the last one left. */
static gx_status fit_host(gx_study *study, const gx_scaling_row *first)
{
    const gx_scaling *scaling = study->scaling;
    gx_ensemble_request *request = &study->setting.request;
    for (int round = 0; round < FITTING_ROUNDS; round++) {
        double products = 0;
        double squares = 0;
        bool is_off = false;
        for (const gx_scaling_row *row = first + 1; row < scaling->rows.items + scaling->rows.count;
             row++) {
            gx_pace_found found = {0};
            GX_TRY(row->given_ns ? gx_study_try(study, &study->setting, row->devices, &found)
                                 : GX_OK);
            uint32_t later = found.step_ns ? row->devices / study->width - 1 : 0;
            double miss_ns = later ? (double)(row->given_ns - found.step_ns) : 0;
            products += later * miss_ns;
            squares += (double)later * later;
            is_off |= fabs(miss_ns) > (round ? 1e-3 : NOISE) * (double)row->given_ns;
        }
        if (!is_off) {
            break;
        }
        request->host_ns = gx_max(0, request->host_ns + (int64_t)(products / squares));
    }
    return GX_OK;
}

gx_status gx_fit_anchors(gx_study *study)
{
    gx_scaling *scaling = study->scaling;
    const gx_scaling_row *first = first_anchor(scaling);
    scaling->is_explained = true;
    if (scaling->own_graph && (!first || first->devices != 1)) {
        return gx_fail(
            study->error, GX_INVALID,
            "--parameters needs the time of a step on one device, as in --step-time 315ms");
    }
    if (!first) {
        return GX_OK;
    }
    /* Frameworks do not look for a better way. */
    gx_exchange *exchange = &study->setting.request.exchange;
    *exchange = *exchange == GX_EXCHANGE_AUTO ? GX_EXCHANGE_RING : *exchange;
    bool has_rate = study->setting.request.loader_samples_per_s > 0;
    GX_TRY(has_rate || scaling->own_graph ? GX_OK : fit_loader(study, first));
    GX_TRY(fit_ops(study, first));
    if (study->setting.request.host_ns || study->fixed_replicas) {
        return GX_OK;
    }
    GX_TRY(fit_host(study, first));
    int64_t host_ns = study->setting.request.host_ns;
    return host_ns ? gx_strings_add(scaling->arena, &scaling->findings,
                                    "Your times have %s more for each added replica than the "
                                    "copies explain. That is taken for serial host "
                                    "time, as under DataParallel, which is inferred: slower links "
                                    "than these would look the same.",
                                    gx_show_ns(host_ns).text)
                   : GX_OK;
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
