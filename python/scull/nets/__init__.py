"""Layers that own parameters, a module for each family.

Each declares its parameters with `layers.parameter`, and appends the bare operators of `layers`.
"""

from scull.nets.images import batch_norm, conv2d, img_conv_group
from scull.nets.normalization import layer_norm
from scull.nets.sequences import gru, lstm, sequence_conv

__all__ = [
    "batch_norm",
    "conv2d",
    "gru",
    "img_conv_group",
    "layer_norm",
    "lstm",
    "sequence_conv",
]
