/* gpu-exec place */
#include "cli/cli.h"

static gx_status place(const arguments *args, workspace *work)
{
    gx_status status = make_schedule(args, work);
    clear_progress();
    if (status == GX_OK && args->output) {
        status = gx_schedule_save(work->schedule, args->output, &work->error);
    }
    if (status == GX_OK && args->trace) {
        status = gx_schedule_save_trace(work->schedule, args->trace, &work->error);
    }
    if (status == GX_OK && args->report) {
        status = gx_schedule_save_report(work->schedule, args->report, &work->error);
    }
    return status != GX_OK
               ? status
               : gx_schedule_write(work->schedule, output_format(args), stdout, &work->error);
}

const command place_command = {
    "place",
    PLACE,
    "Place a graph and predict its time, without running it",
    "  gpu-exec place graphs/two-heads.yaml --reassign -o placement.yaml\n"
    "  gpu-exec place graphs/two-chains.yaml --set n=5000 \\\n"
    "      --machine graphs/machines/titan-x-gtx-1080.yaml --trace timeline.json\n",
    place,
};
