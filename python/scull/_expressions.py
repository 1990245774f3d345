"""What Python's signs and indexes mean on variables."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from scull._native import InvalidError

if TYPE_CHECKING:
    from scull.program import Variable

    _Method = Callable[[Variable, Variable | float], Variable]


def apply(operator: str, *inputs: Variable | float, **attrs: Any) -> Variable:
    from scull._operators import function_of  # which imports this module

    result: Variable = function_of(operator)(*inputs, **attrs)
    return result


def _binary(operator: str, x: Variable, other: Variable | float, swapped: bool) -> Variable:
    if operator == "at_most":  # which is not the opposite of `>` where there is a NaN
        less = _binary("less_than", x, other, swapped)
        return apply("where", less, less, apply("equal", x, other))
    floats = x.dtype in ("float32", "float64")
    if floats and isinstance(other, numbers.Real) and not isinstance(other, bool):
        sign, number = (-1 if swapped else 1), float(other)
        affine = {"add": (1, number), "subtract": (sign, -sign * number), "multiply": (number, 0)}
        if operator in affine:  # one pass, with no tensor for the number
            return apply("scale", x, scale=affine[operator][0], bias=affine[operator][1])
    return apply(operator, *((other, x) if swapped else (x, other)))


def binary(operator: str, swapped: bool = False) -> _Method:
    """The method for a sign that takes another variable or a number."""

    def method(x: Variable, other: Any) -> Any:
        if not isinstance(other, (type(x), numbers.Real)):
            return NotImplemented
        with x.program.of(x).transaction():
            return _binary(operator, x, other, swapped)  # type: ignore[arg-type]

    return method


def expect_bools(sign: str, *operands: Any) -> None:
    for operand in operands:
        if not isinstance(operand, type(operands[0])) or operand.dtype != "bool":
            raise InvalidError(f"{sign}: found {operand!r}; expected a variable of bool")


def _take(x: Variable, axis: int, part: Any) -> Variable:
    size = x.shape[axis]
    if isinstance(part, slice):
        if part == slice(None):
            return x
        start, end, step = (
            (part.start, part.stop, part.step) if size is None else part.indices(size)
        )
        end = end if size is None else max(start, end)
        return apply("slice", x, axis=axis, start=start, end=end, step=step)
    if isinstance(part, bool) or not isinstance(part, numbers.Integral):
        raise TypeError(f"found the index {part!r}; expected an integer or a slice, or use gather")
    place = int(part)
    if size is not None and not -size <= place < size:
        raise InvalidError(f"index {place} is outside axis {axis} of {x!r}")
    one = apply("slice", x, axis=axis, start=place, end=place + 1 or None)
    return apply("squeeze", one, axes=axis)


def subscript(x: Variable, index: Any) -> Variable:
    """`x[index]`."""
    parts, rank = list(index) if isinstance(index, tuple) else [index], len(x.shape)
    if any(part is ... for part in parts):
        gap = [part is ... for part in parts].index(True)
        parts[gap : gap + 1] = [slice(None)] * (rank + 1 - len(parts))
    if len(parts) > rank:
        raise InvalidError(f"found {len(parts)} indices for {x!r}")
    with x.program.of(x).transaction():
        for axis in reversed(range(len(parts))):  # so that dropping one renumbers no other
            x = _take(x, axis, parts[axis])
    return x
