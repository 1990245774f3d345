"""The package's `scull` command: `convert`, which needs pyarrow, and else the native one."""

from __future__ import annotations

import argparse
import os
import shlex
import signal
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from scull._command import find_command
from scull._errand import Errand
from scull._job import SETS, Job
from scull._native import Error, InvalidError
from scull._rows import parquet_parts

_ABOUT_CONVERT = """Converts the Parquet files of a job's data.train and data.valid to parsed rows,
in the folders DIR/train and DIR/valid. The job then trains from those without Python, and learns
the same model. It prints the command that does so."""


def _read_arguments(words: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("scull convert", description=_ABOUT_CONVERT)
    parser.add_argument("job", metavar="JOB.yaml")
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="where to write")
    parser.add_argument(
        "--set",
        metavar="KEY=VALUE",
        action="append",
        default=[],
        help="override a key of the job, with YAML; may be repeated",
    )
    parser.add_argument("--threads", metavar="N", help="how many to use (default: all cores)")
    return parser.parse_args(words)


def _convert(job: Job, out: Path) -> None:
    sets = {rows: parts for rows in SETS if (parts := parquet_parts(job.files(rows)))}
    if not sets:
        raise InvalidError("the job names no Parquet file; for text, set data.cache instead")
    for rows in sets:
        if (out / rows).exists():
            raise InvalidError(f"{out / rows} exists; choose another --out, or remove it")
    out.mkdir(parents=True, exist_ok=True)
    # A folder appears only once all are whole, or a job could learn a part and never know.
    with tempfile.TemporaryDirectory(prefix=".", suffix=".draft", dir=out) as draft:
        for rows, parts in sets.items():
            Path(draft, rows).mkdir()
            count = job.convert(parts, Path(draft, rows))
            print(f"scull: converted {count:,} rows of data.{rows}", file=sys.stderr)
        for rows in sets:
            Path(draft, rows).rename(out / rows)
            job.set_path(rows, out / rows)


def convert(words: Sequence[str]) -> None:
    """Runs `scull convert` with these arguments."""
    arguments = _read_arguments(words)
    job = Job(path=arguments.job)
    for assignment in arguments.set:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InvalidError(f"--set: found {assignment!r}; expected KEY=VALUE")
        job.set(key, value)
    if arguments.threads is not None:
        job.set_option("threads", arguments.threads)
    Errand().run(lambda: _convert(job, arguments.out), job.stop)
    print(shlex.join(["scull", "train", arguments.job, *job.words]))


def main() -> int:
    """Runs the command in `sys.argv`, and returns its exit status."""
    words = sys.argv[1:]
    try:
        if words[:1] != ["convert"]:
            for number in (signal.SIGPIPE, signal.SIGXFSZ):  # which Python ignores
                signal.signal(number, signal.SIG_DFL)
            command = str(find_command())
            os.execv(command, [command, *words])
        convert(words[1:])
    except (Error, ImportError, OSError) as error:
        print(f"scull: {error}", file=sys.stderr)
        return 2 if isinstance(error, (InvalidError, ImportError)) else 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0


if __name__ == "__main__":
    sys.exit(main())
