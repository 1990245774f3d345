"""Executors, against jobs and against NumPy."""

import os
import signal
import threading

import numpy as np
import pytest
from xxhash import xxh3_64_intdigest as xxh3

import scull
from scull import InvalidError, Sequences, SparseRows, layers, optimizers, regularizers

RNG = np.random.default_rng(1)
ROWS, BATCH = 60, 20
USERS, SIZES = RNG.integers(0, 25, ROWS), RNG.normal(size=(ROWS, 1)).astype("float32")
LABELS = RNG.integers(0, 2, (ROWS, 1))
KEYS = np.array([xxh3(b"%d" % user, xxh3(b"user")) for user in USERS], "uint64")
BATCHES = [
    {"user": KEYS[rows], "size": SIZES[rows], "label": LABELS[rows]}
    for rows in np.arange(ROWS).reshape(-1, BATCH)
]
OPTIMIZERS = optimizers.Optimizer.__subclasses__()
SCHEDULE = {"type": "linear", "warmup_steps": 2, "steps": 4}


def batch_norm(x):
    scale, bias = (layers.parameter(name, x.shape[1:], init=1) for name in ("scale", "bias"))
    mean, variance = (layers.parameter(n, x.shape[1:], init=1, statistic=True) for n in "mv")
    return layers.batch_norm(x, scale, bias, mean, variance)


def click_model():
    """It has every kind of stored variable, and draws random numbers."""
    with scull.Program() as program:
        user = layers.embedding(layers.data("user", [None], "uint64"), 3, name="users")
        hidden = layers.fc([user, layers.data("size", [None, 1])], 6, bias=False)
        logit = layers.fc(layers.dropout(batch_norm(hidden), rate=0.3), 1)
        layers.sigmoid(logit, name="score")
        layers.sigmoid_cross_entropy(logit, layers.data("label", [None, 1]), name="loss")
    return program


def trained(program, batches=BATCHES, **settings):
    executor = scull.Executor(program, **settings)
    for batch in batches:
        executor.run(batch)
    return executor


def stored(executor):
    roles = ("parameter", "statistic", "state")
    values = {v.name: executor.get(v) for v in executor.program.variables() if v.role in roles}
    return {name: getattr(value, "values", value) for name, value in values.items()}


def assert_alike(found, expected, tolerance=0):
    assert found.keys() == expected.keys()
    for name in found:
        np.testing.assert_allclose(found[name], expected[name], tolerance, tolerance, False, name)


@pytest.mark.parametrize("kind", OPTIMIZERS, ids=lambda kind: kind.type)
def test_it_learns_what_a_job_does(kind, tmp_path):
    assert len(OPTIMIZERS) == 10
    program = click_model()
    lines = (f"{u},{s:.9g},{y}\n" for u, (s,), (y,) in zip(USERS, SIZES, LABELS, strict=True))
    (tmp_path / "rows.csv").write_text("user,size,label\n" + "".join(lines))
    settings = {"lr": 0.1, "weight_decay": 0.01, "schedule": SCHEDULE}
    both = {"type": kind.type, **settings}
    job = {
        "data": {"train": str(tmp_path / "rows.csv"), "label": "label"},
        "model": {"program": program},
        "optimizer": {"sparse": both, "dense": both, "clip_norm": 0.5},
        "train": {"batch": BATCH, "seed": 7, "shuffle": False, "epochs": 2},
    }
    scull.train(job, tmp_path / "run", threads=1, quiet=True)
    model = scull.load(tmp_path / "run")

    kind(clip_norm=0.5, **settings).minimize(program["loss"])
    executor = trained(program, BATCHES * 2, seed=7)
    expected = model.parameters()
    assert {"fc1.weight", "m", "v"} < expected.keys()
    assert_alike({name: executor.get(name) for name in expected}, expected, 1e-5)
    keys, rows = model.table("users")
    assert executor.get("users").rows.tolist() == sorted(keys.tolist())
    np.testing.assert_allclose(executor.get("users").values, rows[keys.argsort()], atol=1e-5)


def test_a_mean_of_the_loss_trains_alike():
    executors = []
    for reduce in (lambda loss: loss, lambda loss: layers.reduce_sum(loss, axes=[0, 1]) * 0.05):
        program = click_model()
        optimizers.SGD(0.5).minimize(reduce(program["loss"]))
        executors.append(trained(program))
    assert_alike(*map(stored, executors), 1e-5)


def test_saved_values_carry_on_as_if_unbroken(tmp_path):
    program, path = click_model(), tmp_path / "values"
    optimizers.Adam(0.1, schedule=SCHEDULE).minimize(program["loss"])
    first = trained(program, BATCHES[:2])
    first.run(BATCHES[0], "score", program=program.clone(for_test=True))
    first.save(path)
    second = trained(program, BATCHES[2:])
    second.load(path)
    second.run(BATCHES[2])
    assert_alike(stored(second), stored(trained(program)))

    with program:
        layers.parameter("another", [1])
    larger = trained(program, BATCHES[2:])
    before = stored(larger)
    with pytest.raises(InvalidError, match=r"has no float32 \[1\] called another"):
        larger.load(path)
    assert_alike(stored(larger), before)
    larger.run(program=program.startup)
    assert_alike(stored(larger), stored(scull.Executor(program)))


def test_threads_change_no_bit():
    with scull.Program() as program:
        optimizers.Adam().minimize(layers.fc(layers.fc(layers.data("x", [None, 9]), 500), 1))
    batches = [{"x": RNG.normal(size=(900, 9))}] * 2
    results = {}

    def work(threads):
        results[threads] = stored(trained(program, batches, threads=threads))

    workers = [threading.Thread(target=work, args=[threads]) for threads in (1, 3)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, workers))
    assert_alike(results[1], results[3])


@pytest.mark.skipif(not os.environ.get("SCULL_CUDA_MODULE"), reason="the build has no CUDA module")
def test_a_gpu_agrees_with_the_cpu(tmp_path):
    program = click_model()
    with program:
        ids = layers.data("ids", [None], "int64", levels=1)
        rows = layers.embedding(ids, 1, rows=9, sparse=True)
        wide = layers.cast(layers.parameter("wide", [1], "float64", init=1), to="float32")
    loss = program["loss"] + layers.sequence_pool(rows) + wide
    optimizers.Momentum(0.1, clip_norm=0.5).minimize(loss)
    batches = [batch | {"ids": [[i % 9] * (i % 3) for i in range(BATCH)]} for batch in BATCHES]
    cpu, gpu = (trained(program, batches, device=device) for device in ("cpu", "cuda"))
    assert_alike(stored(gpu), stored(cpu), 1e-4)
    cpu.save(tmp_path / "values")
    gpu.load(tmp_path / "values")
    fetch = [rows, program["users"].grad, program["embedding1"].grad]
    for found, expected in zip(gpu.run(batches[0], fetch), cpu.run(batches[0], fetch), strict=True):
        assert type(found) is type(expected)
        assert_alike(
            *({k: np.array(v) for k, v in vars(x).items()} for x in (found, expected)), 1e-4
        )


def linear(**options):
    """The loss of a row is x . w, where w starts as (1, -2)."""
    with scull.Program() as program:
        x, w = layers.data("x", [None, 2], "float64"), layers.parameter("w", [2, 1], "float64")
        optimizers.SGD(1).minimize(
            layers.mul(x, w) + layers.parameter("b", [1], "float64"), **options
        )
    executor = scull.Executor(program)
    executor.set(w, [[1], [-2]])
    executor.run({x: [[1, 2], [3, 6]]})
    return [*executor.get(w)[:, 0], *executor.get("b")]


def test_freezing_and_penalties():
    assert linear() == [-1, -6, -1]
    assert linear(no_grad={"b"}) == [-1, -6, 0]
    assert linear(regularizer=regularizers.L1(0.25)) == [-1.25, -5.75, -1]
    assert linear(regularizer=regularizers.L2(0.25)) == [-1.25, -5.5, -1]


def test_parameters_can_have_optimizers_and_gradients_of_their_own():
    with scull.Program() as program:
        a, b, c = (layers.parameter(name, [1], init=2) for name in "abc")
        scull.append_backward(a * a * b)
    optimizers.SGD(1).apply([(a, a.grad * 0.5)])
    optimizers.Adam(0.25).apply([(b, b.grad)])
    with pytest.raises(InvalidError, match="a has an optimizer already"):
        optimizers.SGD().apply([(a, a.grad)])
    with pytest.raises(InvalidError, match="has a backward pass already"):
        optimizers.SGD().minimize(c)
    assert c.grad is None
    assert np.ravel(scull.Executor(program).run({}, [a, b, c])) == pytest.approx([-2, 1.75, 2])


def test_a_table_shared_by_two_feeds():
    with scull.Program() as program:
        a, b = layers.data("a", [None, 1], "uint64"), layers.data("b", [None, 1], "uint64")
        left, right = (layers.embedding(ids, 1, init=1.0, name="table") for ids in (a, b))
    test = program.clone(for_test=True)
    optimizers.SGD(1).minimize(left + right * 10)
    executor = scull.Executor(program)
    executor.set("table", SparseRows([5, 6], [[100], [200]]))
    executor.run({a: [[2**64 - 1], [5]], b: [[5], [5]]})
    table = executor.get("table")
    assert table.rows.tolist() == [5, 6, 2**64 - 1]
    assert table.values.tolist() == [[89.5], [200], [0.5]]
    assert executor.run({a: [[6], [7]]}, left, program=test).ravel().tolist() == [200, 0]
    with pytest.raises(InvalidError, match="cannot take table table or its gradient"):
        executor.run({a: [[1]], b: [[1]]}, layers.sum([program["table"].grad, left[:, 0]]))


def echo(value, shape, dtype, **options):
    with scull.Program() as program:
        x = layers.data("x", shape, dtype, **options)
    return scull.Executor(program, threads=1).run({x: value}, x)


def test_values_come_back_as_they_went():
    nested = [[[1, 2**63], []], [], [[3]]]
    found = echo(nested, [None], "uint64", levels=2)
    assert [[part.tolist() for part in group] for group in found] == nested
    assert found.lengths.tolist() == [2, 0, 1]
    assert echo([[], []], [None, 3], "float32", levels=1).values.shape == (0, 3)
    assert echo([[], np.ones((2, 3))], [None, 3], "float32", levels=1).lengths.tolist() == [0, 2]
    sparse = echo(SparseRows([2], [[1, 2]]), [None, 2], "float32", sparse=True)
    assert sparse.to_dense(3).tolist() == [[0, 0], [0, 0], [1, 2]]
    assert echo(np.arange(6).reshape(2, 3).T, [3, 2], "int32").tolist() == [[0, 3], [1, 4], [2, 5]]
    assert echo([1 + 2**-8, 1 + 3 * 2**-8], [2], "bfloat16").tolist() == [1, 1 + 2**-6]
    assert echo(True, [], "bool").shape == ()


@pytest.mark.parametrize(
    ("value", "dtype", "message"),
    [
        ([1, 2, 3], "float32", r"x is fed float32 \[3\]; expected float32 \[2\]"),
        ([1.5, 2], "int64", "found float64; expected int64"),
        ([1, 2**31], "int32", "found 2147483648, which does not fit int32"),
        ([-1, 0], "uint64", "found -1"),
        ([0, 2], "bool", "found 2"),
        (["1", "2"], "float32", "expected float32"),
        (Sequences([1, 2], [0, 2]), "float32", "x is fed sequences of"),
    ],
)
def test_a_wrong_feed_is_refused(value, dtype, message):
    with pytest.raises(InvalidError, match=message):
        echo(value, [2], dtype)


@pytest.mark.parametrize("offsets", [[], [1, 3], [0, 2], [0, 4, 3], [[0, 3]]])
def test_wrong_offsets_are_refused(offsets):
    with pytest.raises(InvalidError, match="must rise from 0 to 3"):
        Sequences([1, 2, 3], offsets)


def test_a_step_that_fails_changes_nothing():
    program = click_model()
    with program:
        extra = layers.embedding(layers.data("id", [1], "int64"), 1, rows=3)
    optimizers.Adam().minimize(program["loss"] + layers.reshape(extra, shape=[1]))
    executor, good = scull.Executor(program), BATCHES[0] | {"id": [2]}
    empty = {name: value[:0] for name, value in BATCHES[0].items()}
    for change, message in [
        ({"id": [3]}, "id 3 is not among the 3 rows"),
        ({"size": SIZES[:BATCH] * np.inf}, "is not finite"),
        ({"label": LABELS[:3]}, "shape"),
        (empty, "rows"),
        ({"step": 1}, "not one of the program's inputs"),
    ]:
        with pytest.raises(InvalidError, match=message):
            executor.run(good | change)
    executor.run(good)
    assert_alike(stored(executor), stored(trained(program, [good])))


@pytest.mark.parametrize("training_rows", [[[1], [2], [6]], Sequences([[1], [2], [6]], [0, 1, 3])])
def test_running_statistics_do_not_depend_on_how_rows_are_grouped(training_rows):
    with scull.Program() as program:
        x = layers.data("x", [None, 1], levels=int(isinstance(training_rows, Sequences)))
        optimizers.SGD().minimize(layers.reduce_sum(batch_norm(x), axes=[0, 1]))
    executor = trained(program, [{x: training_rows}])
    assert np.ravel([executor.get(name) for name in "mv"]) == pytest.approx([1.2, 1.6])


def test_programs_that_share_a_statistic_count_their_own_steps():
    with scull.Program() as both:
        x = layers.data("x", [None, 1], "float32")
        batch_norm(x)
        a, b = layers.parameter("a", [1]), layers.parameter("b", [1])
    programs = both.clone(), both.clone()
    for program, weight in zip(programs, (a, b), strict=True):
        optimizers.SGD(lr=1, schedule={"warmup_steps": 10}).minimize(program[weight])
    executor = scull.Executor(programs[0])
    for program in programs * 2:
        executor.run({x: SIZES}, program=program)
    assert executor.get(a) == executor.get(b) == pytest.approx(-0.1 - 0.2)


@pytest.mark.parametrize("loaded", [False, True])
def test_ctrl_c_ends_a_loop_and_updates_nothing(tmp_path, loaded):
    with scull.Program() as program:
        turns, w = layers.data("turns", [], "int64"), layers.parameter("w", [], init=1)
        _, out = layers.while_loop(
            lambda n, x: n < turns, lambda n, x: (n + 1, x * w), (0, w), max_iterations=2**62
        )
    optimizers.SGD(lr=0.25).minimize(out)
    program.save(tmp_path / "loop")
    executor = scull.Executor(scull.Program.load(tmp_path / "loop") if loaded else program)
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.05)
            executor.run({"turns": 2**62})
    finally:
        signal.signal(signal.SIGALRM, before)
    assert executor.get("w") == 1
    assert executor.run({"turns": 1}, "w") == 0.5


@pytest.mark.parametrize("name", ["step", "step_rows", "squared_norm"])
def test_only_the_optimizers_read_their_feeds(name):
    with scull.Program() as program:
        optimizers.SGD(clip_norm=1).minimize(layers.parameter("w", [1]))
    for fetch in (name, program[name] + 1):
        with pytest.raises(InvalidError, match=f"'{name}' is for the optimizers alone"):
            scull.Executor(program).run({}, fetch)
