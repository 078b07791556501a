/* The blocks of JSON that the scripts draw. They are private to the page, and may change. Long
 * lists hold rows, whose columns data.js names. */
#ifndef GX_REPORT_HTML_DATA_H
#define GX_REPORT_HTML_DATA_H

#include "plan/results.h"
#include "report/html/frame.h"

/* From subject_data.c: the blocks `machine` and `graph`. */
gx_status gx_html_write_machine(const gx_frame *frame, const gx_machine *machine);
gx_status gx_html_write_graph(const gx_frame *frame, const gx_graph *graph);

typedef struct {
    const char *label;
    const gx_schedule *schedule;
    const gx_timings *timings; /* NULL unless it ran */
    const char *same_as;       /* the label of an earlier plan with the same steps, or NULL */
    bool is_advised;           /* of several, the one to show first */
} gx_shown_plan;

/* From plan_data.c: a block `plan`, of which a page may have several. */
gx_status gx_html_write_plan(const gx_frame *frame, gx_shown_plan shown);

#endif
