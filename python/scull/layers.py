"""A function for each operator that `scull ops` lists, and `data`, `parameter`, `fc`, `embedding`.

An operator's function takes its inputs by position or by their slots' names in snake case, and its
attributes by keyword. It appends the operator to the inputs' program, and returns the output, or a
named tuple if there are several. `name` names the first output. `help(layers.mul)` shows the rest.
Internal operators, such as `mul_grad`, are here too, but are not listed.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any

from scull import _operators
from scull._registry import WRITTEN

_MODULES = {name: module for module, names in WRITTEN.items() for name in names}

__all__ = sorted(
    {*_MODULES, *(name for name, op in _operators.OPERATORS.items() if not op.internal)}
)


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Callable[..., Any]:
    if name in _MODULES:
        written: Callable[..., Any] = getattr(importlib.import_module(_MODULES[name]), name)
        return written
    if name in _operators.OPERATORS:
        return _operators.function_of(name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
