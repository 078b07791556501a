"""Runs graphs that train, on CPU devices or on the CUDA double."""

import numpy as np
from support import CommandTest, double
from tensor_files import decode, encode

CHECKPOINT = "saved.safetensors"


class TrainingTest(CommandTest):
    """A subclass sets `kind`, which is "cpu" or "gpu", and has that many devices as it asks for."""

    kind = ""

    def device(self, index):
        return f"{self.kind}{index}"

    def on(self, devices, **settings):
        """The flags and the environment for that many devices. `settings` are the double's."""
        if self.kind == "cpu":
            return ("--cpu-devices", devices), None
        names = ",".join(map(self.device, range(devices)))
        return ("--backend", "cuda", "--devices", names), double(devices=devices, **settings)

    def alone(self):
        return "--policy", "first", "--micro-batches", 1

    def scattered(self):
        """Sends every value that it can to another device."""
        return "--policy", "round-robin"

    def put(self, arrays, name="start.safetensors"):
        (self.folder / name).write_bytes(encode(arrays))
        return name

    def saved(self, name=CHECKPOINT):
        return decode((self.folder / name).read_bytes())

    def train(self, *words, steps, devices=2, save=CHECKPOINT, **settings):
        """Gives the run's JSON, and the checkpoint after it."""
        flags, env = self.on(devices, **settings)
        warmup = () if "--warmup" in words else ("--warmup", 1)
        words = (*words, *flags, *warmup, "--steps", steps, "--save", save, "--effort", "quick")
        return self.json("run", *words, env=env), self.saved(save)

    def assert_trained_alike(self, actual, expected, tolerance=2e-6):
        """Both are what `train` gives. A tolerance of 0 asks for the same bits."""
        close = {"rtol": tolerance, "atol": tolerance}
        np.testing.assert_allclose(actual[0]["losses"], expected[0]["losses"], **close)
        self.assertEqual(actual[1].keys(), expected[1].keys())
        for name, array in expected[1].items():
            np.testing.assert_allclose(
                actual[1][name], array, **close, equal_nan=False, err_msg=name
            )

    def refusal(self, *words, status=2, devices=2):
        flags, env = self.on(devices)
        return self.error("run", *words, *flags, status=status, env=env)


def weights_of(checkpoint):
    return {name: array for name, array in checkpoint.items() if not name.startswith("train/")}
