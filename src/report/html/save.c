/* Writing a page to a file, atomically. */
#include "base/file.h"
#include "report/html/html.h"

static gx_status write_schedule(FILE *stream, const void *schedule, gx_error **error)
{
    (void)error;
    return gx_html_write_schedule(schedule, stream);
}

gx_status gx_schedule_save_report(const gx_schedule *schedule, const char *path, gx_error **error)
{
    return gx_file_write(path, write_schedule, schedule, error);
}

static gx_status write_run(FILE *stream, const void *run, gx_error **error)
{
    (void)error;
    return gx_html_write_run(run, stream);
}

gx_status gx_run_save_report(const gx_run *run, const char *path, gx_error **error)
{
    return gx_file_write(path, write_run, run, error);
}

static gx_status write_comparison(FILE *stream, const void *comparison, gx_error **error)
{
    (void)error;
    return gx_html_write_comparison(comparison, stream);
}

gx_status gx_comparison_save_report(const gx_comparison *comparison, const char *path,
                                    gx_error **error)
{
    return gx_file_write(path, write_comparison, comparison, error);
}

static gx_status write_scaling(FILE *stream, const void *scaling, gx_error **error)
{
    (void)error;
    return gx_html_write_scaling(scaling, stream);
}

gx_status gx_scaling_save_report(const gx_scaling *scaling, const char *path, gx_error **error)
{
    return gx_file_write(path, write_scaling, scaling, error);
}
