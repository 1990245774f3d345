"""Scull trains models whose parameters, mostly embedding rows, live on parameter servers."""

from scull import _native, initializers, layers, nets, optimizers, regularizers
from scull._native import Error, InvalidError
from scull.executor import Executor
from scull.model import Model, load
from scull.program import Program, Variable, append_backward
from scull.tensors import Sequences, SparseRows
from scull.training import train

__version__ = _native.version

__all__ = [
    "Error",
    "Executor",
    "InvalidError",
    "Model",
    "Program",
    "Sequences",
    "SparseRows",
    "Variable",
    "append_backward",
    "initializers",
    "layers",
    "load",
    "nets",
    "optimizers",
    "regularizers",
    "train",
]
