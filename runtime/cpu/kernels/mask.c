/* Dropout's mask. An item is an element of the output. */
#include "runtime/cpu/kernel.h"

static void run_mask(const gx_cpu_launch *launch, int64_t first, int64_t end)
{
    const gx_mask_params *params = launch->kernel->request->params;
    const uint64_t *clock = launch->inputs[0];
    for (int64_t at = first, count; at < end; at += count) {
        int64_t run = at / params->inner;
        int64_t within = at % params->inner;
        uint64_t sample = clock[params->counter] + (uint64_t)(run % params->samples);
        uint64_t drawn_run = sample * (uint64_t)params->outer + (uint64_t)(run / params->samples);
        count = gx_min(params->inner - within, end - at);
        launch->kernel->loops->training->draw_mask(
            clock[GX_CLOCK_SEED] + params->key,
            drawn_run * (uint64_t)params->inner + (uint64_t)within, params->dropped_below,
            (uint8_t *)launch->output + at, count);
    }
}

gx_status gx_cpu_plan_random_mask(gx_kernel *kernel, gx_error **error)
{
    (void)error;
    kernel->task = run_mask;
    kernel->item_count = gx_tensor_elements(&kernel->request->output);
    return GX_OK;
}
