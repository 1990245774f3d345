"""The `scull` command that comes with the library, which starts and supervises daemons."""

from __future__ import annotations

import json
import subprocess
import tempfile
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from scull._native import Error, InvalidError, library

_INVALID = 2


def find_command() -> Path:
    """It is in bin/, beside the library's folder or, as on Debian, beside the one above that."""
    places = [folder / "bin" / "scull" for folder in Path(library._name).resolve().parents][1:3]
    for place in places:
        if place.is_file():
            return place
    raise Error(f"the scull command is not at {places[0]}; install the package again")


class Launcher:
    """One run of `scull train`. Any thread may stop it, even before it has started."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._stopped = False

    def train(self, words: Sequence[str], hear: Callable[[str, str], None]) -> dict[str, Any]:
        """`hear` gets the level and text of each line of the log, but for the errors."""
        command = [str(find_command()), "train", "--json", "--log-format=json", *words]
        errors = []
        with tempfile.TemporaryFile() as output:
            with self._lock:
                if self._stopped:
                    raise Error("stopped")
                self._process = subprocess.Popen(command, stdout=output, stderr=subprocess.PIPE)
            with self._process as process:
                for line in process.stderr or ():
                    level, text = _read_line(line.decode(errors="replace"))
                    if level == "error":
                        errors.append(text)
                    else:
                        hear(level, text)
            if process.returncode != 0:
                kind = InvalidError if process.returncode == _INVALID else Error
                raise kind("\n".join(errors) or f"scull ended with status {process.returncode}")
            for text in errors:  # of daemons that were replaced
                hear("warning", text)
            output.seek(0)
            return dict(json.load(output))

    def stop(self) -> None:
        # A terminal has sent it SIGINT too, and it would take a second one for impatience.
        with self._lock:
            self._stopped = True
            if self._process:
                self._process.terminate()


def _read_line(line: str) -> tuple[str, str]:
    try:
        entry = json.loads(line)
        return entry["level"], entry["message"]
    except (ValueError, TypeError, KeyError):  # from the loader or a library
        return "error", line.rstrip()
