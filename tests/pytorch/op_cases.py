"""Uses of PyTorch's ops that a graph must run. Each is a function of some of the `inputs`."""

import torch
import torch.nn.functional as F


def inputs():
    return {
        "x": torch.randn(2, 4, 6),
        "y": torch.randn(4, 6),
        "image": torch.randn(2, 4, 9, 8),
        "w": torch.randn(6, 2, 2, 3),
        "n": torch.tensor([[3, -2, 0, -1], [-3, 1, 2, 2]]),
    }


def assigned(x):
    z = x.clone()
    z[:, 1] = 5
    z[0, :, 2:4] *= 2
    return z.add_(1)


CASES = {
    "floats": lambda x: [
        f(x.abs() + 0.5)
        for f in (torch.reciprocal, torch.sqrt, torch.rsqrt, torch.exp, torch.log, torch.erf)
    ],
    "activations": lambda x: [
        f(3 * x)
        for f in (torch.tanh, torch.sigmoid, F.silu, F.relu, F.gelu, F.hardswish, F.hardsigmoid)
    ],
    "with settings": lambda x: [
        F.gelu(x, approximate="tanh"),
        F.leaky_relu(x, 0.3),
        F.relu6(9 * x),
    ],
    "soft ones": lambda x: [F.elu(x, 2.0), F.selu(x), F.softplus(x, 2, 1), F.mish(50 * x)],
    "turns": lambda x: [x.roll((1, -2, 4), (0, 2, 1)), x.flip(0, -1)],
    "clamps": lambda x, y: [x.clamp(-0.5, 0.2), x.clamp(max=y), x.clamp_min(0.1), x.clip(1, -1)],
    "arithmetic": lambda x, y: [torch.add(x, y, alpha=3), x - y, 2 - x, -x * y, x / y, 2**x, x**2],
    "extremes": lambda x, y: [torch.maximum(x, y), torch.minimum(x, y)],
    "integers": lambda n: [n // 2, n % 3, n.div(2, rounding_mode="trunc"), n / 2, n * 0.5, n.exp()],
    "comparisons": lambda x, n: [x > 0, x <= 0.5, n < 0.5, n >= 2, n == 2, n != 0, x.isnan()],
    "logic": lambda n: [(n > 0) & (n < 3), (n > 2) | (n < 0), ~(n > 0), (n > 0) * (n < 2)],
    "choices": lambda x, y: [torch.where(x > 0, x, y), x.masked_fill(y > 0, -torch.inf)],
    "casts": lambda x, n: [(3 * x).long(), n.float(), n.bool(), n.type_as(x), x.half().float()],
    "made": lambda x: [
        x + torch.arange(3, 15, 2),
        x * torch.full([6], 2.5),
        torch.ones_like(x),
        x.new_zeros(2, 2),
        x + torch.tensor([1.0, 2, 3, 4, 5, 6]),
    ],
    "shapes": lambda x: [x.view(8, -1), x.flatten(1), x[None, ..., None].squeeze(0), x, x],
    "axes": lambda x, y: [x.permute(2, 0, -2), x.transpose(-1, 0), y.t(), y.T, x.mT],
    "copies": lambda y: [y.expand(3, -1, -1), y.repeat(2, 1, 3), y.repeat_interleave(2, 1)],
    "joins": lambda x, n: [torch.cat([x, x[:, :1]], 1), torch.stack([n, 2 * n], -1)],
    "parts": lambda x: [x[:, 1:-1, ::2], x[..., -2], *x.split(4, -1), *x.chunk(3, 1), *x.unbind()],
    "nothing": lambda x: torch.cat([x[:, :0], x], 1),
    "assigned": assigned,
    "indices": lambda x, n: [x[:, n], x[:, n, n + 1], x[1, n[0], n[:, :1]]],
    "lookups": lambda y, n: [
        F.embedding(n.abs(), y),
        y.gather(1, n.abs()),
        y.index_select(1, n[0].abs()),
    ],
    "pads": lambda image: [
        F.pad(image, (1, 2, 0, -1), value=3.0),
        *(F.pad(image, (1, 2, 3, 0), mode) for mode in ("reflect", "replicate", "circular")),
    ],
    "triangles": lambda x: [x.tril(), x.triu(1)],
    "products": lambda x, y: [x @ y.T, x.bmm(x.mT), x @ y[0], F.linear(x, y, y[:, 0])],
    "added products": lambda y: torch.addmm(y[:, 0], y, y.T, alpha=2, beta=0.5),
    "convolutions": lambda x, image, w: [
        F.conv2d(image, w, w[:, 0, 0, 0], stride=(2, 1), padding=(1, 2), dilation=2, groups=2),
        F.conv2d(image, w, padding="same", groups=2),
        F.conv1d(x, w[:, :, 0], padding="valid", groups=2),
    ],
    "pools": lambda x, image: [
        F.max_pool2d(image, 2, ceil_mode=True),
        F.max_pool1d(x, 3, 1, 1),
        F.avg_pool2d(image, 3, 2, 1),
        F.avg_pool2d(image, 3, 2, 1, count_include_pad=False),
        F.adaptive_avg_pool2d(image, (3, 2)),
    ],
    "norms": lambda x, y: [
        F.layer_norm(x, [4, 6], y, y + 1, 0.1),
        F.layer_norm(x, [6]),
        F.group_norm(x, 2, y[:, 0], y[:, 1]),
        F.batch_norm(x, y[:, 0], y[:, 1].abs()),
        F.instance_norm(x),
        F.rms_norm(x, [6], y[0], 0.1),
    ],
    "sums": lambda x, n: [x.sum(), x.mean((0, 2), True), x.cumsum(1), (n > 0).sum(1)],
    "any and all": lambda n: [(n > 2).any(1), (n > -3).all(-1, True), (n > 3).any()],
    "softmax": lambda x: [x.softmax(1), x.log_softmax(-1)],
    "loss": lambda y, n: F.cross_entropy(y, n[0].abs(), ignore_index=2),
    "attention": lambda image: [
        F.scaled_dot_product_attention(image, image + 1, 2 * image, **settings)
        for settings in ({"scale": 0.1}, {"is_causal": True}, {"attn_mask": image[0, 0, :, :1]})
    ],
    "grouped attention": lambda image: F.scaled_dot_product_attention(
        image, image[:, :2], image[:, 2:], enable_gqa=True
    ),
    "by parts": lambda x, y: [torch.einsum("bij,kj->bik", x, y), F.glu(x), x.diff(), x.square()],
    "of constants": lambda x: x * torch.arange(6).double().cos().float(),
}
