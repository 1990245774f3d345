"""What earlier releases stored still opens. Each fixture's README says what it has."""

import shutil

import numpy as np
import pytest
from conftest import ROOT

import scull

FIXTURES = ROOT / "tests/fixtures"


def test_an_executor_goes_on_from_values_in_format_1():
    program = scull.Program.load(FIXTURES / "values-1/rnn.program")
    executor = scull.Executor(program)
    executor.load(FIXTURES / "values-1/values.safetensors")
    feed = {"words": [[7, 2**63, 7], [5]], "start": [[0, 0], [1, 0]]}
    losses = [executor.run(feed, program["loss"]).ravel() for _ in range(2)]
    np.testing.assert_allclose(losses, [[1.931999, 0.219597], [0.663424, 0.088517]], atol=1e-5)


def test_converted_rows_in_format_1_train_as_their_text(tmp_path):
    folder = FIXTURES / "converted-1"
    converted = {"data.train": folder / "converted.rows"}
    text = scull.train(folder / "job.yaml", tmp_path / "text")
    rows = scull.train(folder / "job.yaml", tmp_path / "rows", overrides=converted)
    assert (rows["digest"], rows["rows"]) == (text["digest"], 4)


def test_a_pserver_serves_tables_in_format_1(tmp_path):
    pytest.importorskip("torch", reason="it needs PyTorch (python3-torch)")
    from test_torch import Embedding, Pservers

    (tmp_path / "out").mkdir()
    shutil.copy(FIXTURES / "tables-1/tables-00000-of-00001", tmp_path / "out")
    with Pservers(tmp_path, 1) as pservers:
        users = Embedding("users", 2, optimizer={"type": "adagrad"}, **pservers.reach)
        assert {name: value.tolist() for name, value in users.state_dict().items()} == {
            "keys": [-1, 3],
            "weight": [[3, 4], [0.5, 1.5]],
            "optimizer": [[0, 0], [4, 4]],
            "steps": 1,
        }
