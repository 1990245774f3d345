"""The optimizers, with the settings and defaults that they have in a job.

A loss has a value for each row. They descend its *mean* over the batch's rows, or over its
sequences, as a job does; `Ftrl` alone descends the sum. A scalar loss is taken as it is.
"""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Mapping
from ctypes import POINTER, c_char_p, c_void_p
from typing import Any, ClassVar

from scull import _abi
from scull._layers import parameter
from scull._native import InvalidError, checked, encode
from scull._operators import OPERATORS
from scull.program import Program, Variable, append_backward
from scull.regularizers import Regularizer

__all__ = [
    "SGD",
    "Adadelta",
    "Adagrad",
    "Adam",
    "Adamax",
    "DecayedAdagrad",
    "Ftrl",
    "Momentum",
    "Optimizer",
    "RMSprop",
    "RowwiseAdagrad",
]

_append = checked("scull_program_append_optimizer", c_void_p, c_char_p, POINTER(_abi.Arg))


class Optimizer:
    """What all optimizers share.

    `schedule` has the keys of a job's, as in `{"type": "cosine", "steps": 1000}`. `clip_norm`
    bounds the norm of all the program's mean gradients together.
    """

    type: ClassVar[str]

    def __init_subclass__(cls) -> None:
        operator = OPERATORS[cls.type]
        settings = ", ".join(f"{name}={attr['default']}" for name, attr in operator.attrs.items())
        cls.__doc__ = cls.__doc__ or f"{operator.doc}\n\nIts settings are {settings}."

    def __init__(
        self,
        lr: float | None = None,
        *,
        schedule: Mapping[str, Any] | None = None,
        clip_norm: float | None = None,
        **settings: float,
    ) -> None:
        if not isinstance(lr, (numbers.Real, type(None))):
            raise TypeError(
                f"{self.type}: lr: found {type(lr).__name__}; expected a number. "
                "`minimize` and `apply` choose the parameters"
            )
        if "betas" in settings:
            raise InvalidError(f"{self.type}: found betas; expected beta1 and beta2")
        given = {"lr": lr, "clip_norm": clip_norm, **settings}
        given.update({f"schedule.{key}": value for key, value in (schedule or {}).items()})
        self._settings = [_abi.setting(*item) for item in given.items() if item[1] is not None]
        with Program():  # so that a wrong setting is refused here, and not where it is used
            self.minimize(parameter("trial", [1, 1]))

    def minimize(
        self,
        loss: Variable,
        *,
        no_grad: Iterable[Variable | str] = (),
        regularizer: Regularizer | None = None,
    ) -> list[tuple[Variable, Variable]]:
        """Appends the backward pass and the updates, and returns what `append_backward` does."""
        with Program.of(loss).transaction():
            pairs = append_backward(regularizer(loss) if regularizer else loss, no_grad)
            self.apply(pairs)
            return pairs

    def apply(self, pairs: Iterable[tuple[Variable, Variable]]) -> None:
        """Appends the updates of some parameters, so that others can have another optimizer.

        Each comes with its gradient from `append_backward`, or with one computed from that.
        """
        listed = list(pairs)
        if not listed:
            return
        program = Program.of(*listed)
        args = list(self._settings)
        for weights, grad in listed:
            args += program._inputs("Param", [weights]) + program._inputs("Grad", [grad])
        _append(program._handle, encode(self.type), _abi.arg_list(args))


class SGD(Optimizer):
    type = "sgd"


class Momentum(Optimizer):
    type = "momentum"


class Adagrad(Optimizer):
    type = "adagrad"


class RowwiseAdagrad(Optimizer):
    type = "rowwise_adagrad"


class DecayedAdagrad(Optimizer):
    type = "decayed_adagrad"


class Adadelta(Optimizer):
    type = "adadelta"


class RMSprop(Optimizer):
    type = "rmsprop"


class Adam(Optimizer):
    type = "adam"


class Adamax(Optimizer):
    type = "adamax"


class Ftrl(Optimizer):
    type = "ftrl"
