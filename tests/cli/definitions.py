"""The ops in numpy, from ONNX's definitions for opset 20. Each takes its attributes by name."""

import itertools
import math

import numpy as np

add, sub, mul, div = np.add, np.subtract, np.multiply, np.divide
matmul, tanh = np.matmul, np.tanh


def relu(x):
    return np.maximum(x, 0)


def sigmoid(x):
    return (1 + np.tanh(x / 2)) / 2


def gelu(x, approximate="none"):
    if approximate == "tanh":
        return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
    return x / 2 * (1 + np.vectorize(math.erf, otypes=[float])(x / math.sqrt(2)))


def gemm(a, b, c=0, alpha=1, beta=1, trans_a=False, trans_b=False):
    return alpha * (a.T if trans_a else a) @ (b.T if trans_b else b) + beta * c


def linear(x, weight, bias=0):
    return x @ weight.T + bias


def softmax(x, axis=-1):
    powers = np.exp(x - x.max(axis, keepdims=True, initial=-np.inf))
    return powers / powers.sum(axis, keepdims=True)


def layer_normalization(x, scale, bias=0, axis=-1, epsilon=1e-5):
    axes = tuple(range(axis % x.ndim, x.ndim))
    centred = x - x.mean(axes, keepdims=True)
    return centred / np.sqrt((centred**2).mean(axes, keepdims=True) + epsilon) * scale + bias


def concat(*parts, axis):
    return np.concatenate(parts, axis)


def reshape(x, shape, allowzero=False):
    return x.reshape([x.shape[i] if n == 0 and not allowzero else n for i, n in enumerate(shape)])


def flatten(x, axis=1):
    return x.reshape(math.prod(x.shape[:axis]), math.prod(x.shape[axis:]))


def transpose(x, perm=None):
    return x.transpose(perm)


def global_average_pool(x):
    return x.mean(tuple(range(2, x.ndim)), keepdims=True)


def slide(size, reach, stride, before, after, auto_pad, ceil_mode):
    """Along one axis: the padding at each end, and the number of windows."""
    if auto_pad.startswith("SAME"):
        count = math.ceil(size / stride)
        total = max(0, (count - 1) * stride + reach - size)
        before = total // 2 if auto_pad == "SAME_UPPER" else total - total // 2
        return before, total - before, count
    rounded = math.ceil if ceil_mode else math.floor
    count = rounded((before + size + after - reach) / stride) + 1
    starts_in_padding = ceil_mode and (count - 1) * stride >= before + size
    return before, after, count - starts_in_padding


def taps(x, fill, kernel_shape, strides=1, dilations=1, pads=0, auto_pad="NOTSET", ceil_mode=False):
    """What each place in the kernel sees, stacked on a new first axis.

    Padding is `fill`, and what ceil_mode reaches beyond the padding is NaN.
    """
    rank = x.ndim - 2
    kernel, strides, dilations = (
        np.broadcast_to(n, rank) for n in (kernel_shape, strides, dilations)
    )
    pads = np.broadcast_to(pads, 2 * rank)
    padding, choices = [], []
    for axis, (length, stride, gap) in enumerate(zip(kernel, strides, dilations, strict=True)):
        reach = (length - 1) * gap + 1
        before, after, count = slide(
            x.shape[2 + axis], reach, stride, pads[axis], pads[rank + axis], auto_pad, ceil_mode
        )
        padding.append((before, after))
        choices.append([slice(i * gap, i * gap + count * stride, stride) for i in range(length)])
    x = np.pad(x, [(0, 0), (0, 0), *padding], constant_values=fill)
    x = np.pad(x, [(0, 0), (0, 0), *((0, stride) for stride in strides)], constant_values=np.nan)
    return np.stack([x[(..., *place)] for place in itertools.product(*choices)])


def max_pool(x, **window):
    return np.nanmax(taps(x, np.nan, **window), axis=0)


def average_pool(x, count_include_pad=False, **window):
    return np.nanmean(taps(x, 0 if count_include_pad else np.nan, **window), axis=0)


def conv(x, weight, bias=0, group=1, **window):
    seen = taps(x, 0, **{"kernel_shape": weight.shape[2:], **window})
    filters = weight.reshape(*weight.shape[:2], -1)
    pairs = zip(np.split(seen, group, 2), np.split(filters, group), strict=True)
    groups = [np.einsum("tnc...,fct->nf...", *pair) for pair in pairs]
    return np.concatenate(groups, 1) + np.reshape(bias, [-1] + [1] * (x.ndim - 2))
