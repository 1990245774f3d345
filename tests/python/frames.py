"""Synthetic rows and a job for them, and the command, which is what the package is held against."""

import csv
import json
import subprocess
from pathlib import Path

import numpy as np
from conftest import BINARY, PATIENCE

JOB = {
    "data": {"label": "y"},
    "features": [
        {"columns": ["user", "shop"], "as": "id"},
        {"columns": ["age"], "as": "bucket"},
        {"columns": ["price"], "as": "dense", "transform": "log1p"},
    ],
    "model": {"type": "deepfm", "dim": 3, "hidden": [4]},
    "train": {"batch": 64, "lanes": 2},
}


def draw(count, seed=1):
    """Columns as lists, with gaps."""
    random = np.random.default_rng(seed)
    columns = {
        "user": random.integers(-5, 40, count).tolist(),
        "shop": random.choice(
            ["north", " süd ", "NA", "a name that is long", "7.0"], count
        ).tolist(),
        "age": random.integers(0, 90, count).tolist(),
        "price": (random.integers(-999, 9999, count) / 100).tolist(),
    }
    for values in columns.values():
        for row in random.integers(0, count, count // 10):
            values[row] = None
    return columns | {"y": random.integers(0, 2, count).tolist()}


def with_data(job=JOB, **keys):
    return job | {"data": job["data"] | keys}


def write_csv(path, columns):
    """None is an empty cell, and a list is JSON."""
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        for row in zip(*columns.values(), strict=True):
            writer.writerow(json.dumps(v) if isinstance(v, (list, bool)) else v for v in row)
    return path


def write_job(job, path="job.yaml"):
    Path(path).write_text(json.dumps(job, default=str))
    return path


def command(*words, status=0):
    words = [BINARY, *map(str, words)]
    result = subprocess.run(words, capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == status, result.stderr
    return result.stderr if status else result.stdout


def digest_of(job, out="by-command"):
    """What the command learns."""
    words = ["train", write_job(job), "--out", out, "--threads", 1, "--json"]
    return json.loads(command(*words))["digest"]
