"""Four convolutions with batch norm, and a hidden layer, on Fashion-MNIST."""

import sys
from pathlib import Path

import scull
from scull import layers, nets

sys.path.append(str(Path(__file__).resolve().parent.parent))
import fashion_mnist  # noqa: E402

with scull.Program() as program:
    x = layers.data("image", [None, 1, 28, 28])
    label = layers.data("label", [None, 1])
    x = nets.img_conv_group(x, [16, 16], with_batch_norm=True)
    x = nets.img_conv_group(x, [32, 32], with_batch_norm=True)
    logits = layers.fc(layers.fc(x, 128, "relu"), 10)
    layers.softmax(logits, name="score")
    layers.softmax_cross_entropy(logits, label, name="loss")

fashion_mnist.train(program, epochs=2, batch=128, lanes=4, lr=0.003)
