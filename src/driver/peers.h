/* Trying the links between this host's GPUs before any plan is made for them. */
#ifndef GX_DRIVER_PEERS_H
#define GX_DRIVER_PEERS_H

#include <gpu-exec/runtime.h>

#include "machine/gpu_facts.h"
#include "machine/machine.h"
#include "runtime/backend.h"

/* For each GPU, a bit for each GPU of a higher number. */
typedef struct {
    uint64_t refused[GX_MAX_GPUS];
    uint64_t corrupt[GX_MAX_GPUS];
    uint64_t untried[GX_MAX_GPUS]; /* after an error, as where a GPU is full */
    char cause[200];               /* of the first that was not tried */
} gx_link_faults;

/* Tries each pair that CUDA offers, among the GPUs that the options allow, and takes those that
 * fail out of `peers`. That starts a context on each, so the findings are cached until the host
 * restarts.
 */
gx_status gx_try_peer_links(const gx_backend *backend, const gx_discover_options *options,
                            gx_gpu_facts *gpus, uint32_t count, gx_link_faults *faults,
                            gx_error **error);

/* Tells the user of them, and keeps NCCL off a machine with a link that corrupts. */
gx_status gx_note_link_faults(gx_machine *machine, const gx_link_faults *faults);

#endif
