"""What comparisons on usual values leave out: edges of casts, NaN, noise, and run-time errors."""

import itertools
import math
import os

import numpy as np
import pytest

import scull
from scull import layers

DEVICE = os.environ.get("SCULL_TEST_DEVICE", "cpu")
NAN, INF = math.nan, math.inf


def run(build, *arrays):
    """Feeds each array as a batch."""
    with scull.Program() as program:
        feeds = [layers.data(f"x{i}", [None, *a.shape[1:]], a.dtype) for i, a in enumerate(arrays)]
        outputs = build(*feeds)
    executor = scull.Executor(program, threads=1, device=DEVICE)
    return executor.run(dict(zip(feeds, arrays, strict=True)), outputs)


def cast(values, to):
    return run(lambda x: layers.cast(x, to=to), values)


@pytest.mark.parametrize(
    ("source", "target"),
    itertools.product(["bool", "int32", "int64", "float16", "float32", "float64"], repeat=2),
)
def test_a_cast_in_range_is_numpys(source, target):
    values = np.random.default_rng(1).normal(0, 300, 50).round(1).astype(source)
    found = cast(values, target)
    assert found.dtype == target
    np.testing.assert_array_equal(found, values.astype(target))


@pytest.mark.parametrize("target", ["int32", "int64"])
def test_a_float_out_of_range_becomes_the_nearest_integer(target):
    low, high = np.iinfo(target).min, np.iinfo(target).max
    values = np.array([NAN, INF, -INF, 1e30, -1e30, -float(low), low, -0.9])
    for source in ("float32", "float64"):
        found = cast(values.astype(source), target)
        assert found.tolist() == [0, high, low, high, low, high, low, 0]


def test_integers_wrap_around_and_round_once():
    values = np.array([2**31, -(2**31) - 1, 2**62 + 2**38 + 1, -(2**63)])
    np.testing.assert_array_equal(cast(values, "int32"), values.astype("int32"))
    assert cast(values, "float32")[2] == 2.0**62 + 2.0**39
    np.testing.assert_array_equal(run(lambda x: x * x + x, values), values * values + values)
    assert run(layers.less_than, values, values + 1).all()


def test_every_float16_is_read_and_every_tie_is_rounded_as_by_numpy():
    halves = np.arange(2**16, dtype="uint16").view("float16")
    with np.errstate(all="ignore"):
        wide = halves.astype("float64")
        np.testing.assert_array_equal(cast(halves, "float64"), wide)
        ties = np.append((wide[1:] + wide[:-1]) / 2, [65520, 1e300, 1e-300])
        values = np.concatenate([wide, ties, np.nextafter(ties, INF), np.nextafter(ties, -INF)])
        np.testing.assert_array_equal(cast(values, "float16"), values.astype("float16"))


def test_bfloat16_is_rounded_as_by_pytorch():
    torch = pytest.importorskip("torch", reason="the reference needs PyTorch (python3-torch)")
    tops = np.arange(2**16, dtype="uint32") << 16
    values = np.concatenate([tops + low for low in (0, 0x7FFF, 0x8000, 0x8001)]).view("float32")
    found = run(lambda x: layers.cast(layers.cast(x, to="bfloat16"), to="float32"), values)
    np.testing.assert_array_equal(found, torch.from_numpy(values).bfloat16().float().numpy())


def test_nan_wins_an_extreme_and_sorts_last():
    x = np.array([[1, NAN, -INF, 3], [NAN, INF, NAN, 0], [2, -INF, 5, 2]], "float32")
    y = x[::-1].copy()
    for name, reference in dict(reduce_max=np.max, reduce_min=np.min).items():
        found = run(lambda v, name=name: getattr(layers, name)(v, axes=1), x)
        np.testing.assert_array_equal(found, reference(x, 1))
    np.testing.assert_array_equal(run(layers.maximum, x, y), np.maximum(x, y))
    np.testing.assert_array_equal(run(layers.minimum, x, y), np.minimum(x, y))
    np.testing.assert_array_equal(run(lambda v: layers.clip(v, min=0), x), x.clip(0))
    np.testing.assert_array_equal(run(layers.argsort, x), x.argsort(kind="stable"))


def test_a_batch_of_one_row_is_not_stretched():
    with pytest.raises(scull.InvalidError, match=r"Y has shape \[1, 2\].*declared as 1"):
        run(layers.add, np.ones((3, 2)), np.ones((1, 2)))
    for measure in (layers.cos_sim, layers.squared_l2_distance):
        with pytest.raises(scull.InvalidError, match=r"Y has shape \[1, 2\]; expected \[3, 2\]"):
            run(measure, np.ones((3, 2)), np.ones((1, 2)))
    for counts in [(1, 3), (3, 1)]:
        with pytest.raises(scull.InvalidError, match="matmul: .* declared as a single matrix"):
            run(layers.matmul, *(np.ones((count, 2, 2)) for count in counts))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda x: layers.reduce_max(layers.slice(x, axis=0, start=3)), "no elements along axis 0"),
        (lambda x: layers.top_k(x, axis=0, k=4).out, "k is 4"),
        (lambda x: layers.slice(x, axis=0, start=-4), "start and end must lie"),
        (lambda x: layers.reshape(x, shape=[-1, 2]), "cannot take the shape"),
        (lambda x: layers.squeeze(x, axes=0), "expected a size of 1"),
        (lambda x: layers.split(x, axis=0, sections=[1, 1]), "sections must"),
        (lambda x: layers.crop(x, shape=[4]), "must lie within"),
        (lambda x: layers.pad(x, pad=[3, 0], mode="reflect"), "wider than"),
        (lambda x: layers.tile(x, repeats=[2**47]), "too large"),
        (lambda x: layers.multiplex([x, x], layers.cast(x, to="int64")), "Index holds 2"),
        (lambda x: layers.multiplex([x, x], layers.cast(-x, to="int32")), "Index holds -1"),
    ],
)
def test_what_depends_on_the_batch_is_checked_when_it_runs(build, message):
    with pytest.raises(scull.InvalidError, match=message):
        run(build, np.arange(3, dtype="float32"))


@pytest.mark.parametrize(
    ("name", "attrs", "cdf"),
    [
        ("uniform_random", dict(low=-1, high=3), lambda x: (x + 1) / 4),
        ("gaussian_random", dict(mean=1, std=2), lambda x: (1 + math.erf((x - 1) / 8**0.5)) / 2),
    ],
)
def test_noise_has_its_distribution_and_follows_its_seeds(name, attrs, cdf):
    count = 20000
    with scull.Program() as program:
        noises = [getattr(layers, name)(shape=[count], seed=seed, **attrs) for seed in (1, 1, 2)]
    executor = scull.Executor(program, seed=7, device=DEVICE)
    first, twin, other = executor.run({}, noises)
    later = executor.run({}, noises[0])
    np.testing.assert_array_equal(first, twin)
    np.testing.assert_array_equal(
        first, scull.Executor(program, seed=7, device=DEVICE).run({}, noises[0])
    )
    for unrelated in (other, later, np.roll(first, 1)):
        assert abs(np.corrcoef(first, unrelated)[0, 1]) < 4 / count**0.5
    # Kolmogorov and Smirnov's test, at one in a thousand.
    shares = np.array([cdf(x) for x in np.sort(first)])
    assert np.abs(shares - np.arange(count) / count).max() < 1.95 / count**0.5


def test_dropout_masks_its_input_and_its_gradient_alike():
    x = np.random.default_rng(0).uniform(1, 2, (100, 100)).astype("float32")
    with scull.Program() as program:
        feed = layers.data("x", [None, 100])
        out = layers.dropout(feed, rate=0.2)
    scull.append_backward(out, feeds=[feed])
    found, slopes = scull.Executor(program, device=DEVICE).run({feed: x}, [out, feed.grad])
    kept = found != 0
    assert abs(kept.mean() - 0.8) < 0.016  # four standard deviations
    np.testing.assert_allclose(found, x * kept / 0.8, rtol=1e-6)
    np.testing.assert_allclose(slopes, kept / 0.8, rtol=1e-6)
