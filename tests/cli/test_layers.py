"""The check of include direction."""

import subprocess
import sys
from pathlib import Path

import pytest

CHECK = [sys.executable, Path(__file__).resolve().parents[2] / "scripts/check-layers"]


@pytest.mark.parametrize(
    "path, name, allowed",
    [
        ("trainer/a.c", '"common/rpc/node.h"', True),
        ("trainer/a.c", '"pserver/table.h"', False),
        ("common/base/a.h", '"kernels/math.h"', False),
        ("common/base/a.h", '"../../kernels/math.h"', False),
        ("pserver/a.c", "<grpc/grpc.h>", False),
        ("common/new/a.c", "<stdio.h>", False),
    ],
)
def test_an_include(scull, path, name, allowed):
    scull.write(path, f"#include {name}\n")
    assert (subprocess.run([*CHECK, scull.directory]).returncode == 0) == allowed
