"""Each of Arrow's types must give the model that its text gives in CSV."""

import datetime
import itertools
import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from frames import JOB, command, digest_of, draw, with_data, write_csv, write_job

import scull

pa = pytest.importorskip("pyarrow", reason="it needs `pip install pyarrow`")
pq = pytest.importorskip("pyarrow.parquet")

RUNS = itertools.count()
INTEGERS = [getattr(pa, f"{u}int{bits}")() for u in ("", "u") for bits in (8, 16, 32, 64)]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def learn(job, table, **options):
    out = f"run{next(RUNS)}"
    return scull.train(with_data(job, train=table), out, threads=2, **options)["digest"]


def chunked(table):
    """The same rows in chunks that start at odd offsets, one of them empty."""
    padded = pa.concat_tables([table.slice(0, 3), table]).combine_chunks()
    return pa.concat_tables([padded.slice(3, 10), padded.slice(13, 0), padded.slice(13)])


def assert_like_csv(arrays, cells, features, **data):
    """`arrays` and `cells` are the same columns, typed and as CSV has them."""
    job = with_data(JOB, **data) | {"features": features}
    expected = digest_of(with_data(job, train=write_csv("rows.csv", cells)))
    assert learn(job, pa.table(arrays)) == expected
    assert learn(job, chunked(pa.table(arrays))) == expected


def in_each_role(names):
    roles = [{"as": "id"}, {"as": "bucket"}, {"as": "dense"}, {"as": "dense", "transform": "log1p"}]
    return [role | {"columns": names} for role in [*roles, {"as": "ids"}]]


LABELS = [row % 3 % 2 for row in range(40)]


def cycled(values):
    return list(itertools.islice(itertools.cycle(values), len(LABELS)))


@pytest.mark.parametrize("missing", [["NA"], [-1, 7, 0.5]])
def test_numbers(missing):
    arrays, cells = {"y": LABELS}, {"y": LABELS}
    for kind in INTEGERS:
        ends = np.iinfo(kind.to_pandas_dtype())
        cells[str(kind)] = cycled([0, 7, None, ends.min, ends.max, max(ends.min, -1), 100])
        arrays[str(kind)] = pa.array(cells[str(kind)], kind)
    reals = ["3.0", "-0.0", "0.1", "0.5", "", "-1.0", "1e-05", "2.7182817", "-1234.567", "65536.0"]
    halves = ["3.0", "-0.5", "", "0.5", "2048.0", "6.1035156e-05", "5.9604645e-08"]
    doubles = [*reals, "0.30000000000000004", "123456789012345.0"]
    for dtype, texts in [("float16", halves), ("float32", reals), ("float64", doubles)]:
        cells[dtype] = cycled(texts)
        arrays[dtype] = pa.array(np.array([text or "nan" for text in cells[dtype]]).astype(dtype))
    # The first layer is wide enough for any value to show, and 2^64 would overflow it.
    features = in_each_role([name for name in cells if name != "y"])
    features[2]["columns"] = ["int8", "uint8", "int16", "float16", "float32"]
    assert_like_csv(arrays, cells, features, missing=missing)


def test_strings_dictionaries_and_nulls():
    words = cycled(["a", " b ", "", None, "NA", "3.0", "twelve bytes", "more than twelve", 'é,"x'])
    numbers = cycled(["1.5", " -2 ", "", None, "null", "1e2"])
    kinds = {"s": pa.string(), "large": pa.large_string(), "view": pa.string_view()}
    arrays, cells = {"y": LABELS, "none": pa.nulls(len(LABELS))}, {"y": LABELS}
    cells["none"] = cycled([None])
    for prefix, values in [("w_", words), ("n_", numbers)]:
        made = {name: pa.array(values, kind) for name, kind in kinds.items()}
        made["codes"] = made["s"].dictionary_encode()
        made["small"] = made["s"].dictionary_encode("encode").cast(pa.dictionary("uint8", "string"))
        arrays |= {prefix + name: array for name, array in made.items()}
        cells |= {prefix + name: values for name in made}
    texts = [name for name in cells if name.startswith("w_")]
    features = in_each_role([name for name in cells if name.startswith("n")])
    features += [{"columns": texts, "as": "id"}, {"columns": texts, "as": "ids"}]
    assert_like_csv(arrays, cells, features)


def test_lists():
    ids = cycled([[1, 2, 2], [], None, [None, -7], [5]])
    words = cycled([["a b", "NA", " c"], None, ["3.0"]])
    pixels = cycled([[0, 255, 3, 4], None, [9, None, 1, 1]])
    square = cycled([[[0.1, 2.0], [-3.5, 4.0]], [[1.0, 1.0], [0.25, None]], None])
    cells = {"y": LABELS, "a": ids, "b": ids, "c": words, "d": pixels, "e": pixels, "f": square}
    cells |= {"g": pixels, "h": pixels}
    arrays = {
        "y": LABELS,
        "a": pa.array(ids, pa.list_(pa.int16())),
        "b": pa.array(ids, pa.large_list(pa.float64())),
        "c": pa.array(words, pa.list_(pa.dictionary("int32", "string"))),
        "d": pa.array(pixels, pa.list_(pa.uint8(), 4)),
        "e": pa.array(pixels, pa.list_(pa.int64())),
        "f": pa.array(square, pa.list_(pa.list_(pa.float32(), 2), 2)),
        "g": [value and " ".join(str(x or 0) for x in value) for value in pixels],
        "h": pa.array(pixels, pa.list_(pa.uint8(), 4)),
    }
    features = [
        {"columns": ["a", "b", "c", "h"], "as": "ids"},
        {"columns": ["d", "e", "f", "g"], "as": "dense", "width": 4, "transform": "log1p"},
    ]
    assert_like_csv(arrays, cells, features)


def test_a_vector_is_so_many_columns():
    pixels = np.random.default_rng(1).integers(0, 256, (len(LABELS), 3), np.uint8)
    apart = {"y": LABELS} | {f"p{i}": pixels[:, i] for i in range(3)}
    job = JOB | {"features": [{"columns": ["p0..p2"], "as": "dense"}]}
    expected = digest_of(with_data(job, train=write_csv("rows.csv", apart)))
    table = pa.table({"y": LABELS, "p": pa.FixedSizeListArray.from_arrays(pixels.ravel(), 3)})
    job["features"] = [{"columns": ["p"], "as": "dense", "width": 3}]
    assert learn(job, table) == expected


@pytest.mark.parametrize(
    "label, values",
    [
        ("y", [True, False, False]),
        ("y", [1.0, -1.0, 0.0]),
        ("y", ["Yes", "no"]),
        ({"column": "y", "positive": [3, "x"]}, [3.0, 4.0, 1.5]),
        ({"column": "y", "classes": "0..2"}, [2, 0, 1]),
        ({"column": "y", "type": "regression"}, [0.1, -2.0, 1e-7]),
        (["y", "flag"], [1, 0, 0]),
    ],
)
def test_labels_and_weights(label, values):
    cells = {"Y": cycled(values), "w": cycled([0.1, 2.0]), "flag": cycled([True, False])}
    cells["seen"] = cycled([True, None, False])
    assert_like_csv(cells, cells, [{"columns": ["seen"], "as": "bucket"}], label=label, weight="w")


@pytest.mark.parametrize(
    "false, true, label",
    [
        ("False", "True", {"positive": ["True"]}),
        ("FALSE", "TRUE", {"classes": ["TRUE", "FALSE"]}),
        ("false", "true", {"positive": ["false"]}),
        ("0", "1", {"positive": [1]}),
    ],
)
def test_booleans_however_a_file_spells_them(false, true, label):
    arrays = {"y": cycled([True, False, False]), "seen": cycled([True, None, False, True])}
    cells = {k: [{True: true, False: false}.get(v) for v in arrays[k]] for k in arrays}
    features = [{"columns": ["seen"], "as": role} for role in ("bucket", "dense")]
    assert_like_csv(arrays, cells, features, label={"column": "y", **label})


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_data_frames(library):
    module = pytest.importorskip(library, reason=f"it needs `pip install {library}`")
    rows = draw(300)
    expected = digest_of(with_data(train=write_csv("rows.csv", rows)))
    unused = {"when": [datetime.date(2026, 3, 1)] * 300}
    if library == "pandas":  # its integers with gaps are floats, and Arrow has no such objects
        unused["thing"] = [object()] * 300
    frame = module.DataFrame(rows | unused)
    assert learn(JOB, frame) == expected
    scores = scull.load("by-command").predict(frame[100:])
    assert np.array_equal(scores, scull.load("by-command").predict("rows.csv")[100:])


def test_the_index_and_odd_columns_of_pandas():
    pandas = pytest.importorskip("pandas", reason="it needs `pip install pandas`")
    frame = pandas.DataFrame(draw(40) | {"user": range(40)})
    expected = learn(JOB, frame)
    frame["shop"] = frame["shop"].where(frame["shop"].notna())  # NaN among strings, as read_csv has
    frame[7] = [1, "mixed"] * 20
    counted = frame.drop(columns="user").rename_axis("user")  # which Arrow keeps only as a note
    for alike in (counted, frame.set_index(["user", "age"]), frame.set_index(7, drop=False)):
        assert learn(JOB, alike) == expected
    for wrong, message in [
        (frame.rename(columns={"user": "users"}), "did you mean 'users'"),
        (frame.assign(user=frame[7]), "column user: .*give it one type"),
        (pandas.concat([frame, frame["user"]], axis=1), "two columns are called 'user'"),
    ]:
        with pytest.raises(scull.InvalidError, match=message):
            learn(JOB, wrong)


def test_bank():
    folder = Path(os.environ.get("SCULL_TEST_DATA", "nowhere"))
    if not (folder / "bank-train.csv").exists():
        pytest.skip("it needs SCULL_TEST_DATA")
    pandas = pytest.importorskip("pandas", reason="it needs `pip install pandas`")
    frame = pandas.read_csv(folder / "bank-train.csv", sep=";")
    frame.to_parquet("bank.parquet")
    results = [
        scull.train(folder / "../jobs/bank.yaml", f"run{i}", overrides=keys | {"train.epochs": 1})
        for i, keys in enumerate([{}, {"data.train": frame}, {"data.train": "bank.parquet"}])
    ]
    assert len({result["digest"] for result in results}) == 1 and results[1]["rows"] == len(frame)


def write_parts(rows, cuts):
    """The rows in folders of CSV and Parquet files. Returns the parts."""
    os.mkdir("text"), os.mkdir("parquet")
    parts = [pa.table(rows).slice(a, b - a) for a, b in itertools.pairwise(cuts)]
    for number, part in enumerate(parts):
        write_csv(f"text/{number:02}.csv", part.to_pydict())
        pq.write_table(part, f"parquet/{number:02}.parquet", row_group_size=17)
    return parts


def test_parquet_files_and_tables_each_count_as_a_file():
    parts = write_parts(draw(600), [0, 0, *range(7, 600, 37), 600])
    expected = digest_of(with_data(train="text"))
    assert learn(JOB, parts) == learn(JOB, ["parquet/0*", *parts[10:]]) == expected
    assert scull.train(write_job(with_data(train="parquet")))["digest"] == expected
    model = scull.load("runs/job")
    assert np.array_equal(model.predict("parquet"), model.predict("text"))


def convert(*words):
    words = [sys.executable, "-m", "scull", "convert", *words]
    return subprocess.run(words, capture_output=True, text=True)


def test_convert_for_the_command():
    write_parts(draw(300), [0, 100, 300])
    expected = digest_of(with_data(train="text", valid="text/00.csv"))
    job = write_job(with_data(train="parquet", valid="parquet/00.parquet"), "parquet.yaml")
    assert "python -m scull convert" in command("train", job, status=2)
    _, *words = shlex.split(convert(job, "--out", "rows").stdout)
    assert expected in command(*words, "--pservers=2", "--trainers=2")
    assert expected in command(*words, "--preload", "--out=preloaded")
    assert command("predict", "preloaded", "rows/train") == command("predict", "preloaded", "text")
    command(*words, "--no-save", "--set=features.0.dim=2", "--set=model.type=dnn")

    again = convert(job, "--out", "rows")
    assert again.returncode == 2 and "rows/train exists" in again.stderr
    other = ["--no-save", "--set=features.2.transform=none"]
    assert "was converted for other features" in command(*words, *other, status=2)
    mixed = ["--no-save", "--set=data.train=[rows/train, text]"]
    assert "convert all or none" in command(*words, *mixed, status=2)
    assert "no column's text" in command("predict", "preloaded", "rows/valid", "--keep=y", status=2)
    with open("rows/train/1-01.rows", "r+b") as file:
        file.seek(100)
        file.write(b"damage")
    assert "1-01.rows is damaged" in command(*words, "--no-save", status=2)


def test_a_conversion_that_fails_leaves_nothing():
    write_parts(draw(50), [0, 20, 50])
    Path("parquet/01.parquet").write_bytes(Path("parquet/01.parquet").read_bytes()[:-9])
    result = convert(write_job(with_data(train="parquet")), "--out", "rows")
    assert result.returncode == 2 and "01.parquet" in result.stderr
    assert os.listdir("rows") == []


def test_a_run_knows_its_table():
    rows = draw(200)
    first = scull.train(with_data(train=pa.table(rows)), "run", pservers=2, trainers=2)
    assert scull.train(with_data(train=chunked(pa.table(rows))), "run") == first
    assert first["digest"] == learn(JOB, pa.table(rows))
    with pytest.raises(scull.InvalidError, match="already learnt data.train"):
        learn(JOB, pa.table(rows), start_from="run")
    rows["y"][150] ^= 1
    with pytest.raises(scull.InvalidError, match="data.train is not the file that it read"):
        scull.train(with_data(train=pa.table(rows)), "run")


def test_bad_rows():
    rows = draw(100)
    rows["y"][70], rows["price"][20] = None, float("inf")
    table = chunked(pa.table(rows))
    with pytest.raises(scull.InvalidError, match="data.train: row 20: column price: found 'inf'"):
        learn(JOB | {"train": {"shuffle": False}}, table)
    job = with_data(max_bad_rows=2)
    assert learn(job, table) == digest_of(with_data(job, train=write_csv("rows.csv", rows)))
    with pytest.raises(scull.InvalidError, match=r"data\[1\]: row 20: column price"):
        scull.load("by-command").predict([table[:5], table])


def failing_stream():
    def batches():
        yield from pa.table(draw(5)).to_batches()
        raise ValueError("the warehouse is closed")

    return pa.RecordBatchReader.from_batches(pa.table(draw(5)).schema, batches())


def changed(**columns):
    return pa.table({k: v for k, v in (draw(2) | columns).items() if v is not None})


@pytest.mark.parametrize(
    "table, message",
    [
        (changed(age=[datetime.date.min] * 2), "column age: found dates .*; cast it"),
        (changed(shop=[b"a", b"b"]), "column shop: found bytes"),
        (changed(price=[[{"a": 1}]] * 2), "column price: found structs"),
        (changed(user=[[1], [2]]), "column user: found lists; use 'as: ids'"),
        (changed(user=[True, False]), "column user: found booleans.* use 'as: bucket'"),
        (changed(user=[1.0, 2**53 + 1.0]), "row 1: column user: .* too large to be an exact id"),
        (changed(user=np.float32([2**24 + 1, 1])), "row 0: column user: .* exact id"),
        (changed(y=[[1], [0]]), "column y: found lists; expected one value"),
        (changed(price=[[1.0], [1.0, 2.0]]), "row 1: column price: found 2 numbers; expected 1"),
        (changed(user=None, users=[1, 2]), "no column 'user'; did you mean 'users'"),
        (changed(USER=[1, 2]), "two columns are called 'user'"),
        (changed(shop=pa.DictionaryArray.from_arrays([0, 1], ["a"], safe=False)), "shop: .* code"),
        (changed()[:0], "no rows"),
        (pa.chunked_array([[1]]), "found a single column"),
        (failing_stream(), "the warehouse is closed"),
        (np.zeros(3), "found ndarray; expected a path, or a table"),
    ],
)
def test_refusals(table, message):
    with pytest.raises(scull.InvalidError, match=message):
        learn(JOB, table)
    assert os.listdir() == []
