"""A `scull_job`: a job's text, its overrides and its rows."""

from __future__ import annotations

import ctypes
import json
import os
from collections.abc import Callable, Sequence
from ctypes import POINTER, byref, c_char_p, c_int, c_uint64, c_void_p
from pathlib import Path
from typing import Any

from scull._native import Handle, checked, encode, function, take_text
from scull._rows import Part

# The keys under `data` that name rows, in the order of `scull_data`, and those of their lists.
SETS = {"train": "list", "valid": "valid_list"}

_NameCallback = ctypes.CFUNCTYPE(None, c_void_p, c_char_p)
_EventCallback = ctypes.CFUNCTYPE(None, c_void_p, c_int, c_char_p)
_EVENTS = dict(enumerate(["info", "warning", "progress", "report"]))

_load = checked("scull_job_load", c_char_p, POINTER(c_void_p))
_parse = checked("scull_job_parse", c_char_p, POINTER(c_void_p))
_free = function("scull_job_free", None, c_void_p)
_set = checked("scull_job_set", c_void_p, c_char_p, c_char_p)
_set_option = checked("scull_job_set_option", c_void_p, c_char_p, c_char_p)
_add = checked("scull_job_add_arrow", c_void_p, c_int, c_char_p, c_void_p)
_convert = checked(
    "scull_job_convert_arrow", c_void_p, c_char_p, c_void_p, c_char_p, POINTER(c_uint64)
)
_columns = checked("scull_job_columns", c_void_p, _NameCallback, c_void_p)
_files = checked("scull_job_files", c_void_p, c_int, _NameCallback, c_void_p)
_train = checked("scull_job_train", c_void_p, _EventCallback, c_void_p, POINTER(c_void_p))
_stop = function("scull_job_stop", None, c_void_p)


def _names(call: Callable[..., None], *arguments: object) -> list[str]:
    names: list[str] = []
    call(*arguments, _NameCallback(lambda _, name: names.append(os.fsdecode(name))), None)
    return names


class Job:
    """For one thread at a time, but for `stop`. It keeps what it is told, for the command."""

    def __init__(self, *, path: str | None = None, text: str = "") -> None:
        pointer = c_void_p()
        if path is None:
            _parse(encode(text), byref(pointer))
        else:
            _load(encode(path), byref(pointer))
        self._handle = Handle(pointer, _free)
        self.words: list[str] = []

    def set(self, key: str, yaml: str) -> None:
        _set(self._handle, encode(key), encode(yaml))
        self.words.append(f"--set={key}={yaml}")

    def set_path(self, rows: str, path: Path) -> None:
        """Makes a file or folder all of data.train or data.valid."""
        self.set(f"data.{rows}", json.dumps(str(path), ensure_ascii=False))
        self.set(f"data.{SETS[rows]}", "null")

    def set_option(self, name: str, value: str | None = None) -> None:
        """Without a value, it is a flag."""
        _set_option(self._handle, encode(name), encode("true" if value is None else value))
        self.words.append(f"--{name}" if value is None else f"--{name}={value}")

    def files(self, rows: str) -> list[str]:
        return _names(_files, self._handle, list(SETS).index(rows))

    def add(self, rows: str, part: Part) -> None:
        stream = part.open(_names(_columns, self._handle))
        _add(self._handle, list(SETS).index(rows), encode(part.name), stream)

    def convert(self, parts: Sequence[Part], folder: Path) -> int:
        """Writes a file for each part, named so that their order stays, and counts the rows."""
        columns = _names(_columns, self._handle)
        total, rows = 0, c_uint64()
        for number, part in enumerate(parts):
            stem = Path(part.name).stem[:40] if part.table is None else "table"
            path = folder / f"{number:0{len(str(len(parts)))}}-{stem}.rows"
            _convert(self._handle, encode(part.name), part.open(columns), encode(path), byref(rows))
            total += rows.value
        return total

    def train(self, hear: Callable[[str, str], None]) -> dict[str, Any]:
        """`hear` gets each event's kind and text, on any thread."""
        callback = _EventCallback(
            lambda _, event, text: hear(_EVENTS[event], text.decode(errors="replace"))
        )
        summary = c_void_p()
        _train(self._handle, callback, None, byref(summary))
        return dict(json.loads(take_text(summary)))

    def stop(self) -> None:
        _stop(self._handle)


def files_of(pattern: str | os.PathLike[str]) -> list[str]:
    """The files that a path, a folder or a glob stands for in a job."""
    job = Job(text="data: {format: libsvm}")  # which needs no other key
    job.set_path("train", Path(pattern))
    return job.files("train")
