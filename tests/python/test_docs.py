"""Runs the Python in the manual: a page's blocks in order, in one namespace, in an empty folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import BINARY, PATIENCE, ROOT

PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}

# Pages whose blocks need more than an empty folder, and the tests that supply it.
ELSEWHERE = {
    "clients.md": "test_client.py",  # running daemons
    "onnx.md": "test_onnx.py",  # an export, and onnxruntime
    "serving.md": "test_library.py",  # an export
}
OPTIONAL = {"pandas", "polars", "pyarrow", "torch"}


def blocks(page, language="python"):
    text = PAGES[page].read_text()
    found = list(re.finditer(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL))
    fences = re.findall(rf"```\s*{'py' if language == 'python' else language + '$'}", text, re.M)
    assert len(found) == len(fences), f"{page} has a block that is indented or misspelt"
    return found


def script(page):
    """The blocks, each on the lines that it has in the page."""
    code = ""
    for block in blocks(page):
        code += "\n" * (block.string.count("\n", 0, block.start(1)) - code.count("\n")) + block[1]
    return code


@pytest.mark.parametrize("page", [page for page in PAGES if page not in ELSEWHERE and blocks(page)])
def test_page(page, tmp_path):
    program, folder = tmp_path / f"{page}.py", tmp_path / "empty"
    program.write_text(script(page))
    folder.mkdir()
    environment = os.environ | {
        "PATH": os.pathsep.join([str(Path(BINARY).parent), os.environ["PATH"]]),
        "SCULL_TOKEN": "for-the-tests",
        "XDG_STATE_HOME": str(tmp_path / "state"),
    }
    options = {"cwd": folder, "env": environment, "timeout": PATIENCE}
    result = subprocess.run([sys.executable, program], capture_output=True, text=True, **options)
    missing = re.search(r"No module named '(\w+)'", result.stderr)
    if result.returncode and missing and missing[1] in OPTIONAL:
        pytest.skip(f"{page} needs {missing[1]}")
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", ELSEWHERE)
def test_another_test_runs_every_block_of_an_exception(page):
    test = (ROOT / "tests/cli" / ELSEWHERE[page]).read_text()
    run = re.findall(rf'examples\("{page}", "python"\)\[(\d+)\]', test)
    assert run and sorted(map(int, run)) == list(range(len(blocks(page))))


@pytest.mark.parametrize("page", ["builder.md", "control-flow.md", "library.md", "serving.md"])
def test_the_library_s_test_builds_every_block_of_c(page):
    test = (ROOT / "tests/cli/test_library.py").read_text()
    built = re.findall(rf'examples\("{page}", "c"\)\[(\d+)\]', test)
    assert built and sorted(map(int, built)) == list(range(len(blocks(page, "c"))))
