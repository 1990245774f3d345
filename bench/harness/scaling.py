"""How Scull's rate and memory follow the number of threads and of rows."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from .markdown import number, table, with_notes
from .scull import THREADS, Scull, warm
from .series import Sample, Series, measure_in_turn, ratio

ROWS_FACTOR = 10


def train_side_by_side(scull: Scull, job: str, data: Path) -> Sample:
    """The rate that threads could reach at best: one-thread processes that share only hardware."""
    with ThreadPoolExecutor(THREADS) as pool:
        started = [pool.submit(scull.train, job, data, threads=1) for _ in range(THREADS)]
        samples = [future.result() for future in started]
    return replace(samples[0], rows_per_second=sum(s.rows_per_second for s in samples))


def with_memory(series: Series) -> dict[str, Any]:
    ids, peak = series.median("ids"), series.median("peak_bytes")
    return series.summary() | {"ids": ids, "peak_bytes": peak, "bytes_per_id": ratio(peak, ids)}


def measure(scull: Scull, job: str, data: Path, long_data: Path, repeats: int) -> dict[str, Any]:
    threads = Series(f"{THREADS} threads", partial(scull.train, job, data))
    processes = Series(f"{THREADS} processes", partial(train_side_by_side, scull, job, data))
    long = Series(f"{ROWS_FACTOR} times the rows", partial(scull.train, job, long_data))
    warm(long_data)
    warm(data)
    measure_in_turn(job, [threads, processes, long], repeats)
    return {
        "job": job,
        "threads_to_processes": ratio(threads.rate, processes.rate),
        "long_to_short": ratio(long.rate, threads.rate),
        "entries": [with_memory(threads), processes.summary(), with_memory(long)],
    }


def render_size_row(job: str, entry: dict[str, Any], kept: float | None) -> list[str]:
    return [
        job,
        number(entry["rows"]),
        number(entry["rows_per_second"]),
        number(kept, ".0%"),
        number(entry["ids"]),
        number(ratio(entry["peak_bytes"], 1 << 20)),
        number(entry["bytes_per_id"]),
    ]


def render(results: Sequence[dict[str, Any]]) -> str:
    thread_rows, size_rows, notes = [], [], []
    for result in results:
        job = result["job"]
        threads, processes, long = result["entries"]
        rates = [number(entry["rows_per_second"]) for entry in (threads, processes)]
        thread_rows.append([job, *rates, number(result["threads_to_processes"], ".0%")])
        size_rows.append(render_size_row(job, threads, None))
        size_rows.append(render_size_row(job, long, result["long_to_short"]))
        notes += [f"{job}, {e['name']}: {e['error']}" for e in result["entries"] if e["error"]]
    thread_header = [
        "job",
        f"{THREADS} threads, rows/s",
        f"{THREADS} one-thread processes, rows/s",
        "share",
    ]
    size_header = ["job", "rows", "rows/s", "rate kept", "ids", "peak MiB", "bytes per id"]
    tables = [table(thread_header, thread_rows), table(size_header, size_rows)]
    return with_notes("\n\n".join(tables), notes)
