"""Checks the package as pip has installed it, for scripts/test-wheel, and prints a job's digest.

Its argument is the job. Without one, it learns synthetic rows.
"""

import ast
import importlib.metadata
import json
import subprocess
import sys
from pathlib import Path

import numpy as np

import scull


def command(*words):
    return subprocess.check_output([Path(sys.prefix, "bin/scull"), *words], text=True)


package = Path(scull.__file__).parent
assert package.is_relative_to(sys.prefix) and (package / "py.typed").exists()
assert [path.name for path in (package / "lib").iterdir()] == ["libscull.so"]
assert importlib.metadata.version("scull-ps") == scull.__version__
assert command("--version").split() == ["scull", scull.__version__]
stubs = ast.parse((package / "layers.pyi").read_text()).body
assert "relu" in [node.name for node in stubs if isinstance(node, ast.FunctionDef)]
assert "Parquet" in command("convert", "--help")

command("synth", "--rows", "5000", "--out", "clicks.tsv")
Path("clicks.yaml").write_text(command("init", "clicks.tsv"))
job = sys.argv[1] if sys.argv[1:] else "clicks.yaml"
keys = {} if sys.argv[1:] else {"train.lanes": 2}  # one for each trainer
words = [f"--set={key}={value}" for key, value in keys.items()]
summary = command("train", job, *words, "--out=run", "--json", "--log-level=warning")
digest = json.loads(summary)["digest"]
for out, shape in {"embedded": {}, "daemons": {"pservers": 2, "trainers": 2}}.items():
    assert scull.train(job, out, overrides=keys, quiet=True, **shape)["digest"] == digest

rows = json.loads(Path("run/run.json").read_text())["train"][0]["path"]
expected = np.array(command("predict", "run", rows).split()[1:], float)
assert np.abs(scull.load("embedded").predict(rows) - expected).max() < 1e-5
print(digest)
