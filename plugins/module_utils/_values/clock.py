"""Time, behind an object that tests can replace, and the signal that stops a task's threads."""

from __future__ import annotations

import math
import random
import threading
import time
from collections.abc import Callable

from .errors import TaskError


class Stopped(BaseException):
    """The task has timed out, was interrupted, or has outlived its run.

    No error handling catches this, so no further write starts. `error` is what the task fails with.
    """

    def __init__(self, error: TaskError) -> None:
        super().__init__()
        self.error = error


class _Halt(threading.local):
    signal = threading.Event()


class _Run:
    has_ended: Callable[[], bool] = staticmethod(lambda: False)


_halt = _Halt()
_run = _Run()


def stop_with_run(has_ended: Callable[[], bool]) -> None:
    """Have all threads stop, at their next call or pause, once `has_ended` says that ansible-playbook has gone."""
    _run.has_ended = has_ended


def stop_on(signal: threading.Event) -> None:
    """Have this thread stop, at its next call or pause, once `signal` is set."""
    _halt.signal = signal


def stop_signal() -> threading.Event:
    """Return the signal that stops this thread."""
    return _halt.signal


def require_running() -> None:
    if _halt.signal.is_set():
        raise Stopped(TaskError("The task was interrupted."))
    if _run.has_ended():
        raise Stopped(TaskError("ansible-playbook has ended, so the task has stopped. Run again to go on from here."))


class Clock:
    def now(self) -> float:
        return time.time()

    def sleep(self, seconds: float) -> None:
        _halt.signal.wait(seconds)
        require_running()


SYSTEM_CLOCK = Clock()


class Backoff:
    """Jittered pauses that grow from half a second to `longest`, until a deadline."""

    def __init__(self, clock: Clock, timeout: float, longest: float = 5) -> None:
        self._clock = clock
        self._deadline = clock.now() + timeout
        self._longest = longest
        self._ceiling = 0.5

    def next_delay(self, until: float = math.inf) -> float | None:
        remaining = min(self._deadline, until) - self._clock.now()
        if remaining <= 0:
            return None
        delay = random.uniform(self._ceiling / 2, self._ceiling)
        self._ceiling = min(self._ceiling * 1.5, self._longest)
        return min(delay, remaining)

    def pause(self, until: float = math.inf) -> bool:
        """Sleep before the next try, or return False when the time is up. `until` is a deadline shared with others."""
        delay = self.next_delay(until)
        if delay is not None:
            self._clock.sleep(delay)
        return delay is not None
