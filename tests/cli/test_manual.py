"""Runs the manual's shell commands and job files on synthetic rows, as far as one machine can.

tests/python/test_docs.py sees to the Python and the C.
"""

import gzip
import os
import random
import re

import pytest
from conftest import BINARY, ROOT
from manual import examples

PAGES = ["../README.md", *sorted(path.name for path in ROOT.glob("docs/*.md"))]

# Shell blocks that do not run here, by their page and first word, and why.
EXEMPT = {
    ("../README.md", "scripts/demo"): ".ci/run runs both",
    ("adding-an-operator.md", "build/bin/scull"): "test_ops.py runs both",
    ("clients.md", "python3"): "test_client.py runs it",
    ("clusters.md", 'job="job.yaml'): "it needs two hosts",
    ("clusters.md", "JOB=/shared/jobs/daily.yaml"): "it is settings for systemd",
    ("etcd.md", 'job="job.yaml'): "test_etcd.py runs it",
    ("gpu.md", "export"): "the other blocks for GPUs run on that module",
    ("gpu.md", "scripts/gpu-check"): "test_gpu_bundle.py runs both",
    ("install.md", "sudo"): "scripts/test-wheel installs the same",
    ("install.md", "docker"): "it needs a registry",
    ("performance.md", "bench/install-peers"): "it is a benchmark",
    ("python.md", "python"): "tests/python/test_arrow.py converts, and trains on the result",
    ("security.md", 'hosts="DNS:a,DNS:b,IP:127.0.0.1"'): "test_security.py runs it",
    ("security.md", 'job="job.yaml'): "it needs two hosts",
}
SHELL = {
    (page, block.split()[0], number): block
    for page in PAGES
    if page != "daily.md"  # test_daily.py runs it
    for number, block in enumerate(examples(page, "sh"))
}
JOBS = {(page, n): block for page in PAGES for n, block in enumerate(examples(page, "yaml"))}

# No scheduler is asked, nothing waits for tomorrow, and the synthetic logs are short.
SHORTCUTS = {
    r"(scull submit [^#\n]*)": r"\1 --dry-run ",
    r" --follow": "",
    r"clicks.csv > job.yaml": "clicks.csv | sed 's/batch: [0-9]*/batch: 1024/' > job.yaml",
    r"--rows \d+": "--rows 2000",
    r"clicks:/work": "clicks:$PWD",
    r"examples/": f"{ROOT}/examples/",
}

HEADER = "clicked bought user ad site hour item age price shown ads_seen viewed"
BASE = {
    "data": "data: {train: train.csv, valid: test.csv, label: clicked, time: 2026-03-01}\n",
    "features": "features: [{columns: [user, ad], as: id}]\n",
    "model": "model: {type: fm, dim: 2}\n",
}


def rows(seed, separator=","):
    draw = random.Random(seed).randrange
    lines = [HEADER.split()]
    for _ in range(300):
        ids = [f"{kind}{draw(20)}" for kind in "uashi"]
        lists = [f"{kind}{draw(20)} {kind}{draw(20)}" for kind in "ai"]
        lines.append([draw(2), draw(2), *ids, draw(90), draw(999) / 10, draw(9), *lists])
    return "".join(separator.join(map(str, line)) + "\n" for line in lines)


@pytest.fixture
def reader(scull, monkeypatch):
    """A folder with the files that the manual speaks of."""
    names = ["clicks.csv", "train.csv", "test.csv", "new.csv", "clicks/0.csv"]
    names += [f"today/{part}.csv" for part in range(8)]
    for day in ("logs/2026-03-01", "logs/2026-03-02"):
        names.append(f"{day}/0.csv")
        scull.write(f"{day}/_SUCCESS", "")
    for seed, name in enumerate(names):
        scull.write(name, rows(seed))
    scull.write("day-1.gz", gzip.compress(rows(20).encode()))
    scull.write("a9a.libsvm", "+1 3:1 11:1\n-1 5:1 7:1\n" * 20)
    scull.write("job.yaml", "".join(BASE.values()))
    scull.write("hosts.txt", "localhost\n")
    scull.write("parts.txt", "hdfs://logs/day-1.gz\n")
    scull.write("bin/hdfs", '#!/bin/sh\nexec cat "${3#hdfs://logs/}"\n').chmod(0o755)
    folders = [scull.directory / "bin", os.path.dirname(BINARY), os.environ["PATH"]]
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, folders)))
    return scull


def test_each_exemption_is_of_one_block():
    assert sorted(key[:2] for key in SHELL if key[:2] in EXEMPT) == sorted(EXEMPT)


@pytest.mark.parametrize("key", [key for key in SHELL if key[:2] not in EXEMPT], ids=str)
def test_shell(reader, key):
    script = SHELL[key]
    if "--device cuda" in script and not os.environ.get("SCULL_CUDA_MODULE"):
        pytest.skip("the build has no emulated GPUs")
    if "*.tsv.gz" in script:
        reader.write("logs/0.tsv.gz", gzip.compress(rows(21, "\t").encode()))
    if "--predict runs/job" in script:
        reader.run("train", "job.yaml")
    for pattern, shortcut in SHORTCUTS.items():
        script = re.sub(pattern, shortcut, script)
    reader.finish(reader.start("-ec", script.replace(" && ", "; "), binary="sh"))


@pytest.mark.parametrize("key", JOBS, ids=str)
def test_job(reader, key):
    """A block that is part of a job takes the sections that it lacks from another."""
    block = JOBS[key]
    if "list:" in block:
        block += "  label: clicked\n"
    base = {} if "libsvm" in block else BASE
    rest = [text for name, text in base.items() if not re.search(rf"^{name}:", block, re.M)]
    assert reader.json("train", reader.write("job.yaml", "".join([block, *rest])))["rows"] > 0
