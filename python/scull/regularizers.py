"""Penalties on the size of parameters.

A penalty is part of the loss, so it also works in a job. An optimizer's `weight_decay` is cheaper
than `L2`, and reaches the rows of tables too.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

from scull._native import InvalidError
from scull._operators import function_of
from scull.program import Program, Variable

__all__ = ["L1", "L2", "Regularizer"]


@dataclass(frozen=True)
class Regularizer:
    """A penalty that is `strength` times a sum over the parameters' elements."""

    strength: float
    _operator: ClassVar[str]
    _factor: ClassVar[float]

    def __post_init__(self) -> None:
        if not 0 <= self.strength < math.inf:
            raise InvalidError(f"found the strength {self.strength}; expected 0 or more")

    def __call__(
        self, loss: Variable, parameters: Iterable[Variable | str] | None = None
    ) -> Variable:
        """The loss with the penalty added to each row, so that its mean has it once.

        By default it covers all the program's parameters but tables.
        """
        with Program.of(loss).transaction() as program:
            if parameters is None:
                parameters = [each for each in program.parameters() if each.kind != "table"]
            width = program[loss].shape[1:]
            if not all(width) or loss.levels:
                raise InvalidError(f"found the loss {loss!r}; expected plain rows of a known size")
            terms = [self._total(program[each]) for each in parameters]
            if not terms:
                raise InvalidError(
                    "there is no parameter to penalise; for tables, use weight_decay"
                )
            penalty: Variable = function_of("sum")(terms)
            factor: float = self.strength * self._factor / math.prod(width)
            return loss + penalty * factor

    def _total(self, weights: Variable) -> Variable:
        sizes = function_of(self._operator)(weights)
        axes = range(len(weights.shape))
        total: Variable = function_of("reduce_sum")(sizes, axes=axes) if axes else sizes
        return total


class L1(Regularizer):
    """`strength * sum(abs(w))`."""

    _operator = "abs"
    _factor = 1.0


class L2(Regularizer):
    """`strength / 2 * sum(w ** 2)`, whose gradient is that of `weight_decay=strength`."""

    _operator = "square"
    _factor = 0.5
