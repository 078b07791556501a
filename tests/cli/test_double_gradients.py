"""Gradients on two devices of the CUDA double.

Compiling the kernels of every case takes most of a minute, so that needs GX_TEST_THOROUGH=1.
"""

import unittest

from gradient_cases import ONE_FOR_EACH_OP
from gradient_checks import EveryCase, GradientChecks
from support import THOROUGH
from training import TrainingTest


class GradientsOnDouble(EveryCase if THOROUGH else GradientChecks, TrainingTest):
    kind = "gpu"

    def test_each_op(self):
        self.check_pieces(list(ONE_FOR_EACH_OP.values()), "--no-fuse")

    def test_the_libraries_in_half_precision(self):
        self.check_pieces([ONE_FOR_EACH_OP[op] for op in ("conv", "linear")], dtype="bf16")


if __name__ == "__main__":
    unittest.main()
