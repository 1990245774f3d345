"""libscull.so as it is installed, through examples/score.c: it must score as `predict` does."""

import csv
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import checkpoints
import exports
import numpy as np
import pytest
import ragged
from conftest import BINARY, PATIENCE, ROOT
from manual import examples
from test_formats import WRITERS, write

BUILD = Path(BINARY).parents[1]
FIXTURE = ROOT / "tests/fixtures/export-1"


def output(*words, **options):
    return subprocess.check_output(list(map(str, words)), text=True, **options)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    output("cmake", "--install", BUILD, "--prefix", folder, "--component", "command")
    return folder


def sanitizer_flags():
    sanitizers = re.search(r"SCULL_SANITIZE:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text())[1]
    return [f"-fsanitize={sanitizers}"] if sanitizers else []


def build(prefix, source, program):
    (found,) = prefix.glob("**/scull.pc")
    environment = os.environ | {"PKG_CONFIG_PATH": str(found.parent)}
    flags = output("pkg-config", "--cflags", "--libs", "scull", env=environment).split()
    flags += sanitizer_flags()
    flags += ["-std=c99", "-Wall", "-Wpedantic", "-Werror", f"-Wl,-rpath,{found.parents[1]}"]
    output("cc", source, "-o", program, *flags)


@pytest.fixture(scope="module")
def score(prefix):
    """Runs the example."""
    build(prefix, ROOT / "examples/score.c", prefix / "score")

    def run(rows, *model):
        words = [prefix / "score", *model]
        return subprocess.run(words, input=rows.read_bytes(), capture_output=True, timeout=PATIENCE)

    return run


def assert_agrees(scull, result, run, rows):
    assert (result.returncode, result.stderr) == (0, b"")
    header, *lines = csv.reader(scull.run("predict", run, rows).stdout.splitlines())
    wanted = [i for i, name in enumerate(header) if name.startswith("p_")] or [0]
    expected = np.array(lines)[:, wanted].astype(float)
    found = np.array([line.split(b",") for line in result.stdout.splitlines()], float)
    assert found.shape == expected.shape and np.abs(found - expected).max() < 1e-5
    assert expected.std(axis=0).min() > 1e-4


def check(scull, score, job, rows, **keys):
    run = scull.train(job, **keys)["out"]
    scull.run("export", run, "--out", "model")
    assert_agrees(scull, score(rows, scull.directory / "model"), run, rows)
    return run


def test_only_the_header_s_functions_are_visible(prefix):
    (library,) = prefix.glob("**/libscull.so")
    symbols = output("nm", "-D", "--defined-only", "--format=just-symbols", library).split()
    declared = re.findall(r"\b(scull_\w+)\(", (prefix / "include/scull.h").read_text())
    assert sorted(symbols) == sorted(declared)
    dynamic = output("readelf", "-d", library)
    assert "[libscull.so.0]" in dynamic
    # The launcher's and the metrics endpoint's. gRPC is there for tables on pservers.
    assert "libuv" not in dynamic and "microhttpd" not in dynamic


def test_the_manual_s_training_program_built_by_cmake(scull, prefix, job):
    scull.write("trainer/CMakeLists.txt", examples("library.md", "cmake")[0])
    scull.write("trainer/trainer.c", examples("library.md", "c")[0])
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_C_FLAGS={' '.join(sanitizer_flags())}"]
    output("cmake", "-GNinja", "-Strainer", "-Bbuilt", *options, cwd=scull.directory)
    output("cmake", "--build", "built", cwd=scull.directory)
    result = scull.finish(scull.start(binary=scull.directory / "built/trainer"))
    assert "epoch 2, step 24: valid log loss" in result.stderr
    assert json.loads(result.stdout)["digest"] == scull.train(job, train__epochs=2)["digest"]


def test_a_build_names_the_packages_that_it_lacks(scull):
    environment = os.environ | {"PKG_CONFIG_LIBDIR": str(scull.directory), "PKG_CONFIG_PATH": ""}
    process = scull.start("-GNinja", "-S", ROOT, "-Bbuilt", binary="cmake", env=environment)
    assert "sudo apt-get install libjansson-dev libssl-dev" in scull.finish(process, 1).stderr


def test_an_export_and_a_run_s_directory(scull, score, job, clicks):
    rows = clicks / "valid.tsv"
    run = check(scull, score, job, rows, model__batch_norm=True, train__keep_negatives=0.5)
    assert_agrees(scull, score(rows, run), run, rows)
    # `predict` has a note on rows without their label, but a library prints nothing.
    bare = scull.write("bare.tsv", re.sub(r"(?m)^\d\t", "", rows.read_text()))
    assert_agrees(scull, score(bare, run), run, bare)


def test_several_tables_of_16_bit_rows_with_admission(scull, score, job, clicks):
    features = [
        {"columns": ["I1..I3"], "as": "bucket", "dim": 2},
        {"columns": ["C1..C9"], "as": "id"},
    ]
    tables = {"dtype": "bfloat16", "admit_after": 2}
    keys = {"features": features, "tables": tables, "model__type": "wide_deep"}
    check(scull, score, job, clicks / "valid.tsv", **keys)


@pytest.mark.parametrize("label, kind", [("multiclass", "deepfm"), ("regression", "dcn")])
def test_lists_and_other_labels(scull, score, label, kind):
    job = ragged.write_job(scull, "csv", label, kind, ragged.draw_rows("csv", label))
    check(scull, score, job, scull.directory / "rows.txt")


def test_a_model_without_ids(scull, score, job, clicks):
    features = [{"columns": ["I1..I13"], "as": "dense", "transform": "log1p"}]
    check(scull, score, job, clicks / "valid.tsv", features=features, model__type="dnn")


@pytest.mark.parametrize("name", WRITERS)
def test_each_format(scull, score, name):
    check(scull, score, write(scull, name), scull.directory / "rows.txt")


def test_the_manual_s_program(scull, prefix):
    scull.write("monday.safetensors", (FIXTURE / "whole.safetensors").read_bytes())
    scull.write("delta.safetensors", (FIXTURE / "delta.safetensors").read_bytes())
    build(prefix, scull.write("server.c", examples("serving.md", "c")[0]), prefix / "server")
    scores = output(prefix / "server", cwd=scull.directory).split()
    expected = (FIXTURE / "scores.csv").read_text().split()[1:3]
    assert list(map(float, scores)) == pytest.approx(list(map(float, expected)), abs=1e-5)


def test_the_builder_s_example_finds_its_line(prefix):
    build(prefix, ROOT / "examples/fit_a_line/fit_a_line.c", prefix / "fit_a_line")
    assert output(prefix / "fit_a_line").splitlines()[-1] == "y = 3.00 x + 2.00"


def test_the_builder_s_manual(scull, prefix):
    build(prefix, scull.write("sum.c", examples("builder.md", "c")[0]), prefix / "sum")
    assert output(prefix / "sum") == "4 6\n"


def test_the_manual_of_control_flow(scull, prefix):
    build(prefix, scull.write("sums.c", examples("control-flow.md", "c")[0]), prefix / "sums")
    assert output(prefix / "sums") == "1 3 6\n"


def test_the_manual_s_script(scull):
    pytest.importorskip("safetensors", reason="it needs `pip install safetensors`")
    scull.write("monday.safetensors", (FIXTURE / "whole.safetensors").read_bytes())
    printed = output(sys.executable, "-c", examples("serving.md", "python")[0], cwd=scull.directory)
    saved = checkpoints.load(FIXTURE.parent / "format-1/run")["embedding"]
    assert printed.strip() == str(saved[checkpoints.key_of("shop", "north")][None])


def test_l4_a_base_and_its_deltas_after_evictions(scull, score):
    """Each day has 300 users, half of them new. The third has a new feature in a new table."""
    features = [{"columns": ["user"], "as": "id"}]
    keys = {"model": {"type": "fm", "dim": 3}, "tables": {"evict_after_days": 1.5}}
    job = scull.write("job.yaml", keys | {"train": {"batch": 50}})
    runs, files = [], []
    for day in range(4):
        lines = [f"{u % 3 % 2},{u},{u % 7}\n" for u in range(150 * day, 150 * day + 300)]
        data = {"train": scull.write(f"{day}.csv", "y,user,ad\n" + "".join(lines)), "label": "y"}
        data["time"] = f"2026-03-0{day + 1}"
        features += [{"columns": ["ad"], "as": "id", "optimizer": {"lr": 0.3}}] * (day == 2)
        start = ["--from", runs[-1]] if runs else []
        runs.append(scull.train(job, *start, data=data, features=features)["out"])
        since = [word for file in files for word in ("--since", file)]
        files.append(scull.directory / f"{day}.safetensors")
        summary = scull.json("export", runs[-1], *since, "--out", files[-1])
    users = [set(range(*ends)) for ends in [(150, 300), (300, 750)]]
    gone, kept = ({checkpoints.key_of("user", str(u)) for u in some} for some in users)
    assert set(exports.read(files[-1])[1]["embedding.deleted"].tolist()) == gone
    assert summary["deleted"] == 150 and summary["written"] == 300 + 7

    scull.run("export", runs[-1], "--out", "whole")
    scull.run("export", *files, "--out", "folded")
    whole = scull.directory / "whole"
    assert whole.read_bytes() == (scull.directory / "folded").read_bytes()
    assert set(exports.table(exports.read(whole)[1])) == kept
    rows = scull.write("all.csv", "user,ad\n" + "".join(f"{u},{u % 7}\n" for u in range(800)))
    assert_agrees(scull, score(rows, *files), runs[-1], rows)
    assert score(rows, *files).stdout == score(rows, whole).stdout

    gap = [files[0], *files[2:]]
    assert "a gap in the chain" in scull.error("export", *gap, "--out", "x")
    refused = score(rows, *gap)
    assert refused.returncode == 2 and b"a gap in the chain" in refused.stderr
