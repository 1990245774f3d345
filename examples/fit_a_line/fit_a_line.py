"""Linear regression on synthetic rows of 13 features."""

import numpy as np

import scull
from scull import layers

rng = np.random.default_rng(0)
true_weights = rng.normal(size=(13, 1))
features = rng.normal(size=(600, 13))
prices = features @ true_weights + 22 + rng.normal(scale=0.1, size=(600, 1))

with scull.Program() as main:
    x = layers.data("x", [None, 13])
    y = layers.data("y", [None, 1])
    loss = layers.square_error(layers.fc(x, 1, name="line"), y)
test = main.clone(for_test=True)
scull.optimizers.SGD(lr=0.02).minimize(loss)

executor = scull.Executor(main)
for epoch in range(1, 11):
    for rows in rng.permutation(500).reshape(-1, 20):
        executor.run({x: features[rows], y: prices[rows]})
    errors = executor.run({x: features[500:], y: prices[500:]}, loss, program=test)
    print(f"epoch {epoch}: mean squared error {errors.mean():.4f}")

print(f"largest error of a weight: {np.abs(executor.get('line.weight') - true_weights).max():.4f}")
