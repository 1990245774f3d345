"""examples/fit_a_line and examples/word2vec, as their READMEs run them."""

import runpy

import numpy as np
from conftest import ROOT


def test_fit_a_line_comes_near_least_squares():
    found = runpy.run_path(str(ROOT / "examples/fit_a_line/fit_a_line.py"))
    rows = np.c_[found["features"][:500], np.ones(500)]
    best = np.linalg.lstsq(rows, found["prices"][:500], rcond=None)[0][:, 0]
    learnt = np.append(*map(found["executor"].get, ["line.weight", "line.bias"]))
    np.testing.assert_allclose(learnt, best, atol=0.02)
    assert found["errors"].mean() < 0.02  # the noise alone gives 0.01


def test_word2vec_finds_the_topics_with_either_gradient():
    found = runpy.run_path(str(ROOT / "examples/word2vec/word2vec.py"))
    np.testing.assert_allclose(found["from_sparse"], found["from_dense"], atol=1e-6)
    assert found["on_topic"].mean() > 0.95  # chance is 1 in 8
