"""The operators of sequences, and CTC."""

import functools
import itertools

import numpy as np
import torch
from torch.nn import functional

import scull
from ops.oracle import Case, Ragged, with_internal_outputs


def nest(d, sequences):
    """In some rounds, groups the sequences, with an empty group among them."""
    if not d.flag():
        return sequences
    cut = d.integer(0, len(sequences))
    return scull.Sequences(sequences.values, [0, cut, cut, len(sequences)], *sequences.offsets)


def draw_leveled(d):
    x = nest(d, d.sequences([d.size() for _ in range(d.integer(0, 2))]))
    return dict(x=x, level=d.integer(-len(x.offsets), len(x.offsets) - 1))


def lengths_at(x, level):
    """How many rows each sequence of that level has."""
    ends = functools.reduce(lambda outer, inner: inner[outer], x.offsets[level:])
    return np.diff(ends).tolist()


def one_each(x, level, rows):
    outer = x.offsets[:level]
    return Ragged(torch.stack(rows), *outer) if outer else torch.stack(rows)


POOLS = {
    "sum": lambda part: part.sum(0),
    "mean": lambda part: part.mean(0),
    "max": lambda part: part.amax(0),
    "sqrt": lambda part: part.sum(0) / len(part) ** 0.5,
    "first": lambda part: part[0],
    "last": lambda part: part[-1],
}


def pool(x, level, mode):
    parts = x.values.split(lengths_at(x, level))
    return one_each(x, level, [POOLS[mode](part) if len(part) else part.sum(0) for part in parts])


def pool_case(mode):
    return Case("sequence_pool", lambda d: dict(draw_leveled(d), mode=mode), pool, label=mode)


def softmax(x, level):
    return x.like(torch.cat([part.softmax(0) for part in x.values.split(lengths_at(x, level))]))


def draw_expand(d):
    like, level = draw_leveled(d).values()
    return dict(x=d.batch((len(like.offsets[level]) - 1, d.size())), like=like, level=level)


def expand(x, like, level):
    return like.like(x.repeat_interleave(torch.tensor(lengths_at(like, level)), 0))


def draw_contexts(d):
    return dict(x=nest(d, d.sequences([d.size()])), before=d.integer(0, 3), after=d.integer(0, 3))


def contexts(x, before, after):
    def of(part):
        padded = functional.pad(part, (0, 0, before, after))
        return torch.cat([padded[k : k + len(part)] for k in range(before + 1 + after)], 1)

    return x.like(torch.cat([of(part) for part in x.split()]))


def draw_symbols(d, lengths, symbols):
    values = d.rng.choice(symbols, sum(lengths)).astype(d.choice("int32", "int64", "uint64"))
    return scull.Sequences.from_lengths(values[:, None] if d.flag() else values, lengths)


def draw_ctc(d):
    classes, frames = d.size(4, least=2), d.lengths(12)
    blank = d.integer(0, classes - 1)
    lengths = [d.integer(0, length // 2 + 1) for length in frames]
    label = draw_symbols(d, lengths, [k for k in range(classes) if k != blank])
    return dict(x=d.sequences([classes], frames), label=label, blank=blank, zero_infinity=True)


def ctc(x, label, **attrs):
    def loss(logits, symbols):
        if not len(logits):  # which PyTorch cannot take
            return logits.sum()[None]
        lengths = [len(logits)], [len(symbols)]
        log_probs = logits.log_softmax(1)[:, None]
        return functional.ctc_loss(
            log_probs, symbols.flatten(), *lengths, reduction="none", **attrs
        )

    return torch.stack(list(map(loss, x.split(), label.split())))


def draw_decode(d):
    classes = d.size(3)
    return dict(x=nest(d, d.sequences([classes], d.lengths(12))), blank=d.integer(0, classes - 1))


def decode(x, blank):
    paths = [part.detach().numpy().argmax(1) for part in x.split()]
    words = [[k for k, _ in itertools.groupby(path) if k != blank] for path in paths]
    offsets = np.cumsum([0, *map(len, words)])
    return scull.Sequences(np.int64(sum(words, [])), *x.offsets[:-1], offsets), offsets


def draw_distance(d):
    lengths = d.lengths(8)
    x, label = (draw_symbols(d, d.rng.permutation(lengths), range(3)) for _ in range(2))
    return dict(x=x, label=label, normalized=d.flag())


@functools.cache
def edits(a, b):
    if not a or not b:
        return len(a) + len(b)
    return min(edits(a[1:], b) + 1, edits(a, b[1:]) + 1, edits(a[1:], b[1:]) + (a[0] != b[0]))


def distance(x, label, normalized):
    found, right = ([tuple(part.flatten().tolist()) for part in v.split()] for v in (x, label))
    pairs = zip(found, right, strict=True)
    return np.float32([[edits(a, b) / (max(len(b), 1) if normalized else 1)] for a, b in pairs])


CASES = [
    *map(pool_case, POOLS),
    Case("sequence_softmax", draw_leveled, softmax),
    Case("sequence_expand", draw_expand, expand, constants=("like",)),
    Case("context_projection", draw_contexts, contexts),
    Case("ctc", draw_ctc, ctc, rounds=10),
    Case(with_internal_outputs("ctc_decode"), draw_decode, decode),
    Case("edit_distance", draw_distance, distance, rounds=10, dtypes=("float32",)),
]
