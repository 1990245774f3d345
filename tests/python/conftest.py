"""What the tests of the Python package share. $SCULL names the command of the same build."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BINARY = os.environ.get("SCULL", str(ROOT / "build/bin/scull"))
PATIENCE = 400  # seconds; only a hang takes this long


def pytest_sessionfinish(session, exitstatus):
    """Tells CTest that a test was skipped, if none failed."""
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
        session.exitstatus = 77
