"""Seeded inputs, and just enough of the .npy format to do without NumPy."""

import ast
import math
import random
import struct
from array import array
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

MAGIC = b"\x93NUMPY\x01\x00"
HEADER_LENGTH = struct.Struct("<H")
ALIGNMENT = 64
F32, I64 = "<f4", "<i8"
# The numbers repeat after this many. It is prime, so no two rows are alike.
PERIOD = 65521


class Contents(NamedTuple):
    descr: str
    shape: Sequence[int]
    data: bytes


def seeded(name: str, shape: Sequence[int], integers_below: int | None) -> Contents:
    """Floats of variance 1, unless there is a limit for integers."""
    rng = random.Random(name)
    count = math.prod(shape)
    if integers_below:
        integers = array("q", (rng.randrange(integers_below) for _ in range(count)))
        return Contents(I64, shape, integers.tobytes())
    period = array("f", (rng.gauss(0, 1) for _ in range(PERIOD)))
    return Contents(F32, shape, (period * (count // PERIOD + 1))[:count].tobytes())


def write(path: Path, contents: Contents) -> None:
    keys = {"descr": contents.descr, "fortran_order": False, "shape": tuple(contents.shape)}
    header = repr(keys).encode()
    header += b" " * (-(len(MAGIC) + HEADER_LENGTH.size + len(header) + 1) % ALIGNMENT) + b"\n"
    path.write_bytes(MAGIC + HEADER_LENGTH.pack(len(header)) + header + contents.data)


def read(path: Path) -> Contents:
    """Only for what `write` or gpu-exec wrote."""
    with path.open("rb") as file:
        if file.read(len(MAGIC)) != MAGIC:
            raise ValueError(f"{path} is not a .npy file of version 1")
        (length,) = HEADER_LENGTH.unpack(file.read(HEADER_LENGTH.size))
        keys = ast.literal_eval(file.read(length).decode())
        return Contents(keys["descr"], keys["shape"], file.read())
