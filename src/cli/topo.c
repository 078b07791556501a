/* gpu-exec topo */
#include "cli/cli.h"

static gx_status topo(const arguments *args, workspace *work)
{
    gx_status status = load_machine(args, work);
    clear_progress();
    return status != GX_OK
               ? status
               : gx_machine_write(work->machine, output_format(args), stdout, &work->error);
}

const command topo_command = {
    "topo",
    TOPO,
    "Show a machine's devices, links and copy speeds",
    "  gpu-exec topo\n"
    "  gpu-exec topo --yaml > my-machine.yaml\n"
    "  gpu-exec topo --machine graphs/machines/titan-x-gtx-1080.yaml\n",
    topo,
};
