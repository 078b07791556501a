"""Each public header compiles alone. Usage: test_headers.py c|c++ COMPILER..."""

import subprocess
import sys
import unittest

from public_api import HEADERS, ROOT, functions_of

LANGUAGE, *COMPILER = sys.argv[1:]
FLAGS = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-fsyntax-only", f"-I{ROOT / 'include'}"]


def unit_for(header):
    # Twice, to try its guard; and C forbids a unit that declares nothing.
    lines = [f"#include <gpu-exec/{header.name}>"] * 2 + ["extern int unit;"]
    if LANGUAGE == "c++":
        # This conflicts with a declaration that lacks C linkage.
        lines += [f'extern "C" decltype({name}) {name};' for name in functions_of(header)]
    return "\n".join(lines) + "\n"


class Headers(unittest.TestCase):
    def test_each_compiles_alone(self):
        self.assertTrue(HEADERS)
        command = [*COMPILER, f"-std={LANGUAGE}11", *FLAGS, "-x", LANGUAGE, "-"]
        for header in HEADERS:
            with self.subTest(header.name):
                result = subprocess.run(
                    command, input=unit_for(header), capture_output=True, text=True, check=False
                )
                self.assertEqual(result.returncode, 0, result.stderr)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
