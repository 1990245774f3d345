"""Activations."""

import math

import torch
from torch.nn import functional

from ops.oracle import Case


def unary(name, reference, low=-6, high=6, **attrs):
    return Case(
        name,
        lambda d: dict(x=d.batch(d.shape(), low, high), **attrs),
        lambda x, **_: reference(x),
        rounds=4,
    )


def draw_along(d):
    shape = d.shape()
    return dict(x=d.batch(shape, -60, 60), axis=d.integer(-len(shape), len(shape) - 1))


def draw_prelu(d):
    shape = d.shape(2, 4)
    axis = d.choice(1, -1)
    return dict(x=d.batch(shape), weight=d.floats([d.choice(1, shape[axis])]), axis=axis)


def prelu(x, weight, axis):
    return functional.prelu(x.movedim(axis, 1), weight).movedim(1, axis)


def draw_maxout(d):
    shape, axis, groups = list(d.shape(2, 4)), d.choice(1, -1), d.size(3)
    shape[axis] *= groups
    return dict(x=d.batch(shape), groups=groups, axis=axis)


def maxout(x, groups, axis):
    axis %= x.dim()
    return x.unflatten(axis, (x.shape[axis] // groups, groups)).amax(axis + 1)


CASES = [
    *(unary(name, getattr(torch, name)) for name in ("sigmoid", "tanh", "exp", "square", "abs")),
    unary("log", torch.log, 0.01, 9),
    unary("sqrt", torch.sqrt, 0.01, 9),
    unary("scaled_tanh", lambda x: 1.7159 * torch.tanh(2 / 3 * x)),
    unary("softrelu", lambda x: x.clamp(-4, 4).exp().log1p(), threshold=4),
    Case("softmax", draw_along, lambda x, axis: x.softmax(axis), rounds=10),
    Case("log_softmax", draw_along, lambda x, axis: x.log_softmax(axis), rounds=10),
    unary("dropout", torch.clone, training=False),
    unary("prior_correction", lambda x: x + math.log(0.2), rate=0.2, training=False),
    Case("prelu", draw_prelu, prelu),
    Case("maxout", draw_maxout, maxout),
]
