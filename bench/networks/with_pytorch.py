"""Trains one net in eager PyTorch, and prints its rate as JSON.

Only the loop is timed, after a few steps of a throw-away copy. Its batches are made beforehand.
"""

import json
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from . import synthetic
from .workloads import LR, LSTM_WIDTH, THREADS, WORKLOADS

WARM_UP_STEPS = 3

Batch = tuple[Any, Tensor]  # what the net takes, and the labels


@dataclass(frozen=True)
class Setup:
    net: Callable[[], nn.Module]
    batches: Callable[[int, int], list[Batch]]  # of that many rows in all, and in each
    loss: Callable[[Tensor, Tensor], Tensor] = nn.functional.cross_entropy


def mlp() -> nn.Module:
    hidden = [nn.Linear(synthetic.SIDE**2, 256), nn.ReLU(True), nn.Linear(256, 128), nn.ReLU(True)]
    return nn.Sequential(nn.Flatten(), *hidden, nn.Linear(128, synthetic.CLASSES))


def conv() -> nn.Module:
    net, channels = nn.Sequential(), 1
    for filters in (16, 32):
        for _ in range(2):
            net.append(nn.Conv2d(channels, filters, 3, padding=1, bias=False))
            net.extend([nn.BatchNorm2d(filters), nn.ReLU(True)])
            channels = filters
        net.append(nn.MaxPool2d(2))
    net.extend([nn.Flatten(), nn.Linear(channels * (synthetic.SIDE // 4) ** 2, 128), nn.ReLU(True)])
    net.append(nn.Linear(128, synthetic.CLASSES))
    return net.to(memory_format=torch.channels_last)


def image_batches(layout: Any, rows: int, size: int) -> list[Batch]:
    images, labels = (torch.from_numpy(array).split(size) for array in synthetic.images(rows))
    return [(x.to(memory_format=layout), y) for x, y in zip(images, labels, strict=True)]


class Lstm(nn.Module):  # type: ignore[misc, unused-ignore]
    """Padded, since oneDNN's LSTM takes no packed batches and is the faster even so."""

    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(synthetic.WORDS, LSTM_WIDTH)
        self.lstm = nn.LSTM(LSTM_WIDTH, LSTM_WIDTH)
        self.head = nn.Linear(LSTM_WIDTH, synthetic.CLASSES)

    def forward(self, inputs: tuple[Tensor, Tensor]) -> Tensor:
        words, ends = inputs
        states, _ = self.lstm(self.embedding(words))
        logits: Tensor = self.head(states[ends, torch.arange(len(ends))])
        return logits


def sentence_batches(rows: int, size: int) -> list[Batch]:
    sentences, labels = synthetic.sentences(rows)
    batches: list[Batch] = []
    for first in range(0, rows, size):
        part = [torch.from_numpy(words) for words in sentences[first : first + size]]
        inputs = nn.utils.rnn.pad_sequence(part), torch.tensor([len(words) - 1 for words in part])
        batches.append((inputs, torch.from_numpy(labels[first : first + size])))
    return batches


SETUPS = {
    "mlp": Setup(mlp, partial(image_batches, torch.contiguous_format)),
    "conv": Setup(conv, partial(image_batches, torch.channels_last)),
    "lstm": Setup(Lstm, sentence_batches),
}


def train(setup: Setup, batches: Sequence[Batch], epochs: int) -> tuple[float, float]:
    """Returns the seconds taken, and the last epoch's mean loss."""
    net = setup.net()
    fused = {"fused": True} if torch.__version__ >= (2, 4) else {}
    optimizer = torch.optim.Adam(net.parameters(), lr=LR, **fused)
    losses = torch.empty(len(batches))
    start = time.perf_counter()
    for _ in range(epochs):
        for step, (inputs, labels) in enumerate(batches):
            loss = setup.loss(net(inputs), labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses[step] = loss.detach()
    return time.perf_counter() - start, losses.mean().item()


def main(name: str, rows: int, epochs: int) -> None:
    torch.set_flush_denormal(True)  # before it has other threads, which inherit this
    torch.set_num_threads(THREADS)
    torch.manual_seed(0)
    setup = SETUPS[name]
    batches = setup.batches(rows, WORKLOADS[name].batch)
    train(setup, batches[:WARM_UP_STEPS], 1)
    seconds, loss = train(setup, batches, epochs)
    sample = {"rows": rows * epochs, "rows_per_second": rows * epochs / seconds, "logloss": loss}
    print(json.dumps(sample | {"version": torch.__version__.partition("+")[0]}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
