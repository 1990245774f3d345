"""Runs a long call of the library on a thread of its own, so that Ctrl-C is heard at once."""

from __future__ import annotations

import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")

# A signal that another thread receives does not wake this one.
_PATIENCE_SECONDS = 0.1


class Errand:
    """One such call. The caller's thread waits for it, and runs what it posts."""

    def __init__(self) -> None:
        self.stopping = False
        self._posted: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()

    def post(self, action: Callable[[], object]) -> None:
        """Has the caller's thread do something. Any thread may ask."""
        self._posted.put(action)

    def run(self, work: Callable[[], T], stop: Callable[[], object] = lambda: None) -> T:
        """Gives what `work` returns.

        An exception while it waits, be it from a signal or from an action, calls `stop`, and is
        raised once the work has ended. A second one is raised at once.
        """
        outcome: Future[T] = Future()

        def attempt() -> None:
            try:
                outcome.set_result(work())
            except BaseException as error:
                outcome.set_exception(error)
            self._posted.put(None)

        thread = threading.Thread(target=attempt, name="scull", daemon=True)
        try:
            thread.start()
            self._attend(thread)
        except BaseException:
            self.stopping = True
            stop()
            self._attend(thread)
            raise
        return outcome.result()

    def _attend(self, thread: threading.Thread) -> None:
        while thread.is_alive() or not self._posted.empty():
            try:
                action = self._posted.get(timeout=_PATIENCE_SECONDS)
            except queue.Empty:
                continue
            if action is None:
                return
            action()
