"""Ten steps of training against what PyTorch made of them, which write_torch_fixture.py keeps."""

import numpy as np
from tensor_files import decode
from torch_models import FIXTURE, MODELS, OPTIMIZERS, STEPS
from training import weights_of

MOST_ERROR = 1e-4


def fixture(prefix):
    arrays = decode(FIXTURE.read_bytes())
    return {name.removeprefix(prefix): x for name, x in arrays.items() if name.startswith(prefix)}


class TorchChecks:
    """For a TrainingTest."""

    def check_against_torch(self, model, optimizer, *flags):
        start, wanted = fixture(f"{model}/start/"), fixture(f"{model}/{optimizer}/")
        words = [self.write("model.yaml", MODELS[model]), "--weights", self.put(start), *flags]
        words += ["--loss", "cross-entropy", "--optimizer", optimizer]
        words += self.inputs(fixture(f"{model}/data/"))
        for key, value in OPTIMIZERS[optimizer].items():
            words += ["--train", f"{key}={value}"]
        with self.subTest(model=model, optimizer=optimizer, flags=flags):
            result, state = self.train(*words, steps=STEPS)
            devices = 2 if flags == self.scattered() else 1
            self.assertEqual(len(set(result["placement"].values())), devices)
            weights = weights_of(state)
            self.assertEqual(weights.keys(), start.keys())
            end = np.concatenate([weights[name].ravel() for name in sorted(weights)])
            np.testing.assert_allclose(result["losses"], wanted["losses"], rtol=0, atol=MOST_ERROR)
            np.testing.assert_allclose(end, wanted["end"], rtol=0, atol=MOST_ERROR)

    def test_a_cnn_trains_as_in_pytorch(self):
        self.check_against_torch("cnn", "momentum", *self.alone())
        self.check_against_torch("cnn", "adamw", *self.scattered())

    def test_a_transformer_trains_as_in_pytorch(self):
        self.check_against_torch("transformer", "sgd", *self.scattered())
        self.check_against_torch("transformer", "adam", *self.alone())
