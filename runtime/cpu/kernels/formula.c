/* Running a formula. An item is a tile of the output, so short that all its slots stay in the
 * first cache. The output may be an input of its own shape and type. */
#include "runtime/cpu/kernel.h"

#include "base/numbers.h"
#include "runtime/cpu/kernels/formula_program.h"
#include "runtime/cpu/kernels/strided.h"

#include <string.h>

enum {
    TILE_ELEMENTS = 512,
    /* A tile of this many holds a whole row of a broadcast input, which is then laid out once. */
    MOST_TILE_ELEMENTS = 1024,
    TILE_MULTIPLE = 16,
    SLOT_ALIGNMENT = 64,
    LINE_BYTES = 64,
    /* Fewer steps than this keep the memory busy anyway, and a smaller output is in a near cache.
     */
    MIN_STEPS_TO_FETCH = 3,
    MIN_ELEMENTS_TO_FETCH = 1 << 18
};

typedef struct {
    gx_formula_source source;
    gx_strided elements; /* its offsets count elements */
    int64_t period;      /* it repeats after this many elements of the output */
} feed;

typedef struct {
    int64_t elements;
    int64_t tile;
    int64_t fetched; /* elements of the next tile that each step fetches into the cache */
    int64_t slot_bytes;
    int64_t output_element_bytes;
    uint32_t slot_count, step_count, feed_count;
    gx_formula_step *steps; /* after the feeds */
    feed feeds[];
} formula_plan;

/* The feed lies as the output does. */
static bool is_dense(const gx_strided *elements)
{
    return elements->row.strides[0] == 1 && elements->rows.rank == 0;
}

/* Where the feed's part of a tile is: in the input if it lies there in one piece, else in `slot`.
 */
static const void *read_feed(const gx_cpu_launch *launch, const feed *from, int64_t at,
                             int64_t count, void *slot)
{
    const gx_strided *elements = &from->elements;
    bool is_number = from->source.input == GX_FORMULA_NO_INPUT;
    const char *data =
        is_number ? (const void *)&from->source.number : launch->inputs[from->source.input];
    if (is_dense(elements)) {
        return data + at * elements->element_bytes;
    }
    int64_t column = at % elements->row.size;
    if (elements->row.strides[0] == 1 && column + count <= elements->row.size) {
        int64_t row = gx_walk_seek(&elements->rows, at / elements->row.size).offsets[0];
        return data + (row + column) * elements->element_bytes;
    }
    gx_strided_read(elements, data, at, count, slot);
    return slot;
}

static inline void fetch(const char *data, int64_t element_bytes, int64_t first, int64_t end)
{
    for (int64_t at = first * element_bytes; at < end * element_bytes; at += LINE_BYTES) {
        __builtin_prefetch(data + at);
    }
}

/* Most steps touch only slots, and the memory would stand idle meanwhile. */
static void fetch_from(const gx_cpu_launch *launch, int64_t first)
{
    const formula_plan *plan = launch->kernel->plan;
    int64_t end = gx_min(first + plan->fetched, plan->elements);
    for (uint32_t i = 0; i < plan->feed_count; i++) {
        const feed *from = &plan->feeds[i];
        if (is_dense(&from->elements)) {
            fetch(launch->inputs[from->source.input], from->elements.element_bytes, first, end);
        }
    }
    fetch(launch->output, plan->output_element_bytes, first, end);
}

static void run_formula(const gx_cpu_launch *launch, int64_t first, int64_t end)
{
    const formula_plan *plan = launch->kernel->plan;
    char *slots = launch->scratch;
    const void *values[GX_FORMULA_MOST_SLOTS];
    for (int64_t tile = first; tile < end; tile++) {
        int64_t at = tile * plan->tile;
        int64_t count = gx_min(plan->tile, plan->elements - at);
        for (uint32_t i = 0; i < plan->feed_count; i++) {
            const feed *from = &plan->feeds[i];
            if (tile == first || from->period > plan->tile || plan->tile % from->period != 0) {
                values[i] = read_feed(launch, from, at, count, slots + i * plan->slot_bytes);
            }
        }
        for (uint32_t i = 0; i < plan->step_count; i++) {
            const gx_formula_step *step = &plan->steps[i];
            if (plan->fetched) {
                fetch_from(launch, at + plan->tile + i * plan->fetched);
            }
            const uint16_t *in = step->arguments;
            void *result = i + 1 < plan->step_count
                               ? slots + step->result * plan->slot_bytes
                               : (char *)launch->output + at * plan->output_element_bytes;
            /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): a step reads earlier values */
            step->loop(values[in[0]], values[in[1]], values[in[2]], result, count);
            values[step->result] = result;
        }
    }
}

static feed plan_feed(const gx_kernel_request *request, const gx_formula_source *source)
{
    const gx_tensor_type *output = &request->output;
    int64_t strides[GX_MAX_RANK] = {0};
    if (source->input != GX_FORMULA_NO_INPUT) {
        gx_tensor_broadcast_strides(&request->inputs[source->input], output->rank, strides);
    }
    int outermost = 0;
    while (outermost < output->rank && strides[outermost] == 0) {
        outermost++;
    }
    return (feed){*source, gx_strided_over(output, strides, gx_dtype_bytes(source->dtype)),
                  gx_tensor_span(output, outermost, output->rank)};
}

/* A multiple of the longest period that fits, and of whole vectors if that fits too. */
static int64_t choose_tile(const formula_plan *plan)
{
    int64_t period = 1;
    for (uint32_t i = 0; i < plan->feed_count; i++) {
        if (plan->feeds[i].period <= MOST_TILE_ELEMENTS) {
            period = gx_max(period, plan->feeds[i].period);
        }
    }
    while (period % TILE_MULTIPLE != 0 && 2 * period <= TILE_ELEMENTS) {
        period *= 2;
    }
    return gx_max(TILE_ELEMENTS / period, 1) * period;
}

gx_status gx_cpu_plan_formula(gx_kernel *kernel, gx_error **error)
{
    const gx_kernel_request *request = kernel->request;
    gx_formula_program program;
    if (!gx_formula_compile(request, kernel->loops->terms, &program)) {
        return gx_cpu_plan_by_reference(kernel, error);
    }
    size_t step_bytes = program.step_count * sizeof *program.steps;
    formula_plan *plan;
    GX_KEEP(plan, malloc(sizeof *plan + program.source_count * sizeof(feed) + step_bytes));
    kernel->plan = plan;
    *plan = (formula_plan){
        .elements = gx_tensor_elements(&request->output),
        .output_element_bytes = gx_dtype_bytes(request->output.dtype),
        .slot_count = program.slot_count,
        .step_count = program.step_count,
        .feed_count = program.source_count,
        .steps = memcpy(plan->feeds + program.source_count, program.steps, step_bytes),
    };
    for (uint32_t i = 0; i < program.source_count; i++) {
        plan->feeds[i] = plan_feed(request, &program.sources[i]);
    }
    plan->tile = choose_tile(plan);
    if (plan->step_count >= MIN_STEPS_TO_FETCH && plan->elements >= MIN_ELEMENTS_TO_FETCH) {
        plan->fetched = gx_divide_up(plan->tile, plan->step_count);
    }
    plan->slot_bytes = gx_round_up(plan->tile * program.widest_bytes, SLOT_ALIGNMENT);
    kernel->scratch_bytes = plan->slot_count * plan->slot_bytes;
    kernel->work = plan->elements * plan->step_count;
    kernel->task = run_formula;
    kernel->item_count = gx_divide_up(plan->elements, plan->tile);
    return GX_OK;
}
