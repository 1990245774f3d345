"""`scull.load`: a trained model, which scores rows and shows its weights."""

from __future__ import annotations

import ctypes
import json
import os
from collections.abc import Iterable
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scull._errand import Errand
from scull._job import files_of
from scull._native import Handle, InvalidError, checked, encode, function, take_text
from scull._rows import Part, is_table, listed, parquet_parts

_ScoreCallback = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p, c_size_t)

_load = checked("scull_model_load", c_char_p, POINTER(c_void_p))
_free = function("scull_model_free", None, c_void_p)
_apply = checked("scull_model_apply", c_void_p, c_char_p)
_scores_per_row = function("scull_model_scores_per_row", c_size_t, c_void_p)
_score_arrow = checked(
    "scull_model_score_arrow", c_void_p, c_char_p, c_void_p, _ScoreCallback, c_void_p
)
_score_files = checked("scull_model_score_files", c_void_p, c_char_p, _ScoreCallback, c_void_p)
_describe = checked("scull_model_describe", c_void_p, POINTER(c_void_p))
_key = checked("scull_model_key", c_void_p, c_char_p, c_char_p, POINTER(c_uint64))
_parameter = checked("scull_model_parameter", c_void_p, c_char_p, c_size_t, c_void_p)
_table_keys = checked(
    "scull_model_table_keys", c_void_p, c_char_p, c_size_t, c_void_p, POINTER(c_size_t)
)
_table_rows = checked(
    "scull_model_table_rows", c_void_p, c_char_p, c_void_p, c_size_t, c_size_t, c_void_p
)


def load(path: str | os.PathLike[str]) -> Model:
    """Loads the `out` of `scull.train`, or a whole export, into memory."""
    return Model(path)


class Model:
    """A trained model. Any number of threads may use it at once."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        pointer = c_void_p()
        _load(encode(path), byref(pointer))
        self._handle = Handle(pointer, _free)

    def apply(self, path: str | os.PathLike[str]) -> None:
        """Applies a delta, or becomes another whole model. If it fails, nothing has changed."""
        _apply(self._handle, encode(path))

    def predict(self, data: Any) -> NDArray[np.float32]:
        """Scores a table, a file, a folder or a glob, or a list of them.

        The result has a score for each row, in order, or a row of them for several classes or
        labels. No label is needed, and a bad row is an error.
        """
        width = _scores_per_row(self._handle)
        scores = bytearray()
        errand = Errand()
        lost: list[MemoryError] = []

        def take(_: object, first: int, rows: int) -> bool:
            try:
                scores.extend(ctypes.string_at(first, rows * width * ctypes.sizeof(ctypes.c_float)))
            except MemoryError as error:  # ctypes would drop it, and these scores with it
                lost.append(error)
            return errand.stopping or bool(lost)

        def work() -> None:
            callback = _ScoreCallback(take)
            for name, item in listed("data", data):
                parts = [Part(name, item)] if is_table(item) else parquet_parts(files_of(item))
                for part in parts:
                    stream = part.open(self.columns)
                    _score_arrow(self._handle, encode(part.name), stream, callback, None)
                if not parts:
                    _score_files(self._handle, encode(item), callback, None)

        try:
            errand.run(work)
        finally:
            if lost:
                raise lost[0]
        return np.frombuffer(scores, np.float32).reshape((-1, width) if width > 1 else -1)

    @property
    def columns(self) -> list[str]:
        """The columns that it needs of a row."""
        return list(dict.fromkeys(self._description()["columns"]))

    @property
    def tables(self) -> list[str]:
        """The names of its tables."""
        return list(self._description()["tables"])

    def keys(self, column: str, ids: Iterable[object]) -> NDArray[np.uint64]:
        """The key of each id in that column. None and NaN are the empty cell."""
        if isinstance(ids, (str, bytes)):
            raise InvalidError(f"found the one id {ids!r}; expected a list of them")
        name, key = encode(column), c_uint64()

        def key_of(value: object) -> int:
            _key(self._handle, name, encode(_text_of(value)), byref(key))
            return key.value

        return np.fromiter(map(key_of, ids), np.uint64)

    def embeddings(
        self, column: str, ids: Iterable[object], table: str | None = None
    ) -> NDArray[np.float32]:
        """The embedding of each id in that column, or zeros for one that was never learnt.

        `table` is needed only where a program looks the column up in several.
        """
        keys = self.keys(column, ids)
        tables = self._description()["tables"]
        homes = [n for n, t in tables.items() if column.lower() in map(str.lower, t["columns"])]
        if table is None and len(homes) == 1:
            table = homes[0]
        if table is None or table not in homes:
            raise InvalidError(f"the ids of {column} are in {homes}; name one of them as table")
        dim = tables[table]["dim"]
        if dim == 0:
            raise InvalidError(f"the model has only first-order weights; see table({table!r})")
        return np.ascontiguousarray(self._rows(table, keys)[:, :dim])

    def table(self, name: str = "embedding") -> tuple[NDArray[np.uint64], NDArray[np.float32]]:
        """All keys of a table, and their rows: the embedding, then any first-order weights."""
        keys, count = np.empty(0, np.uint64), c_size_t()
        while True:  # twice, unless another thread updates the model
            _table_keys(self._handle, encode(name), len(keys), keys.ctypes.data, byref(count))
            if count.value == len(keys):
                return keys, self._rows(name, keys)
            keys = np.empty(count.value, np.uint64)

    def parameters(self) -> dict[str, NDArray[np.float32]]:
        """A copy of each dense parameter, by name."""
        shapes = self._description()["parameters"]
        arrays = {name: np.empty(shape, np.float32) for name, shape in shapes.items()}
        for name, array in arrays.items():
            _parameter(self._handle, encode(name), array.size, array.ctypes.data)
        return arrays

    def _rows(self, table: str, keys: NDArray[np.uint64]) -> NDArray[np.float32]:
        rows = np.empty((len(keys), self._description()["tables"][table]["width"]), np.float32)
        _table_rows(self._handle, encode(table), keys.ctypes.data, *rows.shape, rows.ctypes.data)
        return rows

    def _description(self) -> Any:
        text = c_void_p()
        _describe(self._handle, byref(text))
        return json.loads(take_text(text))


def _text_of(value: Any) -> str:
    """The cell that a value of a table counts as."""
    value = value.as_py() if hasattr(value, "as_py") else value
    if isinstance(value, (bool, np.bool_)):
        raise InvalidError(f"found the id {value}; give its text, or 1 or 0 for a bucket")
    if isinstance(value, (float, np.floating)):
        if abs(float(value)) >= (2**24 if isinstance(value, np.float32) else 2**53):
            raise InvalidError(f"the float {value} is too large to be an exact id; give integers")
        return "" if np.isnan(value) else f"{value:.0f}" if value % 1 == 0 else str(value)
    if isinstance(value, (str, int, np.integer)):
        return str(value)
    if value is None or type(value).__name__ == "NAType":  # which is pandas's
        return ""
    raise InvalidError(f"found the id {value!r}; expected a string or a number")
