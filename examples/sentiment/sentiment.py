"""LSTM and GRU classifiers of sentences, trained as jobs."""

import argparse
import re
import tempfile
from pathlib import Path

import scull
from scull import layers, nets

DIM, HIDDEN, FIRST_STD = 32, 32, 0.1
EPOCHS, BATCH, LR = 2, 64, 0.01

Row = tuple[list[str], int]  # a sentence's words, and 1 if it is positive


def read(files: list[Path]) -> tuple[list[Row], list[Row]]:
    """Returns rows to learn from, and every fifth one to test with."""
    rows = []
    for file in files:
        with file.open(encoding="utf-8") as lines:  # not as CSV, since quotes need not pair up
            for line in filter(str.strip, lines):
                sentence, _, label = line.rpartition("\t")
                rows.append((re.findall(r"[\w']+", sentence.lower()), int(label)))
    return [row for n, row in enumerate(rows) if n % 5 != 4], rows[4::5]


def write(rows: list[Row], path: Path) -> Path:
    lines = [f"{label},{' '.join(words)}\n" for words, label in rows]
    path.write_text("label,words\n" + "".join(lines), encoding="utf-8")
    return path


def classifier(cell: str) -> scull.Program:
    """The job makes a key of each word, and the table grows as they come."""
    with scull.Program() as program:
        words = layers.data("words", [None], "uint64", levels=1)
        vectors = layers.embedding(words, DIM, init=scull.initializers.Normal(FIRST_STD))
        states = nets.lstm(vectors, HIDDEN) if cell == "lstm" else nets.gru(vectors, HIDDEN)
        logit = layers.fc(layers.sequence_pool(states.out, mode="max"), 1)
        layers.sigmoid(logit, name="score")
        layers.sigmoid_cross_entropy(logit, layers.data("label", [None, 1]), name="loss")
    return program


def accuracy(cell: str, train: list[Row], test: list[Row], seed: int = 0) -> float:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        adam = {"type": "adam", "lr": LR}
        job = {
            "data": {"train": write(train, folder / "train.csv"), "label": "label"},
            "model": {"program": classifier(cell)},
            "optimizer": {"sparse": adam, "dense": adam},
            "train": {"epochs": EPOCHS, "batch": BATCH, "seed": seed},
        }
        scull.train(job, folder / "run", quiet=True)
        scores = scull.load(folder / "run").predict(write(test, folder / "test.csv"))
    return float(((scores > 0.5) == [label for _, label in test]).mean())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "files", type=Path, nargs="+", help="lines of a sentence, a tab, and 0 or 1"
    )
    train_rows, test_rows = read(parser.parse_args().files)
    for cell_name in ("lstm", "gru"):
        print(f"{cell_name}: test accuracy {accuracy(cell_name, train_rows, test_rows):.3f}")
