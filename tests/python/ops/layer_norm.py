"""Layer normalisation."""

import torch.nn.functional as F

from ops.oracle import Case


def draw(d):
    shape = d.shape(2, 4)
    axis = d.choice(-1, d.integer(1, len(shape) - 1))
    scale, bias = (d.floats(shape[axis:]) if d.flag() else None for _ in range(2))
    return dict(x=d.batch(shape) * 3 + 10, scale=scale, bias=bias, axis=axis)


def layer_norm(x, scale, bias, axis):
    out = F.layer_norm(x, x.shape[axis:], scale)
    return out if bias is None else out + bias


CASES = [Case("layer_norm", draw, layer_norm, rounds=12)]
