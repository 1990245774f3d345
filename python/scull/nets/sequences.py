"""Recurrent layers, and the convolution over sequences."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable
from typing import NamedTuple

from scull._layers import fc, parameter
from scull._native import InvalidError
from scull._operators import function_of
from scull.initializers import Initializer, Uniform
from scull.program import Program, Variable


class LstmStates(NamedTuple):
    """`out` has h for each row of the input, and the others a row for each sequence."""

    out: Variable
    last_h: Variable
    last_c: Variable


class GruStates(NamedTuple):
    """`out` has h for each row of the input, and `last_h` a row for each sequence."""

    out: Variable
    last_h: Variable


def _check_size(name: str, what: str, size: int) -> None:
    if not isinstance(size, numbers.Integral) or size < 1:
        raise InvalidError(f"{name}: {what} is {size!r}; expected 1 or more")


def _cell_parameters(
    name: str, x: Variable, size: int, gates: int, bias: bool, init: Initializer | float | None
) -> dict[str, Variable]:
    _check_size(name, "size", size)
    if len(x.shape) != 2 or not x.shape[1] or not x.levels:
        raise InvalidError(f"{name}: found {x!r}; expected sequences of vectors of a known width")
    usual = Uniform(1 / math.sqrt(size))
    weights, biases = (usual, usual) if init is None else (init, 0.0)
    rows = gates * size
    wanted = [("weight_ih", [rows, x.shape[1]], weights), ("weight_hh", [rows, size], weights)]
    wanted += [("bias_ih", [rows], biases), ("bias_hh", [rows], biases)] if bias else []
    return {
        slot: parameter(f"{name}.{slot}", shape, x.dtype, init=first)
        for slot, shape, first in wanted
    }


def lstm(
    x: Variable,
    size: int,
    *,
    h0: Variable | None = None,
    c0: Variable | None = None,
    reverse: bool = False,
    peepholes: bool = False,
    cell_clip: float = 0.0,
    bias: bool = True,
    init: Initializer | float | None = None,
    name: str | None = None,
) -> LstmStates:
    """An LSTM with a state of `size`, over each sequence of `x`.

    `NAME.weight_ih`, `NAME.weight_hh`, `NAME.bias_ih` and `NAME.bias_hh` are shaped and started as
    in PyTorch. With an `init` for the weights, the biases start at zero, as `NAME.peephole` always
    does. Layers of one name share parameters.
    """
    with Program.of(x).transaction() as program:
        x = program[x]
        name = name or program.unique_name("lstm")
        learnt = _cell_parameters(name, x, size, 4, bias, init)
        if peepholes:
            learnt["peephole"] = parameter(f"{name}.peephole", [3 * size], x.dtype)
        found = function_of("lstm")(x, h0=h0, c0=c0, reverse=reverse, cell_clip=cell_clip, **learnt)
        return LstmStates(found.out, found.last_h, found.last_c)


def gru(
    x: Variable,
    size: int,
    *,
    h0: Variable | None = None,
    reverse: bool = False,
    bias: bool = True,
    init: Initializer | float | None = None,
    name: str | None = None,
) -> GruStates:
    """A GRU with a state of `size`, over each sequence of `x`. Its parameters are as `lstm`'s."""
    with Program.of(x).transaction() as program:
        x = program[x]
        name = name or program.unique_name("gru")
        learnt = _cell_parameters(name, x, size, 3, bias, init)
        found = function_of("gru")(x, h0=h0, reverse=reverse, **learnt)
        return GruStates(found.out, found.last_h)


def sequence_conv(
    x: Variable,
    filters: int,
    kernel_size: int = 3,
    activation: str | Callable[[Variable], Variable] | None = None,
    *,
    causal: bool = False,
    bias: bool = True,
    init: Initializer | float | None = None,
    name: str | None = None,
) -> Variable:
    """A convolution along each sequence of `x`, which keeps its length: `fc` on each row's context.

    The window is centred, with an odd row left over behind, or if `causal` it ends at the row.
    `NAME.weight` is `[kernel_size * width, filters]`.
    """
    with Program.of(x).transaction() as program:
        name = name or program.unique_name("sequence_conv")
        _check_size(name, "kernel_size", kernel_size)
        after = 0 if causal else kernel_size // 2
        contexts = function_of("context_projection")(x, before=kernel_size - 1 - after, after=after)
        return fc(contexts, filters, activation, bias=bias, init=init, name=name)
