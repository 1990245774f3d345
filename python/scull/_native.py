"""Finds libscull, declares its functions, and turns its errors into exceptions.

A module declares the functions that it uses, as in

    _load = checked("scull_model_load", c_char_p, POINTER(c_void_p))

ctypes releases the GIL during each call.
"""

from __future__ import annotations

import ctypes
import os
import weakref
from collections.abc import Callable
from ctypes import c_char_p, c_int, c_void_p
from pathlib import Path
from typing import Any, NoReturn

_SYSTEM_PACKAGES = (
    "libgrpc29 libjansson4 libmicrohttpd12 libopenblas0-pthread libprotobuf-c1 libssl3 libuv1 "
    "libxxhash0 libyaml-0-2 libzstd1 zlib1g"
)


class Error(Exception):
    """The machine or the network has let Scull down. A retry may succeed."""

    __module__ = "scull"


class InvalidError(Error, ValueError):
    """An argument, a program, a job or its data is wrong. A retry cannot help."""

    __module__ = "scull"


def _open_library() -> ctypes.CDLL:
    path = os.environ.get("SCULL_LIBRARY") or Path(__file__).parent / "lib" / "libscull.so"
    try:
        return ctypes.CDLL(os.path.abspath(path))
    except OSError as error:
        advice = (
            f"it needs libraries of the system, which on Debian 12 are {_SYSTEM_PACKAGES}"
            if os.path.exists(path)
            else "install the package with pip, or set SCULL_LIBRARY to the libscull.so of a build"
        )
        raise ImportError(f"cannot load Scull's library: {error}; {advice}") from None


library = _open_library()


def function(name: str, result: Any, *arguments: Any) -> Callable[..., Any]:
    """A function of the library that cannot fail, by the ctypes of its result and arguments."""
    return ctypes.CFUNCTYPE(result, *arguments)((name, library))


_INVALID = 2
_error_code = function("scull_error_code", c_int, c_void_p)
_error_message = function("scull_error_message", c_char_p, c_void_p)
_error_free = function("scull_error_free", None, c_void_p)
_text_free = function("scull_text_free", None, c_void_p)

version: str = function("scull_version", c_char_p)().decode()


def check(error: int | None) -> None:
    """Raises and frees a `scull_error *`, unless it is NULL."""
    if error:
        kind = InvalidError if _error_code(error) == _INVALID else Error
        message = _error_message(error).decode(errors="replace")
        _error_free(error)
        raise kind(message)


def checked(name: str, *arguments: Any) -> Callable[..., None]:
    """A function of the library that returns an error, which calling it then raises."""
    bare = function(name, c_void_p, *arguments)
    return lambda *values: check(bare(*values))


def encode(text: str | os.PathLike[str]) -> bytes:
    """A name or a path as C takes it."""
    encoded = text.encode(errors="surrogateescape") if isinstance(text, str) else os.fsencode(text)
    if b"\0" in encoded:
        raise InvalidError(f"{text!r} has a zero byte")
    return encoded


def take_text(text: c_void_p) -> str:
    """Decodes and frees text that the library has stored in a `char **`."""
    try:
        return ctypes.string_at(text).decode(errors="replace")
    finally:
        _text_free(text)


class Handle:
    """Owns an object of the library, and stands for it in calls.

    `free` runs once nothing refers to the handle, so never during a call that was given it.
    """

    def __init__(self, pointer: c_void_p, free: Callable[..., Any]) -> None:
        self._as_parameter_ = pointer
        # At exit a daemon thread may still be in a call, and the memory goes anyway.
        weakref.finalize(self, free, pointer).atexit = False  # type: ignore[misc]

    def __reduce__(self) -> NoReturn:
        raise TypeError("this object of Scull's cannot be pickled or copied; save it instead")
