/* Several logical devices on one GPU. Each has its own arena, streams and library handles, so
 * copies and waits between them are real, though no link is crossed. */
#ifndef GX_DRIVER_LOGICAL_GPUS_H
#define GX_DRIVER_LOGICAL_GPUS_H

#include "machine/gpu_links.h"
#include "machine/machine.h"

/* Before discovery: makes each of `count` GPUs a share of the first. `links` may be NULL. */
void gx_share_first_gpu(gx_gpu_facts *gpus, gx_gpu_links *links, uint32_t count);

/* After it: points them all at that GPU, and shares out its rates. */
gx_status gx_settle_logical_gpus(gx_machine *machine, gx_error **error);

#endif
