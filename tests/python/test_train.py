"""`scull.train` and `scull.load` on files, held against the command."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import xxhash
from frames import JOB, command, digest_of, draw, with_data, write_csv, write_job

import scull

# Under nohup or in a script's background it comes ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def job(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_csv("valid.csv", draw(100, seed=2))
    return with_data(train=write_csv(Path("train.csv"), draw(500)), valid="valid.csv")


def timeless(summary):
    return {key: value for key, value in summary.items() if "second" not in key}


def test_the_command_s_summary_and_log(job, capfd):
    expected = json.loads(command("train", write_job(job), "--out", "expected", "--json"))
    news = []
    assert timeless(scull.train(job, "run", callback=news.append)) == timeless(expected)
    out, log = capfd.readouterr()
    assert out == "" and "scull: epoch 1, step 8: valid log loss" in log
    assert news[-1] == {"event": "report", "epoch": 1, "steps": 8} | {
        key: expected[key] for key in ("train", "valid")
    }
    assert timeless(scull.train("job.yaml", "run")) == timeless(expected)
    assert "already done" in capfd.readouterr().err

    assert timeless(scull.train(job, "daemons", pservers=2, trainers=2)) == timeless(expected)
    assert "scull: epoch 1, step 8: valid log loss" in capfd.readouterr().err
    for shape in [{}, {"trainers": 1}]:
        assert "digest" not in scull.train(job, save=False, quiet=True, **shape)
    assert capfd.readouterr() == ("", "") and not os.path.exists("runs")


def test_overrides_and_a_warm_start(job):
    scull.train(job, "parent")
    keys = {"data.train": Path("valid.csv"), "data.valid": None, "train.epochs": np.int64(2)}
    found = scull.train(write_job(job), overrides=keys, start_from="parent", preload=True)
    words = ["--set=data.train=valid.csv", "--set=data.valid=", "--set=train.epochs=2"]
    assert found["digest"] in command("train", "job.yaml", *words, "--from=parent", "--out=other")
    assert found["warm_start"]["parent"] == "parent" and found["valid"] is None


def test_jobs_at_once_each_have_their_own_log(job, capfd):
    def learn(seed):
        news = []
        keys = {"train.seed": seed, "train.epochs": seed}
        summary = scull.train(job, f"run{seed}", overrides=keys, callback=news.append, threads=2)
        return summary["digest"], [n["epoch"] for n in news if n["event"] == "report"]

    with ThreadPoolExecutor() as pool:
        results = list(pool.map(learn, [1, 2, 3]))
    assert [epochs for _, epochs in results] == [[1], [1, 2], [1, 2, 3]]
    assert results[0][0] == digest_of(job)


# It cannot end by itself, so only a stop that works lets the test go on.
ENDLESS = {"train.epochs": 10**12}


@pytest.mark.parametrize("shape", ["", "pservers=2, trainers=2", "save=False"])
def test_ctrl_c_saves_and_the_same_call_resumes(job, shape):
    script = f"import scull; scull.train('job.yaml', overrides={ENDLESS}, threads=1, {shape})"
    write_job(job)

    def interrupted():
        words = [sys.executable, "-c", script]
        with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
            first = next(line for line in process.stderr if ", step " in line)
            process.send_signal(signal.SIGINT)
            log = process.stderr.read()
        assert process.returncode == -signal.SIGINT and "KeyboardInterrupt" in log
        return int(first.split(", step ")[1].split(":")[0]), log

    _, log = interrupted()
    if "save" in shape:
        assert not os.path.exists("runs")
        return
    saved = json.loads(command("inspect", "runs/job", "--json"))["steps"]
    assert f"stopped, with step {saved} saved in runs/job" in log
    assert interrupted()[0] >= saved


def test_an_exception_from_the_callback_stops_the_job(job):
    def refuse(news):
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        scull.train(job, "run", overrides=ENDLESS, callback=refuse, quiet=True)
    assert json.loads(command("inspect", "run", "--json"))["steps"] > 0


@pytest.mark.parametrize(
    "options, message",
    [
        ({"overrides": {"train.epoch": 2}}, "did you mean 'epochs'"),
        ({"overrides": {"data.train": "nowhere.csv"}}, "nowhere.csv: No such file"),
        ({"overrides": {"model.dim": object()}}, "cannot hold a object"),
        ({"threads": 0}, "threads: found '0'"),
        ({"device": "tpu"}, "expected cpu, cuda"),
        ({"relearn": True}, "relearn needs"),
        ({"start_from": "nowhere"}, "--from: .*nowhere"),
        ({"trainers": 3}, "3 trainers cannot share 2 lanes"),
        ({"pservers": 0}, "--pservers"),
        ({"trainers": 1, "callback": print}, "callback is for a job in this process"),
        ({"save": False}, "exclude each other"),
    ],
)
def test_refusals(job, options, message):
    with pytest.raises(scull.InvalidError, match=message):
        scull.train(job, "run", **options)
    assert not os.path.exists("run")


def test_a_program_as_the_model(job):
    with scull.Program() as program:
        user = scull.layers.embedding(scull.layers.data("user", [None, 1], "uint64"), 2)
        logit = scull.layers.fc([user, scull.layers.data("price", [None, 1])], 1)
        label = scull.layers.data("y", [None, 1])
        scull.layers.sigmoid(logit, name="score")
        scull.layers.sigmoid_cross_entropy(logit, label, name="loss")
    program.save("model.program")
    with pytest.raises(scull.InvalidError, match="^model.program: no operator's output"):
        scull.train({"data": job["data"], "model": {"program": scull.Program()}}, trainers=1)
    expected = digest_of({"data": job["data"], "model": {"program": "model.program"}})
    pyarrow = pytest.importorskip("pyarrow", reason="it needs `pip install pyarrow`")
    job = {"data": job["data"] | {"train": pyarrow.table(draw(500))}, "model": {"program": program}}
    assert scull.train(job, "run")["digest"] == expected
    assert scull.train(job, "daemons", pservers=2, trainers=2)["digest"] == expected
    model = scull.load("run")
    assert np.array_equal(model.predict(pyarrow.table(draw(500))), model.predict("train.csv"))
    assert model.embeddings("user", [1, 2]).all(axis=1).tolist() == [True, True]


@pytest.mark.parametrize("label", ["y", {"column": "y", "classes": [0, 1, 2]}])
def test_predict(job, label):
    scull.train(with_data(job, label=label), "run")
    header, *lines = command("predict", "run", "valid.csv", "train.csv").splitlines()
    wanted = [i for i, name in enumerate(header.split(",")) if name.startswith("p_")] or 0
    expected = np.array([line.split(",") for line in lines])[:, wanted].astype(float)
    scores = scull.load("run").predict(["valid.csv", Path("train.csv")])
    assert scores.dtype == np.float32 and scores.shape == expected.shape
    assert np.abs(scores - expected).max() < 1e-6 < expected.std()
    assert scull.load("run").predict([]).shape == (0, *expected.shape[1:])


def test_weights_give_the_scores(job):
    """A factorisation machine, worked out from what the model shows of itself."""
    features = [JOB["features"][0], {"columns": ["price"], "as": "dense"}]
    scull.train(job | {"features": features, "model": {"type": "fm", "dim": 3}}, "run")
    model, rows = scull.load("run"), draw(100, seed=2)
    assert (model.columns, model.tables) == (["user", "shop", "price"], ["embedding"])
    table = dict(zip(*model.table(), strict=True))
    assert len(table) == json.loads(command("inspect", "run", "--json"))["ids"]
    parameters = model.parameters()
    assert {k: v.shape for k, v in parameters.items()} == {
        "linear.weight": (1, 1),
        "linear.bias": (1,),
    }
    logits = (
        parameters["linear.bias"]
        + np.array([[p or 0] for p in rows["price"]]) @ parameters["linear.weight"].ravel()
    )
    logits += (model.embeddings("user", rows["user"]) * model.embeddings("shop", rows["shop"])).sum(
        1
    )
    for column in ("user", "shop"):
        logits += [table.get(key, [0])[-1] for key in model.keys(column, rows[column])]
    assert np.abs(1 / (1 + np.exp(-logits)) - model.predict("valid.csv")).max() < 1e-6

    seed = xxhash.xxh3_64_intdigest("user")
    expected = [xxhash.xxh3_64_intdigest(text, seed) for text in ["3", "3", "0.1", "", "True"]]
    assert (
        model.keys("user", [3.0, np.int8(3), np.float32(0.1), np.nan, "True"]).tolist() == expected
    )
    with pytest.raises(scull.InvalidError, match="give its text"):
        model.keys("user", [True])
    with pytest.raises(scull.InvalidError, match="too large to be an exact id"):
        model.keys("user", [2.0**53])
    assert not model.embeddings("User", ["never seen"]).any()
    with pytest.raises(scull.InvalidError, match="did you mean 'embedding'"):
        model.table("embeding")
    with pytest.raises(scull.InvalidError, match="no column of ids called 'price'"):
        model.embeddings("price", [1])
