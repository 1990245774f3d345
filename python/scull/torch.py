"""An embedding for PyTorch whose rows live in Scull's tables. See docs/torch.md."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Mapping, Sequence
from ctypes import POINTER, byref, c_char_p, c_double, c_int, c_size_t, c_uint64, c_void_p
from typing import Any

import numpy as np
import torch

from scull._native import Handle, InvalidError, checked, function

__all__ = ["Embedding"]

_open = checked("scull_table_open", c_char_p, POINTER(c_void_p))
_free = function("scull_table_free", None, c_void_p)
_row_width = function("scull_table_row_width", c_size_t, c_void_p)
_lr = function("scull_table_lr", c_double, c_void_p)
_pull = checked("scull_table_pull", c_void_p, c_void_p, c_size_t, c_int, c_void_p)
_push = checked("scull_table_push", c_void_p, c_void_p, c_size_t, c_void_p, c_double)
_write = checked("scull_table_write", c_void_p, c_void_p, c_size_t, c_void_p, c_size_t)
_read = checked("scull_table_read", c_void_p, c_void_p, c_size_t, c_void_p, c_void_p, c_void_p)
_count = checked("scull_table_count", c_void_p, c_void_p, c_void_p)
_clear = checked("scull_table_clear", c_void_p, c_uint64)
_save = checked("scull_table_save", c_void_p)

_PATIENCE = 10_000  # backward passes without a step, before a warning
_STATE = ("keys", "weight", "optimizer", "steps")


def _signed(key: int) -> int:
    if not -(2**63) <= key < 2**64:
        raise InvalidError(f"the key {key} has more than 64 bits")
    return key - 2**64 if key >= 2**63 else key


def _as_keys(keys: Any) -> torch.Tensor:
    """The 64 bits of each key, as int64 in the host's memory."""
    if isinstance(keys, (list, tuple)) and all(type(key) is int for key in keys):
        keys = np.array([_signed(key) for key in keys], np.int64)
    if isinstance(keys, np.ndarray) and keys.dtype == np.uint64:
        keys = keys.astype(np.int64)
    found = torch.as_tensor(keys)
    if found.is_floating_point() or found.is_complex() or found.dtype == torch.bool:
        raise InvalidError(f"keys are {found.dtype}; expected integers")
    return found.to("cpu", torch.int64).contiguous()


def _as_rows(rows: Any) -> torch.Tensor:
    return torch.as_tensor(rows).detach().to("cpu", torch.float32).contiguous()


class Embedding(torch.nn.Module):  # type: ignore[misc,unused-ignore]
    """Like `torch.nn.Embedding`, with a row for any 64-bit key.

    The rows are no parameters of PyTorch's. Backward passes gather their gradients, and `step`
    applies them with the table's own optimizer.

    Args:
        name: Of the table. A row's first value follows from it, the seed and the key.
        embedding_dim: The width of a row.
        optimizer: As a job's `optimizer.sparse`, such as `{"type": "adam", "lr": 0.01}`.
        padding_idx: A key that reads as zeros, and never gets a row.
        std: Of the first values, which are normal around 0.
        seed: Of the first values.
        pservers: Each `scull pserver --tables-only` as HOST:PORT, by rank. Without any, the rows
            are in this process.
        in_state_dict: Whether `state_dict` has the rows. Turn it off if they are too many.
        connection: With `pservers`: `token_file`, `tls_ca`, `tls_name`, `insecure` and `timeout`.
    """

    def __init__(
        self,
        name: str,
        embedding_dim: int,
        *,
        optimizer: Mapping[str, Any] | None = None,
        padding_idx: int | None = None,
        std: float = 0.01,
        seed: int = 1,
        pservers: str | Sequence[str] | None = None,
        in_state_dict: bool = True,
        **connection: Any,
    ) -> None:
        super().__init__()
        if not isinstance(name, str):
            raise TypeError(f"found {name!r}; a table has a name, and no number of rows")
        self.name = name
        self.embedding_dim = int(embedding_dim)
        self.padding_idx = padding_idx
        self.in_state_dict = in_state_dict
        self.pservers = pservers.split(",") if isinstance(pservers, str) else pservers
        settings = {"name": name, "dim": embedding_dim, "std": std, "seed": seed}
        settings |= {"optimizer": optimizer, "pservers": self.pservers, **connection}
        given = {key: value for key, value in settings.items() if value is not None}
        self._settings = json.dumps(given, ensure_ascii=False, default=_plain).encode()
        self._connect()
        self.lr: float = _lr(self._table)
        """The learning rate of the next `step`."""
        self._learns = True
        self._gradients: list[tuple[torch.Tensor, torch.Tensor]] = []

    def _connect(self) -> None:
        pointer = c_void_p()
        _open(self._settings, byref(pointer))
        self._table = Handle(pointer, _free)

    @classmethod
    def from_pretrained(cls, name: str, weights: Any, **options: Any) -> Embedding:
        """A table whose keys 0, 1, 2... have the rows of a matrix. It goes on learning."""
        rows = _as_rows(weights)
        embedding = cls(name, rows.shape[-1], **options)
        embedding.set_rows(torch.arange(len(rows)), rows)
        return embedding

    def extra_repr(self) -> str:
        return f"{self.name!r}, {self.embedding_dim}" + (
            f", pservers={self.pservers}" if self.pservers else ""
        )

    def forward(self, keys: torch.Tensor) -> torch.Tensor:
        """The rows of keys of any shape, as float32 on the keys' device.

        An unknown key reads as its first value, and in eval mode as zeros. Neither adds a row.
        """
        distinct, places = torch.unique(_as_keys(keys), return_inverse=True)
        rows = torch.empty(len(distinct), self.embedding_dim, dtype=torch.float32, device="cpu")
        _pull(self._table, distinct.data_ptr(), len(distinct), self.training, rows.data_ptr())
        real: torch.Tensor | slice = slice(None)
        if self.padding_idx is not None:
            real = distinct != _signed(int(self.padding_idx))
            rows[~real] = 0
        device = getattr(keys, "device", "cpu")
        rows = rows.to(device)
        if self._learns and torch.is_grad_enabled():
            rows.requires_grad_().register_hook(
                lambda grad: self._gather(distinct[real], _as_rows(grad)[real].clone())
            )
        return torch.nn.functional.embedding(places.to(device), rows)

    def _gather(self, keys: torch.Tensor, gradients: torch.Tensor) -> None:
        self._gradients.append((keys, gradients))
        if len(self._gradients) == _PATIENCE:
            message = f"{self!r} learns nothing until its step() is called"
            warnings.warn(message, RuntimeWarning, stacklevel=1)

    def step(self) -> None:
        """Updates the rows once, from the sum of the gradients since the last step.

        Only the rows that were looked up change, and new ones are added. If a gradient is not
        finite, no row changes. Without a backward pass since the last step, it does nothing.
        """
        gathered, self._gradients = self._gradients, []
        if gathered:
            keys, gradients = (torch.cat(parts) for parts in zip(*gathered))
            _push(self._table, keys.data_ptr(), len(keys), gradients.data_ptr(), self.lr)

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drops the gradients since the last step. A parent module's `zero_grad` does not."""
        self._gradients = []

    def requires_grad_(self, requires_grad: bool = True) -> Embedding:
        """Freezes the table, or thaws it. A parent module's `requires_grad_` does not."""
        self._learns = requires_grad
        return self

    @property
    def num_embeddings(self) -> int:
        """How many keys have rows now."""
        return self._counts()[0]

    def _counts(self) -> tuple[int, int]:
        rows, steps = c_uint64(), c_uint64()
        _count(self._table, byref(rows), byref(steps))
        return rows.value, steps.value

    def set_rows(self, keys: Any, weights: Any) -> None:
        """Gives n keys the weights [n, embedding_dim]. Their optimizer's state starts anew."""
        self._write(*self._checked(keys, "weights", weights, self.embedding_dim))

    def rows(self) -> tuple[torch.Tensor, torch.Tensor]:
        """All keys that have rows, in rising order, and their weights."""
        keys, rows = self._whole_rows()
        return keys, rows[:, : self.embedding_dim].contiguous()

    def save(self) -> None:
        """Has the pservers write all their tables to their `--out`, and waits for that."""
        _save(self._table)

    def _checked(
        self, keys: Any, name: str, rows: Any, width: int
    ) -> tuple[torch.Tensor, torch.Tensor]:
        keys, rows = _as_keys(keys), _as_rows(rows)
        if keys.dim() != 1 or rows.shape != (len(keys), width):
            raise InvalidError(
                f"found keys {list(keys.shape)} and {name} {list(rows.shape)}; "
                f"expected [n] and [n, {width}]"
            )
        if not rows.isfinite().all():
            raise InvalidError("a row is not finite")
        return keys, rows

    def _write(self, keys: torch.Tensor, rows: torch.Tensor) -> None:
        _write(self._table, keys.data_ptr(), len(keys), rows.data_ptr(), rows.shape[1])

    def _whole_rows(self) -> tuple[torch.Tensor, torch.Tensor]:
        """With their optimizer's state. Another process may be adding some meanwhile."""
        cursor, count = c_uint64(), c_size_t()
        parts: list[tuple[Any, Any]] = []
        room = self.num_embeddings + 1
        while not parts or count.value == room:
            keys = np.empty(room, np.int64)
            rows = np.empty((room, _row_width(self._table)), np.float32)
            _read(
                self._table, byref(cursor), room, keys.ctypes.data, rows.ctypes.data, byref(count)
            )
            parts.append((keys[: count.value], rows[: count.value]))
        keys, rows = (np.concatenate(arrays) for arrays in zip(*parts))
        order = np.argsort(keys)
        return torch.from_numpy(keys[order]), torch.from_numpy(rows[order])

    def _state(self) -> tuple[torch.Tensor, ...]:
        keys, rows = self._whole_rows()
        weight, optimizer = rows[:, : self.embedding_dim], rows[:, self.embedding_dim :]
        return keys, weight.contiguous(), optimizer.contiguous(), torch.tensor(self._counts()[1])

    def _restore(self, keys: Any, weight: Any, optimizer: Any, steps: Any) -> None:
        keys, weight = self._checked(keys, "weight", weight, self.embedding_dim)
        rest = _row_width(self._table) - self.embedding_dim
        rows = torch.cat([weight, self._checked(keys, "optimizer", optimizer, rest)[1]], 1)
        _clear(self._table, int(steps))
        self._write(keys, rows)
        self._gradients = []

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        if self.in_state_dict:
            destination.update(zip((prefix + name for name in _STATE), self._state()))

    def _load_from_state_dict(
        self,
        state_dict: Mapping[str, Any],
        prefix: str,
        local_metadata: Any,
        strict: bool,
        missing_keys: list[str],
        unexpected_keys: list[str],
        error_msgs: list[str],
    ) -> None:
        own = [prefix + name for name in _STATE if self.in_state_dict]
        missing = [name for name in own if name not in state_dict]
        missing_keys += missing
        unexpected_keys += [n for n in state_dict if n.startswith(prefix) and n not in own]
        try:
            if own and not missing:
                self._restore(*(state_dict[name] for name in own))
        except InvalidError as error:
            error_msgs.append(f"table {self.name}: {error}")

    def __getstate__(self) -> dict[str, Any]:
        """A copy of a local table has its own rows. One of a remote table shares them."""
        return self.__dict__ | {"_table": None if self.pservers else self._state()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._connect()
        if state["_table"]:
            self._restore(*state["_table"])


def _plain(value: Any) -> Any:
    """What JSON takes in place of a path, a mapping or a number of NumPy's or PyTorch's."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    return dict(value)
