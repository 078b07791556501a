"""Long calls that Ctrl-C can interrupt.

Python handles a signal only on the main thread and only between its own instructions, and ctypes
drops an exception that is raised in a callback. So the library works on another thread, while the
caller waits where it can be interrupted, and the library's `watch` then tells it to give up.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from . import _structs as c
from ._calls import decode

T = TypeVar("T")
Progress = Callable[[str, int, int], object]

# A signal that another thread takes does not wake the caller, so it looks this often.
_POLL_S = 0.1

# How long an interrupted caller waits for the library to stop, before leaving it to do so alone.
_GRACE_S = 0.5

# One for each abandoned job that may not have stopped yet; it is set when that has.
_winding_down: set[threading.Event] = set()


def _wait(event: threading.Event) -> None:
    while not event.wait(_POLL_S):
        pass


class Job:
    """One piece of work, and the callbacks through which it is stopped."""

    def __init__(self) -> None:
        self._cancelled = False
        self._callback_error: BaseException | None = None
        self._stopped = threading.Event()
        self.watch = c.gx_watch_fn(self._order)

    def _order(self, _context: object) -> int:
        return c.SEARCH_ORDERS.index("cancel" if self._cancelled else "go_on")

    def guarded(self, callback: Callable[..., Any], fallback: object = None) -> Callable[..., Any]:
        """`callback`, made safe for C to call: what it raises stops the job, and `run` raises."""

        def guard(*arguments: object) -> object:
            try:
                return fallback if self._cancelled else callback(*arguments)
            except BaseException as error:
                self._callback_error, self._cancelled = error, True
                return fallback

        return guard

    def progress(self, listener: Progress | None) -> Any:
        if listener is None:
            return c.gx_progress_fn()
        return c.gx_progress_fn(
            self.guarded(lambda _, task, done, total: listener(decode(task), done, total))
        )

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
            self._cancelled = True
            if thread.ident is not None:
                _winding_down.add(self._stopped)
                self._stopped.wait(_GRACE_S)
            raise
        thread.join()
        if self._callback_error:
            raise self._callback_error
        return outcome.result()

    def _work(self, work: Callable[[], T], outcome: "Future[T]") -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)
        finally:
            self._stopped.set()
