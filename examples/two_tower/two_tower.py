"""A two-tower model of synthetic clicks, trained in this process and on a cluster."""

from pathlib import Path

import numpy as np

import scull
from scull import layers

rng = np.random.default_rng(0)
for path, count in [("train.csv", 20000), ("valid.csv", 2000)]:  # a user likes one genre of four
    users, items = rng.integers(200, size=(2, count))
    clicks = rng.random(count) < np.where(users % 4 == items % 4, 0.8, 0.1)
    pasts = [
        " ".join(map(str, rng.integers(50, size=n % 4) * 4 + u % 4)) for n, u in enumerate(users)
    ]
    rows = [f"{c:d},{u},{p},{i}\n" for c, u, p, i in zip(clicks.tolist(), users, pasts, items)]
    Path(path).write_text("clicked,user,history,item\n" + "".join(rows))

with scull.Program() as towers:
    user = layers.embedding(layers.data("user", [None, 1], "uint64"), 8, name="users")
    item = layers.embedding(layers.data("item", [None, 1], "uint64"), 16, name="items")
    seen = layers.embedding(layers.data("history", [None], "uint64", levels=1), 16, name="items")
    query = layers.fc(layers.fc([user, layers.sequence_pool(seen, mode="mean")], 32, "relu"), 16)
    candidate = layers.fc(layers.fc(item, 32, "relu"), 16)
    logit = layers.reduce_sum(layers.multiply(query, candidate), axes=1, keep_dims=True)
    layers.sigmoid(logit, name="score")
    layers.sigmoid_cross_entropy(logit, layers.data("clicked", [None, 1]), name="loss")
towers.save("two_tower.program")

job = {
    "data": {"train": "train.csv", "valid": "valid.csv", "label": "clicked"},
    "model": {"program": "two_tower.program"},
    "optimizer": {"sparse": {"lr": 0.5}, "dense": {"lr": 0.01}},
    "train": {"epochs": 3, "batch": 256, "lanes": 4},
}
alone = scull.train(job, "runs/alone")
cluster = scull.train(job, "runs/cluster", pservers=2, trainers=2)
print(f"AUC {alone['valid']['auc']:.3f}; digests {alone['digest']} and {cluster['digest']}")
