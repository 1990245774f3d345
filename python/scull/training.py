"""`scull.train`: a job, in this process or on daemons."""

from __future__ import annotations

import json
import os
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from scull._command import Launcher
from scull._errand import Errand
from scull._job import SETS, Job, files_of
from scull._native import Error, InvalidError
from scull._rows import Part, is_table, listed, parquet_parts
from scull.program import Program

_LINE_SECONDS = 10


def train(
    job: str | os.PathLike[str] | Mapping[str, Any],
    out: str | os.PathLike[str] | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    save: bool = True,
    start_from: str | os.PathLike[str] | None = None,
    relearn: bool = False,
    threads: int | None = None,
    device: str | None = None,
    tf32: bool = False,
    preload: bool = False,
    pservers: int | None = None,
    trainers: int | None = None,
    callback: Callable[[dict[str, Any]], object] | None = None,
    quiet: bool = False,
) -> dict[str, Any]:
    """Trains a job, resumes it, or finds it done, and returns what `scull train --json` prints.

    Ctrl-C saves the job before KeyboardInterrupt is raised, and the same call resumes it.

    Args:
        job: a job file, or a dict with its keys. There data.train and data.valid may be tables,
            and model.program a `Program`.
        out: the run's directory, for `scull.load`. By default, runs/ and the job file's stem, or
            runs/job.
        overrides: values for keys such as "train.epochs" or "data.train", as `--set` gives.
        save: False to save nothing.
        start_from: a model to start from, as with `--from`.
        relearn, threads, device, tf32, preload: as the command's options.
        pservers, trainers: how many daemons to start on this machine, if any.
        callback: gets a dict for each "progress" and "report", which its "event" tells. An
            exception from it stops the job as Ctrl-C does. It is for a job without daemons.
        quiet: write only warnings to standard error.
    """
    if out is not None and not save:
        raise InvalidError("out and save=False exclude each other")
    shape = {"pservers": pservers, "trainers": trainers}
    daemons = [f"--{role}={count}" for role, count in shape.items() if count is not None]
    if daemons and callback:
        raise InvalidError("callback is for a job in this process; daemons keep curves in out")
    if daemons and not save:
        daemons.append("--no-save")
    if out is None and save:
        out = Path("runs", "job" if isinstance(job, Mapping) else Path(job).stem)

    with tempfile.TemporaryDirectory(prefix="scull-") as scratch:
        order = _Order(job, overrides or {}, Path(scratch))
        options = {"out": out, "from": start_from, "threads": threads, "device": device}
        for name, value in options.items():
            if value is not None:
                order.job.set_option(name, str(value))
        for name, wanted in {"relearn": relearn, "tf32": tf32, "preload": preload}.items():
            if wanted:
                order.job.set_option(name)
        return _Course(callback, quiet).run(order, daemons)


class _Order:
    """What the caller has asked for, as a job that the library and the command can take."""

    def __init__(
        self,
        job: str | os.PathLike[str] | Mapping[str, Any],
        overrides: Mapping[str, Any],
        scratch: Path,
    ) -> None:
        self._scratch = scratch
        self._program = scratch / "model.program"
        self._parts: dict[str, list[Part]] = {}
        if isinstance(job, Mapping):
            text = self._yaml(self._without_tables("", job))
            self.job = Job(text=text)
            (scratch / "job").write_text(text, encoding="utf-8", errors="surrogateescape")
            self.operands = ["--job-dir=.", "--", str(scratch / "job")]
        else:
            self.job = Job(path=os.fspath(job))
            self.operands = ["--", os.fspath(job)]
        for key, value in overrides.items():
            plain = self._without_tables(key, value)
            self.job.set(key, "" if plain is None else self._yaml(plain))

    def _without_tables(self, key: str, value: Any) -> Any:
        """Puts aside the tables under that key. Keys whose value is None are left out."""
        rows = key.removeprefix("data.")
        if key in ("data", "data.train", "data.valid"):  # it replaces what was put aside
            self._parts = {r: parts for r, parts in self._parts.items() if rows not in (r, "data")}
        if key in ("data.train", "data.valid") and value is not None:
            self._parts[rows] = _parts_of(key, value)
            return None if self._parts[rows] else value
        if not isinstance(value, Mapping):
            return value
        inner = {k: self._without_tables(f"{key}.{k}".lstrip("."), v) for k, v in value.items()}
        return {k: v for k, v in inner.items() if v is not None}

    def _yaml(self, value: object) -> str:
        return json.dumps(value, ensure_ascii=False, default=self._plain)

    def _plain(self, value: Any) -> object:
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if isinstance(value, Program):
            value.save(self._program)
            return str(self._program)
        if isinstance(value, range):
            return list(value)
        if hasattr(value, "tolist"):
            return value.tolist()
        raise InvalidError(
            f"a job cannot hold a {type(value).__name__} there; expected numbers, text, paths, "
            "lists and dicts, or tables as data.train and data.valid"
        )

    def reword(self, message: str) -> str:
        """Names what the caller gave, in place of the files that stand for it."""
        for rows in SETS:
            message = message.replace(f"{self._scratch / rows}/", f"data.{rows}: ")
        message = message.replace(str(self._program), "model.program")
        return message.replace(f"{self._scratch / 'job'}:", "job:")

    def supply(self, in_memory: bool) -> None:
        """Parses the tables and Parquet files. Those that are not kept in memory become files."""
        for rows in SETS:
            parts = self._parts.get(rows) or parquet_parts(self.job.files(rows))
            if in_memory and all(part.table is not None for part in parts):
                for part in parts:
                    self.job.add(rows, part)
            elif parts:
                folder = self._scratch / rows
                folder.mkdir()
                self.job.convert(parts, folder)
                self.job.set_path(rows, folder)


def _parts_of(key: str, data: object) -> list[Part]:
    """What stands under a key that names rows, if that has tables. Parquet may be among them."""
    items = listed(key, data)
    if not any(is_table(item) for _, item in items):
        return []
    parts = []
    for name, item in items:
        more = [Part(name, item)] if is_table(item) else parquet_parts(files_of(item))
        if not more:
            raise InvalidError(f"{name}: {item} is text; only Parquet can be listed among tables")
        parts += more
    return parts


class _Course:
    """Sees a job through, and tells the caller of it on the caller's own thread."""

    def __init__(self, callback: Callable[[dict[str, Any]], object] | None, quiet: bool) -> None:
        self._callback = callback
        self._quiet = quiet
        self._errand = Errand()
        self._last_line = 0.0

    def run(self, order: _Order, daemons: list[str]) -> dict[str, Any]:
        launcher = Launcher()

        def work() -> dict[str, Any]:
            try:
                order.supply(in_memory=not daemons)
                if daemons:
                    return launcher.train([*daemons, *order.job.words, *order.operands], self._hear)
                return order.job.train(self._hear)
            except Error as error:
                error.args = (order.reword(str(error)),)
                if self._errand.stopping:  # it says what is saved, and will not be raised
                    self._hear("info", str(error))
                raise

        def stop() -> None:
            order.job.stop()
            launcher.stop()

        return self._errand.run(work, stop)

    def _hear(self, event: str, text: str) -> None:
        self._errand.post(lambda: self._tell(event, text))

    def _tell(self, event: str, text: str) -> None:
        if event == "warning":
            print(f"scull: warning: {text}", file=sys.stderr)
        elif event not in ("progress", "report"):
            self._say(text)
        elif not self._errand.stopping:
            news = {"event": event, **json.loads(text)}
            if event == "progress" and news["seconds"] >= self._last_line + _LINE_SECONDS:
                self._last_line = news["seconds"]
                done, rate = news["fraction_done"] or 0, news["rows"] / news["seconds"]
                self._say(f"epoch {news['epoch']}: {done:.0%}, {rate:,.0f} rows/s")
            if self._callback:
                self._callback(news)

    def _say(self, text: str) -> None:
        if not self._quiet:
            print(f"scull: {text}", file=sys.stderr)
