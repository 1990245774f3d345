"""What the two examples on Fashion-MNIST share: its images as tables, and their options.

Fashion-MNIST is Zalando Research's (Xiao, Rasul and Vollgraf, 2017), under the MIT licence.
"""

from __future__ import annotations

import argparse
import gzip
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
from numpy.typing import NDArray

import scull

SIDE = 28


def read_idx(path: Path, header: int) -> NDArray[np.uint8]:
    return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=header)


def read_table(folder: Path, part: str, rows: int) -> pyarrow.Table:
    """The columns `image`, with 784 values from 0 to 1, and `label`."""
    labels = read_idx(folder / f"{part}-labels-idx1-ubyte.gz", 8)[:rows]
    pixels = read_idx(folder / f"{part}-images-idx3-ubyte.gz", 16)[: rows * SIDE * SIDE]
    images = pyarrow.FixedSizeListArray.from_arrays(pixels / np.float32(255), SIDE * SIDE)
    return pyarrow.table({"image": images, "label": labels})


def train(program: scull.Program, *, epochs: int, batch: int, lanes: int, lr: float) -> None:
    """Trains it as a job, by Adam with a rate that falls to 0, and prints the test accuracy."""
    parser = argparse.ArgumentParser(formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("--data", type=Path, default="/usr/share/datasets/fashion-mnist", help="its four files")
    add("--rows", type=int, default=60_000, help="at most this many of each set")
    add("--epochs", type=int, default=epochs, help="passes over the training set")
    add("--out", help="the run's directory; without one, the model is not kept")
    add("--device", help="such as cuda")
    add("--pservers", type=int, help="daemons to start")
    add("--trainers", type=int, help=f"the same, up to {lanes}")
    args = parser.parse_args()
    if args.rows < 1:
        parser.error(f"--rows is {args.rows}; expected 1 or more")
    try:
        known, unseen = (read_table(args.data, part, args.rows) for part in ("train", "t10k"))
    except FileNotFoundError as error:
        parser.error(f"there is no {error.filename}; install dataset-fashion-mnist, or give --data")

    schedule = {"type": "cosine", "steps": args.epochs * -(-len(known) // batch)}
    label = {"column": "label", "classes": ["0..9"]}
    job: dict[str, Any] = {
        "data": {"train": known, "valid": unseen, "label": label},
        "model": {"program": program},
        "optimizer": {"dense": {"type": "adam", "lr": lr, "schedule": schedule}},
        "train": {"epochs": args.epochs, "batch": batch, "lanes": lanes},
    }
    where = {"device": args.device, "pservers": args.pservers, "trainers": args.trainers}
    result = scull.train(job, args.out, save=args.out is not None, **where)
    print(f"test accuracy: {result['valid']['accuracy']:.4f}")
    if args.out:
        print(f"digest: {result['digest']}")
