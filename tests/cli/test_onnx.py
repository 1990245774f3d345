"""onnxruntime on an export, fed by the manual's recipe, gives the scores of `scull predict`."""

import base64
import csv
import json
import random

import exports
import numpy as np
import pytest
import ragged
from manual import examples

pytest.importorskip("onnxruntime", reason="onnxruntime is not installed")

RECIPE: dict = {}
exec(examples("onnx.md", "python")[0], RECIPE)

SINGLES = [
    {"columns": ["user", "Site"], "as": "id"},
    {"columns": ["ad"], "as": "id", "table": "ads"},
    {"columns": ["age"], "as": "bucket"},
]
DENSE = [
    {"columns": ["price"], "as": "dense", "transform": "log1p"},
    {"columns": ["hour"], "as": "dense"},
]
LISTS = [
    {"columns": ["seen"], "as": "ids", "table": "ads", "pairs": True},
    {"columns": ["tags"], "as": "ids", "pool": "mean"},
    {"columns": ["words"], "as": "ids", "pool": "max"},
]
HISTORIES = [keys | {"attend_to": "ad", "pairs": False} for keys in LISTS]
NARROW = [SINGLES[0] | {"dim": 3}, *SINGLES[1:]]
LIST_COLUMNS = ["seen", "tags", "words"]
# High rates, so that every part of a model moves its scores by far more than the tolerance.
OPTIMIZER = {"sparse": {"type": "adagrad", "lr": 0.3}, "dense": {"type": "adam", "lr": 0.03}}


def draw_rows(seed, ids, count):
    rng = random.Random(seed)

    def cell(odd):
        return rng.choice(odd) if rng.random() < 0.15 else str(rng.randrange(ids))

    rows = []
    for _ in range(count):
        row = {name: cell(["", "NA", "3.0", " 4", "Zürich"]) for name in ("user", "Site", "ad")}
        row |= {name: cell(["", "-7.5", "0.5"]) for name in ("age", "price")}
        row |= {
            name: [cell(["null", "3.0"]) for _ in range(rng.randrange(5))] for name in LIST_COLUMNS
        }
        signal = rng.gauss(sum(map(len, [row["ad"], *row["seen"]])) / 3 - 1.5, 0.5)
        row |= {"hour": f"{rng.random():.2f}", "y": int(signal > 0), "z": int(signal > 0.5)}
        rows.append(row | {"amount": round(signal / 3, 3), "grade": row["y"] + row["z"]})
    return rows


LEARNT, FRESH = draw_rows(1, 30, 600), draw_rows(2, 40, 100)  # so some ids are unknown


def write_rows(scull, name, rows):
    lines = [[" ".join(c) if isinstance(c, list) else str(c) for c in row.values()] for row in rows]
    return scull.write(name, "".join(",".join(line) + "\n" for line in [rows[0], *lines]))


def train(scull, model, features, label="y", **keys):
    job = {
        "data": {"train": write_rows(scull, "learnt.csv", LEARNT), "label": label},
        "features": features,
        "model": {"dim": 4, "hidden": [8, 6], **model},
        "optimizer": OPTIMIZER,
        "train": {"batch": 50},
    }
    return scull.train(scull.write("job.yaml", job), **keys)["out"]


def export(scull, run, *words):
    scull.run("export", run, "--format", "onnx", "--out", "out/model.onnx", *words)
    return RECIPE["Model"](scull.directory / "out/model.onnx")


def predicted(scull, run, path):
    header, *lines = csv.reader(scull.run("predict", run, path).stdout.splitlines())
    columns = [c for c, name in enumerate(header) if name.startswith("p_")] or [-1]
    return np.array([[float(line[c]) for c in columns] for line in lines])


def assert_scores_agree(scull, run, model):
    rows = [FRESH[0] | {name: [] for name in LIST_COLUMNS}, *FRESH]
    expected = predicted(scull, run, write_rows(scull, "fresh.csv", rows))
    assert expected.std(axis=0).min() > 1e-3
    np.testing.assert_allclose(model.score(rows), expected, rtol=0, atol=1e-5)
    np.testing.assert_allclose(model.score(rows[:1]), expected[:1], rtol=0, atol=1e-5)


CASES = {
    "lr": ({"type": "lr"}, SINGLES + DENSE),
    "fm": ({"type": "fm"}, SINGLES),
    "dnn": ({"type": "dnn", "batch_norm": True, "dropout": 0.2}, SINGLES + DENSE),
    "no ids": ({"type": "dnn"}, DENSE),
    "wide_deep": ({"type": "wide_deep"}, SINGLES + LISTS + DENSE),
    "deepfm": ({"type": "deepfm"}, NARROW + LISTS + DENSE),
    "dcn": ({"type": "dcn", "cross_rank": 2}, NARROW + DENSE),
    "dlrm": ({"type": "dlrm"}, NARROW + DENSE),
    "din": ({"type": "din"}, NARROW + HISTORIES + DENSE),
    "mmoe": ({"type": "mmoe"}, SINGLES + LISTS + DENSE, ["y", "z"]),
    "regression": ({"type": "fm"}, SINGLES + LISTS, {"column": "amount", "type": "regression"}),
    "classes": ({"type": "deepfm"}, SINGLES + DENSE, {"column": "grade", "classes": [0, 1, 2]}),
}


@pytest.mark.parametrize("case", CASES)
def test_each_model_scores_as_predict_does(scull, case):
    run = train(scull, *CASES[case])
    assert_scores_agree(scull, run, export(scull, run))


@pytest.mark.parametrize(
    "keys",
    [{"tables__dtype": "bfloat16"}, {"train__keep_negatives": 0.5}, {"tables__admit_after": 9999}],
    ids=["16-bit rows", "corrected scores", "empty tables"],
)
def test_with_other_keys(scull, keys):
    run = train(scull, *CASES["deepfm"], **keys)
    assert_scores_agree(scull, run, export(scull, run))


def test_ids_with_values(scull):
    rows = ragged.draw_rows("libffm", "binary")
    job = ragged.write_job(scull, "libffm", "binary", "deepfm", rows)
    run = scull.train(job, features__1__transform="log1p")["out"]
    cells = [{name: [(str(i), v) for i, v in ids] for name, ids in r.fields.items()} for r in rows]
    expected = predicted(scull, run, "rows.txt")
    np.testing.assert_allclose(export(scull, run).score(cells), expected, rtol=0, atol=1e-5)


def test_external_data_from_a_safetensors_export(scull):
    run = train(scull, *CASES["mmoe"])
    first = scull.json("export", run, "--out", "model.safetensors")
    model = export(scull, "model.safetensors", "--external-data")
    assert_scores_agree(scull, run, model)
    metadata = model.session.get_modelmeta().custom_metadata_map
    assert (metadata["scull.id"], json.loads(metadata["scull.scores"])) == (first["id"], ["y", "z"])
    (scull.directory / "out/model.onnx.data").unlink()
    with pytest.raises(Exception, match="model.onnx.data"):
        RECIPE["Model"](scull.directory / "out/model.onnx")


UP_TO_1 = b"end\x18\x02\x2a\x08\x0a\x04"  # a slice of one place, and the head of its next attribute


# Each changes the first such attribute in the stored program, but no shape and no length.
@pytest.mark.parametrize(
    ("case", "operator", "usual", "other"),
    [
        ("din", "slice", UP_TO_1 + b"step\x18\x02", UP_TO_1 + b"step\x18\x04"),
        ("classes", "softmax", b"axis\x18\x01", b"axis\x18\x00"),
        ("dnn", "batch_norm", b"NCHW", b"NHWC"),
    ],
    ids=["step", "axis", "layout"],
)
def test_an_attribute_without_an_onnx_form_is_refused(scull, case, operator, usual, other):
    scull.run("export", train(scull, *CASES[case]), "--out", "model.safetensors")
    data = (scull.directory / "model.safetensors").read_bytes()
    text = exports.header_of(data)[0]["__metadata__"]["scull.program"].encode()
    changed = base64.b64encode(base64.b64decode(text).replace(usual, other, 1))
    scull.write("changed", exports.sealed(data.replace(text, changed)))
    error = scull.error("export", "changed", "--out", "model.onnx")
    assert f"operator {operator} has no ONNX form for these inputs" in error
    assert not (scull.directory / "model.onnx").exists()


def test_options_of_the_other_format_are_refused(scull):
    words = ("export", train(scull, *CASES["lr"]), "--out", "file")
    assert "--since: an ONNX file" in scull.error(*words, "--format", "onnx", "--since", words[1])
    assert "--external-data needs --format onnx" in scull.error(*words, "--external-data")
    (scull.directory / "file.data").mkdir()
    assert "the weights may need file.data" in scull.error(*words, "--format", "onnx")
    assert not (scull.directory / "file").exists()
