"""What only a run can find wrong, and values at the edges of an operator's domain."""

import numpy as np
import pytest

import scull
from scull import layers, nets

X = np.ones((2, 3), "float32")


def run(operator, *values, **attrs):
    with scull.Program() as program:
        inputs = []
        for i, value in enumerate(values):
            array, levels = getattr(value, "values", value), len(getattr(value, "offsets", ()))
            inputs.append(layers.data(f"in{i}", array.shape, array.dtype, levels=levels))
        out = operator(*inputs, **attrs)
    return scull.Executor(program, threads=1).run(dict(zip(inputs, values, strict=True)), out)


# Each has three places for the index to name.
INDEXED = {
    "gather": lambda i: run(layers.gather, X, i, axis=1),
    "gather_nd": lambda i: run(layers.gather_nd, X, np.stack([0 * i, i], 1)),
    "scatter_add": lambda i: run(layers.scatter_add, X.T, i, X[:, :2]),
    "one_hot": lambda i: run(layers.one_hot, i, num_classes=3),
    "sparse_to_dense": lambda i: run(layers.sparse_to_dense, i, X, shape=[3]),
    "sparse_matmul": lambda i: run(layers.sparse_matmul, scull.Sequences(i, [0, 2]), X.T),
    "segment_reduce": lambda i: run(layers.segment_reduce, X, i, num_segments=3),
    "softmax_cross_entropy": lambda i: run(layers.softmax_cross_entropy, X, i),
    "cross_entropy": lambda i: run(layers.cross_entropy, X, i),
    "accuracy": lambda i: run(layers.accuracy, X, i),
}


@pytest.mark.parametrize("name", INDEXED)
def test_an_index_out_of_range_is_an_error(name):
    INDEXED[name](np.array([0, 2]))
    for dtype, wrong in [("int32", 3), ("int32", -1), ("int64", -2), ("uint64", 2**32 + 1)]:
        message = f"{name}: (Index|Label) holds {wrong}; expected at least 0 and less than 3"
        with pytest.raises(scull.InvalidError, match=message):
            INDEXED[name](np.array([1, wrong], dtype))


@pytest.mark.parametrize("wrong", [-1, 0.5, 1e30, np.nan])
def test_a_real_label_must_be_a_class(wrong):
    with pytest.raises(scull.InvalidError, match="cross_entropy: Label must hold whole numbers"):
        run(layers.cross_entropy, X, np.array([1, wrong], "float32"))


def test_a_singular_matrix_is_an_error():
    with pytest.raises(scull.InvalidError, match="inverse: matrix 1 of X is singular"):
        run(layers.inverse, np.stack([np.eye(2), np.ones((2, 2))]))


def test_a_product_whose_size_overflows_is_an_error():
    with scull.Program() as program:
        x = layers.data("x", [None, 0])
        out = layers.matmul(x, x, transpose_y=True)
    with pytest.raises(scull.InvalidError, match="matmul: a result of shape .* is too large"):
        scull.Executor(program, threads=1).run({x: np.zeros((2**32, 0), "float32")}, out)


def test_an_undefined_metric_is_nan():
    assert np.isnan(run(layers.auc, np.array([0.2, 0.7]), np.array([1, 1])))
    assert np.isnan(run(layers.auc, np.array([0.2, np.nan]), np.array([0, 1])))
    assert np.isnan(run(layers.accuracy, X[:0], np.zeros(0, "int64")))
    assert run(layers.accuracy, X * np.float32("nan"), np.array([0, 1]), k=3) == 0


def test_logarithms_hold_over_all_of_float32():
    x = np.array([0, np.inf, -1, np.nan, 1, *np.geomspace(1e-44, 3e38, 999)], "float32")
    found = run(layers.cross_entropy, x[:, None], np.zeros(len(x), "int64"))
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(found[:, 0], -np.log(x.astype("float64")), rtol=3e-7)


def test_a_class_that_is_masked_out_adds_nothing():
    logits = np.array([[0, 0, -np.inf]], "float32")
    targets = np.array([[0.5, 0.5, 0]], "float32")
    found = run(layers.softmax_cross_entropy, logits, targets, soft_label=True)
    np.testing.assert_allclose(found, [[np.log(2)]], rtol=1e-6)


def test_a_row_of_zeros_has_no_direction():
    assert not run(layers.row_norm, 0 * X).any()
    assert not run(layers.cos_sim, 0 * X, X).any()


def test_the_layer_norm_of_nets_starts_as_a_plain_one():
    x = np.random.default_rng(0).normal(3, 2, (4, 2, 5))
    expected = (x - x.mean((1, 2), keepdims=True)) / np.sqrt(x.var((1, 2), keepdims=True) + 1e-5)
    np.testing.assert_allclose(run(nets.layer_norm, x, axis=1), expected)
    with scull.Program() as program:
        nets.layer_norm(layers.data("x", [None, 5]), name="norm")
        assert program["norm.weight"].shape == program["norm.bias"].shape == (5,)
        with pytest.raises(scull.InvalidError, match="expected known sizes from axis 0"):
            nets.layer_norm(program["x"], axis=0)
