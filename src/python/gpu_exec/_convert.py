"""From Python's values to C's. ctypes would cut a string at a NUL, and wrap a negative count."""

import ctypes
import difflib
import operator
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from . import _structs as c
from .errors import InvalidError

StrPath = str | os.PathLike[str]
Struct = TypeVar("Struct", bound=ctypes.Structure)


def sized(kind: type[Struct], *, owners: object = None, **fields: object) -> Struct:
    """An options struct. It keeps alive what its fields point to, and `owners`."""
    assert all(hasattr(kind, name) for name in fields), "ctypes takes any name without a word"
    return kind(size=ctypes.sizeof(kind), owners=owners, **fields)


def check_keywords(given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            nearest = difflib.get_close_matches(name, known, n=1)
            hint = f"; did you mean {nearest[0]!r}?" if nearest else ""
            raise TypeError(f"unexpected keyword argument {name!r}{hint}")


def string(text: str | None) -> bytes | None:
    if text is None:
        return None
    if not isinstance(text, str):
        raise TypeError(f"expected a str, not {text!r}")
    if "\0" in text:
        raise InvalidError(f"{text!r} holds a NUL character")
    return text.encode(errors="surrogateescape")


def path(name: StrPath) -> bytes:
    encoded = os.fsencode(name)
    if not encoded or b"\0" in encoded:
        raise InvalidError(f"{name!r} is not a path")
    return encoded


def optional_path(name: StrPath | None) -> bytes | None:
    return None if name is None else path(name)


def whole(name: str, number: int, least: int = 0, bits: int = 32) -> int:
    if not least <= operator.index(number) < 2**bits:
        raise InvalidError(f"{name} must be from {least} to {2**bits - 1}, not {number}")
    return operator.index(number)


def count(name: str, number: int | None) -> int:
    """A count of one or more, where the library takes 0 for its default."""
    return 0 if number is None else whole(name, number, least=1)


def choice(name: str, word: str | None, words: Sequence[str]) -> int:
    """An enumeration's value, whose default is its first."""
    if word is not None and word not in words:
        raise InvalidError(f"{name} must be one of {', '.join(words)}, not {word!r}")
    return words.index(word) if word else 0


def string_array(texts: str | Iterable[str] | None) -> "ctypes.Array[ctypes.c_char_p]":
    listed = [texts] if isinstance(texts, str) else list(texts or ())
    return (ctypes.c_char_p * len(listed))(*(string(str(text)) for text in listed))


def bindings(pairs: Iterable[tuple[str, bytes | None]]) -> "ctypes.Array[c.gx_binding]":
    made = [c.gx_binding(string(str(name)), value) for name, value in pairs]
    return (c.gx_binding * len(made))(*made)


def settings(values: Mapping[str, Any] | None) -> "ctypes.Array[c.gx_binding]":
    """Each value as a flag would give it. A list gives its key once for each item."""
    return bindings(
        (name, string(str(item).lower() if isinstance(item, bool) else str(item)))
        for name, value in (values or {}).items()
        for item in (value if isinstance(value, list | tuple) else [value])
    )
