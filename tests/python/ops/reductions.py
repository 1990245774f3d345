"""Reductions, running sums and rankings."""

import torch

from ops.oracle import Case, batch


def tying(d, shape):
    return batch(d.ints(shape, 4, d.dtype))


def draw_reduction(d, values=lambda d, shape: d.batch(shape), empty=False):
    """Unless it may be `empty`, it leaves out the axis of an empty batch."""
    shape = d.shape(2, 5)
    candidates = d.rng.permutation(range(not empty and shape[0] == 0, len(shape))).tolist()
    count = d.integer(not shape[0], len(candidates))
    axes = [axis - len(shape) * d.flag() for axis in candidates[:count]]
    return dict(x=values(d, shape), axes=axes, keep_dims=d.flag())


def reduction(name, function, **options):
    def reference(x, axes, keep_dims):
        return function(x, axes or list(range(x.dim())), keepdim=keep_dims)

    return Case(name, lambda d: draw_reduction(d, **options), reference, rounds=10)


def draw_stddev(d):
    shape = (d.rows(), d.size(least=2), d.size(), d.size(least=2))
    axes = d.choice([1], [-1], [1, 3], [2, 1])
    return dict(x=d.batch(shape, 10, 12), axes=axes, correction=d.integer(0, 1))


def draw_along(d):
    shape = [*d.shape(1, 3), d.size(40)]
    return dict(x=tying(d, shape), axis=d.integer(-len(shape), len(shape) - 1))


def cumsum(x, axis, reverse):
    return x.flip(axis).cumsum(axis).flip(axis) if reverse else x.cumsum(axis)


def draw_top_k(d):
    drawn = draw_along(d)
    return dict(drawn, k=d.integer(0, drawn["x"].shape[drawn["axis"]]), largest=d.flag())


def top_k(x, axis, k, largest):
    """torch.topk leaves the order of ties open."""
    ranked = x.sort(dim=axis, descending=largest, stable=True)
    return tuple(part.narrow(axis, 0, k) for part in ranked)


CASES = [
    reduction("reduce_sum", torch.sum, empty=True),
    reduction("reduce_mean", torch.mean),
    reduction("reduce_max", torch.amax, values=tying),
    reduction("reduce_min", torch.amin, values=tying),
    Case("reduce_stddev", draw_stddev, lambda x, axes, correction: x.std(axes, bool(correction))),
    Case("cumsum", lambda d: dict(draw_along(d), reverse=d.flag()), cumsum),
    Case("top_k", draw_top_k, top_k, rounds=10),
    Case(
        "argsort",
        lambda d: dict(draw_along(d), descending=d.flag()),
        lambda x, axis, descending: x.sort(dim=axis, descending=descending, stable=True).indices,
        rounds=10,
    ),
]
