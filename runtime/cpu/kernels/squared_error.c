/* mean_squared_error. An item is a piece of the operands, summed into a double in `common`. */
#include "runtime/cpu/kernel.h"

enum {
    PIECE_ELEMENTS = 1 << 14
};

static void sum_pieces(const gx_cpu_launch *launch, int64_t first, int64_t end)
{
    int64_t count = gx_tensor_elements(&launch->kernel->request->inputs[0]);
    double *sums = launch->common;
    for (int64_t piece = first; piece < end; piece++) {
        int64_t at = piece * PIECE_ELEMENTS;
        sums[piece] = launch->kernel->loops->training->squared_distance(
            (const float *)launch->inputs[0] + at, (const float *)launch->inputs[1] + at,
            gx_min(PIECE_ELEMENTS, count - at));
    }
}

/* As one item. */
static void join_pieces(const gx_cpu_launch *launch, int64_t first, int64_t end)
{
    (void)first;
    (void)end;
    const gx_kernel_request *request = launch->kernel->request;
    const gx_loss_params *params = request->params;
    const double *sums = launch->common;
    double total = 0;
    for (int64_t piece = 0; piece < launch->kernel->item_count; piece++) {
        total += sums[piece];
    }
    if (params->reduction == GX_LOSS_MEAN) {
        total /= (double)gx_tensor_elements(&request->inputs[0]);
    }
    *(float *)launch->output = (float)total;
}

gx_status gx_cpu_plan_mean_squared_error(gx_kernel *kernel, gx_error **error)
{
    (void)error;
    kernel->task = sum_pieces;
    kernel->item_count =
        gx_divide_up(gx_tensor_elements(&kernel->request->inputs[0]), PIECE_ELEMENTS);
    kernel->after = (gx_cpu_phase){join_pieces, 1};
    kernel->common_bytes = kernel->item_count * (int64_t)sizeof(double);
    return GX_OK;
}
