"""Random graphs, each with its outputs' definition in numpy."""

import numpy as np
from support import node


def convolve(x, weight):
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)]), (3, 3), axis=(2, 3)
    )
    return np.einsum("nchwij,fcij->nfhw", windows, weight)


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


class RandomGraph:
    """Every value that later nodes may pick has one shape, so that any of them fits any op.

    `arrays` holds the inputs' rows for all the steps, and the weights. `values` holds each value in
    the last step, in double precision.
    """

    def __init__(self, random, devices, steps):
        self.random = random
        self.devices = devices
        # The chance that a node stays with the last. Only runs of nodes on a device are captured.
        self.loyalty = random.choice([0, 0.6, 0.85])
        self.device = str(random.choice(devices))
        self.shape = [
            int(random.integers(low, high)) for low, high in [(1, 3), (1, 4), (2, 5), (2, 9)]
        ]
        self.nodes, self.arrays, self.values, self.pool = [], {}, {}, []
        for name in ["x", "y"][: random.integers(1, 3)]:
            self.arrays[name] = self.draw([steps * self.shape[0], *self.shape[1:]], 1)
            self.values[name] = self.arrays[name][-self.shape[0] :].astype(np.float64)
            self.nodes.append(node(name, "input", shape=self.shape))
            self.pool.append(name)
        layers = [self.unary, self.binary, self.binary, self.product, self.centre, self.rotate]
        # cuDNN takes longer to start than the rest of a run does.
        layers += [self.convolution] * (random.random() < 0.25)
        for _ in range(random.integers(6, 24)):
            self.pool.append(layers[random.integers(len(layers))](self.pick()))
        read = {name for each in self.nodes for name in each.get("inputs", ())}
        self.outputs = [name for name in self.pool if name not in read or random.random() < 0.1]

    def draw(self, shape, fan_in):
        return (self.random.uniform(-1, 1, shape) / np.sqrt(fan_in)).astype(np.float32)

    def pick(self):
        """Mostly a recent value, so that the graph is deep and its buffers are used again."""
        return self.pool[-min(self.random.geometric(0.4), len(self.pool))]

    def add(self, op, inputs, value, **attributes):
        name = f"n{len(self.nodes)}"
        if self.random.random() >= self.loyalty:
            self.device = str(self.random.choice(self.devices))
        self.nodes.append(node(name, op, *inputs, device=self.device, **attributes))
        self.values[name] = value
        return name

    def weight(self, name, shape, fan_in):
        """Nodes on several devices may share it."""
        if name not in self.arrays:
            self.arrays[name] = self.draw(shape, fan_in)
            self.nodes.append(node(name, "weight", shape=shape))
        return self.arrays[name].astype(np.float64)

    def unary(self, a):
        ops = {"tanh": np.tanh, "relu": lambda x: np.maximum(x, 0), "softmax": softmax}
        op = str(self.random.choice(list(ops)))
        return self.add(op, [a], ops[op](self.values[a]))

    def binary(self, a):
        b = str(self.random.choice(self.pool))
        x, y = self.values[a], self.values[b]
        results = {"add": x + y, "sub": x - y, "mul": x * y}
        op = str(self.random.choice(list(results)))
        # Small values let one tolerance serve every graph.
        if np.abs(results[op]).max() > 4:
            return self.add("max", [a, b], np.maximum(x, y))
        return self.add(op, [a, b], results[op])

    def product(self, a):
        name, width = f"matrix{self.random.integers(3)}", self.shape[3]
        return self.add("matmul", [a, name], self.values[a] @ self.weight(name, [width] * 2, width))

    def convolution(self, a):
        name, channels = f"filter{self.random.integers(2)}", self.shape[1]
        weight = self.weight(name, [channels, channels, 3, 3], 9 * channels)
        return self.add("conv", [a, name], convolve(self.values[a], weight), pads=1)

    def centre(self, a):
        x = self.values[a]
        mean = self.add("reduce_mean", [a], x.mean(2, keepdims=True), axes=[2])
        return self.add("sub", [a, mean], x - self.values[mean])

    def rotate(self, a):
        x, width = self.values[a], self.shape[3]
        twice = self.add("concat", [a, a], np.concatenate([x, x], 3), axis=3)
        return self.add("slice", [twice], np.roll(x, -1, 3), starts=1, ends=width + 1, axes=3)
