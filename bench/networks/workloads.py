"""Each net's sizes and target. with_scull.py and with_pytorch.py have a table with the same names.

This file needs nothing but the standard library, since the harness reads it as well.
"""

from dataclasses import dataclass

THREADS = 2
LR = 0.001  # Adam's, for all parameters
LSTM_WIDTH = 128  # of its embeddings and its state


@dataclass(frozen=True)
class Workload:
    title: str
    target: float  # for Scull's rate over PyTorch's
    rows: int
    epochs: int
    batch: int
    lanes: int  # Scull's


WORKLOADS = {
    "mlp": Workload("MLP", 1.0, rows=8192, epochs=30, batch=256, lanes=2),
    "conv": Workload("convolutional net", 0.7, rows=8192, epochs=2, batch=128, lanes=4),
    "lstm": Workload("variable-length LSTM", 1.0, rows=4096, epochs=3, batch=64, lanes=2),
}
