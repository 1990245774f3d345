"""`cond`, `while_loop` and `recurrent` against PyTorch, and in a job."""

import json
import os
import subprocess

import numpy as np
import pytest

import scull
from scull import layers

torch = pytest.importorskip("torch", reason="the references need PyTorch (python3-torch)")

LENGTHS = [3, 0, 5, 1, 3]


def draw(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).uniform(-1, 1, shape)


def feed_of(name, *shape, levels=0):
    return layers.data(name, [None, *shape], "float64", levels=levels)


def plain(value):
    return value.values if isinstance(value, scull.Sequences) else value


def compare(outputs, feed, reference):
    """`reference` takes the feeds and parameters by name, and gives what `outputs` should be."""
    program = outputs[0].program
    loss = layers.sum([layers.reduce_sum(layers.square(out), axes=[0, 1]) for out in outputs])
    pairs = scull.append_backward(loss, feeds=list(feed))
    executor = scull.Executor(program, threads=1)
    values = {**feed, **{p.name: executor.get(p) for p in program.parameters()}}
    leaves = {
        name: torch.tensor(plain(value), requires_grad=True) for name, value in values.items()
    }
    expected = reference(leaves)
    sum(out.square().sum() for out in expected).backward()
    learning = [name for name, leaf in leaves.items() if leaf.grad is not None]
    assert set(learning) <= {variable.name for variable, _ in pairs}
    for variable, _ in pairs:
        leaf = leaves[variable.name]
        expected.append(torch.zeros_like(leaf) if leaf.grad is None else leaf.grad)
    found = executor.run(feed, [*outputs, *(grad for _, grad in pairs)])
    for value, wanted in zip(found, expected, strict=True):
        np.testing.assert_allclose(plain(value), wanted.detach().numpy(), atol=1e-11)
    return found


def dense(v, name, *inputs):
    weights = [v[f"{name}.weight{n if n > 1 else ''}"] for n in range(1, len(inputs) + 1)]
    return sum(x @ w for x, w in zip(inputs, weights, strict=True)) + v[f"{name}.bias"]


@pytest.mark.parametrize("reverse", [False, True])
def test_an_lstm_from_recurrent_is_pytorchs(reverse):
    def step(x, memory):
        h, c = memory
        gates = layers.fc([x, h], 16, name="gates")
        i, f, g, o = (layers.slice(gates, start=n, end=n + 4) for n in range(0, 16, 4))
        c = layers.sigmoid(f) * c + layers.sigmoid(i) * layers.tanh(g)
        h = layers.sigmoid(o) * layers.tanh(c)
        return h, (h, c)

    def reference(v):
        weights = [v["gates.weight"].T, v["gates.weight2"].T, v["gates.bias"], None]
        outs, lasts = [], []
        for n, rows in enumerate(v["x"].split(LENGTHS)):
            memory, steps = (v["first"][n : n + 1], torch.zeros(1, 4).double()), []
            for row in rows.flip(0) if reverse else rows:
                memory = torch.lstm_cell(row[None], memory, *weights)
                steps.append(memory[0])
            outs += steps[::-1] if reverse else steps
            lasts.append(memory)
        return [torch.cat(outs), *map(torch.cat, zip(*lasts, strict=True))]

    with scull.Program():
        x, first = feed_of("x", 3, levels=1), feed_of("first", 4)
        out, (h, c) = layers.recurrent(step, x, (first, 4), reverse=reverse)
    feed = {"x": scull.Sequences.from_lengths(draw(12, 3), LENGTHS), "first": draw(5, 4)}
    assert list(compare([out, h, c], feed, reference)[0].lengths) == LENGTHS


def test_a_step_attends_to_static_sequences_and_chooses_by_row():
    def step(x, h, titles):
        queries = layers.sequence_expand(layers.fc(h, 4, name="query"), titles)
        shares = layers.sequence_softmax(
            layers.reduce_sum(queries * titles, axes=1, keep_dims=True)
        )
        mixed = layers.fc([x, h, layers.sequence_pool(titles * shares)], 2, name="mix")
        rising = layers.slice(x, start=0, end=1) > 0
        return None, layers.cond(rising, lambda new, old: new, lambda new, old: old / 2, mixed, h)

    def reference(v):
        lasts = []
        titles = v["titles"].split([2, 1, 0, 1, 3])
        for rows, title in zip(v["x"].split(LENGTHS), titles, strict=True):
            h = torch.zeros(2).double()
            for row in rows:
                shares = (title @ dense(v, "query", h)).softmax(0)
                h = dense(v, "mix", row, h, shares @ title) if row[0] > 0 else h / 2
            lasts.append(h)
        return [torch.stack(lasts)]

    with scull.Program():
        titles = feed_of("titles", 4, levels=1)
        out, last = layers.recurrent(step, feed_of("x", 3, levels=1), 2, static=titles)
    feed = {
        "x": scull.Sequences.from_lengths(draw(12, 3), LENGTHS),
        "titles": scull.Sequences.from_lengths(draw(7, 4), [2, 1, 0, 1, 3]),
    }
    assert out is None
    compare([last], feed, reference)


@pytest.mark.parametrize(("size", "bound", "turns"), [(1, None, 4), (1, 2, 2), (99, None, 0)])
def test_a_while_loop_runs_until_its_data_says_so(size, bound, turns):
    def reference(v):
        x = v["x"]
        for _ in range(turns):
            assert x.square().sum() < 200
            x = 2 * x + dense(v, "turn", x).tanh() / 10
        assert bound or x.square().sum() >= 200
        return [x]

    with scull.Program() as program:
        count, x = layers.while_loop(
            lambda count, x: layers.reduce_sum(x * x, axes=[0, 1]) < 200,
            lambda count, x: (count + 1, 2 * x + layers.fc(x, 3, "tanh", name="turn") / 10),
            (0, feed_of("x", 3)),
            max_iterations=bound,
        )
    feed = {"x": np.full((2, 3), size / 2)}
    compare([x], feed, reference)
    assert scull.Executor(program).run(feed, count) == turns


def test_a_loops_value_may_grow():
    with scull.Program():
        _, x = layers.while_loop(
            lambda n, x: n < 3,
            lambda n, x: (n + 1, layers.tile(layers.tanh(x), repeats=[2, 1])),
            (0, feed_of("x", 2)),
        )

    def reference(v):
        x = v["x"]
        for _ in range(3):
            x = x.tanh().tile(2, 1)
        return [x]

    compare([x], {"x": draw(1, 2)}, reference)


@pytest.mark.parametrize("rows", [0, 1, 9])
def test_a_branch_never_sees_the_other_rows(rows):
    """With `where`, the logarithms of the negative rows would spoil the gradients."""
    with scull.Program():
        x = feed_of("x", 1)
        y = layers.cond(x > 0, layers.log, lambda x: layers.fc(x, 1, name="rest"), x)

    def reference(v):
        parts = [row.log() if row > 0 else dense(v, "rest", row) for row in v["x"]]
        return [torch.stack(parts) if parts else v["x"]]

    compare([y], {"x": draw(rows, 1)}, reference)


@pytest.mark.parametrize("sign", [1, -1])
def test_one_condition_runs_one_branch(sign):
    with scull.Program():
        x = feed_of("x", 2)
        positive = layers.reduce_sum(x, axes=[0, 1]) > 0
        pair = layers.cond(positive, lambda: (layers.sqrt(x), x), lambda: (x, x * x))

    def reference(v):
        return [v["x"].sqrt(), v["x"]] if sign > 0 else [v["x"], v["x"] * v["x"]]

    compare(pair, {"x": sign * (2 + draw(3, 2))}, reference)


def normalised(x):
    scale, bias = layers.parameter("scale", [2], init=1), layers.parameter("bias", [2])
    mean = layers.parameter("mean", [2], statistic=True)
    variance = layers.parameter("variance", [2], init=1, statistic=True)
    return layers.batch_norm(x, scale, bias, mean, variance)


def test_batch_norm_in_a_branch_trains_and_tests_as_in_pytorch():
    with scull.Program() as program:
        x, chosen = layers.data("x", [None, 2]), layers.data("chosen", [None], "bool")
        y = layers.cond(chosen, normalised, lambda x: x, x)
        loss = layers.reduce_sum(layers.tanh(y), axes=[0, 1])
        test = program.clone(for_test=True)
        scull.optimizers.SGD(lr=0.05).minimize(loss)
    executor, norm = scull.Executor(program), torch.nn.BatchNorm1d(2)
    optimizer = torch.optim.SGD(norm.parameters(), lr=0.05)
    mask = np.array([1, 0, 1, 1, 0, 1], bool)
    for seed in range(3):
        rows = (3 + draw(6, 2, seed=seed)).astype(np.float32)
        executor.run({x: rows, chosen: mask})
        executor.run({x: rows, chosen: np.zeros(6, bool)})
        optimizer.zero_grad()
        norm(torch.tensor(rows[mask])).tanh().sum().backward()
        optimizer.step()
    found = executor.run({x: rows, chosen: mask}, y, program=test)
    expected = norm.eval()(torch.tensor(rows[mask])).detach()
    np.testing.assert_allclose(found[mask], expected, atol=1e-5)


def test_a_refused_block_leaves_the_program_as_it_was():
    leaked = []

    def leak(x):
        leaked.append(layers.fc(x, 2))
        return leaked[-1]

    def keys():
        return layers.embedding(layers.data("keys", [None], "uint64"), 2)

    with scull.Program() as program:
        x, words = layers.data("x", [None, 2]), layers.data("words", [None, 2], levels=1)
        holds, each = layers.data("holds", [], "bool"), x > 0
        layers.cond(holds, leak, layers.relu, x)
        before = str(program)
        for message, attempt in {
            "not visible outside its block": lambda: leaked[0] + 1,
            r"else is float32 \[\?, 2\]; expected": lambda: layers.cond(
                holds, lambda: layers.fc(x, 3), lambda: x
            ),
            "`otherwise` gave 2 variables": lambda: layers.cond(holds, lambda: x, lambda: (x, x)),
            "`then` gave None": lambda: layers.cond(holds, lambda: None, lambda: x),
            "one bool for each row": lambda: layers.cond(each, leak, leak, x),
            "as operands": lambda: layers.cond(each, lambda: x, lambda: x),
            "cannot read the table": lambda: layers.cond(holds, keys, lambda: x),
            "still being written": lambda: layers.cond(holds, program.clone, keys),
            "division by zero": lambda: layers.while_loop(lambda x: holds, lambda x: 1 / 0, x),
            "expected 1 or more": lambda: layers.while_loop(leak, leak, x, max_iterations=0),
            "expected sequences": lambda: layers.recurrent(lambda x, h: (x, h), x, 2),
            r"\(output, memory\)": lambda: layers.recurrent(lambda x, h: h, words, 2),
            "like its memory": lambda: layers.recurrent(lambda x, h: (h, x), words, 3),
        }.items():
            with pytest.raises((scull.InvalidError, TypeError, ZeroDivisionError), match=message):
                attempt()
            assert str(program) == before


def write_model():
    """All three operators, with dropout, batch norm and a sparse look-up inside them."""

    def step(word, h):
        h = layers.dropout(layers.fc([word, h], 2, "tanh"), rate=0.1)
        return None, h

    def refine(h, kind):
        kinds = layers.embedding(kind, 2, rows=3, sparse=True)
        return layers.while_loop(lambda n, h: n < 2, lambda n, h: (n + 1, h + kinds), (0, h))[1]

    with scull.Program() as program:
        words = layers.embedding(layers.data("words", [None], "uint64", levels=1), 4)
        _, h = layers.recurrent(step, words, 2)
        kind = layers.data("kind", [None], "int64")
        h = layers.cond(kind > 0, refine, lambda h, kind: normalised(h), h, kind)
        logit = layers.fc(h, 1)
        layers.sigmoid(logit, name="score")
        layers.sigmoid_cross_entropy(logit, layers.data("label", [None, 1]), name="loss")
    return program


def test_blocks_are_printed_drawn_and_saved(tmp_path):
    program = write_model()
    program.save(tmp_path / "model")
    text = str(scull.Program.load(tmp_path / "model"))
    assert text == str(program)
    heads = [line.partition("(")[0] for line in text.splitlines() if line.endswith("):")]
    assert heads == ["    step", "    then", "        condition", "        body", "    else"]
    assert program.to_dot().count("subgraph cluster_") == 5


@pytest.mark.skipif(not os.environ.get("SCULL_CUDA_MODULE"), reason="the build has no CUDA module")
def test_blocks_run_beside_a_gpu():
    program = write_model()
    scull.optimizers.SGD(lr=0.5).minimize(program["loss"])
    feed = {"words": [[5, 6], [], [7], [6, 6, 5]], "kind": [0, 1, 0, 2], "label": np.eye(4, 1)}
    cpu, gpu = (scull.Executor(program, device=device) for device in ("cpu", "cuda"))
    for _ in range(3):
        np.testing.assert_allclose(gpu.run(feed, "loss"), cpu.run(feed, "loss"), atol=1e-4)
    np.testing.assert_allclose(gpu.get("mean"), cpu.get("mean"), atol=1e-5)


def test_a_job_learns_one_model_embedded_and_on_daemons(tmp_path):
    """The synthetic label is whether the last word comes from the first half of the words."""
    rng = np.random.default_rng(1)
    rows = [rng.integers(0, 8, rng.integers(0, 5)) for _ in range(2048)]
    lines = [
        f"{' '.join(f'w{word}' for word in row)},{rng.integers(3)},{int(sum(row[-1:] < 4))}"
        for row in rows
    ]
    (tmp_path / "rows.csv").write_text("\n".join(["words,kind,y", *lines]))
    write_model().save(tmp_path / "model")
    job = {
        "data": {"train": "rows.csv", "valid": "rows.csv", "label": "y"},
        "features": [{"columns": ["words"], "as": "ids", "separator": " "}],
        "model": {"program": "model"},
        "optimizer": {part: {"type": "adam", "lr": 0.03} for part in ("sparse", "dense")},
        "train": {"batch": 128, "lanes": 4, "epochs": 4},
    }
    (tmp_path / "job.yaml").write_text(json.dumps(job))

    def train(out, *options):
        command = [os.environ["SCULL"], "train", "job.yaml", "--json", "--out", out, *options]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    alone = train("alone", "--threads", "1")
    assert alone["valid"]["auc"] > 0.95
    assert train("threads", "--threads", "3")["digest"] == alone["digest"]
    assert train("daemons", "--pservers", "2", "--trainers", "2")["digest"] == alone["digest"]
