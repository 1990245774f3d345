"""Trains one net as a job on rows that are parsed beforehand, and prints its rate as JSON."""

import json
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import scull
from scull import layers, nets

from . import synthetic
from .workloads import LR, THREADS, WORKLOADS

# The job's `data` and `model`, and perhaps more, for that many rows, which it writes to the file.
Setup = Callable[[int, Path], dict[str, Any]]


def mlp(x: scull.Variable) -> scull.Variable:
    hidden: scull.Variable = layers.fc(layers.fc(x, 256, "relu"), 128, "relu")
    return hidden


def conv(x: scull.Variable) -> scull.Variable:
    for filters in (16, 32):
        x = nets.img_conv_group(x, [filters, filters], with_batch_norm=True)
    hidden: scull.Variable = layers.fc(x, 128, "relu")
    return hidden


def classify_images(
    hidden: Callable[[scull.Variable], scull.Variable], rows: int, file: Path
) -> dict[str, Any]:
    images, labels = synthetic.images(rows)
    texts = [str(value / 256) for value in range(256)]
    with file.open("w") as csv:
        print("label,image", file=csv)
        for label, image in zip(labels, (images * 256).astype(int).reshape(rows, -1), strict=True):
            print(label, " ".join([texts[value] for value in image.tolist()]), sep=",", file=csv)
    with scull.Program() as program:
        x = layers.data("image", [None, *images.shape[1:]])
        logits = layers.fc(hidden(x), synthetic.CLASSES)
        layers.softmax(logits, name="score")
        layers.softmax_cross_entropy(logits, layers.data("label", [None, 1]), name="loss")
    label = {"column": "label", "classes": [f"0..{synthetic.CLASSES - 1}"]}
    return {"data": {"train": file, "label": label}, "model": {"program": program}}


SETUPS: dict[str, Setup] = {
    "mlp": partial(classify_images, mlp),
    "conv": partial(classify_images, conv),
}


def main(name: str, rows: int, epochs: int) -> None:
    work = WORKLOADS[name]
    with tempfile.TemporaryDirectory() as folder:
        job = {
            "optimizer": {"dense": {"type": "adam", "lr": LR}},
            "train": {"epochs": epochs, "batch": work.batch, "lanes": work.lanes},
            **SETUPS[name](rows, Path(folder, "rows.csv")),
        }
        result = scull.train(job, save=False, threads=THREADS, preload=True, quiet=True)
    sample = {key: result[key] for key in ("rows", "rows_per_second")}
    print(json.dumps(sample | {"logloss": result["train"]["logloss"]}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
