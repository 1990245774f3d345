"""What all peers share: the settings of ../jobs, the command line and the line of results."""

import argparse
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

DENSE_COLUMNS = 13
ID_COLUMNS = 26
BATCH = 1024
THREADS = 2
SEED = 1
EMBEDDING_STD = 0.01
SPARSE_LR = 0.05
DENSE_LR = 0.001


@dataclass(frozen=True)
class Model:
    """The terms that add up to a job's logit."""

    dim: int = 0
    hidden: tuple[int, ...] = ()
    first_order: bool = False
    pairwise: bool = False

    @property
    def row_width(self) -> int:
        """Weights per id: the embedding and the first-order weight, for one look-up to fetch."""
        return self.dim + self.first_order


MODELS = {
    "lr": Model(first_order=True),
    "fm": Model(dim=16, first_order=True, pairwise=True),
    "deepfm": Model(dim=16, hidden=(128, 64), first_order=True, pairwise=True),
    "dnn": Model(dim=10, hidden=(400, 400, 400)),
}


def parse_command(description: str | None, jobs: Sequence[str]) -> tuple[Path, Model]:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="rows in Criteo's TSV layout")
    parser.add_argument("job", choices=jobs)
    args = parser.parse_args()
    if not args.data.is_file():
        parser.error(f"{args.data} is not a file")
    return args.data.resolve(), MODELS[args.job]


def print_result(version: str, rows: int, seconds: float, logloss: float) -> None:
    result = {
        "version": version,
        "rows": rows,
        "rows_per_second": round(rows / seconds),
        "logloss": round(logloss, 4),
    }
    print(json.dumps(result), flush=True)
