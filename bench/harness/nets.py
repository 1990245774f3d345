"""Scull against PyTorch on the nets of bench/networks, each by its own clock around training."""

import os
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from networks.workloads import WORKLOADS

from .markdown import number, table, with_notes
from .peers import PEERS, TUNED_MALLOC
from .process import run
from .scull import BENCH
from .series import Sample, Series, measure_in_turn, ratio

PYTORCH = next(peer for peer in PEERS if peer.name == "pytorch")


def train(python: Path, side: str, words: Sequence[str], environment: Mapping[str, str]) -> Sample:
    folders = [str(BENCH), str(BENCH.parent / "python"), os.getenv("PYTHONPATH")]
    path = {"PYTHONPATH": os.pathsep.join(filter(None, folders))}
    command = [str(python), "-m", f"networks.with_{side}", *words]
    return Sample(**run(command, {**environment, **path}).result())


def measure(name: str, library: Path, repeats: int, smoke: bool) -> dict[str, Any]:
    """A smoke run has two batches and no target, and takes this Python's own PyTorch."""
    work = WORKLOADS[name]
    python = Path(sys.executable) if smoke else PYTORCH.python
    words = [name, *map(str, (2 * work.batch, 1) if smoke else (work.rows, work.epochs))]
    scull = Series("Scull", partial(train, python, "scull", words, {"SCULL_LIBRARY": str(library)}))
    pytorch = Series("PyTorch", partial(train, python, "pytorch", words, TUNED_MALLOC))
    measure_in_turn(name, [scull, pytorch], repeats)
    lead = ratio(scull.rate, pytorch.rate)
    entries = [scull.summary(), pytorch.summary()]
    target = None if smoke else work.target
    return {"net": name, "scull_ratio": lead, "target": target, "entries": entries}


def render_row(result: dict[str, Any], entry: dict[str, Any]) -> list[str]:
    runs, lead, target = entry["runs"], result["scull_ratio"], result["target"]
    judged = lead and target and entry["name"] == "Scull"
    return [
        WORKLOADS[result["net"]].title,
        f"{entry['name']} {entry['version'] or ''}".rstrip(),
        number(entry["rows_per_second"]),
        f"{min(runs):,} to {max(runs):,}" if runs else "-",
        number(entry["logloss"], ".4f"),
        f"{lead:.2f}" if judged else "-",
        f"{target:.1f}, {'met' if lead >= target else 'missed'}" if judged else "-",
    ]


def render(results: Sequence[dict[str, Any]]) -> str:
    header = ["net", "trainer", "rows/s", "range", "log loss", "times PyTorch", "target"]
    entries = [(result, entry) for result in results for entry in result["entries"]]
    rows = [render_row(result, entry) for result, entry in entries]
    notes = [f"{r['net']}, {e['name']}: {e['error']}" for r, e in entries if e["error"]]
    return with_notes(table(header, rows, text_columns=2), notes)
