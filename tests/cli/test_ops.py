"""Every op on two CPU devices."""

import unittest

from op_checks import OpChecks
from support import TWO_CPUS, CommandTest


class OpsOnCpus(OpChecks, CommandTest):
    flags = TWO_CPUS
    env = None
    devices = frozenset({"cpu0", "cpu1"})


if __name__ == "__main__":
    unittest.main()
