"""Training ONNX models on two devices of the CUDA double."""

import unittest

from onnx_models import MODELS, residual_cnn
from onnx_training_checks import OnnxTrainingChecks
from support import THOROUGH
from training import TrainingTest


class OnnxTrainingOnDouble(OnnxTrainingChecks, TrainingTest):
    kind = "gpu"
    models = MODELS if THOROUGH else (residual_cnn,)


if __name__ == "__main__":
    unittest.main()
