/* The reference kernel of dropout's mask. */
#include "ops/reference/kernels.h"

gx_status gx_reference_random_mask(const gx_kernel_request *request, const void *const *inputs,
                                   void *output, gx_error **error)
{
    (void)error;
    const gx_mask_params *params = request->params;
    const uint64_t *clock = inputs[0];
    uint64_t stream = clock[GX_CLOCK_SEED] + params->key;
    uint64_t outer = (uint64_t)params->outer;
    uint64_t inner = (uint64_t)params->inner;
    uint8_t *next = output;
    for (uint64_t o = 0; o < outer; o++) {
        for (uint64_t s = 0; s < (uint64_t)params->samples; s++) {
            uint64_t first = ((clock[params->counter] + s) * outer + o) * inner;
            for (uint64_t i = 0; i < inner; i++) {
                *next++ = gx_mask_keeps(stream, first + i, params->dropped_below);
            }
        }
    }
    return GX_OK;
}
