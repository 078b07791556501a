"""Trains two small models in PyTorch, and writes where they started and ended to the fixture.

No test runs this. It needs torch and safetensors: python3 tests/cli/write_torch_fixture.py
"""

import copy

import torch
from safetensors.torch import save_file
from torch import nn
from torch.nn import functional
from torch_models import BATCH, FIXTURE, HEADS, LENGTH, OPTIMIZERS, STEPS, WIDTH, WORDS

ROWS = 11


class Cnn(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2d(2, 4, 3, padding=1, bias=False)
        self.stem_norm = nn.BatchNorm2d(4)
        self.inner = nn.Conv2d(4, 4, 3, padding=1, groups=2, bias=False)
        self.inner_norm = nn.BatchNorm2d(4, momentum=0.25)
        self.wide = nn.Conv2d(4, 6, 1)
        self.scores = nn.Linear(6, 3)

    def forward(self, x):
        x = functional.max_pool2d(self.stem_norm(self.stem(x)).relu(), 3, 2, 1)
        x = (x + self.inner_norm(self.inner(x))).relu()
        x = self.wide(functional.avg_pool2d(x, 2, 1)).relu()
        return self.scores(x.mean((2, 3)))


class Transformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.words = nn.Parameter(torch.randn(WORDS, WIDTH) / 2)
        self.places = nn.Parameter(torch.randn(LENGTH, WIDTH) / 2)
        self.first, self.second = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.query, self.value, self.out = (nn.Linear(WIDTH, WIDTH) for _ in range(3))
        # A key's bias has no gradient but rounding errors, which Adam would magnify.
        self.key = nn.Linear(WIDTH, WIDTH, bias=False)
        self.up, self.down = nn.Linear(WIDTH, 12), nn.Linear(12, WIDTH)

    def forward(self, ids):
        x = self.words[ids] + self.places
        heads = [
            layer(self.first(x)).unflatten(2, (HEADS, -1)).transpose(1, 2)
            for layer in (self.query, self.key, self.value)
        ]
        mixed = functional.scaled_dot_product_attention(*heads, is_causal=True)
        x = x + self.out(mixed.transpose(1, 2).flatten(2))
        x = x + self.down(functional.gelu(self.up(self.second(x))))
        return x @ self.words.T


def make_optimizer(model, optimizer, learning_rate, **settings):
    if "beta1" in settings:
        settings["betas"] = settings.pop("beta1"), settings.pop("beta2")
        settings["eps"] = settings.pop("epsilon")
    kind = {"adam": torch.optim.Adam, "adamw": torch.optim.AdamW}.get(optimizer, torch.optim.SGD)
    return kind(model.parameters(), learning_rate, **settings)


def floats_of(model):
    return {name: x.clone() for name, x in model.state_dict().items() if x.is_floating_point()}


def train(model, x, labels, settings):
    optimizer = make_optimizer(model, **settings)
    losses = []
    for step in range(STEPS):
        rows = torch.arange(step * BATCH, (step + 1) * BATCH) % ROWS
        loss = functional.cross_entropy(model(x[rows]).flatten(0, -2), labels[rows].flatten())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.detach())
    ends = [x.flatten() for _, x in sorted(floats_of(model).items())]
    return {"losses": torch.stack(losses), "end": torch.cat(ends)}


def main():
    torch.manual_seed(0)
    text = torch.randint(WORDS, (ROWS, LENGTH + 1))
    jobs = {
        "cnn": (Cnn(), torch.randn(ROWS, 2, 6, 6), torch.randint(3, (ROWS,))),
        "transformer": (Transformer(), text[:, :-1].clone(), text[:, 1:].clone()),
    }
    tensors = {}
    for name, (model, x, labels) in jobs.items():
        tensors |= {f"{name}/data/x": x, f"{name}/data/labels": labels}
        tensors |= {f"{name}/start/{key}": value for key, value in floats_of(model).items()}
        for optimizer, settings in OPTIMIZERS.items():
            results = train(copy.deepcopy(model), x, labels, {"optimizer": optimizer, **settings})
            tensors |= {f"{name}/{optimizer}/{key}": value for key, value in results.items()}
    save_file(tensors, FIXTURE, {"torch": str(torch.__version__)})


if __name__ == "__main__":
    main()
