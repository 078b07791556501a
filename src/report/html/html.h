/* Results as one HTML page, which needs no other file. */
#ifndef GX_REPORT_HTML_HTML_H
#define GX_REPORT_HTML_HTML_H

#include "plan/scaling.h"

#include <stdio.h>

/* These leave the stream's own errors for gx_report_finish. */
gx_status gx_html_write_schedule(const gx_schedule *schedule, FILE *stream);
gx_status gx_html_write_run(const gx_run *run, FILE *stream);
gx_status gx_html_write_comparison(const gx_comparison *comparison, FILE *stream);
gx_status gx_html_write_scaling(const gx_scaling *scaling, FILE *stream);

#endif
