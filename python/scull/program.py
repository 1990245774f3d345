"""Programs, their variables, and their gradients."""

from __future__ import annotations

import contextlib
import numbers
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from ctypes import POINTER, byref, c_char_p, c_int, c_uint32, c_void_p
from typing import Any

from scull import _abi
from scull._expressions import apply, binary, expect_bools, subscript
from scull._native import Handle, InvalidError, checked, encode, function, take_text

_Args = POINTER(_abi.Arg)
_Out = POINTER(c_void_p)
_create = checked("scull_program_create", _Out)
_free = function("scull_program_free", None, c_void_p)
_declare = checked(
    "scull_program_declare", c_void_p, c_int, c_char_p, POINTER(_abi.Tensor), _Args, c_void_p
)
_append = checked("scull_program_append", c_void_p, c_char_p, _Args)
_append_backward = checked("scull_program_append_backward", c_void_p, c_uint32, _Args)
_begin = checked("scull_program_begin_transaction", c_void_p)
_end = function("scull_program_end_transaction", None, c_void_p, c_int)
_var_count = function("scull_program_var_count", c_uint32, c_void_p)
_find = function("scull_program_find", c_uint32, c_void_p, c_char_p)
_describe = checked("scull_program_describe", c_void_p, c_uint32, POINTER(_abi.VarInfo))
_rename = checked("scull_program_rename", c_void_p, c_uint32, c_char_p)
_clone = checked("scull_program_clone", c_void_p, c_int, _Out)
_print = checked("scull_program_print", c_void_p, c_int, _Out)
_save = checked("scull_program_save", c_void_p, c_char_p)
_load = checked("scull_program_load", c_char_p, _Out)

_WHOLE, _FOR_TEST, _STARTUP = range(3)
_TEXT, _DOT = range(2)

_entered: ContextVar[tuple[Program, ...]] = ContextVar("scull_programs", default=())


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, (list, tuple)) else [value]


class Program:
    """A model as data: variables, and the operators that compute them.

    Inside `with Program() as main:`, `layers.data` and `layers.parameter` add to it. An operator
    joins the program of its inputs. Any number of threads may use a program while none changes it.
    """

    def __init__(self) -> None:
        self._open(_create)

    def _open(self, make: Callable[..., None], *arguments: Any) -> Program:
        pointer = c_void_p()
        make(*arguments, byref(pointer))
        self._handle = Handle(pointer, _free)
        # For each program that this one descends from, how many variables they share.
        self._lineage: dict[object, int] = {}
        self._token = object()
        # How many variables were left each time some were taken back. Their numbers are used again.
        self._cuts: list[int] = []
        self._may_loop = make is _load  # and so a run may take for ever
        return self

    def __enter__(self) -> Program:
        _entered.set((*_entered.get(), self))
        return self

    def __exit__(self, *exception: object) -> None:
        _entered.set(_entered.get()[:-1])

    @staticmethod
    def of(*values: Any) -> Program:
        """The program of the first variable among the values and their lists, else the current."""
        found = [item for value in values for item in _listed(value) if isinstance(item, Variable)]
        entered = _entered.get()
        if entered and (not found or entered[-1]._has(found[0])):
            return entered[-1]
        if found:
            return found[0].program
        raise InvalidError(
            "there is no program to add to; call this inside `with scull.Program():`"
        )

    # ---- Variables

    def _has(self, variable: Variable) -> bool:
        source = variable.program
        number = variable._id  # which fails for one that was taken back
        return source is self or number <= self._lineage.get(source._token, 0)

    def _id_of(self, variable: Variable | str) -> int:
        if isinstance(variable, str):
            found: int = _find(self._handle, encode(variable))
            if not found:
                raise InvalidError(f"the program has no variable called {variable!r}")
            return found
        if not isinstance(variable, Variable):
            raise TypeError(
                f"found {type(variable).__name__}; expected a variable, such as layers.data gives"
            )
        if not self._has(variable):
            raise InvalidError(f"{variable.name} is a variable of another program")
        return variable._id

    def _info(self, var: int) -> _abi.VarInfo:
        info = _abi.VarInfo()
        _describe(self._handle, var, byref(info))
        return info

    def __contains__(self, name: Variable | str) -> bool:
        if isinstance(name, Variable):
            return self._has(name)
        return bool(_find(self._handle, encode(name)))

    def __getitem__(self, name: Variable | str) -> Variable:
        """The variable of that name, or this clone's own version of a variable."""
        return Variable(self, self._id_of(name))

    def __iter__(self) -> Iterator[Variable]:
        return iter(self.variables())

    def variables(self, role: str | None = None) -> list[Variable]:
        """All in the order of their making, or those with a `Variable.role`."""
        if role is not None and role not in _abi.ROLES:
            raise InvalidError(f"found the role {role!r}; expected one of: {', '.join(_abi.ROLES)}")
        every = [Variable(self, var) for var in range(1, _var_count(self._handle) + 1)]
        return [variable for variable in every if role in (None, variable.role)]

    def parameters(self) -> list[Variable]:
        """The variables that are learnt from their gradients."""
        return self.variables("parameter")

    def unique_name(self, stem: str) -> str:
        """The first of `fc1`, `fc2`... that no variable has as its name or before a dot."""
        taken = {variable.name.partition(".")[0] for variable in self.variables()}
        return next(f"{stem}{n}" for n in range(1, len(taken) + 2) if f"{stem}{n}" not in taken)

    # ---- Changing it

    def _declare(
        self, role: str, name: str, like: _abi.Tensor, init: Mapping[str, float]
    ) -> Variable:
        var = c_uint32()
        args = _abi.arg_list([_abi.setting(*item) for item in init.items()])
        _declare(self._handle, _abi.ROLES.index(role), encode(name), byref(like), args, byref(var))
        return Variable(self, var.value)

    def _inputs(self, slot: str, variables: Iterable[Variable | str | None]) -> list[_abi.Arg]:
        listed = [variables] if isinstance(variables, (str, Variable)) else variables
        return [_abi.input_arg(slot, 0 if v is None else self._id_of(v)) for v in listed]

    def append(
        self,
        operator: str,
        inputs: Mapping[str, Variable | Sequence[Variable | None] | None],
        attrs: Mapping[str, Any],
        outputs: Mapping[str, int],
    ) -> dict[str, list[Variable]]:
        """Appends an operator by the registry's own names. `layers` is the usual way.

        `outputs` says how many variables each output slot gets, and the result has them.
        """
        args = [_abi.setting(*item) for item in attrs.items()]
        for slot, given in inputs.items():
            args += [] if given is None else self._inputs(slot, _listed(given))
        made = {slot: [c_uint32() for _ in range(count)] for slot, count in outputs.items()}
        args += [_abi.pointing(slot, _abi.OUTPUT, var) for slot in made for var in made[slot]]
        _append(self._handle, encode(operator), _abi.arg_list(args))
        return {slot: [Variable(self, var.value) for var in made[slot]] for slot in made}

    @contextlib.contextmanager
    def transaction(self) -> Iterator[Program]:
        """Enters the program, and takes back all that was added to it if the block raises."""
        keep = False
        _begin(self._handle)
        try:
            with self:
                yield self
            keep = True
        finally:
            _end(self._handle, keep)
            if not keep:
                self._cuts.append(_var_count(self._handle))

    # ---- The whole

    def _derive(self, kind: int) -> Program:
        clone = object.__new__(Program)._open(_clone, self._handle, kind)
        clone._lineage = {**self._lineage, self._token: _var_count(self._handle)}
        clone._may_loop = self._may_loop
        return clone

    def clone(self, *, for_test: bool = False) -> Program:
        """A copy, in which this program's variables can also be fed and fetched.

        `for_test` leaves out gradients and updates, and turns off dropout and batch statistics.
        """
        return self._derive(_FOR_TEST if for_test else _WHOLE)

    @property
    def startup(self) -> Program:
        """The program that gives every stored variable its first value."""
        return self._derive(_STARTUP)

    def _text(self, kind: int) -> str:
        text = c_void_p()
        _print(self._handle, kind, byref(text))
        return take_text(text)

    def __str__(self) -> str:
        return self._text(_TEXT).rstrip("\n")

    def to_dot(self) -> str:
        """The graph in Graphviz's language, for `dot -Tsvg`."""
        return self._text(_DOT)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes it, without any values, for `Program.load` or a job's `model: {program: FILE}`."""
        _save(self._handle, encode(path))

    @staticmethod
    def load(path: str | os.PathLike[str]) -> Program:
        """Reads a program's file, and checks all of it."""
        return object.__new__(Program)._open(_load, encode(path))


class Variable:
    """A tensor of a program: a feed, a stored variable or an operator's output. It has no value.

    Arithmetic, `@`, `<`, `<=`, `>`, `>=`, `&`, `|`, `~` and indexing append operators. `==` asks
    whether two are one variable; `layers.equal` compares their elements.
    """

    __array_ufunc__ = None  # so that a NumPy scalar on the left leaves the operation to us

    def __init__(self, program: Program, var: int) -> None:
        self.program = program
        self._number = var
        self._cuts_before = len(program._cuts)

    @property
    def _id(self) -> int:
        if any(left < self._number for left in self.program._cuts[self._cuts_before :]):
            raise InvalidError("this variable was taken back when its block or transaction failed")
        return self._number

    @property
    def _type(self) -> _abi.Tensor:
        found: _abi.Tensor = self.program._info(self._id).type
        return found

    @property
    def name(self) -> str:
        """As given, or one such as `%7`."""
        name: bytes = self.program._info(self._id).name
        return name.decode(errors="surrogateescape")

    @property
    def role(self) -> str:
        """`feed`, `parameter`, `statistic`, an optimizer's `state`, or `temporary`."""
        return _abi.ROLES[int(self.program._info(self._id).role)]

    @property
    def shape(self) -> tuple[Any, ...]:
        """Its sizes, with None for one that is known only at run time."""
        like = self._type
        return tuple(None if size == _abi.ANY else size for size in like.shape[: like.rank])

    @property
    def dtype(self) -> str:
        """As in `float32`."""
        return _abi.DTYPES[int(self._type.dtype)]

    @property
    def kind(self) -> str:
        """`dense`, `sparse_rows` or `table`."""
        return _abi.KINDS[int(self._type.kind)]

    @property
    def levels(self) -> int:
        """1 if its rows form sequences, 2 if those form sequences again, and else 0."""
        return int(self._type.levels)

    @property
    def grad(self) -> Variable | None:
        """The gradient that `append_backward` has given it."""
        gradient = self.program._info(self._id).gradient
        return Variable(self.program, gradient) if gradient else None

    def rename(self, name: str) -> Variable:
        """Names an operator's output, and returns it."""
        _rename(self.program._handle, self._id, encode(name))
        return self

    def __repr__(self) -> str:
        shape = ", ".join("?" if size is None else str(size) for size in self.shape)
        notes = f", {self.kind}" * (self.kind != "dense") + f", levels={self.levels}" * bool(
            self.levels
        )
        return f"<Variable {self.name}: {self.dtype} [{shape}]{notes}>"

    def __eq__(self, other: object) -> bool:
        if isinstance(other, numbers.Real):
            raise TypeError(f"== cannot compare {self.name} with a number; use layers.equal")
        return (
            isinstance(other, Variable) and other.program is self.program and other._id == self._id
        )

    def __hash__(self) -> int:
        return hash((self.program, self._number))

    def __bool__(self) -> bool:
        raise TypeError(f"{self.name} has no value until its program runs; use layers.cond")

    def __iter__(self) -> Iterator[Variable]:
        raise TypeError(f"{self.name} is one variable, where a list of them was expected")

    __add__ = binary("add")
    __radd__ = binary("add", swapped=True)
    __sub__ = binary("subtract")
    __rsub__ = binary("subtract", swapped=True)
    __mul__ = binary("multiply")
    __rmul__ = binary("multiply", swapped=True)
    __truediv__ = binary("divide")
    __rtruediv__ = binary("divide", swapped=True)
    __pow__ = binary("pow")
    __rpow__ = binary("pow", swapped=True)
    __lt__ = binary("less_than")
    __gt__ = binary("less_than", swapped=True)
    __le__ = binary("at_most")
    __ge__ = binary("at_most", swapped=True)

    def __and__(self, other: Variable) -> Variable:
        expect_bools("&", self, other)
        return apply("where", self, other, self)

    def __or__(self, other: Variable) -> Variable:
        expect_bools("|", self, other)
        return apply("where", self, self, other)

    def __invert__(self) -> Variable:
        expect_bools("~", self)
        return apply("equal", self, False)

    def __matmul__(self, other: Variable) -> Variable:
        return apply("matmul", self, other)

    def __neg__(self) -> Variable:
        return self * -1

    def __abs__(self) -> Variable:
        return apply("abs", self)

    def __getitem__(self, index: Any) -> Variable:
        """Takes integers, slices with a positive step, and `...`, as NumPy does.

        Along an axis of unknown size, a bound that lies outside it is an error at run time.
        """
        return subscript(self, index)


def append_backward(
    loss: Variable,
    no_grad: Iterable[Variable | str] = (),
    *,
    feeds: Iterable[Variable | str] = (),
) -> list[tuple[Variable, Variable]]:
    """Appends the gradients of the *sum* of the elements of `loss`. A program has one such pass.

    It returns each parameter that the loss depends on, and each such one of `feeds`, with its
    gradient. No gradient is computed for, or flows through, the variables in `no_grad`.
    """
    program = Program.of(loss)
    args = program._inputs("NoGrad", no_grad) + program._inputs("Feed", feeds)
    _append_backward(program._handle, program._id_of(loss), _abi.arg_list(args))
    pairs = [(variable, variable.grad) for variable in program.variables()]
    return [(variable, grad) for variable, grad in pairs if grad is not None]
