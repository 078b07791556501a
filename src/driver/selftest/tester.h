/* What the parts of gx_selftest share. A check that fails is a line of the report, and only a lack
 * of memory fails these functions. */
#ifndef GX_DRIVER_SELFTEST_TESTER_H
#define GX_DRIVER_SELFTEST_TESTER_H

#include "plan/results.h"

typedef struct {
    const char *name;
    const char *value;
} gx_host_fact;

typedef struct {
    const char *group;
    const char *name;
    const char *problem;   /* NULL if it passed */
    double relative_error; /* the worst of its outputs; negative unless it was a run that ended */
} gx_check_result;

struct gx_selftest_report {
    gx_arena *arena;
    GX_VECTOR(gx_host_fact) facts;
    GX_VECTOR(gx_check_result) checks; /* a group's are together */
    gx_strings notes;
    int64_t elapsed_ns;
};

typedef struct {
    gx_selftest_report *report;
    gx_selftest_options options;
    gx_discover_options discovery;
    gx_machine *machine;
    gx_device_kind kind; /* of the devices under test: the GPUs, if there are any */
    const char *group;   /* of the checks being made */
    bool lacks_memory;   /* so no more graphs are run */
} gx_tester;

/* Adds a check's outcome, and frees `*cause`. A null name is a lack of memory. */
gx_status gx_tester_note(gx_tester *tester, const char *name, gx_status outcome, gx_error **cause);

/* A graph to run for a few steps and compare with the reference. */
typedef struct {
    const char *name;
    const char *text;
    gx_place_options placing;
    gx_names *kernels; /* gets those that ran; may be NULL */
} gx_graph_check;

gx_status gx_tester_run(gx_tester *tester, const gx_graph_check *check);

/* From facts.c. The tester may have no machine. */
gx_status gx_describe_host(gx_tester *tester);

/* From kernels.c. */
gx_status gx_test_kernels(gx_tester *tester);

/* From spread.c. */
gx_status gx_test_copies(gx_tester *tester);
gx_status gx_test_split_graph(gx_tester *tester);
gx_status gx_test_replicas(gx_tester *tester);

#endif
