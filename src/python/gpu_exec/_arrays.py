"""Between numpy's arrays and the library's. numpy is imported only once there is an array."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

from . import _convert as convert
from . import _structs as c

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

# By the name of an input or a weight: an array, or the path of a .npy file.
Inputs: TypeAlias = Mapping[str, "ArrayLike | convert.StrPath"]


def _dense(value: object) -> NDArray[Any]:
    """The array itself, if the library can read it as it lies."""
    import numpy as np

    array = np.asarray(value)
    dense: NDArray[Any] = np.asarray(array, dtype=array.dtype.newbyteorder("="), order="C")
    return dense


def _describe(name: str, array: NDArray[Any]) -> c.gx_named_array:
    return c.gx_named_array(
        name=convert.string(name),
        dtype=convert.string(array.dtype.name),
        rank=array.ndim,
        shape=(ctypes.c_int64 * array.ndim)(*array.shape),
        data=array.ctypes.data,
    )


def by_name(inputs: Inputs | None) -> Inputs:
    if inputs is not None and not isinstance(inputs, Mapping):
        raise TypeError(
            f"inputs go by name, as in {{'x': array}}; this is a {type(inputs).__name__}"
        )
    return dict(inputs or {})


def input_fields(inputs: Inputs | None) -> dict[str, object]:
    """The arguments of `sized` that give those inputs."""
    files, arrays = [], {}
    for name, value in by_name(inputs).items():
        if isinstance(value, str | os.PathLike):
            files.append((name, convert.path(value)))
        else:
            arrays[name] = _dense(value)
    described = [_describe(name, array) for name, array in arrays.items()]
    return {
        "inputs": convert.bindings(files),
        "input_count": len(files),
        "arrays": (c.gx_named_array * len(arrays))(*described),
        "array_count": len(arrays),
        "owners": arrays,  # of the data, to which the struct has only addresses
    }


def to_numpy(array: c.gx_named_array) -> NDArray[Any]:
    """A copy. numpy has no bfloat16, so that is widened to float32, which loses nothing."""
    import numpy as np

    is_bfloat16 = array.dtype == b"bfloat16"
    copy: NDArray[Any] = np.empty(
        array.shape[: array.rank], "uint16" if is_bfloat16 else array.dtype.decode()
    )
    if copy.nbytes:
        ctypes.memmove(copy.ctypes.data, array.data, copy.nbytes)
    if is_bfloat16:
        copy = copy.astype(np.uint32)
        copy <<= np.uint32(16)
        copy = copy.view(np.float32)
    return copy
