/* Keeps captured commands, and plays them again. */
#include "recording.h"

#include <stdlib.h>
#include <string.h>

static dbl_recording *recordings;

dbl_recording *dbl_recording_new(void)
{
    dbl_recording *recording = dbl_allocate(1, sizeof *recording);
    recording->holders = 1;
    recording->next = recordings;
    recordings = recording;
    return recording;
}

void dbl_recording_release(dbl_recording *recording)
{
    if (--recording->holders > 0) {
        return;
    }
    dbl_recording **link = &recordings;
    while (*link != recording) {
        link = &(*link)->next;
    }
    *link = recording->next;
    for (size_t i = 0; i < recording->command_count; i++) {
        free(recording->commands[i].arguments);
    }
    free(recording->commands);
    free(recording->devices);
    free(recording->needs);
    free(recording);
    dbl_wake_waiters();
}

size_t dbl_recording_add_branch(dbl_recording *recording, int device)
{
    DBL_PUSH(recording->devices, recording->branch_count, device);
    return recording->branch_count - 1;
}

size_t dbl_recording_add(dbl_recording *recording, dbl_command command)
{
    DBL_PUSH(recording->commands, recording->command_count, command);
    return recording->command_count - 1;
}

static bool needs(const dbl_recording *recording, const void *handle)
{
    for (size_t i = 0; i < recording->need_count; i++) {
        if (recording->needs[i] == handle) {
            return true;
        }
    }
    return false;
}

void dbl_recording_need(dbl_recording *recording, const void *handle)
{
    if (!needs(recording, handle)) {
        DBL_PUSH(recording->needs, recording->need_count, handle);
    }
}

bool dbl_any_recording_needs(const void *handle)
{
    for (const dbl_recording *recording = recordings; recording; recording = recording->next) {
        if (needs(recording, handle)) {
            return true;
        }
    }
    return false;
}

void dbl_recordings_lose(const void *handle, const char *noun)
{
    for (dbl_recording *recording = recordings; recording; recording = recording->next) {
        if (needs(recording, handle)) {
            recording->lost = noun;
        }
    }
}

/* Walks back from the origin's end. A branch is covered from the last of its marks that a covered
 * branch waits for. */
bool dbl_recording_is_joined(const dbl_recording *recording)
{
    bool *is_covered = dbl_allocate(recording->branch_count, sizeof *is_covered);
    bool *is_awaited = dbl_allocate(recording->command_count, sizeof *is_awaited);
    bool is_joined = true;
    is_covered[0] = true;
    for (size_t i = recording->command_count; i-- > 0;) {
        const dbl_command *command = &recording->commands[i];
        is_covered[command->branch] |= is_awaited[i];
        if (command->verb == DBL_WAIT) {
            is_awaited[command->awaited] |= is_covered[command->branch];
        } else if (command->verb == DBL_ISSUE) {
            is_joined &= is_covered[command->branch];
        }
    }
    for (size_t branch = 0; branch < recording->branch_count; branch++) {
        is_joined &= is_covered[branch];
    }
    free(is_covered);
    free(is_awaited);
    return is_joined;
}

static void add_counters(const gx_double_counters *added)
{
    long sums[sizeof *added / sizeof(long)];
    long terms[COUNT_OF(sums)];
    memcpy(sums, &dbl.counters, sizeof sums);
    memcpy(terms, added, sizeof terms);
    for (size_t i = 0; i < COUNT_OF(sums); i++) {
        sums[i] += terms[i];
    }
    memcpy(&dbl.counters, sums, sizeof sums);
}

static void play_commands(const dbl_recording *recording, dbl_stream *const *branches)
{
    dbl_mark **marks = dbl_allocate(recording->command_count, sizeof(dbl_mark *));
    for (size_t i = 0; i < recording->command_count; i++) {
        const dbl_command *command = &recording->commands[i];
        dbl_stream *branch = branches[command->branch];
        if (command->verb == DBL_ISSUE) {
            command->issuer(branch, command->arguments);
        } else if (command->verb == DBL_MARK) {
            marks[i] = dbl_mark_end(branch);
        } else {
            dbl_queue_wait(branch, marks[command->awaited]);
        }
    }
    for (size_t i = 0; i < recording->command_count; i++) {
        dbl_mark_release(marks[i]);
    }
    free(marks);
}

void dbl_recording_play(const dbl_recording *recording, dbl_stream *stream)
{
    dbl_stream **branches = dbl_allocate(recording->branch_count, sizeof(dbl_stream *));
    for (size_t i = 0; i < recording->branch_count; i++) {
        branches[i] = dbl_stream_open(recording->devices[i], false);
        branches[i]->is_branch = true;
    }
    dbl_queue_wait_for_end(branches[0], stream);
    play_commands(recording, branches);
    dbl_queue_wait_for_end(stream, branches[0]);
    for (size_t i = 0; i < recording->branch_count; i++) {
        dbl_stream_close(branches[i]);
    }
    free(branches);
    add_counters(&recording->counters);
}
