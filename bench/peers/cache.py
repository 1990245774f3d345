"""Keeps each peer's form of the rows beside the data, because converting outlasts training."""

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path


def prepared(data: Path, form: str, convert: Callable[[Path, Path], None]) -> Path:
    """Returns the folder that convert(data, folder) fills, calling it only for new data."""
    status = data.stat()
    home = data.with_name(f"{data.name}.cache")
    folder = home / f"{form}-{status.st_size}-{status.st_mtime_ns}"
    if folder.is_dir():
        return folder
    home.mkdir(exist_ok=True)
    for stale in home.glob(f"{form}-*"):
        shutil.rmtree(stale)
    # Renaming at the end keeps an interrupted conversion from passing for a whole one.
    partial = Path(tempfile.mkdtemp(prefix=f"{form}-partial-", dir=home))
    convert(data, partial)
    return partial.rename(folder)
