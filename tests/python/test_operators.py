"""Every case in ops/ against its reference. `-k FAMILY` or `-k OPERATOR` picks some."""

import importlib
import pkgutil

import ops
import pytest

pytest.importorskip("torch", reason="the references need PyTorch (python3-torch)")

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
