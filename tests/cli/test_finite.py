"""--check-finite on CPU devices."""

import unittest

import finite_checks
from support import TWO_CPUS


class OnCpus(finite_checks.FiniteChecks):
    first, second = "cpu0", "cpu1"
    flags = TWO_CPUS


if __name__ == "__main__":
    unittest.main()
