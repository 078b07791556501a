/* A self-test's report. The text is short enough to paste: a line for each group, and one for each
 * check that failed. */
#include "driver/selftest/tester.h"

#include "base/units.h"
#include "report/json.h"
#include "report/text.h"

#include <math.h>
#include <string.h>

static size_t count_failures(const gx_selftest_report *report)
{
    size_t count = 0;
    for (uint32_t i = 0; i < report->checks.count; i++) {
        count += report->checks.items[i].problem != NULL;
    }
    return count;
}

gx_status gx_selftest_check(const gx_selftest_report *report, gx_error **error)
{
    size_t failures = count_failures(report);
    return failures ? gx_fail(error, GX_FAILED, "%zu of the self-test's checks failed", failures)
                    : GX_OK;
}

static gx_status write_groups(const gx_selftest_report *report, FILE *stream)
{
    gx_table table = gx_table_begin("lrr");
    gx_table_row(&table, (const char *[]){"Checks of", "Passed", "Failed"});
    for (uint32_t next = 0; next < report->checks.count;) {
        const char *group = report->checks.items[next].group;
        uint32_t counts[2] = {0};
        for (; next < report->checks.count && strcmp(report->checks.items[next].group, group) == 0;
             next++) {
            counts[report->checks.items[next].problem != NULL]++;
        }
        gx_table_cell(&table, "%s", group);
        gx_table_cell(&table, "%u", counts[0]);
        gx_table_cell(&table, "%u", counts[1]);
    }
    return gx_table_finish(&table, stream);
}

static gx_status write_text(const gx_selftest_report *report, FILE *stream)
{
    gx_table facts = gx_table_begin("ll");
    for (uint32_t i = 0; i < report->facts.count; i++) {
        gx_table_row(&facts,
                     (const char *[]){report->facts.items[i].name, report->facts.items[i].value});
    }
    GX_TRY(gx_table_finish(&facts, stream));
    fputc('\n', stream);
    GX_TRY(write_groups(report, stream));
    size_t failures = count_failures(report);
    fputs(failures ? "\nFailed\n" : "", stream);
    for (const gx_check_result *check = report->checks.items;
         check < report->checks.items + report->checks.count; check++) {
        if (check->problem) {
            gx_print_line(stream, "  %s: %s", check->name, check->problem);
        }
    }
    gx_print_sentences(stream, "Notes", &report->notes);
    fputc('\n', stream);
    if (failures) {
        gx_print_line(stream,
                      "%zu of %u checks failed, in %s. Paste all of this into a bug report.",
                      failures, report->checks.count, gx_show_ns(report->elapsed_ns).text);
    } else {
        gx_print_line(stream, "All %u checks passed, in %s.", report->checks.count,
                      gx_show_ns(report->elapsed_ns).text);
    }
    return GX_OK;
}

static json_t *check_json(const gx_check_result *check)
{
    json_t *object = gx_json_set(json_object(), "group", json_string(check->group));
    object = gx_json_set(object, "name", gx_json_text(check->name));
    object = gx_json_set(object, "passed", json_boolean(!check->problem));
    object = gx_json_set(object, "problem", gx_json_text(check->problem));
    return gx_json_set(object, "relative_error",
                       check->relative_error >= 0 && isfinite(check->relative_error)
                           ? json_real(check->relative_error)
                           : json_null());
}

static gx_status write_json(const gx_selftest_report *report, FILE *stream)
{
    gx_json_writer writer = gx_json_begin(stream);
    json_t *facts = json_object();
    for (uint32_t i = 0; i < report->facts.count; i++) {
        facts = gx_json_set(facts, report->facts.items[i].name,
                            gx_json_text(report->facts.items[i].value));
    }
    gx_json_member(&writer, "version", json_integer(1));
    gx_json_member(&writer, "passed", json_boolean(!count_failures(report)));
    gx_json_member(&writer, "elapsed_ns", json_integer(report->elapsed_ns));
    gx_json_member(&writer, "host", facts);
    gx_json_begin_list(&writer, "checks");
    for (uint32_t i = 0; i < report->checks.count; i++) {
        gx_json_item(&writer, check_json(&report->checks.items[i]));
    }
    gx_json_end_list(&writer);
    gx_json_member(&writer, "notes", gx_json_texts(&report->notes));
    gx_json_member(&writer, "assumptions", json_array());
    return gx_json_end(&writer);
}

gx_status gx_selftest_write(const gx_selftest_report *report, gx_format format, FILE *stream,
                            gx_error **error)
{
    if (format != GX_FORMAT_TEXT && format != GX_FORMAT_JSON) {
        return gx_fail(error, GX_INVALID, "a self-test is written as text or JSON");
    }
    return gx_report_finish(
        stream, format == GX_FORMAT_JSON ? write_json(report, stream) : write_text(report, stream),
        error);
}
