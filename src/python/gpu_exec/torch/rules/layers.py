"""Rules for products, windows, normalisations, sums and attention."""

import math
from typing import Any

import torch

from ..draft import DTYPES, Value
from .call import Call, require, rule


@rule("matmul", "mm", "bmm")
def matmul(call: Call) -> str:
    other = call.get("other", call.get("mat2"))
    return call.emit("matmul", call.operand(call.x), call.operand(other))


@rule("linear")
def linear(call: Call) -> str:
    require(call.dtype.is_floating_point and call["weight"].rank == 2)
    require(call["bias"] is None or call["bias"].shape == call["weight"].shape[:1])
    return call.emit("linear", *call.operands("input", "weight", "bias"))


@rule("addmm")
def addmm(call: Call) -> str:
    operands = call.operands("mat1", "mat2", "self")
    return call.emit("gemm", *operands, alpha=call["alpha"], beta=call["beta"])


def _per_axis(call: Call, name: str, default: list[int]) -> list[int]:
    """One of a window's figures, for each axis after the batch and the channels."""
    given = call.get(name) or default
    figures = [given] if isinstance(given, int) else list(given)
    return figures * (call.x.rank - 2) if len(figures) == 1 else figures


def _require_batch_of_floats(call: Call) -> None:
    """The op's name ends as `conv2d` does, and PyTorch lets the batch be left out."""
    require(call.dtype.is_floating_point and call.x.rank == int(call.name[-2]) + 2)


@rule("conv1d", "conv2d", "conv3d", "convolution")
def convolution(call: Call) -> str:
    require(call.dtype.is_floating_point and not call.get("transposed"))
    require(call.x.rank == call["weight"].rank)
    dilations = _per_axis(call, "dilation", [1])
    if call["padding"] == "same":
        spans = [d * (k - 1) for d, k in zip(dilations, call["weight"].shape[2:], strict=True)]
        pads = [span // 2 for span in spans] + [span - span // 2 for span in spans]
    elif call["padding"] == "valid":
        pads = [0, 0] * len(dilations)
    else:
        pads = _per_axis(call, "padding", [0]) * 2
    return call.emit(
        "conv",
        *call.operands("input", "weight", "bias"),
        strides=_per_axis(call, "stride", [1]),
        dilations=dilations,
        pads=pads,
        group=call["groups"],
    )


def _pool_window(call: Call) -> dict[str, Any]:
    _require_batch_of_floats(call)
    kernel = _per_axis(call, "kernel_size", [])
    return {
        "kernel_shape": kernel,
        "strides": _per_axis(call, "stride", kernel),
        "pads": _per_axis(call, "padding", [0]) * 2,
        "ceil_mode": int(call["ceil_mode"]),
    }


@rule("max_pool1d", "max_pool2d", "max_pool3d")
def max_pool(call: Call) -> str:
    dilations = _per_axis(call, "dilation", [1])
    return call.emit("max_pool", call.x.name, dilations=dilations, **_pool_window(call))


@rule("avg_pool1d", "avg_pool2d", "avg_pool3d")
def average_pool(call: Call) -> str:
    require(call.get("divisor_override") is None)
    padded = int(call["count_include_pad"])
    return call.emit("average_pool", call.x.name, count_include_pad=padded, **_pool_window(call))


@rule("adaptive_avg_pool1d", "adaptive_avg_pool2d", "adaptive_avg_pool3d")
def adaptive_average_pool(call: Call) -> str:
    _require_batch_of_floats(call)
    sizes = list(zip(call.x.shape[2:], call.shape[2:], strict=True))
    if all(after == 1 for _, after in sizes):
        return call.emit("global_average_pool", call.x.name)
    require(all(before % after == 0 for before, after in sizes))
    kernel = [before // after for before, after in sizes]
    return call.emit("average_pool", call.x.name, kernel_shape=kernel, strides=kernel)


def _scale_and_bias(call: Call, shape: list[int]) -> list[str]:
    """Left out, a layer would make its own."""
    return [
        call.emit("constant_of_shape", shape=shape, value=neutral, dtype=DTYPES[call.dtype])
        if call[name] is None
        else call.operand(call[name])
        for name, neutral in (("weight", 1), ("bias", 0))
    ]


@rule("layer_norm")
def layer_norm(call: Call) -> str:
    shape = list(call["normalized_shape"])
    operands = call.operand(call.x), *_scale_and_bias(call, shape)
    return call.emit("layer_normalization", *operands, axis=-len(shape), epsilon=call["eps"])


@rule("group_norm", "instance_norm")
def group_norm(call: Call) -> str:
    require(call.get("use_input_stats", True))
    count = call.get("num_groups", call.shape[1])
    line = call.x.elements // call.shape[0] // count
    ones = call.emit("constant_of_shape", shape=[line], value=1, dtype=DTYPES[call.dtype])
    groups = call.reshape(call.operand(call.x), [call.shape[0], count, line])
    normal = call.emit("layer_normalization", groups, ones, axis=-1, epsilon=call["eps"])
    result = call.reshape(normal, call.shape)
    channels = [call.shape[1]] + [1] * (call.x.rank - 2)
    for op, name in ("mul", "weight"), ("add", "bias"):
        if call[name] is not None:
            result = call.emit(op, result, call.reshape(call.operand(call[name]), channels))
    return result


@rule("batch_norm", "_native_batch_norm_legit_no_training")
def batch_norm(call: Call) -> list[str]:
    require(not call.get("training") and call["running_mean"] is not None)
    statistics = call["running_mean"].name, call["running_var"].name
    operands = call.x.name, *_scale_and_bias(call, call.shape[1:2]), *statistics
    # The statistics that a gradient would need are empty here.
    return [call.emit("batch_normalization", *operands, epsilon=call["eps"])]


@rule("softmax", "_softmax", "_safe_softmax", "log_softmax", "_log_softmax")
def softmax(call: Call) -> str:
    require(call.x.rank)
    op = "log_softmax" if "log" in call.name else "softmax"
    return call.emit(op, call.operand(call.x), axis=call["dim"])


@rule("sum", "mean")
def reduce(call: Call) -> str:
    require(call.x.rank and call.dtype != torch.bool)
    axes = list(call.get("dim") or range(call.x.rank))
    keep = int(call.get("keepdim", False))
    return call.emit(f"reduce_{call.name}", call.operand(call.x), axes=axes, keepdims=keep)


@rule("any", "all")
def any_or_all(call: Call) -> str:
    require(call.x.rank and call.dtype == torch.bool)
    dim = call.get("dim", range(call.x.rank))
    axes = [dim] if isinstance(dim, int) else list(dim)
    truths = call.emit("cast", call.operand(call.x), to="i64")
    count = call.emit("reduce_sum", truths, axes=axes, keepdims=int(call.get("keepdim", False)))
    least = 1 if call.name == "any" else math.prod(call.x.shape[axis] for axis in axes)
    return call.emit("greater_or_equal", count, call.operand(least, torch.int64))


@rule("cumsum")
def cumsum(call: Call) -> str:
    require(call.x.rank and call.dtype != torch.bool)
    return call.emit("cum_sum", call.operand(call.x), axis=call["dim"])


@rule("cross_entropy_loss")
def cross_entropy(call: Call) -> str:
    require(call.x.rank > 1 and not call["label_smoothing"])
    require(not call["target"].dtype.is_floating_point)
    return call.emit(
        "softmax_cross_entropy_loss",
        call.operand(call.x),
        call["target"].name,
        *call.operands("weight"),
        reduction=("none", "mean", "sum")[call["reduction"]],
        ignore_index=call["ignore_index"],
    )


def _with_heads(call: Call, x: Value) -> str:
    """Keys or values, with each head repeated for its group of queries."""
    if not call.get("enable_gqa") or x.shape[-3] == call.x.shape[-3]:
        return call.operand(x)
    *batch, heads, length, width = x.shape
    group = call.x.shape[-3] // heads
    single = call.reshape(call.operand(x), [*batch, heads, 1, length, width])
    repeated = call.emit("expand", single, shape=[*batch, heads, group, length, width])
    return call.reshape(repeated, [*batch, heads * group, length, width])


def _masked(call: Call, scores: str) -> str:
    mask = call["attn_mask"]
    if call["is_causal"]:
        shape = [call.x.shape[-2], call["key"].shape[-2]]
        everywhere = call.emit("constant_of_shape", shape=shape, value=1, dtype="bool")
        seen = call.emit("trilu", everywhere, upper=0)
    elif mask is None:
        return scores
    elif mask.dtype == torch.bool:
        seen = mask.name
    else:
        return call.emit("add", scores, call.operand(mask))
    # With -inf, a query that may see nothing would give NaN, and the next layer would spread it.
    return call.emit("where", seen, scores, call.operand(torch.finfo(call.dtype).min))


@rule("scaled_dot_product_attention")
def attention(call: Call) -> str:
    require(not call["dropout_p"])
    scale = call.get("scale", 1 / math.sqrt(call.x.shape[-1]))
    queries = call.emit("mul", call.operand(call.x), call.operand(scale))
    keys = call.swap_axes(_with_heads(call, call["key"]), call["key"].rank, -2, -1)
    shares = call.emit("softmax", _masked(call, call.emit("matmul", queries, keys)), axis=-1)
    return call.emit("matmul", shares, _with_heads(call, call["value"]))
