"""The operators that take an index. basics.py has the dense `sum` and a plain `lookup_table`."""

import numpy as np
import torch
import torch.nn.functional as F

import scull
from ops.oracle import Case, Ragged, batch
from scull import layers


def index(d, shape, below):
    return d.ints(shape, below, d.choice("int32", "int64", "uint64"))


def ragged_index(d, row_shape, below):
    lengths = d.lengths()
    return scull.Sequences.from_lengths(index(d, (sum(lengths), *row_shape), below), lengths)


def sequence_of_each(ids):
    return torch.arange(ids.count).repeat_interleave(torch.tensor(np.diff(ids.offsets[-1])))


def draw_picks(d, whole_slices):
    """X, an index into it, the axis, and the shape that it picks."""
    shape = [d.size() for _ in range(d.integer(1, 3))]
    axis = d.integer(-len(shape), len(shape) - 1)
    picked = list(shape)
    picked[axis] = d.rows(9)
    ids = index(d, picked[axis] if whole_slices else picked, shape[axis])
    return dict(x=d.floats(shape), index=ids, axis=axis), picked


def draw_scatter(d, whole_slices):
    drawn, picked = draw_picks(d, whole_slices)
    return dict(drawn, updates=d.floats(picked))


def draw_gather_nd(d):
    shape = [d.size() for _ in range(d.integer(1, 4))]
    outer = d.shape(1, 2)
    columns = [d.ints(outer, size) for size in shape[: d.integer(1, len(shape))]]
    return dict(x=d.floats(shape), index=batch(np.stack(columns, -1)))


def draw_one_hot(d):
    classes = d.size()
    return dict(index=batch(index(d, d.shape(), classes)), num_classes=classes, dtype=d.dtype)


def draw_coordinates(d):
    count, shape = d.rows(12), [d.size(3) for _ in range(d.integer(1, 3))]
    ids = np.stack([d.ints(count, size) for size in shape], -1)
    return dict(index=batch(ids), values=d.batch((count, *d.choice((), (2,)))), shape=shape)


def densify(coordinates, values, shape):
    zeros = values.new_zeros(*shape, *values.shape[1:])
    return zeros.index_put(tuple(coordinates), values, accumulate=True)


def draw_rows(d):
    width = d.size()
    ids = ragged_index(d, (), width)
    return dict(index=ids, values=d.batch(len(ids.values)), shape=[width])


def densify_rows(index, values, shape):
    return densify([sequence_of_each(index), index.values.long()], values, [index.count, *shape])


def draw_sparse_matmul(d):
    y = d.floats(d.choice((d.size(),), (d.size(), d.size(20))))
    ids = ragged_index(d, d.choice((), (1,)), len(y))
    return dict(index=ids, y=y, values=d.batch(ids.values.shape) if d.round % 3 else None)


def sparse_matmul(index, y, values):
    columns = index.like(index.values.flatten())
    values = torch.ones(len(columns.values), dtype=y.dtype) if values is None else values.flatten()
    return densify_rows(columns, values, [len(y)]) @ y


def draw_segments(mode):
    def draw(d):
        shape, count = (d.rows(12), *d.choice((), (d.size(),), (2, 3))), d.size()
        ids = index(d, shape[0], count)
        x = d.batch(shape).round(0 if d.round == 5 else 6)  # for ties
        if d.flag():
            return dict(x=x, index=batch(np.sort(ids)), mode=mode)
        return dict(x=x, index=batch(ids), mode=mode, num_segments=count + 1)

    return draw


def segment_reduce(x, index, mode, num_segments=0):
    reduce = dict(sum=torch.sum, mean=torch.mean, max=torch.amax, min=torch.amin)[mode]
    parts = [x[index == i] for i in range(num_segments or max(index.tolist(), default=-1) + 1)]
    rows = [reduce(part, 0) if len(part) else part.sum(0) for part in parts]
    return torch.stack(rows) if rows else x


def shared_rows(w, first, second, dense):
    """Sums two gradients of W that are sparse rows, and perhaps one that is dense."""
    looked_up = [layers.lookup_table(w, ids, sparse=True) for ids in (first, second)]
    return (*looked_up, layers.relu(w)) if dense else tuple(looked_up)


def draw_shared_rows(d):
    height = d.size()
    ids = {name: batch(index(d, d.rows(), height)) for name in ("first", "second")}
    return dict(w=d.floats((height, d.size())), dense=d.round % 2 == 1, **ids)


def pairs_of(x):
    rows, columns = torch.tril_indices(x.shape[1], x.shape[1], -1)
    return (x @ x.mT)[:, rows, columns]


def draw_pooled(d):
    height, sections = d.size(), [d.size(), d.size()]
    ids = batch(index(d, d.shape(2, 2), height))
    w = d.floats((height, sum(sections)))
    return dict(w=w, ids=ids, sections=sections, summed=[0], paired=[1], sparse=d.flag())


def pooled_lookup(w, ids, sections, **_):
    summed, paired = w[ids.long()].split(sections, -1)
    return [summed.sum(1), pairs_of(paired).sum(1, keepdim=True)]


def draw_lists(d):
    height, lengths = d.size(), d.ints((d.rows(), 3), 4, "int32")
    return dict(
        w=d.floats((height, d.size())),
        ids=batch(index(d, lengths.sum(), height)),
        values=d.batch(lengths.sum()),
        lengths=batch(lengths),
        pools=[0, 1, 2],
    )


def lookup_lists(w, ids, values, lengths, pools):
    lists = Ragged(w[ids.long()] * values[:, None], np.cumsum([0, *lengths.flatten()])).split()
    pooled = [
        (torch.sum, torch.mean, torch.amax)[i % 3](part, 0) if len(part) else part.sum(0)
        for i, part in enumerate(lists)
    ]
    return (torch.stack(pooled) if pooled else w[:0]).reshape(len(lengths), 3, w.shape[1])


def draw_fields(d):
    return dict(x=d.batch(d.shape(3, 3)))


CASES = [
    Case(
        "gather",
        lambda d: draw_picks(d, True)[0],
        lambda x, index, axis: x.index_select(axis, index),
        "slices",
    ),
    Case(
        "gather",
        lambda d: draw_picks(d, False)[0],
        lambda x, index, axis: x.gather(axis, index.long()),
        "elements",
    ),
    Case(
        "gather",
        lambda d: dict(x=index(d, (5, d.size()), 2**31), index=ragged_index(d, (), 5)),
        lambda x, index: index.like(x[index.values.long()]),
        "integers",
        dtypes=("float32",),
    ),
    Case(
        "scatter_add",
        lambda d: draw_scatter(d, True),
        lambda x, index, axis, updates: x.index_add(axis, index, updates),
        "slices",
    ),
    Case(
        "scatter_add",
        lambda d: draw_scatter(d, False),
        lambda x, index, axis, updates: x.scatter_add(axis, index.long(), updates),
        "elements",
    ),
    Case("gather_nd", draw_gather_nd, lambda x, index: x[index.unbind(-1)]),
    Case(
        "one_hot",
        draw_one_hot,
        lambda index, num_classes, dtype: F.one_hot(index.long(), num_classes),
    ),
    Case(
        "sparse_to_dense",
        draw_coordinates,
        lambda index, values, shape: densify(index.T, values, shape),
    ),
    Case("sparse_to_dense", draw_rows, densify_rows, "sequences"),
    Case("sparse_matmul", draw_sparse_matmul, sparse_matmul),
    *(
        Case("segment_reduce", draw_segments(mode), segment_reduce, mode)
        for mode in ("sum", "mean", "max", "min")
    ),
    Case(
        shared_rows,
        draw_shared_rows,
        lambda w, first, second, dense: (w[first.long()], w[second.long()], w.relu())[: 2 + dense],
    ),
    Case("pooled_lookup", draw_pooled, pooled_lookup),
    Case("lookup_lists", draw_lists, lookup_lists, constants=("values",)),
    Case("fm_interaction", draw_fields, lambda x: pairs_of(x).sum(1, keepdim=True)),
    Case("dot_interaction", draw_fields, pairs_of),
]
