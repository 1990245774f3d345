"""Tables and Parquet files as Arrow streams, which is how the library takes them."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from scull._native import InvalidError

_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Stream:
    """Stands for a `struct ArrowArrayStream *` in one call."""

    def __init__(self, table: Any) -> None:
        self._capsule = table.__arrow_c_stream__()
        pointer = _capsule_pointer(self._capsule, b"arrow_array_stream")
        self._as_parameter_ = ctypes.c_void_p(pointer)


@dataclass(eq=False)
class Part:
    """Rows that count as one file: a table, or else the Parquet file with that name."""

    name: str
    table: Any = None

    def open(self, wanted: Collection[str]) -> Stream:
        """Its rows. Where a column costs something to hand over, only the wanted ones come."""
        if self.table is not None and not _is_pandas(self.table):
            return Stream(self.table)
        pyarrow = _import_pyarrow(self.name)
        try:
            if self.table is not None:
                return Stream(_from_pandas(pyarrow, self.table, wanted))
            file = pyarrow.parquet.ParquetFile(self.name)
            whole = file.schema_arrow
            schema = pyarrow.schema([whole.field(i) for i in _places(whole.names, wanted)])
            batches = file.iter_batches(columns=schema.names)
            return Stream(pyarrow.RecordBatchReader.from_batches(schema, batches))
        except (pyarrow.ArrowException, ValueError, OverflowError, OSError) as error:
            raise InvalidError(f"{self.name}: {error}") from error


def _import_pyarrow(name: str) -> Any:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError as error:
        raise ImportError(f"{name} needs pyarrow; pip install 'scull-ps[arrow]'") from error
    return pyarrow


def _folded(name: object) -> str:
    return str(name).strip().lower()


def _from_pandas(pyarrow: Any, frame: Any, wanted: Collection[str]) -> Any:
    """A named index counts as a column. Unwanted ones are only names, for the hints in errors."""
    columns = list(frame.items())
    taken = {_folded(name) for name, _ in columns}
    for level, name in enumerate(frame.index.names):
        if name is not None and _folded(name) not in taken:
            columns.append((name, frame.index.get_level_values(level)))
    needed = set(map(_folded, wanted))
    arrays = []
    for name, values in columns:
        try:
            used = _folded(name) in needed
            arrays.append(pyarrow.array(values) if used else pyarrow.nulls(len(frame)))
        except (pyarrow.ArrowException, TypeError, OverflowError) as error:
            raise ValueError(f"column {name}: {error}; give it one type, as with astype") from error
    return pyarrow.table(arrays, names=[str(name) for name, _ in columns])


def _places(names: Sequence[str], wanted: Collection[str]) -> list[int]:
    """Where the wanted columns are. If one is missing all come, so the error can give a hint."""
    folded = list(map(_folded, names))
    needed = set(map(_folded, wanted))
    complete = needed <= set(folded)
    return [place for place, name in enumerate(folded) if name in needed or not complete]


def _is_pandas(value: object) -> bool:
    return any(
        kind.__name__ == "DataFrame" and kind.__module__.partition(".")[0] == "pandas"
        for kind in type(value).__mro__
    )


def is_table(value: object) -> bool:
    return hasattr(value, "__arrow_c_stream__") or _is_pandas(value)


def is_parquet(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(5) == b"PAR1\x15"


def listed(name: str, data: object) -> list[tuple[str, Any]]:
    """The paths and tables in `data`, which is one or a list of them, each with its name."""
    several = isinstance(data, (list, tuple))
    items = list(data) if isinstance(data, (list, tuple)) else [data]
    for item in items:
        if not is_table(item) and not isinstance(item, (str, os.PathLike)):
            raise InvalidError(
                f"{name}: found {type(item).__name__}; expected a path, or a table of pandas, "
                "polars, pyarrow or whatever else has __arrow_c_stream__"
            )
    return [(f"{name}[{i}]" if several else name, item) for i, item in enumerate(items)]


def parquet_parts(files: Sequence[str]) -> list[Part]:
    """Those files as parts, or none if the first is no Parquet file."""
    return [Part(path) for path in files] if files and is_parquet(files[0]) else []
