/* All the cases of one kernel: its rows of the tables, in each type, layout and epilogue. */
#ifndef GX_TESTS_CONFORMANCE_CASE_LIST_H
#define GX_TESTS_CONFORMANCE_CASE_LIST_H

#include "conformance/kernel_case.h"

/* A row's own `dtype` is not read. */
typedef struct {
    const kernel_case *rows;
    size_t count;
} case_table;

/* An interpreter runs these too. Each kernel's first row is run in every way that there is. */
extern const case_table small_cases, small_training_cases;

/* Large enough to be shared between threads or blocks, or for a library to work in another way. */
extern const case_table large_cases, large_training_cases;

typedef struct {
    gx_arena *arena;
    bool thorough; /* as in conformance_target */
    GX_VECTOR(kernel_case) cases;
} case_list;

case_list case_list_of(gx_arena *arena, const kernel_facts *kernel, bool thorough);

void case_list_add(case_list *list, kernel_case added);

/* Every kind of term in every type, and seeded formulas of many terms. */
void case_list_add_formulas(case_list *list);

#endif
