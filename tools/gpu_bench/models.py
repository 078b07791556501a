"""The workloads as a user of PyTorch would write them, on the weights that gpu-exec saved."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

Tensors = dict[str, Tensor]


class Setting(NamedTuple):
    params: dict[str, int]
    devices: list[torch.device]
    layout: torch.memory_format  # of images and filters


# From inputs on the host to the result on a device.
Model = Callable[[Tensors], Tensor]


def upload(tensor: Tensor, device: torch.device) -> Tensor:
    return tensor.to(device, non_blocking=True)


def place(weights: Tensors, setting: Setting) -> Tensors:
    return {
        name: weight.to(setting.devices[0], memory_format=setting.layout)
        if weight.dim() == 4
        else weight.to(setting.devices[0])
        for name, weight in weights.items()
    }


def two_chains(weights: Tensors, setting: Setting) -> Model:
    first, last = setting.devices[0], setting.devices[-1]
    wa, wb = weights["wa"].to(first), weights["wb"].to(last)

    def forward(inputs: Tensors) -> Tensor:
        left, right = upload(inputs["a"], first), upload(inputs["b"], last)
        for _ in range(setting.params["length"]):
            left, right = left @ wa, right @ wb
        return left @ upload(right, first)

    return forward


def resnet50(weights: Tensors, setting: Setting) -> Model:
    weights = place(weights, setting)

    def layer(conv: str, norm: str, stride: int = 1) -> Callable[[Tensor], Tensor]:
        filters = weights[f"{conv}.weight"]
        padding = filters.shape[-1] // 2
        mean, variance, scale, bias = (
            weights[f"{norm}.{part}"] for part in ("running_mean", "running_var", "weight", "bias")
        )
        return lambda x: functional.batch_norm(
            functional.conv2d(x, filters, None, stride, padding), mean, variance, scale, bias
        )

    def block(name: str, stride: int, projects: bool) -> Callable[[Tensor], Tensor]:
        narrow = layer(f"{name}.conv1", f"{name}.norm1")
        window = layer(f"{name}.conv2", f"{name}.norm2", stride)
        widen = layer(f"{name}.conv3", f"{name}.norm3")
        shortcut = layer(f"{name}.shortcut", f"{name}.shortcut_norm", stride) if projects else None
        return lambda x: (
            widen(window(narrow(x).relu_()).relu_()).add_(shortcut(x) if shortcut else x).relu_()
        )

    stem = layer("stem.conv", "stem.norm", 2)
    blocks = []
    for stage, later_blocks in enumerate((2, 3, 5, 2)):
        blocks.append(block(f"stage.{stage}", 2 if stage else 1, True))
        blocks += [block(f"stage.{stage}.block.{i}", 1, False) for i in range(later_blocks)]

    def forward(inputs: Tensors) -> Tensor:
        x = upload(inputs["images"], setting.devices[0]).contiguous(memory_format=setting.layout)
        x = functional.max_pool2d(stem(x).relu_(), 3, 2, 1)
        for apply in blocks:
            x = apply(x)
        return functional.linear(x.mean((2, 3)), weights["scores.weight"], weights["scores.bias"])

    return forward


def transformer(weights: Tensors, setting: Setting) -> Model:
    weights = place(weights, setting)

    def linear(name: str, x: Tensor) -> Tensor:
        return functional.linear(x, weights[f"{name}.weight"], weights[f"{name}.bias"])

    def norm(name: str, x: Tensor) -> Tensor:
        scale = weights[f"{name}.weight"]
        return functional.layer_norm(x, scale.shape, scale, weights[f"{name}.bias"])

    def attend(qkv: Tensor) -> Tensor:
        by_head = qkv.unflatten(2, (3, setting.params["heads"], -1)).permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(*by_head, is_causal=True)
        return mixed.transpose(1, 2).flatten(2)

    def forward(inputs: Tensors) -> Tensor:
        tokens = upload(inputs["tokens"], setting.devices[0])
        x = functional.embedding(tokens, weights["words"]) + weights["positions"]
        for i in range(setting.params["layers"]):
            name = f"layer.{i}"
            qkv = linear(f"{name}.qkv", norm(f"{name}.norm1", x))
            x = x + linear(f"{name}.project", attend(qkv))
            up = linear(f"{name}.up", norm(f"{name}.norm2", x))
            x = x + linear(f"{name}.down", functional.gelu(up, approximate="tanh"))
        return functional.linear(norm("norm", x), weights["words"])

    return forward


def tiny_ops(weights: Tensors, setting: Setting) -> Model:
    w = weights["w"].to(setting.devices[0])

    def forward(inputs: Tensors) -> Tensor:
        x = upload(inputs["x"], setting.devices[0])
        for _ in range(setting.params["pairs"]):
            x = (x @ w).softmax(1)
        return x

    return forward


MODELS = {
    "two-chains": two_chains,
    "resnet50": resnet50,
    "transformer": transformer,
    "tiny-ops": tiny_ops,
}
