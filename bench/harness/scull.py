"""Calls the scull binary, to make rows and to train on them."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from .process import Finished, RunError, log, run
from .series import Sample

BENCH = Path(__file__).resolve().parent.parent
BUILD = BENCH.parent / "build"
JOBS = ("lr", "fm", "deepfm", "dnn")
THREADS = 2


def confine_to_cores() -> list[int]:
    """Children inherit this, so a peer's helper threads and servers get no cores for free."""
    cores = sorted(os.sched_getaffinity(0))[:THREADS]
    os.sched_setaffinity(0, cores)
    if len(cores) < THREADS:
        log(f"warning: the trainers run {THREADS} threads, but may use only {len(cores)} core")
    return cores


def warm(data: Path) -> None:
    """Brings a file into the page cache, so that no run pays for the disk."""
    with data.open("rb", buffering=0) as file:
        while file.read(1 << 20):
            pass


def sample_of(finished: Finished) -> Sample:
    """Times the whole process, start-up and parsing included, not by Scull's own clock."""
    result = finished.result()
    try:
        return Sample(
            rows=result["rows"],
            rows_per_second=result["rows"] / finished.seconds,
            logloss=result["train"]["logloss"],
            ids=result["ids"],
            peak_bytes=finished.peak_bytes,
        )
    except KeyError as key:
        raise RunError(f"its result has no {key}") from None


@dataclass(frozen=True)
class Scull:
    binary: Path

    def synth(self, rows: int, folder: Path = BUILD / "bench") -> Path:
        """Returns a file of that many rows, made on first use."""
        data = folder / f"clicks-{rows}.tsv"
        if not data.exists():
            log(f"making {data}")
            data.parent.mkdir(parents=True, exist_ok=True)
            partial = data.with_suffix(".partial.tsv")
            try:
                run([str(self.binary), "synth", "--rows", str(rows), "--out", str(partial)])
                partial.rename(data)
            finally:
                partial.unlink(missing_ok=True)
        return data

    def command(
        self,
        verb: str,
        job: str,
        data: Path,
        *options: str,
        threads: int | None,
        out: Path | None = None,
    ) -> list[str]:
        """Without a number of threads, Scull takes all the cores."""
        words = [str(self.binary), verb, str(BENCH / "jobs" / f"{job}.yaml")]
        # The value of --set is YAML, where a bare path could read as something else.
        words += ["--set", f"data.train={json.dumps(str(data), ensure_ascii=False)}"]
        if threads:
            words += ["--threads", str(threads)]
        return [*words, *options, *(["--out", str(out)] if out else ["--no-save"]), "--json"]

    def train(self, job: str, data: Path, *options: str, threads: int = THREADS) -> Sample:
        return sample_of(run(self.command("train", job, data, *options, threads=threads)))
