"""The operators that rearrange elements, which they do for any dtype."""

import numpy as np
import torch
from torch.nn import functional

from ops.oracle import Case, batch


def values(d, shape):
    drawn = d.floats(shape) if "float" in d.dtype else d.ints(shape, 200, d.dtype)
    return batch(drawn) if len(shape) else drawn


def inner_axis(d, rank):
    return d.integer(1, rank - 1) - rank * d.flag()


def resized(shape, axis, size):
    shape = list(shape)
    shape[axis] = size
    return shape


def draw_reshape(d):
    a, b = d.size(), d.size()
    shape = d.choice([0, -1], [-1, b], [0, b, -1, 1], [-1], [0, 0, b])
    return dict(x=values(d, (d.rows(), a, b)), shape=shape)


def reshape(x, shape):
    if shape[0] == 0:  # which leaves no doubt about a -1, even if there are no rows
        sizes = [size or x.shape[i] for i, size in enumerate(shape)]
        return x.reshape(len(x), *torch.empty(x.shape[1:]).reshape(sizes[1:]).shape)
    return x.reshape(shape)


def draw_squeeze(d):
    return dict(x=values(d, (d.rows(), 1, d.size(2), 1)), axes=d.choice([], [1], [-1, 1]))


def squeeze(x, axes):
    gone = [axis % 4 for axis in axes] or [axis for axis in (1, 2, 3) if x.shape[axis] == 1]
    return x.reshape([size for axis, size in enumerate(x.shape) if axis not in gone])


def draw_transpose(d):
    shape = d.shape(1, 6)
    axes = [axis - len(shape) * d.flag() for axis in d.rng.permutation(len(shape)).tolist()]
    return dict(x=values(d, shape), axes=axes)


def draw_concat(d):
    shape = d.shape(2, 4)
    axis = inner_axis(d, len(shape))
    return dict(
        x=[values(d, resized(shape, axis, d.integer(0, 3))) for _ in range(d.size(3))], axis=axis
    )


def draw_split(d):
    shape, sections = d.shape(2, 4), [d.integer(0, 3) for _ in range(d.size(3))]
    axis = d.integer(-len(shape), len(shape) - 1)
    return dict(x=values(d, resized(shape, axis, sum(sections))), axis=axis, sections=sections)


def draw_stack(d):
    shape = d.shape(0, 3)
    axis = d.integer(-len(shape) - 1, len(shape))
    return dict(x=[values(d, shape) for _ in range(d.size(3))], axis=axis)


def draw_tile(d):
    repeats = [d.integer(d.round != 2, 3) for _ in range(d.integer(1, 4))]
    return dict(x=values(d, d.shape(1, 3)), repeats=repeats)


def draw_slice(d):
    shape = d.shape()
    axis = d.integer(-len(shape), len(shape) - 1)
    size = shape[axis]
    places = sorted(d.integer(0, size) for _ in range(2))
    start, end = (place - size * (place < size and d.flag()) for place in places)
    bounds = d.choice(dict(start=start), dict(end=end), dict(start=start, end=end))
    return dict(x=values(d, shape), axis=axis, step=d.size(3), **bounds)


def sliced(x, axis, step, start=None, end=None):
    return x.movedim(axis, 0)[start:end:step].movedim(0, axis)


def draw_crop(d):
    shape = d.shape()
    offsets = [d.integer(0, size // 2) for size in shape]
    sizes = [d.choice(-1, (size + 1) // 2) for size in shape]
    return dict(x=values(d, shape), offsets=offsets, shape=sizes)


def crop(x, offsets, shape):
    windows = zip(offsets, shape, strict=True)
    return x[tuple(slice(at, None if size < 0 else at + size) for at, size in windows)]


def draw_pad(d):
    shape = d.shape()
    pad = [d.integer(0, 2) for _ in range(2 * d.integer(1, len(shape)))]
    return dict(x=values(d, shape), pad=pad, value=d.choice(0, 1))


def draw_mirror(d):
    shape, mode = d.shape(2, 4), d.choice("reflect", "symmetric")
    widest = [size - (mode == "reflect") for size in reversed(shape) if size]
    return dict(x=values(d, shape), pad=[d.integer(0, w) for w in widest for _ in "ab"], mode=mode)


def mirror(x, pad, mode):
    """NumPy mirrors each axis's places, since PyTorch has only some ranks and one mode."""
    for i in range(len(pad) // 2):
        places = np.pad(np.arange(x.shape[-1 - i]), pad[2 * i : 2 * i + 2], mode)
        x = x.index_select(-1 - i, torch.from_numpy(places))
    return x


def draw_multiplex(d):
    shape, count = d.shape(), d.size(4)
    index = d.ints(d.choice(shape[:1], (shape[0], 1)), count, d.choice("int32", "int64"))
    return dict(x=[values(d, shape) for _ in range(count)], index=batch(index))


def multiplex(x, index):
    return torch.stack(x)[index.flatten().long(), torch.arange(len(index))]


def case(*arguments, **options):
    return Case(*arguments, rounds=8, dtypes=("float64", "float32", "int32", "bool"), **options)


CASES = [
    case("reshape", draw_reshape, reshape),
    case("squeeze", draw_squeeze, squeeze),
    case("transpose", draw_transpose, lambda x, axes: x.permute(axes)),
    case("concat", draw_concat, lambda x, axis: torch.cat(x, axis)),
    case("split", draw_split, lambda x, axis, sections: list(x.split(sections, axis))),
    case("stack", draw_stack, lambda x, axis: torch.stack(x, axis)),
    case("tile", draw_tile, lambda x, repeats: x.tile(repeats)),
    case("slice", draw_slice, sliced),
    case("crop", draw_crop, crop),
    case("pad", draw_pad, lambda x, pad, value: functional.pad(x, pad, value=value)),
    case("pad", draw_mirror, mirror, label="mirror"),
    case("multiplex", draw_multiplex, multiplex),
]
