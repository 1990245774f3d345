"""The operators that make or copy a value. Those that draw noise are in test_arrays.py."""

import numpy as np

from ops.oracle import Case

CASES = [
    Case("assign", lambda d: dict(x=d.sequences([d.size()])), lambda x: x.like(x.values.clone())),
    Case(
        "fill_constant",
        lambda d: dict(shape=d.shape(0, 3), dtype=d.dtype, value=d.integer(0, 1)),
        lambda shape, dtype, value: np.full(shape, value, dtype),
        dtypes=("float64", "float32", "float16", "int32", "int64", "uint64", "bool"),
    ),
    Case(
        "fill_constant",
        lambda d: dict(like=d.sequences([2]), shape=[-1, d.size()], value=-1.5),
        lambda like, shape, value: like.like(np.full((len(like.values), shape[1]), value)),
        label="like",
    ),
]
