"""The rows as arrays, with ids numbered consecutively for peers whose tables cannot grow."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from cache import prepared
from numpy.typing import NDArray
from workload import DENSE_COLUMNS, ID_COLUMNS


@dataclass(frozen=True)
class Rows:
    labels: NDArray[np.float32]  # [rows]
    dense: NDArray[np.float32]  # [rows, DENSE_COLUMNS], after log1p
    ids: NDArray[np.int64]  # [rows, ID_COLUMNS]; each column's numbers follow the previous one's

    @property
    def id_count(self) -> int:
        return int(self.ids[:, -1].max()) + 1


def write_arrays(data: Path, folder: Path) -> None:
    dense_names = [f"I{n + 1}" for n in range(DENSE_COLUMNS)]
    id_names = [f"C{n + 1}" for n in range(ID_COLUMNS)]
    # Ids are read as text, or 000112e6 would become a number.
    types = dict.fromkeys(["label", *dense_names], "float32") | dict.fromkeys(id_names, "object")
    table = pd.read_csv(data, sep="\t", names=list(types), dtype=types)

    ids = np.empty((len(table), ID_COLUMNS), np.int64)
    first = 0
    for column, name in enumerate(id_names):
        numbers, distinct = table[name].factorize(use_na_sentinel=False)
        ids[:, column] = first + numbers
        first += len(distinct)

    # fmax turns empty cells (NaN) into 0, along with Criteo's few negative counts.
    dense = np.log1p(np.fmax(table[dense_names].to_numpy(), 0))
    np.save(folder / "labels.npy", table["label"].to_numpy())
    np.save(folder / "dense.npy", np.ascontiguousarray(dense))
    np.save(folder / "ids.npy", ids)


def load_rows(data: Path) -> Rows:
    folder = prepared(data, "arrays", write_arrays)
    return Rows(*(np.load(folder / f"{name}.npy") for name in ("labels", "dense", "ids")))
