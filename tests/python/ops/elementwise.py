"""Arithmetic, comparisons and casts."""

import numpy as np
import torch

from ops.oracle import Case, batch

INTEGERS = ("int32", "int64")


def stretchable(d, count):
    """Shapes that broadcast, each with whether it has all the rows of the batch."""
    whole = d.shape(0, 4)
    for _ in range(count):
        shape = [size if d.integer(0, 2) else 1 for size in whole][d.choice(0, 0, 1, 2) :]
        yield shape, len(shape) == len(whole) > 0 and shape[0] == whole[0] != 1


def operands(*draws, names=("x", "y")):
    def draw(d):
        drawn = zip(names, draws, stretchable(d, len(names)), strict=True)
        return {name: batch(f(d, s)) if rows else f(d, s) for name, f, (s, rows) in drawn}

    return draw


def reals(d, shape):
    return d.floats(shape)


def positive(d, shape):
    return d.floats(shape, 0.2, 3)


def whole(d, shape):
    """So few that many tie."""
    return np.asarray(d.ints(shape, 5) - 2, d.dtype)


def natural(d, shape):
    return d.ints(shape, 3, d.dtype)


def truths(d, shape):
    return d.ints(shape, 2, "bool")


def binary(name, reference, x=reals, y=reals, **options):
    return Case(name, operands(x, y), lambda x, y: reference(x, y), rounds=10, **options)


def draw_clip(d):
    bounds = d.choice(dict(min=-1), dict(max=0.5), dict(min=-0.3, max=1), dict(min=0, max=0))
    return dict(x=batch(d.choice(reals, whole)(d, d.shape())), **bounds)


CLOSED = dict(add=torch.add, subtract=torch.sub, multiply=torch.mul)
CHOOSING = dict(maximum=torch.maximum, minimum=torch.minimum, less_than=torch.lt, equal=torch.eq)

CASES = [
    *(binary(name, f) for name, f in CLOSED.items()),
    *(binary(name, f, whole, whole) for name, f in CHOOSING.items()),
    *(binary(name, f, whole, whole, dtypes=INTEGERS) for name, f in (CLOSED | CHOOSING).items()),
    binary("divide", torch.div, y=positive),
    binary("pow", torch.pow, positive),
    binary("pow", torch.pow, whole, natural, label="whole", constants=("y",)),
    Case(
        "where",
        operands(truths, reals, reals, names=("condition", "x", "y")),
        lambda condition, x, y: torch.where(condition, x, y),
        rounds=10,
    ),
    Case(
        "multiply",
        lambda d: dict(x=d.floats([3]), y=d.sequences([2, 1])),
        lambda x, y: y.like(x * y.values),
        label="sequences",
    ),
    Case(
        "scale",
        lambda d: dict(x=d.batch(d.shape()), scale=d.choice(-1, 0.3), bias=d.choice(0, 1.7)),
        lambda x, scale, bias: scale * x + bias,
    ),
    Case("clip", draw_clip, lambda x, **bounds: x.clamp(**bounds)),
    Case("cast", lambda d: dict(x=d.batch(d.shape()), to="float64"), lambda x, to: x * 1),
]
