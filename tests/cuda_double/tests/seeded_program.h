/* A small program for two devices, in which any one of 19 mistakes can be made. Device 0 convolves
 * and multiplies, and device 1 adds neighbours in a kernel. */
#ifndef GX_CUDA_DOUBLE_TESTS_SEEDED_PROGRAM_H
#define GX_CUDA_DOUBLE_TESTS_SEEDED_PROGRAM_H

typedef enum bug {
    NO_BUG,
    MISSING_WAIT,
    WAIT_BEFORE_RECORD,
    BUFFER_REUSED_DURING_ITS_COPY,
    CUBLAS_STREAM_UNSET,
    MEMCPY_BEFORE_NON_BLOCKING_STREAM,
    EVENT_ON_WRONG_DEVICE,
    NO_SET_DEVICE,
    OTHER_DEVICES_POINTER,
    HOST_WAITS_ON_WRONG_STREAM,
    HOST_OVERWRITES_PINNED_SOURCE,
    ROW_MAJOR_TAKEN_FOR_COLUMN_MAJOR,
    CHANNEL_MISMATCH,
    FLIPPED_FILTER,
    TF32_LEFT_ON,
    BETA_1_ON_UNWRITTEN_OUTPUT,
    OFF_BY_ONE,
    MISSING_SYNCTHREADS,
    INT_FOR_LONG_LONG,
    HOST_READS_DEVICE_MEMORY /* last, since it ends the process */
} bug;

typedef struct outcome {
    int status;   /* of the first call to fail, or 0 */
    double error; /* the worst of the results, against double precision; infinite for NaN */
} outcome;

/* Compiles the kernels and plans the convolution, once for all runs with that bug. */
void prepare_program(bug mistake);

/* Releases all that it creates. */
outcome run_program(void);

#endif
