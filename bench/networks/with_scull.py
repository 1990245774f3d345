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
from .workloads import LR, LSTM_WIDTH, THREADS, WORKLOADS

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


def classify(hidden: scull.Variable, file: Path) -> dict[str, Any]:
    with hidden.program as program:
        logits = layers.fc(hidden, synthetic.CLASSES)
        layers.softmax(logits, name="score")
        layers.softmax_cross_entropy(logits, layers.data("label", [None, 1]), name="loss")
    label = {"column": "label", "classes": [f"0..{synthetic.CLASSES - 1}"]}
    return {"data": {"train": file, "label": label}, "model": {"program": program}}


def classify_images(
    hidden: Callable[[scull.Variable], scull.Variable], rows: int, file: Path
) -> dict[str, Any]:
    images, labels = synthetic.images(rows)
    texts = [str(value / 256) for value in range(256)]
    with file.open("w") as csv:
        print("label,image", file=csv)
        for label, image in zip(labels, (images * 256).astype(int).reshape(rows, -1), strict=True):
            print(label, " ".join([texts[value] for value in image.tolist()]), sep=",", file=csv)
    with scull.Program():
        return classify(hidden(layers.data("image", [None, *images.shape[1:]])), file)


def classify_sentences(rows: int, file: Path) -> dict[str, Any]:
    with file.open("w") as csv:
        print("label,words", file=csv)
        for words, label in zip(*synthetic.sentences(rows), strict=True):
            print(label, " ".join(map(str, words)), sep=",", file=csv)
    with scull.Program():
        keys = layers.data("words", [None], "uint64", levels=1)
        vectors = layers.embedding(keys, LSTM_WIDTH, init=scull.initializers.Normal())
        job = classify(nets.lstm(vectors, LSTM_WIDTH).last_h, file)
    return job | {"optimizer": {kind: {"type": "adam", "lr": LR} for kind in ("sparse", "dense")}}


SETUPS: dict[str, Setup] = {
    "mlp": partial(classify_images, mlp),
    "conv": partial(classify_images, conv),
    "lstm": classify_sentences,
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
