"""Layers that own parameters, a module for each family.

Each declares its parameters with `layers.parameter`, and appends the bare operators of `layers`.
"""

__all__: list[str] = []
