"""Whole convolutional nets, and the casts in a plan. ops/images.py has the single operators."""

import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT

import scull
from scull import layers, nets

FASHION = Path("/usr/share/datasets/fashion-mnist")


def build(layout, side):
    with scull.Program() as main:
        shape = [3, side, side] if layout == "NCHW" else [side, side, 3]
        x = layers.data("x", [None, *shape])
        x = nets.img_conv_group(x, [16, 5], with_batch_norm=True, layout=layout, name="group")
        out = nets.conv2d(x, 2, (3, 2), "sigmoid", stride=2, layout=layout, name="last")
    test = main.clone(for_test=True)
    scull.optimizers.SGD(lr=0.01).minimize(out)
    return main, test, out


@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
def test_a_net_learns_and_then_scores_as_in_pytorch(layout):
    torch = pytest.importorskip("torch", reason="it needs PyTorch (python3-torch)")
    nn = torch.nn
    stored = {
        "group.conv1": nn.Conv2d(3, 16, 3, padding=1, bias=False),
        "group.norm1": nn.BatchNorm2d(16),
        "group.conv2": nn.Conv2d(16, 5, 3, padding=1, bias=False),
        "group.norm2": nn.BatchNorm2d(5),
        "last": nn.Conv2d(5, 2, (3, 2), stride=2),
    }
    a, b, c, d, last = stored.values()
    net = nn.Sequential(a, b, nn.ReLU(), c, d, nn.ReLU(), nn.MaxPool2d(2), last, nn.Sigmoid())
    main, test, out = build(layout, 10)
    executor = scull.Executor(main, threads=1)
    for variable in main.parameters():
        layer, _, name = variable.name.rpartition(".")
        getattr(stored[layer], name).data = torch.from_numpy(executor.get(variable))

    def laid_out(tensor):
        return (tensor if layout == "NCHW" else tensor.movedim(1, -1)).detach().numpy()

    optimizer = torch.optim.SGD(net.parameters(), lr=0.01)
    *batches, unseen = torch.from_numpy(np.random.default_rng(1).random((4, 6, 3, 10, 10), "f4"))
    for images in batches:
        optimizer.zero_grad()
        (net(images).sum() / len(images)).backward()
        optimizer.step()
        executor.run({"x": laid_out(images)})
    found = executor.run({"x": laid_out(unseen)}, out, program=test)
    np.testing.assert_allclose(found, laid_out(net.eval()(unseen)), atol=1e-5)
    np.testing.assert_allclose(executor.get("group.norm2.variance"), d.running_var, rtol=1e-5)


def test_neither_threads_nor_the_layout_change_a_bit():
    images = np.random.default_rng(2).normal(size=(9, 3, 30, 30))
    learnt = []
    for layout, threads in [("NCHW", 1), ("NCHW", 3), ("NHWC", 2)]:
        main, _, _ = build(layout, 30)
        executor = scull.Executor(main, threads=threads)
        for _ in range(2):
            executor.run({"x": images if layout == "NCHW" else np.moveaxis(images, 1, -1)})
        learnt.append([executor.get(variable).tobytes() for variable in main.parameters()])
    assert learnt[0] == learnt[1] == learnt[2]


def test_float16_is_cast_for_the_kernels_and_so_are_its_gradients():
    rng = np.random.default_rng(3)
    feed = {"x": rng.integers(-3, 4, (2, 3, 4, 4)), "w": rng.integers(-3, 4, (5, 3, 2, 2))}
    results = {}
    for dtype in ("float16", "float64"):
        with scull.Program() as main:
            x, w = (layers.data(name, value.shape, dtype) for name, value in feed.items())
            y = layers.conv2d(x, w)
            y = layers.where(y < 5, layers.relu(y), y * 2 - 1)
            out = layers.reduce_sum(layers.pool2d(y, kernel_size=2, stride=1), axes=[1])
        scull.append_backward(out, feeds=[x, w])
        values = {name: value.astype(dtype) for name, value in feed.items()}
        results[dtype] = scull.Executor(main, threads=1).run(values, [out, x.grad, w.grad])
    for half, exact in zip(*results.values(), strict=True):
        assert half.dtype == "float16" and exact.any()
        np.testing.assert_array_equal(half, exact)  # they are small integers


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (lambda x: nets.conv2d(x, 4, 3, groups=2), "groups is 2; expected a divisor of 3"),
        (lambda x: nets.conv2d(x, 4, (3, 0)), "kernel_size is (3, 0)"),
        (lambda x: nets.conv2d(x, 4, 9), "conv2d: X has shape [?, 3, 8, 8]"),
        (lambda x: nets.batch_norm(x, layout="CHW"), "found the layout 'CHW'"),
        (lambda x: nets.img_conv_group(x, 4), "filters is 4"),
        (lambda x: nets.img_conv_group(x, [4], pool_size=9), "pool2d: X has shape"),
    ],
)
def test_a_wrong_layer_is_refused_and_leaves_nothing_behind(layer, message):
    with scull.Program() as main:
        x = layers.data("x", [None, 3, 8, 8])
        with pytest.raises(scull.InvalidError, match=re.escape(message)):
            layer(x)
    assert main.variables() == [x]


def test_one_side_stands_for_both():
    with scull.Program():
        x = layers.data("x", [None, 3, 8, 8])
        assert nets.conv2d(x, 4, [3]).shape == nets.conv2d(x, 4, 3).shape == (None, 4, 6, 6)


@pytest.fixture
def run_example(monkeypatch, capsys):
    pytest.importorskip("pyarrow", reason="the examples need pyarrow")
    if not FASHION.is_dir():
        pytest.skip("the examples need dataset-fashion-mnist")

    def run(name, *options):
        monkeypatch.setattr(sys, "argv", [name, *map(str, options)])
        runpy.run_path(str(ROOT / "examples" / name / f"{name}.py"))
        return dict(line.split(": ") for line in capsys.readouterr().out.splitlines())

    return run


def test_the_mlp_example_learns(run_example):
    assert float(run_example("fashion_mlp", "--rows=1000")["test accuracy"]) > 0.7


def test_the_convolutional_example_gives_one_digest(run_example, tmp_path):
    short = ["fashion_conv", "--rows=300", "--epochs=1"]
    alone = run_example(*short, "--out", tmp_path / "alone")
    cluster = run_example(*short, "--out", tmp_path / "cluster", "--pservers=2", "--trainers=2")
    assert len(alone["digest"]) == 16
    assert alone == cluster
