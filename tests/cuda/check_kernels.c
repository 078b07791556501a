/* Usage: check_kernels [--sample] [ARCHITECTURE...]
 *
 * Compiles every variant of every kernel for those architectures, such as 86, or for all that NVRTC
 * knows from Pascal on. Fails if one does not compile, spills registers or has a stack, which is
 * all that local memory is used for. A sample has one variant of each kernel. */
#include "cuda/variants.h"
#include "runtime/cuda/compiler.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    OLDEST_ARCHITECTURE = 60,
    ARCHITECTURE_LIMIT = 1000,
    EXIT_USAGE = 2
};

typedef struct {
    long registers;
    long stack_bytes;
    long spilled_bytes;
} resources;

typedef struct {
    int architecture;
    int kernels;
    int faults;
    long most_registers;
    const char *greediest;
} tally;

/* The largest number that comes just before those words, or -1. A kernel and each function that it
 * calls have a line of their own. */
static long largest_before(const char *report, const char *words)
{
    long largest = -1;
    for (const char *end = report; (end = strstr(end, words)); end++) {
        const char *start = end;
        while (start > report && start[-1] >= '0' && start[-1] <= '9') {
            start--;
        }
        long number = start < end ? strtol(start, NULL, 10) : -1;
        largest = number > largest ? number : largest;
    }
    return largest;
}

static gx_status measure(const char *text, int architecture, resources *used, gx_error **error)
{
    const char *report;
    gx_arena *scratch = gx_arena_new();
    gx_status status = gx_cuda_report_resources(scratch, text, architecture, &report, error);
    if (status == GX_OK) {
        *used = (resources){largest_before(report, " registers"),
                            largest_before(report, " bytes stack frame"),
                            largest_before(report, " bytes spill stores")};
        if (used->registers < 0 || used->stack_bytes < 0 || used->spilled_bytes < 0) {
            status =
                gx_fail(error, GX_FAILED, "the assembler's report is not understood: %s", report);
        }
    }
    gx_arena_free(scratch);
    return status;
}

/* An array with an index that is known only at run time cannot stay in registers. */
static gx_status check_that_a_stack_shows(int architecture, gx_error **error)
{
    static const char text[] = "extern \"C\" __global__ void control(int *data) {\n"
                               "int counts[64] = {};\n"
                               "for (int i = 0; i < data[0]; i++) counts[data[i]]++;\n"
                               "data[0] = counts[data[1]];\n"
                               "}\n";
    resources used;
    GX_TRY(measure(text, architecture, &used, error));
    return used.stack_bytes > 0 ? GX_OK : gx_fail(error, GX_FAILED, "a known stack went unseen");
}

static gx_status check_variant(const variant *kernel, tally *all, gx_error **error)
{
    resources used;
    gx_status status = measure(kernel->text, all->architecture, &used, error);
    if (status != GX_OK) {
        gx_error_prepend(error, "%s: ", kernel->name);
        return status;
    }
    all->kernels++;
    if (used.stack_bytes > 0 || used.spilled_bytes > 0) {
        printf("sm_%d: %s has %ld bytes of stack, and spills %ld\n", all->architecture,
               kernel->name, used.stack_bytes, used.spilled_bytes);
        all->faults++;
    }
    if (used.registers > all->most_registers) {
        all->most_registers = used.registers;
        all->greediest = kernel->name;
    }
    return GX_OK;
}

static gx_status check_families(gx_arena *arena, bool is_sample, tally *all, gx_error **error)
{
    GX_TRY(check_that_a_stack_shows(all->architecture, error));
    for (int family = 0; family < VARIANT_FAMILIES; family++) {
        variant_list list;
        GX_TRY(list_variants(arena, family, &list));
        if (list.count == 0) {
            return gx_fail(error, GX_FAILED, "variants.c does not list function %d", family);
        }
        uint32_t sampled = (uint32_t)(all->architecture + family) % list.count;
        for (uint32_t i = 0; i < list.count; i++) {
            GX_TRY(!is_sample || i == sampled ? check_variant(&list.items[i], all, error) : GX_OK);
        }
    }
    return GX_OK;
}

static bool passes(int architecture, bool is_sample)
{
    gx_arena *arena = gx_arena_new();
    gx_error *error = NULL;
    tally all = {architecture};
    bool compiled = check_families(arena, is_sample, &all, &error) == GX_OK;
    if (compiled) {
        printf("sm_%d: %d of %d kernels use local memory. The most registers are %ld, for %s\n",
               architecture, all.faults, all.kernels, all.most_registers, all.greediest);
    } else {
        printf("sm_%d: %s\n", architecture, gx_error_message(error));
    }
    fflush(stdout);
    gx_error_free(error);
    gx_arena_free(arena);
    return compiled && all.faults == 0;
}

static bool is_known(long architecture)
{
    gx_cuda_target target;
    return architecture > 0 && architecture < ARCHITECTURE_LIMIT &&
           gx_cuda_choose_target((int)architecture, &target, NULL) == GX_OK && !target.is_ptx;
}

static bool all_known_pass(bool is_sample)
{
    int checked = 0;
    int passed = 0;
    for (int architecture = OLDEST_ARCHITECTURE; architecture < ARCHITECTURE_LIMIT;
         architecture++) {
        if (is_known(architecture)) {
            checked++;
            passed += passes(architecture, is_sample);
        }
    }
    return checked > 0 && passed == checked;
}

int main(int argc, char **argv)
{
    bool is_sample = argc > 1 && strcmp(argv[1], "--sample") == 0;
    int first = 1 + is_sample;
    bool passed = first < argc || all_known_pass(is_sample);
    for (int i = first; i < argc; i++) {
        char *end;
        long architecture = strtol(argv[i], &end, 10);
        if (*end || !is_known(architecture)) {
            fprintf(stderr,
                    "NVRTC knows no architecture '%s'\nUsage: %s [--sample] [ARCHITECTURE...]\n",
                    argv[i], argv[0]);
            return EXIT_USAGE;
        }
        passed = passes((int)architecture, is_sample) && passed;
    }
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
