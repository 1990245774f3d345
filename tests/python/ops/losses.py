"""Losses and metrics. linear.py has `squared_l2_distance`, beside its twin `cos_sim`."""

import numpy as np
import torch
import torch.nn.functional as F

from ops.oracle import Case, batch

LABEL = ("label",)


def whole(d, shape, below):
    return batch(d.ints(shape, below, ("int64", "int32", d.dtype)[d.round % 3]))


def draw_elements(low=-3, high=3, hard=False, **attrs):
    def draw(d):
        shape = d.shape()
        label = whole(d, shape, 2) if hard or d.flag() else d.batch(shape, 0, 1)
        return dict(x=d.batch(shape, low, high), label=label, **attrs)

    return draw


def by_pytorch(loss):
    """Only log_loss has an `eps`, and with 0 it is PyTorch's."""
    return lambda x, label, eps=0, **attrs: loss(x, label.double(), reduction="none", **attrs)


def log_loss(x, label):
    return -label * (x + 1e-7).log() - (1 - label) * (1 - x + 1e-7).log()


def draw_certain(d):
    shape = d.shape()
    return dict(x=batch(d.ints(shape, 2, d.dtype)), label=whole(d, shape, 2))


def modified_huber(x, label):
    margin = x * (2 * label - 1)
    return torch.where(margin < -1, -4 * margin, (1 - margin).relu().square())


def draw_classes(low, high, soft=False, **attrs):
    def draw(d):
        *rows, classes = shape = (*d.shape(1, 2), d.size(20))
        hard = whole(d, d.choice(rows, (*rows, 1)), classes)
        label = d.batch(shape, 0, 1) * (d.ints(shape, 3) > 0) if soft else hard
        return dict(x=d.batch(shape, low, high), label=label, soft_label=soft, **attrs)

    return draw


def softmax_cross_entropy(x, label, soft_label):
    label = label.flatten(0, -2) if soft_label else label.flatten().long()
    return F.cross_entropy(x.flatten(0, -2), label, reduction="none").view(*x.shape[:-1], 1)


def cross_entropy(x, label, soft_label, self_norm=0):
    if self_norm:
        penalty = self_norm * x.sum(-1, keepdim=True).log().square()
        return softmax_cross_entropy(x.log(), label, soft_label) + penalty
    if soft_label:
        return -(label * x.log()).sum(-1, keepdim=True)
    flat = F.nll_loss(x.log().flatten(0, -2), label.flatten().long(), reduction="none")
    return flat.view(*x.shape[:-1], 1)


def draw_accuracy(d):
    rows, classes = d.size(30), d.size()
    scores = d.batch((rows, classes)).round()  # for ties
    return dict(x=scores, label=whole(d, d.choice(rows, (rows, 1)), classes), k=d.size(3))


def accuracy(x, label, k):
    best = np.argsort(-x.numpy(), kind="stable")[:, :k]
    return np.mean((best == label.numpy().reshape(-1, 1)).any(1))


def draw_auc(d):
    rows = 2 + d.rows(50)
    label = whole(d, d.choice(rows, (rows, 1)), 2)
    label[0], label[1] = 0, 1
    return dict(x=d.batch(d.choice(rows, (rows, 1))).round(1), label=label)


def auc(x, label):
    scores, positive = x.numpy().ravel(), label.numpy().ravel() == 1
    return np.mean(np.sign(scores[positive, None] - scores[~positive])) / 2 + 0.5


def loss(name, draw, reference, label=""):
    return Case(name, draw, reference, label, LABEL)


CASES = [
    loss(
        "sigmoid_cross_entropy",
        draw_elements(-30, 30),
        by_pytorch(F.binary_cross_entropy_with_logits),
    ),
    loss("square_error", draw_elements(), by_pytorch(F.mse_loss)),
    loss("smooth_l1", draw_elements(), by_pytorch(F.smooth_l1_loss)),
    loss("smooth_l1", draw_elements(beta=0.3), by_pytorch(F.smooth_l1_loss), "narrow"),
    loss("smooth_l1", draw_elements(beta=0), by_pytorch(F.smooth_l1_loss), "sharp"),
    loss("log_loss", draw_elements(0.01, 0.99, eps=0), by_pytorch(F.binary_cross_entropy)),
    loss("log_loss", draw_certain, log_loss, "certain"),
    loss("modified_huber", draw_elements(hard=True), modified_huber),
    loss("softmax_cross_entropy", draw_classes(-100, 100), softmax_cross_entropy),
    loss("softmax_cross_entropy", draw_classes(-4, 4, True), softmax_cross_entropy, "soft"),
    loss("cross_entropy", draw_classes(0.01, 1), cross_entropy),
    loss("cross_entropy", draw_classes(0.01, 1, True), cross_entropy, "soft"),
    loss("cross_entropy", draw_classes(0.01, 9, self_norm=0.1), cross_entropy, "self_norm"),
    loss(
        "cross_entropy", draw_classes(0.01, 9, True, self_norm=2), cross_entropy, "soft_self_norm"
    ),
    Case("accuracy", draw_accuracy, accuracy, constants=("x", "label")),
    Case("auc", draw_auc, auc, constants=("x", "label")),
]
