"""The members of `scull.layers` that are not bare operators."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import DTypeLike

from scull import _abi
from scull._native import InvalidError
from scull._operators import OPERATORS, function_of
from scull.initializers import Constant, Initializer, Normal, Uniform
from scull.program import Program, Variable


def _type(
    name: str, shape: Sequence[int | None], dtype: DTypeLike, kind: str, levels: int = 0
) -> _abi.Tensor:
    number = _abi.DTYPES.index(_abi.dtype_name(dtype))
    return _abi.type_of(shape, number, kind, levels, f"variable {name}")


def data(
    name: str,
    shape: Sequence[int | None],
    dtype: DTypeLike = "float32",
    *,
    levels: int = 0,
    sparse: bool = False,
) -> Variable:
    """A feed. None in its shape is a size that may differ from run to run, as in `[None, 13]`.

    With `levels=1` it is fed `Sequences`, and the first size counts the rows of them all; 2 is for
    sequences of sequences. With `sparse` it is fed `SparseRows`.
    """
    like = _type(name, shape, dtype, "sparse_rows" if sparse else "dense", levels)
    return Program.of()._declare("feed", name, like, {})


def _fans(shape: Sequence[Any]) -> tuple[int, int]:
    sizes = [max(size or 1, 1) for size in shape] or [1]
    if len(sizes) <= 2:
        return sizes[0], sizes[-1]
    return math.prod(sizes[1:]), sizes[0] * math.prod(sizes[2:])


def parameter(
    name: str,
    shape: Sequence[int | None],
    dtype: DTypeLike = "float32",
    *,
    init: Initializer | float = 0.0,
    statistic: bool = False,
) -> Variable:
    """A variable that is learnt. Asking for the same name again shares it, with its first `init`.

    The shape `[None, width]` makes a table, with a row for every 64-bit key. A `statistic` is a
    running average that has no gradient, such as batch norm's. For `init`, a matrix is
    `[fan in, fan out]`, and a filter `[out channels, in channels, ...]`.
    """
    if not isinstance(init, (Initializer, numbers.Real)):
        raise InvalidError(
            f"{name}: init: found {type(init).__name__}; expected a number, or one such as "
            "initializers.Xavier(). Executor.set takes an array"
        )
    program = Program.of()
    role = "statistic" if statistic else "parameter"
    table = len(shape) == 2 and shape[0] in (None, _abi.ANY)
    like = _type(name, shape, dtype, "table" if table else "dense")
    if name not in program:
        rule = init if isinstance(init, Initializer) else Constant(init)
        return program._declare(role, name, like, rule.settle(*_fans(shape)))
    shared = program[name]
    sizes = tuple(None if size == _abi.ANY else size for size in shape)
    if (shared.role, shared.shape, shared._type.dtype) != (role, sizes, like.dtype):
        raise InvalidError(
            f"{name} is already the {shared.role} {shared!r}, so it cannot be shared as a {role} "
            f"of {_abi.dtype_name(dtype)} {list(shape)}"
        )
    return shared


def activate(x: Variable, activation: str | Callable[[Variable], Variable] | None) -> Variable:
    """Applies the operator of that name, or that function, if there is one."""
    if isinstance(activation, str):
        if activation not in OPERATORS or OPERATORS[activation].internal:
            raise InvalidError(f"found the activation {activation!r}; expected one such as 'relu'")
        activation = function_of(activation)
    return activation(x) if activation else x


def fc(
    x: Variable | Sequence[Variable],
    size: int,
    activation: str | Callable[[Variable], Variable] | None = None,
    *,
    bias: bool = True,
    leading_dims: int = 1,
    init: Initializer | float | None = None,
    name: str | None = None,
) -> Variable:
    """A fully connected layer: `activation(x @ NAME.weight + NAME.bias)`.

    The dimensions of `x` after `leading_dims` count as one. Several inputs act as if they were
    joined, and have `NAME.weight`, `NAME.weight2` and so on. Layers of one name share parameters.
    They start as in PyTorch; with an `init` for the weights, the bias starts at zero.
    """
    parts = list(x) if isinstance(x, (list, tuple)) else [x]
    with Program.of(x).transaction() as program:
        parts = [program[part] for part in parts]
        name = name or program.unique_name("fc")
        widths = [part.shape[leading_dims:] for part in parts]
        if not parts or not all(sizes and all(sizes) for sizes in widths):
            raise InvalidError(
                f"{name}: found {x!r}; expected known sizes after the first {leading_dims}"
            )
        fan_in = sum(map(math.prod, widths))
        rule = Uniform() if init is None else init
        first = rule if not isinstance(rule, Initializer) else _Settled(rule, fan_in, max(size, 1))
        products = []
        for n, (part, sizes) in enumerate(zip(parts, widths), 1):
            shape = [math.prod(sizes), size]
            weight = parameter(f"{name}.weight{n if n > 1 else ''}", shape, part.dtype, init=first)
            products.append(function_of("mul")(part, weight, leading_dims=leading_dims))
        out: Variable = products[0] if len(parts) == 1 else function_of("sum")(products)
        if bias:
            out += parameter(f"{name}.bias", [size], out.dtype, init=first if init is None else 0)
        return activate(out, activation)


class _Settled(Initializer):
    """A rule with the fans of a whole layer, whichever of its parameters it is for."""

    def __init__(self, rule: Initializer, fan_in: int, fan_out: int) -> None:
        self._settings = rule.settle(fan_in, fan_out)

    def settle(self, fan_in: int, fan_out: int) -> dict[str, float]:
        return self._settings


def embedding(
    ids: Variable,
    dim: int,
    *,
    rows: int | None = None,
    sparse: bool | None = None,
    dtype: DTypeLike = "float32",
    init: Initializer | float | None = None,
    name: str | None = None,
) -> Variable:
    """Gives each id `dim` values from the parameter NAME. Look-ups of one name share it.

    Without `rows`, the ids are a feed of uint64 keys, and the parameter is a table that grows as
    they come. With it, they are the numbers of a matrix's rows, whose gradient is dense unless
    `sparse`. A sparse update touches only the batch's rows. Values start as `Normal(0.01)`.
    """
    with Program.of(ids).transaction() as program:
        ids = program[ids]
        name = name or program.unique_name("embedding")
        if rows is None and (ids.dtype, ids.role) != ("uint64", "feed"):
            raise InvalidError(
                f"{name}: found {ids!r}; a table takes a feed of uint64 keys, so feed those or "
                "give the number of `rows`"
            )
        if rows is not None and _abi.integer(rows, f"{name}: rows") < 1:
            raise InvalidError(f"{name}: rows: found {rows}; expected 1 or more")
        if rows is None and sparse is False:
            raise InvalidError(f"{name}: a table's gradient is sparse; give the number of `rows`")
        weights = parameter(name, [rows, dim], dtype, init=Normal(0.01) if init is None else init)
        found: Variable = function_of("lookup_table")(weights, ids, sparse=sparse or rows is None)
        return found
