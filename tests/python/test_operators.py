"""Every case in ops/ against its reference. `-k FAMILY` or `-k OPERATOR` picks some."""

import importlib
import pkgutil
from pathlib import Path

import ops
import pytest

from scull._operators import OPERATORS

pytest.importorskip("torch", reason="the references need PyTorch (python3-torch)")

import test_update_rules  # noqa: E402
from ops import oracle  # noqa: E402

CASES = [
    pytest.param(case, dtype, id=f"{family.name}-{case.name}-{dtype}")
    for family in pkgutil.iter_modules(ops.__path__)
    if family.name != "oracle"
    for case in importlib.import_module(f"ops.{family.name}").CASES
    for dtype in case.dtypes
]


@pytest.mark.parametrize(("case", "dtype"), CASES)
def test_operator_matches_its_reference(case, dtype):
    oracle.check(case, dtype)


# What a case cannot express, and the test that has its reference.
ELSEWHERE = {
    "cond": "test_control_flow.test_batch_norm_in_a_branch_trains_and_tests_as_in_pytorch",
    "while": "test_control_flow.test_a_while_loop_runs_until_its_data_says_so",
    "recurrent": "test_control_flow.test_an_lstm_from_recurrent_is_pytorchs",
    "uniform_random": "test_arrays.test_noise_has_its_distribution_and_follows_its_seeds",
    "gaussian_random": "test_arrays.test_noise_has_its_distribution_and_follows_its_seeds",
    "save": "test_programs.test_save_and_restore_speak_numpy",
    "restore": "test_programs.test_save_and_restore_speak_numpy",
}


def test_every_operator_has_a_reference():
    for test in ELSEWHERE.values():
        module, function = test.split(".")
        assert f"def {function}(" in Path(__file__).with_name(f"{module}.py").read_text()
    compared = {case.values[0].name.partition("-")[0] for case in CASES} | set(ELSEWHERE)
    rules = {rule[0].lower() for rule in test_update_rules.RULES}
    public = {operator.type for operator in OPERATORS.values() if not operator.internal}
    missing = {name for name in public - compared if name.replace("_", "") not in rules}
    assert not missing, "give each a case in tests/python/ops"
