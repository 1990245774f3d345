"""Seeded rows for the nets, which both sides draw alike."""

import numpy as np
from numpy.typing import NDArray

SIDE = 28
CLASSES = 10
WORDS = 5000


def images(rows: int) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """Returns [rows, 1, SIDE, SIDE] in 256ths, each a faint pattern of its class, and the labels.

    Some labels are wrong, so that no loss or gradient comes near zero, where floats are slow.
    """
    rng = np.random.default_rng(0)
    labels = rng.integers(0, CLASSES, rows)
    patterns = rng.integers(0, 64, (CLASSES, 1, SIDE // 4, SIDE // 4)).repeat(4, 2).repeat(4, 3)
    pixels = patterns[labels] + rng.integers(0, 192, (rows, 1, SIDE, SIDE))
    labels = np.where(rng.random(rows) < 0.2, rng.integers(0, CLASSES, rows), labels)
    return (pixels / 256).astype(np.float32), labels


def sentences(rows: int) -> tuple[list[NDArray[np.int64]], NDArray[np.int64]]:
    """Returns lists of 5 to 60 words, by Zipf's law, and the labels, of which some are wrong.

    A third of the words end in the digit of their class.
    """
    rng = np.random.default_rng(0)
    labels, lengths = rng.integers(0, CLASSES, rows), rng.integers(5, 61, rows)
    words = (WORDS ** rng.random(lengths.sum())).astype(np.int64)
    telling = words - words % CLASSES + labels.repeat(lengths)
    words = np.where(rng.random(len(words)) < 1 / 3, telling, words)
    labels = np.where(rng.random(rows) < 0.2, rng.integers(0, CLASSES, rows), labels)
    return np.split(words, lengths.cumsum()[:-1]), labels
