"""Normalisation that does not depend on the batch."""

from __future__ import annotations

from scull import layers
from scull._native import InvalidError
from scull.program import Program, Variable


def layer_norm(
    x: Variable, *, axis: int = -1, eps: float = 1e-5, name: str | None = None
) -> Variable:
    """Gives each example a mean of 0 and a variance of 1, over the axes from `axis` on.

    It then multiplies by `NAME.weight` and adds `NAME.bias`, which start as ones and zeros. Layers
    of one name share them.
    """
    with Program.of(x).transaction() as program:
        x = program[x]
        name = name or program.unique_name("layer_norm")
        shape = x.shape[axis:]
        if not all(shape):
            raise InvalidError(f"{name}: found {x!r}; expected known sizes from axis {axis} on")
        weight = layers.parameter(f"{name}.weight", shape, x.dtype, init=1.0)
        bias = layers.parameter(f"{name}.bias", shape, x.dtype)
        out: Variable = layers.layer_norm(x, weight, bias, axis=axis, eps=eps)
        return out
