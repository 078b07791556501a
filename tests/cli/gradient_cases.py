"""Small graphs whose gradients are checked, each beside what it means in NumPy."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import definitions as d
import numpy as np
import op_cases
from op_cases import EXTREMES, IMAGE, POSITIVE, TRUTHS, case
from op_checks import define
from support import node, normal

# Why an op has no case.
WITHOUT_GRADIENT = {
    "it has no operands": {"input", "weight", "constant"},
    "it gives a constant": {"shape", "size", "range", "constant_of_shape"},
    "it gives truth values": {
        *("equal", "less", "less_or_equal", "greater", "greater_or_equal"),
        *("is_nan", "and", "or", "not"),
    },
    "it cannot run": {"opaque"},
}

# Float operands that get no gradient, as in PyTorch.
UNTRAINED = {
    "batch_normalization": {3, 4},
    "cast_like": {1},
    "dropout": {1},
    "softmax_cross_entropy_loss": {2},
}


@dataclass
class Piece:
    """`nodes` read `operands` and each other, and the last gives `function(*operands.values())`."""

    label: str
    operands: dict
    trained: set
    nodes: list
    function: Callable


def as_array(operand, seed):
    return normal(*operand, seed=seed) if isinstance(operand, tuple) else operand


def all_different(shape):
    """Even in bf16, so that no window has two maxima."""
    size = math.prod(shape)
    return np.float32((np.random.default_rng(0).permutation(size) - size // 2) / 64).reshape(shape)


def from_case(op, operands, attributes):
    if op == "max_pool":
        operands = [all_different(*operands)]
    names = [None if x is None else f"x{i}" for i, x in enumerate(operands)]
    arrays = {n: as_array(x, i) for i, (n, x) in enumerate(zip(names, operands, strict=True)) if n}
    fixed = {f"x{i}" for i in UNTRAINED.get(op, ())}
    trained = {name for name, x in arrays.items() if x.dtype == np.float32} - fixed
    if op in ("batch_normalization", "dropout"):
        attributes = {"training_mode": False, **attributes}

    def function(*values):
        return define(op, *map(dict(zip(arrays, values, strict=True)).get, names), **attributes)

    label = f"{op} of {[x.shape for x in arrays.values()]} with {attributes}"
    return Piece(label, arrays, trained, [node("y", op, *names, **attributes)], function)


def is_smooth(piece):
    """Whether it has a derivative to find: a float result that is finite, and not at a corner."""
    values = list(piece.operands.values())
    y = piece.function(*values)
    at_corner = piece.nodes[0]["op"] == "relu" and values[0] is EXTREMES
    is_finite = all(np.isfinite(x).all() for x in (y, *values))
    return bool(piece.trained) and y.dtype == np.float64 and is_finite and not at_corner


def from_cases(cases):
    return [piece for piece in (from_case(*each) for each in cases) if is_smooth(piece)]


def composed(label, shapes, function, *nodes):
    arrays = {name: as_array(shape, i) for i, (name, shape) in enumerate(shapes.items())}
    trained = {name for name, x in arrays.items() if x.dtype == np.float32}
    return Piece(label, arrays, trained, list(nodes), function)


def batch_norm(shape, **attributes):
    vector = (shape[1],)
    operands = (shape, vector, vector, vector, POSITIVE[0, : shape[1]])
    return case("batch_normalization", *operands, training_mode=True, **attributes)


ELEMENTWISE = from_cases(
    op_cases.ELEMENTWISE
    + op_cases.ARITHMETIC
    + op_cases.LOGIC
    + [
        case("cast", (5,), to="float32"),
        case("cast_like", (5,), (2,)),
        case("where", TRUTHS, (2, 4), (2, 1)),
        case("hard_swish", 3 * normal(37)),
        case("pow", POSITIVE[0, :5], ()),
        case("mod", (3, 5), (5,)),
        case("clip", (2, 9), np.float32(-0.5)),
    ]
)

PRODUCTS = from_cases(
    [
        *op_cases.PRODUCTS,
        case("matmul", (5, 7), (2, 7, 3)),
        case("matmul", (5, 7), (1, 1, 7, 3)),
        case("matmul", (7,), (1, 7, 3)),
        case("matmul", (2, 3, 5, 4), (2, 3, 4, 5)),
    ]
)

WINDOWS = from_cases(op_cases.CONVOLUTIONS + op_cases.POOLS)

LINES = from_cases(
    op_cases.NORMALISATIONS
    + op_cases.REDUCTIONS
    + [
        batch_norm(IMAGE, epsilon=0.1),
        batch_norm((5, 3)),
        batch_norm((3, 2, 4)),
        case("reduce_mean", (2, 3, 4), axes=[0, 2]),
        case("softmax_cross_entropy_loss", (3, 5), np.int64([4, 0, 2]), ignore_index=0),
        case("softmax_cross_entropy_loss", (2, 5, 2), np.int64([[4, 0], [2, 2]]), POSITIVE[0, :5]),
        case("softmax_cross_entropy_loss", (3, 5), np.int64([4, 0, 2]), reduction="none"),
    ]
)

MOVEMENT = from_cases(
    op_cases.LAYOUTS
    + op_cases.SELECTIONS
    + [
        case("identity", (2, 3)),
        case("gather", (5, 3), np.int64([1, 1, -4, 0])),
        case("gather", (2, 5, 3), np.int32(-1), axis=1),
        case("gather_elements", (3, 2), np.int64([[2, 2], [2, 0]])),
        case("pad", (3, 4), pads=[-1, 2, 1, -1], mode="edge"),
        case("slice", (5, 6), starts=[3], ends=[3]),
    ]
)

MOVEMENT.append(
    composed(
        "a split of which one part goes unread",
        {"w": (2, 7)},
        lambda w: w[:, :3] * w[:, 6:],
        node("parts", "split", "w", axis=1, num_outputs=3),
        node("y", "mul", "parts", "parts:2"),
    ),
)

WIDE = from_cases(
    [case(op, *[(2,)] * count) for op, count in [("sum", 64), ("max", 12), ("min", 5)]]
)

EMPTY = from_cases(op_cases.EMPTY)

IDS = np.int64([[3, 0, 3], [1, 4, 3]])

COMPOSITIONS = [
    composed(
        "a weight that is both a table and a product's",
        {"ids": IDS, "w": (5, 4)},
        lambda ids, w: np.tanh(w[ids]) @ w.T,
        node("rows", "gather", "w", "ids"),
        node("curve", "tanh", "rows"),
        node("y", "linear", "curve", "w"),
    ),
    composed(
        "a weight that is also read transposed",
        {"w": (3, 4)},
        lambda w: w @ w.T,
        node("turned", "transpose", "w"),
        node("y", "matmul", "w", "turned"),
    ),
    composed(
        "a weight and a value that one node reads twice",
        {"w": (3, 3)},
        lambda w: (w * w) @ (w * w),
        node("square", "mul", "w", "w"),
        node("y", "matmul", "square", "square"),
    ),
    composed(
        "a value with many readers",
        {"w": (2, 3)},
        lambda w: np.concatenate([np.tanh(w)] * 9),
        node("curve", "tanh", "w"),
        node("y", "concat", *["curve"] * 9, axis=0),
    ),
    composed(
        "a constant exponent",
        {"w": (7,)},
        lambda w: w**2 + w**3 + w**4,
        *(node(f"n{n}", "constant", value=float(n)) for n in (2, 3, 4)),
        *(node(f"p{n}", "pow", "w", f"n{n}") for n in (2, 3, 4)),
        node("y", "sum", "p2", "p3", "p4"),
    ),
    composed(
        "a softmax over flattened axes",
        {"w": (2, 3, 2)},
        lambda w: d.softmax(w.reshape(2, 6)).reshape(w.shape),
        node("y", "softmax", "w", axis=1, flatten=True),
    ),
    composed(
        "a loss's second output",
        {"w": (2, 5, 3), "labels": IDS},
        lambda w, labels: d.softmax_cross_entropy_loss(w, labels) * d.log_softmax(w, 1),
        node("loss", "softmax_cross_entropy_loss", "w", "labels"),
        node("y", "mul", "loss", "loss:1"),
    ),
    composed(
        "a convolution with all that can be fused into it",
        {"x": (2, 3, 4, 4), "k": (3, 3, 3, 3), "b": (3,), "scale": (3, 1, 1)},
        lambda x, k, b, scale: d.relu(d.conv(x, k, b, pads=1) * scale + x),
        node("c", "conv", "x", "k", "b", pads=1),
        node("scaled", "mul", "c", "scale"),
        node("joined", "add", "scaled", "x"),
        node("y", "relu", "joined"),
    ),
    composed(
        "a layer norm that is written out",
        {"x": (3, 6), "scale": (6,), "shift": (6,)},
        lambda x, scale, shift: d.layer_normalization(x, scale, shift, epsilon=0.25),
        node("mean", "reduce_mean", "x", axes=[-1]),
        node("centred", "sub", "x", "mean"),
        node("square", "mul", "centred", "centred"),
        node("variance", "reduce_mean", "square", axes=[-1]),
        node("epsilon", "constant", value=0.25),
        node("raised", "add", "variance", "epsilon"),
        node("deviation", "sqrt", "raised"),
        node("normal", "div", "centred", "deviation"),
        node("scaled", "mul", "normal", "scale"),
        node("y", "add", "scaled", "shift"),
    ),
]

# A GPU has no kernel for these.
ON_CPU_ONLY = [
    composed(
        "a layer norm's statistics",
        {"x": (3, 6), "scale": (6,)},
        lambda x, scale: (
            d.layer_normalization(x, scale)
            + x.mean(1, keepdims=True)
            + (x.var(1, keepdims=True) + 1e-5) ** -0.5
        ),
        node("norm", "layer_normalization", "x", "scale"),
        node("y", "sum", "norm", "norm:1", "norm:2"),
    ),
]

GROUPS = (ELEMENTWISE, PRODUCTS, WINDOWS, LINES, MOVEMENT, COMPOSITIONS)

# Of an op's cases, that with the most operands, and then with the most attributes.
ONE_FOR_EACH_OP = {
    piece.nodes[0]["op"]: piece
    for group in (ELEMENTWISE, PRODUCTS, WINDOWS, LINES, MOVEMENT)
    for piece in sorted(group, key=lambda piece: (len(piece.trained), len(piece.nodes[0])))
    if piece.function(*piece.operands.values()).size
    and all(x.size for x in piece.operands.values())
}
