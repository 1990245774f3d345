"""Each optimizer against PyTorch's, or against its paper where PyTorch has none."""

import numpy as np
import pytest

import scull
from scull import layers, optimizers

torch = pytest.importorskip("torch", reason="the references need PyTorch (python3-torch)")


class Rule(torch.optim.Optimizer):
    def __init__(self, params, weight_decay, **settings):
        super().__init__(params, {})
        self.weight_decay, self.settings = weight_decay, settings

    @torch.no_grad()
    def step(self):
        (w,) = self.param_groups[0]["params"]
        state = self.state[w] = self.state[w] or {key: torch.zeros_like(w) for key in "st"}
        self.update(w, w.grad + self.weight_decay * w, *state.values(), **self.settings)


class RowwiseAdagrad(Rule):
    def update(self, w, g, squares, _, lr, eps):
        squares += g.square().mean(1, keepdim=True)
        w -= lr * g / (squares.sqrt() + eps)


class Ftrl(Rule):
    """Algorithm 1 of McMahan et al., "Ad Click Prediction: a View from the Trenches"."""

    def update(self, w, g, z, n, lr, beta, l1, l2):
        z += g - ((n + g * g).sqrt() - n.sqrt()) / lr * w
        n += g * g
        w.copy_(-(z - z.sign() * l1) / ((beta + n.sqrt()) / lr + l2) * (z.abs() > l1))


ADAGRAD = dict(eps=1e-3, lr_decay=0.1, initial_accumulator_value=0.2)
ADAM = dict(beta1=0.8, beta2=0.9, eps=1e-3), dict(betas=(0.8, 0.9), eps=1e-3)
# Ours, theirs, our settings, and theirs if they differ.
RULES = [
    ("SGD", torch.optim.SGD, {}),
    ("Momentum", torch.optim.SGD, dict(momentum=0.8)),
    ("Momentum", torch.optim.SGD, dict(momentum=0.8, nesterov=True)),
    ("Adagrad", torch.optim.Adagrad, ADAGRAD),
    ("RowwiseAdagrad", RowwiseAdagrad, dict(eps=1e-3)),
    ("DecayedAdagrad", torch.optim.RMSprop, dict(decay=0.8), dict(alpha=0.8, eps=1e-6)),
    ("Adadelta", torch.optim.Adadelta, dict(rho=0.8, eps=1e-3)),
    ("RMSprop", torch.optim.RMSprop, dict(alpha=0.8, eps=1e-3)),
    ("Adam", torch.optim.Adam, *ADAM),
    ("Adamax", torch.optim.Adamax, *ADAM),
    ("Ftrl", Ftrl, dict(beta=0.5, l1=0.3, l2=0.2)),
]


def step_only(rows, optimizer, w):
    """A sparse update leaves the other rows, and their state, as they were."""
    arrays = [w.data, *(a for a in optimizer.state[w].values() if getattr(a, "ndim", 0) == 2)]
    before = [array.clone() for array in arrays]
    optimizer.step()
    others = sorted(set(range(len(w))) - set(rows))
    for array, old in zip(arrays, before, strict=True):
        array[others] = old[others]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("sparse", [False, True], ids=["dense", "sparse"])
@pytest.mark.parametrize("rule", RULES, ids=[rule[0] for rule in RULES])
def test_updates_match(rule, sparse, dtype):
    name, reference, *settings = rule
    rng = np.random.default_rng(1)
    with scull.Program() as program:
        ids = layers.data("ids", [None], "int64")
        rows = layers.embedding(ids, 3, rows=5, sparse=sparse, dtype=dtype, name="w")
        loss = layers.square_error(rows, layers.data("target", [None, 3], dtype))
        getattr(optimizers, name)(0.1, weight_decay=0.05, **settings[0]).minimize(loss)
    executor = scull.Executor(program, threads=1)
    executor.set("w", rng.normal(size=(5, 3)))
    w = torch.tensor(executor.get("w"), dtype=torch.float64, requires_grad=True)
    optimizer = reference([w], lr=0.1, weight_decay=0.05, **settings[-1])

    # PyTorch makes its state in the first step, so that one has every row.
    for ids in [np.arange(5), *(rng.integers(0, 5, count) for count in (1, 7, 3, 2, 4))]:
        target = rng.normal(size=(len(ids), 3)).astype(dtype)
        executor.run({"ids": ids, "target": target})
        optimizer.zero_grad()
        total = (w[ids] - torch.tensor(target)).square().sum()
        (total if name == "Ftrl" else total / len(ids)).backward()
        step_only(ids if sparse else range(5), optimizer, w)
        tolerance = 1e-5 if dtype == "float32" else 1e-12
        np.testing.assert_allclose(executor.get("w"), w.detach(), rtol=0, atol=tolerance)
