"""The ops in numpy, from ONNX's definitions for opset 20. Each takes its attributes by name."""

import functools
import itertools
import math

import numpy as np

add, sub, mul = np.add, np.subtract, np.multiply
matmul, tanh = np.matmul, np.tanh
neg, reciprocal, sqrt, exp, log = np.negative, np.reciprocal, np.sqrt, np.exp, np.log
equal, less, greater, is_nan, where = np.equal, np.less, np.greater, np.isnan, np.where
less_or_equal, greater_or_equal = np.less_equal, np.greater_equal
erf = np.vectorize(math.erf, otypes=[float])

# Python has a use of its own for these names, so they end in an underscore.
abs_, and_, or_, not_ = np.abs, np.logical_and, np.logical_or, np.logical_not


def relu(x):
    return np.maximum(x, 0)


def sigmoid(x):
    return (1 + np.tanh(x / 2)) / 2


def gelu(x, approximate="none"):
    if approximate == "tanh":
        return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
    return x / 2 * (1 + erf(x / math.sqrt(2)))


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


def sum_(*terms):
    return functools.reduce(np.add, terms)


def max_(*terms):
    return functools.reduce(np.maximum, terms)


def min_(*terms):
    return functools.reduce(np.minimum, terms)


def pow_(x, y):
    return np.power(x, y).astype(x.dtype)


def div(a, b):
    return a / b if a.dtype.kind == "f" else (a - np.fmod(a, b)) // b


def mod(a, b, fmod=False):
    return np.fmod(a, b) if fmod else np.mod(a, b)


def cast(x, to):
    return x.astype(np.float64 if to == "float32" else to)


def cast_like(x, other):
    return x.astype(other.dtype)


def expand(x, shape):
    return np.broadcast_to(x, np.broadcast_shapes(x.shape, shape))


def leaky_relu(x, alpha=0.01):
    return np.where(x < 0, alpha * x, x)


def silu(x):
    return x * sigmoid(x)


def hard_sigmoid(x, alpha=0.2, beta=0.5):
    return np.clip(alpha * x + beta, 0, 1)


def hard_swish(x):
    return x * hard_sigmoid(x, 1 / 6)


def clip(x, min=None, max=None):
    x = x if min is None else np.maximum(x, min)
    return x if max is None else np.minimum(x, max)


def log_softmax(x, axis=-1):
    x = x - x.max(axis, keepdims=True)
    return x - np.log(np.exp(x).sum(axis, keepdims=True))


def batch_normalization(x, *vectors, epsilon=1e-5, training_mode=False):
    scale, bias, mean, variance = (v.reshape([-1] + [1] * (x.ndim - 2)) for v in vectors)
    if training_mode:
        axes = (0, *range(2, x.ndim))
        mean, variance = x.mean(axes, keepdims=True), x.var(axes, keepdims=True)
    return (x - mean) / np.sqrt(variance + epsilon) * scale + bias


def lrn(x, size, alpha=1e-4, beta=0.75, bias=1):
    near = [x[:, max(0, c - (size - 1) // 2) : c + size // 2 + 1] for c in range(x.shape[1])]
    return x / (bias + alpha / size * np.stack([(n**2).sum(1) for n in near], 1)) ** beta


def reduce_sum(x, axes=(), keepdims=True, noop_with_empty_axes=False):
    axes = tuple(axes) if len(axes) or noop_with_empty_axes else None
    return x.sum(axes, x.dtype, keepdims=keepdims)


def reduce_mean(x, *axes, **attributes):
    return div(*(reduce_sum(y, *axes, **attributes) for y in (x, np.ones_like(x))))


def cum_sum(x, axis, exclusive=False, reverse=False):
    axis = int(axis)
    if reverse:
        return np.flip(cum_sum(np.flip(x, axis), axis, exclusive), axis)
    return x.cumsum(axis, x.dtype) - (x if exclusive else 0)


def mean_squared_error(x, target, reduction="mean"):
    return getattr(np, reduction)((x - target) ** 2)


def softmax_cross_entropy_loss(scores, labels, weights=None, reduction="mean", ignore_index=None):
    counted = labels != ignore_index
    labels = labels * counted
    weights = counted * (1 if weights is None else weights[labels])
    losses = -np.take_along_axis(log_softmax(scores, 1), labels[:, None], 1)[:, 0] * weights
    return {"none": losses, "sum": losses.sum(), "mean": losses.sum() / weights.sum()}[reduction]


def squeeze(x, axes=None):
    return x.squeeze(None if axes is None else tuple(axes))


def unsqueeze(x, axes):
    return np.expand_dims(x, tuple(axes))


def identity(x):
    return x


def dropout(x, _ratio=None, training_mode=False):
    assert not training_mode
    return x


def pad(x, pads, value=None, axes=None, mode="constant"):
    widths = np.zeros((x.ndim, 2), int)
    widths[list(range(x.ndim) if axes is None else axes)] = np.reshape(pads, (2, -1)).T
    x = x[tuple(slice(max(-before, 0), after if after < 0 else None) for before, after in widths)]
    if mode == "wrap":  # np.pad is wrong before NumPy 1.25, where it wraps more than once
        for axis, (before, after) in enumerate(np.maximum(widths, 0)):
            x = x.take(np.arange(-before, x.shape[axis] + after), axis, mode="wrap")
        return x
    filling = {"constant_values": value or 0} if mode == "constant" else {}
    return np.pad(x, np.maximum(widths, 0), mode, **filling)


def trilu(x, k=0, upper=True):
    return np.triu(x, k) if upper else np.tril(x, k)


def slice_(x, starts, ends, axes=None, steps=None):
    parts = [slice(None)] * x.ndim
    for i, axis in enumerate(range(len(starts)) if axes is None else axes):
        parts[axis] = slice(starts[i], ends[i], 1 if steps is None else steps[i])
    return x[tuple(parts)]


def gather(x, indices, axis=0):
    return x.take(indices, axis)


def gather_elements(x, indices, axis=0):
    return np.take_along_axis(x, indices, axis)


def gather_nd(x, indices, batch_dims=0):
    if batch_dims:
        return np.stack([gather_nd(*pair, batch_dims - 1) for pair in zip(x, indices, strict=True)])
    return x[tuple(np.moveaxis(indices, -1, 0))]
