"""The package's picture of the C API matches the public headers."""

import ctypes
import os
import re
import shlex
import subprocess
import unittest

from examples import ROOT
from gpu_exec import _library, _structs

HEADERS = sorted((ROOT / "include/gpu-exec").glob("*.h"))
CODE = re.sub(r"/\*.*?\*/", "", "".join(path.read_text("utf-8") for path in HEADERS), flags=re.S)
BODIES = {name: body for body, name in re.findall(r"typedef \w+ \{([^}]*)\} (\w+);", CODE)}

STRUCTS = {
    name: kind
    for name, kind in vars(_structs).items()
    if name.startswith("gx_") and issubclass(kind, ctypes.Structure)
}
CALLBACKS = {name: kind for name, kind in vars(_structs).items() if name.endswith("_fn")}
ENUMERATIONS = {
    "gx_status": ("GX_", _structs.STATUSES),
    "gx_format": ("GX_FORMAT_", _structs.FORMATS),
    "gx_objective": ("GX_OBJECTIVE_", _structs.OBJECTIVES),
    "gx_effort_choice": ("GX_EFFORT_", _structs.EFFORTS),
    "gx_search_order": ("GX_SEARCH_", _structs.SEARCH_ORDERS),
    "gx_step_type": ("GX_STEP_TYPE_", _structs.STEP_TYPES),
    "gx_backend_choice": ("GX_BACKEND_", _structs.BACKENDS),
    "gx_probe_choice": ("GX_PROBE_", _structs.PROBES),
}
SCALARS = {
    "void": None,
    "int": ctypes.c_int,
    "unsigned": ctypes.c_uint,
    "size_t": ctypes.c_size_t,
    "int64_t": ctypes.c_int64,
    "uint64_t": ctypes.c_uint64,
    "double": ctypes.c_double,
    **dict.fromkeys(ENUMERATIONS, ctypes.c_int),
}


def declared(declaration):
    """The name and the ctypes type in a declaration such as `const char *const *names`."""
    base, *_, name = re.findall(r"\w+", re.sub(r"\b(const|volatile)\b", "", declaration))
    stars = declaration.count("*")
    if stars and (base not in {**SCALARS, **STRUCTS} or base == "void"):
        kind = {"char": ctypes.c_char_p, **CALLBACKS}.get(base, ctypes.c_void_p)
        stars -= 1
    else:
        kind = {**SCALARS, **STRUCTS}[base]
    for _ in range(stars):
        kind = ctypes.POINTER(kind)
    return name, kind


def prototype(name):
    """The result and then the parameters of a function, or of a callback's type."""
    ((result, parameters),) = re.findall(rf"(?:GX_API|typedef) ([^;(]*\b{name})\(([^)]*)\)", CODE)
    parts = [result] + ([] if parameters == "void" else parameters.split(","))
    return tuple(declared(part)[1] for part in parts)


class Bindings(unittest.TestCase):
    maxDiff = None

    def test_structs_have_the_headers_fields(self):
        for name, kind in STRUCTS.items():
            with self.subTest(name):
                fields = [declared(field) for field in BODIES[name].split(";")[:-1]]
                self.assertEqual(list(kind._fields_), fields)

    def test_functions_have_the_headers_types(self):
        for name, types in _library.PROTOTYPES.items():
            self.assertEqual(types, prototype(name), name)
        for name, kind in CALLBACKS.items():
            self.assertEqual((kind._restype_, *kind._argtypes_), prototype(name), name)

    def test_every_function_that_is_called_is_declared(self):
        sources = (ROOT / "src/python").rglob("*.py")
        called = re.findall(r"\blib\.(gx_\w+)", "".join(p.read_text("utf-8") for p in sources))
        self.assertLessEqual(set(called), set(_library.PROTOTYPES))

    def test_the_compiler_agrees_on_offsets_sizes_and_constants(self):
        claims = [f"GX_NO_INDEX == {_structs.NO_INDEX}u"]
        for name, kind in STRUCTS.items():
            claims.append(f"sizeof({name}) == {ctypes.sizeof(kind)}")
            for field, _ in kind._fields_:
                claims.append(f"offsetof({name}, {field}) == {getattr(kind, field).offset}")
        for name, (prefix, words) in ENUMERATIONS.items():
            self.assertEqual(len(words), len(BODIES[name].split(",")), name)
            claims.append(f"sizeof({name}) == sizeof(int)")
            claims += [f"{prefix}{word.upper()} == {value}" for value, word in enumerate(words)]
        lines = [f'#include "{path}"' for path in HEADERS]
        lines += [f'_Static_assert({claim}, "{claim}");' for claim in claims]
        compiler = [*shlex.split(os.environ["GX_CC"]), "-fsyntax-only", "-x", "c", "-"]
        subprocess.run(compiler, input="\n".join(lines), text=True, check=True)


if __name__ == "__main__":
    unittest.main()
