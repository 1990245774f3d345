"""The structures of scull.h, and the way of Python's values into and out of them."""

from __future__ import annotations

import ctypes
import numbers
import operator
from collections.abc import Iterable, Sequence
from ctypes import c_char_p, c_double, c_int, c_int64, c_size_t, c_uint32, c_uint64, c_void_p
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from scull._native import InvalidError, encode
from scull.tensors import Sequences, SparseRows, convert

# In the order of the header's enums.
DTYPES = ("float32", "float64", "int32", "int64", "uint64", "bool", "float16", "bfloat16")
KINDS = ("dense", "sparse_rows", "table")
ROLES = ("temporary", "feed", "parameter", "statistic", "state")
BOOL, INT, NUMBER, TEXT, INTS, INPUT, OUTPUT = range(7)

ANY = -1
_MOST_DIMENSIONS = 6
_NUMPY_DTYPES = [np.dtype("uint16" if name == "bfloat16" else name) for name in DTYPES]


class Tensor(ctypes.Structure):
    _fields_ = [
        ("dtype", c_int),
        ("rank", c_size_t),
        ("shape", c_int64 * 8),
        ("data", c_void_p),
        ("kind", c_int),
        ("rows", c_void_p),
        ("levels", c_size_t),
        ("counts", c_int64 * 4),
        ("offsets", c_void_p * 4),
        ("reserved", c_uint64 * 4),
    ]


class VarInfo(ctypes.Structure):
    _fields_ = [
        ("name", c_char_p),
        ("role", c_int),
        ("gradient", c_uint32),
        ("type", Tensor),
        ("reserved", c_uint64 * 4),
    ]


class Binding(ctypes.Structure):
    _fields_ = [("var", c_uint32), ("value", Tensor)]


class Arg(ctypes.Structure):
    _fields_ = [
        ("name", c_char_p),
        ("type", c_int),
        ("integer", c_int64),
        ("number", c_double),
        ("pointer", c_void_p),
    ]


def integer(value: Any, what: str) -> int:
    """Refuses what ctypes would silently cut to 64 bits."""
    if not isinstance(value, numbers.Integral) or not -(2**63) <= int(value) < 2**63:
        raise InvalidError(f"{what}: found {value!r}; expected an integer of 64 bits")
    return operator.index(value)


def setting(name: str, value: Any) -> Arg:
    """A named argument, whose type follows the value's. It keeps what it points at alive."""
    if isinstance(value, (bool, np.bool_)):
        return Arg(encode(name), BOOL, int(value))
    if isinstance(value, numbers.Integral):
        return Arg(encode(name), INT, integer(value, name))
    if isinstance(value, numbers.Real):
        return Arg(encode(name), NUMBER, 0, float(value))
    if isinstance(value, str):
        return pointing(name, TEXT, ctypes.create_string_buffer(encode(value)))
    if isinstance(value, Iterable):
        items = [integer(item, name) for item in value]
        return pointing(name, INTS, (c_int64 * len(items))(*items), len(items))
    raise InvalidError(f"{name}: found {value!r}; expected a number, text or a list of integers")


def pointing(name: str, kind: int, target: Any, count: int = 0) -> Arg:
    arg = Arg(encode(name), kind, count, 0, ctypes.addressof(target))
    arg.target = target
    return arg


def input_arg(name: str, var: int) -> Arg:
    return Arg(encode(name), INPUT, var)


def arg_list(args: Sequence[Arg]) -> Any:
    """The array that C takes, with its terminator."""
    array: Any = (Arg * (len(args) + 1))(*args)
    array.originals = args
    return array


def dtype_name(dtype: DTypeLike) -> str:
    name = dtype if isinstance(dtype, str) else np.dtype(dtype).name
    if name not in DTYPES:
        raise InvalidError(f"found the dtype {name}; expected one of: {', '.join(DTYPES)}")
    return name


def type_of(shape: Sequence[int | None], dtype: int, kind: str, levels: int, what: str) -> Tensor:
    if len(shape) > _MOST_DIMENSIONS or levels not in (0, 1, 2):
        raise InvalidError(
            f"{what}: found {len(shape)} dimensions and {levels} levels of sequences; "
            f"expected at most {_MOST_DIMENSIONS} and 2"
        )
    tensor = Tensor(dtype, len(shape), kind=KINDS.index(kind), levels=levels)
    tensor.shape[: len(shape)] = [ANY if size is None else integer(size, what) for size in shape]
    return tensor


def _narrow(value: Any, what: str) -> NDArray[np.uint16]:
    """Rounds to the nearest bfloat16, ties to even."""
    floats = convert(value, np.dtype(np.float32), what)
    bits = floats.view(np.uint32).astype(np.int64)
    rounded = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
    return np.asarray(np.where(np.isnan(floats), 0x7FC0, rounded), np.uint16)


def view(value: Any, like: Tensor, what: str, kept: list[Any]) -> Tensor:
    """Shows C a value as the dtype of `like`. The arrays that it points at are added to `kept`."""
    if like.levels and isinstance(value, (list, tuple)):
        value = Sequences.from_list(value, like.levels)
    elements = value.values if isinstance(value, (Sequences, SparseRows)) else value
    if DTYPES[like.dtype] == "bfloat16":
        array = _narrow(elements, what)
    else:
        array = convert(elements, _NUMPY_DTYPES[like.dtype], what)
    shape = array.shape
    if shape == (0,) and like.rank > 1:  # an empty list cannot tell how wide its rows are
        shape += tuple(max(size, 0) for size in like.shape[1 : like.rank])
    offsets = value.offsets if isinstance(value, Sequences) else ()
    kind = "sparse_rows" if isinstance(value, SparseRows) else "dense"
    tensor = type_of(shape, like.dtype, kind, len(offsets), what)
    tensor.data = array.ctypes.data
    kept.append(array)
    # These are checked again, as their attributes may have been replaced.
    if isinstance(value, SparseRows):
        kept.append(SparseRows(value.rows, array).rows)
        tensor.rows = kept[-1].ctypes.data
    for level, starts in enumerate(offsets):
        kept.append(convert(starts, np.dtype(np.int64), what))
        tensor.counts[level] = kept[-1].size - 1
        tensor.offsets[level] = kept[-1].ctypes.data
    return tensor


def _copy(address: int, shape: Sequence[int], dtype: DTypeLike) -> NDArray[Any]:
    array = np.empty(shape, dtype)
    ctypes.memmove(array.ctypes.data, address, array.nbytes)
    return array


def value_of(tensor: Tensor) -> Any:
    """A copy of what the library shows. NumPy has no bfloat16, so that comes as float32."""
    array = _copy(tensor.data, tensor.shape[: tensor.rank], _NUMPY_DTYPES[tensor.dtype])
    if DTYPES[tensor.dtype] == "bfloat16":
        array = np.asarray(array.astype(np.uint32) << np.uint32(16)).view(np.float32)
    if KINDS[tensor.kind] == "sparse_rows":
        return SparseRows(_copy(tensor.rows, array.shape[:1], np.uint64), array)
    levels = range(tensor.levels)
    offsets = [_copy(tensor.offsets[i], [tensor.counts[i] + 1], np.int64) for i in levels]
    return Sequences(array, *offsets) if offsets else array
