"""Each folder includes only from lower levels, and the check of that notices when one does not."""

import tempfile
import unittest
from pathlib import Path

import levels
from public_api import HEADERS, ROOT

HEADERS_OF_A_SMALL_TREE = [
    "include/gpu-exec/error.h",
    "include/gpu-exec/placer.h",
    "include/gpu-exec/runtime.h",
    "include/gpu-exec/unlisted.h",
    "src/base/arena.h",
    "src/machine/machine.h",
    "src/plan/plan.h",
    "src/cli/cli.h",
    "placer/cost.h",
    "runtime/session.h",
    "tests/support/test.h",
]

ALLOWED = [
    ("src/ops/a.c", '#include "base/arena.h"'),
    ("src/base/a.c", "#include <gpu-exec/error.h>"),
    ("src/base/a.c", "#include <stdio.h>"),
    ("runtime/cpu/a.c", '#include "runtime/session.h"'),
    ("src/driver/a.c", '#include "placer/cost.h"'),
    ("src/cli/a.c", '#include "cli/cli.h"'),
    ("src/cli/a.c", "#include <gpu-exec/runtime.h>"),
    ("src/plan/results.h", "#include <gpu-exec/runtime.h>"),
]

FORBIDDEN = [
    ("src/base/a.c", '#include "plan/plan.h"', "is not below"),
    ("src/base/a.h", '#include "../plan/plan.h"', "is not below"),
    ("src/base/a.c", "  #  include <src/plan/plan.h>", "is not below"),
    ("src/ir/a.c", '#include "machine/machine.h"', "is not below"),
    ("placer/policies/a.c", '#include "runtime/session.h"', "is not below"),
    ("placer/a.c", "#include <gpu-exec/runtime.h>", "is not below"),
    ("runtime/cuda/kernels/a.cu", '#include "placer/cost.h"', "is not below"),
    ("src/plan/a.h", "#include <gpu-exec/placer.h>", "is not below"),
    ("src/plan/results.h", '#include "runtime/session.h"', "is not below"),
    ("src/cli/a.c", '#include "base/arena.h"', "only the public headers"),
    ("include/gpu-exec/a.h", '#include "base/arena.h"', "only the public headers"),
    ("runtime/a.c", '#include "tests/support/test.h"', "has no level"),
    ("runtime/a.c", "#include <gpu-exec/unlisted.h>", "has no level"),
    ("src/unlisted/a.c", "", "has no level"),
]


def violations_with(source, line):
    """What the check says of a small tree in which `source` holds `line`."""
    with tempfile.TemporaryDirectory() as folder:
        for name, text in {**dict.fromkeys(HEADERS_OF_A_SMALL_TREE, ""), source: line}.items():
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text + "\n", encoding="utf-8")
        return list(levels.violations(Path(folder)))


class Levels(unittest.TestCase):
    def test_the_project_keeps_to_its_levels(self):
        found = list(levels.violations(ROOT))
        if found:
            self.fail("\n" + "\n".join(found))

    def test_the_tables_describe_the_project(self):
        folders = {levels.folder_of(str(path.relative_to(ROOT))) for path in levels.sources(ROOT)}
        self.assertEqual(folders, {levels.PUBLIC, *levels.LEVELS})
        self.assertEqual({header.name for header in HEADERS}, set(levels.PUBLIC_HEADER_FOLDERS))

    def test_allowed_includes_pass(self):
        for source, line in ALLOWED:
            with self.subTest(source=source, line=line):
                self.assertEqual(violations_with(source, line), [])

    def test_planted_violations_are_found(self):
        for source, line, reason in FORBIDDEN:
            with self.subTest(source=source, line=line):
                found = violations_with(source, line)
                self.assertEqual(len(found), 1)
                self.assertRegex(found[0], f"^{source}:.*{reason}")


if __name__ == "__main__":
    unittest.main()
