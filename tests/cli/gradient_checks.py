"""Gradients against finite differences of the ops' definitions in float64.

After one step from rest, the momentum optimizer's state is the gradient itself, in f32.
"""

import gradient_cases
import numpy as np
from op_checks import DTYPES
from support import THOROUGH, node, normal
from tensor_files import upper_halves

MOST_ERROR = {"f32": 2e-5, "f16": 1e-2, "bf16": 8e-2}
NUDGE = 2.0**-20
DIRECTIONS = 4
KEEP_GRADIENTS = {"loss": "loss", "optimizer": "momentum", "learning_rate": 0}


def stored(x, dtype):
    return {"f32": x, "f16": x.astype(np.float16), "bf16": upper_halves(x)}[dtype]


def as_held(x, dtype):
    """What `x` is once stored in that type, in float64. Integers stay as they are."""
    if x.dtype != np.float32:
        return x
    if dtype == "bf16":
        return np.asarray(x.view(np.uint32) & np.uint32(0xFFFF0000)).view(np.float32).astype(float)
    return stored(x, dtype).astype(float)


def directions(size):
    """A wrong element shows along any random direction, so a few stand in for all the axes."""
    if THOROUGH or size <= DIRECTIONS:
        return np.eye(size)
    return np.random.default_rng(size).standard_normal((DIRECTIONS, size)) / DIRECTIONS**0.5


def slopes(piece, values, name, pull, ways):
    """Of sum(y * pull), as one operand moves along each of `ways`."""

    def loss(way, distance):
        moved = {**values, name: values[name] + distance * way.reshape(values[name].shape)}
        return np.ravel(piece.function(*moved.values())) @ pull

    return np.array([(loss(way, NUDGE) - loss(way, -NUDGE)) / (2 * NUDGE) for way in ways])


def placed(piece, prefix, device, dtype):
    """The piece's nodes under names of their own, and the data for its operands."""
    nodes, weights, inputs = [], {}, {}
    for name, x in piece.operands.items():
        kind = dtype if x.dtype == np.float32 else DTYPES[x.dtype.name]
        if x.dtype == np.float32:
            weights[prefix + name] = stored(x, dtype)
            nodes.append(node(prefix + name, "weight", shape=x.shape, dtype=kind))
        else:
            inputs[prefix + name] = x
            nodes.append(node(prefix + name, "input", shape=x.shape, dtype=kind, batch_axis="none"))
    for own in piece.nodes:
        names = [name and prefix + name for name in own.get("inputs", ())]
        where = {"inputs": names, "device": device} if names else {"dtype": dtype}
        nodes.append({**own, "name": prefix + own["name"], **where})
    return nodes, weights, inputs


class GradientChecks:
    """For a TrainingTest."""

    def find_gradients(self, pieces, dtype, flags):
        """Runs all as one graph, whose loss weighs each element of each result by its `pull`."""
        nodes, weights, inputs, pulls = [], {}, {}, []
        for index, piece in enumerate(pieces):
            parts = placed(piece, f"{index}.", self.device(index % 2), dtype)
            nodes += parts[0]
            weights |= parts[1]
            inputs |= parts[2]
            size = piece.function(*piece.operands.values()).size
            pulls.append(normal(size, seed=1000 + index))
            nodes += [
                node(f"{index}.wide", "cast", f"{index}.y", to="f32"),
                node(f"{index}.row", "reshape", f"{index}.wide", shape=[size], allowzero=True),
            ]
        inputs["pull"] = np.concatenate(pulls)
        graph = self.graph(
            *nodes,
            node("all", "concat", *(f"{index}.row" for index in range(len(pieces))), axis=0),
            node("pull", "input", shape=inputs["pull"].shape, batch_axis="none"),
            node("loss", "matmul", "all", "pull"),
            outputs=["loss"],
            train=KEEP_GRADIENTS,
        )
        words = (graph, "--weights", self.put(weights), *self.inputs(inputs), *flags)
        return self.train(*words, "--policy", "manual", steps=1)[1], pulls

    def check_pieces(self, pieces, *flags, dtype="f32"):
        state, pulls = self.find_gradients(pieces, dtype, flags)
        for index, piece in enumerate(pieces):
            values = {name: as_held(x, dtype) for name, x in piece.operands.items()}
            for name, x in values.items():
                with self.subTest(piece=piece.label, operand=name, dtype=dtype, flags=flags):
                    found = state.get(f"train/momentum/{index}.{name}")
                    if name not in piece.trained or not x.size:
                        self.assertIsNone(found)
                        continue
                    self.assertEqual(found.shape, x.shape)
                    ways = directions(x.size)
                    wanted = slopes(piece, values, name, pulls[index], ways)
                    scale = max(np.linalg.norm(wanted), 1)
                    error = np.linalg.norm(ways @ found.ravel() - wanted) / scale
                    self.assertLess(error, MOST_ERROR[dtype])


class EveryCase(GradientChecks):
    """All cases, with and without the passes, and in each float type."""

    def check_both_ways(self, pieces):
        self.check_pieces(pieces, "--no-fuse")
        self.check_pieces(pieces)

    def test_elementwise(self):
        self.check_both_ways(gradient_cases.ELEMENTWISE)

    def test_products(self):
        self.check_both_ways(gradient_cases.PRODUCTS)

    def test_convolutions_and_pools(self):
        self.check_both_ways(gradient_cases.WINDOWS)

    def test_normalisations_reductions_and_losses(self):
        self.check_both_ways(gradient_cases.LINES)

    def test_ops_that_move_data(self):
        self.check_both_ways(gradient_cases.MOVEMENT)

    def test_compositions(self):
        self.check_both_ways(gradient_cases.COMPOSITIONS)

    def test_many_operands(self):
        self.check_both_ways(gradient_cases.WIDE)

    def test_empty_tensors(self):
        self.check_both_ways(gradient_cases.EMPTY)

    def test_half_precision(self):
        for dtype in ("f16", "bf16"):
            for group in gradient_cases.GROUPS:
                self.check_pieces(group, dtype=dtype)
