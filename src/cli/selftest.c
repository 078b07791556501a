/* gpu-exec selftest */
#include "cli/cli.h"

static gx_status selftest(const arguments *args, workspace *work)
{
    gx_discover_options discovery = discover_options(args, work);
    gx_selftest_options options = {sizeof options, &discovery, show_progress};
    gx_selftest_report *report;
    gx_status status = gx_selftest(&options, &report, &work->error);
    clear_progress();
    if (status == GX_OK) {
        status = gx_selftest_write(report, output_format(args), stdout, &work->error);
    }
    if (status == GX_OK) {
        status = gx_selftest_check(report, &work->error);
    }
    gx_selftest_free(report);
    return status;
}

const command selftest_command = {
    "selftest",
    SELFTEST,
    "Check every kernel and copy path on this machine, for a bug report",
    "  gpu-exec selftest\n"
    "  CUDA_VISIBLE_DEVICES=0,2 gpu-exec selftest --json\n",
    selftest,
};
