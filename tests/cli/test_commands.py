"""The command line itself: help, misuse, and what goes to which stream."""

import os
import pty
import re
import signal
from pathlib import Path

import pytest

COMMANDS = ["init", "train", "eval", "predict", "inspect", "synth", "ops", "pserver", "trainer"]
COMMANDS += ["submit", "status", "logs", "cancel", "node", "export"]
EXAMPLES = sorted((Path(__file__).resolve().parents[2] / "examples").glob("*.yaml"))


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples(scull, command):
    assert f"\n  {command} " in scull.run("--help").stdout
    assert f"scull {command}" in scull.run(command, "--help").stdout.split("Examples:")[1]


@pytest.mark.parametrize(
    "line, cause",
    [
        ("trian job.yaml", "did you mean 'train'?"),
        ("train", "expected 'scull train JOB.yaml'"),
        ("train none.yaml", "none.yaml: No such file"),
        ("train job.yaml more", "unexpected argument 'more'"),
        ("train job.yaml --thread 2", "did you mean 'threads'?"),
        ("train job.yaml --threads 0", "--threads: found '0'"),
        ("train job.yaml --out --json", "--out needs a value"),
        ("train job.yaml --out x --no-save", "exclude each other"),
        ("train job.yaml --out job.yaml", "is a file"),
        ("train job.yaml --set train.epochs", "KEY=VALUE"),
        ("train job.yaml --set train.epoch=2", "did you mean 'epochs'?"),
        ("train job.yaml --device tpu", "--device"),
        ("eval nowhere x.csv", "nowhere is not a directory"),
        ("synth --rows 5 --out job.yaml", "job.yaml exists"),
        ("trainer job.yaml --rank 0", "needs --rank, --pservers and --trainers"),
        ("pserver job.yaml --rank 1 --trainers 1 --pservers 127.0.0.1:1", "ranks 0 to 0"),
        ("pserver job.yaml --rank 0 --trainers 1 --pservers 127.0.0.1", "expected HOST:PORT"),
    ],
)
def test_misuse(scull, job, line, cause):
    assert cause in scull.error(*line.split())


def test_inspect_repeats_the_summary(scull, job):
    result = scull.train(job)
    found = scull.json("inspect", result.pop("out"))
    assert {key: found[key] for key in result} == result
    assert {"name": "embedding", "shape": [None, 5]} in found["parameters"]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_examples_run(scull, clicks, example):
    rows = clicks / "train.tsv"
    if "--kind shop" in example.read_text():
        rows = "shop.csv"
        scull.run("synth", "--kind", "shop", "--rows", 6000, "--out", rows)
    assert scull.train(example, data__train=rows)["train"]["rows"] == 6000


@pytest.mark.parametrize("shape", [[], ["--pservers", 2, "--trainers", 2]])
def test_profile_accounts_for_phases_and_operators(scull, job, shape):
    result = scull.train(job, "--profile", *shape, checkpoint__every_steps=5)
    phases, operators = result["profile"]["phases"], result["profile"]["operators"]
    assert set(phases) == {"read", "keys", "pull", "compute", "push", "save", "wait"}
    assert min(phases.values()) > 0
    assert {"mul", "mul_grad", "adagrad", "adam"} <= set(operators) and "ftrl" not in operators
    assert operators["adagrad"] + operators["adam"] < phases["push"]
    assert sum(operators.values()) < phases["compute"] + phases["push"]
    assert result["digest"] == scull.train(job)["digest"]
    assert "\nmul_grad " in scull.run("train", job, "--no-save", "--profile", *shape).stdout


def test_a_full_disk_is_an_error(scull, job, clicks):
    with open("/dev/full", "w") as full:
        process = scull.start("predict", scull.train(job)["out"], clicks / "train.tsv", stdout=full)
    assert "No space left" in scull.finish(process, 1).stderr


def test_a_terminal_gets_a_bar(scull, job):
    ours, theirs = pty.openpty()
    process = scull.start("train", job, "--no-save", "--set", "train.epochs=999999", stderr=theirs)
    os.close(theirs)
    shown = ""
    while not re.search(r"\r\[[# ]+\] +\d+% +[\d,]+ rows/s +loss 0\.\d+ +AUC .* left", shown):
        shown = shown[-500:] + os.read(ours, 4096).decode()
        assert "epoch 3000," not in shown
    process.send_signal(signal.SIGTERM)
    assert scull.finish(process, 143).stdout == ""
    os.close(ours)
