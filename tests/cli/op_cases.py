"""Operands and attributes for each op."""

import numpy as np
from support import normal

IMAGE = (2, 4, 7, 6)
EXTREMES = np.float32([-1e4, -90, -20, -1e-3, 0, 1e-3, 20, 90, 1e4])
POSITIVE = np.abs(normal(3, 37)) + np.float32(0.1)
WITH_NAN = np.float32([-1, np.nan, 0, 2])
WHOLE = np.int32([[7, -7, 7, -7], [0, 5, -6, 1]])
DIVISORS = np.int32([2, 2, -3, -3])
LARGE = np.int64(WHOLE) + 2**59
TRUTHS = np.array([[True, False, True, False], [True, True, False, False]])
LAST = 2**63 - 1


def case(op, *operands, **attributes):
    """An operand is an array, the shape of a random one, or None to leave it out."""
    return op, operands, attributes


ELEMENTWISE = [
    *(
        case(op, left, right)
        for op in ("add", "sub", "mul", "div")
        for left, right in [((3, 5), (3, 5)), ((2, 1, 5), (3, 1)), ((), (4,)), ((), ())]
    ),
    *(case(op, x) for op in ("relu", "gelu", "tanh", "sigmoid") for x in [(3, 37), EXTREMES]),
    case("gelu", (3, 37), approximate="tanh"),
    case("gelu", EXTREMES, approximate="tanh"),
    case("div", np.float32([1, -1, 0]), np.float32(0)),
]

PRODUCTS = [
    case("matmul", (5, 7), (7, 3)),
    case("matmul", (7,), (7,)),
    case("matmul", (7,), (2, 7, 3)),
    case("matmul", (2, 5, 7), (7,)),
    case("matmul", (2, 5, 7), (7, 3)),
    case("matmul", (2, 1, 5, 7), (3, 7, 4)),
    case("gemm", (5, 7), (7, 3)),
    case("gemm", (7, 5), (7, 3), (3,), trans_a=True, alpha=0.5),
    case("gemm", (5, 7), (3, 7), (5, 1), trans_b=True, beta=-2),
    case("gemm", (7, 5), (3, 7), (5, 3), trans_a=True, trans_b=True, alpha=-1.5, beta=0.25),
    case("gemm", (5, 7), (7, 3), ()),
    case("linear", (5, 7), (3, 7)),
    case("linear", (2, 5, 7), (3, 7), (3,)),
    case("linear", (7,), (3, 7), (3,)),
]

CONVOLUTIONS = [
    case("conv", IMAGE, (3, 4, 3, 3)),
    case("conv", IMAGE, (3, 4, 1, 1), (3,)),
    case("conv", IMAGE, (3, 4, 3, 2), (3,), strides=[2, 1], pads=[1, 0, 2, 1]),
    case("conv", IMAGE, (3, 4, 2, 3), dilations=[3, 2], pads=1),
    case("conv", IMAGE, (6, 2, 3, 3), (6,), group=2),
    case("conv", IMAGE, (8, 1, 3, 3), group=4, pads=1, strides=2),
    case("conv", IMAGE, (3, 4, 2, 3), auto_pad="SAME_UPPER", strides=2),
    case("conv", IMAGE, (3, 4, 2, 3), auto_pad="SAME_LOWER", strides=2),
    case("conv", IMAGE, (3, 4, 2, 3), auto_pad="VALID", strides=2),
    case("conv", (2, 3, 11), (4, 3, 3), (4,), pads=[2, 0], strides=2),
    case("conv", (1, 2, 4, 5, 4), (3, 2, 2, 3, 1), (3,), pads=[1, 0, 0, 0, 1, 1]),
]

WINDOWS = [
    (IMAGE, {"kernel_shape": 2}),
    (IMAGE, {"kernel_shape": [3, 2], "strides": [2, 3], "pads": [1, 0, 2, 1]}),
    (IMAGE, {"kernel_shape": 2, "dilations": [2, 3], "pads": 1}),
    (IMAGE, {"kernel_shape": [2, 3], "strides": 2, "ceil_mode": True}),
    (IMAGE, {"kernel_shape": [2, 3], "strides": 2, "pads": 1, "ceil_mode": True}),
    (IMAGE, {"kernel_shape": [2, 3], "strides": 2, "auto_pad": "SAME_UPPER"}),
    (IMAGE, {"kernel_shape": [2, 3], "strides": 2, "auto_pad": "SAME_LOWER"}),
    (IMAGE, {"kernel_shape": [2, 3], "strides": 2, "auto_pad": "VALID"}),
    ((2, 3, 10), {"kernel_shape": 3, "strides": 2, "ceil_mode": True}),
    ((2, 3, 2, 2), {"kernel_shape": 3, "strides": 2, "ceil_mode": True}),
    ((1, 2, 4, 5, 4), {"kernel_shape": [2, 3, 2], "strides": 2, "pads": 1}),
]

POOLS = [
    *(case(op, shape, **w) for op in ("max_pool", "average_pool") for shape, w in WINDOWS),
    *(case("average_pool", shape, count_include_pad=True, **w) for shape, w in WINDOWS),
    *(case("global_average_pool", shape) for shape in [(2, 3, 70), IMAGE, (1, 2, 3, 2, 2, 2)]),
]

NORMALISATIONS = [
    case("softmax", (3, 300)),
    case("softmax", (3, 4, 5), axis=0),
    case("softmax", (3, 4, 5), axis=-2),
    case("softmax", EXTREMES),
    case("softmax", np.float32([0, -np.inf, 1])),
    case("layer_normalization", (3, 300), (300,), (300,)),
    case("layer_normalization", (3, 4, 5), (4, 5), axis=1, epsilon=0.5),
    case("layer_normalization", (3, 4), (3, 4), (3, 4), axis=0),
    case("layer_normalization", np.float32([[4096, 4097, 4099, 4100]]), (4,), (4,)),
]

LAYOUTS = [
    case("concat", (2, 3), (1, 3), (4, 3), axis=0),
    case("concat", (2, 3, 4), (2, 1, 4), axis=-2),
    case("concat", *[(2, 1)] * 20, axis=1),
    case("concat", np.array([[True], [False]]), np.array([[False], [True]]), axis=1),
    case("reshape", (2, 3, 4), shape=[0, -1, 2]),
    case("reshape", (1, 1), shape=[]),
    case("reshape", np.arange(6, dtype=np.int32), shape=[3, 2]),
    *(case("flatten", (2, 3, 4), axis=axis) for axis in (0, -1, 3)),
    case("flatten", (2, 3, 4)),
    case("transpose", (2, 3, 4)),
    case("transpose", (33, 35)),
    case("transpose", (2, 3, 4, 5), perm=[0, 2, 3, 1]),
    case("transpose", np.arange(6, dtype=np.int64).reshape(2, 3) + 2**60),
    case("transpose", normal(3, 5).astype(np.float16)),
]

EMPTY = [
    case("add", (0, 3), (3,)),
    case("gelu", (0,)),
    case("matmul", (0, 4), (4, 3)),
    case("matmul", (2, 0), (0, 3)),
    case("gemm", (2, 0), (0, 3), (3,), beta=2),
    case("linear", (2, 0), (3, 0), (3,)),
    case("conv", (0, 2, 5, 5), (3, 2, 3, 3)),
    case("max_pool", (0, 2, 5, 5), kernel_shape=2),
    case("global_average_pool", (0, 2, 5)),
    case("softmax", (3, 0)),
    case("layer_normalization", (0, 4), (4,)),
    case("concat", (2, 0), (2, 3), (2, 0), axis=1),
    case("reshape", (0, 6), shape=[3, 0], allowzero=True),
    case("flatten", (2, 0, 3)),
    case("transpose", (0, 3)),
]

ARITHMETIC = [
    *(case(op, (3, 37)) for op in ("neg", "abs", "exp", "erf", "leaky_relu", "hard_sigmoid")),
    *(case(op, x) for op in ("silu", "hard_swish") for x in [(3, 37), EXTREMES]),
    *(case(op, POSITIVE) for op in ("sqrt", "log", "reciprocal")),
    *(case(op, (2, 1, 5), (3, 1), ()) for op in ("sum", "max", "min")),
    *(case(op, WITH_NAN, (4,)) for op in ("max", "min")),
    case("sum", (3,)),
    case("leaky_relu", (9,), alpha=2),
    case("hard_sigmoid", (9,), alpha=0.7, beta=0.1),
    case("pow", POSITIVE, (37,)),
    case("pow", (2, 4), np.int64([0, 1, 2, 3])),
    case("mod", (3, 5), (5,), fmod=True),
    case("clip", (37,), np.float32(-0.5), np.float32(0.25)),
    case("clip", (37,), None, np.float32(0.25)),
    case("clip", WITH_NAN, min=0, max=1),
    case("clip", (37,), min=1, max=0),
    case("expand", (3, 1), shape=[2, 1, 4]),
    case("expand", (3, 1), np.int64([1])),
]

INTEGERS = [
    *(case(op, WHOLE, DIVISORS) for op in ("sub", "div", "mod", "max", "less")),
    *(case(op, LARGE, np.int64(DIVISORS)) for op in ("mul", "div", "mod")),
    *(case(op, WHOLE) for op in ("abs", "relu")),
    case("mod", WHOLE, DIVISORS, fmod=True),
    case("pow", WHOLE, np.int32(3)),
    case("clip", WHOLE, min=-2, max=5),
    case("equal", LARGE, LARGE[0]),
    case("reduce_sum", LARGE, axes=[1]),
    case("reduce_mean", WHOLE, axes=[0]),
    case("cum_sum", LARGE, axis=1),
]

LOGIC = [
    *(
        case(op, WITH_NAN, WITH_NAN[:, None])
        for op in ("equal", "less", "less_or_equal", "greater", "greater_or_equal")
    ),
    *(case(op, TRUTHS, TRUTHS[1]) for op in ("and", "or", "equal")),
    case("not", TRUTHS),
    case("is_nan", WITH_NAN),
    case("where", TRUTHS, (4,), ()),
    *(case("cast", np.float32([-2.7, 0, 0.5, 3]), to=to) for to in ("int32", "bool", "float16")),
    case("cast", TRUTHS, to="float32"),
    case("cast_like", WHOLE, LARGE),
]

REDUCTIONS = [
    case("reduce_sum", (2, 3, 4), np.int64([0, -1])),
    case("reduce_sum", (3, 300), keepdims=False),
    case("reduce_sum", (2, 3), noop_with_empty_axes=True),
    case("reduce_sum", (2, 0), axes=[1]),
    case("reduce_mean", (2, 3, 4), axes=[1], keepdims=False),
    case("cum_sum", (2, 3, 4), np.int32(-2)),
    case("cum_sum", (2, 5), axis=1, exclusive=True, reverse=True),
    case("log_softmax", (3, 4, 5), axis=1),
    case("log_softmax", EXTREMES),
    case("mean_squared_error", (3, 37), (3, 37)),
    case("mean_squared_error", (2, 3, 2), (2, 3, 2), reduction="sum"),
    case("softmax_cross_entropy_loss", (3, 5), np.int64([4, 0, 2])),
    case("softmax_cross_entropy_loss", (3, 5), np.int32([4, 0, 2]), (5,), reduction="sum"),
    case("softmax_cross_entropy_loss", (3, 37), np.int64([4, -9, 2]), POSITIVE[0], ignore_index=-9),
    case("softmax_cross_entropy_loss", (2, 5, 2), np.int64([[4, 0], [2, 2]]), reduction="none"),
    case("batch_normalization", IMAGE, (4,), (4,), (4,), POSITIVE[0, :4], epsilon=0.1),
    case("batch_normalization", (2, 4), (4,), (4,), (4,), POSITIVE[0, :4]),
    case("lrn", IMAGE, size=3),
    case("lrn", IMAGE, size=2, alpha=0.5, beta=0.6, bias=2),
]

SELECTIONS = [
    case("squeeze", (1, 3, 1), np.int64([-1])),
    case("unsqueeze", (2, 3), axes=[3, 0]),
    case("identity", TRUTHS),
    case("dropout", (2, 3), np.float32(0.5)),
    case("pad", (3, 4), np.int64([1, -1, 0, 2]), np.float32(7)),
    case("pad", (3, 4), np.int64([1, 2]), None, np.int64([-1])),
    case("pad", WHOLE, pads=[0, 1, 1, 0], value=-3),
    *(case("pad", (3, 4), pads=[2, 1, 4, 3], mode=mode) for mode in ("reflect", "edge", "wrap")),
    case("trilu", (2, 3, 4), np.int64(1)),
    case("trilu", TRUTHS, upper=False),
    case("slice", (5, 6), np.int64([1, -4]), np.int64([LAST, -1])),
    case("slice", (5, 6), np.int32([0]), np.int32([9]), None, np.int32([2])),
    case("slice", (5, 6), starts=[-1], ends=[-LAST], axes=[1], steps=[-1]),
    case("slice", LARGE, starts=[0], ends=[LAST]),
    case("gather", (5, 3), np.int64([[4, -5], [0, 2]])),
    case("gather", LARGE, np.int32(-1), axis=1),
    case("gather_elements", (2, 3), np.int64([[2, -1], [0, 1]]), axis=1),
    case("gather_nd", (2, 3, 4), np.int64([[1, -1], [0, 2]])),
    case("gather_nd", (2, 3, 4), np.int64([[[2], [0]], [[1], [1]]]), batch_dims=1),
]

# A GPU has no kernel for these.
ON_CPU_ONLY = [
    case("matmul", WHOLE, DIVISORS),
]
