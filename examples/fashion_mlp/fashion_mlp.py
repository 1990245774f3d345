"""Two hidden layers, on Fashion-MNIST."""

import sys
from pathlib import Path

import scull
from scull import layers

sys.path.append(str(Path(__file__).resolve().parent.parent))
import fashion_mnist  # noqa: E402

with scull.Program() as program:
    x = layers.data("image", [None, 28, 28])
    label = layers.data("label", [None, 1])
    logits = layers.fc(layers.fc(layers.fc(x, 256, "relu"), 128, "relu"), 10)
    layers.softmax(logits, name="score")
    layers.softmax_cross_entropy(logits, label, name="loss")

fashion_mnist.train(program, epochs=10, batch=256, lanes=2, lr=0.002)
