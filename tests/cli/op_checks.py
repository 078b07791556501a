"""Every op, through a graph that is split over two devices, against its definition in float64."""

import definitions
import numpy as np
from support import ONE_STEP, node, normal

DTYPES = {"float16": "f16", "float32": "f32", "int32": "i32", "int64": "i64", "bool": "bool"}
IMAGE = (2, 4, 7, 6)
EXTREMES = np.float32([-1e4, -90, -20, -1e-3, 0, 1e-3, 20, 90, 1e4])


def case(op, *operands, **attributes):
    """An operand is an array, or the shape of a random one."""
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

CARRIED_PAIR = """
params: {rounds: 3}
nodes:
  - {name: x, op: input, shape: [2, 4]}
  - {name: y, op: input, shape: [2, 4]}
  - name: block
    repeat: rounds
    inputs: [x, y]
    outputs: [difference, curve]
    nodes:
      - {name: difference, op: sub, inputs: ["in:1", "in:0"], device: gpu0}
      - {name: dense, op: linear, inputs: in, units: 4, bias: false, device: gpu1}
      - {name: curve, op: tanh, inputs: dense, device: gpu1}
outputs: [block, "block:1"]
"""


def define(op, *operands, **attributes):
    wide = [x.astype(np.float64) if x.dtype == np.float32 else x for x in operands]
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(getattr(definitions, op)(*wide, **attributes))


class OpChecks:
    """For a CommandTest whose `flags` and `env` give it a gpu0 and a gpu1, which are `devices`."""

    def evaluate(self, graph, arrays):
        words = (graph, *self.inputs(arrays), *self.flags, *ONE_STEP, "--output-dir", "out")
        result = self.json("run", *words, "--verify", env=self.env)
        self.assertEqual(set(result["placement"].values()), self.devices)
        return self.load_outputs(result)

    def check_cases(self, cases):
        """Runs all as one graph. A lone concat sends each first operand by the other device."""
        nodes, arrays, expected = [], {}, []
        for index, (op, operands, attributes) in enumerate(cases):
            names = [f"{index}.{place}" for place in range(len(operands))]
            for name, operand in zip(names, operands, strict=True):
                x = normal(*operand, seed=len(arrays)) if isinstance(operand, tuple) else operand
                arrays[name] = x
                nodes.append(node(name, "input", shape=x.shape, dtype=DTYPES[x.dtype.name]))
            expected.append(define(op, *(arrays[name] for name in names), **attributes))
            if arrays[names[0]].ndim:
                far = f"{index}.far"
                nodes.append(node(far, "concat", names[0], axis=0, device=1 - index % 2))
                names[0] = far
            nodes.append(node(f"{index}.y", op, *names, device=index % 2, **attributes))
        outputs = self.evaluate(self.graph(*nodes), arrays)
        for index, wanted in enumerate(expected):
            with self.subTest(case=cases[index]):
                compare = self.assert_close if wanted.dtype == np.float64 else self.assert_same
                compare(outputs[f"{index}.y"], wanted)

    def test_elementwise(self):
        self.check_cases(ELEMENTWISE)

    def test_products(self):
        self.check_cases(PRODUCTS)

    def test_convolutions(self):
        self.check_cases(CONVOLUTIONS)

    def test_pools(self):
        self.check_cases(POOLS)

    def test_normalisations(self):
        self.check_cases(NORMALISATIONS)

    def test_layouts(self):
        self.check_cases(LAYOUTS)

    def test_empty_tensors(self):
        self.check_cases(EMPTY)

    def test_layers_take_weights_in_pytorchs_layout(self):
        graph = self.graph(
            node("x", "input", shape=IMAGE),
            node("c", "conv", "x", filters=6, kernel_shape=[3, 2], group=2, device=0),
            node("d", "linear", "c", units=3, device=1),
            node("n", "layer_normalization", "d", device=0),
            node("plain", "layer_normalization", "d", device=1),
        )
        shapes = {
            "x": IMAGE,
            "c.weight": (6, 2, 3, 2),
            "c.bias": (6,),
            "d.weight": (3, 5),
            "d.bias": (3,),
            "n.weight": (3,),
            "n.bias": (3,),
        }
        given = {name: normal(*shape, seed=i) for i, (name, shape) in enumerate(shapes.items())}
        outputs = self.evaluate(graph, given)
        c = define("conv", given["x"], given["c.weight"], given["c.bias"], group=2)
        d = define("linear", c, given["d.weight"], given["d.bias"])
        n = define("layer_normalization", d, given["n.weight"], given["n.bias"])
        self.assert_close(outputs["n"], n)
        self.assert_close(outputs["plain"], definitions.layer_normalization(d, 1))

    def test_constants_and_filled_weights(self):
        graph = self.graph(
            node("table", "constant", value=[[1, 2, 3], [4, 5, -6.5]]),
            node("half", "constant", value=0.5),
            node("threes", "constant", value=3, shape=[3, 2]),
            node("ones", "weight", shape=[2], init="ones"),
            node("scaled", "mul", "table", "half", device=0),
            node("y", "gemm", "scaled", "threes", "ones", device=1),
            outputs=["y", "table"],
        )
        outputs = self.evaluate(graph, {})
        self.assert_same(outputs["y"], np.float32([[10, 10], [4.75, 4.75]]))
        self.assert_same(outputs["table"], np.float32([[1, 2, 3], [4, 5, -6.5]]))

    def test_reshape_by_a_constant_and_by_an_input(self):
        graph = self.graph(
            node("x", "input", shape=[2, 3, 4]),
            node("fixed", "constant", value=[0, -1], dtype="i64"),
            node("given", "input", shape=[3], dtype="i64"),
            node("a", "reshape", "x", "fixed", device=0),
            node("b", "reshape", "a", "given", device=1),
            outputs=["a", "b"],
        )
        x = normal(2, 3, 4)
        outputs = self.evaluate(graph, {"x": x, "given": np.int64([4, -1, 1])})
        self.assert_same(outputs["a"], x.reshape(2, 12))
        self.assert_same(outputs["b"], x.reshape(4, 6, 1))

    def test_onnx_spellings(self):
        graph = self.graph(
            node("x", "input", shape=[3, 4]),
            node("g", "Gemm", "x", "x", transB=1, device=0),
            node("y", "LayerNormalization", "g", device=1),
        )
        x = normal(3, 4)
        expected = definitions.layer_normalization(define("matmul", x, x.T), 1)
        self.assert_close(self.evaluate(graph, {"x": x})["y"], expected)

    def test_a_block_carries_two_values(self):
        x, y = normal(2, 4, seed=10), normal(2, 4, seed=11)
        weights = {f"block.{i}.dense.weight": normal(4, 4, seed=i) for i in range(3)}
        outputs = self.evaluate(self.write("g.yaml", CARRIED_PAIR), {"x": x, "y": y, **weights})
        for weight in weights.values():
            x, y = define("sub", y, x), np.tanh(define("linear", x, weight))
        first, second = outputs.values()
        self.assert_close(first, x)
        self.assert_close(second, y)
