"""Rules for ops that make tensors, or only move their elements."""

import math

import torch

from ..draft import DTYPES, Value, written_number
from .call import Call, require, rule

FILLS = {
    **dict.fromkeys(("zeros", "zeros_like", "new_zeros", "empty", "empty_like", "new_empty"), 0),
    **dict.fromkeys(("ones", "ones_like", "new_ones"), 1),
}
PAD_MODES = {"constant": "constant", "reflect": "reflect", "replicate": "edge", "circular": "wrap"}


@rule(*FILLS, "full", "full_like", "new_full", "scalar_tensor", "fill")
def fill(call: Call) -> str:
    number = FILLS.get(call.name, call.get("fill_value", call.get("s", call.get("value"))))
    if isinstance(number, Value):
        return call.emit("expand", call.operand(number), shape=call.shape)
    value = written_number(torch.tensor(number, dtype=call.dtype).item())
    return call.emit("constant_of_shape", shape=call.shape, value=value, dtype=DTYPES[call.dtype])


@rule("arange")
def arange(call: Call) -> str:
    start, step = call.get("start", 0), call.get("step", 1)
    counts = call.emit("range", start=0, limit=call.shape[0], delta=1, dtype=DTYPES[call.dtype])
    if step != 1:
        counts = call.emit("mul", counts, call.operand(step))
    return call.emit("add", counts, call.operand(start)) if start else counts


@rule("view", "_unsafe_view", "view_as", "reshape", "reshape_as")
@rule("flatten", "unflatten", "squeeze", "unsqueeze")
def reshape(call: Call) -> str:
    require(call.x.dtype == call.dtype)
    return (
        call.x.name if list(call.x.shape) == call.shape else call.reshape(call.x.name, call.shape)
    )


@rule("expand", "expand_as", "broadcast_to")
def expand(call: Call) -> str | list[str]:
    if call.x.elements == call.results[0].elements:
        return reshape(call)
    return call.emit("expand", call.x.name, shape=call.shape)


@rule("copy")
def copy(call: Call) -> str:
    source = call.operand(call["src"])
    if list(call["src"].shape) == call.shape:
        return source
    return call.emit("expand", source, shape=call.shape)


@rule("repeat")
def repeat(call: Call) -> str:
    result = call.reshape(call.x.name, [1] * (len(call.shape) - call.x.rank) + list(call.x.shape))
    for axis, times in enumerate(call["repeats"]):
        if times != 1:
            result = call.emit("concat", *[result] * times, axis=axis)
    return result


@rule("permute")
def permute(call: Call) -> str:
    require(call.x.rank)
    return call.emit("transpose", call.x.name, perm=[axis % call.x.rank for axis in call["dims"]])


@rule("transpose", "t")
def transpose(call: Call) -> str:
    if call.x.rank < 2:
        return call.x.name
    return call.swap_axes(call.x.name, call.x.rank, call.get("dim0", 0), call.get("dim1", 1))


@rule("cat", "concat")
def concatenate(call: Call) -> str:
    parts = [call.operand(part) for part in call["tensors"] if part.elements]
    return call.emit("concat", *parts, axis=call["dim"])


def _cut(call: Call, x: Value, axis: int, start: int, end: int, step: int = 1) -> str:
    if (start, end, step) == (0, x.shape[axis], 1):
        return x.name
    return call.emit("slice", x.name, starts=[start], ends=[end], axes=[axis], steps=[step])


def _range(call: Call) -> tuple[int, int, int]:
    return slice(call["start"], call["end"], call["step"]).indices(call.x.shape[call["dim"]])


@rule("slice")
def take_slice(call: Call) -> str:
    return _cut(call, call.x, call["dim"], *_range(call))


@rule("select")
def select(call: Call) -> str:
    index = call["index"] % call.x.shape[call["dim"]]
    return call.reshape(_cut(call, call.x, call["dim"], index, index + 1), call.shape)


@rule("split", "split_with_sizes", "chunk")
def split(call: Call) -> list[str]:
    axis, start, parts = call["dim"], 0, []
    for part in call.results:
        parts.append(_cut(call, call.x, axis, start, start + part.shape[axis]))
        start += part.shape[axis]
    return parts


@rule("roll")
def roll(call: Call) -> str:
    require(call["dims"])
    x = call.x
    for shift, axis in zip(call["shifts"], call["dims"], strict=True):
        size = x.shape[axis]
        if cut := -shift % size:
            halves = _cut(call, x, axis, cut, size), _cut(call, x, axis, 0, cut)
            x = x._replace(name=call.emit("concat", *halves, axis=axis))
    return x.name


@rule("flip")
def flip(call: Call) -> str:
    axes = list(call["dims"])
    require(axes and call.x.rank)
    backwards, ends = [-1] * len(axes), [-call.shape[axis] - 1 for axis in axes]
    return call.emit("slice", call.x.name, starts=backwards, ends=ends, axes=axes, steps=backwards)


@rule("slice_scatter", "select_scatter")
def overwrite(call: Call) -> str:
    axis, middle = call["dim"], call.operand(call["src"])
    size = call.shape[axis]
    if call.name == "slice_scatter":
        start, end, step = _range(call)
        require(step == 1 and start < end)
    else:
        start = call["index"] % size
        end = start + 1
        shape = list(call.shape)
        shape[axis] = 1
        middle = call.reshape(middle, shape)
    before = [_cut(call, call.x, axis, 0, start)] if start else []
    after = [_cut(call, call.x, axis, end, size)] if end < size else []
    return call.emit("concat", *before, middle, *after, axis=axis) if before or after else middle


@rule("embedding")
def embedding(call: Call) -> str:
    return call.emit("gather", call["weight"].name, call["indices"].name, axis=0)


@rule("index_select")
def index_select(call: Call) -> str:
    require(call.x.rank and call["index"].rank == 1)
    return call.emit("gather", call.x.name, call["index"].name, axis=call["dim"])


@rule("gather")
def gather(call: Call) -> str:
    require(call.x.rank)
    return call.emit("gather_elements", call.x.name, call["index"].name, axis=call["dim"])


@rule("index")
def index(call: Call) -> str:
    """Indices on neighbouring axes are one index into those axes flattened."""
    indices, x = call["indices"], call.x
    axes = [axis for axis, given in enumerate(indices) if given is not None]
    first, end = axes[0], axes[-1] + 1
    require(len(axes) == end - first and all(indices[a].dtype != torch.bool for a in axes))
    if len(axes) == 1:
        return call.emit("gather", x.name, indices[first].name, axis=first)
    flat = call.operand(0, torch.int64)
    for axis in axes:
        size = call.operand(x.shape[axis], torch.int64)
        from_start = call.emit("mod", call.operand(indices[axis], torch.int64), size)
        flat = call.emit("add", call.emit("mul", flat, size), from_start)
    shape = [*x.shape[:first], math.prod(x.shape[first:end]), *x.shape[end:]]
    return call.emit("gather", call.reshape(x.name, shape), flat, axis=first)


@rule("pad", "constant_pad_nd")
def pad(call: Call) -> str:
    """PyTorch lists a start and an end for each axis, from the last axis back."""
    amounts = list(call["pad"]) + [0] * (2 * call.x.rank - len(call["pad"]))
    pads = amounts[-2::-2] + amounts[::-2]
    mode = PAD_MODES[call.get("mode", "constant")]
    if mode != "constant":
        return call.emit("pad", call.x.name, pads=pads, mode=mode)
    return call.emit("pad", call.x.name, pads=pads, value=written_number(call.get("value", 0)))


@rule("tril", "triu")
def triangle(call: Call) -> str:
    return call.emit("trilu", call.x.name, k=call["diagonal"], upper=int(call.name == "triu"))
