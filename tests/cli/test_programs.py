"""A job whose model is a program file. tests/python/test_programs.py builds others."""

import base64
import json
import os
import shutil
import struct

import numpy as np
import pytest
from checkpoints import copy_until, load, matrix
from conftest import ROOT
from running import learnt
from test_gpu import assert_same_within_rounding
from xxhash import xxh3_64_intdigest as xxh3

FIXTURE = ROOT / "tests/fixtures/program-1"
PROGRAM = (FIXTURE / "net.program").read_bytes()


@pytest.fixture
def job(scull):
    return shutil.copytree(FIXTURE, scull.directory / "job") / "job.yaml"


def framed(message, version=1):
    """As docs/formats.md has it."""
    return b"SCULLPRG" + struct.pack("<QQQ", version, len(message), xxh3(message)) + message


def test_one_model_on_any_cluster_and_after_a_resume(scull, job):
    alone = scull.train(job, "--threads", 1, checkpoint={"every_steps": 3, "keep": 9})
    assert learnt(scull.train(job, "--pservers", 2, "--trainers", 3)) == learnt(alone)
    recorded = np.loadtxt(FIXTURE / "scores.csv", skiprows=1)
    np.testing.assert_allclose(
        scull.scores(alone["out"], FIXTURE / "rows.csv"), recorded, atol=1e-4
    )

    (job.parent / "net.program").unlink()  # the run has its own copy
    copy_until(alone["out"], 6, scull.directory / "stopped")
    resumed = scull.json("train", "stopped/job.yaml", "--out", "stopped", says="resum")
    assert learnt(resumed) == learnt(alone)
    assert scull.json("eval", "stopped", FIXTURE / "rows.csv") == alone["valid"]
    assert scull.json("inspect", "stopped")["model"] == "program"


def test_scoring_has_no_dropout_and_no_batch_statistics(scull, job):
    out = scull.train(job)["out"]
    header, *rows = (FIXTURE / "rows.csv").read_text().splitlines(keepends=True)
    few = scull.scores(out, scull.write("few.csv", header + rows[7] * 3))
    assert few == pytest.approx([scull.scores(out, FIXTURE / "rows.csv")[7]] * 3, rel=1e-5)


def test_weights_may_come_and_go_in_an_evaluation(scull, job):
    table = np.loadtxt(FIXTURE / "rows.csv", delimiter=",", skiprows=1, usecols=(0, 5))
    for trained, scored, weights in [(None, "w", table[:, 1]), ("w", "", None)]:
        out = scull.train(job, *(["--set", "data.weight=w"] if trained else []))["out"]
        losses = -np.log(np.abs(1 - table[:, 0] - scull.scores(out, FIXTURE / "rows.csv")))
        found = scull.json("eval", out, FIXTURE / "rows.csv", "--set", f"data.weight={scored}")
        assert found["logloss"] == pytest.approx(np.average(losses, weights=weights), rel=1e-5)


def test_the_program_is_part_of_the_job(scull, job):
    out = scull.train(job)["out"]
    assert framed(PROGRAM[32:]) == PROGRAM == (out / "model.program").read_bytes()
    other = scull.write("other.program", framed(PROGRAM[32:].replace(b"hidden", b"middle")))
    change = f"--set=model.program={other}"
    assert "a different job, with 'model.fingerprint" in scull.error(
        "train", job, "--out", out, change
    )
    assert "remove this key" in scull.error("train", out / "job.yaml", "--no-save", change)
    warm = ["--from", out, "--relearn"]
    assert "same model.program" in scull.error("train", job, "--no-save", *warm, change)
    assert "--format safetensors" in scull.error("export", out, "--format=onnx", "--out=x.onnx")


def test_a_warm_start_takes_every_parameter(scull, job):
    parent = scull.train(job)["out"]
    still = {"sparse": {"lr": 0}, "dense": {"type": "sgd", "lr": 0}}
    child = scull.train(job, "--from", parent, "--relearn", optimizer=still)["out"]
    was, now = load(parent), load(child)
    for name in ["users", "items", "biases", "hidden.weight3", "output.bias"]:
        np.testing.assert_array_equal(matrix(now[name]), matrix(was[name]))


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"", "not a program file"),
        (PROGRAM[:20], "it is cut short"),
        (PROGRAM[:-1], "it is cut short"),
        (PROGRAM + b"\n", "bytes after its end"),
        (PROGRAM[:99] + bytes([PROGRAM[99] ^ 1]) + PROGRAM[100:], "checksum does not match"),
        (framed(PROGRAM[32:], version=2), "format version 2"),
        (framed(b"\xff"), "not a valid scull.Program"),
        (framed(PROGRAM[32:].replace(b"dropout", b"dropoff")), "unknown operator 'dropoff'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_is_refused_with_its_cause(scull, job, content, cause):
    (job.parent / "net.program").write_bytes(content)
    error = scull.error("train", job, "--out", "run")
    assert "net.program: " in error and cause in error
    assert not (scull.directory / "run").exists()


def test_a_submission_takes_the_program_along(scull, job):
    words = ["--on=k8s", "--image=scull", "--volume=clicks:/work", "--dry-run"]
    items = json.loads(scull.run("submit", job, *words).stdout)["items"]
    assert base64.b64decode(items[1]["binaryData"]["model.program"]) == PROGRAM
    assert "--set=model.program='/etc/scull/model.program'" in json.dumps(items[-1])


@pytest.mark.skipif(not os.environ.get("SCULL_CUDA_MODULE"), reason="the build has no CUDA")
@pytest.mark.parametrize("words", [["cuda"], ["cuda:0,1", "--pservers", 2, "--trainers", 2]])
def test_gpus_learn_the_same(scull, job, words):
    assert_same_within_rounding(
        scull.train(job, "--device", *words)["out"], scull.train(job)["out"]
    )
