"""Runs programs in this process."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from ctypes import POINTER, byref, c_char_p, c_size_t, c_void_p
from typing import Any

from scull import _abi
from scull._errand import Errand
from scull._native import Handle, checked, encode, function
from scull.program import Program, Variable

_Bindings = POINTER(_abi.Binding)
_create = checked("scull_executor_create", POINTER(_abi.Arg), POINTER(c_void_p))
_free = function("scull_executor_free", None, c_void_p)
_run = checked("scull_executor_run", c_void_p, c_void_p, _Bindings, c_size_t, _Bindings, c_size_t)
_stop = function("scull_executor_stop", None, c_void_p)
_get = checked("scull_executor_get", c_void_p, c_char_p, POINTER(_abi.Tensor))
_set = checked("scull_executor_set", c_void_p, c_char_p, POINTER(_abi.Tensor))
_save = checked("scull_executor_save", c_void_p, c_char_p)
_load = checked("scull_executor_load", c_void_p, c_char_p)


class Executor:
    """Runs a program, and holds the values of its stored variables.

    It begins by running `program.startup`, so make it once the program has its optimizer. The
    first values are those of a job with `train.seed: seed`. `threads` defaults to all cores, and
    changes no result. `device` is `cpu`, `cuda` or one GPU such as `cuda:1`. The operators `save`
    and `restore` need a `directory`, and touch no file outside it.
    """

    def __init__(
        self,
        program: Program,
        *,
        seed: int = 0,
        threads: int | None = None,
        device: str = "cpu",
        directory: str | os.PathLike[str] | None = None,
    ) -> None:
        given = {"seed": seed, "threads": threads, "device": device}
        given["directory"] = None if directory is None else os.path.abspath(directory)
        args = [_abi.setting(*item) for item in given.items() if item[1] is not None]
        pointer = c_void_p()
        _create(_abi.arg_list(args), byref(pointer))
        self._handle = Handle(pointer, _free)
        self._lock = threading.Lock()
        self.program = program
        self.run(program=program.startup)

    def run(
        self,
        feed: Mapping[Any, Any] | None = None,
        fetch: Variable | str | Sequence[Variable | str] = (),
        *,
        program: Program | None = None,
    ) -> Any:
        """Runs the updates, and what they and the fetches need. It returns the fetched values.

        `feed` has an array, `Sequences` or `SparseRows` for each variable or name. One fetch gives
        one value, and a list a list. Another `program`, such as a clone for test, shares the
        stored values by name. If an operator fails or a gradient is not finite, none changes.
        """
        program = program or self.program
        kept: list[Any] = []
        feeds = (_abi.Binding * len(feed or {}))()
        for binding, (key, value) in zip(feeds, (feed or {}).items()):
            binding.var = program._id_of(key)
            info = program._info(binding.var)
            binding.value = _abi.view(value, info.type, info.name.decode(errors="replace"), kept)
        wanted = [fetch] if isinstance(fetch, (Variable, str)) else list(fetch)
        fetches = (_abi.Binding * len(wanted))(*map(_abi.Binding, map(program._id_of, wanted)))
        feeds.arrays = kept  # type: ignore[attr-defined]  # as a run may outlive a second Ctrl-C
        handle = program._handle

        def work() -> list[Any]:
            _run(self._handle, handle, feeds, len(feeds), fetches, len(fetches))
            return [_abi.value_of(binding.value) for binding in fetches]

        if program._may_loop and threading.current_thread() is threading.main_thread():
            values = self._heeding_signals(work)
        else:
            with self._lock:
                values = work()
        return values[0] if isinstance(fetch, (Variable, str)) else values

    def _heeding_signals(self, work: Callable[[], list[Any]]) -> list[Any]:
        errand, running = Errand(), threading.Event()

        def attempt() -> list[Any]:
            with self._lock:
                running.set()
                try:
                    return [] if errand.stopping else work()
                finally:
                    running.clear()

        def stop() -> None:
            while running.is_set():  # again and again, since one before the run has begun is lost
                _stop(self._handle)
                time.sleep(0.001)

        return errand.run(attempt, stop)

    def get(self, variable: Variable | str) -> Any:
        """A copy of a stored value. A table comes as `SparseRows`, in the order of their keys."""
        value = _abi.Tensor()
        with self._lock:
            _get(self._handle, encode(_name_of(variable)), byref(value))
            return _abi.value_of(value)

    def set(self, variable: Variable | str, value: Any) -> None:
        """Replaces a stored value. A table takes `SparseRows`, and keeps its other rows."""
        name = _name_of(variable)
        like = variable if isinstance(variable, Variable) else self.program[name]
        kept: list[Any] = []
        shown = _abi.view(value, like._type, name, kept)
        with self._lock:
            _set(self._handle, encode(name), byref(shown))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes all stored values, with the optimizers' state and steps, as safetensors."""
        with self._lock:
            _save(self._handle, encode(path))

    def load(self, path: str | os.PathLike[str]) -> None:
        """Replaces all stored values with those that `save` wrote. The file may have more."""
        with self._lock:
            _load(self._handle, encode(path))


def _name_of(variable: Variable | str) -> str:
    return variable if isinstance(variable, str) else variable.name
