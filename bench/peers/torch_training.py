"""The dense layers and the timed loop of the peers that run on PyTorch."""

import statistics
import time
from collections.abc import Callable, Sequence

import torch
from arrays import Rows
from torch import Tensor, nn
from workload import BATCH, DENSE_COLUMNS, DENSE_LR, ID_COLUMNS, Model


def make_tower(model: Model) -> nn.Sequential:
    """ReLU layers over embeddings and dense values; without any, a weight per dense value."""
    tower = nn.Sequential()
    width = DENSE_COLUMNS + (ID_COLUMNS * model.dim if model.hidden else 0)
    for next_width in model.hidden:
        tower.extend([nn.Linear(width, next_width), nn.ReLU()])
        width = next_width
    tower.append(nn.Linear(width, 1))
    return tower


def make_adam(tower: nn.Module) -> torch.optim.Optimizer:
    return torch.optim.Adam(tower.parameters(), lr=DENSE_LR, fused=True)


def train_epoch(
    rows: Rows,
    logits_of: Callable[[Tensor, Tensor], Tensor],
    optimizers: Sequence[torch.optim.Optimizer],
) -> tuple[float, float]:
    """Returns the seconds taken and the mean loss, each batch scored before it is learnt."""
    columns = [torch.from_numpy(a).split(BATCH) for a in (rows.ids, rows.dense, rows.labels)]
    losses = []
    start = time.perf_counter()
    for ids, dense, labels in zip(*columns, strict=True):
        loss = nn.functional.binary_cross_entropy_with_logits(logits_of(ids, dense), labels)
        for optimizer in optimizers:
            optimizer.zero_grad()
        loss.backward()
        for optimizer in optimizers:
            optimizer.step()
        losses.append(loss.item())
    return time.perf_counter() - start, statistics.fmean(losses)
