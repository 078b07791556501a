/* What `compare` shows. */
#include "base/text.h"
#include "base/units.h"
#include "report/html/html.h"
#include "report/parts.h"
#include "report/text.h"

static bool is_measured(const gx_comparison *comparison)
{
    return gx_comparison_find(comparison, "auto")->measured;
}

static gx_status add_row(gx_table *table, const gx_comparison_row *row,
                         const gx_comparison_row *baseline)
{
    if (!row->schedule) {
        gx_table_row(table, (const char *[]){row->policy, "none: see below", "", "", "", ""});
        return GX_OK;
    }
    const char *devices;
    GX_KEEP(devices, gx_plan_device_names(table->arena, row->schedule->plan));
    gx_table_cell(table, "%s", row->policy);
    gx_plan_totals totals = gx_plan_count(row->schedule->plan);
    if (totals.devices_computing > 4) {
        gx_table_cell(table, "%u devices", totals.devices_computing);
    } else {
        gx_table_cell(table, "%s", devices);
    }
    gx_table_cell(table, "%s", gx_show_bytes(totals.transferred_bytes).text);
    gx_table_cell(table, "%s", gx_show_ns(row->schedule->step_ns).text);
    gx_table_cell(table, "%s", row->measured ? gx_show_ns(row->timings.step_ns).text : "");
    if (baseline->schedule) {
        gx_table_cell(table, "%.2fx",
                      (double)gx_comparison_time_ns(baseline) / (double)gx_comparison_time_ns(row));
    } else {
        gx_table_cell(table, "%s", "");
    }
    return GX_OK;
}

static gx_status write_table(const gx_comparison *comparison, FILE *stream)
{
    gx_table table = gx_table_begin("llrrrr");
    gx_table_row(
        &table,
        (const char *[]){"Policy", "Computes on", "Copies", "Predicted", "Measured",
                         is_measured(comparison) ? "Speed-up (measured)" : "Speed-up (predicted)"});
    for (uint32_t i = 0; i < comparison->rows.count; i++) {
        table.out_of_memory |= add_row(&table, &comparison->rows.items[i],
                                       gx_comparison_find(comparison, "single")) != GX_OK;
    }
    return gx_table_finish(&table, stream);
}

static void write_measuring(const gx_comparison *comparison, FILE *stream)
{
    const gx_timings *timings = &gx_comparison_find(comparison, "auto")->timings;
    fputc('\n', stream);
    gx_report_venue(comparison->machine, &comparison->venue, stream);
    gx_print_line(
        stream, "Each time is the median of %u warm step%s; rows with the same plan share one run.",
        timings->steps, gx_plural(timings->steps));
    gx_print_line(stream, "Not in those times: auto's set-up measured %s, and its first run %s.",
                  gx_show_ns(timings->setup_ns).text, gx_show_ns(timings->first_run_ns).text);
    if (comparison->verified) {
        gx_print_line(stream, "Every row's outputs match the reference.");
    }
}

static gx_status write_reasons(const gx_schedule *schedule, const char *heading, FILE *stream)
{
    if (!schedule) {
        return GX_OK;
    }
    fputc('\n', stream);
    gx_print_line(stream, "%s", heading);
    gx_report_formation(schedule, stream);
    gx_print_line(stream, "%s", schedule->verdict);
    gx_report_parts(schedule, stream);
    GX_TRY(gx_report_devices(schedule, stream));
    return gx_report_costliest_copies(schedule, stream);
}

static gx_status write_text(const gx_comparison *comparison, FILE *stream)
{
    GX_TRY(gx_report_heading(comparison->graph, comparison->machine, "", stream));
    gx_print_line(stream, "%s", comparison->verdict);
    fputc('\n', stream);
    GX_TRY(write_table(comparison, stream));
    const char *gap = "\n";
    for (uint32_t i = 0; i < comparison->rows.count; i++) {
        const gx_comparison_row *row = &comparison->rows.items[i];
        if (row->problem) {
            fputs(gap, stream);
            gx_print_line(stream, "%s: %s", row->policy, row->problem);
            gap = "";
        }
    }
    if (is_measured(comparison)) {
        write_measuring(comparison, stream);
    }
    const gx_schedule *hand = gx_comparison_schedule(comparison, "manual");
    const gx_schedule *best = gx_comparison_schedule(comparison, "auto");
    bool are_same = hand && gx_plan_is_same(hand->plan, best->plan);
    gx_print_sentences(stream, "Where your placement is predicted to lose time",
                       &comparison->hand_losses);
    GX_TRY(write_reasons(are_same ? NULL : hand, "Your placement", stream));
    GX_TRY(write_reasons(
        best, are_same ? "Your placement, which is also auto's" : "The auto placement", stream));
    gx_print_sentences(stream, "Predictions assume", &comparison->assumptions);
    return GX_OK;
}

static json_t *measured_json(const gx_comparison_row *row, int64_t ns)
{
    return row->measured ? json_integer(ns) : json_null();
}

static json_t *row_json(const gx_comparison_row *row)
{
    json_t *devices = json_array();
    if (row->schedule) {
        const gx_machine *machine = row->schedule->plan->machine;
        gx_plan_totals totals = gx_plan_count(row->schedule->plan);
        for (uint32_t id = 0; id < machine->devices.count; id++) {
            devices = totals.op_counts[id]
                          ? gx_json_append(devices, gx_json_text(machine->devices.items[id].name))
                          : devices;
        }
    }
    const char *reason = row->schedule ? NULL : row->out_of_memory ? "memory" : "invalid";
    json_t *object = json_pack("{ss sb so}", "policy", row->policy, "fits", row->schedule != NULL,
                               "devices", devices);
    object = gx_json_set(object, "predicted_ns",
                         row->schedule ? json_integer(row->schedule->step_ns) : json_null());
    object = gx_json_set(object, "measured_ns", measured_json(row, row->timings.step_ns));
    object = gx_json_set(object, "first_run_ns", measured_json(row, row->timings.first_run_ns));
    object = gx_json_set(object, "setup_ns", measured_json(row, row->timings.setup_ns));
    object = gx_json_set(object, "micro_batches",
                         row->schedule
                             ? json_integer((json_int_t)gx_schedule_micro_batches(row->schedule))
                             : json_null());
    object = gx_json_set(object, "reason", gx_json_text(reason));
    object = gx_json_set(object, "problem", gx_json_text(row->problem));
    if (row->schedule && json_object_update_new(object, gx_json_reasons(row->schedule)) != 0) {
        json_decref(object);
        return NULL;
    }
    return object;
}

static gx_status write_json(const gx_comparison *comparison, FILE *stream)
{
    gx_json_writer writer = gx_json_begin(stream);
    gx_json_member(&writer, "version", json_integer(1));
    gx_json_member(&writer, "verdict", gx_json_text(comparison->verdict));
    gx_json_member(&writer, "objective",
                   json_string(gx_schedule_objective(gx_comparison_schedule(comparison, "auto"))));
    gx_json_member(&writer, "hand_losses", gx_json_texts(&comparison->hand_losses));
    gx_json_begin_list(&writer, "rows");
    for (uint32_t i = 0; i < comparison->rows.count; i++) {
        gx_json_item(&writer, row_json(&comparison->rows.items[i]));
    }
    gx_json_end_list(&writer);
    gx_json_member(&writer, "assumptions", gx_json_texts(&comparison->assumptions));
    gx_json_venue(&writer, comparison->machine, &comparison->venue);
    return gx_json_end(&writer);
}

gx_status gx_comparison_write(const gx_comparison *comparison, gx_format format, FILE *stream,
                              gx_error **error)
{
    if (format == GX_FORMAT_HTML) {
        return gx_report_finish(stream, gx_html_write_comparison(comparison, stream), error);
    }
    if (format != GX_FORMAT_TEXT && format != GX_FORMAT_JSON) {
        return gx_report_refuse_format("a comparison", "text, JSON or HTML", error);
    }
    gx_status status =
        format == GX_FORMAT_JSON ? write_json(comparison, stream) : write_text(comparison, stream);
    return gx_report_finish(stream, status, error);
}
