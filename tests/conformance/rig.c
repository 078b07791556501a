/* Opening a back end for a test, with guarded buffers and attached threads. */
#include "conformance/rig.h"

#include <pthread.h>
#include <string.h>

enum {
    ALIGNMENT = 256,
    GUARD_BYTES = 4 * ALIGNMENT,
    GUARD_BYTE = 0xFF
};

test_rig rig_open(const conformance_target *target)
{
    test_rig rig = {.target = target, .backend = target->load(), .arena = gx_arena_new()};
    ck_assert(rig.backend && rig.arena);
    gx_device_setup setups[CONFORMANCE_MAX_DEVICES] = {0};
    rig.device_count = target->describe_devices(setups);
    ck_assert(rig.device_count >= 1 && rig.device_count <= CONFORMANCE_MAX_DEVICES);
    const gx_stream_api *api = rig.backend->streams;
    for (uint32_t i = 0; i < rig.device_count; i++) {
        assert_ok(rig.backend->open(&setups[i], &rig.devices[i], &test_error));
        if (api) {
            assert_ok(api->create_stream(rig.devices[i], &rig.streams[i], &test_error));
        }
    }
    return rig;
}

void rig_close(test_rig *rig)
{
    for (uint32_t i = 0; i < rig->device_count; i++) {
        if (rig->backend->streams) {
            rig->backend->streams->destroy_stream(rig->streams[i]);
        }
        rig->backend->close(rig->devices[i]);
    }
    gx_arena_free(rig->arena);
    if (rig->target->unload) {
        rig->target->unload();
    }
}

void *rig_host_memory(const test_rig *rig, size_t bytes)
{
    void *memory = gx_arena_array(rig->arena, bytes, 1);
    ck_assert_ptr_nonnull(memory);
    return memory;
}

typedef struct {
    const test_rig *rig;
    uint32_t device;
    rig_work *work;
    void *context;
    gx_status status;
} job;

static void *attach_and_work(void *argument)
{
    job *given = argument;
    const test_rig *rig = given->rig;
    given->status = rig->backend->attach_thread(rig->devices[given->device], &test_error);
    if (given->status == GX_OK) {
        given->status = given->work(rig->backend, rig->streams[given->device], given->context);
    }
    return NULL;
}

void rig_issue(const test_rig *rig, uint32_t device, rig_work *work, void *context)
{
    job issued = {rig, device, work, context};
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, attach_and_work, &issued), 0);
    ck_assert_int_eq(pthread_join(thread, NULL), 0);
    assert_ok(issued.status);
}

static gx_status finish(const gx_backend *backend, gx_stream *stream, void *context)
{
    (void)context;
    return backend->streams->finish_stream(stream, &test_error);
}

void rig_run(const test_rig *rig, uint32_t device, rig_work *work, void *context)
{
    rig_issue(rig, device, work, context);
    if (rig->backend->streams) {
        rig_issue(rig, device, finish, NULL);
    }
}

static size_t with_guards(size_t bytes)
{
    return GUARD_BYTES + bytes + GUARD_BYTES;
}

guarded_buffer rig_allocate(const test_rig *rig, uint32_t device, size_t bytes)
{
    size_t total = with_guards(bytes);
    void *allocation = NULL;
    assert_ok(rig->backend->allocate(rig->devices[device], total, &allocation, &test_error));
    ck_assert_uint_eq((uintptr_t)allocation % ALIGNMENT, 0);
    void *filling = memset(rig_host_memory(rig, total), GUARD_BYTE, total);
    assert_ok(rig->backend->write(rig->devices[device], allocation, filling, total, &test_error));
    char *start = allocation;
    return (guarded_buffer){rig->devices[device], start, start + GUARD_BYTES, bytes};
}

void rig_write(const test_rig *rig, const guarded_buffer *buffer, const void *data)
{
    if (buffer->bytes > 0) {
        assert_ok(
            rig->backend->write(buffer->device, buffer->data, data, buffer->bytes, &test_error));
    }
}

void rig_release(const test_rig *rig, const guarded_buffer *buffer)
{
    rig->backend->release(buffer->device, buffer->allocation);
}

static bool guard_is_whole(const uint8_t *guard)
{
    for (size_t i = 0; i < GUARD_BYTES; i++) {
        if (guard[i] != GUARD_BYTE) {
            return false;
        }
    }
    return true;
}

void *rig_read(const test_rig *rig, const guarded_buffer *buffer, const char *what)
{
    size_t total = with_guards(buffer->bytes);
    uint8_t *copy = rig_host_memory(rig, total);
    assert_ok(rig->backend->read(buffer->device, copy, buffer->allocation, total, &test_error));
    uint8_t *data = copy + GUARD_BYTES;
    ck_assert_msg(guard_is_whole(copy), "%s: wrote before a buffer", what);
    ck_assert_msg(guard_is_whole(data + buffer->bytes), "%s: wrote past a buffer", what);
    return data;
}
