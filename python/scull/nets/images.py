"""Convolutional layers, and batch normalisation."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Sequence
from typing import Literal, Union

from scull._layers import activate, parameter
from scull._native import InvalidError
from scull._operators import function_of
from scull.initializers import Initializer, Uniform
from scull.program import Program, Variable

Activation = Union[str, Callable[[Variable], Variable], None]
Layout = Literal["NCHW", "NHWC"]
Sides = Union[int, Sequence[int]]


def _channels(name: str, x: Variable, layout: Layout) -> int:
    if layout not in ("NCHW", "NHWC"):
        raise InvalidError(f"{name}: found the layout {layout!r}; expected 'NCHW' or 'NHWC'")
    channels: int | None = len(x.shape) > 1 and x.shape[1 if layout == "NCHW" else -1]
    if not channels:
        raise InvalidError(
            f"{name}: found {x!r}; expected a batch with known channels, as {layout}"
        )
    return channels


def _pair(name: str, kernel_size: Sides) -> list[int]:
    sides = list(kernel_size) if isinstance(kernel_size, Sequence) else [kernel_size]
    valid = all(isinstance(s, numbers.Integral) and s > 0 for s in sides)
    if len(sides) not in (1, 2) or not valid:
        raise InvalidError(f"{name}: kernel_size is {kernel_size!r}; expected 1 or 2 sides, from 1")
    return [sides[0], sides[-1]]


def conv2d(
    x: Variable,
    filters: int,
    kernel_size: Sides,
    activation: Activation = None,
    *,
    stride: Sides = 1,
    padding: Sides = 0,
    dilation: Sides = 1,
    groups: int = 1,
    bias: bool = True,
    layout: Layout = "NCHW",
    init: Initializer | float | None = None,
    name: str | None = None,
) -> Variable:
    """A convolution with `NAME.weight` and `NAME.bias`, shaped and started as in PyTorch.

    With an `init` for the weights, the bias starts at zero. Layers of one name share parameters.
    """
    with Program.of(x).transaction() as program:
        x = program[x]
        name = name or program.unique_name("conv")
        channels = _channels(name, x, layout)
        if groups < 1 or channels % groups:
            raise InvalidError(f"{name}: groups is {groups}; expected a divisor of {channels}")
        shape = [filters, channels // groups, *_pair(name, kernel_size)]
        usual = Uniform(1 / math.sqrt(math.prod(shape[1:])))
        weight = parameter(f"{name}.weight", shape, x.dtype, init=usual if init is None else init)
        first = usual if init is None else 0
        shift = parameter(f"{name}.bias", [filters], x.dtype, init=first) if bias else None
        windows = {"stride": stride, "padding": padding, "dilation": dilation}
        out = function_of("conv2d")(x, weight, shift, groups=groups, layout=layout, **windows)
        return activate(out, activation)


def batch_norm(
    x: Variable,
    activation: Activation = None,
    *,
    eps: float = 1e-5,
    momentum: float = 0.1,
    layout: Layout = "NCHW",
    name: str | None = None,
) -> Variable:
    """Normalises each column or channel, and learns `NAME.weight` and `NAME.bias` for it.

    Training uses the moments of the batch, or in a job of each lane, and averages them in
    `NAME.mean` and `NAME.variance`, which a clone for test uses.
    """
    with Program.of(x).transaction() as program:
        x = program[x]
        name = name or program.unique_name("batch_norm")
        shape = [_channels(name, x, layout)]
        stored = [
            parameter(f"{name}.weight", shape, x.dtype, init=1),
            parameter(f"{name}.bias", shape, x.dtype),
            parameter(f"{name}.mean", shape, x.dtype, statistic=True),
            parameter(f"{name}.variance", shape, x.dtype, init=1, statistic=True),
        ]
        normal = function_of("batch_norm")(x, *stored, eps=eps, momentum=momentum, layout=layout)
        return activate(normal, activation)


def img_conv_group(
    x: Variable,
    filters: Sequence[int],
    kernel_size: Sides = 3,
    activation: Activation = "relu",
    *,
    with_batch_norm: bool = False,
    dropout: float = 0.0,
    pool_size: Sides = 2,
    pool_stride: Sides | None = None,
    pool_mode: Literal["max", "mean"] = "max",
    layout: Layout = "NCHW",
    name: str | None = None,
) -> Variable:
    """A convolution for each of `filters`, padded by half its size, and then one pooling.

    Batch norm comes before each activation and takes the place of the bias; dropout comes after
    it. The layers are `NAME.conv1`, `NAME.norm1` and so on.
    """
    with Program.of(x).transaction() as program:
        name = name or program.unique_name("group")
        if not isinstance(filters, Sequence) or not filters:
            raise InvalidError(f"{name}: filters is {filters!r}; expected a list, as in [32, 32]")
        padding = [side // 2 for side in _pair(name, kernel_size)]
        for n, count in enumerate(filters, 1):
            x = conv2d(
                x,
                count,
                kernel_size,
                padding=padding,
                bias=not with_batch_norm,
                layout=layout,
                name=f"{name}.conv{n}",
            )
            if with_batch_norm:
                x = batch_norm(x, layout=layout, name=f"{name}.norm{n}")
            x = activate(x, activation)
            if dropout:
                x = function_of("dropout")(x, rate=dropout)
        pooled: Variable = function_of("pool2d")(
            x, kernel_size=pool_size, stride=pool_stride, mode=pool_mode, layout=layout
        )
        return pooled
