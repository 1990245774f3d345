"""Products of matrices, and their kin. basics.py has `mul`."""

import numpy as np
import torch
import torch.nn.functional as F

from ops.oracle import Case


def draw_matmul(x_rank, y_rank):
    def draw(d):
        count, m, k, n = d.rows(), d.size(), d.size(least=0 if d.round == 2 else 1), d.size()
        flips = dict(transpose_x=d.flag(), transpose_y=d.flag())
        counts = d.choice((count, count), (count, 1), (1, count))
        x = (k, m) if flips["transpose_x"] else (m, k)
        y = (n, k) if flips["transpose_y"] else (k, n)
        x = (k,) if x_rank == 1 else (counts[0], *x)[-x_rank:]
        y = (k,) if y_rank == 1 else (counts[1], *y)[-y_rank:]
        return dict(x=d.floats(x), y=d.floats(y), **flips)

    return draw


def matmul(x, y, transpose_x=False, transpose_y=False):
    x = x.mT if transpose_x and x.ndim > 1 else x
    return x @ (y.mT if transpose_y and y.ndim > 1 else y)


def draw_heads(d):
    shape = (d.rows(), d.size(), d.size(), d.size())
    return dict(x=d.batch(shape), y=d.batch(shape), transpose_y=True)


def draw_pairs(d):
    shape = d.shape(2, 3)
    return dict(x=d.batch(shape), y=d.batch(shape) if d.flag() else d.floats((1, shape[-1])))


def draw_row_norm(d):
    x = d.batch(d.shape(1, 3))
    x[: d.round % 2] *= 1e-3  # below eps
    return dict(x=x, p=d.choice(1, 2), eps=0.05)


def draw_circular_conv(d):
    rows, width = d.rows(), d.size(9)
    return dict(x=d.batch((rows, width)), y=d.batch((rows, d.integer(0, (width - 1) // 2) * 2 + 1)))


def circular_conv(x, y):
    half = y.shape[1] // 2
    return sum(x.roll(half - j, 1) * y[:, j, None] for j in range(y.shape[1]))


def draw_inverse(d):
    n = d.size(9)
    heavy = 6 * np.eye(n, dtype=d.dtype)[d.rng.permutation(n)]
    return dict(x=d.floats((*d.shape(0, 2), n, n)) + heavy)


def draw_set_diag(d):
    *outer, m, n = shape = d.shape(2, 4)
    return dict(x=d.floats(shape), diagonal=d.floats((*outer, min(m, n))))


def set_diag(x, diagonal):
    out = x.clone()
    out.diagonal(0, -2, -1).copy_(diagonal)
    return out


CASES = [
    *(
        Case("matmul", draw_matmul(x, y), matmul, f"{x}x{y}", rounds=4 if 1 in (x, y) else 10)
        for x in (1, 2, 3)
        for y in (1, 2, 3)
    ),
    Case("matmul", draw_heads, matmul, "heads"),
    Case(
        "matmul",
        lambda d: dict(x=d.sequences([3]), y=d.floats((3, d.size()))),
        lambda x, y: x.like(x.values @ y),
        "sequences",
    ),
    Case("cos_sim", draw_pairs, lambda x, y: F.cosine_similarity(x, y, -1)[..., None]),
    Case("squared_l2_distance", draw_pairs, lambda x, y: (x - y).square().sum(-1, keepdim=True)),
    Case("row_norm", draw_row_norm, lambda x, p, eps: F.normalize(x, p, -1, eps), rounds=10),
    Case("circular_conv", draw_circular_conv, circular_conv),
    Case("inverse", draw_inverse, lambda x: torch.linalg.inv(x)),
    Case("set_diag", draw_set_diag, set_diag),
]
