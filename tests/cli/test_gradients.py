"""Gradients on two CPU devices."""

import re
import unittest

import gradient_cases
from gradient_checks import EveryCase
from support import ROOT
from training import TrainingTest


def names_in(path, pattern):
    return set(re.findall(pattern, (ROOT / path).read_text(), re.MULTILINE))


class GradientsOnCpus(EveryCase, TrainingTest):
    kind = "cpu"

    def test_what_no_gpu_runs(self):
        self.check_both_ways(gradient_cases.ON_CPU_ONLY)

    def test_every_op_has_a_case_or_a_reason_for_none(self):
        registry = names_in("src/ops/registry.c", r"^ +OP\((\w+)\)")
        excused = set().union(*gradient_cases.WITHOUT_GRADIENT.values())
        self.assertEqual(set(gradient_cases.ONE_FOR_EACH_OP), registry - excused)
        self.assertLess(excused, registry)
        with_rule = names_in("src/ops/gradients/table.c", r'^ +\{"(\w+)", gx_')
        self.assertIn("matmul", with_rule)
        self.assertFalse(with_rule & excused)


if __name__ == "__main__":
    unittest.main()
