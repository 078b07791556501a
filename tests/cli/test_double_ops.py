"""Every op on two devices of the CUDA double."""

import unittest

from op_checks import OpChecks
from support import CommandTest, double


class OpsOnDouble(OpChecks, CommandTest):
    flags = ("--backend", "cuda")
    env = double()
    devices = frozenset({"gpu0", "gpu1"})


if __name__ == "__main__":
    unittest.main()
