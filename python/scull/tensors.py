"""Values that are more than an array: sequences of different lengths, and sparse rows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from scull._native import InvalidError


def as_array(value: ArrayLike) -> NDArray[Any]:
    """Like `numpy.asarray`, which would make floats of a list with both small and huge keys."""
    array = np.asarray(value)
    if isinstance(value, (list, tuple)) and array.dtype == np.float64 and (array >= 2**63).any():
        exact = np.asarray(value, dtype=object)
        if all(isinstance(item, (int, np.integer)) and item >= 0 for item in exact.flat):
            return exact.astype(np.uint64)
    return array


def convert(value: ArrayLike, dtype: np.dtype[Any], what: str) -> NDArray[Any]:
    """A contiguous array of that dtype. Floats may be rounded, but no integer may change."""
    array = as_array(value)
    if array.size and array.dtype != dtype:
        if array.dtype.kind not in ("biuf" if dtype.kind == "f" else "biu"):
            raise InvalidError(f"{what}: found {array.dtype}; expected {dtype}")
        if dtype.kind != "f":
            least, most = (
                (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
            )
            for end in (int(array.min()), int(array.max())):
                if not least <= end <= most:
                    raise InvalidError(f"{what}: found {end}, which does not fit {dtype}")
    return np.require(array, dtype, ["C", "A", "E"])


def _offsets_of(lengths: ArrayLike) -> NDArray[np.int64]:
    return np.cumsum(np.append(0, convert(lengths, np.dtype(np.int64), "lengths")))


class Sequences:
    """A batch of sequences, with their rows one after another and no padding.

    Sequence `i` is `values[offsets[i]:offsets[i + 1]]`. With two arrays of offsets, the first
    groups the sequences of the second in the same way, as paragraphs do sentences.
    """

    def __init__(self, values: ArrayLike, *offsets: ArrayLike) -> None:
        self.values = as_array(values)
        self.offsets = tuple(convert(level, np.dtype(np.int64), "offsets") for level in offsets)
        if self.values.ndim == 0 or not 1 <= len(offsets) <= 2:
            raise InvalidError("sequences need an array of rows, and one or two of offsets")
        end = len(self.values)
        for level in reversed(self.offsets):
            ordered = level.ndim == 1 and level.size > 0 and not (np.diff(level) < 0).any()
            if not ordered or level[0] != 0 or level[-1] != end:
                raise InvalidError(f"found the offsets {level}; they must rise from 0 to {end}")
            end = len(level) - 1

    @classmethod
    def from_lengths(cls, values: ArrayLike, *lengths: ArrayLike) -> Sequences:
        """Cuts the rows into sequences of these lengths."""
        return cls(values, *map(_offsets_of, lengths))

    @classmethod
    def from_list(cls, sequences: Iterable[Any], levels: int = 1) -> Sequences:
        """Joins a list of sequences or, with `levels=2`, a list of lists of them."""
        parts, lengths = list(sequences), []
        for _ in range(levels - 1):
            lengths.append([len(group) for group in parts])
            parts = [part for group in parts for part in group]
        lengths.append([len(part) for part in parts])
        if all(isinstance(part, (list, tuple)) for part in parts):
            return cls.from_lengths([row for part in parts for row in part], *lengths)
        # An empty list would bring in its own shape and dtype.
        arrays = [as_array(part) for part in parts if len(part) or isinstance(part, np.ndarray)]
        if len({array.dtype for array in arrays if array.size}) > 1:
            return cls.from_lengths([row for array in arrays for row in array.tolist()], *lengths)
        filled = [array for array in arrays if len(array)] or arrays[:1] or [np.zeros(0)]
        return cls.from_lengths(np.concatenate(filled), *lengths)

    @property
    def lengths(self) -> NDArray[np.int64]:
        """Of the outermost sequences."""
        return np.diff(self.offsets[0])

    def to_list(self) -> list[Any]:
        """The inverse of `from_list`. Its arrays are views of `values`."""
        parts: Any = self.values
        for level in reversed(self.offsets):
            parts = [parts[level[i] : level[i + 1]] for i in range(len(level) - 1)]
        return list(parts)

    def __len__(self) -> int:
        return len(self.offsets[0]) - 1

    def __iter__(self) -> Iterator[Any]:
        return iter(self.to_list())

    def __repr__(self) -> str:
        return f"Sequences({', '.join(map(repr, (self.values, *self.offsets)))})"


class SparseRows:
    """Some rows of a matrix or table: `values[i]` is row `rows[i]`, and no row comes twice."""

    def __init__(self, rows: ArrayLike, values: ArrayLike) -> None:
        self.rows = convert(rows, np.dtype(np.uint64), "rows")
        self.values = as_array(values)
        if self.rows.ndim != 1 or self.rows.shape != self.values.shape[:1]:
            raise InvalidError(
                f"found rows of shape {self.rows.shape} and values of shape {self.values.shape}; "
                "expected one number for each row of values"
            )

    def to_dense(self, height: int) -> NDArray[Any]:
        """The matrix of that many rows, with zeros in the others."""
        dense = np.zeros((height, *self.values.shape[1:]), self.values.dtype)
        dense[self.rows] = self.values
        return dense

    def __repr__(self) -> str:
        return f"SparseRows({self.rows!r}, {self.values!r})"
