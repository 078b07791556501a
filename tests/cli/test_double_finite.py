"""--check-finite on the CUDA double's GPUs."""

import unittest

import finite_checks
from support import double


class OnGpus(finite_checks.FiniteChecks):
    first, second = "gpu0", "gpu1"

    def env(self):
        return double()


if __name__ == "__main__":
    unittest.main()
