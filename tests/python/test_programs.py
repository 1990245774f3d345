"""Jobs whose model is a program. tests/cli/test_programs.py has the command's side."""

import os
import runpy
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT
from xxhash import xxh3_64_intdigest as xxh3

import scull
from scull import layers, nets

ROWS, BATCH = 48, 16
draw = np.random.default_rng(0)
COLUMNS = {
    "y": draw.integers(2, size=ROWS),
    "z": draw.integers(3, size=ROWS),
    **{name: draw.integers(9, size=ROWS) for name in ("user", "item", "c1", "c2", "hour")},
    **{name: draw.integers(-8, 8, size=ROWS) / 4 for name in ("x1", "x2", "amount")},
    "seen": [draw.integers(9, size=n % 4) for n in range(ROWS)],
    "image": draw.integers(5, size=(ROWS, 4)),
}


@pytest.fixture(autouse=True)
def rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells = [[" ".join(map(str, np.ravel(cell))) for cell in column] for column in COLUMNS.values()]
    Path("rows.csv").write_text(
        "".join(",".join(row) + "\n" for row in [COLUMNS, *zip(*cells, strict=True)])
    )


def train(program, out="run", label="y", data=None, **keys):
    program.save("my.program")
    job = {
        "data": {"train": "rows.csv", "label": label, **(data or {})},
        "model": {"program": "my.program"},
        "optimizer": {"sparse": {"type": "sgd", "lr": 0.5}, "dense": {"type": "sgd", "lr": 0.5}},
        "train": {"batch": BATCH, "lanes": 1, "shuffle": False},
    }
    return scull.train(job | keys, out, quiet=True)


def keys(values, namespace):
    hashed = [xxh3(str(v).encode(), seed=xxh3(namespace.encode())) for v in values]
    return np.array(hashed, np.uint64)


def finish(logit, label="y"):
    layers.sigmoid(logit, name="score")
    return layers.sigmoid_cross_entropy(logit, layers.data(label, [None, 1]), name="loss")


@pytest.mark.parametrize("lists", [False, True])
def test_a_job_learns_what_an_executor_does(lists):
    """The executor is fed by hand, and has neither the job's readers nor its prelude."""
    with scull.Program() as main:
        user, item = layers.data("user", [None], "uint64"), layers.data("item", [None, 1], "uint64")
        pair = layers.data("pair", [None, 2], "uint64")
        wide = layers.parameter("wide", [None, 3], init=scull.initializers.Normal(0.5))
        parts = [
            layers.embedding(user, 4, name="users"),
            layers.embedding(user, 1, name="biases"),
            layers.embedding(item, 2, name="items"),
            layers.embedding(pair, 2, name="items"),
            *layers.lookup_table(wide, item, sections=[1, 2]),
            layers.embedding(layers.data("hour", [None], "int64"), 2, rows=9, sparse=True),
            layers.data("image", [None, 1, 2, 2]),
            layers.data("x", [None, 2]),
            layers.cast(layers.equal(item, layers.slice(pair, start=0, end=1)), to="float32"),
        ]
        if lists:
            seen = layers.embedding(
                layers.data("seen", [None], "uint64", levels=1), 2, name="items"
            )
            parts.append(layers.sequence_pool(seen, mode="max"))
        loss = finish(layers.fc(layers.dropout(layers.fc(parts, 5, "relu"), rate=0.25), 1))
        layers.fc(layers.data("unused", [None, 1]), 1, name="idle")
    features = [
        {"columns": ["x1", "x2"], "as": "dense", "feed": "x"},
        {"columns": ["c1", "c2"], "as": "id", "feed": "pair"},
        {"columns": ["item"], "as": "id", "table": "items"},
    ]
    train(main, features=features)
    model, test = scull.load("run"), main.clone(for_test=True)

    def feed(some):
        at = {name: column[some] for name, column in COLUMNS.items()}
        return {
            "user": keys(at["user"], "user"),
            "item": keys(at["item"], "items")[:, None],
            "pair": np.c_[keys(at["c1"], "items"), keys(at["c2"], "items")],
            "hour": at["hour"],
            "image": at["image"].reshape(-1, 1, 2, 2),
            "x": np.c_[at["x1"], at["x2"]],
            "y": at["y"][:, None],
        } | ({"seen": [keys(ids, "items") for ids in at["seen"]]} if lists else {})

    scull.optimizers.SGD(lr=0.5).minimize(loss)
    executor = scull.Executor(main, seed=1)
    for first in range(0, ROWS, BATCH):
        executor.run(feed(slice(first, first + BATCH)))
    assert sorted(model.tables) == ["biases", "items", "users", "wide"]
    for name in model.tables:
        np.testing.assert_array_equal(model.table(name)[0], executor.get(name).rows)
        np.testing.assert_allclose(model.table(name)[1], executor.get(name).values, atol=1e-6)
    assert "idle.weight" not in model.parameters()
    for name, values in model.parameters().items():
        np.testing.assert_allclose(values, executor.get(name), atol=1e-6)
    scores = executor.run(feed(slice(None)), "score", program=test)
    np.testing.assert_allclose(model.predict("rows.csv"), scores[:, 0], atol=1e-6)


@pytest.mark.parametrize(
    "label, kind, metric",
    [
        ({"column": "z", "classes": [0, 1, 2]}, {"type": "dnn", "hidden": []}, "logloss"),
        ({"column": "amount", "type": "regression"}, {"type": "dnn", "hidden": []}, "rmse"),
    ],
)
def test_other_labels_learn_as_in_the_zoo(label, kind, metric):
    with scull.Program() as main:
        out = layers.fc(
            layers.data("image", [None, 4]), 3 if "classes" in label else 1, name="output"
        )
        if "classes" in label:
            layers.softmax(out, name="score")
            layers.softmax_cross_entropy(out, layers.data("label", [None, 1]), name="loss")
        else:
            layers.square_error(out.rename("score"), layers.data("amount", [None, 1]), name="loss")
    shared = {
        "data": {"weight": "hour"},
        "features": [{"columns": "image", "as": "dense", "width": 4, "transform": "log1p"}],
        "optimizer": {},
    }
    ours, zoo = (
        train(main, "ours", label, **shared),
        train(main, "zoo", label, model=kind, **shared),
    )
    assert ours["train"][metric] == pytest.approx(zoo["train"][metric], rel=1e-6)


def test_metrics_judge_the_scores_whatever_the_loss():
    """It also has two labels, a table that the loss does not reach, and keys as a pattern."""
    with scull.Program() as main:
        seen = layers.data("seen", [None], "uint64", levels=1)
        amounts = layers.sequence_expand(layers.data("x1", [None, 1]), seen)
        logits = layers.fc(layers.sequence_pool(layers.embedding(seen, 2) * amounts), 2)
        user = layers.embedding(layers.data("user", [None], "uint64"), 2, init=0.5)
        layers.sigmoid(logits + user, name="score")
        agreement = (layers.data("label", [None, 2]) - 0.5) * logits
        (-layers.reduce_sum(agreement, axes=1) - 5).rename("loss")
    label = {"column": ["y", "z"], "positive": [1]}
    found = train(main, label=label, data={"valid": "rows.csv"})["valid"]
    scores = scull.load("run").predict("rows.csv")
    assert found["logloss"] == pytest.approx(-np.log(abs(1 - COLUMNS["y"] - scores[:, 0])).mean())


def deep_program():
    with scull.Program() as main:
        seen = layers.embedding(layers.data("seen", [None], "uint64", levels=1), 3, init=0.5)
        image = nets.conv2d(layers.data("image", [None, 1, 2, 2]), 2, 2)
        x = layers.data("x1", [None, 1])
        hour = layers.data("hour", [None], "int64")

        def matrix(hours):
            return layers.embedding(hours, 2, rows=9, sparse=True, name="hours")

        branched = layers.cond(x > 0, matrix, lambda hours: matrix(hours) * 2, hour)
        remembered = layers.sequence_pool(nets.lstm(seen, 2)[0], mode="last")
        finish(layers.fc([remembered, nets.batch_norm(image), branched], 1))
    return main


LANES = {"batch": BATCH, "lanes": 4}


def test_sequences_images_and_blocks_give_one_digest():
    alone = train(deep_program(), train=LANES)
    assert (
        scull.train("run/job.yaml", "cluster", pservers=2, trainers=3)["digest"] == alone["digest"]
    )


@pytest.mark.skipif(not os.environ.get("SCULL_CUDA_MODULE"), reason="the build has no CUDA")
def test_a_gpu_learns_them_alike():
    train(deep_program(), train=LANES)
    scull.train("run/job.yaml", "gpu", device="cuda")
    scores = [scull.load(run).predict("rows.csv") for run in ("run", "gpu")]
    np.testing.assert_allclose(*scores, atol=1e-4)


def plain(feed=("x1", [None, 1]), **options):
    x = layers.data(*feed, **options)
    return layers.fc(layers.embedding(x, 2, name="t") if x.dtype == "uint64" else x, 1)


def optimized():
    scull.optimizers.SGD().minimize(finish(plain()))


def averaged():
    logit = plain()
    layers.sigmoid(logit, name="score")
    layers.reduce_sum(logit, axes=[0, 1], name="loss")


def unsquashed():
    logit = (plain() * 100).rename("score")
    layers.square_error(logit, layers.data("y", [None, 1]), name="loss")


def pooled_numbers():
    finish(layers.sequence_pool(plain(("seen", [None, 1]), levels=1)))


def group(columns, kind, **more):
    return {"features": [{"columns": columns, "as": kind, **more}]}


KEYS = ("user", [None, 1], "uint64")


# fmt: off
@pytest.mark.parametrize("build, job, cause", [
    (plain, {}, "no operator's output is called 'score'"),
    (unsquashed, {}, "expected a probability"),
    (optimized, {}, "save the program before it has any"),
    (averaged, {}, r"'loss' is float32 \[\]; expected"),
    (lambda: layers.save(finish(plain()), file="x"), {}, "save: a job's program may not have"),
    (lambda: finish(plain() + layers.recv(layers.parameter("p", [1]))), {}, "recv: a job's"),
    (lambda: finish(plain() + layers.parameter("step", [1])), {}, "needs the name 'step'"),
    (lambda: finish(plain(("y", [None, 1])), "label"), {}, "the score may not depend on it"),
    (lambda: finish(plain(("x3", [None, 1]))), {}, "x3"),
    (lambda: finish(plain(KEYS) + layers.data("x1", [1])), {}, "any number of rows"),
    (pooled_numbers, {}, "it takes sequences, but 'as: dense' gives none"),
    (lambda: finish(layers.fc(layers.embedding(layers.data(*KEYS), 2, rows=9), 1)), {}, "int64"),
    (lambda: finish(plain()), {"label": {"column": "y", "classes": [0, 1]}}, r"expected \[\?, 2\]"),
    (lambda: finish(plain()), group("x2", "dense"), "reads no feed 'x2'"),
    (lambda: finish(plain()), group("x1", "id"), "it is float32, but 'as: id' gives keys"),
    (lambda: finish(plain()), group("x1", "dense", width=2), "gives it 2 values a row"),
    (lambda: finish(plain(KEYS)), group("user", "ids"), "it takes no sequences"),
    (lambda: finish(plain(KEYS)), group("user", "id", dim=4), "for model.program to say"),
    (lambda: finish(plain(KEYS)), group("user", "id", parameter="u"), "look 'user' up in 'u'"),
    (lambda: finish(plain()), {"model": {"program": "my.program", "dim": 4}}, "the whole model"),
    (lambda: finish(plain()), {"train": {"keep_negatives": 0.5}}, "cannot be corrected"),
])
# fmt: on
def test_a_mismatch_is_named(build, job, cause):
    with scull.Program() as main:
        build()
    with pytest.raises(scull.InvalidError, match=cause):
        train(main, **job)
    assert not Path("run").exists()


def test_an_export_in_format_1_still_scores():
    fixture = ROOT / "tests/fixtures/program-1"
    scores = scull.load(fixture / "export.safetensors").predict(fixture / "rows.csv")
    np.testing.assert_allclose(scores, np.loadtxt(fixture / "scores.csv", skiprows=1), atol=1e-6)


def test_save_and_restore_speak_numpy(tmp_path):
    with scull.Program() as main:
        w = layers.parameter("w", [2, 3], init=1.0)
        layers.restore(w, file="given")
        layers.save(layers.reduce_sum(w, axes=0), file="sums")
    np.save("given.npy", np.arange(6, dtype=np.float32).reshape(2, 3))
    with pytest.raises(scull.InvalidError, match="given a directory"):
        scull.Executor(main).run()
    executor = scull.Executor(main, directory=tmp_path)
    executor.run()
    assert np.load("sums.npy").tolist() == [3, 5, 7] and executor.get("w")[1, 2] == 5


def test_two_towers_give_one_digest_alone_and_on_a_cluster():
    example = ROOT / "examples/two_tower/two_tower.py"
    found = runpy.run_path(str(example))
    assert found["alone"]["digest"] == found["cluster"]["digest"]
    assert found["alone"]["valid"]["auc"] > 0.78  # knowing each genre gives 0.83
    assert len(example.read_text().splitlines()) < 40
