/* This machine, and running on it. These need libgpuexec, not just libgpuexec-placer. */
#ifndef GPU_EXEC_RUNTIME_H
#define GPU_EXEC_RUNTIME_H

#include "placer.h"

GX_BEGIN_DECLARATIONS

typedef enum {
    GX_BACKEND_AUTO, /* GPUs where there are any, else CPU devices */
    GX_BACKEND_CPU,  /* never touch CUDA: a CPU device stands in for each GPU */
    GX_BACKEND_CUDA  /* GPUs or an error */
} gx_backend_choice;

/* See gx_graph_options for how options work. */
typedef struct {
    size_t size;

    /* What the machine is for, if that is known. Where no GPU is used, CPU device N stands in for
     * any gpuN that these name, and the cores are split into as many devices as they need. */
    const gx_graph *graph;
    const gx_place_options *placing;

    /* Split the usable cores into this many CPU devices, and leave the GPUs out. */
    unsigned cpu_devices;

    gx_backend_choice backend;
} gx_discover_options;

/* Describes the machine that this process runs on. A GPU that is there but cannot be used is an
 * error. */
GX_API gx_status gx_machine_discover(const gx_discover_options *options, gx_machine **machine,
                                     gx_error **error);

typedef struct {
    size_t size;

    /* .npy files for inputs and weights, by name. The rest get random data from `seed`. An input's
     * file with more rows than the input is a data set: each timed step takes the next batch. */
    const gx_binding *inputs;
    size_t input_count;
    uint64_t seed;

    /* Where compiled GPU kernels are kept between runs; NULL for nowhere. */
    const char *cache_directory;

    gx_progress_fn *progress;
    void *progress_context;

    /* Untimed steps, the first run among them, and timed steps. Both are at least 1; 0 is the
     * default, GX_DEFAULT_WARMUP or GX_DEFAULT_STEPS. */
    unsigned warmup;
    unsigned steps;

    /* A schedule for a machine file runs only with GX_BACKEND_CPU. */
    gx_backend_choice backend;

    int verify; /* compare the outputs with a run of the reference kernels on one device */
    int trace;  /* run one more step, untimed, noting when each op and copy starts and ends */
    int reserved;
} gx_run_options;

enum {
    GX_DEFAULT_WARMUP = 2,
    GX_DEFAULT_STEPS = 5
};

/* What came of running a schedule, which it borrows. */
typedef struct gx_run gx_run;

/* Sets up the devices, runs the steps, and frees the devices again. Outputs that differ from the
 * reference do not fail this call: ask gx_run_check. */
GX_API gx_status gx_run_schedule(const gx_schedule *schedule, const gx_run_options *options,
                                 gx_run **run, gx_error **error);

GX_API void gx_run_free(gx_run *run);

/* The median of the timed steps. */
GX_API int64_t gx_run_measured_ns(const gx_run *run);

/* The last step's output of that name, dense and row-major, or NULL. The run owns it. */
GX_API const void *gx_run_output(const gx_run *run, const char *name, size_t *bytes);

/* Fails with GX_FAILED, naming the output, if the run was verified and differs from the reference.
 */
GX_API gx_status gx_run_check(const gx_run *run, gx_error **error);

/* Sentences that the user should see; NULL past the last. */
GX_API const char *gx_run_note(const gx_run *run, size_t index);

/* Writes each output as a .npy file in `directory`, which is made if need be. gx_run_write then
 * lists the files. */
GX_API gx_status gx_run_save_outputs(gx_run *run, const char *directory, gx_error **error);

/* Writes the predicted timeline for Perfetto, and the measured one if `trace` was set. */
GX_API gx_status gx_run_save_trace(const gx_run *run, const char *path, gx_error **error);

/* What `gpu-exec run` shows, as text or JSON. */
GX_API gx_status gx_run_write(const gx_run *run, gx_format format, FILE *stream, gx_error **error);

/* Runs each row of a comparison, and adds the times to it. Rows with the same plan share one run.
 * With `verify`, a row that differs from the reference fails the call. */
GX_API gx_status gx_comparison_measure(gx_comparison *comparison, const gx_run_options *options,
                                       gx_error **error);

/* Sentences on the measuring that the user should see; NULL past the last. */
GX_API const char *gx_comparison_note(const gx_comparison *comparison, size_t index);

GX_END_DECLARATIONS

#endif
