"""Reads and writes safetensors, from the format's text."""

import json
import struct

import numpy as np

# bf16 is the upper half of f32, so its bits stand for it here.
KINDS = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2", "F8_E4M3": "u1"}
KINDS |= {"I64": "<i8", "I32": "<i4", "I8": "i1", "BOOL": "?"}


def framed(header, body=b"", padding=8):
    text = json.dumps(header, separators=(",", ":"), ensure_ascii=False).encode()
    text += b" " * (-len(text) % padding)
    return struct.pack("<Q", len(text)) + text + body


def encode(arrays, metadata=None, padding=8):
    header, body = {"__metadata__": metadata} if metadata else {}, b""
    for name, array in arrays.items():
        kind = next(kind for kind, dtype in KINDS.items() if array.dtype == dtype)
        span = [len(body), len(body) + array.nbytes]
        header[name] = {"dtype": kind, "shape": array.shape, "data_offsets": span}
        body += array.tobytes()
    return framed(header, body, padding)


def upper_halves(x):
    return (x.view(np.uint32) >> 16).astype(np.uint16)


def decode(contents):
    """The arrays by name, with bf16 widened to f32."""
    start = 8 + struct.unpack_from("<Q", contents)[0]
    header, arrays = json.loads(contents[8:start]), {}
    header.pop("__metadata__", None)
    for name, entry in header.items():
        data = contents[start:][slice(*entry["data_offsets"])]
        array = np.frombuffer(data, KINDS[entry["dtype"]])
        if entry["dtype"] == "BF16":
            array = (array.astype(np.uint32) << 16).view(np.float32)
        arrays[name] = array.reshape(entry["shape"])
    return arrays
