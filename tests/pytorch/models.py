"""Small models of the kinds that people have."""

import torch
import transformers
from torch import nn


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(8, 8, 3, padding=1, groups=2, bias=False)
        self.norm = nn.BatchNorm2d(8)
        self.relu = nn.ReLU(inplace=True)
        for statistic in self.norm.running_mean, self.norm.running_var:
            statistic.uniform_(0.5, 1.5)

    def forward(self, x):
        y = self.norm(self.conv(x))
        y += x
        return self.relu(y)


def cnn():
    return nn.Sequential(
        nn.Conv2d(3, 8, 5, stride=2, padding=2),
        nn.MaxPool2d(3, 2, 1),
        Residual(),
        Residual(),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Dropout(),
        nn.Linear(8, 10),
    )


def gpt2(**changes):
    sizes = dict(n_layer=2, n_embd=32, n_head=2, vocab_size=100, bos_token_id=0, eos_token_id=0)
    return transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes | changes))


def llama(**changes):
    sizes = dict(
        num_hidden_layers=2,
        hidden_size=32,
        intermediate_size=64,
        num_attention_heads=4,
        num_key_value_heads=2,
        vocab_size=100,
    )
    return transformers.LlamaForCausalLM(transformers.LlamaConfig(**sizes | changes))


def tokens(batch=2, length=8):
    return torch.randint(100, (batch, length))


class Function(nn.Module):
    """A module that only calls a function."""

    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *inputs):
        return self.function(*inputs)
