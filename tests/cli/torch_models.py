"""What write_torch_fixture.py and the tests of its fixture agree on."""

from pathlib import Path

FIXTURE = Path(__file__).with_name("torch_fixture.safetensors")
STEPS, BATCH = 10, 4
WORDS, LENGTH, WIDTH, HEADS = 7, 4, 8, 2

# What is left out is the default, both here and in PyTorch.
OPTIMIZERS = {
    "sgd": {"learning_rate": 0.1, "weight_decay": 0.05},
    "momentum": {"learning_rate": 0.05, "momentum": 0.8, "weight_decay": 0.02},
    "adam": {
        "learning_rate": 0.01,
        "beta1": 0.8,
        "beta2": 0.95,
        "epsilon": 1e-4,
        "weight_decay": 0.05,
    },
    "adamw": {"learning_rate": 0.01},
}

CNN = f"""
nodes:
  - {{name: x, op: input, shape: [{BATCH}, 2, 6, 6]}}
  - {{name: stem, op: conv, inputs: x, filters: 4, kernel_shape: 3, pads: 1, bias: false}}
  - {{name: stem_norm, op: batch_normalization, inputs: stem}}
  - {{name: a, op: relu, inputs: stem_norm}}
  - {{name: b, op: max_pool, inputs: a, kernel_shape: 3, strides: 2, pads: 1}}
  - {{name: inner, op: conv, inputs: b, filters: 4, kernel_shape: 3, pads: 1, group: 2,
     bias: false}}
  - {{name: inner_norm, op: batch_normalization, inputs: inner, momentum: 0.75}}
  - {{name: c, op: add, inputs: [b, inner_norm]}}
  - {{name: d, op: relu, inputs: c}}
  - {{name: e, op: average_pool, inputs: d, kernel_shape: 2}}
  - {{name: wide, op: conv, inputs: e, filters: 6, kernel_shape: 1}}
  - {{name: f, op: relu, inputs: wide}}
  - {{name: g, op: global_average_pool, inputs: f}}
  - {{name: h, op: flatten, inputs: g}}
  - {{name: scores, op: linear, inputs: h, units: 3}}
"""

TRANSFORMER = f"""
params: {{length: {LENGTH}, width: {WIDTH}, heads: {HEADS}}}
nodes:
  - {{name: x, op: input, shape: [{BATCH}, length], dtype: i64}}
  - {{name: words, op: weight, shape: [{WORDS}, width]}}
  - {{name: places, op: weight, shape: [length, width]}}
  - {{name: rows, op: gather, inputs: [words, x]}}
  - {{name: placed, op: add, inputs: [rows, places]}}
  - {{name: first, op: layer_normalization, inputs: placed}}
  - {{name: query, op: linear, inputs: first, units: width}}
  - {{name: key, op: linear, inputs: first, units: width, bias: false}}
  - {{name: value, op: linear, inputs: first, units: width}}
  - {{name: q4, op: reshape, inputs: query, shape: [0, 0, heads, -1]}}
  - {{name: k4, op: reshape, inputs: key, shape: [0, 0, heads, -1]}}
  - {{name: v4, op: reshape, inputs: value, shape: [0, 0, heads, -1]}}
  - {{name: q, op: transpose, inputs: q4, perm: [0, 2, 1, 3]}}
  - {{name: k, op: transpose, inputs: k4, perm: [0, 2, 3, 1]}}
  - {{name: v, op: transpose, inputs: v4, perm: [0, 2, 1, 3]}}
  - {{name: products, op: matmul, inputs: [q, k]}}
  - {{name: scale, op: constant, value: {(WIDTH / HEADS) ** -0.5}}}
  - {{name: scaled, op: mul, inputs: [products, scale]}}
  - {{name: never, op: constant, value: -.inf, shape: [length, length]}}
  - {{name: later, op: trilu, inputs: never, k: 1}}
  - {{name: masked, op: add, inputs: [scaled, later]}}
  - {{name: shares, op: softmax, inputs: masked}}
  - {{name: mixed, op: matmul, inputs: [shares, v]}}
  - {{name: turned, op: transpose, inputs: mixed, perm: [0, 2, 1, 3]}}
  - {{name: joined, op: reshape, inputs: turned, shape: [0, 0, -1]}}
  - {{name: out, op: linear, inputs: joined, units: width}}
  - {{name: attended, op: add, inputs: [placed, out]}}
  - {{name: second, op: layer_normalization, inputs: attended}}
  - {{name: up, op: linear, inputs: second, units: 12}}
  - {{name: curve, op: gelu, inputs: up}}
  - {{name: down, op: linear, inputs: curve, units: width}}
  - {{name: fed, op: add, inputs: [attended, down]}}
  - {{name: scores, op: linear, inputs: [fed, words]}}
"""

MODELS = {"cnn": CNN, "transformer": TRANSFORMER}
