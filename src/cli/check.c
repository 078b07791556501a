/* gpu-exec check */
#include "cli/cli.h"

static gx_status check(const arguments *args, workspace *work)
{
    gx_status status = load_graph(args, work);
    clear_progress();
    return status != GX_OK ? status
                           : gx_graph_write(work->graph, output_format(args), stdout, &work->error);
}

const command check_command = {
    "check",
    CHECK,
    "Validate a graph, and show its shapes, FLOPs and bytes",
    "  gpu-exec check graphs/two-heads.yaml\n"
    "  gpu-exec check graphs/two-heads.yaml --set batch=256 --json\n",
    check,
};
