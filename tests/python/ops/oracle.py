"""Compares an operator with a reference in PyTorch or NumPy, forward and backward.

A case draws the arguments of `scull.layers.NAME` by keyword. Arrays and `Sequences`, and lists of
them, become feeds; the rest are attributes. The reference gets the same keywords, with each array
as a tensor, in float64 if it holds floats, and with `Ragged` for `Sequences`.

The reference returns a tensor, a `Ragged` or a NumPy array, or a tuple with one for each of the
operator's first outputs: None for one to pass over, and a list for a list. Gradients are compared
for all feeds of floats, through every result that autograd has followed.
"""

import os
import zlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

import scull
from scull import _operators, layers

torch.set_num_threads(1)
DEVICE = os.environ.get("SCULL_TEST_DEVICE", "cpu")


@dataclass
class Case:
    operator: str | Callable  # or a function that takes the same keywords and appends operators
    draw: Callable  # Dice -> keywords
    reference: Callable
    label: str = ""  # tells apart the cases of one operator
    constants: tuple = ()  # inputs of floats that get no gradient
    rounds: int = 6
    dtypes: tuple = ("float64", "float32")
    slack: float = 1  # widens the tolerance

    @property
    def name(self):
        operator = getattr(self.operator, "__name__", self.operator)
        return f"{operator}-{self.label}" if self.label else operator


def with_internal_outputs(name):
    """For a case that also compares the outputs that `layers` hides."""

    def build(**keywords):
        return tuple(_operators.append(_operators.OPERATORS[name], keywords).values())

    build.__name__ = name
    return build


class Batch(np.ndarray):
    """An array whose first size the program does not know."""


def batch(array):
    return np.asarray(array).view(Batch)


class Ragged:
    """`Sequences` of a tensor."""

    def __init__(self, values, *offsets):
        self.values, self.offsets = values, offsets

    @staticmethod
    def join(parts, like=None):
        """`like` has the shape of a row, in case there are no parts."""
        values = torch.cat(list(parts)) if len(parts) else like.reshape(1, *like.shape)[:0]
        return Ragged(values, np.cumsum([0, *map(len, parts)]))

    def split(self):
        """The innermost sequences."""
        return list(self.values.split(np.diff(self.offsets[-1]).tolist() or [0]))[: self.count]

    @property
    def count(self):
        return len(self.offsets[-1]) - 1

    def like(self, values):
        return Ragged(values, *self.offsets)


class Dice:
    """Draws one round's arguments. Round 0 is as empty as it may be, and round 1 has sizes of 1."""

    def __init__(self, name, round, dtype):
        self.rng = np.random.default_rng([zlib.crc32(name.encode()), round])
        self.round, self.dtype = round, dtype

    def integer(self, least, most):
        return int(self.rng.integers(least, most + 1))

    def choice(self, *options):
        return options[self.integer(0, len(options) - 1)]

    def flag(self):
        return self.choice(False, True)

    def size(self, most=6, least=1):
        return least if self.round == 1 else self.integer(least, most)

    def rows(self, most=6):
        """The size of a batch, which may be 0."""
        return 0 if self.round == 0 else self.size(most)

    def shape(self, least_rank=1, most_rank=4):
        """Its first size is that of a batch."""
        rank = self.integer(least_rank, most_rank)
        return (self.rows(), *(self.size() for _ in range(rank - 1)))[:rank]

    def floats(self, shape, low=None, high=None):
        """Standard normal, or uniform between the bounds."""
        drawn = self.rng.normal(size=shape) if low is None else self.rng.uniform(low, high, shape)
        return np.asarray(drawn, self.dtype)

    def batch(self, shape, low=None, high=None):
        return batch(self.floats(shape, low, high))

    def ints(self, shape, below, dtype="int64"):
        return np.asarray(self.rng.integers(0, below, shape), dtype)

    def lengths(self, most=5):
        """From round 2 on, they include 0 and 1."""
        if self.round < 2:
            return [self.round] * (2 - self.round)
        drawn = [0, 1, *(self.integer(2, most) for _ in range(self.integer(1, 3)))]
        return self.rng.permutation(drawn).tolist()

    def sequences(self, row_shape, lengths=None):
        lengths = self.lengths() if lengths is None else lengths
        return scull.Sequences.from_lengths(self.floats((sum(lengths), *row_shape)), lengths)


def elements(value):
    return value.values if isinstance(value, (scull.Sequences, Ragged)) else value


def as_numpy(value):
    value = elements(value)
    return value.detach().numpy() if torch.is_tensor(value) else np.asarray(value)


class Feeds:
    """Each fed value, as a variable and as a tensor."""

    def __init__(self, case):
        self.case, self.values, self.learning = case, {}, {}

    def both(self, key, value, name):
        if isinstance(value, list) and any(isinstance(elements(v), np.ndarray) for v in value):
            pairs = [self.both(key, item, f"{name}{i}") for i, item in enumerate(value)]
            return [pair[0] for pair in pairs], [pair[1] for pair in pairs]
        array = elements(value)
        if not isinstance(array, np.ndarray):
            return value, value
        offsets = getattr(value, "offsets", ())
        shape = (None, *array.shape[1:]) if offsets or isinstance(array, Batch) else array.shape
        variable = layers.data(name, shape, array.dtype, levels=len(offsets))
        self.values[name] = value
        floats = array.dtype in ("float32", "float64")
        wide = "float64" if floats else "int64" if array.dtype == "uint64" else array.dtype
        tensor = torch.from_numpy(np.array(array, wide))
        if floats and key not in self.case.constants:
            self.learning[name] = tensor.requires_grad_()
        return variable, Ragged(tensor, *offsets) if offsets else tensor


def pair_up(outputs, results):
    """Each output variable that the reference has a result for."""
    outputs = outputs if isinstance(outputs, tuple) else (outputs,)
    results = results if isinstance(results, tuple) else (results,)
    assert len(results) <= len(outputs)
    pairs = []
    for output, result in zip(outputs, results, strict=False):
        if isinstance(result, list):
            pairs += zip(output if isinstance(output, list) else [output], result, strict=True)
        elif result is not None:
            pairs.append((output, result))
    assert pairs
    return pairs


def append_gradients(pairs, feeds, dice):
    """Weights each followed result at random, and pairs up the gradients of the total."""
    ours, theirs = [], []
    for output, result in pairs:
        if getattr(elements(result), "requires_grad", False):
            name = f"weights of {output.name}"
            weights = feeds.values[name] = dice.floats(elements(result).shape)
            term = output * layers.data(name, output.shape, output.dtype)
            axes = range(len(term.shape))
            ours.append(layers.reduce_sum(term, axes=axes) if axes and len(pairs) > 1 else term)
            theirs.append((elements(result) * torch.from_numpy(weights)).sum())
    if not ours:
        return []
    grads = torch.autograd.grad(sum(theirs), list(feeds.learning.values()), allow_unused=True)
    loss = layers.sum(ours) if len(ours) > 1 else ours[0]
    found = {feed.name: grad for feed, grad in scull.append_backward(loss, feeds=feeds.learning)}
    compared = []
    for (name, tensor), grad in zip(feeds.learning.items(), grads, strict=True):
        assert name in found or grad is None, f"{name} has no gradient"
        if name in found:
            compared.append((name, found[name], torch.zeros_like(tensor) if grad is None else grad))
    return compared


def compare(what, variable, found, expected, tolerance):
    wanted = as_numpy(expected)
    if isinstance(found, scull.SparseRows):
        found = found.to_dense(len(wanted))
    else:
        assert len(variable.shape) == wanted.ndim, f"{what}: {variable!r} for {wanted.shape}"
        assert all(a in (None, b) for a, b in zip(variable.shape, wanted.shape, strict=True)), what
    if isinstance(expected, (Ragged, scull.Sequences)):
        assert [list(o) for o in found.offsets] == [list(o) for o in expected.offsets], what
    found = elements(found)
    assert found.shape == wanted.shape, what
    if found.dtype.kind != "f":
        np.testing.assert_array_equal(found, wanted, what)
    else:
        scale = max(1, np.abs(wanted[np.isfinite(wanted)]).max(initial=0))
        np.testing.assert_allclose(found, wanted, tolerance, tolerance * scale, False, what)


def check_round(case, dice):
    drawn = case.draw(dice)
    described = {key: getattr(elements(value), "shape", value) for key, value in drawn.items()}
    context = f"{case.name}, round {dice.round}, {described}"
    print(context)  # which pytest shows on a failure
    feeds = Feeds(case)
    with scull.Program() as program:
        both = {key: feeds.both(key, value, key) for key, value in drawn.items()}
        build = case.operator if callable(case.operator) else getattr(layers, case.operator)
        outputs = build(**{key: pair[0] for key, pair in both.items()})
        pairs = pair_up(outputs, case.reference(**{key: pair[1] for key, pair in both.items()}))
        checks = [(f"output {i}", *pair) for i, pair in enumerate(pairs)]
        for name, *pair in append_gradients(pairs, feeds, dice):
            checks.append((f"the gradient of {name}", *pair))
    executor = scull.Executor(program, threads=1, device=DEVICE)
    values = executor.run(feeds.values, [variable for _, variable, _ in checks])
    tolerance = case.slack * (1e-10 if dice.dtype == "float64" else 2e-5)
    for (what, variable, expected), found in zip(checks, values, strict=True):
        compare(f"{what} in {context}", variable, found, expected, tolerance)


def check(case, dtype):
    for round in range(case.rounds):
        check_round(case, Dice(case.name, round, dtype))
