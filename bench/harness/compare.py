"""Scull against the peers, and against itself behind a parameter server."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from .markdown import number, table, with_notes
from .peers import Peer
from .scull import Scull, warm
from .series import Series, measure_in_turn, ratio

CLUSTER_JOB = "deepfm"
CLUSTER_OPTIONS = ("--pservers", "1", "--trainers", "1")


def measure(
    scull: Scull, job: str, data: Path, peers: Sequence[Peer], repeats: int
) -> dict[str, Any]:
    embedded = Series("Scull", partial(scull.train, job, data))
    cluster = Series(
        "Scull, 1 pserver + 1 trainer", partial(scull.train, job, data, *CLUSTER_OPTIONS)
    )
    own = [embedded, cluster] if job == CLUSTER_JOB else [embedded]
    others = {p: Series(p.title, partial(p.train, job, data)) for p in peers if job in p.jobs}
    warm(data)
    measure_in_turn(job, [*own, *others.values()], repeats)

    entries = [embedded.summary()]
    if job == CLUSTER_JOB:
        share = ratio(cluster.rate, embedded.rate)
        entries.append(cluster.summary() | {"share_of_embedded": share})
    for peer, series in others.items():
        lead = ratio(embedded.rate, series.rate)
        entries.append(series.summary() | {"scull_ratio": lead, "installed": peer.installed})
    return {"job": job, "entries": entries}


def render_row(job: str, entry: dict[str, Any]) -> list[str]:
    runs = entry["runs"]
    comparison = "-"
    if entry.get("scull_ratio"):
        comparison = f"{entry['scull_ratio']:.2f} times"
    elif entry.get("share_of_embedded"):
        comparison = f"{entry['share_of_embedded']:.0%} of embedded"
    return [
        job,
        f"{entry['name']} {entry['version'] or ''}".rstrip(),
        number(entry["rows_per_second"]),
        f"{min(runs):,} to {max(runs):,}" if runs else "-",
        number(entry["logloss"], ".4f"),
        comparison,
    ]


def render(results: Sequence[dict[str, Any]]) -> str:
    header = ["job", "trainer", "rows/s", "range", "log loss", "Scull's rate is"]
    entries = [(result["job"], entry) for result in results for entry in result["entries"]]
    rows = [render_row(job, entry) for job, entry in entries]
    notes = [f"{job}, {e['name']}: {e['error']}" for job, e in entries if e["error"]]
    return with_notes(table(header, rows, text_columns=2), notes)
