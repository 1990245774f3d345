"""Scull trains models whose parameters, mostly embedding rows, live on parameter servers."""

from scull import _native
from scull._native import Error, InvalidError

__version__ = _native.version

__all__ = [
    "Error",
    "InvalidError",
]
