"""Operators of the model zoo, which also show the ways to write a case."""

import torch

from ops.oracle import Case, batch


def draw_mul(d):
    shape, leading = d.shape(3, 4), d.choice(1, 2)
    depth = torch.Size(shape[leading:]).numel()
    return dict(x=d.batch(shape), y=d.floats((depth, d.size())), leading_dims=leading)


def draw_lookup(d):
    sections, height = [d.size(), d.size()], d.size()
    return dict(
        w=d.floats((height, sum(sections))),
        ids=batch(d.ints(d.shape(1, 2), height)),
        sections=sections,
        sparse=d.flag(),
    )


def draw_sum(d):
    shape = d.shape()
    return dict(x=[d.batch(shape) for _ in range(d.integer(1, 3))])


CASES = [
    Case("mul", draw_mul, lambda x, y, leading_dims: x.flatten(leading_dims) @ y),
    Case("sum", draw_sum, lambda x: sum(x)),
    Case("lookup_table", draw_lookup, lambda w, ids, sections, **_: [*w[ids].split(sections, -1)]),
    Case("relu", lambda d: dict(x=d.sequences([d.size()])), lambda x: x.like(x.values.relu())),
    Case(
        "sequence_pool",
        lambda d: dict(x=d.sequences([d.size()]), mode="sum"),
        lambda x, mode: torch.stack([part.sum(0) for part in x.split()]),
        label="sum",
    ),
]
