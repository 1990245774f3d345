"""The registry's operators as Python sees them, and the generator of `layers.pyi`.

The wheel's build runs this file, which needs neither NumPy nor the rest of the package:

    scull ops --json | python python/scull/_registry.py > .../scull/layers.pyi

The result belongs beside `layers.py` in the wheel, and not in the repository.
"""

from __future__ import annotations

import json
import keyword
import re
import sys
import textwrap
from typing import Any, NamedTuple

# The layers that are written by hand, by their modules. One may stand in for an operator.
WRITTEN = {
    "scull._control": ("cond", "recurrent", "while_loop"),
    "scull._layers": ("data", "embedding", "fc", "parameter"),
}

_ANNOTATIONS = {
    "bool": "bool",
    "int": "int",
    "number": "float",
    "ints": "int | Sequence[int]",
    "text": "str",
}


def python_name(name: str) -> str:
    """`OutGrad` as `out_grad`, and a keyword with an underscore after it."""
    snake = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()
    return snake + "_" if keyword.iskeyword(snake) else snake


class Argument(NamedTuple):
    """A parameter of an operator's function."""

    name: str
    annotation: str
    positional: bool = False
    required: bool = False
    default: Any = None


class Operator:
    """An entry of `scull ops --json`."""

    def __init__(self, entry: dict[str, Any]) -> None:
        self.type: str = entry["name"]
        self.name = python_name(self.type)
        self.doc: str = entry["doc"]
        self.inputs = {python_name(slot["name"]): slot for slot in entry["inputs"]}
        self.internal: bool = entry["internal"]
        self.all_outputs: list[dict[str, Any]] = entry["outputs"]
        self.outputs = {python_name(s["name"]): s for s in self.all_outputs if not s["internal"]}
        self.takes_numbers = entry["family"] == "elementwise" and "y" in self.inputs
        self.attrs = {python_name(attr["name"]): attr for attr in entry["attrs"]}
        self.gives_list = any(slot["list"] for slot in entry["outputs"])
        self.outputs_name: str = self.type.title().replace("_", "") + "Outputs"

    def arguments(self) -> list[Argument]:
        found: list[Argument] = []
        for name, slot in self.inputs.items():
            one = "Variable | None" if slot["optional"] else "Variable"
            one += " | float" if self.takes_numbers and name in ("x", "y") else ""
            # Python wants a default for all that follow the first one.
            required = not slot["optional"] and all(before.required for before in found)
            annotation = f"Sequence[{one}] | {one}" if slot["list"] else one
            found.append(Argument(name, annotation, True, required))
        for name, attr in self.attrs.items():
            annotation = _ANNOTATIONS.get(attr["type"]) or f"Literal{attr['choices']}"
            default = float(attr["default"]) if attr["type"] == "number" else attr["default"]
            if name == "seed":  # the library picks one that is not in use
                annotation, default = "int | None", None
            found.append(Argument(name, annotation, default=default))
        if self.gives_list:
            found.append(Argument("outputs", "int | None"))
        if self.outputs and "name" not in self.attrs:
            found.append(Argument("name", "str | None"))
        return found

    def returns(self) -> str:
        if len(self.outputs) > 1:
            return self.outputs_name
        return "None" if not self.outputs else "Any" if self.gives_list else "Variable"

    def docstring(self) -> str:
        notes = [self.doc]
        if self.internal:
            notes.append("It is for Scull's own use, and a later release may change it.")
        if self.takes_numbers:
            notes.append("One of `x` and `y` may be a number.")
        if len(self.outputs) > 1:
            notes.append(f"It returns the named tuple ({', '.join(self.outputs)}).")
        if self.gives_list:
            notes.append("Given `outputs` or `sections`, it returns a list of that many variables.")
        return "\n\n".join(textwrap.fill(note, 92) for note in notes)

    def stub(self) -> str:
        lines = []
        if len(self.outputs) > 1:
            lines.append(f"class {self.outputs_name}(NamedTuple):")
            for name, slot in self.outputs.items():
                lines.append(f"    {name}: {'Any' if slot['list'] else 'Variable'}")
        parts: list[str] = []
        for argument in self.arguments():
            if not argument.positional and "*" not in parts:
                parts.append("*")
            default = "" if argument.required else " = ..."
            parts.append(f"{argument.name}: {argument.annotation}{default}")
        lines.append(f"def {self.name}({', '.join(parts)}) -> {self.returns()}:")
        return "\n".join([*lines, f"    {self.docstring()!r}", ""])


def parse(text: str) -> dict[str, Operator]:
    """The operators by their names in Python, but for those that run blocks."""
    plain = (entry for entry in json.loads(text) if not entry["blocks"])
    return {operator.name: operator for operator in map(Operator, plain)}


def stubs(operators: dict[str, Operator]) -> str:
    """The text of `layers.pyi`."""
    written = {name: module for module, names in WRITTEN.items() for name in names}
    lines = [
        "# Generated from the registry of operators by _registry.py.",
        "from collections.abc import Sequence",
        "from typing import Any, Literal, NamedTuple\n",
        *(f"from {module} import {name} as {name}" for name, module in written.items()),
        "from scull.program import Variable\n",
        *(op.stub() for name, op in operators.items() if name not in written and not op.internal),
    ]
    return "\n".join(lines)


if __name__ == "__main__":
    sys.stdout.write(stubs(parse(sys.stdin.read())))
