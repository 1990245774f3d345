"""How stored variables start.

A first value is a function of the seed, the variable's name, and the element's index or the row's
key, so an executor and a job agree on it. For values of your own, use `Executor.set`.
"""

from __future__ import annotations

import abc
import math
from dataclasses import dataclass

__all__ = ["Constant", "Initializer", "Kaiming", "Normal", "Uniform", "Xavier"]


class Initializer(abc.ABC):
    """A rule for first values."""

    @abc.abstractmethod
    def settle(self, fan_in: int, fan_out: int) -> dict[str, float]:
        """One of `constant`, `uniform` and `normal`, with its number, for these fans."""


@dataclass(frozen=True)
class Constant(Initializer):
    """One value throughout."""

    value: float = 0.0

    def settle(self, fan_in: int, fan_out: int) -> dict[str, float]:
        return {"constant": self.value}


@dataclass(frozen=True)
class Uniform(Initializer):
    """Between `-bound` and `bound`. By default that is 1 / sqrt(fan in), as in PyTorch's layers."""

    bound: float | None = None

    def settle(self, fan_in: int, fan_out: int) -> dict[str, float]:
        return {"uniform": 1 / math.sqrt(fan_in) if self.bound is None else self.bound}


@dataclass(frozen=True)
class Normal(Initializer):
    """Gaussian around zero."""

    std: float = 1.0

    def settle(self, fan_in: int, fan_out: int) -> dict[str, float]:
        return {"normal": self.std}


def _with_deviation(std: float, uniform: bool) -> dict[str, float]:
    return {"uniform": std * math.sqrt(3)} if uniform else {"normal": std}


@dataclass(frozen=True)
class Xavier(Initializer):
    """Glorot's: the standard deviation is gain * sqrt(2 / (fan in + fan out))."""

    gain: float = 1.0
    uniform: bool = True

    def settle(self, fan_in: int, fan_out: int) -> dict[str, float]:
        return _with_deviation(self.gain * math.sqrt(2 / (fan_in + fan_out)), self.uniform)


@dataclass(frozen=True)
class Kaiming(Initializer):
    """He's, for ReLU: the standard deviation is sqrt(2 / fan in)."""

    uniform: bool = True

    def settle(self, fan_in: int, fan_out: int) -> dict[str, float]:
        return _with_deviation(math.sqrt(2 / fan_in), self.uniform)
