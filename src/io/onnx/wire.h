/* Decoding an ONNX file into the messages of onnx.proto. */
#ifndef GX_IO_ONNX_WIRE_H
#define GX_IO_ONNX_WIRE_H

#include "base/file.h"
#include "io/onnx/onnx.pb-c.h"

typedef Gx__Onnx__Attribute gx_onnx_attribute;
typedef Gx__Onnx__Dimension gx_onnx_dimension;
typedef Gx__Onnx__Function gx_onnx_function;
typedef Gx__Onnx__Graph gx_onnx_graph;
typedef Gx__Onnx__Model gx_onnx_model;
typedef Gx__Onnx__Node gx_onnx_node;
typedef Gx__Onnx__OperatorSet gx_onnx_operator_set;
typedef Gx__Onnx__Span gx_onnx_span;
typedef Gx__Onnx__Tensor gx_onnx_tensor;
typedef Gx__Onnx__ValueInfo gx_onnx_value_info;

enum {
    GX_ONNX_MOST_TEXT_BYTES = 4096
};

/* Decodes a message into `arena`, without reading the bytes that its spans stand for. Every string
 * is UTF-8 with no NUL, and every span lies within `file`. Errors have no location. */
gx_status gx_onnx_decode(gx_arena *arena, const ProtobufCMessageDescriptor *kind, gx_bytes file,
                         ProtobufCMessage **message, gx_error **error);

static inline gx_bytes gx_onnx_bytes(gx_bytes file, const gx_onnx_span *span)
{
    return (gx_bytes){file.bytes + span->start, span->length};
}

/* Takes a number off the front of `rest`. Fails if it is cut short or too long. */
bool gx_onnx_take_varint(gx_bytes *rest, uint64_t *number);

/* These read what decoding left as spans, and take damage there for the end of the message. */

/* Takes the fields off the front of `rest`, up to the next text or message with that number. */
bool gx_onnx_next_field(gx_bytes *rest, unsigned number, gx_bytes *payload);

/* The value of a StringStringEntryProto, or of the one in a list; empty unless it has that key. */
gx_bytes gx_onnx_value_of_entry(gx_bytes entry, const char *key);
gx_bytes gx_onnx_property(gx_bytes file, gx_onnx_span *const *entries, size_t count,
                          const char *key);

bool gx_onnx_spells(gx_bytes bytes, const char *text);

/* Whether text from a span would have passed as a name. */
bool gx_onnx_is_name(const char *text);

#endif
