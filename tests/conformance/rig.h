/* A back end with its devices open, used as the executor uses one. Failures fail the test. */
#ifndef GX_TESTS_CONFORMANCE_RIG_H
#define GX_TESTS_CONFORMANCE_RIG_H

#include "base/arena.h"
#include "conformance/conformance.h"

typedef struct {
    const conformance_target *target;
    const gx_backend *backend;
    uint32_t device_count;
    gx_backend_device *devices[CONFORMANCE_MAX_DEVICES];
    gx_stream *streams[CONFORMANCE_MAX_DEVICES]; /* NULL for a back end without them */
    gx_arena *arena;
} test_rig;

test_rig rig_open(const conformance_target *target);
void rig_close(test_rig *rig);

/* Zeroed host memory that lasts until the rig closes. */
void *rig_host_memory(const test_rig *rig, size_t bytes);

/* Calls `work` on a new thread that is attached to the device, and waits for it to return. What it
 * issued may still be running. It must not assert, since Check cannot unwind another thread. */
typedef gx_status rig_work(const gx_backend *backend, gx_stream *stream, void *context);
void rig_issue(const test_rig *rig, uint32_t device, rig_work *work, void *context);

/* The same, then waits for the device's stream. */
void rig_run(const test_rig *rig, uint32_t device, rig_work *work, void *context);

/* Device memory between two guards. These read as NaN, so that a stray read shows too. */
typedef struct {
    gx_backend_device *device;
    char *allocation;
    void *data;
    size_t bytes;
} guarded_buffer;

/* The data starts as NaN as well. */
guarded_buffer rig_allocate(const test_rig *rig, uint32_t device, size_t bytes);
void rig_write(const test_rig *rig, const guarded_buffer *buffer, const void *data);
void rig_release(const test_rig *rig, const guarded_buffer *buffer);

/* A copy of the data in host memory. Fails the test, naming `what`, if a guard has changed. */
void *rig_read(const test_rig *rig, const guarded_buffer *buffer, const char *what);

#endif
