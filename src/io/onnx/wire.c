/* protobuf-c copies every byte that it is given, unknown fields included, and takes any amount of
 * memory. So it is given a sifted copy of the file: only the fields of onnx.proto, checked and
 * counted, with spans in place of tensors' data. */
#include "io/onnx/wire.h"

#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"

#include <string.h>

enum {
    WIRE_VARINT = 0,
    WIRE_64_BITS = 1,
    WIRE_SIZED = 2,
    WIRE_32_BITS = 5
};

enum {
    /* Lengths are written at their longest, since they are known only afterwards. */
    LENGTH_BYTES = 5,

    /* What protobuf-c spends on a field, besides its contents. */
    FIELD_OVERHEAD_BYTES = 48,

    /* The memory for decoding. Real models take under half of this for each byte of the file. */
    ALLOWED_FOR_ANY_FILE_BYTES = 16 << 20,
    ALLOWED_PER_FILE_BYTE = 40,
    MOST_ALLOWED_BYTES = 512 << 20
};

typedef struct {
    gx_arena *arena;
    gx_bytes file;
    GX_VECTOR(uint8_t) sifted;
    int64_t allowed_bytes; /* still */
    gx_error **error;
} sifter;

typedef struct {
    uint64_t number;
    unsigned wire_type;
    gx_bytes whole;
    gx_bytes payload;
} wire_field;

bool gx_onnx_take_varint(gx_bytes *rest, uint64_t *number)
{
    *number = 0;
    for (int shift = 0; shift < 64 && rest->count; shift += 7) {
        uint8_t byte = *rest->bytes++;
        rest->count--;
        *number |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) {
            return true;
        }
    }
    return false;
}

static bool take_field(gx_bytes *rest, wire_field *field)
{
    const uint8_t *start = rest->bytes;
    uint64_t tag;
    uint64_t length = 0;
    if (!gx_onnx_take_varint(rest, &tag)) {
        return false;
    }
    field->number = tag >> 3;
    field->wire_type = tag & 7;
    gx_bytes ahead = *rest;
    bool sound = field->number > 0 && tag <= UINT32_MAX;
    if (field->wire_type == WIRE_VARINT) {
        sound = sound && gx_onnx_take_varint(&ahead, &length);
        length = rest->count - ahead.count;
    } else if (field->wire_type == WIRE_SIZED) {
        sound = sound && gx_onnx_take_varint(rest, &length);
    } else {
        sound = sound && (field->wire_type == WIRE_64_BITS || field->wire_type == WIRE_32_BITS);
        length = field->wire_type == WIRE_64_BITS ? 8 : 4;
    }
    if (!sound || length > rest->count) {
        return false;
    }
    field->payload = (gx_bytes){rest->bytes, length};
    *rest = (gx_bytes){rest->bytes + length, rest->count - length};
    field->whole = (gx_bytes){start, (size_t)(rest->bytes - start)};
    return true;
}

bool gx_onnx_next_field(gx_bytes *rest, unsigned number, gx_bytes *payload)
{
    wire_field field;
    while (take_field(rest, &field)) {
        if (field.number == number && field.wire_type == WIRE_SIZED) {
            *payload = field.payload;
            return true;
        }
    }
    return false;
}

bool gx_onnx_spells(gx_bytes bytes, const char *text)
{
    return bytes.count == strlen(text) && memcmp(bytes.bytes, text, bytes.count) == 0;
}

gx_bytes gx_onnx_value_of_entry(gx_bytes entry, const char *key)
{
    gx_bytes text;
    bool found = gx_onnx_next_field(&entry, 1, &text) && gx_onnx_spells(text, key) &&
                 gx_onnx_next_field(&entry, 2, &text);
    return found ? text : (gx_bytes){0};
}

gx_bytes gx_onnx_property(gx_bytes file, gx_onnx_span *const *entries, size_t count,
                          const char *key)
{
    gx_bytes value = {0};
    for (size_t i = 0; i < count && value.count == 0; i++) {
        value = gx_onnx_value_of_entry(gx_onnx_bytes(file, entries[i]), key);
    }
    return value;
}

static gx_status fail_damaged(const sifter *state, const uint8_t *where)
{
    return gx_fail(state->error, GX_INVALID,
                   "the file is cut short or damaged at byte %td, or it is not ONNX",
                   where - state->file.bytes);
}

static gx_status spend(sifter *state, size_t bytes)
{
    state->allowed_bytes -= (int64_t)bytes;
    if (state->allowed_bytes < 0) {
        return gx_fail(state->error, GX_INVALID,
                       "the model has too many parts: decoding them would take over %s, or over %d "
                       "times the file's size",
                       gx_show_bytes(MOST_ALLOWED_BYTES).text, ALLOWED_PER_FILE_BYTE);
    }
    return GX_OK;
}

static gx_status put_varint(sifter *state, uint64_t number)
{
    for (; number >= 0x80; number >>= 7) {
        GX_PUSH(state->arena, state->sifted, (uint8_t)(number | 0x80));
    }
    GX_PUSH(state->arena, state->sifted, (uint8_t)number);
    return GX_OK;
}

static gx_status put_bytes(sifter *state, gx_bytes bytes)
{
    for (size_t i = 0; i < bytes.count; i++) {
        GX_PUSH(state->arena, state->sifted, bytes.bytes[i]);
    }
    return GX_OK;
}

static gx_status put_span(sifter *state, gx_bytes bytes)
{
    GX_TRY(put_varint(state, 1 << 3 | WIRE_VARINT));
    GX_TRY(put_varint(state, (uint64_t)(bytes.bytes - state->file.bytes)));
    GX_TRY(put_varint(state, 2 << 3 | WIRE_VARINT));
    return put_varint(state, bytes.count);
}

static gx_status check_text(const sifter *state, const char *what, gx_bytes bytes)
{
    char text[GX_ONNX_MOST_TEXT_BYTES + 1];
    size_t length = (size_t)gx_min((int64_t)bytes.count, GX_ONNX_MOST_TEXT_BYTES);
    memcpy(text, bytes.bytes, length);
    text[length] = '\0';
    if (bytes.count > length) {
        return gx_fail(state->error, GX_INVALID, "the %s '%.40s...' is over %d bytes long", what,
                       text, GX_ONNX_MOST_TEXT_BYTES);
    }
    for (size_t i = 0; i < length; i += gx_utf8_length(text + i)) {
        if (!text[i] || gx_utf8_length(text + i) == 0) {
            return gx_fail(state->error, GX_INVALID, "the %s '%.200s' %s", what, text,
                           text[i] ? "is not UTF-8" : "goes on with a NUL");
        }
    }
    return GX_OK;
}

bool gx_onnx_is_name(const char *text)
{
    gx_bytes bytes = {(const uint8_t *)text, strlen(text)};
    return *text && check_text(&(sifter){0}, "name", bytes) == GX_OK;
}

static gx_status sift(sifter *state, const ProtobufCMessageDescriptor *kind, gx_bytes rest);

static gx_status sift_message(sifter *state, const ProtobufCMessageDescriptor *kind,
                              const wire_field *field)
{
    bool is_span = kind == &gx__onnx__span__descriptor;
    if (!is_span && field->wire_type != WIRE_SIZED) {
        return fail_damaged(state, field->whole.bytes);
    }
    GX_TRY(spend(state, kind->sizeof_message));
    GX_TRY(put_varint(state, field->number << 3 | WIRE_SIZED));
    GX_TRY(put_bytes(state, (gx_bytes){(const uint8_t[LENGTH_BYTES]){0}, LENGTH_BYTES}));
    uint32_t start = state->sifted.count;
    GX_TRY(is_span ? put_span(state, field->payload) : sift(state, kind, field->payload));
    uint32_t length = state->sifted.count - start;
    for (uint32_t i = 0; i < LENGTH_BYTES; i++, length >>= 7) {
        state->sifted.items[start - LENGTH_BYTES + i] =
            (uint8_t)((length & 0x7F) | (i + 1 < LENGTH_BYTES ? 0x80 : 0));
    }
    return GX_OK;
}

static gx_status sift_plain(sifter *state, const ProtobufCFieldDescriptor *known,
                            const wire_field *field)
{
    bool is_text = known->type == PROTOBUF_C_TYPE_STRING;
    if (is_text) {
        GX_TRY(check_text(state, known->name, field->payload));
    }
    /* Each byte of a packed list can be a number of its own. */
    GX_TRY(spend(state, field->payload.count * (is_text ? 2 : 1 + sizeof(int64_t))));
    return put_bytes(state, field->whole);
}

static gx_status sift(sifter *state, const ProtobufCMessageDescriptor *kind, gx_bytes rest)
{
    uint32_t seen = 0; /* a bit for each field's number; all are below 32 */
    while (rest.count) {
        const uint8_t *start = rest.bytes;
        wire_field field;
        if (!take_field(&rest, &field)) {
            return fail_damaged(state, start);
        }
        GX_TRY(spend(state, FIELD_OVERHEAD_BYTES));
        const ProtobufCFieldDescriptor *known =
            protobuf_c_message_descriptor_get_field(kind, (unsigned)field.number);
        if (!known) {
            continue;
        }
        if (known->type != PROTOBUF_C_TYPE_MESSAGE) {
            GX_TRY(sift_plain(state, known, &field));
            continue;
        }
        /* protobuf-c would merge the two, which takes quadratic time. No writer does this. */
        if (known->label != PROTOBUF_C_LABEL_REPEATED && (seen >> known->id & 1)) {
            return fail_damaged(state, start);
        }
        seen |= UINT32_C(1) << known->id;
        GX_TRY(sift_message(state, known->descriptor, &field));
    }
    return GX_OK;
}

typedef struct {
    gx_arena *arena;
    bool ran_out;
} arena_allocator;

static void *allocate(void *context, size_t bytes)
{
    arena_allocator *allocator = context;
    void *memory = gx_arena_array(allocator->arena, 1, bytes);
    allocator->ran_out |= !memory;
    return memory;
}

static void leave(void *context, void *memory)
{
    (void)context;
    (void)memory;
}

gx_status gx_onnx_decode(gx_arena *arena, const ProtobufCMessageDescriptor *kind, gx_bytes file,
                         ProtobufCMessage **message, gx_error **error)
{
    if (file.count > INT32_MAX) {
        return gx_fail(error, GX_INVALID,
                       "the file has %s, and an ONNX file can have at most 2 GiB; a larger model "
                       "keeps its weights as external data",
                       gx_show_bytes((int64_t)file.count).text);
    }
    int64_t allowed = ALLOWED_FOR_ANY_FILE_BYTES + ALLOWED_PER_FILE_BYTE * (int64_t)file.count;
    sifter state = {gx_arena_new(), file, {0}, gx_min(allowed, MOST_ALLOWED_BYTES), error};
    gx_status status = sift(&state, kind, file);
    if (status == GX_OK) {
        arena_allocator memory = {arena};
        *message = protobuf_c_message_unpack(kind, &(ProtobufCAllocator){allocate, leave, &memory},
                                             state.sifted.count, state.sifted.items);
        if (!*message) {
            status = memory.ran_out
                         ? GX_NO_MEMORY
                         : gx_fail(error, GX_INVALID, "the file is damaged, or it is not ONNX");
        }
    }
    gx_arena_free(state.arena);
    return status;
}
