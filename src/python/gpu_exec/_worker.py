"""Long calls that Ctrl-C can interrupt.

Python handles a signal only on the main thread and only between its own instructions, and ctypes
drops an exception that is raised in a callback. So the library works on another thread, while the
caller waits where it can be interrupted, and the library is then told to give up.
"""

import ctypes
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from . import _structs as c
from ._calls import decode

T = TypeVar("T")
Progress = Callable[[str, int, int], object]

_GO_ON, _CANCEL = map(c.SEARCH_ORDERS.index, ("go_on", "cancel"))

# A signal that another thread takes does not wake the caller, so it looks this often.
_POLL_S = 0.1

# How long an interrupted caller waits for the library to stop, before leaving it to do so alone.
_GRACE_S = 0.5

# One for each abandoned job that may not have stopped yet; it is set when that has.
_winding_down: set[threading.Event] = set()
os.register_at_fork(after_in_child=_winding_down.clear)


def _wait(event: threading.Event) -> None:
    while not event.wait(_POLL_S):
        pass


class Job:
    """One piece of work, and the means of stopping it."""

    def __init__(self) -> None:
        self._listener_error: BaseException | None = None
        self._stopped = threading.Event()
        # A run reads the flag, and the placer asks `watch`.
        self.cancel = cancel = ctypes.c_int(0)
        self.watch = c.gx_watch_fn(lambda _context: _CANCEL if cancel.value else _GO_ON)

    def progress(self, listener: Progress | None) -> Any:
        """`listener` as a C callback. What it raises stops the job, and `run` raises that."""
        if listener is None:
            return c.gx_progress_fn()

        def report(_context: object, task: bytes, done: int, total: int) -> None:
            try:
                if not self.cancel.value:
                    listener(decode(task), done, total)
            except BaseException as error:
                self._listener_error = error
                self.cancel.value = 1

        return c.gx_progress_fn(report)

    def run(self, work: Callable[[], T]) -> T:
        """`work` must refer to all that the library uses, since it may outlast the caller."""
        # An abandoned job would hold memory that this one needs, and disturb its times.
        for earlier in _winding_down.copy():
            _wait(earlier)
            _winding_down.discard(earlier)
        outcome: Future[T] = Future()
        # Not a daemon: the process must not tear the libraries down under it.
        thread = threading.Thread(
            target=self._work, args=(work, outcome), name="gpu_exec", daemon=False
        )
        try:
            thread.start()
            _wait(self._stopped)
        except BaseException:
            self.cancel.value = 1
            if thread.ident is not None:
                _winding_down.add(self._stopped)
                self._stopped.wait(_GRACE_S)
            raise
        thread.join()
        if self._listener_error:
            raise self._listener_error
        return outcome.result()

    def _work(self, work: Callable[[], T], outcome: "Future[T]") -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)
        finally:
            self._stopped.set()
