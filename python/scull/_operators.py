"""Makes a Python function of each operator in the registry."""

from __future__ import annotations

import collections
import difflib
import functools
import inspect
import numbers
from collections.abc import Callable
from ctypes import POINTER, byref, c_void_p
from typing import Any

from scull import _abi, _registry
from scull._native import InvalidError, checked, take_text
from scull.program import Program, Variable


def _read_registry() -> dict[str, _registry.Operator]:
    text = c_void_p()
    checked("scull_operators", POINTER(c_void_p))(byref(text))
    return _registry.parse(take_text(text))


OPERATORS = _read_registry()


def _signature(operator: _registry.Operator) -> inspect.Signature:
    kind = inspect.Parameter
    parameters = [
        kind(
            argument.name,
            kind.POSITIONAL_OR_KEYWORD if argument.positional else kind.KEYWORD_ONLY,
            default=kind.empty if argument.required else argument.default,
            annotation=argument.annotation,
        )
        for argument in operator.arguments()
    ]
    return inspect.Signature(parameters, return_annotation=operator.returns())


def _bind(name: str, signature: inspect.Signature, args: Any, keywords: Any) -> dict[str, Any]:
    try:
        return dict(signature.bind(*args, **keywords).arguments)
    except TypeError as error:
        unknown = [keyword for keyword in keywords if keyword not in signature.parameters]
        near = unknown and difflib.get_close_matches(unknown[0], signature.parameters, 1)
        hint = f"; did you mean {near[0]!r}?" if near else ""
        named = [p.name for p in signature.parameters.values() if p.kind == p.KEYWORD_ONLY]
        if named and "too many positional" in str(error):
            hint = f"; these go by keyword: {', '.join(named)}"
        raise TypeError(f"{name}: {error}{hint}") from None


def _attribute(attr: dict[str, Any], value: Any) -> Any:
    if attr["type"] == "ints" and isinstance(value, numbers.Integral):
        return [value]
    if attr["type"] == "choice" and "float32" in attr["choices"]:
        return _abi.dtype_name(value)
    return value


def _constant(name: str, number: Any, like: Variable) -> Variable:
    if isinstance(number, bool) and like.dtype != "bool":
        raise TypeError(f"{name}: found {number}; to compare elements, use layers.equal, not ==")
    if isinstance(number, numbers.Integral) and float(number) != int(number):
        raise InvalidError(f"a constant cannot hold {number} exactly; feed it instead")
    constant: Variable = function_of("fill_constant")(like, value=float(number))
    return constant


def _with_constants(name: str, inputs: dict[str, Any]) -> dict[str, Any]:
    for one, other in (("X", "Y"), ("Y", "X")):
        if isinstance(inputs[one], numbers.Real) and isinstance(inputs[other], Variable):
            return {**inputs, one: _constant(name, inputs[one], inputs[other])}
    return inputs


def append(operator: _registry.Operator, given: dict[str, Any]) -> dict[str, Any]:
    """Takes the arguments by their names in Python, and so gives all outputs, internal ones too."""
    inputs = {slot["name"]: given[key] for key, slot in operator.inputs.items() if key in given}
    attrs = {
        attr["name"]: _attribute(attr, given[key])
        for key, attr in operator.attrs.items()
        if given.get(key) is not None
    }
    count = given.get("outputs")
    if count is None and operator.gives_list:
        count = len(attrs.get("sections", ())) or None
    if count is not None and _abi.integer(count, "outputs") < 1:
        raise InvalidError(f"{operator.type}: outputs: found {count}; expected 1 or more")
    listed = {slot["name"]: slot["list"] and count for slot in operator.all_outputs}
    program = Program.of(*inputs.values())
    with program.transaction():
        counts = {slot: length or 1 for slot, length in listed.items()}
        inputs = _with_constants(operator.type, inputs) if operator.takes_numbers else inputs
        outputs = program.append(operator.type, inputs, attrs, counts)
        if given.get("name") is not None and "name" not in operator.attrs:
            next(iter(outputs.values()))[0].rename(given["name"])
    return {
        _registry.python_name(slot): made if listed[slot] else made[0]
        for slot, made in outputs.items()
    }


@functools.cache
def function_of(name: str) -> Callable[..., Any]:
    """The function that appends the operator of that name in Python."""
    operator = OPERATORS[name]
    signature = _signature(operator)
    several = collections.namedtuple(operator.outputs_name, operator.outputs)  # type: ignore[misc]

    def function(*args: Variable, **keywords: Any) -> Any:
        made = append(operator, _bind(name, signature, args, keywords))
        outputs = [made[key] for key in operator.outputs]
        return several._make(outputs) if len(outputs) > 1 else next(iter(outputs), None)

    function.__name__ = function.__qualname__ = name
    function.__module__ = "scull.layers"
    function.__doc__ = operator.docstring()
    function.__signature__ = signature  # type: ignore[attr-defined]
    return function
