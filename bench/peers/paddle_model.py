"""The jobs' models as PaddlePaddle static programs, and the settings of their sparse table."""

from typing import Any

import paddle
from paddle import Tensor, static
from workload import DENSE_COLUMNS, EMBEDDING_STD, ID_COLUMNS, SPARSE_LR, THREADS, Model

TABLE = "embedding"


def declare_inputs() -> list[Tensor]:
    """In the order of the slot files. One slot for all ids takes one operator in place of 26."""
    return [
        static.data("label", [-1, 1], "float32"),
        static.data("dense", [-1, DENSE_COLUMNS], "float32"),
        static.data("ids", [-1, 1], "int64", lod_level=1),
    ]


def linear(inputs: Tensor, width: int, bound: float) -> Tensor:
    return static.nn.fc(inputs, width, weight_attr=paddle.nn.initializer.Uniform(-bound, bound))


def build_logits(model: Model, dense: Tensor, ids: Tensor) -> Tensor:
    # The table grows with the ids, so the first number of its size is never used.
    found = static.nn.sparse_embedding(ids, [1, model.row_width], param_attr=TABLE)
    found = found.reshape([-1, ID_COLUMNS, model.row_width])
    weights = vectors = found
    if model.first_order and model.dim:
        weights, vectors = paddle.split(found, [1, model.dim], axis=2)

    layer = dense
    if model.hidden:
        layer = paddle.concat([vectors.reshape([-1, ID_COLUMNS * model.dim]), dense], axis=1)
    # Layers start as PyTorch's do, and first-order weights at 0 as Scull's do. Paddle's own wider
    # default gives a far worse loss.
    for width in model.hidden:
        layer = paddle.nn.functional.relu(linear(layer, width, layer.shape[1] ** -0.5))
    logits = linear(layer, 1, layer.shape[1] ** -0.5 if model.hidden else 0.0)
    if model.first_order:
        logits += weights.sum(axis=1)
    if model.pairwise:
        twice_pairs = vectors.sum(axis=1).square() - vectors.square().sum(axis=1)
        logits += 0.5 * twice_pairs.sum(axis=1, keepdim=True)
    return logits


def track_loss(loss: Tensor) -> Tensor:
    """Returns a variable of (sum of losses, batches): train_from_dataset returns no values.

    The threads add to it without a lock. A lost addition would drop a loss with its count.
    """
    totals = static.create_global_var([2], 0.0, "float32", persistable=True, name="loss_totals")
    batch = paddle.concat([loss.reshape([1]), paddle.ones([1])])
    paddle.assign(totals + batch, totals)
    return totals


def adagrad_settings(model: Model) -> dict[str, Any]:
    """None of Paddle's Adagrads is PyTorch's, so a job takes the one that gives it less loss."""
    if not model.pairwise:
        # Counts the present gradient before it steps, as PyTorch's does, but by whole rows.
        return {"name": "SparseAdaGradV2SGDRule", "adagrad.learning_rate": SPARSE_LR}
    # Pairwise terms overshoot on stale rows unless the first steps are damped. This rule steps by
    # rate * g * sqrt(start / (start + past squares)), which tends to PyTorch's step.
    start = 0.1
    return {
        "name": "StdAdaGradSGDRule",
        "adagrad.learning_rate": SPARSE_LR / start**0.5,
        "adagrad.initial_g2sum": start,
    }


def table_settings(model: Model) -> dict[str, Any]:
    """For DistributedStrategy.sparse_table_configs."""
    settings: dict[str, Any] = {
        "table_class": "MemorySparseTable",
        "shard_num": THREADS,
        "accessor.accessor_class": "SparseAccessor",
        "accessor.embedx_threshold": 0,  # every id gets its embedding at once, as in Scull
    }
    rule = adagrad_settings(model)
    rule["adagrad.initial_range"] = EMBEDDING_STD * 3**0.5  # uniform, of the same variance
    # A row's first weight and the rest of it each have an optimizer.
    for part in ("embed_sgd_param", "embedx_sgd_param"):
        settings |= {f"accessor.{part}.{key}": value for key, value in rule.items()}
    return {TABLE: {f"table_parameters.{TABLE}.{key}": value for key, value in settings.items()}}
