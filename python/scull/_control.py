"""The members of `scull.layers` that run Python's functions once, to write their blocks."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Mapping, Sequence
from ctypes import POINTER, c_char_p, c_uint32, c_void_p
from typing import Any

from scull import _abi
from scull._native import InvalidError, checked, encode
from scull._operators import function_of
from scull.program import Program, Variable, _listed

_begin_block = checked("scull_program_begin_block", c_void_p, c_char_p, POINTER(_abi.Arg))
_end_block = checked("scull_program_end_block", c_void_p, POINTER(_abi.Arg))


def _places(name: str, count: int) -> list[_abi.Arg]:
    return [_abi.pointing(name, _abi.OUTPUT, c_uint32()) for _ in range(count)]


def _begin(
    program: Program, operator: str, inputs: Mapping[str, Any], count: int, **attrs: Any
) -> list[Variable]:
    """Begins the operator's first block, and returns the `count` arguments of its blocks."""
    args = [_abi.setting(*item) for item in attrs.items()]
    args += [arg for slot, given in inputs.items() for arg in program._inputs(slot, given)]
    places = _places("Argument", count)
    _begin_block(program._handle, encode(operator), _abi.arg_list(args + places))
    return [Variable(program, place.target.value) for place in places]


def _end(program: Program, results: Sequence[Variable], **outputs: int) -> list[Variable]:
    """Ends a block, and returns so many of each of the operator's outputs."""
    places = [place for slot, count in outputs.items() for place in _places(slot, count)]
    _end_block(program._handle, _abi.arg_list(program._inputs("Result", results) + places))
    return [Variable(program, place.target.value) for place in places]


def _returned(value: Any, what: str, count: int | None = None) -> list[Variable]:
    results = _listed(value)
    if not all(isinstance(result, Variable) for result in results):
        raise TypeError(f"{what} gave {value!r}; expected a variable, or a tuple of them")
    if count is not None and len(results) != count:
        raise InvalidError(f"{what} gave {len(results)} variables; expected {count}")
    return results


def _shaped(like: Any, variables: Sequence[Variable]) -> Any:
    return tuple(variables) if isinstance(like, (list, tuple)) else variables[0]


def cond(
    condition: Variable,
    then: Callable[..., Any],
    otherwise: Callable[..., Any],
    *operands: Variable,
    by_row: bool | None = None,
) -> Any:
    """Gives `then(*operands)` where the bool `condition` holds, and else `otherwise(*operands)`.

    Each function returns a variable or a tuple of them, and so does `cond`. With one condition,
    only one branch runs. With one for each row, or for each sequence, each branch gets just its
    own rows of the operands, and the results are put back in order. `by_row` follows from the
    condition's shape unless it is given.
    """
    with Program.of(condition, operands).transaction() as program:
        if by_row is None:
            by_row = any(size != 1 for size in program[condition].shape)
        if by_row and not operands:
            raise InvalidError(
                f"cond: {condition!r} has a condition for each row; pass the variables whose rows "
                "the branches should take as operands"
            )
        inputs = {"Condition": [condition], "X": operands}
        arguments = _begin(program, "cond", inputs, len(operands), by_row=by_row)
        given = then(*arguments)
        results = _returned(given, "cond: `then`")
        _end(program, results)
        results = _returned(otherwise(*arguments), "cond: `otherwise`", len(results))
        return _shaped(given, _end(program, results, Out=len(results)))


def _scalar(value: Any) -> Any:
    if not isinstance(value, numbers.Real):
        return value
    whole = isinstance(value, numbers.Integral)
    dtype = "bool" if isinstance(value, bool) else "int64" if whole else "float32"
    return function_of("fill_constant")(value=float(value), dtype=dtype)


def while_loop(
    condition: Callable[..., Variable],
    body: Callable[..., Any],
    values: Variable | float | Sequence[Variable | float],
    *,
    max_iterations: int | None = None,
) -> Any:
    """Replaces `values` with `body(*values)` while `condition(*values)` holds, and returns them.

    A Python number starts as a scalar of int64 or float32. The loop also ends after
    `max_iterations`. Without that, it is an error for it to need more than 100,000.
    """
    if max_iterations is not None and _abi.integer(max_iterations, "max_iterations") < 1:
        raise InvalidError(f"while: max_iterations: found {max_iterations}; expected 1 or more")
    with Program.of(values).transaction() as program:
        first = [_scalar(value) for value in _listed(values)]
        bound = max_iterations or 0
        program._may_loop = True
        arguments = _begin(program, "while", {"Initial": first}, len(first), max_iterations=bound)
        _end(program, _returned(condition(*arguments), "while: `condition`", 1))
        results = _returned(body(*arguments), "while: `body`", len(first))
        return _shaped(values, _end(program, results, Last=len(first)))


def _memory(initial: Any, inputs: Sequence[Variable]) -> Any:
    if not isinstance(initial, numbers.Integral):
        return initial
    dtype = next((x.dtype for x in inputs if x.dtype.startswith("float")), "float32")
    return function_of("fill_constant")(shape=[1, initial], dtype=dtype)


def recurrent(
    step: Callable[..., tuple[Any, Any]],
    x: Variable | Sequence[Variable],
    initial: Variable | int | Sequence[Variable | int],
    *,
    static: Variable | Sequence[Variable] | None = None,
    reverse: bool = False,
) -> tuple[Any, Any]:
    """Steps through the sequences `x` with `output, memory = step(element, memory)`.

    It returns the outputs as sequences like `x`, and each sequence's last memory. `initial` has a
    first memory for each sequence, or one row for them all, or is the width of a row of zeros.
    `static` has a row or a sequence for each sequence, which every step gets as a third argument.
    Each of these may be a tuple, and so may the output, or None. A step's variables have a row for
    each sequence that has not yet ended.
    """
    with Program.of(x, initial, static).transaction() as program:
        sequences = [program[part] for part in _listed(x)]
        memories = [_memory(part, sequences) for part in _listed(initial)]
        statics = [] if static is None else _listed(static)
        inputs = {"Initial": memories, "X": sequences, "Static": statics}
        count = len(memories) + len(sequences) + len(statics)
        arguments = _begin(program, "recurrent", inputs, count, reverse=reverse)
        rest = arguments[len(memories) :]
        passed = [_shaped(x, rest[: len(sequences)]), _shaped(initial, arguments[: len(memories)])]
        if static is not None:
            passed.append(_shaped(static, rest[len(sequences) :]))
        given = step(*passed)
        if not isinstance(given, (list, tuple)) or len(given) != 2:
            raise TypeError(f"recurrent: `step` gave {given!r}; expected (output, memory)")
        outputs = [] if given[0] is None else _returned(given[0], "recurrent: the output of `step`")
        results = _returned(given[1], "recurrent: the memory of `step`", len(memories))
        made = _end(program, results + outputs, Out=len(outputs), Last=len(memories))
        output = None if given[0] is None else _shaped(given[0], made[: len(outputs)])
        return output, _shaped(initial, made[len(outputs) :])
